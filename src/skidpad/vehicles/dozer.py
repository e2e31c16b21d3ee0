"""The Raph Rover with its shovel, on a bed of soil: its wheels ride on the soil, and the soil holds its blade back.

The passes are for a state with `rover`, `dozer`, `unit_weight` and `slot` (counted from 1), and
a `p` with `machine` and `beds`.
"""

import math
from typing import Any

import numpy as np

from skidpad.engine.geometry import Vec, Vec2, cross, dot, level, matrix, norm, to_body, to_world
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip, clip_all, flag
from skidpad.engine.rules import Each, Pass, Repeat, Update
from skidpad.engine.trees import Tree
from skidpad.vehicles import rover
from skidpad.vehicles.body import heading
from skidpad.vehicles.rover import Drive, Load, Machine, Rover
from skidpad.vehicles.rover_presets import ROVERS
from skidpad.worlds import soil
from skidpad.worlds.soil import BLADE_HEIGHT, BLADE_WIDTH, HALF_WIDTH, Bed, Blade, Resistance
from skidpad.worlds.surface import Touch, off_plane

DESIGN = ROVERS["raph_rover"]._replace(max_turn=1.0)
STROKE, SHOVEL_SPEED, BLADE_AHEAD = f32(0.2), f32(0.04), f32(0.38)
DEEPEST = f32(0.08)  # m that the edge reaches below the wheels
SOIL_STEPS = 2  # in a control step, so that the blade moves by less than a cell in each
_RATE_LIMITS, _SMOOTHING = Drive(f32(0.8 / 0.4), f32(2)), f32(0.15)  # in shares a second; s

_FROM_SOURCE = {"max_speed": 0.4, "max_turn": 1.0, "stroke": 0.2, "shovel_speed": 0.04, "blade_ahead": 0.38}
FIGURES = {"raph_rover+raph_shovel": _FROM_SOURCE | {"blade_width": 0.5, "blade_height": 0.15, "deepest_cut": 0.08}}
SOURCES = {"raph_rover+raph_shovel": {"Space Robotics Bench": " ".join(_FROM_SOURCE)}}


class Action(Tree):
    rover_linear_velocity: float
    rover_angular_velocity: float
    shovel_linear_velocity: float  # positive raises it


class Beds(Tree):
    """A `Bed` for each slot."""

    heights: np.ndarray
    marks: np.ndarray
    queues: np.ndarray


class Filter(Tree):
    """The command on its way to the wheels: limited in rate, and then smoothed twice."""

    limited: Drive
    halfway: Drive
    smooth: Drive


class Plane(Tree):
    height: float  # at the origin
    slope: Vec2


class Footing(Tree):
    """What the soil is like under each wheel and at the blade."""

    planes: tuple[Plane, Plane, Plane, Plane]
    blade: Blade
    resistance: Resistance
    changed: Vec2  # the first and last rows of the bed that have changed in this step


class Dozer(Tree):
    filter: Filter
    blade_pitch_normalized: float  # the shovel's extension, from 0 to 1 when raised; the name is the source's
    footing: Footing
    wall_force: float  # N, the most in this step


@kernel
def is_live(s: Any) -> bool:
    """A block's spare lanes have no slot, and a diverged state must not steer indices or loops."""
    body = s.rover.chassis.body
    return s.slot >= 1.0 and norm(body.position) + norm(body.attitude) + s.dozer.blade_pitch_normalized < 100.0


@kernel
def slot_of(p: Any, s: Any) -> int:
    return min(int(s.slot) - 1, len(p.beds.heights) - 1)


@kernel
def bed_of(p: Any, slot: int) -> Bed:
    return Bed(p.beds.heights[slot], p.beds.marks[slot], p.beds.queues[slot])


@kernel
def blade_of(machine: Machine, robot: Rover, extension: float) -> Blade:
    body, r = robot.chassis.body, matrix(robot.chassis.body.attitude)
    edge = body.position + to_world(r, _edge(machine, extension))
    return Blade(level(edge), heading(body), edge.z, clip(r.z.y / max(r.z.z, 0.5), -1.0, 1.0))


@kernel
def _edge(machine: Machine, extension: float) -> Vec:
    return Vec(BLADE_AHEAD, 0.0, extension * STROKE - DEEPEST - machine.ride_height)


@kernel
def friction_of(p: Any, robot: Rover) -> float:
    return p.machine.friction * robot.conditions.friction


@kernel
def _plane(heights: np.ndarray, robot: Rover, mount: Any) -> Plane:
    """Across the wheel, which rides over finer detail. Beside a wall, the soil is taken to go on level."""
    body, reach = robot.chassis.body, 0.5 * mount.radius
    at = clip_all(level(body.position + to_world(matrix(body.attitude), mount.hub)), reach - 1.975, 1.975 - reach)
    east, west = soil.height_at(heights, at + Vec2(reach, 0.0)), soil.height_at(heights, at - Vec2(reach, 0.0))
    north, south = soil.height_at(heights, at + Vec2(0.0, reach)), soil.height_at(heights, at - Vec2(0.0, reach))
    slope = Vec2(east - west, north - south) * (0.5 / reach)
    return Plane(0.25 * (east + west + north + south) - dot(slope, at), slope)


@kernel
def _feel(p: Any, heights: np.ndarray, robot: Rover, blade: Blade, weight: float, changed: Vec2) -> Footing:
    a, b, c, d = p.machine.mounts[:4]
    planes = _plane(heights, robot, a), _plane(heights, robot, b), _plane(heights, robot, c), _plane(heights, robot, d)
    way = math.copysign(1.0, robot.command.action.speed)
    return Footing(planes, blade, soil.resistance(heights, blade, way, friction_of(p, robot), weight), changed)


@kernel
def ready(p: Any, slot: int, robot: Rover) -> Dozer:
    """With its shovel raised, on a bed that is all new."""
    still, blade = Drive(0.0, 0.0), blade_of(p.machine, robot, 1.0)
    footing = _feel(p, p.beds.heights[slot], robot, blade, 0.0, Vec2(0.0, f32(soil.SIDE)))
    return Dozer(Filter(still, still, still), 1.0, footing, 0.0)


@kernel
def _begin_step(p: Any, s: Any, a: Action) -> Dozer:
    (limited, halfway, smooth), dt = s.dozer.filter, p.machine.dt
    wanted, share = Drive(a.rover_linear_velocity, a.rover_angular_velocity), dt / (_SMOOTHING + 0.5 * dt)
    limited = limited + clip_all(wanted - limited, _RATE_LIMITS * -dt, _RATE_LIMITS * dt)
    halfway = halfway + (limited - halfway) * share
    planes, blade, resistance, _ = s.dozer.footing
    footing = Footing(planes, blade, resistance, Vec2(f32(soil.SIDE), 0.0))
    return Dozer(
        Filter(limited, halfway, smooth + (halfway - smooth) * share), s.dozer.blade_pitch_normalized, footing, 0.0
    )


@kernel
def _command(p: Any, s: Any, a: Action) -> rover.Command:
    return rover.command(p.machine, s.rover, s.dozer.filter.smooth)


@kernel
def _slide(p: Any, s: Any, a: Action) -> float:
    moved = a.shovel_linear_velocity * SHOVEL_SPEED / STROKE * p.machine.dt / f32(SOIL_STEPS)
    return clip(s.dozer.blade_pitch_normalized + moved, 0.0, 1.0)


def _touching(i: int) -> Update:
    @kernel
    def touch(p: Any, s: Any, a: Action) -> Touch:
        body, mount, plane = s.rover.chassis.body, p.machine.mounts[i], s.dozer.footing.planes[i]
        hub = body.position + to_world(matrix(body.attitude), rover.hub_of(s.rover.chassis, mount))
        return Touch(off_plane(hub.z - plane.height - dot(plane.slope, level(hub)), plane.slope, mount.radius), 1.0)

    return Update(f"rover.wheels.{i}.touch", touch)


@kernel
def _hold_back(p: Any, s: Any, a: Action) -> Load:
    """Like friction, the soil gives whatever stops the blade, up to its resistance."""
    body, load, (most, lever) = s.rover.chassis.body, s.rover.chassis.load, s.dozer.footing.resistance
    r, way = matrix(body.attitude), math.copysign(1.0, s.rover.command.action.speed)
    mass = p.machine.mass * s.rover.conditions.mass
    stopping = mass * (to_body(r, body.velocity).x / p.machine.substep - p.machine.gravity * r.z.x) + load.force.x
    force = Vec(-way * clip(way * stopping, 0.0, most), 0.0, 0.0)
    at = _edge(p.machine, s.dozer.blade_pitch_normalized) + Vec(0.0, lever, 0.2 * BLADE_HEIGHT)
    return Load(load.force + force, load.torque + cross(at, force), load.sag)


@kernel
def _overlap(p: Any, s: Any) -> Vec2:
    """How far the rover's outline, blade and all, is into the walls."""
    body, back = s.rover.chassis.body, p.machine.half_size.x + p.machine.mounts[0].radius
    (x, y), half_length = heading(body), 0.5 * (BLADE_AHEAD + back)
    middle = level(body.position) + Vec2(x, y) * (BLADE_AHEAD - half_length)
    room = Vec2(abs(x), abs(y)) * -half_length - Vec2(abs(y), abs(x)) * (0.5 * BLADE_WIDTH) + HALF_WIDTH
    return middle - clip_all(middle, -room, room)


@kernel
def _into_walls(p: Any, s: Any) -> Vec:
    """The part of its velocity that a wall stops."""
    (x, y), (u, v, _) = _overlap(p, s), s.rover.chassis.body.velocity
    return Vec(u * flag(u * x > 0.0), v * flag(v * y > 0.0), 0.0)


@kernel
def _wall_force(p: Any, s: Any, a: Action) -> float:
    return max(s.dozer.wall_force, p.machine.mass * norm(_into_walls(p, s)) / p.machine.substep)


@kernel
def _keep_in(p: Any, s: Any, a: Action) -> Any:
    (position, velocity, attitude, spin), (x, y) = s.rover.chassis.body, _overlap(p, s)
    return position - Vec(x, y, 0.0), velocity - _into_walls(p, s), attitude, spin


@kernel
def _work_soil(p: Any, s: Any, a: Action) -> Footing:
    before = s.dozer.footing
    if not is_live(s):
        return before
    bed, blade = bed_of(p, slot_of(p, s)), blade_of(p.machine, s.rover, s.dozer.blade_pitch_normalized)
    first, last = soil.push(bed, before.blade, blade, friction_of(p, s.rover))
    changed = Vec2(min(before.changed.x, f32(first)), max(before.changed.y, f32(last)))
    return _feel(p, bed.heights, s.rover, blade, s.unit_weight, changed)


@kernel
def _machine(p: Any) -> Machine:
    return p.machine


@kernel
def _soil_steps(p: Any) -> int:
    return SOIL_STEPS


@kernel
def _substeps(p: Any) -> int:
    return p.machine.substeps // SOIL_STEPS


_SUBSTEP: tuple[Pass, ...] = (
    *map(_touching, range(4)),
    Each("rover", _machine, (rover.BEAR,)),
    Update("rover.chassis.load", _hold_back),
    Each("rover", _machine, (rover.MOVE,)),
    Update("dozer.wall_force", _wall_force),
    Update("rover.chassis.body", _keep_in),
)
_SOIL_STEP: tuple[Pass, ...] = (
    Update("dozer.blade_pitch_normalized", _slide),
    Repeat(_substeps, _SUBSTEP),
    Update("dozer.footing", _work_soil),
)
PASSES = (
    Update("dozer", _begin_step),
    Update("rover.command", _command),
    Each("rover", _machine, (rover.AIM,)),
    Repeat(_soil_steps, _SOIL_STEP),
)
