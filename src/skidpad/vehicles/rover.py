"""A rover: a rigid body on sprung wheels that steer, slip and leave the ground.

A wheel is a ball. Its grip follows Janosi and Hanamoto's soil, made linear: the force grows with how far the soil
under it has sheared, up to friction times load, and rolling on brings fresh soil. So it holds still on a slope, and
climbs one with a slip of (`SHEAR_MODULUS` / patch) * gradient / friction.
"""

import math
from typing import Any

from skidpad.engine.geometry import (
    Vec,
    Vec2,
    at_most,
    cross,
    direction,
    dot,
    from_euler,
    matrix,
    norm,
    to_body,
    to_world,
    turn,
    unit,
    unturn,
)
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, atan2, clip, clip_all, flag
from skidpad.engine.rules import Over, Repeat, Update
from skidpad.engine.trees import Tree
from skidpad.vehicles.body import Body, leap, tidied
from skidpad.worlds import surface
from skidpad.worlds.conditions import Conditions
from skidpad.worlds.surface import Terrain, Touch
from skidpad.worlds.terrain import Ground

SHEAR_MODULUS = f32(0.018)  # m of shear for the full force: about that of lunar soil
PATCH = f32(0.6)  # the length of soil that a wheel shears, in radii
BOUNCE, DAMPING = f32(16), f32(0.6)  # the suspension's frequency in rad/s, and its damping ratio
_MAX_SPIN = f32(20)


class Drive(Tree):
    """The action: shares of the rover's top speed and of its top rate of turn."""

    speed: float
    turn: float


class Mount(Tree):
    """A wheel's place on the chassis. The hull is one more ball, which neither steers nor turns."""

    hub: Vec  # from the centre of mass, with no load on it
    radius: float
    lever: Vec2  # the velocity that it is driven at for each rad/s of turn
    max_steer: float
    driven: float
    linkage: Vec  # how far it rises with the rockers' twist, and with each bogie's


class Machine(Tree):
    """A rover in its world, as the passes see it."""

    mass: float
    inertia: Vec
    mounts: tuple[Mount, Mount, Mount, Mount, Mount, Mount, Mount]  # the wheels, then the hull
    wheels: int
    give: Vec  # how far each linkage moves in a substep, for its wheels' uneven sag
    travel: float
    half_size: Vec2
    ride_height: float
    max_speed: float
    max_turn: float
    max_curvature: float
    max_acceleration: float  # of a wheel's rim
    max_steer_rate: float
    max_force: float  # of a wheel's motor, at the rim
    terrain: Terrain
    gravity: float
    friction: float
    shear_lag: float  # s; it damps the body's sway on the soil
    spread: Conditions
    substeps: int
    substep: float
    dt: float


class Wheel(Tree):
    steer: float
    speed: float  # of its rim
    shear: Vec2  # along and across its track
    touch: Touch


class Load(Tree):
    force: Vec  # in the body's frame
    torque: Vec
    sag: Vec  # along each linkage


class Chassis(Tree):
    body: Body
    flex: Vec  # m, of each linkage
    load: Load  # the wheels add to it, and a substep spends it


class Command(Tree):
    action: Drive
    change: float  # the mean of its squares
    velocity_before: Vec


class Rover(Tree):
    chassis: Chassis
    command: Command
    ground: Ground
    conditions: Conditions
    wheels: tuple[Wheel, Wheel, Wheel, Wheel, Wheel, Wheel, Wheel]


@kernel
def park(p: Machine, ground: Ground, conditions: Conditions, at: Vec2, yaw: float, skid: Vec) -> Rover:
    """Standing on the ground with its wheels still. `skid` is its velocity's x and y, and its rate of turn."""
    return stand(p, ground, conditions, poise(p, at, yaw, skid, heights_under(p, ground, at, yaw)))


@kernel
def heights_under(p: Any, ground: Ground, at: Vec2, yaw: float) -> tuple[float, float, float, float]:
    (a, b, c, d), terrain = sides(p, at, yaw), p.terrain
    return (
        surface.elevation(terrain, ground, a),
        surface.elevation(terrain, ground, b),
        surface.elevation(terrain, ground, c),
        surface.elevation(terrain, ground, d),
    )


@kernel
def sides(p: Any, at: Vec2, yaw: float) -> tuple[Vec2, Vec2, Vec2, Vec2]:
    """The middles of its front, back, left and right."""
    ahead, aside = direction(yaw) * p.half_size.x, turn(direction(yaw), Vec2(0.0, p.half_size.y))
    return at + ahead, at - ahead, at + aside, at - aside


@kernel
def poise(p: Any, at: Vec2, yaw: float, skid: Vec, heights: tuple[float, float, float, float]) -> Body:
    """At its ride height over ground that has these `heights` under its `sides`."""
    front, back, left, right = heights
    roll, pitch = atan2(left - right, 2.0 * p.half_size.y), atan2(back - front, 2.0 * p.half_size.x)
    attitude = from_euler(roll, pitch, yaw)
    z = 0.5 * max(front + back, left + right) + p.ride_height / matrix(attitude).z.z
    return Body(Vec(at.x, at.y, z), Vec(skid.x, skid.y, 0.0), attitude, Vec(0.0, 0.0, skid.z))


@kernel
def stand(p: Machine, ground: Ground, conditions: Conditions, body: Body) -> Rover:
    still = Vec(0.0, 0.0, 0.0)
    chassis, w = Chassis(body, still, Load(still, still, still)), Wheel(0.0, 0.0, Vec2(0.0, 0.0), Touch(still, 1.0))
    return Rover(chassis, Command(Drive(0.0, 0.0), 0.0, body.velocity), ground, conditions, (w, w, w, w, w, w, w))


@kernel
def twist(p: Any, action: Drive) -> Vec2:
    """The speed and rate of turn that an action asks for, within what the steering allows."""
    speed = action.speed * p.max_speed
    most = p.max_curvature * abs(speed) if p.max_curvature > 0.0 else p.max_turn
    return Vec2(speed, clip(action.turn * p.max_turn, -most, most))


@kernel
def command(p: Machine, s: Rover, a: Drive) -> Command:
    change = a - s.command.action
    return Command(a, 0.5 * dot(change, change), s.chassis.body.velocity)


@kernel
def _aim(p: Machine, s: Rover, wheel: Wheel, mount: Mount) -> Wheel:
    """Steer square to the line from the turn's centre, by the shorter way, and roll as fast as that hub must go."""
    speed, rate = twist(p, s.command.action)
    wanted = Vec2(speed, 0.0) + mount.lever * rate
    along, across = unturn(direction(wheel.steer), wanted)
    aim = wheel.steer + atan2(across * math.copysign(1.0, along), abs(along) + 1e-4)
    aim -= math.copysign(PI, aim) * flag(abs(aim) > max(mount.max_steer, 0.5 * PI))
    most_steer, most_speed = p.max_steer_rate * p.dt, p.max_acceleration * p.dt
    steer = wheel.steer + clip(clip(aim, -mount.max_steer, mount.max_steer) - wheel.steer, -most_steer, most_steer)
    rim = wheel.speed + clip(dot(direction(steer), wanted) - wheel.speed, -most_speed, most_speed)
    return Wheel(steer, rim, wheel.shear, wheel.touch)


@kernel
def hub_of(chassis: Chassis, mount: Mount) -> Vec:
    return mount.hub + Vec(0.0, 0.0, dot(mount.linkage, chassis.flex))


def _feeling(kind: int, touch: Any) -> Repeat:
    """A pass that finds each wheel's contact, if the terrain is of this kind."""

    @kernel
    def feel(p: Machine, s: Rover, wheel: Wheel, mount: Mount) -> Wheel:
        body = s.chassis.body
        centre = body.position + to_world(matrix(body.attitude), hub_of(s.chassis, mount))
        return Wheel(wheel.steer, wheel.speed, wheel.shear, touch(p.terrain, s.ground, centre, mount.radius))

    @kernel
    def if_so(p: Machine) -> int:
        return 1 if p.terrain.kind == kind else 0

    return Repeat(if_so, (Over("wheels", feel, _wheels_and_hull),))


@kernel
def _bear(p: Machine, s: Rover, wheel: Wheel, mount: Mount) -> tuple[Wheel, Load]:
    body, hub, r = s.chassis.body, hub_of(s.chassis, mount), matrix(s.chassis.body.attitude)
    depth, press = norm(wheel.touch.press), to_body(r, wheel.touch.press)
    normal = press * (1.0 / (depth + 1e-12))
    arm = hub - normal * (mount.radius - depth)
    velocity = to_body(r, body.velocity) + cross(body.spin, arm)
    spring = BOUNCE * (BOUNCE * depth - 2.0 * DAMPING * dot(velocity, normal))
    load = max(spring, 0.0) * p.mass / f32(p.wheels)

    x, y = direction(wheel.steer)
    along = unit(cross(Vec(-y, x, 0.0), normal) + Vec(1e-6, 0.0, 0.0))
    across = cross(normal, along)
    slip = Vec2(dot(velocity, along) - wheel.speed, dot(velocity, across))
    kept = flag(depth > 0.0) / (1.0 + abs(wheel.speed) * p.substep / (PATCH * mount.radius))
    shear = at_most((wheel.shear + slip * p.substep) * kept, SHEAR_MODULUS)
    strain = at_most((shear + (shear - wheel.shear) * (p.shear_lag / p.substep)) * (1.0 / SHEAR_MODULUS), 1.0)
    pull, side = strain * (-load * p.friction * s.conditions.friction * wheel.touch.grip)
    pull = clip(pull, -p.max_force, p.max_force) if mount.driven > 0.0 else pull

    force = normal * load + along * pull + across * side
    borne = Load(force, cross(arm, force), mount.linkage * press.z)
    return Wheel(wheel.steer, wheel.speed, shear, wheel.touch), s.chassis.load + borne


@kernel
def _move(p: Machine, s: Rover, a: Drive) -> Chassis:
    body, load, still = s.chassis.body, s.chassis.load, Vec(0.0, 0.0, 0.0)
    force, torque, _ = load * (1.0 / s.conditions.mass)
    moved = leap(body, p.mass, p.inertia, p.gravity, to_world(matrix(body.attitude), force), torque, p.substep)
    flex = clip_all(s.chassis.flex + load.sag * p.give, -p.travel, p.travel)
    return Chassis(tidied(moved, _MAX_SPIN), flex, Load(still, still, still))


@kernel
def _wheels(p: Machine) -> tuple[Any, int]:
    return p.mounts, p.wheels


@kernel
def _wheels_and_hull(p: Machine) -> tuple[Any, int]:
    return p.mounts, p.wheels + 1


@kernel
def _substeps(p: Machine) -> int:
    return p.substeps


AIM = Over("wheels", _aim, _wheels)
BEAR = Over("wheels", _bear, _wheels_and_hull, tally="chassis.load")
MOVE = Update("chassis", _move)
_SUBSTEP = (
    _feeling(surface.FLAT, surface.touch_flat),
    _feeling(surface.ROUGH, surface.touch_rough),
    _feeling(surface.COURSE, surface.touch_course),
    _feeling(surface.MAPPED, surface.touch_map),
    BEAR,
    MOVE,
)
PASSES = (Update("command", command), AIM, Repeat(_substeps, _SUBSTEP))
