"""A quadrotor in an X frame, with rotor lag and limits. SI units; the body's x is forward, y left, z up."""

import math

from skidpad.engine.geometry import Quat, Vec, attitude_rate, cross, matrix, unit
from skidpad.engine.integrators import rk4
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip
from skidpad.engine.trees import Tree, leafwise, total

GRAVITY = f32(9.81)
MAX_SPIN = f32(50)  # rad/s, on each axis

_clip_all = leafwise(clip)


class Airframe(Tree):
    mass: float  # kg
    arm: float  # m, from the centre to a rotor
    inertia: Vec  # kg m^2
    thrust_coefficient: float  # N / (rad/s)^2
    torque_coefficient: float  # N m / (rad/s)^2
    rotor_lag: float  # s
    max_rotor_speed: float  # rad/s
    drag: float  # N / (m/s)


# The figures of flybots 2.0.0's presets.
AIRFRAMES = {
    "racing_250": Airframe(1.5, 0.175, Vec(0.0082, 0.0082, 0.0148), 8.55e-6, 1.36e-7, 0.02, 1100.0, 0.1),
    "crazyflie": Airframe(0.027, 0.046, Vec(1.66e-5, 1.66e-5, 2.96e-5), 2.55e-8, 7.94e-10, 0.02, 2500.0, 0.01),
    "dji_mini": Airframe(0.249, 0.11, Vec(6.5e-4, 6.5e-4, 1.2e-3), 4.6e-7, 1.47e-8, 0.025, 1800.0, 0.03),
    "dji_matrice": Airframe(3.6, 0.32, Vec(0.045, 0.045, 0.08), 3e-5, 5e-7, 0.03, 800.0, 0.15),
}


class Body(Tree):
    position: Vec
    velocity: Vec  # in the world's frame
    attitude: Quat
    spin: Vec  # in the body's frame


class Rotors(Tree):
    """One figure for each rotor. The first and third spin one way, the others the other."""

    rear_left: float
    rear_right: float
    front_right: float
    front_left: float


class Quadrotor(Tree):
    body: Body
    rotors: Rotors  # rad/s


class Wrench(Tree):
    thrust: float  # N, along the body's z
    torque: Vec  # N m


@kernel
def wanted_speeds(frame: Airframe, wrench: Wrench) -> Rotors:
    """The rotor speeds that make `wrench`, each within its limits."""
    per_lever, per_twist = 1.0 / _lever(frame), frame.thrust_coefficient / frame.torque_coefficient
    lift, (roll, pitch, yaw) = wrench.thrust, wrench.torque * Vec(per_lever, per_lever, per_twist)
    forces = Rotors(
        lift + roll + pitch - yaw, lift - roll + pitch + yaw, lift - roll - pitch - yaw, lift + roll - pitch + yaw
    )
    squares = forces * (0.25 / frame.thrust_coefficient)
    return _sqrt_all(_clip_all(squares, 0.0, frame.max_rotor_speed * frame.max_rotor_speed))


@kernel
def hover_speeds(frame: Airframe) -> Rotors:
    return wanted_speeds(frame, Wrench(frame.mass * GRAVITY, Vec(0.0, 0.0, 0.0)))


@kernel
def advance(frame: Airframe, craft: Quadrotor, wanted: Rotors, dt: float) -> Quadrotor:
    rotors = craft.rotors + (wanted - craft.rotors) * (dt / (frame.rotor_lag + dt))
    body = _integrate(frame, craft.body, _wrench(frame, rotors), dt)
    spin = _clip_all(body.spin, -MAX_SPIN, MAX_SPIN)
    return Quadrotor(Body(body.position, body.velocity, unit(body.attitude), spin), rotors)


@kernel
def _lever(frame: Airframe) -> float:
    return frame.arm * 0.5**0.5


@kernel
def _wrench(frame: Airframe, rotors: Rotors) -> Wrench:
    a, b, c, d = squares = rotors * rotors
    arm = _lever(frame) * frame.thrust_coefficient
    torque = Vec(arm * (a - b - c + d), arm * (a + b - c - d), frame.torque_coefficient * (b + d - a - c))
    return Wrench(frame.thrust_coefficient * total(squares), torque)


@kernel
def _rates(frame: Airframe, body: Body, wrench: Wrench) -> Body:
    r, inertia = matrix(body.attitude), frame.inertia
    force = Vec(r.x.z, r.y.z, r.z.z) * wrench.thrust - frame.drag * body.velocity
    torque = wrench.torque - cross(body.spin, inertia * body.spin)
    return Body(
        body.velocity,
        force * (1.0 / frame.mass) - Vec(0.0, 0.0, GRAVITY),
        attitude_rate(body.attitude, body.spin),
        torque * Vec(1.0 / inertia.x, 1.0 / inertia.y, 1.0 / inertia.z),
    )


_integrate = rk4(_rates)
_sqrt_all = leafwise(math.sqrt)
