"""Two robots and the beam that they carry: the state, the passes of one step, and the rule of delivery."""

from enum import IntEnum
from typing import Any

from skidpad.engine.geometry import Vec, Vec2, columns, direction, level, matrix, norm, turn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, flag
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Pass, Update
from skidpad.engine.trees import Tree
from skidpad.tasks.ground import driving
from skidpad.vehicles import beam
from skidpad.vehicles.beam import Backs, Carrying
from skidpad.vehicles.body import Body, heading, lean, parting
from skidpad.vehicles.legged import Joints
from skidpad.vehicles.rover import Drive, Rover
from skidpad.worlds.conditions import draw_conditions
from skidpad.worlds.terrain import draw_ground

SLOT, BOX = f32(0.45), f32(1.5)  # m from the beam's middle to each support; and from the origin to the start's edge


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


PASSES: tuple[Pass, ...] = (
    driving.drive("pair"),
    Update("carrying", take_up),
    Update("carrying", bear, times=if_free),
    Update("bump", collide),
    *map(_jolt, range(2)),
    Update("record", note),
)
