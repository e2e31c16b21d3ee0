"""A spacecraft: a rigid body whose thrusters burn its fuel, on legs if it lands.

The action has each thruster's throttle, from 0 to 1, and then two gimbal angles for each that has a gimbal.
"""

import math
import types
from functools import cache
from typing import Any

import numpy as np

from skidpad.engine.geometry import Vec, at_most, cross, dot, matrix, to_body, to_world
from skidpad.engine.integrators import rk4
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.lanes import lanes
from skidpad.engine.maths import clip, flag
from skidpad.engine.rules import Across, Update
from skidpad.engine.trees import Tree, new_kind
from skidpad.vehicles.body import Body, motion, tidied
from skidpad.worlds.conditions import Conditions

MAX_SPIN = f32(20)
_SWEEPS = 24


class Wrench(Tree):
    force: Vec  # in the body's frame
    torque: Vec


class Thruster(Tree):
    """A row of `Ship.thrusters`. One with a gimbal pushes along z when centred."""

    place: Vec  # from the centre of mass
    force: Vec  # at full throttle
    flow: float  # kg/s, likewise
    swing: float  # the tangent of its gimbal's limit; 0 if it is fixed


class Ship(Tree):
    """A spacecraft in its world, as the passes see it."""

    thrusters: np.ndarray  # the gimballed ones come first
    gimbals: int
    dry_masses: tuple[float, float, float, float]  # an episode draws one
    fuel: float
    gyration: Vec  # its inertia for each kg, m^2
    scale: Wrench  # the most on each axis, either way
    sure: Wrench  # the most on each axis with nothing on the others, the weaker way
    half_size: Vec
    leg_share: float  # of its mass, that each leg is sprung for
    gravity: float
    orbit_rate: float  # rad/s; 0 for free space
    spread: Conditions
    substeps: int
    substep: float
    dt: float


class Burn(Tree):
    wrench: Wrench
    flow: float
    effort: float  # the mean square of the throttles


class Mass(Tree):
    body: Body
    fuel: float


class Command(Tree):
    shares: Wrench  # of `Ship.scale`
    change: float  # the mean of its squares
    velocity_before: Vec


class Spacecraft(Tree):
    mass: Mass
    dry_mass: float
    burn: Burn
    command: Command
    support: Wrench  # from the ground


class Demand(Tree):
    """What a controller wants of the thrusters, and how much each axis matters."""

    wrench: Wrench
    weights: Wrench


@cache
def action_bounds(thrusters: int, gimbals: int, team: int) -> tuple[Any, Any]:
    """The lowest and highest action, of one craft or of a team. Their class is particular to these counts."""
    parts = {"throttle": thrusters} | ({"gimbal": 2 * gimbals} if gimbals else {})
    one: Any = new_kind("Firing", {name: types.GenericAlias(tuple, (float,) * size) for name, size in parts.items()})
    low = one(*[(0.0,) * thrusters, (-1.0,) * 2 * gimbals][: len(parts)])
    if team > 1:
        low = new_kind("Firings", dict.fromkeys(("first", "second", "third")[:team], one))(*[low] * team)
    return low, low * 0.0 + 1.0


@kernel
def fuelled(p: Ship, body: Body, dry_mass: float) -> Spacecraft:
    none = Wrench(Vec(0.0, 0.0, 0.0), Vec(0.0, 0.0, 0.0))
    return Spacecraft(Mass(body, p.fuel), dry_mass, Burn(none, 0.0, 0.0), Command(none, 0.0, body.velocity), none)


@kernel
def mass_of(craft: Spacecraft) -> float:
    return craft.dry_mass + craft.mass.fuel


@kernel
def fuel_left(p: Ship, craft: Spacecraft) -> float:
    """As a share. A craft that burns nothing always has all of it."""
    return craft.mass.fuel / p.fuel if p.fuel > 0.0 else 1.0


@kernel
def tide(p: Ship, body: Any) -> Vec:
    """The acceleration near a circular orbit, by Clohessy and Wiltshire: x is up, y along the orbit, z its normal."""
    n, (x, _, z), (u, v, _) = p.orbit_rate, body.position, body.velocity
    return Vec(n * (3.0 * n * x + 2.0 * v), -2.0 * n * u, -n * n * z)


@kernel
def _rates(p: Ship, now: Mass, inputs: tuple[Wrench, float, float]) -> Mass:
    (wrench, flow, dry_mass), body = inputs, now.body
    force, torque = wrench * (1.0 / (dry_mass + now.fuel))
    r = matrix(body.attitude)
    rates = motion(body, 1.0, p.gyration, p.gravity, to_world(r, force) + tide(p, body), torque)
    # The orbit's frame turns under the body, whose spin is against the stars.
    seen = motion(
        Body(body.position, body.velocity, body.attitude, body.spin - r.z * p.orbit_rate),
        1.0,
        p.gyration,
        0.0,
        force,
        torque,
    )
    return Mass(Body(rates.position, rates.velocity, seen.attitude, rates.spin), -flow)


_integrate = rk4(_rates)


@kernel
def coast(p: Ship, body: Body) -> Body:
    """A substep of a like body with no thrust."""
    none = Wrench(Vec(0.0, 0.0, 0.0), Vec(0.0, 0.0, 0.0))
    return tidied(_integrate(p, Mass(body, 0.0), (none, 0.0, 1.0), p.substep).body, MAX_SPIN)


@kernel
def _thruster(p: Ship, i: int) -> Thruster:
    row = p.thrusters[i]
    return Thruster(Vec(row[0], row[1], row[2]), Vec(row[3], row[4], row[5]), row[6], row[7])


@kernel
def _fire(p: Ship, burn: np.ndarray, action: np.ndarray) -> None:
    count = len(p.thrusters)
    for row in range(len(burn)):
        for lane in lanes():
            burn[row, lane] = 0.0
    for i in range(p.gimbals):
        thruster, throttle, x, y = _thruster(p, i), action[i], action[count + 2 * i], action[count + 2 * i + 1]
        for lane in lanes():
            way = Vec(x[lane] * thruster.swing, y[lane] * thruster.swing, 1.0)
            _add(burn, lane, thruster, way * (thruster.force.z / math.sqrt(dot(way, way))), throttle[lane], count)
    for i in range(p.gimbals, count):
        thruster, throttle = _thruster(p, i), action[i]
        for lane in lanes():
            _add(burn, lane, thruster, thruster.force, throttle[lane], count)


@kernel
def _add(burn: np.ndarray, lane: int, thruster: Thruster, full: Vec, throttle: float, count: int) -> None:
    (fx, fy, fz), (tx, ty, tz) = Wrench(full, cross(thruster.place, full)) * throttle
    burn[0, lane] += fx
    burn[1, lane] += fy
    burn[2, lane] += fz
    burn[3, lane] += tx
    burn[4, lane] += ty
    burn[5, lane] += tz
    burn[6, lane] += thruster.flow * throttle
    burn[7, lane] += throttle * throttle / f32(count)


@kernel
def _command(p: Ship, s: Spacecraft, a: Any) -> Command:
    shares = s.burn.wrench * _inverse(p.scale)
    change = shares - s.command.shares
    return Command(shares, dot(change, change) / 6.0, s.mass.body.velocity)


@kernel
def _substep(p: Ship, s: Spacecraft, a: Any) -> Mass:
    """In the substep that empties the tank, the thrust is cut to match."""
    needed = s.burn.flow * p.substep
    fed = min(s.mass.fuel / (needed + 1e-30), 1.0) if needed > 0.0 else 1.0
    moved = _integrate(p, s.mass, (s.burn.wrench * fed + s.support, s.burn.flow * fed, s.dry_mass), p.substep)
    return Mass(tidied(moved.body, MAX_SPIN), max(moved.fuel, 0.0))


@kernel
def _substeps(p: Ship) -> int:
    return p.substeps


IGNITION = (Across("burn", _fire, with_action=True), Update("command", _command))
SUBSTEP = Update("mass", _substep)
PASSES = (*IGNITION, Update("mass", _substep, times=_substeps))

_LEG_BOUNCE = f32(8)  # rad/s


@kernel
def feet(p: Ship) -> tuple[Vec, Vec, Vec, Vec]:
    """In the body's frame, at the corners of its underside."""
    x, y, z = p.half_size
    return Vec(x, y, -z), Vec(-x, y, -z), Vec(-x, -y, -z), Vec(x, -y, -z)


@kernel
def footing(p: Ship, craft: Spacecraft, foot: Vec, normal: Vec, depth: float, friction: float) -> Wrench:
    """What ground with this `normal` does to a foot that is `depth` into it. Legs are damped enough not to bounce."""
    body, r = craft.mass.body, matrix(craft.mass.body.attitude)
    up, velocity = to_body(r, normal), to_body(r, body.velocity) + cross(body.spin, foot)
    sinking, share = -dot(velocity, up), p.leg_share * mass_of(craft)
    load = flag(depth > 0.0) * max(share * _LEG_BOUNCE * (_LEG_BOUNCE * depth + 1.6 * sinking), 0.0)
    force = up * load - at_most((velocity + up * sinking) * (share * _LEG_BOUNCE), friction * load)
    return Wrench(force, cross(foot, force))


@kernel
def _inverse(wrench: Wrench) -> Wrench:
    (a, b, c), (d, e, f) = wrench + 1e-9
    return Wrench(Vec(1.0 / a, 1.0 / b, 1.0 / c), Vec(1.0 / d, 1.0 / e, 1.0 / f))


@kernel
def allocate(p: Ship, demand: Demand, action: np.ndarray) -> None:
    """Set the throttles and gimbals that come nearest to a demand.

    It is least squares within bounds, solved an entry at a time. A small charge on each entry's square
    makes the answer unique, and keeps thrusters from working against each other.
    """
    count, weights = len(p.thrusters), demand.weights * _inverse(p.scale)
    missing = demand.wrench * weights
    for i in range(len(action)):
        action[i] = 0.0
    for _ in range(_SWEEPS):
        for i in range(count):
            place, force, _, swing = _thruster(p, i)
            missing = _adjust(action, i, place, force, weights, missing, 0.0, 1.0)
            if swing > 0.0:  # until the end, a gimbal's entries are its angles times the throttle
                side, most = force.z * swing, action[i]
                missing = _adjust(action, count + 2 * i, place, Vec(side, 0.0, 0.0), weights, missing, -most, most)
                missing = _adjust(action, count + 2 * i + 1, place, Vec(0.0, side, 0.0), weights, missing, -most, most)
    for i in range(2 * p.gimbals):
        action[count + i] /= max(action[i // 2], 1e-6)


@kernel
def _adjust(
    action: np.ndarray, i: int, place: Vec, force: Vec, weights: Wrench, missing: Wrench, low: float, high: float
) -> Wrench:
    effect = Wrench(force, cross(place, force)) * weights
    size, before = dot(effect, effect), action[i]
    action[i] = clip((size * before + dot(effect, missing)) / (1.03 * size + 1e-4), low, high)
    return missing - effect * (action[i] - before)
