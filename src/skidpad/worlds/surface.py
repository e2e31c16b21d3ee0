"""The ground that wheels roll on, whichever kind it is, and how a ball presses into it."""

import math
from functools import cache
from typing import Any

import numpy as np

from skidpad.engine.geometry import Vec, Vec2, level, norm, unit
from skidpad.engine.kernel import compile_entry, f32, kernel
from skidpad.engine.maths import clip, flag, index
from skidpad.engine.trees import Tree, numba_type
from skidpad.worlds.course import Edge, section, tile_at
from skidpad.worlds.terrain import Ground, Relief, Rocks, height, nearest_rock

FLAT, ROUGH, COURSE, MAPPED = range(4)
NO_MAP = np.zeros((2, 2), np.float32)
EDGE_GRIP = f32(2.4)  # times the ground's friction: grousers hook over a sharp edge. Estimated.
_PROBE = f32(0.01)  # m, over which a slope is measured


class Terrain(Tree):
    kind: int
    relief: Relief
    rocks: Rocks
    heights: np.ndarray  # a map, by (x, y), centred on the origin; its border goes on outward
    cell: float  # m between its points


class Touch(Tree):
    press: Vec  # the way that the ground pushes, as long as the ball is deep in it
    grip: float  # multiplies the friction


def rolling(max_slope: float, flat_radius: float) -> Relief:
    """Hills and craters whose steepest slope is `max_slope` rad."""
    gradient = math.tan(max_slope)
    return Relief(0.9 * gradient, 16.0, 4.0, 0.265 * gradient, flat_radius)


@kernel
def touch_flat(terrain: Terrain, ground: Ground, centre: Vec, radius: float) -> Touch:
    return Touch(Vec(0.0, 0.0, max(radius - centre.z, 0.0)), 1.0)


@kernel
def touch_rough(terrain: Terrain, ground: Ground, centre: Vec, radius: float) -> Touch:
    at, relief = level(centre), terrain.relief
    below = height(relief, ground, at)
    beside = Vec2(height(relief, ground, at + Vec2(_PROBE, 0.0)), height(relief, ground, at + Vec2(0.0, _PROBE)))
    slope = (beside - below) * (1.0 / _PROBE)
    (x, y), size = nearest_rock(terrain.rocks, ground, at)
    from_rock = Vec(x, y, centre.z - below + slope.x * x + slope.y * y)
    rock = _off_point(from_rock, radius + size) * flag(size > 0.0)
    return Touch(off_plane(centre.z - below, slope, radius) + rock, 1.0)


@kernel
def touch_course(terrain: Terrain, ground: Ground, centre: Vec, radius: float) -> Touch:
    tile = tile_at(ground, level(centre))
    here = section(tile)
    floor = off_plane(centre.z - here.height, tile.outward * here.slope, radius)
    out, _, up = _off_edge(here.inner, here.height, tile.ring, centre.z, radius) + _off_edge(
        here.outer, here.height, tile.ring, centre.z, radius
    )
    edges = Vec(tile.outward.x * out, tile.outward.y * out, up)
    return Touch(floor + edges, 1.0 + (EDGE_GRIP - 1.0) * norm(edges) / (norm(edges) + norm(floor) + 1e-9))


@kernel
def touch_map(terrain: Terrain, ground: Ground, centre: Vec, radius: float) -> Touch:
    """The slope is taken across the ball, which rides over finer detail."""
    at, east, north = level(centre), Vec2(0.5 * radius, 0.0), Vec2(0.0, 0.5 * radius)
    rise = Vec2(
        _mapped(terrain, ground, at + east) - _mapped(terrain, ground, at - east),
        _mapped(terrain, ground, at + north) - _mapped(terrain, ground, at - north),
    )
    return Touch(off_plane(centre.z - _mapped(terrain, ground, at), rise * (1.0 / radius), radius), 1.0)


@kernel
def elevation(terrain: Terrain, ground: Ground, at: Vec2) -> float:
    """Without rocks."""
    if terrain.kind == ROUGH:
        return height(terrain.relief, ground, at)
    if terrain.kind == COURSE:
        return section(tile_at(ground, at)).height
    return _mapped(terrain, ground, at)


@kernel
def touch(terrain: Terrain, ground: Ground, centre: Vec, radius: float) -> Touch:
    """Of any kind of terrain, for a pass that need not vectorise."""
    if terrain.kind == ROUGH:
        return touch_rough(terrain, ground, centre, radius)
    if terrain.kind == COURSE:
        return touch_course(terrain, ground, centre, radius)
    return touch_map(terrain, ground, centre, radius)


@kernel
def plane_under(terrain: Terrain, ground: Ground, at: Vec2) -> tuple[Vec, Vec]:
    """A point on the ground, and its normal there. Beside a step, the ground is taken to be level."""
    z = elevation(terrain, ground, at)
    beside = Vec2(
        elevation(terrain, ground, at + Vec2(_PROBE, 0.0)), elevation(terrain, ground, at + Vec2(0.0, _PROBE))
    )
    x, y = (beside - z) * -flag(norm(beside - z) < 3.0 * _PROBE)
    return Vec(at.x, at.y, z), unit(Vec(x, y, _PROBE))


def survey(terrain: Terrain, ground: Ground, places: np.ndarray) -> np.ndarray:
    """For each (x, y): the elevation, then the x, y and radius of the nearest rock."""
    flat = np.ascontiguousarray(places, np.float32).reshape(-1, 2)
    arguments = terrain, ground, flat, np.empty((len(flat), 4), np.float32)
    _compiled_survey(numba_type(arguments)).entry_point(*arguments)
    return arguments[3].reshape(*np.shape(places)[:-1], 4)


@cache
def _compiled_survey(signature: Any) -> Any:
    return compile_entry(_survey, tuple(signature))


def _survey(terrain: Terrain, ground: Ground, places: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(places)):
        at = Vec2(places[i, 0], places[i, 1])
        gap, radius = nearest_rock(terrain.rocks, ground, at)
        found[i, 0], found[i, 3] = elevation(terrain, ground, at), radius
        found[i, 1], found[i, 2] = at - gap


@kernel
def off_plane(above: float, slope: Vec2, radius: float) -> Vec:
    upright = 1.0 / norm(Vec(slope.x, slope.y, 1.0))
    return Vec(-slope.x, -slope.y, 1.0) * (upright * max(radius - above * upright, 0.0))


@kernel
def _off_point(away: Vec, radius: float) -> Vec:
    return away * max(radius / (norm(away) + 1e-9) - 1.0, 0.0)


@kernel
def _off_edge(edge: Edge, floor: float, ring: float, z: float, radius: float) -> Vec:
    """Off the face or the lip of higher ground, with x outward."""
    return _off_point(Vec(ring - edge.ring, 0.0, max(z - edge.beyond, 0.0)), radius) * flag(edge.beyond > floor)


@kernel
def _mapped(terrain: Terrain, ground: Ground, at: Vec2) -> float:
    heights, (across, up) = terrain.heights, terrain.heights.shape
    x = clip(at.x / terrain.cell + 0.5 * f32(across - 1), 0.0, f32(across - 1))
    y = clip(at.y / terrain.cell + 0.5 * f32(up - 1), 0.0, f32(up - 1))
    i, j = index(x, across - 1), index(y, up - 1)
    u, v = x - f32(i), y - f32(j)
    west = heights[i, j] + (heights[i, j + 1] - heights[i, j]) * v
    east = heights[i + 1, j] + (heights[i + 1, j + 1] - heights[i + 1, j]) * v
    return ground.roughness * (west + (east - west) * u)
