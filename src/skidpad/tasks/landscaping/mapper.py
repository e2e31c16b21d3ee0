"""The outside mapper that the agent sees through: one snapshot of the bed, pose and velocity, ten times a second.

The source's map has 146 cells a side, with the bed's 80 in the middle and 0 round them. Reading the bed's own grid,
whose border is 0, gives the same values without building it.
"""

from typing import Any, Literal

import numpy as np

from skidpad.common.settings import Settings
from skidpad.engine.geometry import Vec, Vec2, direction, level, turn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import atan2, clip_all, flag, index
from skidpad.engine.random import Noise, Stream, next_noise, noise_vec, normal_vec, scatter, start_noise
from skidpad.engine.rules import Readings
from skidpad.engine.trees import Tree
from skidpad.policy.surveyor import AGE, GLOBAL, LEAVES, LOCAL, LOCAL_COLUMNS, POSE, SIZE
from skidpad.tasks.ground import driving
from skidpad.tasks.landscaping.grading import BAND, BANDS, TOLERANCE
from skidpad.vehicles import dozer
from skidpad.vehicles.body import heading
from skidpad.worlds import soil
from skidpad.worlds.soil import CELL, SIDE, UNIT

OBSERVATION = Readings(tuple(f"{leaf}.{i}" if size > 1 else leaf for leaf, size in LEAVES.items() for i in range(size)))
CUTOFF = f32(0.5)  # s; an older frame is stale
SHOWN, COMING = range(2)
_NOISE_PLACES = 2**15


class Heightmap(Settings):
    profile: Literal["ideal", "randomized", "failure_stale"] = "ideal"


class Mapper(Tree):
    noisy: bool
    withholds: bool
    frames: np.ndarray  # (slots, 2, SIZE): the one shown, and the one on its way; unused by the ideal profile
    noise: np.ndarray  # errors of height in micrometres. A frame reads a grid of them, from a place that it draws
    mean_noise: np.ndarray  # the mean of the 5 by 5 cells from each, in metres


class Feed(Tree):
    age: float  # s, of the frame that is shown
    drops: float  # in a row
    coming_within: float  # the share of grading cells that the frame on its way finds within tolerance
    streak: float  # new frames in a row that found 90% of them so
    misregistration: Vec  # in x, y and yaw
    noise: Noise


def mapper(profile: str, slots: int) -> Mapper:
    noise = np.random.default_rng(0).normal(0, 2000, _NOISE_PLACES + 2 * SIDE * SIDE).clip(-6000, 6000).astype(np.int32)
    square = sum(np.roll(noise, -(i * SIDE + j)) for i in range(BAND) for j in range(BAND))
    frames = np.zeros((slots * (profile != "ideal"), 2, SIZE), np.float32)
    return Mapper(
        profile == "randomized",
        profile == "failure_stale",
        frames,
        noise,
        np.asarray(square * 1e-6 / BAND**2, np.float32),
    )


@kernel
def _pose_error(draws: Vec) -> Vec:
    """Deviations of 5 mm and a quarter of a degree, cut at three."""
    return clip_all(draws, -3.0, 3.0) * Vec(0.005, 0.005, 0.004363)


@kernel
def connect(p: Any, slot: int, robot: Any, stream: Stream) -> Feed:
    """An episode begins with a whole frame."""
    feed = Feed(0.0, 0.0, 0.0, 0.0, _pose_error(normal_vec(stream, 1.0)), start_noise(stream))
    if len(p.mapper.frames) == 0:
        return feed
    for frame in (SHOWN, COMING):
        _capture(p, slot, robot, feed, p.mapper.frames[slot, frame])
    return Feed(0.0, 0.0, _measured_within(p, slot, feed), 0.0, feed.misregistration, feed.noise)


@kernel
def update(p: Any, s: Any, a: Any) -> Feed:
    """A delay of up to 0.1 s means that a frame is first seen a step after it was taken."""
    age, drops, coming_within, streak, misregistration, noise = s.feed
    if p.mapper.withholds or not dozer.is_live(s):
        return Feed(age + p.machine.dt, drops + 1.0, coming_within, streak, misregistration, noise)
    if not p.mapper.noisy:
        return Feed(0.0, 0.0, 0.0, (streak + 1.0) * flag(s.grade.within >= 0.9), misregistration, noise)
    slot, noise = dozer.slot_of(p, s), next_noise(noise)
    frames = p.mapper.frames[slot]
    if drops < 2.0 and scatter(noise.key + 1.0, noise.count).x < 0.05:
        age, drops = age + p.machine.dt, drops + 1.0
    else:
        age, drops, streak = p.machine.dt, 0.0, (streak + 1.0) * flag(coming_within >= 0.9)
        _copy(frames[COMING], frames[SHOWN], SIZE)
    feed = Feed(age, drops, 0.0, streak, misregistration, noise)
    _capture(p, slot, s.rover, feed, frames[COMING])
    return Feed(age, drops, _measured_within(p, slot, feed), streak, misregistration, noise)


@kernel
def is_stale(feed: Feed) -> bool:
    return feed.age > CUTOFF + 0.001


@kernel
def observe(p: Any, s: Any, row: np.ndarray) -> None:
    if not dozer.is_live(s):
        for i in range(SIZE):
            row[i] = 0.0
    elif len(p.mapper.frames) == 0:
        _capture(p, dozer.slot_of(p, s), s.rover, s.feed, row)
    else:
        _copy(p.mapper.frames[dozer.slot_of(p, s), SHOWN], row, SIZE)
        row[AGE] = s.feed.age


@kernel
def _copy(source: np.ndarray, target: np.ndarray, size: int) -> None:
    for i in range(np.uint64(size)):
        target[i] = source[i]


@kernel
def _noise_start(feed: Feed) -> int:
    return index(scatter(feed.noise.key + 1.0, feed.noise.count).y * f32(_NOISE_PLACES), _NOISE_PLACES)


@kernel
def _capture(p: Any, slot: int, robot: Any, feed: Feed, row: np.ndarray) -> None:
    """The local maps are cut at the pose that the frame reports, errors and all."""
    body, noisy, start = driving.body_of(robot), p.mapper.noisy, _noise_start(feed)
    error = (feed.misregistration + _pose_error(noise_vec(feed.noise))) * flag(noisy)
    at, facing = level(body.position) + level(error), turn(heading(body), direction(error.z))
    heights, target, noise = p.beds.heights[slot], p.plans.targets[slot], p.mapper.noise[start:]
    _copy(p.plans.means[slot, 0], row, GLOBAL)
    _copy(p.plans.means[slot, 1], row[GLOBAL:], GLOBAL)
    current, wanted = row[2 * GLOBAL :], row[2 * GLOBAL + LOCAL :]
    for i in range(np.uint64(LOCAL)):
        cell, u, v = soil.corner(_local_place(at, facing, i))
        current[i], wanted[i] = soil.blend(heights, cell, u, v) * UNIT, soil.blend(target, cell, u, v) * UNIT
        if noisy:
            current[i] += soil.blend(noise, cell, u, v) * UNIT
    if noisy:
        for i in range(GLOBAL):
            row[i] += p.mapper.mean_noise[start + (1 + i // BANDS * BAND) * SIDE + 1 + i % BANDS * BAND]
    forward, left, rate = driving.planar_motion(robot)
    for i, value in enumerate((at.x, at.y, atan2(facing.y, facing.x), forward, left, rate, f32(0.0))):
        row[POSE + i] = value if value - value == 0.0 else 0.0


@kernel
def _local_place(at: Vec2, facing: Vec2, i: Any) -> Vec2:
    row, column = f32(np.int32(i // np.uint64(LOCAL_COLUMNS))), f32(np.int32(i % np.uint64(LOCAL_COLUMNS)))
    return at + turn(facing, Vec2(0.425 + CELL * row, CELL * column - 0.375))


@kernel
def _measured_within(p: Any, slot: int, feed: Feed) -> float:
    first, stop, within, start = p.plans.first, p.plans.stop, np.int32(0), _noise_start(feed)
    for row in range(first, stop):
        cell = row * SIDE + first
        ours, theirs, noise = p.beds.heights[slot, cell:], p.plans.targets[slot, cell:], p.mapper.noise[start + cell :]
        for i in range(np.uint64(stop - first)):
            within = np.int32(within + np.int32(abs(np.int32(ours[i] + noise[i] - theirs[i])) <= TOLERANCE))
    return f32(within) / f32((stop - first) * (stop - first))
