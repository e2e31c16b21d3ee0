"""How rovers and their ground look."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from contourpy import contour_generator

from skidpad.engine.geometry import Vec, Vec2
from skidpad.tasks.scenery import GREEN, TEAM, ball, box, dimmed, draped, placed, terrain_in_view
from skidpad.vehicles.legged_model import Model, skeleton
from skidpad.vehicles.rover import Machine, Rover, hub_of
from skidpad.worlds.scene import Camera, Colour, Scene, Shape, circle
from skidpad.worlds.surface import Terrain, survey
from skidpad.worlds.terrain import Ground

_CHART_REACH = 20.0


def scene(
    machine: Any,
    legs: tuple[Model, Model] | None,
    rovers: list[Any],
    marks: list[Shape],
    soil: Colour,
    span: float,
    caption: str,
) -> Scene:
    terrain, ground = machine.terrain, rovers[0].ground
    centre = np.nan_to_num(np.mean([tuple(each.chassis.body.position) for each in rovers], axis=0))
    camera = Camera(centre, span, azimuth=2.0, elevation=0.75)
    further_first = sorted(range(len(rovers)), key=lambda i: camera.nearness(rovers[i].chassis.body.position))
    draw = partial(walker_shapes, legs) if legs else partial(rover_shapes, machine)
    machines = [shape for i in further_first for shape in draw(rovers[i], TEAM[i], camera)]
    land = terrain_in_view(terrain, ground, soil, camera)
    return Scene(camera, dimmed(soil, 0.5), _contours(_Same(terrain), ground), land + marks + machines, caption)


def target(p: Any, ground: Ground, at: Vec2, radius: float, facing: Vec2 | None = None) -> list[Shape]:
    """A ring on the ground, with a line the way that it faces."""
    lines = [circle(tuple(at), radius), *([np.array([at, at + facing * (radius + 0.25)])] if facing else [])]
    return [Shape(draped(p.machine.terrain, ground, line), GREEN, width=2) for line in lines]


def rover_shapes(machine: Machine, rover: Rover, colour: Colour, camera: Camera) -> list[Shape]:
    body, (length, width) = rover.chassis.body, machine.half_size
    sag, parts = machine.mounts[0].radius - machine.ride_height - machine.mounts[0].hub.z, []
    for mount, wheel in zip(machine.mounts[: machine.wheels], rover.wheels, strict=False):
        along = np.array([(np.cos(wheel.steer), np.sin(wheel.steer), 0), (0, 0, 1)])
        hub = np.array(hub_of(rover.chassis, mount) + Vec(0.0, 0.0, sag))
        rim = placed(body, hub + circle((0, 0), mount.radius) @ along)
        parts.append((rim.mean(axis=0), [Shape(rim, (45, 47, 54)), Shape(rim, (20, 21, 25), width=4)]))
    thickness = 0.45 * machine.mounts[-1].radius
    nose = placed(
        body, [(0.3 * length, 0.5 * width, thickness), (length, 0, thickness), (0.3 * length, -0.5 * width, thickness)]
    )
    hull = [*box(body, (1.05 * length, 0.8 * width, thickness), colour, camera), Shape(nose, (250, 250, 250))]
    parts.append((np.array(body.position) + 0.3 * width * camera.towards(), hull))
    return [shape for _, shapes in sorted(parts, key=lambda part: camera.nearness(part[0])) for shape in shapes]


def walker_shapes(models: tuple[Model, Model], walker: Any, colour: Colour, camera: Camera) -> list[Shape]:
    """A foot that carries weight is dark."""
    body, model = walker.chassis.body, models[int(walker.legs.build > 0.5)]
    (x, y, _), thigh, parts = np.abs(model.build.legs[0].hip[:]), model.build.legs[0].lengths.x, []
    for leg, load in zip(skeleton(model, walker.legs.angles), walker.legs.loads, strict=False):
        line, width = placed(body, leg), 75 * thigh / camera.span
        foot = Shape(
            ball(line[-1], 1.2 * model.build.foot_radius, camera), (20, 21, 25) if load > 0.5 else (240, 240, 240)
        )
        parts.append((line[1], [Shape(line, (58, 62, 72), max(width, 2)), foot]))
    x, y, z = max(1.15 * x, y), y + 0.15 * thigh, 0.22 * thigh
    nose = Shape(placed(body, [(0.5 * x, 0.7 * y, z), (x, 0, z), (0.5 * x, -0.7 * y, z)]), (250, 250, 250))
    parts.append((np.array(body.position) + 2 * x * camera.towards(), [*box(body, (x, y, z), colour, camera), nose]))
    return [shape for _, shapes in sorted(parts, key=lambda part: camera.nearness(part[0])) for shape in shapes]


class _Same:
    """Lets a terrain, whose map is an array, be a cache's key."""

    def __init__(self, terrain: Terrain) -> None:
        self.terrain = terrain

    def __hash__(self) -> int:
        return id(self.terrain)

    def __eq__(self, other: Any) -> bool:
        return self.terrain is other.terrain


@lru_cache(maxsize=4)
def _contours(key: _Same, ground: Ground) -> list[Shape]:
    """For charts from above; in the scene itself the facets cover them."""
    axis = np.linspace(-_CHART_REACH, _CHART_REACH, 101)
    heights = survey(key.terrain, ground, np.stack(np.meshgrid(axis, axis), axis=-1))[..., 0]
    lines, levels = contour_generator(axis, axis, heights), np.linspace(heights.min(), heights.max(), 8)[1:-1]
    return [Shape(line, (0, 0, 0), width=1) for level in levels for line in lines.lines(level)]  # type: ignore[arg-type]
