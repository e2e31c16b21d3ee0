"""What a learner gets from its environments: tensors with a row for each agent, and rewards shaped for learning."""

import time
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box

from skidpad.agents.settings import LearnerSettings, RewardedSettings
from skidpad.envs.pool import Pool, State, Stepped
from skidpad.policy.surveyor import Surveyor

CLIP = 10.0  # deviations
_NOTED = 63  # rows of each step that the statistics learn from; more would only slow it
# Added to each observation's variance. An entry that is constant in training, such as the tire
# compound, then stays a sensible size when it changes.
_VARIANCE_FLOOR = 0.01


class Normaliser:
    """Running statistics of the observations. They take effect at `settle`, so that a rollout sees one set."""

    def __init__(self, size: int, device: str) -> None:
        self.count, self.sums = 0.0, torch.zeros(2, size, dtype=torch.float64, device=device)
        self.mean, self.scale = torch.zeros(size, device=device), torch.ones(size, device=device)
        self._noted: list[torch.Tensor] = []

    def note(self, rows: torch.Tensor) -> None:
        self._noted.append(rows[:_NOTED].clone())

    def settle(self) -> None:
        mean, variance = self._moments()
        self.mean, self.scale = mean.float(), (variance + _VARIANCE_FLOOR).rsqrt().float()

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        return (rows - self.mean).mul_(self.scale).clamp_(-CLIP, CLIP)

    def state(self) -> State:
        mean, variance = (each.cpu().numpy() for each in self._moments())
        # The sums too, since the moments give them back only to within rounding.
        return {
            "normaliser": np.array([mean, variance, np.full_like(mean, self.count)]),
            "sums": self.sums.cpu().numpy(),
        }

    def restore(self, state: State) -> None:
        mean, variance, (self.count, *_) = state["normaliser"]
        sums = state.get("sums", self.count * np.array([mean, variance + mean**2]))
        self.sums, self._noted = torch.tensor(sums, device=self.sums.device), []

    def _moments(self) -> tuple[torch.Tensor, torch.Tensor]:
        if self._noted:
            rows, self._noted = torch.cat(self._noted).double(), []
            self.count, self.sums = self.count + len(rows), self.sums + torch.stack([rows.sum(0), rows.square().sum(0)])
        mean, squares = self.sums / self.count
        return mean, (squares - mean.square()).clamp(min=0)


class Feed:
    """A team that shares one policy is several rows, each with its part of the observation and the team's reward."""

    def __init__(
        self, pool: Pool, settings: LearnerSettings, agents: int, surveyor: Surveyor | None, normalised: bool
    ) -> None:
        self.pool, self.settings, self.agents, self.surveyor = pool, settings, agents, surveyor
        self.size, self.device, self.seconds = agents * pool.size, settings.device, 0.0
        space = self.action_space = pool.action_space
        if isinstance(space, Box):
            self.action_space = Box(np.split(space.low, agents)[0], np.split(space.high, agents)[0])
        self.normaliser = None
        self.begin(0)
        self.observation_space = Box(-np.inf, np.inf, self.seen.shape[1:], np.float32)
        if normalised:
            self.normaliser = Normaliser(self.seen.shape[1], self.device)
            self.normaliser.note(self.seen)

    def begin(self, steps: int) -> None:
        self.memory = self.surveyor.first_memory(self.size) if self.surveyor else np.empty((self.size, 0), np.float32)
        self.seen = self._rows(self.pool.begin(steps), self.memory)
        self.starts = torch.ones(self.size, dtype=torch.bool, device=self.device)
        self._rewards_before = torch.full((self.size,), torch.nan, device=self.device)

    def step(self, actions: torch.Tensor) -> Stepped:
        start = time.perf_counter()
        teams = actions.reshape(self.pool.size, -1)
        stepped = self.pool.step(teams if self.pool.on_device else teams.cpu().numpy())
        self.seconds += time.perf_counter() - start

        rewards, terminated, truncated = (self._for_each_agent(each) for each in stepped[1:4])
        ended = (self.agents * stepped.ended[:, None] + np.arange(self.agents)).ravel()
        self.starts = terminated | truncated
        if self.surveyor:
            self.memory = self.surveyor.remember(self.memory, actions.cpu().numpy())
        last = self._rows(stepped.last, self.memory[ended]) if len(ended) else self.seen[:0]
        if self.surveyor:
            self.memory[ended] = self.surveyor.first_memory()
        self.seen = self._rows(stepped.observations, self.memory)
        if self.normaliser:
            self.normaliser.note(self.seen)
        return Stepped(self.seen, self._shaped(rewards), terminated, truncated, ended, last)

    def state(self) -> State:
        own = {"seen": self.seen, "starts": self.starts, "rewards": self._rewards_before}
        return self.pool.state() | {f"feed.{k}": v.cpu().numpy() for k, v in own.items()} | {"feed.memory": self.memory}

    def restore(self, state: State) -> None:
        self.pool.restore(state)
        own = (torch.tensor(state[f"feed.{name}"], device=self.device) for name in ("seen", "starts", "rewards"))
        (self.seen, self.starts, self._rewards_before), self.memory = own, state["feed.memory"].copy()

    def _rows(self, observations: Any, memory: np.ndarray) -> torch.Tensor:
        if self.surveyor:
            observations = self.surveyor.encode(torch.as_tensor(observations).cpu().numpy(), memory)
        return torch.as_tensor(observations, device=self.device).reshape(len(memory), -1)

    def _for_each_agent(self, values: Any) -> torch.Tensor:
        values = torch.as_tensor(values, device=self.device)
        return values.repeat_interleave(self.agents) if self.agents > 1 else values

    def _shaped(self, rewards: torch.Tensor) -> torch.Tensor:
        settings = self.settings
        if not isinstance(settings, RewardedSettings):
            return rewards
        if settings.reward_changes:
            changes = (rewards - self._rewards_before).nan_to_num()
            rewards, self._rewards_before = changes, rewards.masked_fill(self.starts, torch.nan)
        rewards = rewards * settings.reward_scale
        return rewards.clamp_(-settings.reward_clip, settings.reward_clip) if settings.reward_clip else rewards
