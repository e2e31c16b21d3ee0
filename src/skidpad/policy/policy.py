"""A trained policy: plain arrays and a header in one safetensors file. Acting needs only NumPy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skidpad.common.errors import InputError
from skidpad.common.files import PUBLISHED, checksum, load_arrays, save_arrays

ACTIVATIONS = {"relu": lambda x: np.maximum(x, 0, out=x), "tanh": lambda x: np.tanh(x, out=x)}
BEST = Path("policies", "best.safetensors")  # inside a run folder

_STATISTICS = ("observation_mean", "observation_scale", "action_low", "action_high", "action_deviation")


@dataclass(frozen=True)
class Policy:
    """A perceptron from normalised observations to the mean of a Gaussian over actions.

    The header has `task`, `task_version`, `observation` (the name of each entry), `activation`,
    `observation_clip`, the `config` of the run, its `steps` so far, and library `versions`.
    """

    header: dict[str, Any]
    arrays: dict[str, np.ndarray]  # `_STATISTICS`, then `weight.N` of shape (inputs, outputs) and `bias.N`

    def predict(
        self, observation: Any, state: None = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, None]:
        """Actions for one observation or a batch, and the policy's memory (this kind has none). As in SB3."""
        arrays, limit, size = self.arrays, self.header["observation_clip"], len(self.header["observation"])
        x = np.asarray(observation, np.float32)
        if x.shape[-1:] != (size,):
            raise InputError(f"this {self.header['task']} policy needs observations of {size} values, not {x.shape}")
        x = np.clip((x - arrays["observation_mean"]) * arrays["observation_scale"], -limit, limit)
        for layer in range(self._layers):
            x = ACTIVATIONS[self.header["activation"]](x) if layer else x
            x = x @ arrays[f"weight.{layer}"]
            x += arrays[f"bias.{layer}"]
        if not deterministic:
            x += arrays["action_deviation"] * np.random.standard_normal(x.shape)
        return np.clip(x, arrays["action_low"], arrays["action_high"]), None

    def save(self, path: Path) -> None:
        save_arrays(path, "policy", self.header, self.arrays)

    def checksum(self) -> str:
        return checksum(self.header, self.arrays)

    def check_fits(self, task: str, version: int, observation: list[str]) -> None:
        header = self.header
        if header["task"] != task:
            raise InputError(f"this policy is for the task '{header['task']}', not '{task}'")
        if header["task_version"] != version:
            raise InputError(
                f"this policy is for version {header['task_version']} of {task}, which is now at {version}"
            )
        if header["observation"] != observation:
            raise InputError(f"this policy was trained on another layout of {task}'s observation")

    @property
    def _layers(self) -> int:
        return (len(self.arrays) - len(_STATISTICS)) // 2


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
    layers = [f"{kind}.{i}" for i in range(max(policy._layers, 1)) for kind in ("weight", "bias")]
    if missing := [name for name in (*_STATISTICS, *layers) if name not in policy.arrays]:
        raise InputError(f"{path} is damaged: it has no {missing[0]}")
    return policy
