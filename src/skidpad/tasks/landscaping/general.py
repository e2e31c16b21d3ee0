"""Reshape a level bed to a plan of cuts and fills, drawn anew for each episode."""

import math
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from skidpad.common.errors import InputError
from skidpad.common.settings import Fraction, Positive, Settings
from skidpad.engine.geometry import Vec, Vec2, norm
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, exp, gaussian
from skidpad.engine.random import Stream, uniform
from skidpad.engine.trees import Tree
from skidpad.tasks.landscaping import operator, site
from skidpad.tasks.landscaping.grading import BED_HEIGHT, TOLERANCE
from skidpad.tasks.landscaping.manifest import manifest
from skidpad.tasks.landscaping.operator import Habits, Haul
from skidpad.tasks.landscaping.site import LandscapingTask, Params, State
from skidpad.vehicles.dozer import Action
from skidpad.worlds import soil
from skidpad.worlds.conditions import draw_conditions
from skidpad.worlds.soil import CELL, CELLS, PER_METRE, SIDE, UNIT

GENERATOR_VERSION, MOST_BUMPS = 1, 8
_GRADED, _BED, _SLIGHT = 79, f32(BED_HEIGHT), f32(0.01)
_X, _Y, _WIDTH, _HEIGHT = range(4)

Count = Annotated[int, Field(ge=1, le=MOST_BUMPS)]


class Profile(Settings):
    """A target is the level bed plus round bumps, up (fills) and down (cuts). Lengths are in metres."""

    most_fills: Count = 3
    most_cuts: Count = 3
    least_amplitude: Annotated[float, Field(gt=0.01, le=0.3)] = 0.06
    most_amplitude: Annotated[float, Field(gt=0.01, le=0.3)] = 0.1
    least_sigma: Annotated[float, Field(ge=0.05, le=2)] = 0.28
    most_sigma: Annotated[float, Field(ge=0.05, le=2)] = 0.5
    floor: Annotated[float, Field(ge=0, lt=BED_HEIGHT)] = 0.02
    ceiling: Annotated[float, Field(gt=BED_HEIGHT, le=0.3)] = 0.28
    work_zone: Annotated[float, Field(gt=0, le=2)] = 1.6  # every change over 0.01 lies this near the middle
    least_mae: Positive = 0.01
    most_within: Fraction = 0.85  # the share of cells that may start within tolerance
    attempts: Annotated[int, Field(ge=1, le=10_000)] = 64

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.least_amplitude > self.most_amplitude or self.least_sigma > self.most_sigma:
            raise InputError("a least_ figure is above its most_ one")
        return self


class Limits(Tree):
    """A `Profile`, as kernels see it."""

    most_fills: float
    most_cuts: float
    least_amplitude: float
    most_amplitude: float
    least_sigma: float
    most_sigma: float
    floor: float
    ceiling: float
    work_zone: float
    least_mae: float
    most_within: float
    attempts: float


class Mission(Tree):
    limits: Limits
    bumps: np.ndarray  # (slots, 2 * MOST_BUMPS, 4); those unused have no height
    profiles: np.ndarray  # (slots, 2, CELLS): room for a bump's shape along x and along y
    exhausted: np.ndarray  # (1,): whether any slot has run out of attempts
    habits: Habits
    reach: float
    steps: float


@kernel
def _draw_bumps(limits: Limits, bumps: np.ndarray, stream: Stream) -> None:
    """The fills come first, and the cuts from `MOST_BUMPS` on. Each one's 0.01 m contour lies in the work zone."""
    fills, cuts = uniform(stream, 0.0, limits.most_fills), uniform(stream, 0.0, limits.most_cuts)
    for i in range(2 * MOST_BUMPS):
        bumps[i, _HEIGHT] = 0.0
        if f32(i % MOST_BUMPS) <= (fills if i < MOST_BUMPS else cuts):
            height = uniform(stream, limits.least_amplitude, limits.most_amplitude)
            sigma = uniform(stream, limits.least_sigma, limits.most_sigma)
            room = max(limits.work_zone - sigma * math.sqrt(2.0 * math.log(height / _SLIGHT)), 0.0)
            bumps[i, _X], bumps[i, _Y] = uniform(stream, -room, room), uniform(stream, -room, room)
            bumps[i, _WIDTH], bumps[i, _HEIGHT] = sigma, height if i < MOST_BUMPS else -height


@kernel
def _shape(bump: np.ndarray, profiles: np.ndarray) -> float:
    """Fill in a bump's profiles over the grading cells, and return its volume in cells."""
    across, up = 0.0, 0.0
    for i in range(_GRADED):
        at, width = (f32(i) + 0.5) * CELL - 2.0, 2.0**0.5 * bump[_WIDTH]
        profiles[0, i], profiles[1, i] = gaussian(at - bump[_X], width), gaussian(at - bump[_Y], width)
        across, up = across + profiles[0, i], up + profiles[1, i]
    return bump[_HEIGHT] * across * up


@kernel
def _lay(bumps: np.ndarray, profiles: np.ndarray, target: np.ndarray) -> None:
    _level(target)
    for bump in bumps:
        if bump[_HEIGHT] != 0.0:
            _shape(bump, profiles)
            for i in range(_GRADED):
                row, height = target[(i + 1) * SIDE + 1 :], bump[_HEIGHT] * PER_METRE * profiles[0, i]
                for j in range(np.uint64(_GRADED)):
                    row[j] += np.int32(height * profiles[1, j])


@kernel
def _level(grid: np.ndarray) -> None:
    for i in range(1, CELLS + 1):
        for j in range(1, CELLS + 1):
            grid[i * SIDE + j] = 160_000


@kernel
def _attempt(limits: Limits, bumps: np.ndarray, profiles: np.ndarray, target: np.ndarray, stream: Stream) -> bool:
    """Cuts are scaled to give what the fills need, and then all shrinks to fit between the floor and the ceiling."""
    _draw_bumps(limits, bumps, stream)
    filled, dug = 0.0, 0.0
    for bump in bumps:
        volume = _shape(bump, profiles) if bump[_HEIGHT] != 0.0 else 0.0
        filled, dug = filled + max(volume, 0.0), dug - min(volume, 0.0)
    for i in range(MOST_BUMPS, 2 * MOST_BUMPS):
        bumps[i, _HEIGHT] *= filled / dug
    _lay(bumps, profiles, target)
    lowest, highest = _BED - 1e-6, _BED + 1e-6
    for i in range(1, CELLS):
        for j in range(1, CELLS):
            lowest, highest = (
                min(lowest, f32(target[i * SIDE + j]) * UNIT),
                max(highest, f32(target[i * SIDE + j]) * UNIT),
            )
    fit = min((_BED - limits.floor) / (_BED - lowest), (limits.ceiling - _BED) / (highest - _BED))
    if fit < 1.0:
        for bump in bumps:
            bump[_HEIGHT] *= 0.9999 * fit
        _lay(bumps, profiles, target)
    return _acceptable(limits, target)


@kernel
def _acceptable(limits: Limits, target: np.ndarray) -> bool:
    net, error, within, furthest = 0, 0, 0, 0.0
    for i in range(1, CELLS):
        for j in range(1, CELLS):
            change = target[i * SIDE + j] - 160_000
            net, error, within = net + change, error + abs(change), within + (abs(change) <= TOLERANCE)
            if abs(change) > 10_000:
                furthest = max(furthest, abs(f32(i) - 40.5) * CELL, abs(f32(j) - 40.5) * CELL)
    cells, balanced = f32(_GRADED * _GRADED), abs(f32(net)) * UNIT * CELL * CELL <= 1e-4
    worth_doing = f32(error) * UNIT / cells >= limits.least_mae and f32(within) / cells < limits.most_within
    return balanced and worth_doing and furthest <= limits.work_zone


@kernel
def _best_haul(target: np.ndarray, thrift: float) -> Haul:
    """The deepest cut and the highest fill that lie near each other."""
    best, haul = 0.0, Haul(Vec2(-0.5, 0.0), Vec2(0.5, 0.0))
    for a in range(18 * 18):
        cut = Vec2(f32(a // 18) - 8.5, f32(a % 18) - 8.5) * 0.15
        depth = _BED - soil.height_at(target, cut)
        for b in range(18 * 18 if depth > 0.02 else 0):
            fill = Vec2(f32(b // 18) - 8.5, f32(b % 18) - 8.5) * 0.15
            score = depth * (soil.height_at(target, fill) - _BED) * exp(-norm(fill - cut) * thrift)
            if score > best:
                best, haul = score, Haul(cut, fill)
    return haul


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    mission, target = p.mission, p.plans.targets[slot]
    accepted, attempts = False, 0.0
    while not accepted and attempts < mission.limits.attempts:
        accepted, attempts = (
            _attempt(mission.limits, mission.bumps[slot], mission.profiles[slot], target, stream),
            attempts + 1.0,
        )
    if not accepted:
        mission.exhausted[0] = True
    _level(p.beds.heights[slot])
    at, yaw = Vec2(uniform(stream, -1.1, 1.1), uniform(stream, -1.1, 1.1)), uniform(stream, -PI, PI)
    return site.begin(
        p, slot, draw_conditions(p.machine.spread, stream), at, yaw, _best_haul(target, mission.habits.thrift), stream
    )


@kernel
def reference(p: Params, s: State) -> Action:
    return operator.operate(p, s, p.mission.habits, p.mission.reach, p.mission.steps)


def check(p: Params) -> None:
    if p.mission.exhausted[0]:
        p.mission.exhausted[0] = False
        raise InputError(
            f"no mission met general_mission_profile in {p.mission.limits.attempts:.0f} attempts; loosen it"
        )


class Landscaping(LandscapingTask):
    id = "terrain_landscaping"
    graded = range(_GRADED)
    habits: ClassVar[Habits] = Habits(
        start_aside=Vec(-0.49, 0.05, 0.4),
        end_aside=Vec(0.24, 0.05, -0.05),
        run_up=Vec(0.07, 0.49, -0.35),
        overrun=Vec(-0.07, -0.35, 0.05),
        depth=Vec(0.59, 0.44, 0.86),
        lookahead=Vec2(1.67, 0.62),
        fill=0.1,
        skim=-0.008,
        load=0.69,
        relief=6.44,
        clearance=0.019,
        foresight=0.066,
        patience=Vec2(0.04, 0.1),
        cruise=1.49,
        astray=0.91,
        thrift=0.3,
    )
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 8_000_000, "evaluations": 8, "algo": site.IMITATOR},
        "ppo": {"steps": 6_000_000, "evaluations": 8, "algo": site.LEARNER},
    }
    rules = site.rules(start=start, succeeded=site.beats_idle, reference=reference, check=check)

    max_episode_seconds: Positive = 60.0
    soil_friction: Annotated[float, Field(ge=0.3, le=1.5)] = 0.8
    density_spread: Annotated[float, Field(ge=0, le=0.9)] = 0.069
    general_mission_profile: Profile = Field(default_factory=Profile)

    @classmethod
    def usual_randomisation(cls, robot: str) -> dict[str, float]:
        """The source's pushes of 5 N and 0.5 N m for a step, which come every 2 s on average."""
        return {"friction": 0.25, "push_speed": 0.025, "push_spin": 0.065, "soonest_push": 0.1, "latest_push": 3.9}

    def mission(self, slots: int) -> Mission:
        limits = Limits(**{name: float(value) for name, value in self.general_mission_profile})
        bumps, profiles = np.zeros((slots, 2 * MOST_BUMPS, 4), np.float32), np.zeros((slots, 2, CELLS), np.float32)
        return Mission(limits, bumps, profiles, np.zeros(1, bool), self.habits, 1.8, float(self.max_steps))

    def manifest(self, p: Params, slot: int) -> dict[str, Any]:
        names, profile = ("x", "y", "sigma", "amplitude"), self.general_mission_profile
        features = [dict(zip(names, bump.tolist(), strict=True)) for bump in p.mission.bumps[slot] if bump[_HEIGHT]]
        described = {
            "generator": {"version": GENERATOR_VERSION, "profile": profile.model_dump()},
            "elevation_bounds_m": [profile.floor, profile.ceiling],
            "target": {"flat_bed_m": BED_HEIGHT, "features": features},
            "reset_layout": {"flat_bed_m": BED_HEIGHT},
        }
        level = soil.to_grid(np.full((CELLS, CELLS), BED_HEIGHT))
        return manifest(self.id, self.graded, level, p.plans.targets[slot], described)
