"""A trained policy: plain arrays and a header in one safetensors file. Acting needs only NumPy."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skidpad.common.errors import InputError
from skidpad.common.files import PUBLISHED, checksum, load_arrays, save_arrays
from skidpad.policy.eye import Eye, convolve
from skidpad.policy.surveyor import Surveyor

ACTIVATIONS = {"relu": lambda x: np.maximum(x, 0, out=x), "tanh": lambda x: np.tanh(x, out=x)}
BEST = Path("policies", "best.safetensors")  # inside a run folder

_STATISTICS, _CONVOLUTION = ("observation_mean", "observation_scale"), ("kernel", "kernel_bias")


@dataclass(frozen=True)
class Policy:
    """A network from observations to the mean of a Gaussian over actions; docs/formats.md has its fields."""

    header: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """Actions for one observation or a batch, and the memory to pass back as `state`, as in SB3.

        Only a landscaping policy has a memory. It forgets where `episode_start` is true.
        """
        if not (surveyor := self.surveyor):
            return self._act(observation, deterministic), None
        memory = surveyor.first_memory(*np.shape(observation)[:-1])
        if state is not None:
            memory = surveyor.forget(state, False if episode_start is None else episode_start)
        actions = self._act(surveyor.encode(observation, memory), deterministic)
        return actions, surveyor.remember(memory, actions)

    def _act(self, observation: Any, deterministic: bool) -> np.ndarray:
        arrays, x = self.arrays, self._look(self.eye, observation) if self.eye else self._normalise(observation)
        for layer in range(self._layers):
            x = ACTIVATIONS[self.header["activation"]](x) if layer else x
            x = x @ arrays[f"weight.{layer}"]
            x += arrays[f"bias.{layer}"]
        if not deterministic:
            x += arrays["action_deviation"] * np.random.standard_normal(x.shape)
        actions = np.clip(x, arrays["action_low"], arrays["action_high"])
        shared = not self.eye and actions.ndim > np.ndim(observation)
        return actions.reshape(*actions.shape[:-2], -1) if shared else actions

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
        layers = [f"{kind}.{i}" for i in range(max(self._layers, 1)) for kind in ("weight", "bias")]
        needed = [*(convolutions or _STATISTICS), *layers, "action_low", "action_high", "action_deviation"]
        return [name for name in needed if name not in self.arrays]

    @cached_property
    def _layers(self) -> int:
        return sum(name.startswith("weight.") for name in self.arrays)

    def _normalise(self, observation: Any) -> np.ndarray:
        """A policy that a team shares takes the whole team's observation, or one member's part of it."""
        agents, limit = self.header.get("agents", 1), self.header["observation_clip"]
        size = agents * len(self.arrays["observation_mean"])
        if agents > 1 and np.shape(observation)[-1:] == (size,):
            observation = np.reshape(observation, (*np.shape(observation)[:-1], agents, -1))
        if np.shape(observation)[-1:] != (size // agents,):
            task = self.header["task"]
            raise InputError(f"this {task} policy needs observations of {size} values, not {np.shape(observation)}")
        mean, scale = (self.arrays[name] for name in _STATISTICS)
        return np.clip((np.asarray(observation, np.float32) - mean) * scale, -limit, limit)

    def _look(self, eye: Eye, observation: Any) -> np.ndarray:
        rows = eye.encode(observation)
        view, panel, gauges = eye.split(rows.reshape(-1, eye.size))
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
