"""The scripted pair that carries the beam."""

import math
from typing import Any

from skidpad.engine.geometry import Vec, Vec2, at_most, dot, level, turn, unit, unturn
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import atan2, clip, clip_all, flag
from skidpad.tasks.ground import driving, pilot
from skidpad.tasks.ground.carry import (
    SLOT,
    Action,
    JointAction,
    Params,
    State,
    midpoint,
    to_target,
)
from skidpad.vehicles import gait
from skidpad.vehicles.body import heading
from skidpad.vehicles.legged import Joints
from skidpad.vehicles.rover import Drive, Rover, twist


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
def walk(p: Params, walker: Any, drive: Drive) -> Joints:
    speed, rate = twist(p.machine, clip_all(drive, -1.0, 1.0))
    return gait.step(p.machine, walker, Vec(speed, 0.0, rate))


@kernel
def reference_joints(p: Params, s: State) -> JointAction:
    first, second = reference(p, s)
    return JointAction(walk(p, s.pair[0], first), walk(p, s.pair[1], second))
