"""A fixed-wing aircraft that can stall, in the form of Beard and McLain's *Small Unmanned Aircraft* (2012).

Coefficients are in their axes: forward, right, down.
"""

import math

from skidpad.engine.geometry import Vec, Vec2, dot, matrix, norm, to_body, to_world
from skidpad.engine.integrators import rk4
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, atan2, exp
from skidpad.engine.trees import Tree
from skidpad.vehicles.body import Body, motion, tidied

GRAVITY = f32(9.81)
MAX_SPIN = f32(20)  # rad/s, on each axis
MAX_SURFACE = f32(math.radians(30))
_FLIP = Vec(f32(1), f32(-1), f32(-1))  # between forward-left-up and forward-right-down


class Longitudinal(Tree):
    """A coefficient's constant part, and its slopes."""

    zero: float
    alpha: float
    pitch_rate: float
    elevator: float


class Lateral(Tree):
    sideslip: float
    roll_rate: float
    yaw_rate: float
    aileron: float
    rudder: float


class Drag(Tree):
    zero: float
    alpha_squared: float
    elevator: float


class Wing(Tree):
    mass: float  # kg
    inertia: Vec  # kg m^2
    area: float  # m^2
    span: float  # m
    chord: float  # m
    air_density: float  # kg/m^3
    propeller_area: float  # m^2
    motor_speed: float  # m/s, of the air that leaves the propeller at full throttle
    cruise_speed: float  # m/s
    stall_angle: float  # rad
    stall_sharpness: float
    span_efficiency: float
    lift: Longitudinal
    drag: Drag
    pitch: Longitudinal
    side: Lateral
    roll: Lateral
    yaw: Lateral


SIGNED = ("lift", "drag", "pitch", "side", "roll", "yaw")

_AEROSONDE_LIFT, _AEROSONDE_SIDE = Longitudinal(0.23, 5.61, 7.95, 0.13), Lateral(-0.98, 0.0, 0.0, 0.075, 0.19)
_AEROSONDE_ROLL, _AEROSONDE_YAW = (
    Lateral(-0.13, -0.51, 0.25, 0.17, 0.0024),
    Lateral(0.073, -0.069, -0.095, -0.011, -0.069),
)
# fmt: off
WINGS = {
    "skywalker_x8": Wing(
        3.364, Vec(0.335, 0.144, 0.4), 0.75, 2.1, 0.3571, 1.225, 0.0314, 40.0, 18.0, 0.3, 50.0, 0.85,
        Longitudinal(0.0867, 4.02, 3.87, 0.278), Drag(0.0197, 0.0791, 0.0633),
        Longitudinal(0.0227, -0.583, -1.34, -0.271), Lateral(-0.224, 0.0, 0.0, 0.075, 0.0),
        Lateral(-0.0849, -0.4042, 0.0555, 0.12, 0.0),
        # The real X8 has no rudder, which would leave an action dead. This one has small drag rudders (estimated).
        Lateral(0.0283, -0.0575, -0.0089, -0.00339, -0.004),
    ),
    "aerosonde": Wing(
        13.5, Vec(0.8244, 1.135, 1.759), 0.55, 2.8956, 0.18994, 1.2682, 0.2027, 80.0, 35.0, 0.47, 50.0, 0.9,
        _AEROSONDE_LIFT, Drag(0.043, 0.03, 0.0135), Longitudinal(0.0135, -2.74, -38.21, -0.99),
        _AEROSONDE_SIDE, _AEROSONDE_ROLL, _AEROSONDE_YAW,
    ),
    "mini_trainer": Wing(
        0.6, Vec(0.0075, 0.009, 0.014), 0.18, 1.0, 0.18, 1.225, 0.0122, 22.0, 12.0, 0.35, 25.0, 0.8,
        Longitudinal(0.28, 4.6, 6.5, 0.22), Drag(0.055, 0.05, 0.0135), Longitudinal(0.02, -1.8, -20.0, -0.75),
        _AEROSONDE_SIDE, Lateral(-0.13, -0.45, 0.25, 0.2, 0.0024), Lateral(0.09, -0.069, -0.12, -0.011, -0.08),
    ),
    "cargo_uav": Wing(
        25.0, Vec(2.5, 3.2, 5.0), 1.2, 4.0, 0.3, 1.225, 0.32, 75.0, 32.0, 0.47, 50.0, 0.9,
        _AEROSONDE_LIFT, Drag(0.05, 0.03, 0.0135), Longitudinal(0.0135, -2.2, -32.0, -0.99),
        _AEROSONDE_SIDE, _AEROSONDE_ROLL, _AEROSONDE_YAW,
    ),
}
# fmt: on
SOURCES = {name: {"estimated by flybots 2.0.0": "*"} for name in WINGS} | {
    "aerosonde": {"Beard and McLain, through flybots 2.0.0": "*"},
    "skywalker_x8": {"estimated": "yaw.rudder", "estimated by flybots 2.0.0": "*"},
}


class Surfaces(Tree):
    elevator: float  # rad; positive lowers the nose
    aileron: float  # rad; positive rolls right
    rudder: float  # rad; positive yaws left
    throttle: float  # 0 to 1


class Flow(Tree):
    speed: float
    alpha: float  # the angle of attack
    sideslip: float
    stream: Vec2  # the cosine and sine of alpha


class Loads(Tree):
    """In the body's frame, without gravity."""

    force: Vec
    torque: Vec


@kernel
def airflow(body: Body, wind: Vec) -> Flow:
    u, v, w = air = to_body(matrix(body.attitude), body.velocity - wind) * _FLIP
    level = norm(Vec2(u, w)) + 1e-6
    return Flow(norm(air), atan2(w, u), atan2(v, level), Vec2(u, w) * (1.0 / level))


@kernel
def loads(wing: Wing, flow: Flow, spin: Vec, surfaces: Surfaces) -> Loads:
    alpha, (cosine, sine) = flow.alpha, flow.stream
    lengths = Vec(wing.span, wing.chord, wing.span)
    p, q, r = spin * _FLIP * lengths * (0.5 / (flow.speed + 1e-6))

    attached, stall = wing.lift.zero + wing.lift.alpha * alpha, _separation(wing, alpha)
    flat_plate = 2.0 * abs(sine) * sine * cosine
    lift = (
        attached + stall * (flat_plate - attached) + wing.lift.pitch_rate * q + wing.lift.elevator * surfaces.elevator
    )
    induced = attached * attached * (wing.area / (PI * wing.span_efficiency * wing.span * wing.span))
    drag = induced + dot(wing.drag, Drag(1.0, alpha * alpha, abs(surfaces.elevator)))
    lateral = Lateral(flow.sideslip, p, r, surfaces.aileron, surfaces.rudder)

    pressure = 0.5 * wing.air_density * wing.area * flow.speed * flow.speed
    force = Vec(lift * sine - drag * cosine, dot(wing.side, lateral), -lift * cosine - drag * sine) * pressure
    pitch = dot(wing.pitch, Longitudinal(1.0, alpha, q, surfaces.elevator))
    torque = Vec(dot(wing.roll, lateral), pitch, dot(wing.yaw, lateral)) * lengths * pressure
    return Loads(force * _FLIP + Vec(thrust(wing, flow.speed, surfaces.throttle), 0.0, 0.0), torque * _FLIP)


@kernel
def thrust(wing: Wing, speed: float, throttle: float) -> float:
    """Negative when the propeller turns slower than the air comes."""
    wash = wing.motor_speed * throttle
    return 0.5 * wing.air_density * wing.propeller_area * (wash * wash - speed * speed)


@kernel
def advance(wing: Wing, body: Body, surfaces: Surfaces, wind: Vec, dt: float, heft: float = 1.0) -> Body:
    """`heft` is its mass and inertia, as a multiple of the wing's."""
    return tidied(_integrate(wing, body, (surfaces, wind, 1.0 / heft), dt), MAX_SPIN)


@kernel
def _separation(wing: Wing, alpha: float) -> float:
    """From 0 in attached flow to 1 in a stall, either way up."""
    short, past = (
        exp(-wing.stall_sharpness * (alpha - wing.stall_angle)),
        exp(wing.stall_sharpness * (alpha + wing.stall_angle)),
    )
    return (1.0 + short + past) / ((1.0 + short) * (1.0 + past))


@kernel
def _rates(wing: Wing, body: Body, inputs: tuple[Surfaces, Vec, float]) -> Body:
    force, torque = loads(wing, airflow(body, inputs[1]), body.spin, inputs[0]) * inputs[2]
    return motion(body, wing.mass, wing.inertia, GRAVITY, to_world(matrix(body.attitude), force), torque)


_integrate = rk4(_rates)
