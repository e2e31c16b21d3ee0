"""A bed of dry soil, as a grid of heights. It slumps to its angle of repose, and a blade cuts and pushes it.

Heights are whole micrometres and soil only ever passes from one cell to another, so volume is conserved exactly.
A grid is flat, by (x, y), with a border of empty cells that stands for the walls.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from skidpad.engine.geometry import Vec, Vec2, dot, norm, turn, unturn
from skidpad.engine.kernel import compile_entry, f32, kernel
from skidpad.engine.maths import clip, index, nearest_whole
from skidpad.engine.trees import Tree, numba_type

CELLS, SIDE = 80, 82  # across the bed, without and with its border
CELL, HALF_WIDTH = f32(0.05), f32(2)
UNIT, PER_METRE = f32(1e-6), f32(1e6)
QUEUE = 8192  # a power of two, with room for every cell
BLADE_WIDTH, BLADE_HEIGHT = f32(0.5), f32(0.15)

_ASLEEP, _AWAKE, _WALL = range(3)
_PLAY = (
    1000  # micrometres either way from the repose: a slope gives way when this much too steep, and ends this much less
)
_STRIPS, _REACH = 5, 10  # across the blade, and in cells ahead of it, for its force


class Bed(Tree):
    """One environment's soil, and room to work on it."""

    heights: np.ndarray
    marks: np.ndarray  # whether each cell is a wall, or is waiting to slump
    queue: np.ndarray


class Blade(Tree):
    centre: Vec2
    forward: Vec2  # a unit vector
    edge: float  # the height of the middle of its lower edge
    tilt: float  # how much the edge rises for each metre to the left


class Resistance(Tree):
    force: float  # N
    lever: float  # m to the left of the blade's middle


def centres() -> np.ndarray:
    """Of the cells along either axis, in metres."""
    return (np.arange(CELLS) + 0.5) * 0.05 - 2


def to_grid(heights: np.ndarray) -> np.ndarray:
    """From metres, of shape (CELLS, CELLS)."""
    return np.pad(np.round(heights * 1e6).astype(np.int32), 1).ravel()


def in_metres(grid: np.ndarray) -> np.ndarray:
    return grid.reshape(SIDE, SIDE)[1:-1, 1:-1] * 1e-6


def walls() -> np.ndarray:
    """The marks of a bed at rest."""
    return np.pad(np.full((CELLS, CELLS), _ASLEEP, np.uint8), 1, constant_values=_WALL).ravel()


def settled(grid: np.ndarray, friction: float) -> np.ndarray:
    """A copy, once whatever is too steep has slumped."""
    arguments = Bed(grid.copy(), walls(), np.empty(QUEUE, np.int16)), f32(friction)
    _compiled_settle(numba_type(arguments)).entry_point(*arguments)
    return arguments[0].heights


@cache
def _compiled_settle(signature: Any) -> Any:
    return compile_entry(_settle, tuple(signature))


def _settle(bed: Bed, friction: float) -> None:
    settle(bed, friction)


@kernel
def settle(bed: Bed, friction: float) -> None:
    woken = 0
    for cell in range(SIDE * SIDE):
        woken = _wake(bed, cell, woken)
    _slump(bed, woken, Blade(Vec2(9.0, 9.0), Vec2(1.0, 0.0), 9.0, 0.0), friction)


@kernel
def height_at(heights: np.ndarray, at: Vec2) -> float:
    """Between the cells' centres. It falls to 0 outside the bed."""
    cell, u, v = corner(at)
    return blend(heights, cell, u, v) * UNIT


@kernel
def corner(at: Vec2) -> tuple[Any, float, float]:
    """The lowest of the four cells round a place, and how far past its centre that is in x and y, in cells."""
    x, y = clip(at.x * 20.0 + 40.5, 0.0, 80.999), clip(at.y * 20.0 + 40.5, 0.0, 80.999)
    i, j = index(x, SIDE - 1), index(y, SIDE - 1)
    return np.uint64(i * SIDE + j), x - f32(i), y - f32(j)


@kernel
def blend(grid: np.ndarray, cell: Any, u: float, v: float) -> float:
    north, east = np.uint64(1), np.uint64(SIDE)
    a, b, c, d = f32(grid[cell]), f32(grid[cell + north]), f32(grid[cell + east]), f32(grid[cell + east + north])
    near, far = a + (b - a) * v, c + (d - c) * v
    return near + (far - near) * u


@kernel
def push(bed: Bed, before: Blade, blade: Blade, friction: float) -> tuple[int, int]:
    """Move a blade by up to a cell, and let the soil slump. Returns the first and last rows that may have changed.

    Each cell whose centre the blade crosses gives up what lies within the blade's height, to the heap ahead.
    """
    way = blade.forward * math.copysign(1.0, dot(blade.centre - before.centre, blade.forward))
    reach = Vec2(abs(way.y), abs(way.x)) * (0.5 * BLADE_WIDTH) + 2.2 * CELL
    (west, south), (east, north) = _cell_of(blade.centre - reach), _cell_of(blade.centre + reach)
    di, dj = 1 if way.x > 0.0 else -1, 1 if way.y > 0.0 else -1
    woken = 0
    # From behind to ahead, so that soil handed to a cell that is also crossed is handed on.
    for i in range(west if di > 0 else east, east + 1 if di > 0 else west - 1, di):
        for j in range(south if dj > 0 else north, north + 1 if dj > 0 else south - 1, dj):
            cell, at = i * SIDE + j, _centre(i, j)
            was, (now, left) = dot(at - before.centre, before.forward), unturn(blade.forward, at - blade.centre)
            if abs(was) > 1.5 * CELL or abs(left) > 0.5 * BLADE_WIDTH + CELL:
                continue
            above = f32(bed.heights[cell]) * UNIT - max(blade.edge + blade.tilt * left, 0.0)
            if above > -0.01:  # the blade may have been holding it up
                woken = _wake(bed, cell, woken)
            if above > 0.0 and (was > 0.0) != (now > 0.0) and abs(left) <= 0.5 * BLADE_WIDTH:
                cut = min(int(min(above, BLADE_HEIGHT) * PER_METRE), bed.heights[cell])
                onward = blade.forward * math.copysign(1.0, was - now)  # in a turn, one end may go back
                woken = _heap(bed, i, j, onward, cut, friction, woken)
    return _slump(bed, woken, blade, friction)


@kernel
def _heap(bed: Bed, i: int, j: int, way: Vec2, amount: int, friction: float, woken: int) -> int:
    """Move soil from a cell to the line of cells ahead, where it lies at its repose.

    Dropped whole on the next cell, it would tower there for a moment, and spill more the coarser the grid.
    """
    stride = way * (1.0 / max(abs(way.x), abs(way.y)))
    fall, count, total = int(friction * norm(stride) * CELL * PER_METRE), 0, amount
    while count < _REACH:
        cell = _along(i, j, stride, count + 1)
        level = bed.heights[cell] + fall * count
        if bed.marks[cell] == _WALL or (count > 0 and total <= level * count):
            break
        count, total = count + 1, total + level
    for step in range(count):
        cell = _along(i, j, stride, step + 1)
        bed.heights[cell], woken = (total + step) // count - fall * step, _wake(bed, int(cell), woken)
    bed.heights[i * SIDE + j] -= amount if count else 0
    return woken


@kernel
def _along(i: int, j: int, stride: Vec2, steps: int) -> Any:
    """The cell so many steps on. The lines that one stride makes share the grid out, with no cell in two."""
    major = f32(i) * stride.x if abs(stride.x) > abs(stride.y) else f32(j) * stride.y
    (a, b), (c, d) = stride * major, stride * (major + f32(steps))
    return np.uint64(
        (i + int(nearest_whole(c) - nearest_whole(a))) * SIDE + j + int(nearest_whole(d) - nearest_whole(b))
    )


@kernel
def resistance(heights: np.ndarray, blade: Blade, way: float, friction: float, unit_weight: float) -> Resistance:
    """Of a smooth upright blade that moves forward (`way` 1) or back (-1), by Coulomb's trial wedges.

    A wedge of weight W that slides up a plane at angle b takes W tan(b + phi), and the soil fails on the easiest.
    In level ground that is Rankine's passive force; for a loose heap on the ground, its weight times friction.
    """
    steep, force, moment = math.sqrt(1.0 + friction * friction) - friction, 0.0, 0.0  # tan(45 degrees - phi / 2)
    for strip in range(_STRIPS):
        left = (f32(strip) + 0.5 - 0.5 * f32(_STRIPS)) * BLADE_WIDTH / f32(_STRIPS)
        edge, areas = max(blade.edge + blade.tilt * left, 0.0), Vec(0.0, 0.0, 0.0)
        for step in range(_REACH):
            i, j = _cell_of(blade.centre + turn(blade.forward, Vec2(way * (f32(step) + 0.72) * CELL, left)))
            depth, x = f32(heights[i * SIDE + j]) * UNIT - edge, f32(step) * CELL
            if depth <= 0.0:
                break
            areas = areas + Vec(depth * CELL, _over(depth, x, 0.4 * steep), _over(depth, x, steep))
        least = min(areas.x * friction, areas.y * _lift(0.4 * steep, friction), areas.z * _lift(steep, friction))
        force, moment = force + least, moment + least * left
    return Resistance(force * unit_weight * BLADE_WIDTH / f32(_STRIPS), moment / (force + 1e-12))


@kernel
def _over(depth: float, x: float, slope: float) -> float:
    """The area of a cell's column that lies over a plane that rises from the blade's edge."""
    near, far = max(depth - x * slope, 0.0), max(depth - (x + CELL) * slope, 0.0)
    return 0.5 * (near * near - far * far) / slope


@kernel
def _lift(slope: float, friction: float) -> float:
    return (slope + friction) / (1.0 - slope * friction)


@kernel
def _centre(i: int, j: int) -> Vec2:
    return Vec2(f32(i) - 40.5, f32(j) - 40.5) * CELL


@kernel
def _cell_of(at: Vec2) -> tuple[int, int]:
    """The nearest inside the walls."""
    return 1 + index(at.x * 20.0 + 40.0, CELLS), 1 + index(at.y * 20.0 + 40.0, CELLS)


@kernel
def _wake(bed: Bed, cell: int, woken: int) -> int:
    if bed.marks[np.uint64(cell)] != _ASLEEP:
        return woken
    bed.marks[np.uint64(cell)], bed.queue[np.uint64(woken & (QUEUE - 1))] = _AWAKE, cell
    return woken + 1


@kernel
def _hand(bed: Bed, giver: int, taker: int, amount: int, woken: int) -> int:
    if amount <= 0 or bed.marks[np.uint64(taker)] == _WALL or bed.marks[np.uint64(giver)] == _WALL:
        return woken
    bed.heights[np.uint64(giver)] -= amount
    bed.heights[np.uint64(taker)] += amount
    return _wake(bed, giver, _wake(bed, taker, woken))


@kernel
def _slump(bed: Bed, woken: int, blade: Blade, friction: float) -> tuple[int, int]:
    """Each waking cell evens out its steepest slope, up or down, and wakes both ends, until none is too steep."""
    heights, seen, first, last = bed.heights, 0, SIDE * SIDE, 0
    straight, diagonal = int(friction * CELL * PER_METRE), int(friction * CELL * PER_METRE * 2.0**0.5)
    while seen < woken:
        cell = int(bed.queue[np.uint64(seen & (QUEUE - 1))])
        bed.marks[np.uint64(cell)], seen, first, last = _ASLEEP, seen + 1, min(first, cell), max(last, cell)
        here, most, other = heights[np.uint64(cell)], 0, 0
        for step in (1, -SIDE, -1, SIDE, SIDE + 1, 1 - SIDE, -1 - SIDE, SIDE - 1):
            drop = here - heights[np.uint64(cell + step)]
            excess = abs(drop) - (straight if abs(step) == 1 or abs(step) == SIDE else diagonal)
            if excess > _PLAY and (excess + _PLAY) // 2 > most and bed.marks[np.uint64(cell + step)] != _WALL:
                high, low = (cell, cell + step) if drop > 0 else (cell + step, cell)
                flow = _past_blade(heights, high, low, (excess + _PLAY) // 2, blade)
                most, other = (flow, cell + step) if flow > most else (most, other)
        if most > _PLAY // 4:
            high, low = (cell, other) if here > heights[np.uint64(other)] else (other, cell)
            woken = _hand(bed, high, low, most, woken)
    return first // SIDE, last // SIDE


@kernel
def _past_blade(heights: np.ndarray, high: int, low: int, flow: int, blade: Blade) -> int:
    """Between cells on its two sides, soil passes only under the blade or over it."""
    (a, u), (b, v) = _from_blade(blade, high), _from_blade(blade, low)
    if (a > 0.0) == (b > 0.0) or abs(u + v) > BLADE_WIDTH:
        return flow
    edge = int((blade.edge + blade.tilt * 0.5 * (u + v)) * PER_METRE)
    under, over = edge - heights[np.uint64(low)], heights[np.uint64(high)] - edge - int(BLADE_HEIGHT * PER_METRE)
    return min(flow, max(under, over))


@kernel
def _from_blade(blade: Blade, cell: int) -> Vec2:
    i = np.uint32(cell) // np.uint32(SIDE)
    return unturn(blade.forward, _centre(int(i), cell - int(i) * SIDE) - blade.centre)
