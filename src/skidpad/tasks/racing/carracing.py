"""Gymnasium's CarRacing-v3 by its own rules: touch every tile of one lap, from pixels, with no wear."""

from enum import IntEnum
from typing import Any, ClassVar, Literal

import numpy as np

from skidpad.engine.geometry import Vec2, dot, turn, unit, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import flag, index
from skidpad.engine.pixels import Imager
from skidpad.engine.random import Stream
from skidpad.engine.rules import Rules, Update
from skidpad.engine.trees import Tree, total
from skidpad.tasks.racing import camera, driver, racing
from skidpad.tasks.racing.racing import RacingTask, Sight, Venue
from skidpad.vehicles import car
from skidpad.vehicles.car import DT, GRASS_GRIP, ROAD_GRIP, WHEEL_HALF_WIDTH, WHEEL_RADIUS, Car, Controls, Wheels
from skidpad.worlds.canvas import SIDE
from skidpad.worlds.circuit import Circuit, Place, Road, centre, locate, point, road_of, tangent
from skidpad.worlds.conditions import Conditions, draw_conditions
from skidpad.worlds.random_circuit import HALF_WIDTH, MAX_TILES
from skidpad.worlds.scene import Scene

_TOUCHING_RANGE = f32(16)  # no wheel reaches a tile from further than this from its point


class Params(Tree):
    venue: Venue
    touched: np.ndarray  # (slots, tiles)


class Contact(Tree):
    """Box2D finds contacts before it moves the car, and the wheels feel them a step later."""

    felt: Wheels  # 1 for each wheel that grips as on the road
    found: Wheels
    fresh: float  # tiles first touched in this step
    touched: float
    steps: float


class State(Tree):
    car: Car
    circuit: Circuit
    place: Place
    contact: Contact
    slot: float
    conditions: Conditions


class Terms(Tree):
    tile: float = 1000.0  # in laps' worth of new tiles
    time: float = -0.1
    out_of_bounds: float = -100.0  # in place of the other two


class Metrics(Tree):
    lap_time: float  # s
    tiles_touched: float  # as a share


class Ending(IntEnum):
    NONE = 0
    FINISHED = 1
    OUT_OF_BOUNDS = 2


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    for i in range(p.touched.shape[1]):
        p.touched[slot, i] = False
    at_line, circuit, place = racing.line_up(p.venue, slot, stream)
    on_road, conditions = Wheels(1.0, 1.0, 1.0, 1.0), draw_conditions(p.venue.spread, stream)
    return State(at_line, circuit, place, Contact(on_road, on_road, 0.0, 0.0, 0.0), f32(slot), conditions)


@kernel
def _on_tile(road: Road, tile: float, vehicle: Car, wheel: int) -> float:
    """1 if the wheel overlaps the tile, taking the wheel to point along the road."""
    position = vehicle.position + turn(vehicle.heading, Vec2(car.WHEELS_X[wheel], car.WHEELS_Y[wheel]))
    near, far = centre(road, tile - 1.0), centre(road, tile)
    past_near = dot(position - near, tangent(road, tile - 1.0)) > -WHEEL_RADIUS
    before_far = dot(position - far, tangent(road, tile)) < WHEEL_RADIUS
    return flag(
        past_near & before_far & (abs(unturn(unit(far - near), position - far).y) < HALF_WIDTH + WHEEL_HALF_WIDTH)
    )


@kernel
def touch(p: Params, s: State, a: Controls) -> Contact:
    """Any tile counts, in any order and either direction, as in CarRacing."""
    road, touched = road_of(p.venue.circuits, s.circuit), p.touched[index(s.slot, len(p.touched))]
    overlaps, fresh = Wheels(0.0, 0.0, 0.0, 0.0), 0.0
    for i in range(len(road.points)):
        gap, tile = point(road.points, i) - s.car.position, f32(i)
        if dot(gap, gap) < _TOUCHING_RANGE * _TOUCHING_RANGE:
            on = Wheels(
                _on_tile(road, tile, s.car, 0),
                _on_tile(road, tile, s.car, 1),
                _on_tile(road, tile, s.car, 2),
                _on_tile(road, tile, s.car, 3),
            )
            overlaps = overlaps + on
            if total(on) > 0.0 and not touched[i]:
                touched[i], fresh = True, fresh + 1.0
    found = Wheels(flag(overlaps[0] > 0.0), flag(overlaps[1] > 0.0), flag(overlaps[2] > 0.0), flag(overlaps[3] > 0.0))
    return Contact(s.contact.found, found, fresh, s.contact.touched + fresh, s.contact.steps + 1.0)


@kernel
def drive(p: Params, s: State, a: Controls) -> Car:
    grips = s.contact.felt * (ROAD_GRIP - GRASS_GRIP) + GRASS_GRIP
    return car.advance(s.car, a, grips * s.conditions.friction, s.conditions.mass)


@kernel
def follow(p: Params, s: State, a: Controls) -> Place:
    return locate(road_of(p.venue.circuits, s.circuit), s.place.tile, s.car.position)


@kernel
def ending(p: Params, s: State) -> Ending:
    if racing.out_of_bounds(p.venue, s.car):
        return Ending.OUT_OF_BOUNDS
    return Ending.FINISHED if s.contact.touched >= s.circuit.tiles else Ending.NONE


@kernel
def reward(p: Params, s: State, a: Controls) -> Terms:
    out = flag(racing.out_of_bounds(p.venue, s.car))
    return Terms((1.0 - out) * s.contact.fresh / s.circuit.tiles, 1.0 - out, out)


@kernel
def observe(p: Params, s: State) -> Sight:
    return racing.look(road_of(p.venue.circuits, s.circuit), s.car, s.place)


@kernel
def draw(p: Params, s: State, canvas: np.ndarray) -> None:
    view = camera.view_from(s.car, s.contact.steps)
    camera.draw_circuit(canvas, view, road_of(p.venue.circuits, s.circuit), p.venue.playfield)
    camera.draw_car(canvas, view, s.car)
    camera.draw_dashboard(canvas, s.car, 1000.0 * s.contact.touched / s.circuit.tiles - 0.1 * s.contact.steps)


@kernel
def succeeded(p: Params, s: State) -> bool:
    return ending(p, s) == Ending.FINISHED


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(s.contact.steps * DT, s.contact.touched / s.circuit.tiles)


@kernel
def reference(p: Params, s: State) -> Controls:
    return driver.drive(road_of(p.venue.circuits, s.circuit), s.place.tile, s.car, 1.0, 2.0 * car.MAX_SPEED)


class CarRacing(RacingTask):
    id = "carracing"
    needs_success = ("lap_time",)
    training: ClassVar[dict[str, Any]] = {"ppo": {"steps": 8_000_000, "algo": {"gamma": 0.995, "reward_scale": 0.02}}}
    imager = Imager(SIDE, SIDE, camera.PANEL, draw)
    rules = Rules(
        state=State,
        observation=Sight,
        terms=Terms,
        metrics=Metrics,
        endings=Ending,
        low=racing.LOW,
        high=racing.HIGH,
        start=start,
        passes=(Update("contact", touch), Update("car", drive), Update("place", follow)),
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    observation: Literal["state", "pixels"] = "pixels"

    @property
    def time_limit(self) -> float:
        return 20.0

    def params(self, slots: int) -> Params:
        return Params(self.venue(slots), np.zeros((slots, MAX_TILES), bool))

    def scene(self, p: Params, s: State) -> Scene:
        caption = f"{s.contact.touched:.0f} of {s.circuit.tiles:.0f} tiles   {np.hypot(*s.car.velocity):.0f} u/s"
        return racing.racing_scene(road_of(p.venue.circuits, s.circuit), s.car, 0.0, caption)
