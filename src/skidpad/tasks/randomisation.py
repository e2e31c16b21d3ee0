"""`env.randomise`: the ways in which any task's episodes can be made to differ."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from skidpad.common.errors import InputError
from skidpad.common.settings import NonNegative, Positive, Settings
from skidpad.engine.disturbance import Disturbance, Strengths
from skidpad.worlds.conditions import Conditions

Spread = Annotated[float, Field(ge=0, le=0.9)]
Delay = Annotated[int, Field(ge=0, le=100)]

_REDRAWS_PER_SECOND = 0.01  # of the delays, as in the Space Robotics Bench


class Randomisation(Settings):
    # Each episode draws a factor within this much of 1.
    terrain: Spread = 0.0
    friction: Spread = 0.0
    mass: Spread = 0.0

    push_speed: NonNegative = 0.0  # the most that a push adds on each axis
    push_spin: NonNegative = 0.0
    soonest_push: Positive = 5.0  # s, after the last
    latest_push: Positive = 20.0

    sensing_noise: NonNegative = 0.0  # the deviation on each entry of the observation, in its own unit

    # In steps: each delay is drawn from `least_delay` up to its own figure.
    sensing_delay: Delay = 0
    action_delay: Delay = 0
    least_delay: Delay = 0

    command_drift: NonNegative = 0.0  # the deviation of a wandering offset, as a share of half of the action's range
    drift_seconds: Positive = 5.0  # how long an offset takes to fade to 1/e

    def spread(self) -> Conditions:
        return Conditions(self.terrain, self.friction, self.mass)

    def disturbance(self, period: float, pushed: tuple[str, str]) -> Disturbance | None:
        pushes, delays = self.push_speed or self.push_spin, self.sensing_delay or self.action_delay
        if not (pushes or delays or self.sensing_noise or self.command_drift):
            return None
        strengths = Strengths(
            self.action_delay,
            self.sensing_delay,
            self.least_delay,
            _REDRAWS_PER_SECOND * period,
            self.sensing_noise,
            self.command_drift,
            math.exp(-period / self.drift_seconds),
            self.push_speed,
            self.push_spin,
            self.soonest_push / period,
            self.latest_push / period,
        )
        return Disturbance(strengths, pushed)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.soonest_push > self.latest_push:
            raise InputError(f"soonest_push ({self.soonest_push:g} s) is after latest_push ({self.latest_push:g} s)")
        return self
