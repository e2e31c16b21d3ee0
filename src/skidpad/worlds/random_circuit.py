"""CarRacing-v3's random circuits: a walker steers through twelve checkpoints until its path repeats."""

import math
from functools import cache

import numpy as np

from skidpad.engine.geometry import Vec2, direction, dot, norm
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, atan2, clip
from skidpad.engine.random import Stream, uniform
from skidpad.worlds.circuit import COLUMNS, LEFT, RIGHT, SPACING, TANGENT_X, TANGENT_Y, X, Y, point

MAX_TILES = 420  # the mean is 294 and the deviation 23; a longer circuit is drawn again
_CHECKPOINTS = 12
ROWS = MAX_TILES + _CHECKPOINTS  # the checkpoints are kept after the points, as x, y and polar angle
PLAYFIELD = 2000 / 6
HALF_WIDTH = f32(40 / 6)
_ANGLE = 2
_SECTOR = f32(2 * math.pi / _CHECKPOINTS)
_OUTER_RADIUS = f32(225)


@kernel
def draw_circuit(points: np.ndarray, stream: Stream) -> int:
    """Fill `points`, which has `ROWS` rows, and return the number of tiles."""
    tiles = 0
    while not tiles:
        for c in range(_CHECKPOINTS):
            _place_checkpoint(points[MAX_TILES:], c, uniform(stream, 0.0, 1.0), uniform(stream, 0.0, 1.0))
        tiles = _walk(points[MAX_TILES:], points)
    return tiles


@cache
def seeded_circuit(seed: int) -> np.ndarray:
    """The circuit that Gymnasium's CarRacing-v3 draws at `reset(seed=seed)`."""
    random, points, tiles = np.random.default_rng(seed), np.zeros((ROWS, len(COLUMNS)), np.float32), 0
    while not tiles:
        for c in range(_CHECKPOINTS):
            _place_checkpoint(points[MAX_TILES:], c, *random.random(2))
        tiles = _walk(points[MAX_TILES:], points)
    return points[:tiles]


@kernel
def _place_checkpoint(checkpoints: np.ndarray, c: int, angle_draw: float, radius_draw: float) -> None:
    pinned = c == 0 or c == _CHECKPOINTS - 1  # the start straight
    angle = _SECTOR * (f32(c) if pinned else f32(c) + angle_draw)
    radius = _OUTER_RADIUS if pinned else 50.0 + 100.0 * radius_draw
    checkpoints[c, X], checkpoints[c, Y] = direction(angle) * radius
    checkpoints[c, _ANGLE] = angle


@kernel
def _walk(checkpoints: np.ndarray, points: np.ndarray) -> int:
    """Record the walker's fifth loop. Returns its tiles, or 0 if it does not close."""
    position, heading = Vec2(_OUTER_RADIUS, 0.0), 0.5 * PI
    target, loops, tiles, before_line = 0, 0, 0, False
    for _ in range(2500):
        angle = atan2(position.y, position.x)
        on_start_straight = -_SECTOR < angle <= 0.0
        if on_start_straight:
            target = 0
        else:
            while target < _CHECKPOINTS - 1 and checkpoints[target, _ANGLE] < (
                angle if angle > 0.0 else angle + 2.0 * PI
            ):
                target += 1
        if before_line and angle > -0.5 * _SECTOR:
            loops += 1
        before_line = on_start_straight and angle <= -0.5 * _SECTOR
        if loops == 5:
            return tiles - 1 if tiles > 2 and _closes(points, tiles - 2) else 0

        forward = direction(heading)
        leftward = dot(point(checkpoints, target) - position, Vec2(-forward.y, forward.x))
        swerve = clip(0.006 * leftward, -0.31, 0.31) if abs(leftward) > 0.05 else 0.0
        position = position + forward * SPACING
        if loops == 4:
            if tiles == MAX_TILES:
                return 0
            points[tiles, X], points[tiles, Y] = position
            points[tiles, TANGENT_X], points[tiles, TANGENT_Y] = direction(heading + 0.5 * swerve)
            points[tiles, LEFT] = points[tiles, RIGHT] = HALF_WIDTH
            tiles += 1
        heading += swerve
    return 0


@kernel
def _closes(points: np.ndarray, last: int) -> bool:
    return norm((point(points, 0) - point(points, last)) * Vec2(points[0, TANGENT_Y], points[0, TANGENT_X])) <= SPACING
