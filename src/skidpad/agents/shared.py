"""Shows a learner each member of a team as an environment of its own, so that they all train one policy."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn


class PerAgent(VecEnvWrapper):
    """Each gets its part of the observation, and the whole team's reward."""

    def __init__(self, teams: VecEnv, agents: int) -> None:
        super().__init__(teams, _share(teams.observation_space, agents), _share(teams.action_space, agents))
        self.agents, self.num_envs = agents, agents * teams.num_envs

    def reset(self) -> Any:
        return np.reshape(self.venv.reset(), (self.num_envs, -1))  # type: ignore[arg-type]

    def step_async(self, actions: np.ndarray) -> None:
        self.venv.step_async(actions.reshape(self.venv.num_envs, -1))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, of_teams = self.venv.step_wait()
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for team in np.flatnonzero(dones):
            for i, last in enumerate(np.split(of_teams[team]["terminal_observation"], self.agents)):
                infos[team * self.agents + i] = of_teams[team] | {"terminal_observation": last}
        split = np.reshape(observations, (self.num_envs, -1))  # type: ignore[arg-type]
        return split, rewards.repeat(self.agents), dones.repeat(self.agents), infos


def _share(space: Any, agents: int) -> Box:
    return Box(np.split(space.low, agents)[0], np.split(space.high, agents)[0])
