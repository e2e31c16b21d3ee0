"""Fly 50 m through sixteen drifting rocks, and stop at the far side."""

import math
from types import GenericAlias
from typing import Any, ClassVar

import numpy as np

from skidpad.common.settings import NonNegative, Positive
from skidpad.engine.geometry import Quat, Vec, at_most, dot, matrix, norm, to_body
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip, flag, nearness
from skidpad.engine.random import Stream, uniform, uniform_vec
from skidpad.engine.rules import Over, Update
from skidpad.engine.trees import Tree
from skidpad.tasks.orbital import flying, pilot, scenery
from skidpad.tasks.orbital.flying import Ending, Needs, OrbitalTask, Senses
from skidpad.tasks.scenery import TEAM, ball, dimmed
from skidpad.vehicles.body import Body
from skidpad.vehicles.spacecraft import Demand, Ship, Spacecraft, tide
from skidpad.worlds.scene import Camera, Scene, Shape

ROCKS = 16
TARGET_DEPTH, APART, KEEP_OUT = f32(50), f32(7), f32(3.5)  # m; the last is from a rock's centre
_FAR = f32(1e3)


class Params(Tree):
    ship: Ship
    places: np.ndarray  # (slots, ROCKS, 3): room to draw the rocks in
    collision_distance: float
    max_target_distance: float
    max_steps: float


class Rock(Tree):
    position: Vec
    velocity: Vec


Field: Any = GenericAlias(tuple, (Rock,) * ROCKS)


class Nearest(Tree):
    """The four nearest rocks, in order, relative to the craft."""

    rocks: tuple[Rock, Rock, Rock, Rock]


class Record(Tree):
    least_clearance: float
    steps: float


class State(Tree):
    craft: Spacecraft
    record: Record
    nearest: Nearest
    rocks: Field


class Observation(Tree):
    """All is in the craft's frame."""

    senses: Senses
    target: Vec
    nearest: Nearest


class Terms(Tree):
    nearness: float = 8.0
    clearance: float = 4.0
    distance: float = -0.32
    penalty_out_of_bounds: float = -16.0
    collision: float = -20.0  # for each step left, which is more than staying at the start would cost
    spin: float = -0.25
    fuel: float = -1.0
    action_change: float = -0.1


class Metrics(Tree):
    final_distance: float  # m
    final_speed: float  # m/s
    least_clearance: float  # m


@kernel
def _scatter_rocks(places: np.ndarray, stream: Stream) -> None:
    """Each at least `APART` from those before it. The field has room for twice as many, so a place is soon found."""
    placed = 0
    while placed < len(places):
        x, y, z = uniform(stream, -10.0, 10.0), uniform(stream, -10.0, 10.0), uniform(stream, -43.0, -7.0)
        clear = True
        for i in range(placed):
            clear &= norm(Vec(places[i, 0] - x, places[i, 1] - y, places[i, 2] - z)) >= APART
        if clear:
            places[placed, 0], places[placed, 1], places[placed, 2] = x, y, z
            placed += 1


@kernel
def _four(places: np.ndarray, first: int, stream: Stream) -> tuple[Rock, Rock, Rock, Rock]:
    return (
        _rock(places[first], stream),
        _rock(places[first + 1], stream),
        _rock(places[first + 2], stream),
        _rock(places[first + 3], stream),
    )


@kernel
def _rock(place: np.ndarray, stream: Stream) -> Rock:
    return Rock(Vec(place[0], place[1], place[2]), uniform_vec(stream, 0.1))


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    craft, places = flying.launch(p.ship, stream), p.places[slot]
    _scatter_rocks(places, stream)
    rocks = (
        *_four(places, 0, stream),
        *_four(places, 4, stream),
        *_four(places, 8, stream),
        *_four(places, 12, stream),
    )
    nearest = _none_near()
    for rock in rocks:
        nearest = _rank(nearest, rock, flying.body_of(craft))
    return State(craft, Record(_FAR, 0.0), nearest, rocks)


@kernel
def _none_near() -> Nearest:
    far = Rock(Vec(_FAR, _FAR, _FAR), Vec(0.0, 0.0, 0.0))
    return Nearest((far, far, far, far))


@kernel
def _rank(nearest: Nearest, rock: Rock, body: Body) -> Nearest:
    (a, b, c, d), new = nearest.rocks, Rock(rock.position - body.position, rock.velocity - body.velocity)
    a, new = _in_order(a, new)
    b, new = _in_order(b, new)
    c, new = _in_order(c, new)
    return Nearest((a, b, c, _in_order(d, new)[0]))


@kernel
def _in_order(one: Rock, other: Rock) -> tuple[Rock, Rock]:
    return (one, other) if dot(one.position, one.position) <= dot(other.position, other.position) else (other, one)


@kernel
def forget(p: Params, s: State, a: Any) -> Nearest:
    return _none_near()


@kernel
def drift(p: Params, s: State, rock: Rock, dt: float) -> tuple[Rock, Nearest]:
    velocity = rock.velocity + tide(p.ship, rock) * dt
    moved = Rock(rock.position + (rock.velocity + velocity) * (0.5 * dt), velocity)
    return moved, _rank(s.nearest, moved, flying.body_of(s.craft))


@kernel
def each_rock(p: Params) -> tuple[Any, int]:
    dt = p.ship.dt
    return (dt, dt, dt, dt, dt, dt, dt, dt, dt, dt, dt, dt, dt, dt, dt, dt), ROCKS


@kernel
def clearance(s: State) -> float:
    return norm(s.nearest.rocks[0].position) - KEEP_OUT


@kernel
def note(p: Params, s: State, a: Any) -> Record:
    return Record(min(s.record.least_clearance, clearance(s)), s.record.steps + 1.0)


@kernel
def to_target(s: State) -> Vec:
    return Vec(0.0, 0.0, -TARGET_DEPTH) - flying.body_of(s.craft).position


@kernel
def ending(p: Params, s: State) -> Ending:
    return Ending.COLLIDED if clearance(s) < p.collision_distance else Ending.NONE


@kernel
def reward(p: Params, s: State, a: Any) -> Terms:
    gap = norm(to_target(s))
    return Terms(
        nearness(gap, 5.0),
        nearness(max(3.0 - clearance(s), 0.0), 2.0),
        min(gap, 100.0),
        flag(gap > p.max_target_distance),
        flag(ending(p, s) == Ending.COLLIDED) * (p.max_steps - s.record.steps),
        *flying.costs(p, s.craft, 20.0),
    )


@kernel
def _seen(r: Any, rock: Rock) -> Rock:
    return Rock(to_body(r, rock.position), to_body(r, rock.velocity))


@kernel
def observe(p: Params, s: State) -> Observation:
    r, (a, b, c, d) = matrix(flying.body_of(s.craft).attitude), s.nearest.rocks
    nearest = Nearest((_seen(r, a), _seen(r, b), _seen(r, c), _seen(r, d)))
    return Observation(flying.sense(p, s.craft), to_body(r, to_target(s)), nearest)


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(norm(to_target(s)), norm(flying.body_of(s.craft).velocity), s.record.least_clearance)


@kernel
def succeeded(p: Params, s: State) -> bool:
    distance, speed, _ = measure(p, s)
    return distance < 2.0 and speed < 0.5 and ending(p, s) == Ending.NONE


@kernel
def reference(p: Params, s: State) -> Demand:
    """Makes for the target, and slides round each near rock as water flows round a ball."""
    body, most = flying.body_of(s.craft), pilot.most_acceleration(p.ship, s.craft)
    straight = at_most(pilot.closing(to_target(s), 0.8, 0.7 * most), 2.4)
    wanted = straight
    for rock in s.nearest.rocks:
        distance = norm(rock.position)
        towards = rock.position * (1.0 / distance)
        closing = max(dot(straight, towards), 0.0)
        aside = straight - towards * dot(straight, towards)
        strength = clip((10.0 - distance) / 5.5, 0.0, 1.3)
        wanted = wanted + (aside * (1.0 / (norm(aside) + 0.15)) * 0.7 - towards * strength) * (closing * strength)
        wanted = wanted - towards * max(5.0 - distance, 0.0)
    acceleration = (at_most(wanted, 2.4) - body.velocity) * 2.0
    still = Vec(0.0, 0.0, 0.0)
    return pilot.demand(p.ship, s.craft, acceleration, pilot.spin_towards(p.ship, s.craft, Quat(1.0, still), still))


class OrbitalEvasion(OrbitalTask):
    id = "orbital_evasion"
    needs = Needs(0.8, 0.05)
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 16_000_000, "algo": flying.IMITATOR | {"episode_steps": 650}},
        "ppo": {
            "steps": 20_000_000,
            "algo": flying.LEARNER | {"gamma": 0.995, "reward_scale": 0.005, "reward_clip": 20},
        },
    }
    rules = flying.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(
            flying.fly(),
            Update("nearest", forget),
            Over("rocks", drift, each_rock, tally="nearest"),
            Update("record", note),
        ),
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    max_episode_seconds: Positive = 30.0
    termination_min_obstacle_distance: NonNegative = 0.0
    max_target_distance: Positive = 100.0  # past this a step costs `penalty_out_of_bounds`, and the episode goes on

    def params(self, slots: int) -> Params:
        limits = self.termination_min_obstacle_distance, self.max_target_distance, float(self.max_steps)
        return Params(self.ship(), np.zeros((slots, ROCKS, 3), np.float32), *limits)

    def scene(self, p: Params, s: State) -> Scene:
        camera, body = Camera((0, 0, -25), span=80, azimuth=math.pi / 2 + 0.3, elevation=0.1), flying.body_of(s.craft)
        things = [(body.position, scenery.craft(p.ship, s.craft, TEAM[0], camera))]
        for at, _ in s.rocks:
            shade = dimmed(scenery.ROCK, 1 + 0.035 * float(np.clip(camera.nearness(at), -15, 15)))
            things.append((at, [Shape(ball(at, float(KEEP_OUT), camera), shade)]))
        actors = [shape for _, each in sorted(things, key=lambda t: camera.nearness(t[0])) for shape in each]
        target = scenery.goal(Vec(0.0, 0.0, -float(TARGET_DEPTH)), 2.0, camera)
        return scenery.in_space(
            camera, actors + target, f"{norm(to_target(s)):.1f} m to go   {clearance(s):.1f} m clear"
        )
