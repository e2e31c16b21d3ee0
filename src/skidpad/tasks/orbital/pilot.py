"""Scripted flying, for orbital tasks' references. It asks for a force and a torque; `allocate` finds the thrusters."""

import math

from skidpad.engine.geometry import Quat, Vec, at_most, between, cross, matrix, norm, rotation_vector, to_body
from skidpad.engine.kernel import kernel
from skidpad.tasks.orbital.flying import body_of
from skidpad.vehicles.spacecraft import Demand, Ship, Spacecraft, Wrench, mass_of, tide


@kernel
def closing(gap: Vec, gain: float, braking: float) -> Vec:
    """The rate at which to close a gap: `gain` times it when small, and no more than `braking` can stop."""
    size = norm(gap)
    return gap * (gain / math.sqrt(1.0 + 0.5 * gain * gain * size / (braking + 1e-12)))


@kernel
def most_acceleration(ship: Ship, craft: Spacecraft) -> float:
    x, y, z = ship.sure.force
    return min(x, y, z) / mass_of(craft)


@kernel
def approach(ship: Ship, craft: Spacecraft, point: Vec, velocity: Vec) -> Vec:
    """The acceleration that brings the craft to a point that moves at `velocity`."""
    body = body_of(craft)
    wanted = velocity + closing(point - body.position, 1.0, 0.6 * most_acceleration(ship, craft))
    return (wanted - body.velocity) * 2.5


@kernel
def spin_towards(ship: Ship, craft: Spacecraft, attitude: Quat, spin: Vec) -> Vec:
    """The spin that brings the craft to an attitude that turns at `spin`, given in that attitude's frame."""
    (x, y, z), gyration, gap = ship.sure.torque, ship.gyration, between(body_of(craft).attitude, attitude)
    most = min(x / gyration.x, y / gyration.y, z / gyration.z) / mass_of(craft)
    return to_body(matrix(Quat(gap.w, -gap.v)), spin) + closing(rotation_vector(gap), 1.0, min(0.4 * most, 0.3))


@kernel
def demand(ship: Ship, craft: Spacecraft, acceleration: Vec, spin: Vec) -> Demand:
    """For an acceleration in the world's frame, and a spin to settle at."""
    body, mass = body_of(craft), mass_of(craft)
    within = at_most(acceleration - tide(ship, body), most_acceleration(ship, craft))
    torque = ship.gyration * (spin - body.spin) * 3.0 + cross(body.spin, ship.gyration * body.spin)
    weights = Wrench(Vec(1.0, 1.0, 1.0), Vec(1.0, 1.0, 1.0))
    return Demand(Wrench(to_body(matrix(body.attitude), within), torque) * mass, weights)
