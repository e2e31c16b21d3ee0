"""Shapes that several families draw."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skidpad.engine.geometry import Vec, matrix
from skidpad.vehicles.body import Body
from skidpad.worlds.scene import Camera, Colour, Shape, circle
from skidpad.worlds.surface import FLAT, Terrain, survey
from skidpad.worlds.terrain import Ground

GREEN = (30, 150, 80)
TEAM = ((215, 170, 60), (80, 130, 205), (205, 95, 80))
_FACETS = 72  # across the view
_SUN, _SHADES = np.array([-0.6, 0.35, 0.72]), 40
# Each face's corners, anticlockwise from outside.
_SQUARE = np.array([(1, -1, -1), (1, 1, -1), (1, 1, 1), (1, -1, 1)])
_CUBE = np.array([np.roll(_SQUARE[::side] * (side, 1, 1), axis, axis=1) for axis in range(3) for side in (1, -1)])


def marker(goal: Vec, radius: float, floor: float = 0.0) -> list[Shape]:
    """A ring, on a line down to the ground."""
    return [
        Shape([(goal.x, goal.y, floor), tuple(goal)], (130, 190, 150), width=1),
        Shape(circle(tuple(goal), radius), GREEN, width=2),
    ]


def placed(body: Body, points: Any) -> np.ndarray:
    """From the body's frame to the world's."""
    return np.array(body.position) + np.asarray(points) @ np.array(matrix(body.attitude)).T


def facets(points: np.ndarray, colour: Colour, chosen: Any = slice(None)) -> list[Shape]:
    """A grid of points, of shape (x, y, 3), as ground under a low sun."""
    corners = [points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]]
    return _shaded(np.stack(corners, axis=2).reshape(-1, 4, 3)[chosen], colour)


def draped(terrain: Terrain, ground: Ground, places: np.ndarray) -> np.ndarray:
    return np.concatenate([places, survey(terrain, ground, places)[..., :1]], axis=-1)


def terrain_in_view(terrain: Terrain, ground: Ground, soil: Colour, camera: Camera) -> list[Shape]:
    """The ground in view, on a grid that stays put as the camera moves."""
    target, towards = np.asarray(camera.target), camera.towards()
    above = target[2] - survey(terrain, ground, target[:2])[0]
    cell, middle = camera.span / _FACETS, (target - towards * above / towards[2])[:2]
    steps = np.arange(-0.8 * _FACETS, 0.8 * _FACETS).round()
    places = (np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1) + np.round(middle / cell)) * cell
    if terrain.kind == FLAT:  # with nothing else to show motion, it is ruled in metres
        metres = np.arange(-camera.span, camera.span).round()
        lines = np.array([[(at, metres[0]), (at, metres[-1])] for at in metres])
        lines = np.concatenate([lines, lines[..., ::-1]]) + middle.round()
        return [Shape(circle(middle, 2 * camera.span), soil), Shape(lines, dimmed(soil, 0.85), width=1)]
    found = survey(terrain, ground, places)
    rocks = found[..., 1:].reshape(-1, 3)
    rocks = rocks[np.unique(rocks[:, 2], return_index=True)[1]]  # many places share a rock, and no two rocks a radius
    rocks = rocks[rocks[:, 2] > 0]
    centres = draped(terrain, ground, rocks[:, :2])
    stones = [
        Shape(ball(at, radius, camera), dimmed(soil, 0.55)) for at, radius in zip(centres, rocks[:, 2], strict=True)
    ]
    return facets(np.concatenate([places, found[..., :1]], axis=-1), soil) + stones


def box(body: Body, half: ArrayLike, colour: Colour, camera: Camera, centre: ArrayLike = 0.0) -> list[Shape]:
    """The faces that the camera sees of a box on the body."""
    faces = placed(body, _CUBE * np.asarray(half) + np.asarray(centre))
    return _shaded(faces[_normals(faces) @ camera.towards() > 0], colour)


def ball(centre: ArrayLike, radius: float, camera: Camera) -> np.ndarray:
    """The outline of a ball, which is a disc that faces the camera."""
    return np.asarray(centre) + circle((0, 0), radius) @ camera.axes()


def dimmed(colour: Colour, share: float) -> Colour:
    red, green, blue = (min(255, int(each * share)) for each in colour)
    return red, green, blue


def _normals(faces: np.ndarray) -> np.ndarray:
    normals = np.cross(faces[:, 2] - faces[:, 0], faces[:, 3] - faces[:, 1])
    return np.nan_to_num(normals / np.linalg.norm(normals, axis=1, keepdims=True))


def _shaded(faces: np.ndarray, colour: Colour) -> list[Shape]:
    shades = np.round(np.clip(_normals(faces) @ _SUN, 0.3, 1) * _SHADES)
    return [Shape(faces[shades == shade], dimmed(colour, 0.35 + 0.9 * shade / _SHADES)) for shade in np.unique(shades)]
