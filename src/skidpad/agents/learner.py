"""What learners share: the environments, the network's export, and a state that is saved as plain arrays."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from skidpad.agents.network import STRIDES, actor_arrays
from skidpad.agents.settings import LearnerSettings
from skidpad.agents.shared import PerAgent
from skidpad.agents.surveyed import Surveyed
from skidpad.engine.threads import usable_threads
from skidpad.envs.sb3 import TaskVecEnv
from skidpad.policy.eye import Eye
from skidpad.policy.policy import Policy
from skidpad.tasks.task import Task

State = dict[str, np.ndarray]

# Added to each observation's variance. An entry that is constant in training, such as the tire
# compound, then stays a sensible size when it changes.
_VARIANCE_FLOOR = 0.01


class Learner(ABC):
    network: ActorCriticPolicy

    def __init__(self, task: Task, settings: LearnerSettings, seed: int, total_steps: int, threads: int) -> None:
        self.task, self.settings, self.total_steps, self.steps = task, settings, total_steps, 0
        self.simulator, self.eye = TaskVecEnv(task, settings.n_envs, threads), task.eye()
        self.batch = self.simulator.batch
        self.batch.limit_steps(settings.episode_steps or task.max_steps)
        self.simulator.seed(seed)
        self.recorder = _Recorder(self.simulator, self.eye)
        self.surveyed = (surveyor := task.surveyor()) and Surveyed(self.recorder, surveyor)
        learning = self.surveyed or (PerAgent(self.recorder, task.agents) if task.agents > 1 else self.recorder)
        self.normaliser = VecNormalize(learning, norm_obs=not self.eye, norm_reward=False, epsilon=_VARIANCE_FLOOR)
        set_random_seed(seed)
        torch.set_num_threads(usable_threads(threads))
        torch.distributions.Distribution.set_default_validate_args(False)  # a tenth of each update

    @abstractmethod
    def improve(self) -> dict[str, float]:
        """Collect one rollout, learn from it, add it to `steps`, and return the update's statistics."""

    @property
    def learning_rate(self) -> float:
        return self.settings.learning_rate * (1 - self.steps / self.total_steps)

    def take_episode_metrics(self) -> dict[str, float]:
        """Means over the episodes that ended since the last call."""
        ended, self.recorder.episodes = self.recorder.episodes, []
        means = pd.DataFrame(ended, columns=["is_success", *self.batch.layout.summary_names], dtype=float).mean()
        diverged = sum(episode["reason"] == "diverged" for episode in ended)
        return means.dropna().add_prefix("rollout/").to_dict() | {"rollout/diverged": diverged}

    def take_simulation_seconds(self) -> float:
        seconds, self.recorder.seconds = self.recorder.seconds, 0.0
        return seconds

    def policy(self, header: dict[str, Any]) -> Policy:
        task, space = self.task, cast(Box, self.normaliser.action_space)
        arrays = actor_arrays(self.network) | {"action_low": space.low, "action_high": space.high}
        described = {
            "task": task.id,
            "task_version": task.version,
            "observation": task.observation_layout(),
            "activation": self.settings.activation,
            "steps": self.steps,
        }
        if self.surveyed:
            described["surveyor"] = self.surveyed.surveyor._asdict()
        if task.agents > 1:
            described["agents"] = task.agents
        if self.eye:
            described |= {"eye": self.eye._asdict(), "strides": STRIDES}
        else:
            described["observation_clip"] = self.normaliser.clip_obs
            arrays["observation_mean"] = self._statistics.mean
            arrays["observation_scale"] = 1 / np.sqrt(self._statistics.var + _VARIANCE_FLOOR)
        return Policy(described | header, {name: np.array(a, np.float32, order="C") for name, a in arrays.items()})

    def state(self) -> State:
        """Everything that the next update depends on."""
        _, words, position, *_ = np.random.get_state()  # SB3 shuffles with NumPy's global generator
        optimiser = self.network.optimizer.state_dict()["state"]
        state = {
            "counters": [self.steps, position],
            "numpy_random": words,
            "torch_random": torch.get_rng_state().numpy(),
            **{f"network.{name}": value.numpy() for name, value in self.network.state_dict().items()},
            **{f"optimiser.{i}.{name}": v.numpy() for i, each in optimiser.items() for name, v in each.items()},
            **{f"batch.{name}": array for name, array in self.batch.arrays().items()},
        }
        if self.surveyed:
            state["surveyed"] = self.surveyed.memory
        if not self.eye:
            mean, variance, count = self._statistics.mean, self._statistics.var, self._statistics.count
            state["normaliser"] = [mean, variance, np.full_like(mean, count)]
        return {name: np.asarray(value) for name, value in state.items()}

    def inherit(self, state: State) -> None:
        """Take the network, optimiser and normaliser of a saved state, which may be another learner's."""
        network = self.network
        network.load_state_dict({name: torch.tensor(state[f"network.{name}"]) for name in network.state_dict()})
        moments: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for group, i, name in (key.split(".") for key in state if key.startswith("optimiser.")):
            moments[int(i)][name] = torch.tensor(state[f"{group}.{i}.{name}"])
        network.optimizer.load_state_dict(network.optimizer.state_dict() | {"state": moments})
        if not self.eye:
            self._statistics.mean, self._statistics.var, (self._statistics.count, *_) = state["normaliser"]

    def restore(self, state: State) -> None:
        """Carry on from this run's own saved state."""
        self.inherit(state)
        self.steps, position = state["counters"].tolist()
        np.random.set_state({"bit_generator": "MT19937", "state": {"key": state["numpy_random"], "pos": position}})
        torch.set_rng_state(torch.tensor(state["torch_random"]))
        for name, array in self.batch.arrays().items():
            array[...] = state[f"batch.{name}"]
        if self.surveyed:
            self.surveyed.memory = state["surveyed"]

    @property
    def _statistics(self) -> Any:
        return self.normaliser.obs_rms


class _Recorder(VecEnvWrapper):
    """Encodes images and shapes rewards for the learner, keeps ended episodes' `info`, and times the simulator."""

    def __init__(self, env: VecEnv, eye: Eye | None) -> None:
        super().__init__(env, Box(-np.inf, np.inf, (eye.size,), np.float32) if eye else None)
        self.encode: Any = eye.encode if eye else np.asarray
        self.shape: Any = lambda rewards, dones: rewards
        self.seconds = 0.0
        self.episodes: list[dict[str, Any]] = []

    def reset(self) -> Any:
        return self.encode(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        start = time.perf_counter()
        observations, rewards, dones, infos = self.venv.step_wait()
        for info in (infos[slot] for slot in np.flatnonzero(dones)):
            self.episodes.append({key: value for key, value in info.items() if np.isscalar(value)})
            info["terminal_observation"] = self.encode(info["terminal_observation"])
        self.seconds += time.perf_counter() - start
        return self.encode(observations), self.shape(rewards, dones), dones, infos
