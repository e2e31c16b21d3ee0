"""A quadrotor in an X frame, with rotor lag and limits."""

import math

from skidpad.common.errors import InputError
from skidpad.engine.geometry import Vec, cross, matrix, norm, to_body, unit
from skidpad.engine.integrators import rk4
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip, clip_all
from skidpad.engine.trees import Tree, leafwise, total
from skidpad.vehicles.body import Body, motion, tidied
from skidpad.vehicles.presets import preset

GRAVITY = f32(9.81)
MAX_SPIN = f32(50)  # rad/s, on each axis


class Airframe(Tree):
    mass: float  # kg
    arm: float  # m, from the centre to a rotor
    inertia: Vec  # kg m^2
    thrust_coefficient: float  # N / (rad/s)^2
    torque_coefficient: float  # N m / (rad/s)^2
    rotor_lag: float  # s
    max_rotor_speed: float  # rad/s
    drag: float  # N / (m/s)


AIRFRAMES = {
    "racing_250": Airframe(1.5, 0.175, Vec(0.0082, 0.0082, 0.0148), 8.55e-6, 1.36e-7, 0.02, 1100.0, 0.1),
    "crazyflie": Airframe(0.027, 0.046, Vec(1.66e-5, 1.66e-5, 2.96e-5), 2.55e-8, 7.94e-10, 0.02, 2500.0, 0.01),
    "dji_mini": Airframe(0.249, 0.11, Vec(6.5e-4, 6.5e-4, 1.2e-3), 4.6e-7, 1.47e-8, 0.025, 1800.0, 0.03),
    "dji_matrice": Airframe(3.6, 0.32, Vec(0.045, 0.045, 0.08), 3e-5, 5e-7, 0.03, 800.0, 0.15),
    # Ingenuity's mass is NASA's 1.8 kg, and the rest is estimated. Its two coaxial rotors and their swashplates
    # are stood in for by four rotors with about the same reach: half as much thrust again as it weighs on Mars.
    "ingenuity": Airframe(1.8, 0.3, Vec(0.029, 0.029, 0.012), 3.66e-5, 2.6e-6, 0.03, 262.0, 0.15),
}
SOURCES = {name: {"flybots 2.0.0": "*"} for name in AIRFRAMES} | {"ingenuity": {"NASA, approximate": "mass"}}


def airframe(robot: str, gravity: float) -> Airframe:
    """A preset, or the one in a file; refused if it cannot lift itself with something to spare."""
    frame = preset(robot, AIRFRAMES, signed=("drag", "rotor_lag"))
    if min(frame.drag, frame.rotor_lag) < 0:
        raise InputError(f"{robot} cannot have a negative drag or rotor_lag")
    thrust, weight = 4 * frame.thrust_coefficient * frame.max_rotor_speed**2, frame.mass * gravity
    if thrust < 1.05 * weight:
        raise InputError(f"{robot} cannot fly here: its rotors give {thrust:.3g} N, and it weighs {weight:.3g} N")
    return frame


class Rotors(Tree):
    """One figure for each rotor. The first and third spin one way, the others the other."""

    rear_left: float
    rear_right: float
    front_right: float
    front_left: float


class Quadrotor(Tree):
    body: Body
    rotors: Rotors  # rad/s
    heft: float = 1.0  # its mass and inertia, as a multiple of the airframe's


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
    return _sqrt_all(clip_all(squares, 0.0, frame.max_rotor_speed * frame.max_rotor_speed))


@kernel
def hover_speeds(frame: Airframe, gravity: float) -> Rotors:
    return wanted_speeds(frame, Wrench(frame.mass * gravity, Vec(0.0, 0.0, 0.0)))


@kernel
def advance(frame: Airframe, craft: Quadrotor, wanted: Rotors, gravity: float, wind: Vec, dt: float) -> Quadrotor:
    rotors = craft.rotors + (wanted - craft.rotors) * (dt / (frame.rotor_lag + dt))
    lightness = 1.0 / craft.heft
    body = _integrate(
        frame, craft.body, (_wrench(frame, rotors) * lightness, frame.drag * lightness, gravity, wind), dt
    )
    return Quadrotor(tidied(body, MAX_SPIN), rotors, craft.heft)


@kernel
def within(acceleration: Vec, sideways: float, upward: float) -> Vec:
    level = Vec(acceleration.x, acceleration.y, 0.0)
    return level * (sideways / max(norm(level), sideways)) + Vec(0.0, 0.0, clip(acceleration.z, -upward, upward))


@kernel
def point_thrust(body: Body, wanted: Vec, turn_rate: float) -> tuple[float, Vec]:
    """An attitude loop. For a `wanted` thrust vector over mass: its size, and the angular acceleration, to ask for."""
    r = matrix(body.attitude)
    error = cross(Vec(0.0, 0.0, 1.0), to_body(r, unit(wanted)))
    return wanted.z / max(r.z.z, 0.5), 60.0 * error + 13.0 * (Vec(0.0, 0.0, turn_rate) - body.spin)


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
def _rates(frame: Airframe, body: Body, inputs: tuple[Wrench, float, float, Vec]) -> Body:
    (wrench, drag, gravity, wind), r = inputs, matrix(body.attitude)
    force = Vec(r.x.z, r.y.z, r.z.z) * wrench.thrust - drag * (body.velocity - wind)
    return motion(body, frame.mass, frame.inertia, gravity, force, wrench.torque)


_integrate = rk4(_rates)
_sqrt_all = leafwise(math.sqrt)
