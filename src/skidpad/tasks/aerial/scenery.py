"""How aircraft and the ground under them look. A craft is drawn at one size, whatever its real one."""

from functools import lru_cache

import numpy as np

from skidpad.engine.geometry import Vec2
from skidpad.tasks.scenery import facets, placed
from skidpad.vehicles.body import Body
from skidpad.worlds.scene import Colour, Shape, circle
from skidpad.worlds.terrain import Ground, Relief, height

SKY = (232, 239, 246)


def grid(reach: float, lines: int) -> Shape:
    across = np.array([[(-reach, at), (reach, at)] for at in np.linspace(-reach, reach, lines)])
    return Shape(np.concatenate([across, across[..., ::-1]]), (176, 188, 201), width=1)


def rotorcraft(body: Body, floor: float = 0.0, coaxial: bool = False) -> list[Shape]:
    """With its shadow. The red rotors, or the red leg, are at the front."""
    hubs = 0.2 * np.array([(-1, 1, 0), (-1, -1, 0), (1, -1, 0), (1, 1, 0)])
    shadow = Shape(circle((body.position.x, body.position.y, floor), 0.3), (120, 125, 135))
    parts: list[tuple[object, Colour, float]]
    if coaxial:
        legs = [[(0, 0, 0.15), (1.5 * x, 1.5 * y, -0.08)] for x, y, _ in hubs]
        box = [(0, 0, 0.05), (0, 0, 0.25)]
        parts = [(legs[:2], (35, 40, 50), 2), (legs[2:], (215, 70, 55), 2), (box, (200, 170, 70), 11)]
        parts += [([circle((0, 0, z), 0.6) for z in (0.35, 0.45)], (50, 70, 120), 1.5)]
    else:
        discs = [circle(hub, 0.14) for hub in hubs]
        parts = [
            (hubs[[[0, 2], [1, 3]]], (35, 40, 50), 3),
            (discs[:2], (70, 100, 160), 0),
            (discs[2:], (215, 70, 55), 0),
        ]
    return [shadow, *(Shape(placed(body, points), colour, width) for points, colour, width in parts)]


def aeroplane(body: Body, span: float) -> list[Shape]:
    wings = [(0.1, 0), (-0.08, 0.5), (-0.18, 0.5), (-0.1, 0), (-0.18, -0.5), (-0.08, -0.5)]
    tail = [(-0.36, 0), (-0.46, 0.17), (-0.5, 0.17), (-0.5, -0.17), (-0.46, -0.17)]
    flat = [Shape(placed(body, span * np.pad(part, [(0, 0), (0, 1)])), (60, 95, 165)) for part in (wings, tail)]
    fin = placed(body, span * np.array([(-0.34, 0, 0), (-0.5, 0, 0.16), (-0.5, 0, 0)]))
    return [
        Shape([(body.position.x, body.position.y, 0), tuple(body.position)], (190, 200, 212), width=1),
        *flat,
        Shape(placed(body, span * np.array([(0.3, 0, 0), (-0.5, 0, 0)])), (35, 40, 50), width=3),
        Shape(fin, (215, 70, 55)),
    ]


@lru_cache(maxsize=4)
def landscape(relief: Relief, ground: Ground, colour: Colour, reach: float) -> list[Shape]:
    """The terrain as facets, shaded by a low sun."""
    axis = np.linspace(-reach, reach, 81)
    points = np.array([[(x, y, height(relief, ground, Vec2(x, y))) for y in axis] for x in axis])
    return facets(points, colour)
