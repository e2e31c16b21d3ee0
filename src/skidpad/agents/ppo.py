"""Stable-Baselines3's PPO. The update is its own; the rollout is gathered in tensors, with no work for each slot."""

import math
import warnings
from collections.abc import Iterator
from typing import Any, cast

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

_PIECE = 1024
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class PPOLearner(OnPolicyLearner):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        with warnings.catch_warnings(action="ignore"):  # of a last minibatch that is smaller, which does no harm
            self.model = PPO(QuickPolicy, FeedVecEnv(self.feed), rollout_buffer_class=Rollouts, **self.sb3_options())
        self.network = quiet(self.model).policy
        self.optimisers = {"optimiser": self.network.optimizer}

    def learn(self) -> dict[str, float]:
        self._collect(cast(Rollouts, self.model.rollout_buffer))
        self.model.train()
        return statistics(self.model)

    @torch.no_grad()
    def _collect(self, buffer: "Rollouts") -> None:
        """Whatever can wait is done once for the whole rollout, since each call to torch costs microseconds."""
        feed, critic = self.feed, critic_modules(self.network)
        sampler = (_Gaussian if isinstance(feed.action_space, Box) else _Choices)(self.network, buffer.seen.shape[:2])
        starts, stepped = feed.starts, []
        for step in range(buffer.buffer_size):
            buffer.seen[step] = feed.seen
            stepped.append(feed.step(sampler.act(step, feed.seen))._replace(observations=None))
        rewards, terminated, truncated = (torch.stack(column) for column in list(zip(*stepped, strict=True))[1:4])
        ended = terminated | truncated
        # A time limit is no fault of the state, so the episode keeps what it would have gone on to earn.
        rewards[ended] += buffer.gamma * truncated[ended] * _values(critic, torch.cat([each.last for each in stepped]))
        values = _values(critic, buffer.seen.flatten(0, 1)).view(rewards.shape)
        buffer.fill(*sampler.drawn(), rewards, torch.cat([starts[None], ended[:-1]]), values)
        buffer.compute_returns_and_advantage(critic(feed.seen), feed.starts.cpu().numpy())


def _values(critic: torch.nn.Module, seen: torch.Tensor) -> torch.Tensor:
    """In pieces that stay in the cache."""
    return torch.cat([critic(piece)[:, 0] for piece in seen.split(_PIECE)]) if len(seen) else seen[:, 0]


class _Gaussian:
    def __init__(self, network: Any, shape: torch.Size) -> None:
        self.actor, self.spread, space = actor_modules(network), network.log_std.sum(), network.action_space
        self.errors = torch.randn(*shape, len(space.low), device=network.device)
        self.actions = self.errors * network.log_std.exp()
        self.bounds = [torch.tensor(bound, device=network.device) for bound in (space.low, space.high)]

    def act(self, step: int, seen: torch.Tensor) -> torch.Tensor:
        return self.actions[step].add_(self.actor(seen)).clamp(*self.bounds)

    def drawn(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The actions before clipping, and their log-probabilities."""
        return self.actions, _log_probability(self.errors, self.spread)


class _Choices:
    def __init__(self, network: Any, shape: torch.Size) -> None:
        self.network, self.steps = network, list[tuple[torch.Tensor, torch.Tensor]]()

    def act(self, step: int, seen: torch.Tensor) -> torch.Tensor:
        options = self.network.get_distribution(seen)
        self.steps.append((chosen := options.sample(), options.log_prob(chosen)))
        return chosen

    def drawn(self) -> tuple[torch.Tensor, torch.Tensor]:
        chosen, log_probabilities = map(torch.stack, zip(*self.steps, strict=True))
        return chosen, log_probabilities


class QuickPolicy(ActorCriticPolicy):
    """A Gaussian's log-probability and entropy, in a fraction of the operations that torch's distributions take."""

    def evaluate_actions(self, obs: Any, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, Any]:
        if not isinstance(self.action_space, Box) or not self.share_features_extractor:
            return super().evaluate_actions(obs, actions)
        of_actor, of_critic = self.mlp_extractor(self.features_extractor(obs))
        outputs, values = self.action_net(of_actor), self.value_net(of_critic)
        errors, spread = (actions - outputs) * torch.exp(-self.log_std), self.log_std.sum()
        return values, _log_probability(errors, spread), spread + len(self.log_std) * (0.5 + _LOG_ROOT_TWO_PI)


def _log_probability(errors: torch.Tensor, spread: torch.Tensor) -> torch.Tensor:
    """`errors` are in deviations, and `spread` is the sum of their logarithms."""
    return (errors * errors) @ errors.new_full(errors.shape[-1:], -0.5) - (spread + errors.shape[-1] * _LOG_ROOT_TWO_PI)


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
