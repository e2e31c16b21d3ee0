"""A picture of a task, as flat shapes in space. Drawing it is `skidpad.view`'s job."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Shape:
    """Filled polygons, or open lines if they have a `width` in pixels."""

    points: ArrayLike  # (points, 3), or (shapes, points, 3) for many alike; on the ground, z may be left out
    colour: Colour
    width: float = 0

    def outlines(self) -> np.ndarray:
        """The points, always of shape (shapes, points, 3)."""
        points = np.array(self.points, float, ndmin=3)
        return np.pad(points, [(0, 0), (0, 0), (0, 3 - points.shape[2])])


@dataclass(frozen=True)
class Camera:
    """A parallel projection."""

    target: ArrayLike  # (3,), shown at the centre
    span: float  # the width in view
    azimuth: float = np.pi / 2  # the compass angle from +x that points up the picture
    elevation: float = np.pi / 2  # pi / 2 looks straight down

    def axes(self) -> np.ndarray:
        """The directions that point right and up in the picture."""
        forward = np.array([np.cos(self.azimuth), np.sin(self.azimuth), 0])
        up = np.sin(self.elevation) * forward + np.array([0, 0, np.cos(self.elevation)])
        return np.array([(forward[1], -forward[0], 0), up])

    def towards(self) -> np.ndarray:
        """The direction from the scene to the camera."""
        return np.cross(*self.axes())

    def nearness(self, point: Any) -> float:
        """Larger for a point that hides others."""
        return float(np.dot(point, self.towards()))


@dataclass(frozen=True)
class Scene:
    camera: Camera
    background: Colour
    ground: list[Shape]  # what stays put through an episode
    actors: list[Shape]  # drawn over the ground, in order
    caption: str
    readings: dict[str, str] = field(default_factory=dict)  # listed in a corner


def circle(centre: ArrayLike, radius: float) -> np.ndarray:
    """A closed level ring about a point in two or three dimensions."""
    angle = np.linspace(0, 2 * np.pi, 41)
    ring = np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=1)
    return np.asarray(centre) + radius * ring[:, : np.size(centre)]
