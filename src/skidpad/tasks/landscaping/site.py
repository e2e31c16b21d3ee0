"""What the landscaping tasks share: the bed, the dozer on it, its grade and its mapper.

The rates, the observation and the reward are the Space Robotics Bench's. Each task's `p` is a `Params`, whose
`mission` is its own.
"""

import math
from abc import abstractmethod
from enum import IntEnum
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from skidpad.common.errors import InputError
from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import flag
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Rules, Update
from skidpad.engine.trees import Tree
from skidpad.policy.surveyor import Surveyor
from skidpad.tasks.controls import Control
from skidpad.tasks.ground import driving
from skidpad.tasks.landscaping import grading, mapper, scenery
from skidpad.tasks.landscaping.grading import BANDS, Grade, Plans
from skidpad.tasks.landscaping.mapper import Feed, Heightmap, Mapper
from skidpad.tasks.landscaping.operator import Haul
from skidpad.tasks.registry import DOZERS
from skidpad.tasks.task import Task
from skidpad.vehicles import dozer, rover, rover_presets
from skidpad.vehicles.body import lean
from skidpad.vehicles.dozer import Action, Beds, Dozer
from skidpad.vehicles.rover import Machine, Rover
from skidpad.worlds import soil, surface
from skidpad.worlds.air import WORLDS, WorldName
from skidpad.worlds.conditions import Conditions
from skidpad.worlds.scene import Scene
from skidpad.worlds.surface import Terrain
from skidpad.worlds.terrain import Ground, Rocks

IMITATOR = {
    "n_envs": 256,
    "n_steps": 32,
    "batch_size": 512,
    "width": 192,
    "layers": 3,
    "learning_rate": 0.001,
    "memory": 2**19,
}
LEARNER = {
    "n_envs": 256,
    "n_steps": 64,
    "width": 192,
    "layers": 3,
    "learning_rate": 3e-4,
    "gamma": 0.995,
    "reward_changes": True,
    "reward_scale": 200,
    "log_std_final": -2,
    "ent_coef": 0.0,
}
MARGIN, HELD_FRAMES = f32(0.002), f32(20)  # m of mean error below idle's; frames that the source's rule must hold for
MAX_SLOTS = 2**15
DT = 0.1
PACKING = math.pi / 6 * 0.75  # of the source's particles, whose density is its figure


class Ending(IntEnum):
    NONE = 0
    STALE_FRAME = 1


class Params(Tree):
    machine: Machine
    beds: Beds
    plans: Plans
    mapper: Mapper
    unit_weight: float  # N / m^3 of soil
    density_spread: float
    mission: Any


class Log(Tree):
    tilt: float  # the most so far, as is the wall's force
    wall_force: float
    stuck_for: float  # steps in a row
    stuck_steps: float
    steps: float


class State(Tree):
    rover: Rover
    dozer: Dozer
    slot: float  # counted from 1
    unit_weight: float
    untouched: Grade  # which is also idle's
    grade: Grade
    feed: Feed
    log: Log
    haul: Haul  # where the reference means to work


class Terms(Tree):
    grading: float = 1.0


class Metrics(Tree):
    mae: float  # m
    mae_improvement: float  # m below idle's
    within_tolerance: float  # the share of grading cells
    source_success: float  # 1 if the source's rule is met
    excess_volume: float  # m^3
    excess_removed: float  # as a share
    max_tilt: float  # rad
    max_wall_force: float  # N
    stuck_steps: float
    stale_aborts: float


class LandscapingTask(Task):
    robots = DOZERS
    position = "rover.chassis.body.position"
    controls = (
        Control("s", "w", "-lefty", puck="-y"),
        Control("v", "c", "-leftx", puck="-rz"),
        Control("e", "q", "-righty", puck="-z"),
    )
    varies = ("friction", "mass")
    pushed = driving.GroundTask.pushed
    graded: ClassVar[range]  # the grading cells along either axis, of the bed's 80

    robot: str = DOZERS[0]
    world: WorldName = "moon"
    max_episode_seconds: Positive = 30.0
    soil_friction: Annotated[float, Field(ge=0.3, le=1.5)] = 0.84  # the tangent of its angle of repose
    soil_density: Annotated[float, Field(gt=0, le=20_000)] = 2900.0  # kg/m^3, of its grains
    density_spread: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    external_heightmap: Heightmap = Field(default_factory=Heightmap)

    @property
    def period(self) -> float:
        return DT

    @property
    def time_limit(self) -> float:
        return self.max_episode_seconds

    @abstractmethod
    def mission(self, slots: int) -> Any:
        """What this task's `start` needs to lay out a bed."""

    @abstractmethod
    def manifest(self, p: Params, slot: int) -> dict[str, Any]:
        """Of the episode that a slot is playing."""

    @cached_property
    def machine(self) -> Machine:
        floor = Terrain(surface.FLAT, surface.rolling(0.0, 1.0), Rocks(0.0, 1.0, 0.0), surface.NO_MAP, 1.0)
        gravity, spread = WORLDS[self.world].gravity, self.randomise.spread()
        make = partial(rover_presets.machine, dozer.DESIGN, floor, gravity, self.soil_friction, spread, DT)
        return make(dozer.SOIL_STEPS * math.ceil(make(10).substeps / dozer.SOIL_STEPS))

    def params(self, slots: int) -> Params:
        if slots > MAX_SLOTS:
            raise InputError(f"with soil, the number of environments must be at most {MAX_SLOTS:,}, not {slots:,}")
        grids, marks = np.zeros((slots, soil.SIDE**2), np.int32), np.tile(soil.walls(), (slots, 1))
        sums, means = np.zeros((slots, BANDS, 3), np.int32), np.zeros((slots, 2, BANDS * BANDS), np.float32)
        return Params(
            self.machine,
            Beds(grids, marks, np.zeros((slots, soil.QUEUE), np.int16)),
            Plans(grids.copy(), sums, means, self.graded.start + 1, self.graded.stop + 1),
            mapper.mapper(self.external_heightmap.profile, slots),
            self.soil_density * PACKING * self.machine.gravity,
            self.density_spread,
            self.mission(slots),
        )

    def surveyor(self) -> Surveyor:
        return Surveyor(float(dozer.SHOVEL_SPEED / dozer.STROKE) * DT, 1 / self.max_steps)

    def margin_missed(self, scores: dict[str, dict[str, Any]]) -> list[str]:
        margin = (scores["idle"]["metrics"]["mae"] or 0) - (scores["reference"]["metrics"]["mae"] or math.inf)
        return [] if margin >= MARGIN else [f"the reference's mean error is {1e3 * margin:.2f} mm below idle's, not 2"]

    def maps(self, p: Params, s: State) -> dict[str, np.ndarray]:
        slot = int(np.nan_to_num(s.slot)) - 1
        return {"now": soil.in_metres(p.beds.heights[slot]), "target": soil.in_metres(p.plans.targets[slot])}

    def scene(self, p: Params, s: State) -> Scene:
        gain = 1e3 * (s.untouched.error - s.grade.error)
        caption = f"mean error {1e3 * s.grade.error:.2f} mm ({-gain:+z.2f})   {s.grade.within:.1%} within 2 cm"
        return scenery.scene(
            p.machine, s.rover, s.dozer, self.maps(p, s), self.graded, WORLDS[self.world].soil, caption
        )


@kernel
def begin(p: Params, slot: int, conditions: Conditions, at: Vec2, yaw: float, haul: Haul, stream: Stream) -> State:
    """Once the slot's bed and target are laid out."""
    heights, nowhere = p.beds.heights[slot], Ground(0.0, Vec2(1.0, 0.0), Vec2(0.0, 0.0), 1.0)
    body = rover.poise(p.machine, at, yaw, Vec(0.0, 0.0, 0.0), _corners(p, heights, at, yaw))
    robot = rover.stand(p.machine, nowhere, conditions, body)
    for band in range(BANDS):
        grading.shrink(p.plans.targets[slot], band, p.plans.means[slot, 1])
    grade = grading.grade(p.plans, slot, heights, 0.0, f32(soil.SIDE))
    weight = p.unit_weight * (1.0 + uniform(stream, -p.density_spread, p.density_spread))
    feed, log = mapper.connect(p, slot, robot, stream), Log(0.0, 0.0, 0.0, 0.0, 0.0)
    return State(robot, dozer.ready(p, slot, robot), f32(slot + 1), weight, grade, grade, feed, log, haul)


@kernel
def _corners(p: Params, heights: np.ndarray, at: Vec2, yaw: float) -> tuple[float, float, float, float]:
    front, back, left, right = rover.sides(p.machine, at, yaw)
    return (
        soil.height_at(heights, front),
        soil.height_at(heights, back),
        soil.height_at(heights, left),
        soil.height_at(heights, right),
    )


@kernel
def _grade(p: Params, s: State, a: Action) -> Grade:
    first, last = s.dozer.footing.changed
    if not dozer.is_live(s) or first > last:
        return s.grade
    slot = dozer.slot_of(p, s)
    return grading.grade(p.plans, slot, p.beds.heights[slot], first, last)


@kernel
def _log(p: Params, s: State, a: Action) -> Log:
    """Stuck is 20 steps at under 0.02 m/s, with more than 0.1 asked for."""
    log, asked = s.log, abs(a.rover_linear_velocity) * p.machine.max_speed
    stuck_for = (log.stuck_for + 1.0) * flag((asked > 0.1) & (abs(driving.planar_motion(s.rover).x) < 0.02))
    tilt, wall = max(log.tilt, lean(driving.body_of(s.rover))), max(log.wall_force, s.dozer.wall_force)
    return Log(tilt, wall, stuck_for, log.stuck_steps + flag(stuck_for >= 20.0), log.steps + 1.0)


@kernel
def _reward(p: Params, s: State, a: Action) -> Terms:
    return Terms(1.0 / (1.0 + s.grade.error / 0.02))


@kernel
def _ending(p: Params, s: State) -> Ending:
    return Ending.STALE_FRAME if mapper.is_stale(s.feed) else Ending.NONE


@kernel
def measure(p: Params, s: State) -> Metrics:
    (error, excess, within), log = s.grade, s.log
    return Metrics(
        error,
        s.untouched.error - error,
        within,
        flag(s.feed.streak >= HELD_FRAMES),
        excess,
        1.0 - excess / s.untouched.excess,
        log.tilt,
        log.wall_force,
        log.stuck_steps,
        flag(mapper.is_stale(s.feed)),
    )


@kernel
def beats_idle(p: Params, s: State) -> bool:
    return s.untouched.error - s.grade.error >= MARGIN and not mapper.is_stale(s.feed)


rules = partial(
    Rules,
    state=State,
    observation=mapper.OBSERVATION,
    terms=Terms,
    metrics=Metrics,
    endings=Ending,
    low=Action(-1.0, -1.0, -1.0),
    high=Action(1.0, 1.0, 1.0),
    passes=(*dozer.PASSES, Update("grade", _grade), Update("feed", mapper.update), Update("log", _log)),
    reward=_reward,
    ending=_ending,
    observe=mapper.observe,
    measure=measure,
    truncating=Ending.STALE_FRAME,
    shown=("dozer.blade_pitch_normalized",),
)
