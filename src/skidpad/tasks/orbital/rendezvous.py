"""Take up a pose beside a target that drifts and tumbles, and move with it."""

import math
from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Quat, Vec, compose, cross, matrix, norm, to_body, to_world
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import flag, gaussian, nearness
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.orbital import flying, pilot, scenery
from skidpad.tasks.orbital.flying import Needs, OrbitalTask, Pose, Senses
from skidpad.tasks.scenery import TEAM
from skidpad.vehicles import spacecraft, spacecraft_presets
from skidpad.vehicles.body import Body, parting
from skidpad.vehicles.spacecraft import Demand, Ship, Spacecraft
from skidpad.worlds.scene import Scene

STANDOFF, DISTANCE, ANGLE, SPEED = f32(0.5), f32(0.05), f32(math.radians(10)), f32(0.05)
_HALF_QUARTER = f32(math.sqrt(0.5))


class Params(Tree):
    ship: Ship
    target: Ship  # a cubesat
    max_target_distance: float


class Errors(Tree):
    distance: float
    angle: float
    speed: float


class Hold(Tree):
    errors: Errors
    seconds: float  # in a row, with all three within their tolerances
    longest: float


class State(Tree):
    craft: Spacecraft
    target: Body
    bump: Vec  # the change in their relative velocity, when the two touch
    hold: Hold


class Observation(Tree):
    senses: Senses
    goal: Pose
    goal_velocity: Vec  # less the craft's own. It is in the craft's frame, as is the spin
    target_spin: Vec


class Terms(Tree):
    position: float = 128.0
    orientation: float = 128.0
    nearness: float = 32.0  # the source's rewards begin only centimetres away
    alignment: float = 16.0
    distance: float = -16.0
    penalty_too_far: float = -16.0
    collision: float = -128.0
    spin: float = -0.05
    fuel: float = -8.0
    action_change: float = -0.1


class Metrics(Tree):
    final_distance: float  # m
    final_angle: float  # rad
    final_speed: float  # m/s, against the goal's
    longest_hold: float  # s


@kernel
def goal_of(target: Body) -> Body:
    """Half a metre along the target's z axis, and pitched a quarter turn to face it."""
    r, pitched = matrix(target.attitude), Quat(_HALF_QUARTER, Vec(0.0, _HALF_QUARTER, 0.0))
    offset = Vec(0.0, 0.0, STANDOFF)
    return Body(
        target.position + to_world(r, offset),
        target.velocity + to_world(r, cross(target.spin, offset)),
        compose(target.attitude, pitched),
        to_body(matrix(pitched), target.spin),
    )


@kernel
def errors(craft: Spacecraft, target: Body) -> Errors:
    body, goal = flying.body_of(craft), goal_of(target)
    angle = flying.misalignment(craft, goal.attitude)
    return Errors(norm(goal.position - body.position), angle, norm(goal.velocity - body.velocity))


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    craft, ((_, y, z), velocity, attitude, spin) = (
        flying.launch(p.ship, stream),
        flying.drifting(stream, 2.0, 0.05, 10.0),
    )
    target = Body(Vec(uniform(stream, 0.5, 2.0), y, z), velocity, attitude, spin)
    return State(craft, target, Vec(0.0, 0.0, 0.0), Hold(errors(craft, target), 0.0, 0.0))


@kernel
def drift(p: Params, s: State, a: Any) -> Body:
    return spacecraft.coast(p.target, s.target)


@kernel
def substeps(p: Params) -> int:
    return p.target.substeps


@kernel
def collide(p: Params, s: State, a: Any) -> Vec:
    return parting(flying.body_of(s.craft), s.target, norm(p.ship.half_size) + norm(p.target.half_size), p.ship.dt)


@kernel
def _targets_share(p: Params, s: State) -> float:
    return 1.0 / (1.0 + (p.target.dry_masses[0] + p.target.fuel) / spacecraft.mass_of(s.craft))


@kernel
def rebound(p: Params, s: State, a: Any) -> Vec:
    return flying.body_of(s.craft).velocity + s.bump * (1.0 - _targets_share(p, s))


@kernel
def knock(p: Params, s: State, a: Any) -> Vec:
    return s.target.velocity - s.bump * _targets_share(p, s)


@kernel
def hold(p: Params, s: State, a: Any) -> Hold:
    now = errors(s.craft, s.target)
    seconds = (s.hold.seconds + p.ship.dt) * flag((now.distance < DISTANCE) & (now.angle < ANGLE) & (now.speed < SPEED))
    return Hold(now, seconds, max(s.hold.longest, seconds))


@kernel
def reward(p: Params, s: State, a: Any) -> Terms:
    gap, turn = s.hold.errors.distance, flying.rotation_gap(s.craft, goal_of(s.target).attitude)
    return Terms(
        gaussian(gap, 0.025 * 2.0**0.5),
        nearness(gap, 0.025) * nearness(turn, 0.05),
        nearness(gap, 0.5),
        nearness(s.hold.errors.angle, 1.5),
        min(gap * gap, 8.0),
        flag(gap > p.max_target_distance),
        flag(norm(s.bump) > 0.0),
        *flying.costs(p, s.craft, 100.0),
    )


@kernel
def observe(p: Params, s: State) -> Observation:
    body, goal = flying.body_of(s.craft), goal_of(s.target)
    r, seen = matrix(body.attitude), flying.pose(s.craft, goal.position, goal.attitude)
    spin = to_body(r, to_world(matrix(goal.attitude), goal.spin))
    return Observation(flying.sense(p, s.craft), seen, to_body(r, goal.velocity - body.velocity), spin)


@kernel
def succeeded(p: Params, s: State) -> bool:
    return s.hold.longest > 0.999


@kernel
def measure(p: Params, s: State) -> Metrics:
    distance, angle, speed = s.hold.errors
    return Metrics(distance, angle, speed, s.hold.longest)


@kernel
def reference(p: Params, s: State) -> Demand:
    goal, target = goal_of(s.target), s.target
    circling = to_world(matrix(target.attitude), cross(target.spin, cross(target.spin, Vec(0.0, 0.0, STANDOFF))))
    acceleration = (
        circling + spacecraft.tide(p.ship, goal) + pilot.approach(p.ship, s.craft, goal.position, goal.velocity)
    )
    return pilot.demand(p.ship, s.craft, acceleration, pilot.spin_towards(p.ship, s.craft, goal.attitude, goal.spin))


class Rendezvous(OrbitalTask):
    id = "rendezvous"
    needs = Needs(0.1, 0.1)
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 3_000_000, "algo": flying.IMITATOR},
        "ppo": {"steps": 20_000_000, "algo": flying.LEARNER | {"reward_scale": 0.002}},
    }
    rules = flying.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(
            flying.fly(),
            Update("target", drift, times=substeps),
            Update("bump", collide),
            Update("craft.mass.body.velocity", rebound),
            Update("target.velocity", knock),
            Update("hold", hold),
        ),
        reward=reward,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    max_episode_seconds: Positive = 25.0
    max_target_distance: Positive = 50.0  # past this a step costs `penalty_too_far`, and the episode goes on

    def shortcomings(self) -> list[str]:
        reach = math.hypot(*self.vehicle.half_size)
        too_large = f"it reaches {reach:.2g} m from its centre, and the goal is {STANDOFF:g} m from the target's"
        return super().shortcomings() + [too_large] * bool(reach > 0.8 * STANDOFF)

    def params(self, slots: int) -> Params:
        spread = self.randomise.spread()
        target = spacecraft_presets.ship("cubesat", 0.0, self.orbit_rate, spread, self.dt, self.physics_substeps)
        return Params(self.ship(), target, self.max_target_distance)

    def scene(self, p: Params, s: State) -> Scene:
        goal, (distance, angle, speed) = goal_of(s.target), s.hold.errors
        camera = scenery.camera_on([flying.body_of(s.craft).position, s.target.position], span=2.5)
        actors = scenery.hull(p.target, s.target, TEAM[1], camera) + scenery.craft(p.ship, s.craft, TEAM[0], camera)
        caption = f"{100 * distance:.1f} cm, {math.degrees(angle):.0f} deg and {100 * speed:.1f} cm/s from the goal"
        return scenery.in_space(camera, actors + scenery.goal(goal.position, 0.05, camera, goal.attitude), caption)
