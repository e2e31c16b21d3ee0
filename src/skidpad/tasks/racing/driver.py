"""The scripted driver: pure pursuit along a smoothed centre line, at the speed that the bends ahead allow."""

import math

from skidpad.engine.geometry import Vec2, dot, norm, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import atan2, clip
from skidpad.vehicles.car import FRONT, MASS, REAR, ROAD_GRIP, Car, Controls, wheelspin
from skidpad.worlds.circuit import SPACING, Road, centre, tangent

_TRACTION = f32(4 * ROAD_GRIP / MASS)  # the acceleration that four wheels can give, at a grip of 1
_CORNERING, _BRAKING = f32(0.8), f32(0.4)  # the shares of that which the driver plans to use
_TILES_AHEAD = 40


@kernel
def drive(road: Road, tile: float, car: Car, grip: float, speed_limit: float) -> Controls:
    """The gains come from a search for the quickest laps that keep to the road, on fresh and worn tires."""
    motion = unturn(car.heading, car.velocity)
    speed = norm(motion)
    aim = unturn(car.heading, _line(road, tile + 4.0 + 0.1 * speed / SPACING) - car.position)
    curvature = 2.0 * aim.y / dot(aim, aim)
    steer = 1.5 * atan2((FRONT - REAR) * curvature, 1.0) + 0.025 * (curvature * speed - car.yaw_rate)

    excess = speed - min(speed_limit, _safe_speed(road, tile, grip))
    spare_traction = 1.7 * grip - 0.12 * wheelspin(car) - 1.3 * abs(car.yaw_rate) * speed / _TRACTION
    gas = clip(-0.25 * excess, 0.0, 1.0) * clip(spare_traction, 0.0, 1.0)
    return Controls(-steer, gas, brake_for(excess, grip))


@kernel
def brake_for(excess_speed: float, grip: float) -> float:
    return clip(0.045 * excess_speed, 0.0, 0.7 * grip)


@kernel
def approach_speed(final: float, distance: float, grip: float) -> float:
    """The speed from which the car slows to `final` in `distance`."""
    return math.sqrt(final * final + 2.0 * _BRAKING * _TRACTION * grip * max(distance, 0.0))


@kernel
def _line(road: Road, tile: float) -> Vec2:
    """The mean of five centre-line points, which cuts each apex a little."""
    mean = Vec2(0.0, 0.0)
    for step in range(-2, 3):
        mean = mean + 0.2 * centre(road, tile + f32(step))
    return mean


@kernel
def _safe_speed(road: Road, tile: float, grip: float) -> float:
    """The most from which the car can still brake for every bend ahead."""
    safe = f32(math.inf)
    for step in range(_TILES_AHEAD):
        ahead = tile + f32(step)
        radius = 5.0 * SPACING / (norm(tangent(road, ahead + 3.0) - tangent(road, ahead - 2.0)) + 1e-6)
        cornering = math.sqrt(_CORNERING * _TRACTION * grip * radius)
        safe = min(safe, approach_speed(cornering, SPACING * (f32(step) - 0.5), grip))
    return safe
