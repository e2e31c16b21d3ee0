"""CarRacing-v3's picture: the road from above with the car's nose up, over a dashboard.

Gymnasium draws at 1000 x 800 and shrinks to 96 x 96. This draws at 96 x 96, shading each pixel by
the share of it that a shape covers.
"""

import math

import numpy as np

from skidpad.engine.geometry import Vec, Vec2, direction, dot, norm, turn, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip, nearest_whole
from skidpad.engine.trees import Tree
from skidpad.vehicles.car import DT, HULL, ORIGIN, WHEEL_HALF_WIDTH, WHEEL_RADIUS, WHEELS_X, WHEELS_Y, Car
from skidpad.worlds.canvas import AREA, SIDE, fill, fill_box
from skidpad.worlds.circuit import Road, centre, edge, point, tangent

PANEL = (84, 12)  # the dashboard's first row, and the first column right of its score
_VIEW_ROWS = PANEL[0]
_CAR_PIXEL = Vec2(f32(48), f32(72))
_WINDOW_PIXEL = Vec2(f32(0.096), f32(0.12))  # one of Gymnasium's, in ours
_CHECK = f32(100 / 3)  # the grass pattern's period
_KERB_WIDTH = f32(4 / 3)
_KERB_TURN = f32(math.sin(0.062))

# A digit is drawn as seven bars: (column, row, width, height) of each, and which of them each digit lights.
_BARS = np.array(
    [
        (0, 0, 2, 0.7),
        (1.4, 0, 0.6, 2),
        (1.4, 1.6, 0.6, 2),
        (0, 2.9, 2, 0.7),
        (0, 1.6, 0.6, 2),
        (0, 0, 0.6, 2),
        (0, 1.45, 2, 0.7),
    ],
    np.float32,
)
_DIGITS = np.array([0x3F, 0x06, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 0x07, 0x7F, 0x6F, 0x40])  # the last is a minus


class View(Tree):
    origin: Vec2  # the hull's, in the world
    heading: Vec2
    scale: Vec2  # pixels a unit, across and down


@kernel
def view_from(car: Car, steps: float) -> View:
    """The picture zooms in over the first second."""
    time = min((steps + 1.0) * DT, 1.0)
    return View(car.position + car.heading * ORIGIN, car.heading, _WINDOW_PIXEL * (0.6 + 15.6 * time))


@kernel
def draw_circuit(canvas: np.ndarray, view: View, road: Road, playfield: Vec2) -> None:
    _draw_grass(canvas, view, playfield)
    reach = norm(Vec2(48.0 / view.scale.x, 42.0 / view.scale.y)) + 45.0  # the view's corners, and the widest tile
    middle = view.origin + view.heading * (30.0 / view.scale.y)
    for i in range(len(road.points)):
        gap = point(road.points, i) - middle
        if dot(gap, gap) < reach * reach:
            _draw_tile(canvas, view, road, i)


@kernel
def draw_start_line(canvas: np.ndarray, view: View, road: Road) -> None:
    left, right, depth = edge(road, 0.0, 1.0, 0.0), edge(road, 0.0, -1.0, 0.0), tangent(road, 0.0) * 0.6
    _fill_ground(canvas, view, left - depth, left + depth, right + depth, right - depth, Vec(250.0, 220.0, 40.0), 0.0)


@kernel
def draw_car(canvas: np.ndarray, view: View, car: Car) -> None:
    for i in range(4):
        at, facing = Vec2(WHEELS_X[i] - ORIGIN, WHEELS_Y[i]), direction(car.steer if i < 2 else 0.0)
        along, across = facing * WHEEL_RADIUS, turn(facing, Vec2(0.0, WHEEL_HALF_WIDTH))
        a, b, c, d = at + along + across, at + along - across, at - along - across, at - along + across
        fill(canvas, _pixel(view, a), _pixel(view, b), _pixel(view, c), _pixel(view, d), Vec(12.0, 12.0, 12.0), 0.0)
    for i in range(len(HULL)):
        front, front_width, back, back_width = HULL[i, 0], HULL[i, 1], HULL[i, 2], HULL[i, 3]
        a, b = _pixel(view, Vec2(front, front_width)), _pixel(view, Vec2(back, back_width))
        c, d = _pixel(view, Vec2(back, -back_width)), _pixel(view, Vec2(front, -front_width))
        fill(canvas, a, b, c, d, Vec(204.0, 0.0, 0.0), 0.2)


@kernel
def draw_dashboard(canvas: np.ndarray, car: Car, score: float) -> None:
    for colour in range(3):
        for i in range(_VIEW_ROWS * SIDE, AREA):
            canvas[colour * AREA + i] = 0.0
    white = Vec(255.0, 255.0, 255.0)
    _draw_bar(canvas, Vec2(12.0, 93.6), Vec2(2.4, -0.048 * norm(car.velocity)), white)
    for i in range(4):
        blue = Vec(0.0 if i < 2 else 51.0, 0.0, 255.0)
        _draw_bar(canvas, Vec2(16.8 + 2.4 * f32(i), 93.6), Vec2(2.4, -0.024 * car.spins[i]), blue)
    _draw_bar(canvas, Vec2(48.0, 86.4), Vec2(-24.0 * car.steer, 4.8), Vec(0.0, 255.0, 0.0))
    _draw_bar(canvas, Vec2(72.0, 86.4), Vec2(-1.92 * car.yaw_rate, 4.8), Vec(255.0, 0.0, 0.0))

    number = int(nearest_whole(min(abs(score), 9999.0)))
    for place in range(4):
        lit, number = _DIGITS[10 if place == 3 and score < 0.0 else number % 10], number // 10
        for bar in range(7):
            if lit >> bar & 1:
                corner = Vec2(8.1 - 2.25 * f32(place) + _BARS[bar, 0], 88.1 + _BARS[bar, 1])
                fill_box(canvas, corner, Vec2(_BARS[bar, 2], _BARS[bar, 3]), white * 0.85)


@kernel
def _draw_bar(canvas: np.ndarray, corner: Vec2, size: Vec2, colour: Vec) -> None:
    """Gymnasium's bars take in the window pixels at both of their ends."""
    if min(abs(size.x), abs(size.y)) > 2.4e-4:
        near = Vec2(min(corner.x, corner.x + size.x), min(corner.y, corner.y + size.y))
        fill_box(canvas, near - _WINDOW_PIXEL * 0.25, Vec2(abs(size.x), abs(size.y)) + _WINDOW_PIXEL, colour)


@kernel
def _draw_grass(canvas: np.ndarray, view: View, playfield: Vec2) -> None:
    rightward, sharpness = turn(view.heading, Vec2(0.0, -1.0 / view.scale.x)), _CHECK * view.scale.x
    for row in range(_VIEW_ROWS):
        pixels = canvas[row * SIDE :]
        first = Vec2((_CAR_PIXEL.y - 0.5 - f32(row)) / view.scale.y, (_CAR_PIXEL.x - 0.5) / view.scale.x)
        start = view.origin + turn(view.heading, first)
        for column in range(SIDE):
            x, y = start + rightward * f32(np.int32(column))
            lit = 1.0 if (abs(x) < playfield.x) & (abs(y) < playfield.y) else 0.0
            pixels[column] = pixels[2 * AREA + column] = 102.0 * lit
            pixels[AREA + column] = (204.0 + 26.0 * _stripe(x, sharpness) * _stripe(y, sharpness)) * lit


@kernel
def _stripe(position: float, sharpness: float) -> float:
    """1 in the first half of each period, 0 in the second, and between them across a pixel."""
    phase = position * (1.0 / _CHECK) - 0.25
    return clip(0.5 + (0.25 - abs(phase - nearest_whole(phase))) * sharpness, 0.0, 1.0)


@kernel
def _draw_tile(canvas: np.ndarray, view: View, road: Road, i: int) -> None:
    tile, before = f32(i), f32(i - 1)
    a, b = edge(road, before, 1.0, 0.0), edge(road, tile, 1.0, 0.0)
    c, d = edge(road, tile, -1.0, 0.0), edge(road, before, -1.0, 0.0)
    # Gymnasium shades tiles by turns until a wheel touches them.
    grey = 102.0 + (2.5 * f32(i % 3) if dot(centre(road, before) - view.origin, view.heading) > 2.0 else 0.0)
    _fill_ground(canvas, view, a, b, c, d, Vec(grey, grey, grey), 0.5)
    side = _kerb_side(road, tile)
    if side != 0.0:
        a, b = edge(road, before, side, 0.0), edge(road, tile, side, 0.0)
        c, d = edge(road, tile, side, _KERB_WIDTH), edge(road, before, side, _KERB_WIDTH)
        paleness = 0.0 if i % 2 else 255.0
        _fill_ground(canvas, view, a, b, c, d, Vec(255.0, paleness, paleness), 0.1)


@kernel
def _kerb_side(road: Road, tile: float) -> float:
    """1 or -1 for a kerb on the left or right: inside any four tiles in a row that turn sharply one way."""
    side, run = _turn_side(road, tile), 1
    if side != 0.0:
        for way in (-1, 1):
            for step in range(1, 4):
                if _turn_side(road, tile + f32(way * step)) != side:
                    break
                run += 1
    return side if run >= 4 else 0.0


@kernel
def _turn_side(road: Road, tile: float) -> float:
    bend = unturn(tangent(road, tile - 1.0), tangent(road, tile)).y
    return math.copysign(1.0, bend) if abs(bend) > _KERB_TURN else 0.0


@kernel
def _fill_ground(
    canvas: np.ndarray, view: View, a: Vec2, b: Vec2, c: Vec2, d: Vec2, colour: Vec, overlap: float
) -> None:
    fill(canvas, _seen(view, a), _seen(view, b), _seen(view, c), _seen(view, d), colour, overlap)


@kernel
def _seen(view: View, position: Vec2) -> Vec2:
    return _pixel(view, unturn(view.heading, position - view.origin))


@kernel
def _pixel(view: View, on_car: Vec2) -> Vec2:
    """From forward and left of the hull's origin."""
    return _CAR_PIXEL - Vec2(on_car.y, on_car.x) * view.scale
