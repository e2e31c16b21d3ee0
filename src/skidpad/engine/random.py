"""Random streams: one a slot, and restarted for each episode from (seed, purpose, slot, episode) alone.

The generator is SplitMix64 (Steele, Lea and Flood, 2014).
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np
from numba.extending import overload

from skidpad.engine.geometry import Quat, Vec, unit
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, sincos
from skidpad.engine.trees import Tree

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
def episode_key(stream: Stream) -> float:
    """A key for `scatter` that belongs to the stream's episode. Taking it changes none of the stream's draws."""
    return f32(_mix(~(stream[KEY] + stream[EPISODE] * _GOLDEN)) >> np.uint64(40))


@kernel
def fork(stream: Stream, place: int, branch: Stream) -> None:
    """Set `branch` to draws that depend only on the stream's episode and on `place`."""
    branch[STATE] = _mix(_mix(~stream[KEY] + stream[EPISODE] * _GOLDEN) + np.uint64(place))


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
def uniform_vec(stream: Stream, reach: float) -> Vec:
    return Vec(uniform(stream, -reach, reach), uniform(stream, -reach, reach), uniform(stream, -reach, reach))


@kernel
def any_attitude(stream: Stream) -> Quat:
    return unit(Quat(normal(stream, 1.0), normal_vec(stream, 1.0)))


class Noise(Tree):
    """A stream that lives in a state, for draws in the middle of an episode. Unlike `Stream`, it vectorises."""

    key: float
    count: float


@kernel
def start_noise(stream: Stream) -> Noise:
    return Noise(uniform(stream, 0.0, 2.0**24), 0.0)


@kernel
def next_noise(noise: Noise) -> Noise:
    return Noise(noise.key, noise.count + 1.0)


@kernel
def scatter(key: float, place: float) -> Vec:
    """Three uniform draws from 0 to 1 that depend only on two whole numbers, each from 0 to 2**24."""
    return _uniforms(key, place, 1)


@kernel
def noise_vec(noise: Noise) -> Vec:
    """Of unit variance on each axis, and near enough to normal: the sum of three uniform draws."""
    draws = (
        _uniforms(noise.key, noise.count, 1)
        + _uniforms(noise.key, noise.count, 2)
        + _uniforms(noise.key, noise.count, 3)
    )
    return (draws - 1.5) * 2.0


@kernel
def _uniforms(key: float, place: float, draw: int) -> Vec:
    bits = _mix((_whole(key) << np.uint64(32) | _whole(place)) ^ _GOLDEN ^ np.uint64(draw) << np.uint64(60))
    return Vec(_field(bits, 0), _field(bits, 21), _field(bits, 42))


@kernel
def _whole(x: float) -> np.uint64:
    return np.uint64(np.int32(x if 0.0 <= x < 1e9 else 0.0))


@kernel
def _field(bits: Any, shift: int) -> float:
    return (f32(np.int32(bits >> np.uint64(shift) & np.uint64(2**21 - 1))) + 0.5) * 2.0**-21


@kernel
def _mix(z: Any) -> Any:
    z = _times(z ^ (z >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    z = _times(z ^ (z >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return z ^ (z >> np.uint64(31))


def _times(a: Any, b: Any) -> Any:
    """Modulo 2**64. Uncompiled, `*` would warn of the overflow."""
    return np.multiply(a, b)


overload(_times, jit_options={"forceinline": True}, strict=False)(lambda a, b: lambda a, b: a * b)
