"""Random streams: one a slot, and restarted for each episode from (seed, purpose, slot, episode) alone.

The generator is SplitMix64 (Steele, Lea and Flood, 2014).
"""

import math
from enum import IntEnum

import numpy as np

from skidpad.engine.geometry import Vec
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, sincos

# One slot's row of uint64: its key, the episodes that it has begun, and the generator's state.
Stream = np.ndarray
KEY, EPISODE, STATE = range(3)

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Purpose(IntEnum):
    """Under one seed, episodes drawn for different purposes are different episodes."""

    TRAINING = 0
    SELECTION = 1
    EVALUATION = 2
    GATE = 3


def streams(seed: int, purpose: Purpose, slots: np.ndarray) -> np.ndarray:
    rows = np.zeros((len(slots), 3), np.uint64)
    root = np.random.SeedSequence(seed, spawn_key=(purpose,)).generate_state(1, np.uint64)
    rows[:, KEY] = _mix(root + slots.astype(np.uint64) * _GOLDEN)
    return rows


@kernel
def begin_episode(stream: Stream) -> None:
    stream[EPISODE] += np.uint64(1)
    stream[STATE] = _mix(stream[KEY] + stream[EPISODE] * _GOLDEN)


@kernel
def uniform(stream: Stream, low: float, high: float) -> float:
    stream[STATE] += _GOLDEN
    return low + (high - low) * 2.0**-24 * f32(_mix(stream[STATE]) >> np.uint64(40))


@kernel
def normal(stream: Stream, deviation: float) -> float:
    """By the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(stream, 0.0, 1.0)))
    return deviation * radius * sincos(uniform(stream, -PI, PI))[0]


@kernel
def normal_vec(stream: Stream, deviation: float) -> Vec:
    return Vec(normal(stream, deviation), normal(stream, deviation), normal(stream, deviation))


@kernel
def _mix(z: np.ndarray) -> np.ndarray:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))
