"""What the three kinds of PPO share: the critic's warm-up, and the cap on the action noise."""

from typing import Any

import numpy as np

from skidpad.agents.learner import Exported, Learner
from skidpad.agents.network import actor_modules, export_actor, network_options
from skidpad.agents.settings import PPOSettings
from skidpad.envs.pool import State

_AS_IN_SB3 = {"n_steps", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef", "max_grad_norm"}


class OnPolicyLearner(Learner):
    settings: PPOSettings
    _actor_starts_at = 0

    def improve(self) -> dict[str, float]:
        noise = [self.network.log_std] if hasattr(self.network, "log_std") else []
        for parameter in (*noise, *actor_modules(self.network).parameters()):
            parameter.requires_grad_(self.steps >= self._actor_starts_at)
        if noise and (final := self.settings.log_std_final) is not None:
            cap = np.interp(self.steps / self.total_steps, [0, 0.75], [self.settings.log_std_init, final])
            self.network.log_std.data.clamp_(max=cap)
        return super().improve()

    def export(self) -> Exported:
        return export_actor(self.network, self.settings)

    def sb3_options(self, **policy: Any) -> dict[str, Any]:
        settings = self.settings
        policy |= network_options(settings, self.feed, self.eye) | {"log_std_init": settings.log_std_init}
        return settings.model_dump(include=_AS_IN_SB3) | {
            "learning_rate": lambda _: self.learning_rate,
            "batch_size": min(settings.batch_size, settings.rollout),
            "policy_kwargs": policy,
            "device": settings.device,
        }

    def state(self) -> State:
        updates = self.steps // self.settings.rollout * self.settings.n_epochs
        return super().state() | {"ppo.counters": np.array([updates, self._actor_starts_at])}

    def inherit(self, state: State) -> None:
        super().inherit(state)
        if "ppo.counters" not in state:  # an untrained critic's advantages would undo what the parent learned
            self._actor_starts_at = round(self.settings.critic_warm_up * self.total_steps)

    def restore(self, state: State) -> None:
        super().restore(state)
        self._actor_starts_at = int(state["ppo.counters"][1])
