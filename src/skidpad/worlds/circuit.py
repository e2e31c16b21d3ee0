"""Circuits, and where a car is on one.

A circuit is an array with a row for each point of its closed centre line, about `SPACING` apart.
Point 0 is the start line. The road between two points is a tile.
"""

import math

import numpy as np

from skidpad.engine.geometry import Vec2, dot, norm, turn, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import flag, index, nearest_whole
from skidpad.engine.prefetch import prefetch
from skidpad.engine.trees import Tree

COLUMNS = X, Y, TANGENT_X, TANGENT_Y, LEFT, RIGHT = range(6)  # the last two are distances to the road's edges
SPACING = f32(3.5)
_WINDOW = 8  # tiles that a car can gain or lose at once, which bounds a cut corner
_FETCHED = 20  # pairs of points, each of which lies within a line of the cache or two
_REACH = f32(12)  # from further than this beyond the edge, a car makes no progress
_LONGEST_TILE = f32(11)  # the seam of a random circuit


class Circuit(Tree):
    row: float  # in the batch's array of circuits
    tiles: float
    length: float
    turning: float  # radians, to either side, in a lap
    start: Vec2


class Place(Tree):
    """Where a car is, relative to the centre-line point that it is following."""

    tile: float  # that point, counted on through the laps, and negative behind the start
    passed: float  # the last point that the car has driven past
    offset: float  # to the left of the centre line
    tangent: Vec2
    left: float
    right: float


class Road(Tree):
    """One circuit's points. (Compiled code may return a view of an array only inside a tuple.)"""

    points: np.ndarray


@kernel
def survey(circuits: np.ndarray, row: int, tiles: int) -> Circuit:
    road, length, turning = Road(circuits[row, :tiles]), 0.0, 0.0
    for i in range(tiles):
        length += norm(centre(road, f32(i + 1)) - centre(road, f32(i)))
        turning += norm(tangent(road, f32(i + 1)) - tangent(road, f32(i)))
    return Circuit(f32(row), f32(tiles), length, turning, centre(road, 0.0))


@kernel
def road_of(circuits: np.ndarray, circuit: Circuit) -> Road:
    """Never empty and never out of bounds, whatever a diverged state holds."""
    return Road(circuits[index(circuit.row, len(circuits)), : 1 + index(circuit.tiles - 1.0, circuits.shape[1])])


@kernel
def point(points: np.ndarray, i: int) -> Vec2:
    return Vec2(points[i, X], points[i, Y])


@kernel
def centre(road: Road, tile: float) -> Vec2:
    return point(road.points, _wrap(road, tile))


@kernel
def tangent(road: Road, tile: float) -> Vec2:
    i = _wrap(road, tile)
    return Vec2(road.points[i, TANGENT_X], road.points[i, TANGENT_Y])


@kernel
def edge(road: Road, tile: float, side: float, beyond: float) -> Vec2:
    """A point `beyond` the road's left edge, for a `side` of 1, or its right, for -1."""
    reach = road.points[_wrap(road, tile), LEFT if side > 0.0 else RIGHT] + beyond
    return centre(road, tile) + turn(tangent(road, tile), Vec2(0.0, side * reach))


@kernel
def locate(road: Road, tile: float, position: Vec2) -> Place:
    """Follow a car on from `tile`. Only nearby tiles count, so a crossover or a dash over the infield gains nothing."""
    i, best, best_step = _wrap(road, tile - f32(_WINDOW)), f32(math.inf), 0
    for step in range(-_WINDOW, _WINDOW + 1):
        gap = position - point(road.points, i)
        if dot(gap, gap) < best:
            best, best_step = dot(gap, gap), step
        i = i + 1 if i + 1 < len(road.points) else 0
    nearest = _place(road, tile + f32(best_step), position)
    return nearest if beyond_edge(nearest) <= _REACH else _place(road, tile, position)


@kernel
def fetch_ahead(road: Road, tile: float) -> None:
    """The points that `locate` and a driver are about to read."""
    i = _wrap(road, tile - f32(_WINDOW))
    for _ in range(_FETCHED):
        prefetch(road.points, i)
        i = i + 2 if i + 2 < len(road.points) else 0


@kernel
def beyond_edge(place: Place) -> float:
    """Negative on the road."""
    return max(place.offset - place.left, -place.offset - place.right)


@kernel
def _wrap(road: Road, tile: float) -> int:
    """The row of a tile that is counted on through the laps."""
    tiles = f32(len(road.points))
    return index(tile - tiles * nearest_whole((tile + 0.5) / tiles - 0.5), len(road.points))


@kernel
def _place(road: Road, tile: float, position: Vec2) -> Place:
    forward, row = tangent(road, tile), road.points[_wrap(road, tile)]
    along, across = unturn(forward, position - centre(road, tile))
    # Straight on past the tile is off the road too.
    offset = math.copysign(norm(Vec2(max(abs(along) - 0.5 * _LONGEST_TILE, 0.0), across)), across)
    return Place(tile, tile - flag(along < -1e-3), offset, forward, row[LEFT], row[RIGHT])
