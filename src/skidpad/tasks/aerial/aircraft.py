"""What all aircraft tasks share: their clock, the weather, and an action of four entries."""

import math
from typing import Annotated, Any, ClassVar

from pydantic import Field

from skidpad.common.settings import Positive
from skidpad.engine.geometry import dot
from skidpad.engine.kernel import kernel
from skidpad.engine.rules import Update
from skidpad.tasks.task import Task
from skidpad.worlds.air import Air, Weather, blow, weather

Period = Annotated[float, Field(ge=1e-4, le=0.1)]
Substeps = Annotated[int, Field(ge=1, le=100)]
AirSpeed = Annotated[float, Field(ge=0, le=100)]


class AircraftTask(Task):
    varies: ClassVar[tuple[str, ...]] = ("mass",)

    dt: Period = 0.02
    physics_substeps: Substeps = 2
    wind_speed: AirSpeed = 0.0
    wind_direction: Annotated[float, Field(ge=-2 * math.pi, le=2 * math.pi)] = 0.0  # rad from east, towards north
    gust_speed: AirSpeed = 0.0  # the deviation on each axis
    gust_seconds: Positive = 1.0  # how long a gust takes to fade to 1/e

    @property
    def period(self) -> float:
        return self.dt

    def weather(self) -> Weather:
        return weather(self.wind_speed, self.wind_direction, self.gust_speed, self.gust_seconds, self.dt)


@kernel
def change_of(action: Any, before: Any, steps: float) -> float:
    """The squared change of action; none in an episode's first step."""
    return dot(action - before, action - before) if steps > 0.0 else 0.0


@kernel
def substeps(p: Any) -> int:
    return p.flight.substeps


@kernel
def _blow(p: Any, s: Any, a: Any) -> Air:
    return blow(p.flight.weather, s.air)


@kernel
def _if_gusty(p: Any) -> int:
    return 1 if p.flight.weather.gust > 0.0 else 0


GUSTS = Update("air", _blow, times=_if_gusty)
