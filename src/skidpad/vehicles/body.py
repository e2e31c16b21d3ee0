"""A rigid body with a diagonal inertia. SI units; the world's z is up, and the body's x is forward, y left, z up."""

from typing import Any

from skidpad.engine.geometry import (
    Quat,
    Vec,
    Vec2,
    attitude_rate,
    columns,
    cross,
    dot,
    level,
    matrix,
    norm,
    to_body,
    unit,
)
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import atan2, clip_all, flag
from skidpad.engine.trees import Tree


class Body(Tree):
    position: Vec
    velocity: Vec  # in the world's frame
    attitude: Quat
    spin: Vec  # in the body's frame


class Inertial(Tree):
    """What a vehicle knows of its own motion."""

    forward: Vec  # the body's x and y axes in the world: a rotation in six numbers
    left: Vec
    velocity: Vec  # in the body's frame, as are the rest
    spin: Vec
    accelerometer: Vec


@kernel
def inertial(body: Body, velocity_before: Vec, dt: float, gravity: float) -> Inertial:
    r = matrix(body.attitude)
    felt = (body.velocity - velocity_before) * (1.0 / dt) + Vec(0.0, 0.0, gravity)
    return Inertial(columns(r).x, columns(r).y, to_body(r, body.velocity), body.spin, to_body(r, felt))


@kernel
def heading(body: Any) -> Vec2:
    r = matrix(body.attitude)
    return unit(Vec2(r.x.x + 1e-9, r.y.x))


@kernel
def lean(body: Body) -> float:
    """The angle of its z axis from the vertical."""
    up = matrix(body.attitude).z
    return atan2(norm(level(up)), up.z)


@kernel
def motion(body: Body, mass: float, inertia: Vec, gravity: float, force: Vec, torque: Vec) -> Body:
    """The body's derivative, under a `force` in the world's frame and a `torque` in its own."""
    return Body(
        body.velocity,
        force * (1.0 / mass) - Vec(0.0, 0.0, gravity),
        attitude_rate(body.attitude, body.spin),
        (torque - cross(body.spin, inertia * body.spin)) * Vec(1.0 / inertia.x, 1.0 / inertia.y, 1.0 / inertia.z),
    )


@kernel
def leap(body: Body, mass: float, inertia: Vec, gravity: float, force: Vec, torque: Vec, dt: float) -> Body:
    """A step of semi-implicit Euler, which keeps springs stable."""
    rates = motion(body, mass, inertia, gravity, force, torque)
    velocity, spin = body.velocity + rates.velocity * dt, body.spin + rates.spin * dt
    return Body(body.position + velocity * dt, velocity, body.attitude + attitude_rate(body.attitude, spin) * dt, spin)


@kernel
def parting(one: Body, other: Body, apart: float, dt: float) -> Vec:
    """The change in `one`'s velocity from `other`'s that keeps two balls `apart`, with no bounce."""
    away = one.position - other.position
    normal, overlap = away * (1.0 / (norm(away) + 1e-9)), apart - norm(away)
    speed = 0.2 * overlap / dt - dot(one.velocity - other.velocity, normal)  # a fifth of the overlap goes each step
    return normal * (max(speed, 0.0) * flag(overlap > 0.0))


@kernel
def tidied(body: Body, max_spin: float) -> Body:
    """After a step: the attitude back at unit length, and the spin within what the integrator can follow."""
    return Body(body.position, body.velocity, unit(body.attitude), clip_all(body.spin, -max_spin, max_spin))
