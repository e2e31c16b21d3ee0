"""Any Gymnasium environment, named `gym:ID`, as something to evaluate a policy in."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from skidpad.common.errors import InputError, unknown
from skidpad.common.settings import Settings
from skidpad.policy.policy import Policy

PREFIX = "gym:"


class Outside(Settings):
    """Has what evaluation needs of a `Task`. There are no reward terms, metrics or reference controller."""

    reward: ClassVar[dict[str, float]] = {}
    needs_success: ClassVar[tuple[str, ...]] = ()

    id: str
    keywords: dict[str, Any]

    @classmethod
    def metric_names(cls) -> tuple[str, ...]:
        return ()

    def make(self) -> gymnasium.Env[Any, Any]:
        name = self.id.removeprefix(PREFIX)
        if name not in gymnasium.registry:
            raise unknown("Gymnasium environment", name, gymnasium.registry)
        try:
            return gymnasium.make(name, **self.keywords)
        except (gymnasium.error.Error, TypeError) as error:
            raise InputError(f"{self.id}: {str(error).partition(' was raised')[0]}") from None

    def check(self, controller: Policy | str) -> None:
        """Refuse a controller that cannot act here."""
        with self.make() as env:
            if controller == "reference":
                raise InputError(f"{self.id} is an outside environment, which has no reference controller")
            if isinstance(controller, Policy):
                action = controller.predict(env.observation_space.sample(), deterministic=True)[0]
                if not isinstance(env.action_space, Box) or action.shape != env.action_space.shape:
                    raise InputError(f"this policy gives {len(action)} actions, and {self.id} takes {env.action_space}")

    def episode(self, env: gymnasium.Env[Any, Any], controller: Policy | str, seed: int) -> dict[str, Any]:
        """Success is what the last `info` says, under SB3's key or CarRacing's; without either, there is none."""
        (observation, info), space, rewards, terminated, truncated = (
            env.reset(seed=seed),
            env.action_space,
            [],
            False,
            False,
        )
        space.seed(seed)
        while not (terminated or truncated):
            if isinstance(controller, Policy):
                action = controller.predict(observation, deterministic=True)[0]
            else:
                action = space.sample() if controller == "random" else np.zeros_like(space.sample())[()]
            observation, reward, terminated, truncated, info = env.step(action)
            rewards.append(float(reward))
        return {
            "is_success": bool(info.get("is_success", info.get("lap_finished", False))),
            "reason": "terminated" if terminated else "time_limit",
            "episode_length": len(rewards),
            "episode_return": sum(rewards),
        }
