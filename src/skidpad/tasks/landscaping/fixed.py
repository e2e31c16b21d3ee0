"""What the crater and the mound share: one layout, on a square of soil that is smaller than the bed's box."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from skidpad.common.errors import InputError
from skidpad.engine.geometry import Vec2
from skidpad.engine.kernel import kernel
from skidpad.engine.random import Stream, uniform
from skidpad.engine.trees import Tree
from skidpad.tasks.landscaping import operator, site
from skidpad.tasks.landscaping.grading import BED_HEIGHT
from skidpad.tasks.landscaping.manifest import manifest
from skidpad.tasks.landscaping.operator import Habits, Haul
from skidpad.tasks.landscaping.site import LandscapingTask, Params, State
from skidpad.vehicles import dozer
from skidpad.vehicles.dozer import Action
from skidpad.worlds import soil
from skidpad.worlds.conditions import draw_conditions

Place = Annotated[float, Field(ge=-2, le=2)]
Size = Annotated[float, Field(ge=0.05, le=2)]
CELL_AREA = 0.05**2


class Mission(Tree):
    bed: np.ndarray  # grids, once settled
    target: np.ndarray
    start: Vec2
    jitter: Vec2  # the most that the start is off, in x and y and in yaw
    haul: Haul
    habits: Habits
    reach: float  # m from the middle, that the reference keeps within
    steps: float


class FixedTask(LandscapingTask):
    graded = range(15, 64)
    start_at: ClassVar[Vec2]
    habits: ClassVar[Habits]
    parts: ClassVar[tuple[str, ...]]  # how the names of the layout's settings begin

    start_jitter: Annotated[float, Field(ge=0, le=0.5)] = 0.0  # m, each way in x and in y
    start_yaw_jitter: Annotated[float, Field(ge=0, le=math.pi)] = 0.0

    @abstractmethod
    def features(self) -> np.ndarray:
        """What the layout adds to the flat bed's heights, in metres."""

    @abstractmethod
    def haul(self) -> Haul: ...

    @cached_property
    def flat_bed(self) -> np.ndarray:
        """Level over the grading cells, and falling from there to the floor a little less steeply than it could."""
        beyond = np.maximum(
            np.maximum(self.graded.start - np.arange(soil.CELLS), np.arange(soil.CELLS) - self.graded[-1]), 0
        )
        slope = 0.9 * self.soil_friction * (1 - self.randomise.friction)
        return np.maximum(BED_HEIGHT - slope * 0.05 * np.hypot(beyond[:, None], beyond), 0)

    def mission(self, slots: int) -> Mission:
        bed = soil.settled(soil.to_grid(self.flat_bed + self.features()), self.soil_friction)
        jitter = Vec2(self.start_jitter, self.start_yaw_jitter)
        return Mission(
            bed,
            soil.to_grid(self.flat_bed),
            self.start_at,
            jitter,
            self.haul(),
            self.habits,
            1.22,
            float(self.max_steps),
        )

    def manifest(self, p: Any = None, slot: int = 0) -> dict[str, Any]:
        """It is the same for every episode, and describes the bed before it settles."""
        layout = {name: value for name, value in self if name.startswith(self.parts)}
        described = {"target": {"flat_bed_m": BED_HEIGHT}, "reset_layout": layout}
        bed, target = soil.to_grid(self.flat_bed + self.features()), soil.to_grid(self.flat_bed)
        return manifest(self.id, self.graded, bed, target, described)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        self.features()
        return self

    def distances(self, x: float, y: float, radius: float, name: str) -> np.ndarray:
        """From a feature's centre to each cell's, in radii. A feature that leaves the grading cells is refused."""
        centres = soil.centres()
        low, high = centres[self.graded.start] - 0.025, centres[self.graded[-1]] + 0.025
        if min(x, y) - radius < low or max(x, y) + radius > high:
            raise InputError(f"the {name} leaves the bed, which runs from {low:.2f} to {high:.2f} m each way")
        return np.sqrt(np.square(centres - x)[:, None] + np.square(centres - y)) / radius


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    mission, conditions = p.mission, draw_conditions(p.machine.spread, stream)
    bed, target = dozer.bed_of(p, slot), p.plans.targets[slot]
    for cell in range(len(target)):
        bed.heights[cell], target[cell] = mission.bed[cell], mission.target[cell]
    if conditions.friction < 1.0:
        soil.settle(bed, p.machine.friction * conditions.friction)
    shift, turn = mission.jitter
    at = mission.start + Vec2(uniform(stream, -shift, shift), uniform(stream, -shift, shift))
    return site.begin(p, slot, conditions, at, uniform(stream, -turn, turn), mission.haul, stream)


@kernel
def reference(p: Params, s: State) -> Action:
    return operator.operate(p, s, p.mission.habits, p.mission.reach, p.mission.steps)
