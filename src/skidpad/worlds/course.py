"""An obstacle course of square tiles. Each has one kind of obstacle, in square rings about its centre.

The tile's size and the obstacles' ranges are the Space Robotics Bench's. It does not give the rings' places.
"""

import math

from skidpad.engine.geometry import Vec2
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, clip, flag, nearest_whole, sincos
from skidpad.engine.random import scatter
from skidpad.engine.trees import Tree
from skidpad.worlds.terrain import Ground

TILE = f32(7.5)
PLATFORM, BORDER = f32(1.5), f32(3.5)  # from a tile's centre: the ground is level inside the one and outside the other
TREAD, GAP_DEPTH = f32(0.5), f32(1)
STAIRS, STEP, GAP, WAVES, SLOPE = (f32(kind) for kind in range(5))  # a step down is a pit, and a step up a box
_FAR = f32(100)


class Tile(Tree):
    kind: float
    size: float  # a height, the gap's width or the slope's gradient; negative if the centre is lower than the border
    outward: Vec2  # across the rings, at this place
    ring: float  # the distance from the centre, that way


class Edge(Tree):
    ring: float
    beyond: float  # the height on its other side


class Section(Tree):
    """The ground across the rings, between the nearest two edges."""

    height: float
    slope: float  # outward
    inner: Edge
    outer: Edge


@kernel
def tile_at(ground: Ground, at: Vec2) -> Tile:
    square = Vec2(nearest_whole(at.x * (1.0 / TILE)), nearest_whole(at.y * (1.0 / TILE)))
    (x, y), (pick, hardness, way) = at - square * TILE, scatter(ground.key, 4096.0 * square.x + square.y + 8390656.0)
    kind = nearest_whole(5.0 * pick - 0.5)
    least = 0.05 if kind == STAIRS else 0.2 if kind == SLOPE else 0.1
    span = 0.15 if kind == STAIRS else 0.3 if (kind == GAP) | (kind == SLOPE) else 0.2
    size = math.copysign((least + span * hardness) * ground.roughness, way - 0.5)
    along_x = flag(abs(x) > abs(y))
    outward = Vec2(math.copysign(along_x, x), math.copysign(1.0 - along_x, y))
    return Tile(kind, size, outward, max(abs(x), abs(y)))


@kernel
def section(tile: Tile) -> Section:
    """Each kind is worked out and one is kept, so that neighbouring environments take the same path."""
    ring, size = tile.ring, tile.size
    risers = clip(nearest_whole((BORDER - ring) * (1.0 / TREAD) + 0.5), 0.0, 4.0)  # between here and the border
    last = BORDER - risers * TREAD
    stairs = Section(
        risers * size,
        0.0,
        Edge(last if risers < 4.0 else -_FAR, (risers + 1.0) * size),
        Edge(last + TREAD if risers > 0.0 else _FAR, (risers - 1.0) * size),
    )
    inside, near, far = ring < PLATFORM, Edge(-_FAR, 0.0), Edge(_FAR, 0.0)
    step = Section(size, 0.0, near, Edge(PLATFORM, 0.0)) if inside else Section(0.0, 0.0, Edge(PLATFORM, size), far)
    in_gap = (ring > PLATFORM) & (ring < PLATFORM + abs(size))
    gap = Section(-GAP_DEPTH * flag(in_gap), 0.0, Edge(PLATFORM, 0.0), Edge(PLATFORM + abs(size), 0.0))
    across, sloping = clip(0.5 * (BORDER - ring), 0.0, 1.0), flag((ring > PLATFORM) & (ring < BORDER))
    sine, cosine = sincos(2.0 * PI * across)
    waves = Section(0.5 * size * (1.0 - cosine), -0.5 * PI * size * sine, near, far)
    slope = Section(2.0 * size * across, -size * sloping, near, far)
    kind = tile.kind
    return (
        stairs * flag(kind == STAIRS)
        + step * flag(kind == STEP)
        + gap * flag(kind == GAP)
        + waves * flag(kind == WAVES)
        + slope * flag(kind == SLOPE)
    )
