"""Isaac Lab's tasks, named `isaaclab:ID`. They need no Isaac Sim, and read their assets from local files."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
import pandas as pd
from gymnasium.spaces import Space

from skidpad.common.errors import InputError, unknown
from skidpad.common.nested import flatten
from skidpad.engine.random import Purpose
from skidpad.envs.outside import Outside, episode_seed
from skidpad.envs.pool import Pool, State, Stepped
from skidpad.policy.policy import Policy
from skidpad.policy.spaces import to_actions

ASSETS = Path(sys.prefix, "isaac-assets")  # unless the user's variables name another root
_SLOTS = 256  # unless a learner asks for another number


class IsaacLab(Outside):
    """Its keywords are paths in the task's config, such as `env.scene.ground=null`."""

    batched: ClassVar[bool] = True
    training: ClassVar[dict[str, Any]] = {
        "ppo": {
            "steps": 1_000_000,
            "evaluations": 5,
            "selection_episodes": _SLOTS,
            "algo": {"n_envs": _SLOTS, "n_steps": 16, "n_epochs": 4, "learning_rate": 2e-3, "reward_scale": 1.0},
        }
    }

    def find_spaces(self) -> tuple[Space[Any], Space[Any]]:
        env = Simulation.of(self).env
        return env.single_observation_space["policy"], env.single_action_space

    def pool(self, size: int, seed: int, threads: int, episode_steps: int | None) -> Pool:
        if episode_steps:
            raise InputError("Isaac Lab ends its own episodes: set env.episode_length_s, and not algo.episode_steps")
        return IsaacPool(self, size, seed)

    def play(self, controller: Policy | str, episodes: range, seed: int, purpose: Purpose) -> pd.DataFrame:
        """A batch at a time, with one episode from each slot."""
        simulation, tables = Simulation.of(self), []
        slots, space = simulation.env.num_envs, simulation.env.single_action_space
        for first in episodes[::slots]:
            seen, playing = simulation.reset(own := episode_seed(seed, purpose, first)), np.ones(slots, bool)
            act = controller.actor() if isinstance(controller, Policy) else None
            random, rows = np.random.default_rng(own), []
            while playing.any():
                noise = random.uniform(-1, 1, (slots, *space.shape)) * (controller == "random")
                seen, *_, ended = simulation.step(act(seen) if act else noise)
                rows.append(ended[playing[ended.index]])
                playing[ended.index] = False
            tables.append(pd.concat(rows).sort_index().pipe(lambda each, at=first: each.set_index(each.index + at)))
        return pd.concat(tables)[: len(episodes)].reset_index(names="episode")


class Simulation:
    """A process can hold only one, so training and selection take turns with it."""

    current: ClassVar["Simulation | None"] = None

    def __init__(self, outside: IsaacLab, slots: int) -> None:
        self.outside, self.user, self._open = outside, None, ExitStack()
        with _quietly():
            config = _config(outside, slots)
            from isaaclab.app import launch_simulation

            self._open.enter_context(launch_simulation(config, {"device": config.sim.device}))
            try:
                self.env: Any = gymnasium.make(outside.name, cfg=config).unwrapped
            except FileNotFoundError as error:
                raise InputError(f"{outside.id} lacks a local asset: {error}") from None
        self._open.callback(self.env.close)
        atexit.register(self.close)

    @classmethod
    def of(cls, outside: IsaacLab, slots: int | None = None) -> "Simulation":
        held = cls.current
        if held and held.outside.keywords == outside.keywords and held.fits(outside.id, slots):
            return held
        if held:
            held.close()
        cls.current = cls(outside, slots or _SLOTS)
        return cls.current

    def fits(self, env_id: str, slots: int | None) -> bool:
        return env_id == self.outside.id and slots in (None, self.env.num_envs)

    def close(self) -> None:
        with _quietly():
            self._open.close()

    def reset(self, seed: int, user: Any = None) -> Any:
        self.user, self.lengths, self.returns = user, *np.zeros((2, self.env.num_envs))
        with _quietly():
            return _on_host(self.env.reset(seed=seed % 2**32)[0]["policy"])

    def step(self, actions: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Any, pd.DataFrame]:
        """As Gymnasium's, then the observations from before any reset, and a row for each episode that ended."""
        import torch

        seen, *signals, extras = self.env.step(torch.as_tensor(actions, dtype=torch.float32))
        rewards, terminated, truncated = map(_on_host, signals)
        self.lengths, self.returns, ended = self.lengths + 1, self.returns + rewards, terminated | truncated
        success = _on_host(extras["is_success"]) if "is_success" in extras else None
        columns = {"is_success": success, "reason": np.where(terminated, "terminated", "time_limit")}
        table = pd.DataFrame(columns | {"episode_length": self.lengths.astype(int), "episode_return": self.returns})
        self.lengths, self.returns = self.lengths * ~ended, self.returns * ~ended
        last = _on_host(extras.get("final_obs", seen)["policy"])
        return _on_host(seen["policy"]), rewards, terminated, truncated & ~terminated, last, table[ended]


class IsaacPool(Pool):
    """It keeps no state: after each selection, and so after a resume, every slot starts a new episode."""

    def __init__(self, outside: IsaacLab, size: int, seed: int) -> None:
        self.simulation, self.size, self.seed = Simulation.of(outside, size), size, seed
        self.action_space, self._encode = outside.action_rows(), outside.encoder()
        self._action, self._ended = outside.described()["action"], list[pd.DataFrame]()

    @property
    def interrupted(self) -> bool:  # type: ignore[override]
        return self.simulation.user is not self

    def begin(self, steps: int) -> np.ndarray:
        return self._encode(self.simulation.reset(episode_seed(self.seed, Purpose.TRAINING, 0, steps), self))

    def step(self, actions: np.ndarray) -> Stepped:
        seen, rewards, terminated, truncated, last, ended = self.simulation.step(to_actions(self._action, actions))
        self._ended.append(ended.drop(columns="reason"))
        slots = ended.index.to_numpy()
        return Stepped(self._encode(seen), rewards, terminated, truncated, slots, self._encode(last)[slots])

    def take_episodes(self) -> pd.DataFrame:
        tables, self._ended = self._ended, []
        return pd.concat(tables).astype(float)

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        self.simulation.user = None


def _config(outside: IsaacLab, slots: int) -> Any:
    if not find_spec("isaaclab"):
        raise InputError(f"{outside.id} needs Isaac Lab, in an environment of its own: `make isaaclab` builds one")
    for root in ("ISAACSIM_ASSET_ROOT", "NEWTON_ASSET_DIR"):  # their defaults are servers
        os.environ.setdefault(root, str(ASSETS))
    from isaaclab_tasks.utils import parse_env_cfg

    if outside.name not in gymnasium.registry:
        raise unknown("Isaac Lab task", outside.name, (name for name in gymnasium.registry if name.startswith("Isaac")))
    config = parse_env_cfg(outside.name, device="cpu", num_envs=slots)
    config.compute_final_obs, config.seed = True, 0  # that seeds what is drawn once, such as terrain
    for path, value in flatten(outside.keywords):
        holder, *names = config, *path.split(".")
        for name in names:
            if not hasattr(holder, name):
                raise unknown(f"key of {outside.id}", name, vars(holder))
            owner, holder = holder, getattr(holder, name)
        setattr(owner, names[-1], value)
    return config


def _on_host(values: Any) -> Any:
    """A copy, since Isaac Lab writes over its buffers."""
    if isinstance(values, dict):
        return {key: _on_host(each) for key, each in values.items()}
    return values.cpu().numpy().copy()


@contextmanager
def _quietly() -> Iterator[None]:
    """Isaac Lab prints as it works, which would spoil `--json`."""
    with redirect_stdout(sys.stderr):
        yield
