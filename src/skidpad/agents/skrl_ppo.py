"""skrl's PPO, on the same networks as SB3's, so that the two can follow each other."""

from typing import Any

import torch
from gymnasium.spaces import Box
from skrl.agents.torch.ppo import PPO
from skrl.memories.torch import RandomMemory
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model, MultiCategoricalMixin
from stable_baselines3.common.utils import update_learning_rate

from skidpad.agents.network import actor_and_critic, actor_modules, critic_modules
from skidpad.agents.on_policy import OnPolicyLearner

_SKRLS_NAMES = {
    "n_steps": "rollouts",
    "n_epochs": "learning_epochs",
    "gamma": "discount_factor",
    "gae_lambda": "gae_lambda",
    "clip_range": "ratio_clip",
    "ent_coef": "entropy_loss_scale",
    "vf_coef": "value_loss_scale",
    "max_grad_norm": "grad_norm_clip",
}


class SkrlLearner(OnPolicyLearner):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        settings, feed = self.settings, self.feed
        self.network = network = actor_and_critic(settings, feed, self.eye)
        spaces = {"observation_space": feed.observation_space, "action_space": feed.action_space, "device": feed.device}
        mixin = GaussianMixin if isinstance(feed.action_space, Box) else MultiCategoricalMixin
        config = {theirs: getattr(settings, ours) for ours, theirs in _SKRLS_NAMES.items()} | {
            "mini_batches": max(1, settings.n_steps * feed.size // settings.batch_size),
            "time_limit_bootstrap": True,
            "value_clip": 0,
            "experiment": {"write_interval": 0, "checkpoint_interval": 0},
        }
        self.agent = PPO(
            models={
                "policy": _model(mixin, actor_modules(network), getattr(network, "log_std", None), spaces),
                "value": _model(DeterministicMixin, critic_modules(network), None, spaces),
            },
            memory=RandomMemory(memory_size=settings.n_steps, num_envs=feed.size, device=feed.device),
            cfg=config,
            **spaces,
        )
        self.agent.optimizer, self.optimisers = network.optimizer, {"optimiser": network.optimizer}
        self.agent.init()
        self.agent.enable_training_mode(True)

    def learn(self) -> dict[str, float]:
        agent, feed, clock = self.agent, self.feed, {"timestep": 0, "timesteps": 1}
        update_learning_rate(agent.optimizer, self.learning_rate)
        for _ in range(self.settings.n_steps):
            with torch.no_grad():
                seen, actions = feed.seen, agent.act(feed.seen, None, **clock)[0]
                stepped = feed.step(actions.clamp(*self._bounds()))
                reached = stepped.observations.clone()
                reached[stepped.ended] = stepped.last  # a time limit is bootstrapped from where it fell
                flags = {name: getattr(stepped, name)[:, None] for name in ("rewards", "terminated", "truncated")}
                unused = {"states": None, "next_states": None, "infos": None}
                agent.record_transition(
                    observations=seen, actions=actions, next_observations=reached, **flags, **unused, **clock
                )
            agent.post_interaction(**clock)
        losses = {name: values[-1] for name, values in agent.tracking_data.items() if name.startswith("Loss / ")}
        agent.tracking_data.clear()
        return {name.replace("Loss / ", "train/").lower().replace(" ", "_"): value for name, value in losses.items()}

    def _bounds(self) -> list[torch.Tensor]:
        space = self.feed.action_space
        bounds = (space.low, space.high) if isinstance(space, Box) else (0 * space.nvec, space.nvec - 1)
        return [torch.tensor(each, device=self.feed.device) for each in bounds]


def _model(mixin: Any, layers: torch.nn.Module, log_std: Any, spaces: dict[str, Any]) -> Any:
    class Wrapped(mixin, Model):
        def __init__(self) -> None:
            Model.__init__(self, **spaces)
            mixin.__init__(self)
            self.layers, self.log_std = layers, log_std

        def compute(self, inputs: dict[str, Any], role: str = "") -> tuple[torch.Tensor, dict[str, Any]]:
            return self.layers(inputs["observations"]), {"log_std": self.log_std}

    return Wrapped()
