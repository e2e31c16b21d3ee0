"""Stable-Baselines3's PPO, one rollout at a time."""

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from skidpad.agents.learner import Learner, State
from skidpad.agents.network import actor_modules, network_options
from skidpad.agents.settings import PPOSettings
from skidpad.tasks.task import Task

_AS_IN_SB3 = {"n_steps", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef", "max_grad_norm"}


class PPOLearner(Learner):
    settings: PPOSettings

    def __init__(self, task: Task, settings: PPOSettings, seed: int, total_steps: int, threads: int) -> None:
        super().__init__(task, settings, seed, total_steps, threads)
        self.recorder.shape = self._shape
        self._actor_starts_at, self._rewards_before = 0, np.full(settings.n_envs, np.nan, np.float32)
        self.model = PPO(
            "MlpPolicy",
            self.normaliser,
            learning_rate=lambda _: self.learning_rate,
            batch_size=min(settings.batch_size, settings.rollout),
            policy_kwargs=network_options(settings, self.eye),
            device="cpu",
            **settings.model_dump(include=_AS_IN_SB3),
        )
        self.model.set_logger(Logger(None, []))
        self.network = self.model.policy

    def improve(self) -> dict[str, float]:
        for parameter in (self.network.log_std, *actor_modules(self.network).parameters()):
            parameter.requires_grad_(self.steps >= self._actor_starts_at)
        if (final := self.settings.log_std_final) is not None:
            cap = np.interp(self.steps / self.total_steps, [0, 0.75], [self.settings.log_std_init, final])
            self.network.log_std.data.clamp_(max=cap)
        self.model.learn(self.settings.rollout, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        self.steps += self.settings.rollout
        return dict(self.model.logger.name_to_value)

    def _shape(self, rewards: np.ndarray, dones: np.ndarray) -> np.ndarray:
        settings, limit = self.settings, self.settings.reward_clip or np.inf
        if settings.reward_changes:
            changes = np.nan_to_num(rewards - self._rewards_before)
            rewards, self._rewards_before = changes, np.where(dones, np.nan, rewards)
        return np.clip(rewards * settings.reward_scale, -limit, limit)

    def state(self) -> State:
        model = self.model
        return super().state() | {
            "ppo.counters": np.array([model._n_updates, self._actor_starts_at]),
            "ppo.observations": np.asarray(model._last_obs),
            "ppo.rewards": self._rewards_before,
            "ppo.starts": np.asarray(model._last_episode_starts),
        }

    def inherit(self, state: State) -> None:
        super().inherit(state)
        if "ppo.counters" not in state:  # an untrained critic's advantages would undo what the parent learned
            self._actor_starts_at = round(self.settings.critic_warm_up * self.total_steps)

    def restore(self, state: State) -> None:
        super().restore(state)
        self.model._n_updates, self._actor_starts_at = state["ppo.counters"].tolist()
        self._rewards_before = state["ppo.rewards"]
        self.model._last_obs, self.model._last_episode_starts = state["ppo.observations"], state["ppo.starts"]
