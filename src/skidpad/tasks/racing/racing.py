"""What racing tasks share: the circuit, the start, and what a driver knows of the car and the road."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from skidpad.common.settings import Seed
from skidpad.engine.geometry import Vec2, norm, unturn
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import clip
from skidpad.engine.random import Stream
from skidpad.engine.trees import Tree
from skidpad.tasks.controls import Control
from skidpad.tasks.racing import scenery
from skidpad.tasks.registry import RACE_CARS
from skidpad.tasks.task import Task
from skidpad.vehicles.car import MAX_SPEED, MAX_STEER, Car, Controls, at_rest, wheelspin
from skidpad.worlds import random_circuit
from skidpad.worlds.circuit import COLUMNS, SPACING, Circuit, Place, Road, centre, locate, road_of, survey, tangent
from skidpad.worlds.conditions import Conditions
from skidpad.worlds.scene import Camera, Scene

LOW, HIGH = Controls(-1.0, 0.0, 0.0), Controls(1.0, 1.0, 1.0)


class Venue(Tree):
    circuits: np.ndarray  # one for each slot to draw into, or one fixed circuit for all
    fixed: bool
    playfield: Vec2  # how far the car may go from the origin
    spread: Conditions


class Sight(Tree):
    """Every entry is scaled to about -1 to 1. Vectors are in the car's frame: x forward, y left."""

    velocity: Vec2
    yaw_rate: float
    steer: float
    gas: float
    wheelspin: float  # of the rear wheels
    offset: float  # from the road's middle: 1 at its left edge, -1 at its right
    road: Vec2  # its direction
    ahead: tuple[Vec2, Vec2, Vec2, Vec2, Vec2, Vec2, Vec2, Vec2]  # centre-line points, each over its distance


class RacingTask(Task):
    robots = RACE_CARS
    varies = ("mass", "friction")
    pushed = (r"^car\.velocity\.", r"^car\.yaw_rate")
    position = "car.position"
    controls = (
        Control("left", "right", "leftx", gain=0.4),
        Control(None, "up", "righttrigger"),
        Control(None, "down", "lefttrigger", gain=0.8),  # short of locking the wheels
    )

    robot: str = "race_car"
    observation: Literal["state", "pixels"] = "state"
    frame_stack: Annotated[int, Field(ge=1, le=8)] = 1
    track_seed: Seed | None = None

    @property
    def period(self) -> float:
        return 0.02

    @property
    def frames(self) -> int:
        return self.frame_stack if self.observation == "pixels" else 0

    @cached_property
    def circuit(self) -> np.ndarray | None:
        """The points of the one circuit that every episode uses, if there is one."""
        return None if self.track_seed is None else random_circuit.seeded_circuit(self.track_seed)

    def tuned(self) -> dict[str, Any]:
        """From pixels, a learner holds the same number of frames however they are stacked."""
        if not self.frames:
            return self.training
        both = {"n_envs": 128, "width": 128}
        dagger = {"n_steps": 32, "batch_size": 256, "memory": 32_768 // self.frames, "learning_rate": 1e-3}
        ppo = {"n_steps": 4 * (16 // self.frames), "batch_size": 512, "learning_rate": 5e-4, "reward_scale": 0.02}
        return {
            "dagger": {"steps": 2_000_000, "evaluations": 6, "algo": both | dagger},
            "ppo": {"steps": 1_000_000, "evaluations": 6, "algo": both | ppo},
        }

    def venue(self, slots: int) -> Venue:
        playfield = Vec2(random_circuit.PLAYFIELD, random_circuit.PLAYFIELD)
        spread = self.randomise.spread()
        if self.circuit is None:
            return Venue(np.zeros((slots, random_circuit.ROWS, len(COLUMNS)), np.float32), False, playfield, spread)
        return Venue(self.circuit[None].copy(), True, playfield, spread)


def racing_scene(road: Road, car: Car, pit_radius: float, caption: str) -> Scene:
    azimuth = math.atan2(car.heading.y, car.heading.x)
    return Scene(
        Camera((*car.position + 14 * car.heading, 0), span=100, azimuth=azimuth),
        background=scenery.GRASS,
        ground=scenery.circuit_shapes(road, pit_radius),
        actors=scenery.car_shapes(car),
        caption=caption,
    )


@kernel
def line_up(venue: Venue, slot: int, stream: Stream) -> tuple[Car, Circuit, Place]:
    """Draw the slot's circuit unless one is fixed, and put the car at rest on its start line."""
    row = 0 if venue.fixed else slot
    tiles = venue.circuits.shape[1] if venue.fixed else random_circuit.draw_circuit(venue.circuits[row], stream)
    circuit = survey(venue.circuits, row, tiles)
    road = road_of(venue.circuits, circuit)
    return at_rest(circuit.start, tangent(road, 0.0)), circuit, locate(road, 0.0, circuit.start)


@kernel
def out_of_bounds(venue: Venue, car: Car) -> bool:
    return (abs(car.position.x) > venue.playfield.x) | (abs(car.position.y) > venue.playfield.y)


@kernel
def look(road: Road, car: Car, place: Place) -> Sight:
    return Sight(
        velocity=unturn(car.heading, car.velocity) * Vec2(1.0 / MAX_SPEED, 0.05),
        yaw_rate=0.25 * car.yaw_rate,
        steer=car.steer / MAX_STEER,
        gas=car.gas,
        wheelspin=clip(0.05 * wheelspin(car), -3.0, 3.0),
        offset=clip((2.0 * place.offset - place.left + place.right) / (place.left + place.right), -4.0, 4.0),
        road=unturn(car.heading, place.tangent),
        ahead=(
            _ahead(road, car, place, 2.0),
            _ahead(road, car, place, 4.0),
            _ahead(road, car, place, 6.0),
            _ahead(road, car, place, 9.0),
            _ahead(road, car, place, 12.0),
            _ahead(road, car, place, 16.0),
            _ahead(road, car, place, 21.0),
            _ahead(road, car, place, 28.0),
        ),
    )


@kernel
def _ahead(road: Road, car: Car, place: Place, tiles: float) -> Vec2:
    gap = centre(road, place.tile + tiles) - car.position
    return unturn(car.heading, gap) * (1.0 / max(norm(gap), tiles * SPACING))
