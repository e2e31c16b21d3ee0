"""A trained policy: plain arrays and a header in one safetensors file. Acting needs only NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skidpad.common.errors import InputError
from skidpad.common.files import PUBLISHED, checksum, load_arrays, save_arrays
from skidpad.policy.eye import Eye, convolve
from skidpad.policy.networks import Perceptron, joined
from skidpad.policy.spaces import to_actions, to_rows
from skidpad.policy.surveyor import MEMORY, Surveyor
from skidpad.policy.world_model import WorldModel

BEST = Path("policies", "best.safetensors")  # inside a run folder

_STATISTICS, _CONVOLUTION = ("observation_mean", "observation_scale"), ("kernel", "kernel_bias")


@dataclass(frozen=True)
class Policy:
    """A network from observations to actions; docs/formats.md has its fields."""

    header: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """Actions for one observation or a batch, and the memory to pass back as `state`, as in SB3.

        Recurrent, Dreamer and landscaping policies have a memory. They forget where `episode_start` is true.
        """
        rows, team = self._rows(observation)
        actions, memory = self.step(rows, self._recall(rows.shape[:-1], state, episode_start), deterministic)
        if "action" in self.header:
            actions = to_actions(self.header["action"], actions)
        return actions.reshape(*actions.shape[:-2], -1) if team else actions, memory if memory.shape[-1] else None

    def actor(self) -> Callable[[Any], np.ndarray]:
        """The function from each observation of an episode, in turn, to its deterministic action."""
        memory = None

        def act(observation: Any) -> np.ndarray:
            nonlocal memory
            actions, memory = self.predict(observation, memory, deterministic=True)
            return actions

        return act

    def step(self, rows: np.ndarray, memory: np.ndarray, deterministic: bool) -> tuple[np.ndarray, np.ndarray]:
        surveyor, low, high = self.surveyor, self.arrays["action_low"], self.arrays["action_high"]
        surveyed, inner = (memory[..., :MEMORY], memory[..., MEMORY:]) if surveyor else (memory, memory)
        features = self._features(surveyor.encode(rows, surveyed) if surveyor else rows)
        actions, inner = self.network.act(features, inner, deterministic)
        if self.header.get("squashed"):
            actions = low + 0.5 * (actions + 1) * (high - low)
        actions = np.clip(actions, low, high)
        return actions, joined(surveyor.remember(surveyed, actions), inner) if surveyor else inner

    @cached_property
    def network(self) -> Perceptron | WorldModel:
        return (WorldModel if "world_model" in self.header else Perceptron)(self.header, self.arrays)

    @cached_property
    def first_memory(self) -> np.ndarray:
        inner = np.zeros(self.network.memory_size, np.float32)
        return joined(self.surveyor.first_memory(), inner) if self.surveyor else inner

    @property
    def agents(self) -> int:
        return self.header.get("agents", 1)

    @cached_property
    def eye(self) -> Eye | None:
        return Eye(**self.header["eye"]) if "eye" in self.header else None

    @cached_property
    def surveyor(self) -> Surveyor | None:
        return Surveyor(**self.header["surveyor"]) if "surveyor" in self.header else None

    def save(self, path: Path) -> None:
        save_arrays(path, "policy", self.header, self.arrays)

    def checksum(self) -> str:
        return checksum(self.header, self.arrays)

    def check_fits(self, task: str, version: int, *layouts: list[str]) -> None:
        """Refuse another task, another version of it, or an observation that is none of `layouts`."""
        header = self.header
        if header["task"] != task:
            raise InputError(f"this policy is for the task '{header['task']}', not '{task}'")
        if header["task_version"] != version:
            raise InputError(f"this policy is for version {header['task_version']} of {task}, not {version}")
        if header["observation"] not in layouts:
            theirs, ours = (f"{len(names)} entries from '{names[0]}'" for names in (header["observation"], layouts[0]))
            raise InputError(f"this policy was trained on another layout of {task}'s observation: {theirs}, not {ours}")

    def missing_arrays(self) -> list[str]:
        convolutions = [f"{kind}.{i}" for i in range(len(self.header.get("strides", []))) for kind in _CONVOLUTION]
        statistics = _STATISTICS if "observation_clip" in self.header else ()
        needed = [*convolutions, *statistics, *self.network.needed(), "action_low", "action_high"]
        return [name for name in needed if name not in self.arrays]

    def _rows(self, observation: Any) -> tuple[np.ndarray, bool]:
        """Also whether they are a whole team's. A policy that a team shares takes those, or one member's part."""
        if self.eye:
            return self.eye.encode(observation), False
        if "space" in self.header:
            return to_rows(self.header["space"], observation), False
        rows, size, agents = np.asarray(observation, np.float32), len(self.header["observation"]), self.agents
        if rows.shape[-1:] == (size // agents,):
            return rows, False
        if rows.shape[-1:] != (size,):
            raise InputError(f"this {self.header['task']} policy needs observations of {size} values, not {rows.shape}")
        return rows.reshape(*rows.shape[:-1], agents, -1), True

    def _recall(self, batch: tuple[int, ...], state: Any, starts: Any) -> np.ndarray:
        first = np.broadcast_to(self.first_memory, (*batch, len(self.first_memory)))
        if state is None or not first.size:
            return first
        if np.shape(state) != first.shape:
            raise InputError(f"for these observations, the state must have shape {first.shape}, not {np.shape(state)}")
        return state if starts is None else np.where(np.reshape(starts, (-1, *[1] * len(batch))), first, state)

    def _features(self, rows: np.ndarray) -> np.ndarray:
        if limit := self.header.get("observation_clip"):
            mean, scale = (self.arrays[name] for name in _STATISTICS)
            return np.clip((rows - mean) * scale, -limit, limit)
        if not self.eye or "strides" not in self.header:
            return rows
        view, panel, gauges = self.eye.split(rows.reshape(-1, self.eye.size))
        for i, stride in enumerate(self.header["strides"]):
            weight, bias = (self.arrays[f"{kind}.{i}"] for kind in _CONVOLUTION)
            view = convolve(view, weight, bias, stride)
        return np.hstack([view.reshape(len(view), -1), panel, gauges]).reshape(*rows.shape[:-1], -1)


def policy_file(source: str | Path) -> Path:
    """The file that `source` means: itself, a run folder's best policy, or a task's published one."""
    path, published = Path(source), PUBLISHED / f"{source}.safetensors"
    if path.is_file():
        return path
    if (path / BEST).is_file():
        return path / BEST
    if isinstance(source, str) and source.isidentifier() and published.is_file():
        return published
    raise InputError(
        f"no policy at '{source}': it is not a policy file, a training run's folder or a task with a published policy"
    )


def load_policy(source: str | Path) -> Policy:
    """Load a policy file, the best policy of a run folder, or the published policy of a task id."""
    path = policy_file(source)
    policy = Policy(*load_arrays(path, "policy"))
    if missing := policy.missing_arrays():
        raise InputError(f"{path} is damaged: it has no {missing[0]}")
    return policy
