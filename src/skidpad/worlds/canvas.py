"""Draws smooth-edged quadrilaterals on a small picture, in compiled code.

A canvas is one flat float32 array: the red, green and blue planes of `SIDE` x `SIDE` pixels.
A point's x counts columns from the left and its y rows from the top.
"""

import numpy as np

from skidpad.engine.geometry import Vec, Vec2, dot, norm
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip, index

SIDE = 96
AREA = SIDE * SIDE
_RUN = 16  # pixels filled at once; a fixed count, so that the loop becomes a few vector instructions


@kernel
def fill(canvas: np.ndarray, a: Vec2, b: Vec2, c: Vec2, d: Vec2, colour: Vec, overlap: float) -> None:
    """Paint a convex quadrilateral. Its sides bc and da move out by `overlap` pixels, to hide a seam."""
    left, right = min(a.x, b.x, c.x, d.x) - overlap, max(a.x, b.x, c.x, d.x) + overlap
    top, bottom = min(a.y, b.y, c.y, d.y) - overlap, max(a.y, b.y, c.y, d.y) + overlap
    if not (right > 0.0 and left < f32(SIDE) and bottom > 0.0 and top < f32(SIDE)):
        return
    inside = (a + b + c + d) * 0.25
    e0, e1, e2, e3 = (
        _edge(a, b, inside, 0.0),
        _edge(b, c, inside, overlap),
        _edge(c, d, inside, 0.0),
        _edge(d, a, inside, overlap),
    )
    for row in range(index(top, SIDE), index(bottom, SIDE) + 1):
        for run in range(index(left, SIDE) // _RUN, index(right, SIDE) // _RUN + 1):
            pixels, start = canvas[row * SIDE + run * _RUN :], Vec(f32(run * _RUN) + 0.5, f32(row) + 0.5, 1.0)
            d0, d1, d2, d3 = dot(e0, start), dot(e1, start), dot(e2, start), dot(e3, start)
            for i in range(_RUN):
                x = f32(i)
                cover = _between(d0 + e0.x * x, d2 + e2.x * x) * _between(d1 + e1.x * x, d3 + e3.x * x)
                pixels[i] += cover * (colour.x - pixels[i])
                pixels[AREA + i] += cover * (colour.y - pixels[AREA + i])
                pixels[2 * AREA + i] += cover * (colour.z - pixels[2 * AREA + i])


@kernel
def fill_box(canvas: np.ndarray, corner: Vec2, size: Vec2, colour: Vec) -> None:
    """Paint an upright rectangle; `size` may be negative."""
    far = corner + size
    fill(canvas, corner, Vec2(far.x, corner.y), far, Vec2(corner.x, far.y), colour, 0.0)


@kernel
def _edge(start: Vec2, end: Vec2, inside: Vec2, grow: float) -> Vec:
    """The coefficients of (x, y, 1) that give how much of a pixel there lies on the inner side of a line."""
    normal = Vec2(start.y - end.y, end.x - start.x)
    normal = normal * ((1.0 if dot(normal, inside - start) > 0.0 else -1.0) / (norm(normal) + 1e-12))
    return Vec(normal.x, normal.y, 0.5 + grow - dot(normal, start))


@kernel
def _between(one: float, opposite: float) -> float:
    """The share of a pixel between two facing edges, which is right even for a strip thinner than a pixel."""
    return max(clip(one, 0.0, 1.0) + clip(opposite, 0.0, 1.0) - 1.0, 0.0)
