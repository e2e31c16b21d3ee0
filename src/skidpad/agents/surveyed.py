"""Shows a learner what a landscaping policy makes of each frame, with the memory that it keeps of its own actions."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from skidpad.policy.surveyor import Surveyor


class Surveyed(VecEnvWrapper):
    def __init__(self, env: VecEnv, surveyor: Surveyor) -> None:
        super().__init__(env, Box(-np.inf, np.inf, (surveyor.size,), np.float32))
        self.surveyor, self.memory = surveyor, surveyor.first_memory(env.num_envs)

    def reset(self) -> Any:
        self.memory = self.surveyor.first_memory(self.num_envs)
        return self.surveyor.encode(self.venv.reset(), self.memory)

    def step_async(self, actions: np.ndarray) -> None:
        self.memory = self.surveyor.remember(self.memory, actions)
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for slot in np.flatnonzero(dones):
            infos[slot]["terminal_observation"] = self.surveyor.encode(
                infos[slot]["terminal_observation"], self.memory[slot]
            )
        self.memory = self.surveyor.forget(self.memory, dones)
        return self.surveyor.encode(observations, self.memory), rewards, dones, infos
