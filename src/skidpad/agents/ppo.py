"""Stable-Baselines3's PPO, one rollout at a time, with a state that can be saved as plain arrays."""

import time
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from skidpad.agents.settings import PPOSettings
from skidpad.engine.threads import usable_threads
from skidpad.envs.sb3 import TaskVecEnv
from skidpad.policy.policy import Policy
from skidpad.tasks.task import Task

# Added to each observation's variance. An entry that is constant in training, such as the tire
# compound, then stays a sensible size when it changes.
_VARIANCE_FLOOR = 0.01


class PPOLearner:
    def __init__(self, task: Task, settings: PPOSettings, seed: int, total_steps: int, threads: int) -> None:
        self.task, self.settings = task, settings
        env = TaskVecEnv(task, settings.n_envs, threads)
        env.batch.limit_steps(settings.episode_steps or task.max_steps)
        self.batch, self.recorder = env.batch, _Recorder(env, settings.reward_scale)
        self.normaliser = VecNormalize(self.recorder, norm_reward=False, epsilon=_VARIANCE_FLOOR)
        torch.set_num_threads(usable_threads(threads))
        torch.distributions.Distribution.set_default_validate_args(False)  # a tenth of each update
        self._elapsed = 0.0
        self.model = PPO(
            "MlpPolicy",
            self.normaliser,
            learning_rate=lambda _: settings.learning_rate * (1 - self._elapsed),
            batch_size=min(settings.batch_size, settings.rollout),
            policy_kwargs={
                "net_arch": [settings.width] * settings.layers,
                "activation_fn": {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[settings.activation],
                "log_std_init": settings.log_std_init,
                "optimizer_kwargs": {"eps": 1e-5, "fused": True},
            },
            seed=seed,
            device="cpu",
            **settings.model_dump(
                include={
                    "n_steps",
                    "n_epochs",
                    "gamma",
                    "gae_lambda",
                    "clip_range",
                    "ent_coef",
                    "vf_coef",
                    "max_grad_norm",
                }
            ),
        )
        self.model.set_logger(Logger(None, []))
        self.total_steps = total_steps

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def improve(self) -> None:
        """Collect one rollout and learn from it."""
        self._elapsed = self.steps / self.total_steps
        self.model.learn(self.settings.rollout, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]

    def take_metrics(self) -> dict[str, float]:
        """The last update's statistics, and means over the episodes that ended since the last call."""
        episodes = pd.DataFrame(self.recorder.episodes, columns=["is_success", *self.batch.layout.summary_names])
        diverged = sum(episode["reason"] == "diverged" for episode in self.recorder.episodes)
        self.recorder.episodes.clear()
        metrics = dict(self.model.logger.name_to_value) | episodes.astype(float).mean().add_prefix("rollout/").to_dict()
        metrics["rollout/diverged"] = diverged
        return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}

    def take_simulation_seconds(self) -> float:
        seconds, self.recorder.seconds = self.recorder.seconds, 0.0
        return seconds

    def policy(self, header: dict[str, Any]) -> Policy:
        network, statistics = self.model.policy, self._statistics
        layers = [m for m in (*network.mlp_extractor.policy_net, network.action_net) if isinstance(m, torch.nn.Linear)]
        arrays = {
            "observation_mean": statistics.mean,
            "observation_scale": 1 / np.sqrt(statistics.var + _VARIANCE_FLOOR),
            "action_low": self.batch.rules.low,
            "action_high": self.batch.rules.high,
            "action_deviation": network.log_std.detach().exp().numpy(),
        }
        for i, layer in enumerate(layers):
            arrays |= {f"weight.{i}": layer.weight.detach().numpy().T, f"bias.{i}": layer.bias.detach().numpy()}
        described = {
            "task": self.task.id,
            "task_version": self.task.version,
            "observation": self.batch.layout.observation.names,
            "activation": self.settings.activation,
            "observation_clip": self.normaliser.clip_obs,
            "steps": self.steps,
        }
        return Policy(described | header, {name: np.array(a, np.float32, order="C") for name, a in arrays.items()})

    def state(self) -> dict[str, np.ndarray]:
        """Everything that the next update depends on, once `take_metrics` has been called."""
        model, statistics = self.model, self._statistics
        _, words, position, *_ = np.random.get_state()  # SB3 shuffles with NumPy's global generator
        optimiser = model.policy.optimizer.state_dict()["state"]
        state = {
            "counters": [model.num_timesteps, model._n_updates, position],
            "numpy_random": words,
            "torch_random": torch.get_rng_state().numpy(),
            "last_observations": model._last_obs,
            "last_starts": model._last_episode_starts,
            "normaliser": [statistics.mean, statistics.var, np.full_like(statistics.mean, statistics.count)],
            **{f"network.{name}": value.numpy() for name, value in model.policy.state_dict().items()},
            **{f"optimiser.{i}.{name}": v.numpy() for i, each in optimiser.items() for name, v in each.items()},
            **{f"batch.{name}": array for name, array in self.batch.arrays().items()},
        }
        return {name: np.asarray(value) for name, value in state.items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        model, statistics, optimiser = self.model, self._statistics, self.model.policy.optimizer
        model.num_timesteps, model._n_updates, position = state["counters"].tolist()
        np.random.set_state({"bit_generator": "MT19937", "state": {"key": state["numpy_random"], "pos": position}})
        torch.set_rng_state(torch.tensor(state["torch_random"]))
        model._last_obs, model._last_episode_starts = state["last_observations"], state["last_starts"]
        statistics.mean, statistics.var, (statistics.count, *_) = state["normaliser"]
        model.policy.load_state_dict(
            {name: torch.tensor(state[f"network.{name}"]) for name in model.policy.state_dict()}
        )
        moments: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for group, i, name in (key.split(".") for key in state if key.startswith("optimiser.")):
            moments[int(i)][name] = torch.tensor(state[f"{group}.{i}.{name}"])
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        for name, array in self.batch.arrays().items():
            array[...] = state[f"batch.{name}"]

    @property
    def _statistics(self) -> Any:
        return self.normaliser.obs_rms


class _Recorder(VecEnvWrapper):
    """Scales rewards for the learner, keeps the `info` of ended episodes, and times the simulator."""

    def __init__(self, env: VecEnv, reward_scale: float) -> None:
        super().__init__(env)
        self.reward_scale, self.seconds = reward_scale, 0.0
        self.episodes: list[dict[str, Any]] = []

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        start = time.perf_counter()
        observations, rewards, dones, infos = self.venv.step_wait()
        self.episodes += [infos[slot] for slot in np.flatnonzero(dones)]
        self.seconds += time.perf_counter() - start
        return observations, rewards * self.reward_scale, dones, infos
