"""CarRacing-v3's car, as one rigid body on four spinning wheels.

Lengths are CarRacing's world units. The body's x is forward and its y is left. The figures and
the order of a step are those of Gymnasium 1.4.0; Box2D's five jointed bodies are summed into one.
"""

import math

import numpy as np

from skidpad.engine.geometry import Vec2, direction, dot, norm, turn, unit, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip
from skidpad.engine.trees import Tree

DT = f32(0.02)
MASS, YAW_INERTIA = f32(7.302), f32(19.17)
ORIGIN = f32(0.0805)  # how far the hull's origin lies ahead of the centre of mass
FRONT, REAR, HALF_TRACK = f32(1.6 + ORIGIN), f32(-1.64 + ORIGIN), f32(1.1)
WHEEL_RADIUS, WHEEL_HALF_WIDTH, WHEEL_INERTIA = f32(0.54), f32(0.28), f32(1.6)
POWER = f32(40_000)  # for each rear wheel
SLIP_STIFFNESS = f32(82)  # force for each unit of sliding speed
ROAD_GRIP, GRASS_GRIP = f32(400), f32(240)  # the most force that one wheel can give
MAX_STEER, MAX_STEER_RATE = f32(0.4), f32(3)
_STOP_PLAY = f32(math.radians(2))  # Box2D lets a joint rest this far past its stop
MAX_SPEED = f32(100)  # Box2D moves a body 2 units a step at most

FIGURES = {
    "race_car": {
        "mass": round(float(MASS), 3),
        "yaw_inertia": round(float(YAW_INERTIA), 2),
        "power": float(POWER),
        "road_grip": float(ROAD_GRIP),
    }
}
SOURCES = {"race_car": {"Gymnasium 1.4.0's CarRacing-v3, in its units": "*"}}

# The hull's outline as trapezia about its origin: the front's x and half-width, then the back's.
HULL = np.array(
    [
        (2.6, 1.2, 2.2, 1.2),
        (2.4, 0.3, 0.4, 0.4),
        (0.4, 0.5, -0.2, 1.0),
        (-0.2, 1.0, -0.8, 1.0),
        (-0.8, 1.0, -1.8, 0.4),
        (-1.8, 1.0, -2.4, 1.0),
    ],
    np.float32,
)


class Controls(Tree):
    steer: float  # -1 to 1, positive to the right; the wheels lock at 0.4
    gas: float  # 0 to 1
    brake: float  # 0 to 1; from 0.9 the wheels lock


class Wheels(Tree):
    front_left: float
    front_right: float
    rear_left: float
    rear_right: float


class Car(Tree):
    position: Vec2  # of the centre of mass
    heading: Vec2  # a unit vector
    velocity: Vec2
    yaw_rate: float
    steer: float  # the front wheels' angle, positive to the left
    gas: float
    spins: Wheels  # rad/s


WHEELS_X, WHEELS_Y = Wheels(FRONT, FRONT, REAR, REAR), Wheels(HALF_TRACK, -HALF_TRACK, HALF_TRACK, -HALF_TRACK)


@kernel
def at_rest(position: Vec2, heading: Vec2) -> Car:
    return Car(position, heading, Vec2(0.0, 0.0), 0.0, 0.0, 0.0, Wheels(0.0, 0.0, 0.0, 0.0))


@kernel
def wheelspin(car: Car) -> float:
    """How much faster the rear tires' tread moves than the car."""
    return 0.5 * (car.spins.rear_left + car.spins.rear_right) * WHEEL_RADIUS - dot(car.heading, car.velocity)


@kernel
def advance(car: Car, controls: Controls, grip: Wheels, heft: float = 1.0) -> Car:
    """One step of `DT`, with each wheel's force limited to its `grip`, and `heft` times the usual mass and inertia."""
    gas, brake = min(controls.gas, car.gas + 0.1), controls.brake
    motion, steered, straight = unturn(car.heading, car.velocity), direction(car.steer), Vec2(1.0, 0.0)
    spin, yaw = car.spins, car.yaw_rate
    a = _wheel(motion, yaw, Vec2(FRONT, HALF_TRACK), steered, spin.front_left, 0.0, brake, grip.front_left)
    b = _wheel(motion, yaw, Vec2(FRONT, -HALF_TRACK), steered, spin.front_right, 0.0, brake, grip.front_right)
    c = _wheel(motion, yaw, Vec2(REAR, HALF_TRACK), straight, spin.rear_left, gas, brake, grip.rear_left)
    d = _wheel(motion, yaw, Vec2(REAR, -HALF_TRACK), straight, spin.rear_right, gas, brake, grip.rear_right)
    wheels = (a + b + c + d) * (1.0 / heft)

    velocity = car.velocity + turn(car.heading, wheels.force) * (DT / MASS)
    velocity = velocity * (MAX_SPEED / max(norm(velocity), MAX_SPEED))
    yaw_rate = yaw + wheels.torque * (DT / YAW_INERTIA)
    steer = car.steer + clip(-controls.steer - car.steer, -MAX_STEER_RATE * DT, MAX_STEER_RATE * DT)
    at_stop = (abs(car.steer) >= MAX_STEER) & (abs(steer) > abs(car.steer))
    return Car(
        car.position + velocity * DT,
        unit(turn(car.heading, direction(yaw_rate * DT))),
        velocity,
        yaw_rate,
        car.steer if at_stop else clip(steer, -MAX_STEER - _STOP_PLAY, MAX_STEER + _STOP_PLAY),
        gas,
        Wheels(a.spin, b.spin, c.spin, d.spin),
    )


class _Contact(Tree):
    force: Vec2  # on the body, in its frame
    torque: float
    spin: float  # the wheel's, after the step


@kernel
def _wheel(
    motion: Vec2, yaw_rate: float, at: Vec2, facing: Vec2, spin: float, gas: float, brake: float, grip: float
) -> _Contact:
    spin += DT * POWER / WHEEL_INERTIA * gas / (abs(spin) + 5.0)
    spin = 0.0 if brake >= 0.9 else math.copysign(max(abs(spin) - 15.0 * brake, 0.0), spin)
    travel = unturn(facing, motion + Vec2(-at.y, at.x) * yaw_rate)
    wanted = (Vec2(spin * WHEEL_RADIUS, 0.0) - travel) * SLIP_STIFFNESS
    traction = wanted * (grip / max(norm(wanted), grip))
    force = turn(facing, traction)
    return _Contact(force, at.x * force.y - at.y * force.x, spin - DT * WHEEL_RADIUS / WHEEL_INERTIA * traction.x)
