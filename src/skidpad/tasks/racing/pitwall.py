"""Finish a race of several laps, on tires whose wear a fitted model predicts at every step."""

import math
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from skidpad.common.errors import InputError, unknown
from skidpad.common.settings import Fraction, NonNegative, Seed
from skidpad.engine.geometry import Vec2, norm, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip, flag
from skidpad.engine.rules import Rules
from skidpad.engine.trees import Tree
from skidpad.tasks.racing import driver, race, scenery
from skidpad.tasks.racing.race import Params, Pit, State
from skidpad.tasks.task import Task
from skidpad.tires.features import COMPOUNDS
from skidpad.tires.forest import DEFAULT_MODEL, load_forest
from skidpad.vehicles.car import DT, MAX_SPEED, MAX_STEER, Controls, wheelspin
from skidpad.worlds import random_circuit
from skidpad.worlds.circuit import COLUMNS, SPACING, Road, X, Y, beyond_edge, centre, road_of
from skidpad.worlds.circuit_file import read_circuit
from skidpad.worlds.scene import Camera, Scene

FRESH_GRIP = {"soft": 1.15, "medium": 1.0, "hard": 0.9}
RUN_OFF = f32(3)  # beyond the road's edge, before the off-track cost begins
SLOWEST_PACE = 25.0  # the mean speed that just meets the time limit, with a stop in every lap
PLAYFIELD_MARGIN = 100.0


class Observation(Tree):
    """Every entry is scaled to about -1 to 1. Vectors are in the car's frame: x forward, y left."""

    velocity: Vec2
    yaw_rate: float
    steer: float
    gas: float
    wheelspin: float  # of the rear wheels
    offset: float  # from the road's middle: 1 at its left edge, -1 at its right
    road: Vec2  # its direction
    ahead: tuple[Vec2, Vec2, Vec2, Vec2, Vec2, Vec2, Vec2, Vec2]  # centre-line points, each over its distance
    wear: float
    grip: float
    compound: float
    laps_left: float  # in tens, up to 1
    to_line: float  # 0 at the start line, 1 from 30 tiles before it
    waiting: float  # the share of a pit stop still to come


class Terms(Tree):
    tile: float = 1000.0  # in laps' worth of new tiles, driven on the road
    time: float = -0.1
    lap: float = 200.0
    off_track: float = -0.1
    stagnation: float = -25.0
    out_of_bounds: float = -100.0
    pit_stop: float = 0.0  # a stop already costs its time
    tire_wear: float = 0.0  # for each percent of wear, each step


class Metrics(Tree):
    race_time: float  # s
    lap_time: float  # s, the mean
    laps: float
    pit_stops: float
    final_wear: float  # percent
    off_road: float  # the share of the time with no wheel on the road


class Ending(IntEnum):
    NONE = 0
    FINISHED = 1
    STAGNATED = 2
    OUT_OF_BOUNDS = 3


@kernel
def ending(p: Params, s: State) -> Ending:
    if s.progress.laps >= p.laps:
        return Ending.FINISHED
    if (abs(s.car.position.x) > p.playfield.x) | (abs(s.car.position.y) > p.playfield.y):
        return Ending.OUT_OF_BOUNDS
    if s.progress.stagnant >= p.stagnation_steps:
        return Ending.STAGNATED
    return Ending.NONE


@kernel
def reward(p: Params, s: State, a: Controls) -> Terms:
    return Terms(
        tile=flag(race.on_road(s.place)) * s.progress.gained / s.circuit.tiles,
        time=1.0,
        lap=s.progress.lapped,
        off_track=flag(beyond_edge(s.place) > RUN_OFF),
        stagnation=flag(ending(p, s) == Ending.STAGNATED),
        out_of_bounds=flag(ending(p, s) == Ending.OUT_OF_BOUNDS),
        pit_stop=s.stint.stopped,
        tire_wear=s.stint.wear,
    )


@kernel
def _ahead(road: Road, s: State, tiles: float) -> Vec2:
    gap = centre(road, s.place.tile + tiles) - s.car.position
    return unturn(s.car.heading, gap) * (1.0 / max(norm(gap), tiles * SPACING))


@kernel
def _tiles_to_line(s: State) -> float:
    return (s.progress.laps + 1.0) * s.circuit.tiles - s.place.tile


@kernel
def observe(p: Params, s: State) -> Observation:
    car, place, road = s.car, s.place, road_of(p.circuits, s.circuit)
    return Observation(
        velocity=unturn(car.heading, car.velocity) * Vec2(1.0 / MAX_SPEED, 0.05),
        yaw_rate=0.25 * car.yaw_rate,
        steer=car.steer / MAX_STEER,
        gas=car.gas,
        wheelspin=clip(0.05 * wheelspin(car), -3.0, 3.0),
        offset=clip((2.0 * place.offset - place.left + place.right) / (place.left + place.right), -4.0, 4.0),
        road=unturn(car.heading, place.tangent),
        ahead=(
            _ahead(road, s, 2.0),
            _ahead(road, s, 4.0),
            _ahead(road, s, 6.0),
            _ahead(road, s, 9.0),
            _ahead(road, s, 12.0),
            _ahead(road, s, 16.0),
            _ahead(road, s, 21.0),
            _ahead(road, s, 28.0),
        ),
        wear=0.01 * s.stint.wear,
        grip=race.grip(p, s.stint.wear),
        compound=p.compound - 1.0,
        laps_left=min(0.1 * (p.laps - s.progress.laps), 1.0),
        to_line=min(_tiles_to_line(s) / 30.0, 1.0),
        waiting=s.stint.waiting / race.stop_steps(p, s.circuit),
    )


@kernel
def succeeded(p: Params, s: State) -> bool:
    return ending(p, s) == Ending.FINISHED


@kernel
def measure(p: Params, s: State) -> Metrics:
    time, progress = s.progress.steps * DT, s.progress
    return Metrics(
        time, time / p.laps, progress.laps, s.stint.stops, s.stint.wear, progress.off_road_steps / progress.steps
    )


@kernel
def reference(p: Params, s: State) -> Controls:
    """Stops for new tires once they are past the cliff, if at least two laps will be left."""
    grip, limit = race.grip(p, s.stint.wear), f32(math.inf)
    if s.stint.wear > 55.0 and p.laps - s.progress.laps > 2.0:
        limit = driver.approach_speed(0.5 * p.pit.speed, _tiles_to_line(s) * SPACING - 0.5 * p.pit.radius, grip)
    return driver.drive(road_of(p.circuits, s.circuit), s.place.tile, s.car, grip, limit)


class Pitwall(Task):
    id = "pitwall"
    position = "car.position"
    needs_success = ("race_time", "lap_time")
    training: ClassVar[dict[str, Any]] = {"steps": 8_000_000, "algo": {"gamma": 0.995, "reward_scale": 0.02}}
    rules = Rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        endings=Ending,
        low=Controls(-1.0, 0.0, 0.0),
        high=Controls(1.0, 1.0, 1.0),
        start=race.start,
        passes=race.PASSES,
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    robot: str = "race_car"
    laps: Annotated[int, Field(ge=1, le=500)] = 3
    compound: str = "medium"
    track: Path | None = None
    track_seed: Seed | None = None
    tire_model: Path | None = None  # the published one, unless given
    wear_scale: NonNegative = 0.5  # percent a second, for a predicted rate of 1
    pit_radius: NonNegative = 12.0
    pit_speed: NonNegative = 15.0
    pit_min_wear: Annotated[float, Field(gt=0, le=100)] = 5.0
    pit_loss: Fraction = 0.25  # of a lap
    stagnation_steps: Annotated[int, Field(ge=1, le=10**6)] = 300

    @property
    def period(self) -> float:
        return 0.02

    @property
    def time_limit(self) -> float:
        tiles = random_circuit.MAX_TILES if self.circuit is None else len(self.circuit)
        return self.laps * tiles * float(SPACING) * (1 + self.pit_loss) / SLOWEST_PACE

    @cached_property
    def circuit(self) -> np.ndarray | None:
        """The points of the one circuit that every episode uses, if there is one."""
        if self.track is not None:
            return read_circuit(self.track)
        return None if self.track_seed is None else random_circuit.seeded_circuit(self.track_seed)

    def files(self) -> dict[str, Path]:
        return {"tire_model": DEFAULT_MODEL} | super().files()

    def params(self, slots: int) -> Params:
        playfield = Vec2(random_circuit.PLAYFIELD, random_circuit.PLAYFIELD)
        if self.circuit is None:
            circuits = np.zeros((slots, random_circuit.ROWS, len(COLUMNS)), np.float32)
        else:
            circuits = self.circuit[None].copy()
            if self.track is not None:
                playfield = Vec2(*np.abs(self.circuit[:, [X, Y]]).max(axis=0).tolist()) + PLAYFIELD_MARGIN
        return Params(
            circuits,
            self.circuit is not None,
            playfield,
            float(self.laps),
            float(COMPOUNDS.index(self.compound)),
            FRESH_GRIP[self.compound],
            self.wear_scale,
            load_forest(self.tire_model),
            Pit(self.pit_radius, self.pit_speed, self.pit_min_wear, self.pit_loss),
            float(self.stagnation_steps),
        )

    def scene(self, p: Params, s: State) -> Scene:
        status = "in the pit" if s.stint.waiting else f"{norm(s.car.velocity):.0f} u/s"
        lap = min(int(s.progress.laps) + 1, self.laps)
        return Scene(
            Camera(
                (*s.car.position + 14 * s.car.heading, 0),
                span=110,
                azimuth=math.atan2(s.car.heading.y, s.car.heading.x),
            ),
            background=scenery.GRASS,
            ground=scenery.circuit_shapes(road_of(p.circuits, s.circuit).points, self.pit_radius),
            actors=scenery.car_shapes(s.car),
            caption=f"lap {lap}/{self.laps}   {self.compound}, {s.stint.wear:.0f}% worn   {status}",
        )

    @field_validator("compound")
    @classmethod
    def _known_compound(cls, compound: str) -> str:
        if compound.lower() not in COMPOUNDS:
            raise unknown("compound", compound, COMPOUNDS)
        return compound.lower()

    @model_validator(mode="after")
    def _usable_files(self) -> Self:
        if self.track is not None and self.track_seed is not None:
            raise InputError("give either track or track_seed, not both")
        load_forest(self.tire_model)
        return self
