"""A feed as the `VecEnv` that SB3's own loops step."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from skidpad.agents.feed import Feed
from skidpad.envs.sb3 import ArrayVecEnv


class FeedVecEnv(ArrayVecEnv):
    render_mode = None

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        super().__init__(feed.size, feed.observation_space, feed.action_space)

    def reset(self) -> Any:
        return self.feed.seen.cpu().numpy()

    def step_wait(self) -> VecEnvStepReturn:
        stepped = self.feed.step(torch.as_tensor(self._actions, device=self.feed.device))
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        truncated = stepped.truncated.cpu().numpy()
        for slot, last in zip(stepped.ended, stepped.last.cpu().numpy(), strict=True):
            infos[slot] = {"terminal_observation": last, "TimeLimit.truncated": truncated[slot]}
        return self.reset(), stepped.rewards.cpu().numpy(), self.feed.starts.cpu().numpy(), infos


def quiet(model: BaseAlgorithm) -> Any:
    model.set_logger(Logger(None, []))
    return model


def learn_a_rollout(model: BaseAlgorithm, feed: Feed, steps: int, rollout: int) -> dict[str, float]:
    """The feed holds where the episodes are, so that the model need keep nothing of them between rollouts."""
    model._last_obs, model._last_episode_starts = feed.seen.cpu().numpy(), feed.starts.cpu().numpy()
    model.num_timesteps = steps * feed.agents
    model.action_space.seed(np.random.randint(2**31))  # it has a generator of its own
    model.learn(rollout * feed.agents, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
    return statistics(model)


def statistics(model: BaseAlgorithm) -> dict[str, float]:
    """The count of updates is left out, as it starts again when a run resumes."""
    return {name: value for name, value in model.logger.name_to_value.items() if name != "train/n_updates"}
