"""Bring three spacecraft into the slots of a formation that wanders and turns, under one policy."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, matrix, norm, to_body
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import index, nearness
from skidpad.engine.random import Stream, any_attitude, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks import team
from skidpad.tasks.orbital import flying, pilot, scenery
from skidpad.tasks.orbital.flying import Needs, OrbitalTask, Pose, Senses
from skidpad.tasks.scenery import TEAM
from skidpad.tasks.team import Bumps, Record
from skidpad.vehicles import spacecraft
from skidpad.vehicles.body import Body
from skidpad.vehicles.spacecraft import Demand, Ship, Spacecraft, Wrench
from skidpad.worlds.scene import Scene
from skidpad.worlds.wander import Walk, Wanderer, place_on, set_out, walk, wander

SLOTS = (Vec(3.0, 0.0, 0.0), Vec(-1.5, 2.6, 0.0), Vec(-1.5, -2.6, 0.0), Vec(-1.5, 0.0, 2.6))


class Params(Tree):
    ship: Ship
    walk: Walk
    slots: tuple[Vec, Vec, Vec, Vec]
    rule: team.Rule
    reach: float  # of a craft


class State(Tree):
    team: tuple[Spacecraft, Spacecraft, Spacecraft]
    centre: Wanderer
    slots: tuple[Vec, Vec, Vec]
    record: Record
    bumps: Bumps


class View(Tree):
    last_action: Wrench  # as the shares of force and torque that it gave
    senses: Senses
    slot: Pose
    centre_velocity: Vec  # in the craft's frame


class Observation(Tree):
    craft: tuple[View, View, View]


class Shaping(Tree):
    position: float
    orientation: float
    steadiness: float
    distance: float
    action_change: float
    effort: float


class Terms(Tree):
    """But for the last, each is a mean over the craft."""

    position: float = 16.0
    orientation: float = 48.0
    steadiness: float = 48.0
    distance: float = -2.0
    action_change: float = -8.0
    effort: float = -8.0
    collision: float = -16.0


@kernel
def _errors(craft: Any, centre: Wanderer, slots: Any) -> team.Errors:
    a, b, c = craft
    gaps = Vec(_gap(a, centre, slots[0]), _gap(b, centre, slots[1]), _gap(c, centre, slots[2]))
    q = centre.attitude
    return team.Errors(gaps, Vec(flying.misalignment(a, q), flying.misalignment(b, q), flying.misalignment(c, q)))


@kernel
def _gap(craft: Spacecraft, centre: Wanderer, slot: Vec) -> float:
    return norm(place_on(centre, slot) - flying.body_of(craft).position)


@kernel
def _launch(p: Params, corner: Vec, stream: Stream) -> Spacecraft:
    place, velocity, attitude, spin = flying.drifting(stream, 0.2, 0.2, 10.0)
    return flying.launch_as(p.ship, Body(place + corner, velocity, attitude, spin), stream)


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    """The three start apart, along axes turned at random, and have three of the four slots."""
    x, y, z = matrix(any_attitude(stream)) * (2.0**0.5 * p.reach + 0.5)
    craft, centre = (_launch(p, x, stream), _launch(p, y, stream), _launch(p, z, stream)), set_out(p.walk, stream)
    first = index(uniform(stream, 0.0, 4.0), 4)
    slots = p.slots[first], p.slots[(first + 1) % 4], p.slots[(first + 2) % 4]
    return State(craft, centre, slots, *team.fresh(_errors(craft, centre, slots)))


@kernel
def move_centre(p: Params, s: State, a: Any) -> Wanderer:
    return wander(p.walk, s.centre)


@kernel
def note(p: Params, s: State, a: Any) -> Record:
    return team.note(p.rule, s.record, _errors(s.team, s.centre, s.slots), s.bumps)


@kernel
def _shaping(craft: Spacecraft, centre: Wanderer, distance: float) -> Shaping:
    position, change = nearness(distance, 0.25), craft.command.change
    aligned = position * nearness(flying.rotation_gap(craft, centre.attitude), 0.25)
    return Shaping(
        position, aligned, aligned * nearness(change, 0.2), min(distance * distance, 8.0), change, craft.burn.effort
    )


@kernel
def reward(p: Params, s: State, a: Any) -> Terms:
    (one, two, three), (x, y, z), centre = s.team, s.record.errors.distances, s.centre
    means = (_shaping(one, centre, x) + _shaping(two, centre, y) + _shaping(three, centre, z)) * (1.0 / 3.0)
    return Terms(*(*means[:], s.bumps.touching))


@kernel
def _view(p: Params, craft: Spacecraft, centre: Wanderer, slot: Vec) -> View:
    velocity = to_body(matrix(flying.body_of(craft).attitude), centre.velocity)
    return View(
        craft.command.shares,
        flying.sense(p, craft),
        flying.pose(craft, place_on(centre, slot), centre.attitude),
        velocity,
    )


@kernel
def observe(p: Params, s: State) -> Observation:
    (a, b, c), (u, v, w) = s.team, s.slots
    return Observation((_view(p, a, s.centre, u), _view(p, b, s.centre, v), _view(p, c, s.centre, w)))


@kernel
def _steer(p: Params, craft: Spacecraft, centre: Wanderer, slot: Vec) -> Demand:
    acceleration = pilot.approach(p.ship, craft, place_on(centre, slot), centre.velocity)
    return pilot.demand(
        p.ship, craft, acceleration, pilot.spin_towards(p.ship, craft, centre.attitude, centre.spin * 0.0)
    )


@kernel
def reference(p: Params, s: State) -> tuple[Demand, Demand, Demand]:
    (a, b, c), (u, v, w) = s.team, s.slots
    return _steer(p, a, s.centre, u), _steer(p, b, s.centre, v), _steer(p, c, s.centre, w)


@kernel
def allocate(p: Params, demands: Any, action: np.ndarray) -> None:
    width = len(action) // 3
    for i in range(3):
        spacecraft.allocate(p.ship, demands[i], action[i * width : (i + 1) * width])


class OrbitalFormation(OrbitalTask):
    id = "formation_following_orbital"
    position = "team.0.mass.body.position"
    crew = agents = 3
    needs = Needs(0.1, 0.02)
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 1_000_000, "algo": flying.IMITATOR | {"n_envs": 128, "episode_steps": 200}},
        "ppo": {"steps": 6_000_000, "algo": flying.LEARNER | {"n_envs": 128, "gamma": 0.96, "reward_scale": 0.005}},
    }
    rules = flying.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=team.Metrics,
        start=start,
        passes=(
            flying.fly("team"),
            *team.collisions("mass.body", flying.body_of),
            Update("centre", move_centre),
            Update("record", note),
        ),
        reward=reward,
        observe=observe,
        succeeded=team.succeeded,
        measure=team.measure,
        reference=reference,
        allocate=allocate,
    )

    dt: Annotated[float, Field(ge=1e-3, le=0.2)] = 0.1
    physics_substeps: Annotated[int, Field(ge=1, le=100)] = 4
    max_episode_seconds: Positive = 60.0

    @classmethod
    def usual_randomisation(cls, robot: str) -> dict[str, float]:
        return cls.pushes(robot, 1.5, 0.05)

    @property
    def reach(self) -> float:
        return float(np.linalg.norm(self.vehicle.half_size))

    def shortcomings(self) -> list[str]:
        apart = norm(SLOTS[1] - SLOTS[3])
        crowded = [f"it is {2 * self.reach:.1f} m across, and the slots are {apart:.1f} m apart"]
        return super().shortcomings() + crowded * bool(2 * self.reach > apart)

    def params(self, slots: int) -> Params:
        centre = walk(0.2, (0.01, 0.04), (0.97, 0.9, 0.92), reach=24.0, climbs=True, dt=self.dt)
        return Params(self.ship(), centre, SLOTS, team.Rule(0.2, team.ANGLE_TOLERANCE, 8.0), self.reach)

    def scene(self, p: Params, s: State) -> Scene:
        slots = [place_on(s.centre, slot) for slot in s.slots]
        camera = scenery.camera_on([*slots, *(flying.body_of(each).position for each in s.team)], span=11)
        actors = [shape for slot in slots for shape in scenery.goal(slot, p.rule.distance, camera, s.centre.attitude)]
        actors += [
            shape for each, hue in zip(s.team, TEAM, strict=True) for shape in scenery.craft(p.ship, each, hue, camera)
        ]
        gaps = ", ".join(f"{each:.2f}" for each in s.record.errors.distances)
        return scenery.in_space(camera, actors, f"{gaps} m from the slots")
