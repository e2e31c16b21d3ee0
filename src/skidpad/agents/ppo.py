"""Stable-Baselines3's PPO. The update is its own; the rollout is gathered in tensors, with no work for each slot."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import RolloutBufferSamples

from skidpad.agents.bridge import FeedVecEnv, quiet, statistics
from skidpad.agents.network import actor_modules, critic_modules
from skidpad.agents.on_policy import OnPolicyLearner

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class PPOLearner(OnPolicyLearner):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.model = quiet(PPO(QuickPolicy, FeedVecEnv(self.feed), rollout_buffer_class=Rollouts, **self.sb3_options()))
        self.network = self.model.policy
        self.optimisers = {"optimiser": self.network.optimizer}

    def learn(self) -> dict[str, float]:
        self._collect(self.model.rollout_buffer)
        self.model.train()
        return statistics(self.model)

    @torch.no_grad()
    def _collect(self, buffer: "Rollouts") -> None:
        feed, network, critic = self.feed, self.network, critic_modules(self.network)
        act, steps = network.sampler(), []
        for step in range(buffer.buffer_size):
            seen, starts = feed.seen, feed.starts
            actions, clipped, log_probability = act(seen)
            _, rewards, _, truncated, ended, last = feed.step(clipped)
            if len(ended):  # a time limit is no fault of the state, so the episode keeps what it would have earned
                rewards[ended] += buffer.gamma * truncated[ended] * critic(last)[:, 0]
            buffer.seen[step] = seen
            steps.append((actions, log_probability, rewards, starts, critic(seen)[:, 0]))
        buffer.fill(*map(torch.stack, zip(*steps, strict=True)))
        buffer.compute_returns_and_advantage(critic(feed.seen), feed.starts.cpu().numpy())


class QuickPolicy(ActorCriticPolicy):
    """A Gaussian's log-probability and entropy, in a fraction of the operations that torch's distributions take."""

    def evaluate_actions(self, obs: Any, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, Any]:
        if not isinstance(self.action_space, Box) or not self.share_features_extractor:
            return super().evaluate_actions(obs, actions)
        of_actor, of_critic = self.mlp_extractor(self.features_extractor(obs))
        errors = (actions - self.action_net(of_actor)) * torch.exp(-self.log_std)
        spread = self.log_std.sum()
        entropy = spread + len(self.log_std) * (0.5 + _LOG_ROOT_TWO_PI)
        return self.value_net(of_critic), _log_probability(errors, spread), entropy

    def sampler(self) -> Any:
        """The function from observations to actions, the same within their bounds, and their log-probabilities."""
        space = self.action_space
        if not isinstance(space, Box):

            def choose(seen: torch.Tensor) -> Any:
                options = self.get_distribution(seen)
                return (chosen := options.sample()), chosen, options.log_prob(chosen)

            return choose
        actor, deviation, spread = actor_modules(self), self.log_std.exp(), self.log_std.sum()
        low, high = (torch.tensor(bound, device=self.device) for bound in (space.low, space.high))

        def draw(seen: torch.Tensor) -> Any:
            errors = torch.randn(len(seen), len(deviation), device=seen.device)
            actions = actor(seen).addcmul_(errors, deviation)
            return actions, actions.clamp(low, high), _log_probability(errors, spread)

        return draw


def _log_probability(errors: torch.Tensor, spread: torch.Tensor) -> torch.Tensor:
    """`errors` are in deviations, and `spread` is the sum of their logarithms."""
    return (errors * errors) @ errors.new_full(errors.shape[1:], -0.5) - (spread + errors.shape[1] * _LOG_ROOT_TWO_PI)


class Rollouts(RolloutBuffer):
    """Observations and actions stay on the learner's device. Advantages are SB3's, in NumPy."""

    def reset(self) -> None:
        shape = self.buffer_size, self.n_envs
        self.seen = torch.empty(*shape, *self.obs_shape, device=self.device)
        self.advantages = np.zeros(shape, np.float32)

    def fill(self, actions: torch.Tensor, log_probabilities: torch.Tensor, *for_advantages: torch.Tensor) -> None:
        self.taken, self.log_probabilities = actions, log_probabilities
        self.rewards, self.episode_starts, self.values = (each.float().cpu().numpy() for each in for_advantages)

    def get(self, batch_size: int | None = None) -> Iterator[RolloutBufferSamples]:  # type: ignore[override]
        order = torch.randperm(self.buffer_size * self.n_envs, device=self.device)
        values, advantages, returns = (
            self.to_torch(each, False) for each in (self.values, self.advantages, self.returns)
        )
        columns = (self.taken, values, self.log_probabilities, advantages, returns)
        shuffled = [each.flatten(0, 1).index_select(0, order).split(batch_size) for each in columns]
        for rows, *others in zip(order.split(batch_size), *shuffled, strict=True):
            yield RolloutBufferSamples(self.seen.flatten(0, 1).index_select(0, rows), *others)
