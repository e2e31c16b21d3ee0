"""How a policy reads a landscaping frame, and what it remembers.

The frame's maps are redrawn about the rover, as their difference and as the bed itself, so that the same ground looks
the same from any side. The frame hides the shovel, so the policy reckons its height from its own commands.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types

from skidpad.common.errors import InputError
from skidpad.engine.geometry import Vec2, direction, turn, unturn
from skidpad.engine.kernel import compile_entry, f32, kernel
from skidpad.engine.maths import clip, index
from skidpad.policy.networks import joined

LOCAL_ROWS, LOCAL_COLUMNS = 24, 16
GLOBAL, LOCAL = 16 * 16, LOCAL_ROWS * LOCAL_COLUMNS
LEAVES = {
    "current_global": GLOBAL,
    "target_global": GLOBAL,
    "current_local": LOCAL,
    "target_local": LOCAL,
    "pose": 3,
    "velocity": 3,
    "age": 1,
}
SIZE = sum(LEAVES.values())
POSE, AGE = SIZE - 7, SIZE - 1

MEMORY = 6  # the shovel's height, the share of the episode gone, the last action, and a mean of the speeds asked for
_FEATURES = 48 + 24 + 12 + 2 * 35 + 121 + 11 + MEMORY
BED, PER_METRE = f32(0.16), f32(25)


class Surveyor(NamedTuple):
    shovel_rate: float  # the share of its stroke that the shovel moves in a step
    clock_rate: float  # the share of an episode that a step is

    @property
    def size(self) -> int:
        return _FEATURES

    def first_memory(self, *shape: int) -> np.ndarray:
        """The shovel starts raised."""
        return np.tile(np.eye(MEMORY, dtype=np.float32)[0], (*shape, 1))

    def remember(self, memory: np.ndarray, actions: np.ndarray) -> np.ndarray:
        actions = np.clip(actions, -1, 1)
        shovel = np.clip(memory[..., :1] + self.shovel_rate * actions[..., 2:], 0, 1)
        clock = np.minimum(memory[..., 1:2] + self.clock_rate, 1)
        return joined(shovel, clock, actions, 0.8 * memory[..., 5:] + 0.2 * actions[..., :1]).astype(np.float32)

    def encode(self, observation: Any, memory: np.ndarray) -> np.ndarray:
        frames = np.ascontiguousarray(observation, np.float32)
        if frames.shape[-1:] != (SIZE,) or np.shape(memory) != (*frames.shape[:-1], MEMORY):
            raise InputError(
                f"this policy needs observations of {SIZE} values and a state of {MEMORY} for each, "
                f"not {frames.shape} and {np.shape(memory)}"
            )
        features = np.empty((*frames.shape[:-1], _FEATURES), np.float32)
        _compiled()(frames.reshape(-1, SIZE), features.reshape(-1, _FEATURES))
        features[..., -MEMORY:] = memory
        return features


@cache
def _compiled() -> Any:
    return compile_entry(_encode, (types.float32[:, ::1], types.float32[:, ::1])).entry_point


def _encode(frames: np.ndarray, features: np.ndarray) -> None:
    for n in range(len(frames)):
        _survey(frames[n], features[n])


@kernel
def _survey(frame: np.ndarray, out: np.ndarray) -> None:
    current, target = frame[2 * GLOBAL :], frame[2 * GLOBAL + LOCAL :]
    for i in range(48):  # just ahead of the blade, finely
        out[i] = _patch(current, i // 8, 1, i % 8 * 2, 2) - _patch(target, i // 8, 1, i % 8 * 2, 2)
    for i in range(24):
        out[48 + i] = _patch(current, 6 + i // 4 * 3, 3, i % 4 * 4, 4) - _patch(target, 6 + i // 4 * 3, 3, i % 4 * 4, 4)
    for i in range(12):
        out[72 + i] = _patch(target, i // 2 * 4, 4, i % 2 * 8, 8) - BED * PER_METRE
    at, facing = Vec2(frame[POSE], frame[POSE + 1]), direction(frame[POSE + 2])
    for i in range(35):  # under and round the rover, which the local maps miss
        bed, wanted = _from_above(frame, at + turn(facing, Vec2(f32(i // 5) - 3.0, f32(i % 5) - 2.0) * 0.2))
        out[84 + i], out[119 + i] = bed - wanted, bed - BED * PER_METRE
    for i in range(121):
        bed, wanted = _from_above(frame, at + turn(facing, Vec2(f32(i // 11) - 5.0, f32(i % 11) - 5.0) * 0.45))
        out[154 + i] = bed - wanted
    middle = unturn(facing, at)
    for i, value in enumerate((at.x, at.y, facing.x, facing.y, middle.x, middle.y, max(abs(at.x), abs(at.y)))):
        out[275 + i] = value
    for i in range(4):
        out[282 + i] = 4.0 * frame[POSE + 3 + i]


@kernel
def _patch(local: np.ndarray, row: int, rows: int, column: int, columns: int) -> float:
    total = 0.0
    for i in range(row, row + rows):
        for j in range(column, column + columns):
            total += local[np.uint64(i * LOCAL_COLUMNS + j)]
    return total * PER_METRE / f32(rows * columns)


@kernel
def _from_above(frame: np.ndarray, at: Vec2) -> tuple[float, float]:
    """The two global maps at a place."""
    x, y = clip(4.0 * at.x + 7.5, 0.0, 15.0), clip(4.0 * at.y + 7.5, 0.0, 15.0)
    i, j = index(x, 15), index(y, 15)
    u, v = x - f32(i), y - f32(j)
    return _between(frame[16 * i + j :], u, v), _between(frame[GLOBAL + 16 * i + j :], u, v)


@kernel
def _between(cells: np.ndarray, u: float, v: float) -> float:
    near, far = cells[0] + (cells[1] - cells[0]) * v, cells[16] + (cells[17] - cells[16]) * v
    return (near + (far - near) * u) * PER_METRE
