"""What learners share: their environments, the export of a policy, and a state that is saved as plain arrays."""

from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.utils import set_random_seed

from skidpad.agents.feed import CLIP, Feed
from skidpad.agents.settings import LearnerSettings
from skidpad.engine.threads import usable_threads
from skidpad.envs.outside import Outside
from skidpad.envs.pool import State, TaskPool
from skidpad.policy.policy import Policy
from skidpad.tasks.task import Task

Exported = tuple[dict[str, Any], dict[str, torch.Tensor]]  # a policy's header and arrays


class Learner(ABC):
    normalises: ClassVar[bool] = True

    network: Any  # a torch module, with all that is learned
    optimisers: dict[str, torch.optim.Optimizer]

    def __init__(
        self, task: Task | Outside, settings: LearnerSettings, seed: int, total_steps: int, threads: int
    ) -> None:
        self.task, self.settings, self.total_steps, self.steps, self.eye = task, settings, total_steps, 0, task.eye()
        torch.set_num_threads(usable_threads(threads))
        torch.distributions.Distribution.set_default_validate_args(False)  # a tenth of each update
        sizes = settings.n_envs, seed, threads, settings.episode_steps
        self.pool = task.pool(*sizes) if isinstance(task, Outside) else TaskPool(task, *sizes)
        self.feed = Feed(self.pool, settings, task.agents, task.surveyor(), self.normalises and not self.eye)
        set_random_seed(seed)

    def improve(self) -> dict[str, float]:
        """Collect one rollout, learn from it, and return the update's statistics."""
        if self.pool.interrupted:
            self.feed.begin(self.steps)
        if self.feed.normaliser:
            self.feed.normaliser.settle()
        statistics = self.learn()
        self.steps += self.settings.rollout
        return statistics

    @abstractmethod
    def learn(self) -> dict[str, float]: ...

    @abstractmethod
    def export(self) -> Exported: ...

    @property
    def learning_rate(self) -> float:
        return self.settings.learning_rate * (1 - self.steps / self.total_steps)

    def take_episode_metrics(self) -> dict[str, float]:
        """Means over the episodes that ended since the last call, and how many of them diverged."""
        ended = self.pool.take_episodes()
        figures = ended.mean().dropna().to_dict() | ({"diverged": ended.diverged.sum()} if "diverged" in ended else {})
        return {f"rollout/{name}": value for name, value in figures.items()}

    def take_simulation_seconds(self) -> float:
        seconds, self.feed.seconds = self.feed.seconds, 0.0
        return seconds

    def policy(self, header: dict[str, Any]) -> Policy:
        task, space, (described, tensors) = self.task, self.feed.action_space, self.export()
        described |= {
            "task": task.id,
            "task_version": task.version,
            "observation": task.observation_layout(),
            "steps": self.steps,
        }
        if isinstance(task, Outside):
            described |= task.described()
        if self.feed.surveyor:
            described["surveyor"] = self.feed.surveyor._asdict()
        if task.agents > 1:
            described["agents"] = task.agents
        if self.eye:
            described["eye"] = self.eye._asdict()
        if normaliser := self.feed.normaliser:
            described["observation_clip"] = CLIP
            tensors |= {"observation_mean": normaliser.mean, "observation_scale": normaliser.scale}
        low, high = (space.low, space.high) if isinstance(space, Box) else (0 * space.nvec, space.nvec - 1)
        arrays = {name: _array(each) for name, each in tensors.items()} | {"action_low": low, "action_high": high}
        return Policy(described | header, {name: np.array(a, np.float32, order="C") for name, a in arrays.items()})

    def state(self) -> State:
        """Everything that the next update depends on."""
        _, words, position, *_ = np.random.get_state()
        state = {
            "counters": np.array([self.steps, position]),
            "numpy_random": np.asarray(words),
            "torch_random": torch.get_rng_state().numpy(),
            **{f"network.{name}": _array(value) for name, value in self.network.state_dict().items()},
        }
        for group, optimiser in self.optimisers.items():
            moments = optimiser.state_dict()["state"]
            state |= {f"{group}.{i}.{name}": _array(v) for i, each in moments.items() for name, v in each.items()}
        if self.settings.device == "cuda":
            state["cuda_random"] = torch.cuda.get_rng_state().numpy()
        return state | self.feed.state() | (self.feed.normaliser.state() if self.feed.normaliser else {})

    def inherit(self, state: State) -> None:
        """Take the network, optimisers and normaliser of a saved state, which may be another learner's."""
        for name, tensor in self.network.state_dict().items():
            tensor.copy_(torch.tensor(state[f"network.{name}"]).view_as(tensor))
        for group, optimiser in self.optimisers.items():
            moments: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
            for _, i, name in (key.split(".") for key in state if key.startswith(f"{group}.")):
                moments[int(i)][name] = torch.tensor(state[f"{group}.{i}.{name}"])
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        if self.feed.normaliser:
            self.feed.normaliser.restore(state)

    def restore(self, state: State) -> None:
        """Carry on from this run's own saved state."""
        self.inherit(state)
        self.feed.restore(state)  # first, since an outside environment may draw from the global generators
        self.steps, position = state["counters"].tolist()
        np.random.set_state({"bit_generator": "MT19937", "state": {"key": state["numpy_random"], "pos": position}})
        torch.set_rng_state(torch.tensor(state["torch_random"]))
        if self.settings.device == "cuda":
            torch.cuda.set_rng_state(torch.tensor(state["cuda_random"]))


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()
