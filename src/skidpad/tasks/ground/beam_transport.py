"""Carry a beam 4 m to a target with two robots, under one policy."""

import math
from dataclasses import replace
from enum import IntEnum
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from skidpad.common.errors import InputError
from skidpad.common.settings import Positive
from skidpad.engine.batch import Batch
from skidpad.engine.geometry import Vec, Vec2, at_most, columns, direction, dot, level, matrix, norm, turn, unit, unturn
from skidpad.engine.kernel import by_type, f32, kernel
from skidpad.engine.maths import PI, atan2, clip, clip_all, flag, gaussian
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Rules, Update
from skidpad.engine.trees import Tree, has_field, leaves
from skidpad.tasks.ground import driving, locomotion, pilot, scenery, walking
from skidpad.tasks.ground.driving import GroundTask
from skidpad.tasks.registry import TASKS
from skidpad.tasks.scenery import box
from skidpad.vehicles import beam, gait
from skidpad.vehicles.beam import Backs, Carrying
from skidpad.vehicles.body import Body, heading, lean, parting
from skidpad.vehicles.legged import Joints
from skidpad.vehicles.rover import Drive, Rover, twist
from skidpad.worlds.conditions import draw_conditions
from skidpad.worlds.scene import Scene
from skidpad.worlds.terrain import draw_ground

SLOT, BOX = f32(0.45), f32(1.5)  # m from the beam's middle to each support; and from the origin to the start's edge
_ROOT_2 = f32(2**0.5)  # from the source's deviations to `gaussian`'s widths


class Ending(IntEnum):
    NONE = 0
    DELIVERED = 1
    FELL = 2
    DROPPED = 3


class Action(Tree):
    first: Drive
    second: Drive


class JointAction(Tree):
    first: Joints
    second: Joints


class Rule(Tree):
    distance: float
    alignment: float
    speed: float
    tilt: float
    steps: float


class Params(Tree):
    machine: Any
    target: Vec2
    rule: Rule
    mounted: bool
    backs: Backs
    outline: Vec2  # each robot is two discs: how far ahead and behind its middle they are, and their radius
    mass: float  # of a robot
    max_steps: float


class Record(Tree):
    closest: float
    streak: float
    best_streak: float
    steps: float


class State(Tree):
    pair: tuple[Rover, Rover]
    carrying: Carrying
    bump: Vec  # on the first robot, from the second
    record: Record


class View(Tree):
    """The source's, and then the same in the robot's own frame, which it needs in order to steer."""

    position: Vec2
    velocity: Vec2
    to_beam: Vec2
    motion: Vec  # forward, left and round
    partner: Vec2
    partner_heading: Vec2
    beam_to_target: Vec2


class Observation(Tree):
    robots: tuple[View, View]
    position: Vec  # of the beam, as are the next four
    along: Vec
    across: Vec
    velocity: Vec2
    spin: Vec
    to_target: Vec2
    distance: float
    slot_error: float
    midpoint: Vec2


class JointObservation(Tree):
    task: Observation
    legs: tuple[locomotion.Senses, locomotion.Senses]


class Terms(Tree):
    nearness: float = 16.0
    midpoint: float = 10.0
    slots: float = 12.0
    balance: float = 4.0
    progress: float = 8.0
    speed: float = -2.0
    tilt: float = -4.0  # of a free beam
    action_change: float = -0.1
    finish: float = 50.0  # for each step left: more than the others can pay for one
    mishap: float = -24.0
    torque: float = -2.5e-5  # these are means over two legged robots
    acceleration: float = -2.5e-7
    bounce: float = -0.5
    rocking: float = -0.1
    lean: float = -2.0


class Metrics(Tree):
    min_beam_distance_to_target: float  # m
    final_beam_distance_to_target: float
    success_hold_streak: float  # the longest, in steps
    final_slot_error: float  # m


@kernel
def _anywhere(stream: Stream) -> Vec2:
    return Vec2(uniform(stream, -BOX, BOX), uniform(stream, -BOX, BOX))


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    """Each at its own place and yaw, clear of the other. Under a free beam they must start side by side."""
    machine, ground, conditions = (
        p.machine,
        draw_ground(p.machine.spread, stream),
        draw_conditions(p.machine.spread, stream),
    )
    here, there, yaw, other_yaw = (
        _anywhere(stream),
        _anywhere(stream),
        uniform(stream, -PI, PI),
        uniform(stream, -PI, PI),
    )
    while norm(here - there) < min(2.0 * (p.outline.x + p.outline.y), BOX):
        here, there = _anywhere(stream), _anywhere(stream)
    if not p.mounted:
        left = turn(direction(yaw), Vec2(0.0, SLOT))
        here, there, other_yaw = here + left, here - left, yaw
    still = Vec(0.0, 0.0, 0.0)
    pair = (
        driving.park(machine, ground, conditions, here, yaw, still),
        driving.park(machine, ground, conditions, there, other_yaw, still),
    )
    one, other = driving.body_of(pair[0]), driving.body_of(pair[1])
    resting = max(one.position.z, other.position.z) + p.backs.height + beam.HALF_SIZE.z
    carried = _mounted(p, pair) if p.mounted else beam.between_robots(one, other, resting)
    return State(
        pair,
        Carrying(carried, (still, still), 0.0),
        still,
        Record(norm(p.target - level(carried.position)), 0.0, 0.0, 0.0),
    )


@kernel
def _mounted(p: Params, pair: Any) -> Body:
    one, other = driving.body_of(pair[0]), driving.body_of(pair[1])
    floor = 0.5 * (one.position.z + other.position.z) - p.machine.ride_height
    return beam.between_robots(one, other, floor + beam.MOUNT_HEIGHT)


@kernel
def take_up(p: Params, s: State, a: Any) -> Carrying:
    still = Vec(0.0, 0.0, 0.0)
    return Carrying(_mounted(p, s.pair) if p.mounted else s.carrying.beam, (still, still), p.machine.dt)


@kernel
def bear(p: Params, s: State, a: Any) -> Carrying:
    return beam.substep(p.backs, s.carrying, driving.body_of(s.pair[0]), driving.body_of(s.pair[1]))


@kernel
def if_free(p: Params) -> int:
    return 0 if p.mounted else beam.SUBSTEPS


@kernel
def _disc(robot: Rover, ahead: float) -> Body:
    body = driving.body_of(robot)
    x, y = level(body.position) + heading(body) * ahead
    return Body(Vec(x, y, 0.0), body.velocity * Vec(1.0, 1.0, 0.0), body.attitude, body.spin)


@kernel
def collide(p: Params, s: State, action: Any) -> Vec:
    (one, other), (ahead, radius), dt = s.pair, p.outline, p.machine.dt
    a, b, c, d, apart = _disc(one, ahead), _disc(one, -ahead), _disc(other, ahead), _disc(other, -ahead), 2.0 * radius
    return (
        parting(a, c, apart, dt) + parting(a, d, apart, dt) + parting(b, c, apart, dt) + parting(b, d, apart, dt)
    ) * 0.25


def _jolt(i: int) -> Update:
    side = f32(1 - 2 * i)

    @kernel
    def velocity(p: Params, s: State, a: Any) -> Vec:
        robot = s.pair[i]
        return (
            driving.body_of(robot).velocity
            + s.bump * side
            + s.carrying.impulses[i] * (1.0 / (p.mass * robot.conditions.mass))
        )

    return Update(f"pair.{i}.chassis.body.velocity", velocity)


@kernel
def to_target(p: Params, s: State) -> Vec2:
    return p.target - level(s.carrying.beam.position)


@kernel
def midpoint(s: State) -> Vec2:
    return (driving.place_of(s.pair[0]) + driving.place_of(s.pair[1])) * 0.5


@kernel
def slot_error(s: State) -> float:
    """The robots' mean distance from the two supports, whichever way round is the less."""
    carried = s.carrying.beam
    half = level(columns(matrix(carried.attitude)).x) * SLOT
    one, other = (
        driving.place_of(s.pair[0]) - level(carried.position),
        driving.place_of(s.pair[1]) - level(carried.position),
    )
    return 0.5 * min(norm(one - half) + norm(other + half), norm(one + half) + norm(other - half))


@kernel
def tilt_gap(s: State) -> float:
    return 1.0 - abs(matrix(s.carrying.beam.attitude).z.z)


@kernel
def note(p: Params, s: State, a: Any) -> Record:
    rule, carried, record, distance = p.rule, s.carrying.beam, s.record, norm(to_target(p, s))
    aligned = max(norm(midpoint(s) - level(carried.position)), slot_error(s)) <= rule.alignment
    held = (
        (distance <= rule.distance)
        & aligned
        & (norm(level(carried.velocity)) <= rule.speed)
        & (tilt_gap(s) <= rule.tilt)
    )
    streak = (record.streak + 1.0) * flag(held)
    return Record(min(record.closest, distance), streak, max(record.best_streak, streak), record.steps + 1.0)


@kernel
def ending(p: Params, s: State) -> Ending:
    one, other = driving.body_of(s.pair[0]), driving.body_of(s.pair[1])
    if max(lean(one), lean(other)) > 1.0:
        return Ending.FELL
    if s.carrying.beam.position.z < 0.5 * (one.position.z + other.position.z) - 0.5 * p.machine.ride_height:
        return Ending.DROPPED
    return Ending.DELIVERED if s.record.streak >= p.rule.steps else Ending.NONE


@by_type
def _leg_costs(p: Any, robot: Any) -> Any:
    return locomotion.costs if has_field(robot, "legs") else _no_legs


@kernel
def _no_legs(p: Params, robot: Rover) -> tuple[float, float, float, float, float]:
    return 0.0, 0.0, 0.0, 0.0, 0.0


@kernel
def reward(p: Params, s: State, a: Any) -> Terms:
    (one, other), carried, gap, end = s.pair, s.carrying.beam, to_target(p, s), ending(p, s)
    middle, velocity = level(carried.position), level(carried.velocity)
    uneven = norm(driving.place_of(one) - middle) - norm(driving.place_of(other) - middle)
    u, v = _leg_costs(p, one), _leg_costs(p, other)
    return Terms(
        gaussian(norm(gap), 1.5 * _ROOT_2),
        gaussian(norm(midpoint(s) - middle), 0.25 * _ROOT_2),
        gaussian(slot_error(s), 0.2 * _ROOT_2),
        gaussian(uneven, 0.15 * _ROOT_2),
        clip(dot(velocity, gap) / (norm(gap) + 1e-6), -0.5, 0.5),
        clip(norm(velocity) - 0.35, 0.0, 1.0),
        tilt_gap(s),
        0.5 * (one.command.change + other.command.change),
        flag(end == Ending.DELIVERED) * (p.max_steps - s.record.steps),
        flag((end == Ending.FELL) | (end == Ending.DROPPED)),
        0.5 * (u[0] + v[0]),
        0.5 * (u[1] + v[1]),
        0.5 * (u[2] + v[2]),
        0.5 * (u[3] + v[3]),
        0.5 * (u[4] + v[4]),
    )


@kernel
def _view(p: Params, s: State, robot: Rover, partner: Rover) -> View:
    body, place = driving.body_of(robot), driving.place_of(robot)
    return View(
        place,
        level(body.velocity),
        level(s.carrying.beam.position) - place,
        driving.planar_motion(robot),
        driving.relative(robot, driving.place_of(partner)),
        unturn(heading(body), heading(driving.body_of(partner))),
        unturn(heading(body), to_target(p, s)),
    )


@kernel
def observe(p: Params, s: State) -> Observation:
    (one, other), carried, gap = s.pair, s.carrying.beam, to_target(p, s)
    along, across, _ = columns(matrix(carried.attitude))
    views = _view(p, s, one, other), _view(p, s, other, one)
    return Observation(
        views,
        carried.position,
        along,
        across,
        level(carried.velocity),
        carried.spin,
        gap,
        norm(gap),
        slot_error(s),
        midpoint(s),
    )


@kernel
def observe_joints(p: Params, s: Any) -> JointObservation:
    return JointObservation(observe(p, s), (locomotion.sense(p, s.pair[0]), locomotion.sense(p, s.pair[1])))


@kernel
def succeeded(p: Params, s: State) -> bool:
    return ending(p, s) == Ending.DELIVERED


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(s.record.closest, norm(to_target(p, s)), s.record.best_streak, slot_error(s))


@kernel
def _steer(p: Params, s: State, robot: Rover, partner: Rover) -> Drive:
    """The pair turns abreast of the target and makes for it, while each keeps its distance from the other."""
    gap, own, mine = to_target(p, s), heading(driving.body_of(robot)), driving.place_of(robot) - midpoint(s)
    way = unit(gap + unit(p.target) * 0.3)
    left = turn(way, Vec2(0.0, 1.0))
    station = left * math.copysign(SLOT + 0.04 * flag(p.mounted), dot(mine, left))
    if p.mounted:
        wanted = at_most(gap * 0.7, 0.35) + at_most((station - mine) * 0.7, 0.3)
        x, y = unturn(own, wanted + way * 0.08)
        return pilot.go(p.machine, dot(wanted, own) * clip(1.8 - 1.2 * abs(atan2(y, x)), 0.3, 1.0), 1.2 * atan2(y, x))
    # Under a free beam, the pair drives as one vehicle whose two wheels are the robots.
    side = math.copysign(1.0, unturn(own, mine).y)
    forward = turn(unit(mine), Vec2(0.0, -side))
    x, y = unturn(forward, way)
    rate = clip(0.8 * atan2(y, x), -0.25, 0.25)
    speed = clip(0.6 * dot(gap, forward), -0.1, 0.3) * clip(1.5 - 1.5 * abs(atan2(y, x)), 0.0, 1.0) - side * SLOT * rate
    slipped = level(s.carrying.beam.position) + unit(mine) * SLOT - driving.place_of(robot)
    x, y = unturn(
        own, forward + unit(mine) * clip(3.0 * dot(slipped, unit(mine)) * math.copysign(1.0, speed), -0.3, 0.3)
    )
    return pilot.go(p.machine, speed + dot(slipped, forward), rate + 1.2 * atan2(y, x))


@kernel
def reference(p: Params, s: State) -> Action:
    one, other = s.pair
    return Action(_steer(p, s, one, other), _steer(p, s, other, one))


@kernel
def _walk(p: Params, walker: Any, drive: Drive) -> Joints:
    speed, rate = twist(p.machine, clip_all(drive, -1.0, 1.0))
    return gait.step(p.machine, walker, Vec(speed, 0.0, rate))


@kernel
def reference_joints(p: Params, s: State) -> JointAction:
    first, second = reference(p, s)
    return JointAction(_walk(p, s.pair[0], first), _walk(p, s.pair[1], second))


@cache
def _by_joints(rules: Rules) -> Rules:
    full = JointAction(locomotion.FULL, locomotion.FULL)
    changes: dict[str, Any] = {
        "observation": JointObservation,
        "observe": observe_joints,
        "reference": reference_joints,
    }
    return replace(rules, low=-full, high=full, variant="joints", **changes)


_FULL = Action(Drive(1.0, 1.0), Drive(1.0, 1.0))


class BeamTransport(GroundTask):
    id = "beam_transport"
    robots = TASKS[id].robots
    position = "pair.0.chassis.body.position"
    flat_radius = 3.0
    tracked = ("min_beam_distance_to_target",)
    pushed = (r"^pair.*body\.velocity\.[xy]", r"^pair.*body\.spin\.z")
    training: ClassVar[dict[str, Any]] = {
        "dagger": {
            "steps": 300_000,
            "evaluations": 6,
            "selection_episodes": 16,
            "algo": locomotion.IMITATOR | {"n_envs": 64, "episode_steps": None},
        },
        "ppo": {
            "steps": 3_000_000,
            "evaluations": 10,
            "selection_episodes": 32,
            "algo": driving.LEARNER | {"n_envs": 128, "gamma": 0.99, "reward_scale": 0.01, "reward_clip": 50},
        },
    }
    rules = driving.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        endings=Ending,
        low=-_FULL,
        high=_FULL,
        start=start,
        passes=(
            driving.drive("pair"),
            Update("carrying", take_up),
            Update("carrying", bear, times=if_free),
            Update("bump", collide),
            *map(_jolt, range(2)),
            Update("record", note),
        ),
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    robot: str = "spot"
    action: Literal["velocity", "joints"] = "velocity"
    beam_kinematic_mount_enabled: bool = True
    max_episode_seconds: Positive = 30.0
    target_zone_radius_xy: Positive = 0.2
    beam_attachment_radius_xy: Positive = 0.3
    target_speed_threshold_xy: Positive = 0.35
    beam_tilt_tolerance: Positive = 0.2
    success_hold_steps: Annotated[int, Field(ge=1, le=10**6)] = 8

    def fitted_rules(self) -> Rules:
        return walking.on_legs(_by_joints(self.rules)) if self.action == "joints" else super().fitted_rules()

    def by_hand(self, batch: Batch, inputs: np.ndarray) -> np.ndarray:
        if self.action == "joints":
            inputs = np.array(leaves(_walk(batch.job.params, batch.state().pair[0], Drive(*inputs))))
        return super().by_hand(batch, inputs)

    def shortcomings(self) -> list[str]:
        width = 2 * self._outline().y
        wide = f"it is {width:.2f} m wide, and the beam's supports are {2 * SLOT:.2f} m apart"
        return [wide] if width > 2 * SLOT else super().shortcomings()

    def params(self, slots: int) -> Params:
        d, machine = self.vehicle, self.machine()
        limits = self.target_zone_radius_xy, self.beam_attachment_radius_xy, self.target_speed_threshold_xy
        rule = Rule(*limits, self.beam_tilt_tolerance, float(self.success_hold_steps))
        backs = Backs(
            0.15 * d.height if self.legs else d.height, self.friction, machine.gravity, self.dt / beam.SUBSTEPS
        )
        mounted = self.beam_kinematic_mount_enabled
        return Params(machine, Vec2(4.0, 0.0), rule, mounted, backs, self._outline(), d.mass, float(self.max_steps))

    def scene(self, p: Params, s: State) -> Scene:
        marks = scenery.target(p, s.pair[0].ground, p.target, p.rule.distance)
        scene = self.ground_scene(p, list(s.pair), marks, f"{norm(to_target(p, s)):.2f} m to go", span=7)
        return replace(
            scene, actors=scene.actors + box(s.carrying.beam, beam.HALF_SIZE[:], (200, 110, 60), scene.camera)
        )

    def _outline(self) -> Vec2:
        d = self.vehicle
        radius = 0.5 * max(d.track, d.middle_track) + 0.03
        return Vec2(max(0.5 * d.wheelbase + d.wheel_radius - radius, 0.0), radius)

    @model_validator(mode="after")
    def _has_joints(self) -> Self:
        if self.action == "joints" and not self.legs:
            raise InputError(f"action=joints is for legged robots, and {self.robot} has wheels")
        return self
