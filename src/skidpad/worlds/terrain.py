"""Rolling, cratered, rocky ground. It is a formula of place and seed, so it needs no memory and it vectorises."""

import math

from skidpad.engine.geometry import Vec, Vec2, direction, dot, norm
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import PI, clip, flag, nearest_whole, sincos
from skidpad.engine.random import Stream, scatter, start_noise, uniform
from skidpad.engine.trees import Tree
from skidpad.worlds.conditions import Conditions, draw_conditions


class Relief(Tree):
    hills: float  # m, the most that they rise or fall
    wavelength: float  # m, of the longest
    crater_spacing: float  # m; each square of this side has one crater
    crater_depth: float  # as a share of its radius
    flat_radius: float  # m; the ground is level at height 0 this far round the origin, and rises over twice that


class Rocks(Tree):
    radius: float  # m, of the largest; small rocks are the commonest
    spacing: float  # m; each square of this side has one
    clear_radius: float  # m; there are none this near the origin


class Ground(Tree):
    """One episode's terrain."""

    key: float
    axis: Vec2
    phases: Vec2
    roughness: float  # multiplies every height


@kernel
def draw_ground(spread: Conditions, stream: Stream) -> Ground:
    phases = Vec2(uniform(stream, -PI, PI), uniform(stream, -PI, PI))
    roughness = draw_conditions(spread, stream).terrain
    return Ground(start_noise(stream).key, direction(uniform(stream, -PI, PI)), phases, roughness)


@kernel
def height(relief: Relief, ground: Ground, at: Vec2) -> float:
    along, across = Vec2(dot(ground.axis, at), ground.axis.x * at.y - ground.axis.y * at.x) * (
        2.0 * PI / relief.wavelength
    )
    hills = 0.7 * sincos(along + ground.phases.x)[0] + 0.3 * sincos(0.9 * along + 1.7 * across + ground.phases.y)[0]
    wild = clip(0.5 * (norm(at) / relief.flat_radius - 1.0), 0.0, 1.0)
    return ground.roughness * wild * wild * (3.0 - 2.0 * wild) * (relief.hills * hills + _crater(relief, ground, at))


@kernel
def square_at(ground: Ground, at: Vec2, side: float, layer: float) -> tuple[Vec2, Vec]:
    """In a grid of squares: the offset from this one's centre, in sides, and its own three draws from 0 to 1."""
    scaled = at * (1.0 / side) + ground.phases
    square = Vec2(nearest_whole(scaled.x), nearest_whole(scaled.y))
    return scaled - square, scatter(ground.key + layer, 4096.0 * square.x + square.y + 8390656.0)


@kernel
def nearest_rock(rocks: Rocks, ground: Ground, at: Vec2) -> tuple[Vec2, float]:
    """The offset from a rock's centre, and its radius. A rock is half of a ball, in the middle half of its square."""
    offset, (size, x, y) = square_at(ground, at, rocks.spacing, 1.0)
    gap = (offset - (Vec2(x, y) - 0.5) * 0.5) * rocks.spacing
    radius = rocks.radius * ground.roughness * (0.2 + 0.8 * size * size)
    return gap, radius * flag(norm(at - gap) > rocks.clear_radius)


@kernel
def _crater(relief: Relief, ground: Ground, at: Vec2) -> float:
    """A bowl with a raised rim, wholly inside its square so that no other square need be looked at."""
    offset, (size, x, y) = square_at(ground, at, relief.crater_spacing, 0.0)
    reach = 0.18 + 0.32 * size * size  # of the rim's outer foot; small craters are the commonest
    gap = offset - (Vec2(x, y) - 0.5) * (1.0 - 2.0 * reach)
    r = min(math.sqrt(dot(gap, gap)) / reach * 1.5, 1.5)  # 1 at the rim
    shape = r * r - 0.8 if r < 1.0 else 0.8 * (1.5 - r) * (1.5 - r)
    return shape * relief.crater_depth * relief.crater_spacing * reach / 1.5
