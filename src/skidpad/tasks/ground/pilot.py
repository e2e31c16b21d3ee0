"""Scripted steering, for ground tasks' references."""

import math

from skidpad.engine.geometry import Vec2, dot, norm, turn, unturn
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import atan2, clip
from skidpad.tasks.ground.driving import body_of, place_of, planar_motion, relative
from skidpad.vehicles.body import heading
from skidpad.vehicles.rover import Drive, Machine, Rover


@kernel
def go(machine: Machine, speed: float, rate: float) -> Drive:
    """The action for a speed and a rate of turn."""
    return Drive(speed / machine.max_speed, rate / machine.max_turn)


@kernel
def drive_to(machine: Machine, robot: Rover, point: Vec2) -> Drive:
    """Forward or backward, whichever needs less turning."""
    ahead, aside = gap = relative(robot, point)
    way = math.copysign(1.0, ahead)
    bend = atan2(way * aside, abs(ahead) + 0.05)
    if machine.max_curvature == 0.0:
        return go(machine, _stoppable(machine, 2.0 * ahead, ahead) * _if_facing(bend), 4.0 * bend)
    inside_tightest_turn = 2.0 * abs(aside) > machine.max_curvature * dot(gap, gap) + 0.3
    speed = -way * machine.max_speed if inside_tightest_turn else _stoppable(machine, 2.0 * way * norm(gap), norm(gap))
    return go(machine, speed, 4.0 * bend)


@kernel
def follow(machine: Machine, robot: Rover, point: Vec2, facing: Vec2, velocity: Vec2, eagerness: float) -> Drive:
    """Keep up with a point that moves the way that it faces, closing the gap at `eagerness` times its size."""
    gap, own = point - place_of(robot), heading(body_of(robot))
    wanted = velocity + gap * eagerness
    if machine.max_curvature > 0.0:
        return _shunt(machine, robot, unturn(facing, gap).y, unturn(facing, wanted).x, unturn(facing, own))
    ahead, aside = unturn(facing, wanted)
    backing = ahead < -0.5 * abs(aside) and norm(gap) < 0.5
    x, y = unturn(own, turn(facing, Vec2(0.1 - ahead, -aside) if backing else Vec2(ahead + 0.1, aside)))
    bend = atan2(y, x)
    return go(machine, _stoppable(machine, dot(wanted, own), norm(gap) + 0.1) * _if_facing(bend), 2.5 * bend)


@kernel
def _shunt(machine: Machine, robot: Rover, aside: float, speed: float, own: Vec2) -> Drive:
    """For a robot that cannot turn on the spot: it drives to and fro along the target's line until it is on it."""
    astray = clip(4.0 * abs(aside) + 1.0 - own.x - 0.2, 0.0, 1.0)
    way = math.copysign(1.0, speed + math.copysign(1.2 * astray, planar_motion(robot).x))
    x, y = unturn(own, Vec2(0.35 / machine.max_curvature, way * aside))
    speed = way * clip(way * speed, 2.0 * astray * machine.max_speed, machine.max_speed)
    return go(machine, speed, 4.0 * machine.max_curvature * abs(speed) * atan2(y, x))


@kernel
def _stoppable(machine: Machine, speed: float, distance: float) -> float:
    most = min(math.sqrt(machine.friction * machine.gravity * abs(distance)), machine.max_speed)
    return clip(speed, -most, most)


@kernel
def _if_facing(bend: float) -> float:
    return clip(1.6 - 1.2 * abs(bend), 0.0, 1.0)
