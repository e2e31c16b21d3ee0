"""The two first stages of a policy that are compiled loops, as array operations that can be traced."""

from typing import Any

import numpy as np

from skidpad.policy.eye import Eye
from skidpad.policy.networks import joined
from skidpad.policy.surveyor import BED, GLOBAL, MEMORY, PER_METRE, POSE, SIZE, Surveyor

_PATCHES, _NEAR = 84, 35  # features that are means of the local maps; places under and round the rover


def shrunken(eye: Eye, images: Any) -> Any:
    rows, columns = eye.rows // 2, eye.columns // 2
    squares = images[:, : 2 * rows, : 2 * columns].astype(np.float32).reshape(1, rows, 2, columns, 2 * 3 * eye.frames)
    weights = np.tile(np.kron(np.eye(eye.frames), [[1], [2], [1]]), (2, 1)) / 1024
    halves = squares @ weights
    return (halves[:, :, 0] + halves[:, :, 1] - 2).reshape(1, -1)


class TracedSurveyor(Surveyor):
    def encode(self, observation: Any, memory: Any) -> Any:
        probed = super().encode(np.eye(SIZE + 1, SIZE), np.zeros((SIZE + 1, MEMORY)))[:, :_PATCHES]
        patches = observation[:, 2 * GLOBAL : POSE] @ (probed[2 * GLOBAL : POSE] - probed[-1]) + probed[-1]
        x, y, yaw = (observation[:, POSE + i, None] for i in range(3))
        cosine, sine = np.cos(yaw), np.sin(yaw)
        ahead, aside = np.hstack(
            [0.2 * np.mgrid[-3:4, -2:3].reshape(2, -1), 0.45 * np.mgrid[-5:6, -5:6].reshape(2, -1)]
        )
        by_x, by_y = _shares(x + cosine * ahead - sine * aside), _shares(y + sine * ahead + cosine * aside)
        bed, wanted = (
            np.mean(by_x @ observation[:, first : first + GLOBAL].reshape(1, 16, 16) * by_y, axis=-1) * (16 * PER_METRE)
            for first in (0, GLOBAL)
        )
        error, height = bed - wanted, bed[:, :_NEAR] - BED * PER_METRE
        pose = x, y, cosine, sine, cosine * x + sine * y, cosine * y - sine * x, np.maximum(abs(x), abs(y))
        return joined(
            patches, error[:, :_NEAR], height, error[:, _NEAR:], *pose, 4 * observation[:, POSE + 3 :], memory
        )


def _shares(places: Any) -> Any:
    """Of each of a global map's 16 cells along one axis, in a linear interpolation."""
    return np.maximum(1 - abs(np.clip(4 * places + 7.5, 0, 15)[..., None] - np.arange(16)), 0)
