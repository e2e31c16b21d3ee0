"""How spacecraft look."""

import numpy as np

from skidpad.engine.geometry import Quat, Vec
from skidpad.tasks.scenery import GREEN, ball, box, placed
from skidpad.vehicles.body import Body
from skidpad.vehicles.spacecraft import Ship, Spacecraft
from skidpad.worlds.scene import Camera, Colour, Scene, Shape

SPACE, ROCK = (12, 14, 26), (125, 118, 110)
_STARS = np.random.default_rng(0).uniform(-0.5, 0.5, (90, 2))


def camera_on(points: list[Vec], span: float) -> Camera:
    """Wide enough for all the points."""
    places = np.nan_to_num(np.array(points, float))
    middle = 0.5 * (places.min(axis=0) + places.max(axis=0))
    return Camera(middle, max(span, 3.2 * np.linalg.norm(places - middle, axis=1).max()), azimuth=2.0, elevation=0.45)


def in_space(camera: Camera, actors: list[Shape], caption: str) -> Scene:
    """Against the stars, and a grid of metres (or of tens of them) that shows motion."""
    sky = (
        np.asarray(camera.target) + camera.span * np.stack([_STARS, np.add(_STARS, (0.002, 0))], axis=1) @ camera.axes()
    )
    pitch = 10 ** np.floor(np.log10(camera.span / 2))
    steps = np.arange(-20, 21) * pitch
    lines = np.array([[(at, steps[0]), (at, steps[-1])] for at in steps])
    grid = Shape(
        np.concatenate([lines, lines[..., ::-1]]) + (np.asarray(camera.target)[:2] / pitch).round() * pitch,
        (38, 44, 66),
        1,
    )
    return Scene(camera, SPACE, [], [Shape(sky, (215, 220, 235), 1.5), grid, *actors], caption)


def hull(ship: Ship, body: Body, colour: Colour, camera: Camera, flatness: float = 1.0) -> list[Shape]:
    """With a line along its x axis. It is drawn larger where it would be too small to see."""
    half = np.array(ship.half_size) * (1, 1, flatness) * max(1.0, 0.018 * camera.span / max(ship.half_size))
    return [
        *box(body, half, colour, camera),
        Shape(placed(body, [half * (1, 0, 0), half * (2.2, 0, 0)]), (240, 240, 240), 2),
    ]


def craft(ship: Ship, flown: Spacecraft, colour: Colour, camera: Camera) -> list[Shape]:
    """With one flame for the sum of its thrust."""
    body, shares = flown.mass.body, np.array(flown.burn.wrench.force) / max(ship.scale.force)
    length = max(*ship.half_size, 0.018 * camera.span)
    flame = Shape(placed(body, [(0, 0, 0), -4 * length * shares]), (255, 160, 60), 5)
    return [flame, *hull(ship, body, colour, camera)]


def goal(point: Vec, radius: float, camera: Camera, attitude: Quat | None = None) -> list[Shape]:
    """A ring, with its x axis if the attitude matters."""
    radius = max(radius, 0.03 * camera.span)
    axis = [placed(Body(point, point, attitude, point), [(0, 0, 0), (1.6 * radius, 0, 0)])] if attitude else []
    return [Shape(line, GREEN, 2) for line in (ball(point[:], radius, camera), *axis)]
