"""A race of several laps on tires that wear: its parameters, its state, and the passes of one step."""

import numpy as np

from skidpad.engine.geometry import norm, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip, flag, index, nearest_whole
from skidpad.engine.random import Stream
from skidpad.engine.rules import Across, Update
from skidpad.engine.trees import Tree, leafwise
from skidpad.tasks.racing import driver
from skidpad.tasks.racing.racing import Venue, line_up
from skidpad.tires.features import MAX_LOAD, MAX_WEAR
from skidpad.tires.forest import Forest, predict_lanes
from skidpad.vehicles import car
from skidpad.vehicles.car import DT, GRASS_GRIP, ROAD_GRIP, WHEEL_HALF_WIDTH, Car, Controls
from skidpad.worlds.circuit import SPACING, Circuit, Place, beyond_edge, fetch_ahead, locate, road_of
from skidpad.worlds.conditions import Conditions, draw_conditions

TYPICAL_LAP = f32(1030)  # wear is scaled from this length, so a set lasts as many laps on any circuit
_FULL_LOAD, _WORN_OUT = f32(MAX_LOAD), f32(MAX_WEAR)
_LOAD_PER_ACCELERATION = f32(MAX_LOAD * car.MASS / (4 * ROAD_GRIP))


class Pit(Tree):
    radius: float
    speed: float
    wear: float
    laps: float  # the time that a stop loses, in laps
    planned: bool  # whether the pit wall decides on stops, and not the driver
    plans: np.ndarray  # (slots, laps + 1): whether to stop at the line after so many laps


class Params(Tree):
    venue: Venue
    laps: float
    compound: float
    fresh_grip: float
    wear_scale: float
    forest: Forest
    pit: Pit
    stagnation_steps: float
    tires_in_sight: float  # 0 hides wear and grip from the agent


class TireSample(Tree):
    """The tire model's features, in its order, and then its prediction."""

    speed: float
    cornering_load: float
    lap: float
    current_wear: float
    compound: float
    rate: float


class Progress(Tree):
    steps: float
    furthest: float  # in tiles, counted on through the laps
    gained: float  # tiles first reached in this step
    laps: float
    lapped: float  # 1 in the step that completes a lap
    stagnant: float  # steps since the last new tile
    off_road_steps: float


class Stint(Tree):
    wear: float  # percent
    stops: float
    stopped: float  # 1 in the step that begins a stop
    waiting: float  # steps of the stop still to come


class State(Tree):
    car: Car
    circuit: Circuit
    place: Place
    sample: TireSample
    progress: Progress
    stint: Stint
    slot: float
    called: float  # 1 if the pit wall wants a stop at the nearest crossing of the line
    conditions: Conditions


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    at_line, circuit, place = line_up(p.venue, slot, stream)
    sample, progress = TireSample(0.0, 0.0, 1.0, 0.0, p.compound, 0.0), Progress(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    conditions = draw_conditions(p.venue.spread, stream)
    return State(at_line, circuit, place, sample, progress, Stint(0.0, 0.0, 0.0, 0.0), f32(slot), 0.0, conditions)


@kernel
def grip(p: Params, wear: float) -> float:
    """As a fraction of CarRacing's. It fades gently to half wear, then falls off a cliff."""
    used = wear / _WORN_OUT
    past_cliff = max(2.0 * used - 1.0, 0.0)
    return p.fresh_grip * (1.0 - 0.2 * used - 0.45 * past_cliff)


@kernel
def on_road(place: Place) -> bool:
    """Whether a car that points along the road has a wheel on it."""
    return beyond_edge(place) <= car.HALF_TRACK + WHEEL_HALF_WIDTH


@kernel
def nearest_lap(s: State) -> float:
    """How many laps are complete at the nearest crossing of the line."""
    return nearest_whole(s.place.tile / s.circuit.tiles)


@kernel
def pit_entry_speed(p: Params, s: State) -> float:
    """The most from which the car can still stop at the nearest crossing of the line; no limit once it is past."""
    distance = (nearest_lap(s) * s.circuit.tiles - s.place.tile) * SPACING
    limit = driver.approach_speed(0.5 * p.pit.speed, distance - 0.5 * p.pit.radius, grip(p, s.stint.wear))
    return limit if distance > -p.pit.radius else f32(np.inf)


@kernel
def _surface_grip(offset: float, left: float, right: float) -> float:
    return ROAD_GRIP if max(offset - left, -offset - right) <= WHEEL_HALF_WIDTH else GRASS_GRIP


_surface_grips = leafwise(_surface_grip)


@kernel
def _drive(p: Params, s: State, a: Controls) -> Car:
    place, facing = s.place, unturn(s.place.tangent, s.car.heading)
    offsets = car.WHEELS_X * facing.y + car.WHEELS_Y * facing.x + place.offset
    tires = grip(p, s.stint.wear)
    if (s.called > 0.0) & (norm(s.car.velocity) > pit_entry_speed(p, s)):  # the pit-lane limiter
        a = Controls(a.steer, 0.0, max(a.brake, driver.brake_for(norm(s.car.velocity) - pit_entry_speed(p, s), tires)))
    grips = _surface_grips(offsets, place.left, place.right) * (tires * s.conditions.friction)
    moved = car.advance(s.car, a, grips, s.conditions.mass)
    return car.at_rest(s.car.position, s.car.heading) if s.stint.waiting > 0.0 else moved


@kernel
def _fetch(p: Params, s: State, a: Controls) -> float:
    fetch_ahead(road_of(p.venue.circuits, s.circuit), s.place.tile)
    return s.slot


@kernel
def _locate(p: Params, s: State, a: Controls) -> Place:
    return locate(road_of(p.venue.circuits, s.circuit), s.place.tile, s.car.position)


@kernel
def _call(p: Params, s: State, a: Controls) -> float:
    plan = p.pit.plans[index(s.slot, len(p.pit.plans))]
    return flag(plan[index(nearest_lap(s), len(plan))] & (s.stint.wear >= p.pit.wear))


@kernel
def _sample(p: Params, s: State, a: Controls) -> TireSample:
    speed = norm(s.car.velocity)
    load = min(abs(s.car.yaw_rate) * speed * _LOAD_PER_ACCELERATION, _FULL_LOAD)
    return TireSample(speed, load, s.progress.laps + 1.0, s.stint.wear, p.compound, 0.0)


@kernel
def _predict(p: Params, rows: np.ndarray) -> None:
    predict_lanes(p.forest, rows)


@kernel
def _count_progress(p: Params, s: State, a: Controls) -> Progress:
    before = s.progress
    gained = max(s.place.passed - before.furthest, 0.0)
    lapped = flag(before.furthest + gained >= (before.laps + 1.0) * s.circuit.tiles)
    return Progress(
        before.steps + 1.0,
        before.furthest + gained,
        gained,
        before.laps + lapped,
        lapped,
        0.0 if gained > 0.0 else before.stagnant + flag(s.stint.waiting == 0.0),
        before.off_road_steps + flag(not on_road(s.place)),
    )


@kernel
def stop_steps(p: Params, circuit: Circuit) -> float:
    """How long a stop holds the car. Slowing down and pulling away lose about another 1.3 s."""
    lap_time = circuit.length / car.MAX_SPEED + 0.17 * circuit.turning  # fitted to the scripted driver's laps
    return max(nearest_whole((p.pit.laps * lap_time - 1.3) / DT), 1.0)


@kernel
def _wear_or_stop(p: Params, s: State, a: Controls) -> Stint:
    stint, racing = s.stint, (s.stint.waiting == 0.0) & (s.progress.laps < p.laps)
    in_zone = norm(s.car.position - s.circuit.start) < p.pit.radius
    allowed = (s.called > 0.0) | (not p.pit.planned)
    stops = racing & allowed & in_zone & (s.sample.speed < p.pit.speed) & (stint.wear >= p.pit.wear)
    worn = flag(stint.waiting == 0.0) * max(s.sample.rate, 0.0) * DT * p.wear_scale * TYPICAL_LAP / s.circuit.length
    return Stint(
        0.0 if stops else clip(stint.wear + worn, 0.0, _WORN_OUT),
        stint.stops + flag(stops),
        flag(stops),
        stop_steps(p, s.circuit) if stops else max(stint.waiting - 1.0, 0.0),
    )


PASSES = (
    Update("slot", _fetch),
    Update("car", _drive),
    Update("place", _locate),
    Update("sample", _sample),
    Across("sample", _predict),
    Update("progress", _count_progress),
    Update("stint", _wear_or_stop),
    Update("called", _call),
)
