"""SB3's SAC and TD3, and sb3-contrib's TQC."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import TQC
from stable_baselines3 import SAC, TD3
from stable_baselines3.common.noise import NormalActionNoise
from torch import nn

from skidpad.agents.bridge import FeedVecEnv, learn_a_rollout, quiet
from skidpad.agents.learner import Exported, Learner
from skidpad.agents.network import export_layers, network_options
from skidpad.agents.settings import OffPolicySettings, SACSettings, TD3Settings
from skidpad.envs.pool import State

_ALGORITHMS = {"sac": SAC, "td3": TD3, "tqc": TQC}
_AS_IN_SB3 = {"buffer_size", "batch_size", "gradient_steps", "gamma", "tau", "device", "top_quantiles_to_drop_per_net"}
_REPLAYED = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class OffPolicyLearner(Learner):
    settings: OffPolicySettings

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        settings, feed = self.settings, self.feed
        options = settings.model_dump(include=_AS_IN_SB3) | {
            "learning_rate": lambda _: self.learning_rate,
            "learning_starts": settings.learning_starts * feed.agents,
            "train_freq": settings.n_steps,
            "policy_kwargs": network_options(settings, feed, self.eye) | {"share_features_extractor": False},
        }
        if isinstance(settings, SACSettings):
            options["ent_coef"] = f"auto_{settings.ent_coef_init}"
        if isinstance(settings, TD3Settings):
            options["action_noise"] = NormalActionNoise(
                0 * (ones := np.ones(feed.action_space.shape)), settings.noise * ones
            )
        self.model = model = quiet(_ALGORITHMS[settings.name]("MlpPolicy", FeedVecEnv(feed), **options))
        self.network = model.policy
        self.optimisers = {"optimiser": model.actor.optimizer, "critic_optimiser": model.critic.optimizer}
        if isinstance(settings, SACSettings):
            self.network.register_buffer("log_ent_coef", model.log_ent_coef.detach())  # the same memory, to be saved
            self.optimisers["entropy_optimiser"] = model.ent_coef_optimizer

    def learn(self) -> dict[str, float]:
        return learn_a_rollout(self.model, self.feed, self.steps, self.settings.rollout)

    def export(self) -> Exported:
        actor = self.model.actor
        if isinstance(self.settings, TD3Settings):
            header, tensors = export_layers(actor, self.settings)
            tensors["action_deviation"] = torch.zeros(actor.action_space.shape)
        else:
            header, tensors = export_layers(
                nn.Sequential(actor.features_extractor, actor.latent_pi, actor.mu), self.settings
            )
            header["varying_deviation"] = True
            tensors |= {"deviation.weight": actor.log_std.weight.T, "deviation.bias": actor.log_std.bias}
        return header | {"squashed": True}, tensors

    def state(self) -> State:
        buffer = self.model.replay_buffer
        replay = {f"replay.{name}": getattr(buffer, name)[: buffer.size()] for name in _REPLAYED}
        return super().state() | replay | {"replay.counters": np.array([buffer.pos, self.model._n_updates])}

    def restore(self, state: State) -> None:
        super().restore(state)
        buffer, held = self.model.replay_buffer, len(state["replay.rewards"])
        for name in _REPLAYED:
            getattr(buffer, name)[:held] = state[f"replay.{name}"]
        (buffer.pos, self.model._n_updates), buffer.full = state["replay.counters"].tolist(), held == buffer.buffer_size
