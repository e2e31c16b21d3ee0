"""How a circuit and a car look in videos and figures."""

import numpy as np

from skidpad.engine.geometry import direction
from skidpad.vehicles.car import HULL, ORIGIN, WHEEL_HALF_WIDTH, WHEEL_RADIUS, WHEELS_X, WHEELS_Y, Car
from skidpad.worlds.circuit import LEFT, RIGHT, TANGENT_X, TANGENT_Y, Road, X, Y
from skidpad.worlds.scene import Shape, circle

GRASS = (116, 178, 104)

_HULL = HULL[:, [(0, 1), (2, 3), (2, 3), (0, 1)]] * np.array([(1, 1), (1, 1), (1, -1), (1, -1)]) + np.array([ORIGIN, 0])
_WHEEL = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)]) * (WHEEL_RADIUS, WHEEL_HALF_WIDTH)


def circuit_shapes(road: Road, pit_radius: float) -> list[Shape]:
    points = road.points
    centres, leftward = points[:, [X, Y]], points[:, [TANGENT_Y, TANGENT_X]] * (-1, 1)

    def tiles(margin: float) -> np.ndarray:
        left = centres + leftward * (points[:, [LEFT]] + margin)
        right = centres - leftward * (points[:, [RIGHT]] + margin)
        return np.stack([left, right, np.roll(right, 1, axis=0), np.roll(left, 1, axis=0)], axis=1)

    verge, asphalt = tiles(0.7), tiles(0)
    return [
        Shape(verge[::2], (238, 238, 238)),
        Shape(verge[1::2], (200, 70, 60)),
        Shape(asphalt, (100, 102, 108)),
        *([Shape(circle(centres[0], pit_radius), (250, 200, 40), width=2)] if pit_radius else []),
        Shape(asphalt[0, :2], (255, 255, 255), width=4),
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
