"""How a circuit and a car look."""

import numpy as np

from skidpad.engine.geometry import direction
from skidpad.vehicles.car import ORIGIN, WHEEL_HALF_WIDTH, WHEEL_RADIUS, WHEELS_X, WHEELS_Y, Car
from skidpad.worlds.circuit import LEFT, RIGHT, TANGENT_X, TANGENT_Y, X, Y
from skidpad.worlds.scene import Shape, circle

GRASS = (116, 178, 104)

# The left half of CarRacing's hull, from the nose back, about the hull's origin.
_HALF_HULL = np.array(
    [
        *[(2.6, 1.2), (2.2, 1.2), (2.2, 0.31), (0.4, 0.4), (0.4, 0.5), (-0.2, 1.0)],
        *[(-0.8, 1.0), (-1.8, 0.4), (-1.8, 1.0), (-2.4, 1.0)],
    ]
)
_HULL = np.concatenate([_HALF_HULL, _HALF_HULL[::-1] * (1, -1)]) + np.array([ORIGIN, 0])
_WHEEL = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)]) * (WHEEL_RADIUS, WHEEL_HALF_WIDTH)


def circuit_shapes(points: np.ndarray, pit_radius: float) -> list[Shape]:
    centres, leftward = points[:, [X, Y]], points[:, [TANGENT_Y, TANGENT_X]] * (-1, 1)
    left, right = centres + leftward * points[:, [LEFT]], centres - leftward * points[:, [RIGHT]]
    tiles = np.stack([left, right, np.roll(right, 1, axis=0), np.roll(left, 1, axis=0)], axis=1)
    return [
        Shape(tiles, (100, 102, 108)),
        Shape(circle(centres[0], pit_radius), (250, 200, 40), width=2),
        Shape([left[0], right[0]], (255, 255, 255), width=4),
    ]


def car_shapes(car: Car) -> list[Shape]:
    angles = (car.steer, car.steer, 0.0, 0.0)
    wheels = [_turned(_WHEEL, *direction(angle)) + at for angle, *at in zip(angles, WHEELS_X, WHEELS_Y, strict=True)]
    position = np.array(car.position)
    return [
        Shape(position + _turned(np.array(wheels), *car.heading), (20, 20, 20)),
        Shape(position + _turned(_HULL, *car.heading), (204, 20, 20)),
    ]


def _turned(points: np.ndarray, cosine: float, sine: float) -> np.ndarray:
    return points @ np.array([(cosine, sine), (-sine, cosine)])
