"""How a bed of soil looks: tinted red where it is above its target, and blue where it is below."""

import numpy as np

from skidpad.tasks.ground.scenery import rover_shapes
from skidpad.tasks.scenery import TEAM, dimmed, facets
from skidpad.vehicles.dozer import Dozer
from skidpad.vehicles.rover import Machine, Rover
from skidpad.worlds import soil
from skidpad.worlds.scene import Camera, Colour, Scene, Shape

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])


def scene(
    machine: Machine,
    rover: Rover,
    dozer: Dozer,
    maps: dict[str, np.ndarray],
    graded: range,
    colour: Colour,
    caption: str,
) -> Scene:
    centres, error = soil.centres(), (maps["now"] - maps["target"])[:-1, :-1].ravel()
    low, high = centres[graded.start] - 0.025, centres[graded[-1]] + 0.025
    camera = Camera((0, 0, 0.16), span=1.6 * (high - low), azimuth=1.75, elevation=0.9)
    points = np.stack([*np.meshgrid(centres, centres, indexing="ij"), maps["now"]], axis=-1)
    red, green, blue = colour
    tints = {-1: (red - 35, green - 15, blue + 25), 0: colour, 1: (red + 25, green - 15, blue - 35)}
    sides = np.sign(error) * (np.abs(error) > 0.02)
    land = [shape for side, tint in tints.items() for shape in facets(points, tint, sides == side)]

    (x, y), (u, v), edge, tilt = dozer.footing.blade
    ends = np.array([(x - v * left, y + u * left, edge + tilt * left) for left in (-0.25, 0.25)])
    face = [*ends, *np.add(ends[::-1], (0, 0, soil.BLADE_HEIGHT)), ends[0]]
    blade = [Shape(face, (70, 76, 88)), Shape(face, (35, 38, 45), width=3)]
    body = rover_shapes(machine, rover, TEAM[0], camera)
    machines = body + blade if camera.nearness((u, v, 0)) > 0 else blade + body
    outlines = [
        Shape(2 * _SQUARE, (0, 0, 0), width=1),
        Shape(0.5 * (high + low + (high - low) * _SQUARE), (0, 0, 0), width=1),
    ]
    return Scene(camera, dimmed(colour, 0.3), outlines, land + machines, caption)
