"""A target on a smooth random walk, which turns to face the way that it goes."""

import math

from skidpad.engine.geometry import (
    Quat,
    Vec,
    attitude_rate,
    columns,
    cross,
    from_euler,
    matrix,
    to_body,
    to_world,
    unit,
)
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import atan2
from skidpad.engine.random import Noise, Stream, any_attitude, next_noise, noise_vec, scatter, start_noise, uniform
from skidpad.engine.trees import Tree


class Walk(Tree):
    """Rates are for one step of `dt`."""

    dt: float
    slowest: float  # m/s
    fastest: float
    swerve: float  # the deviation of the change of direction
    pace_memory: float  # the share of its speed that it keeps
    turning: float  # 1/s, times the sine of the angle that it faces away from its travel
    reach: float  # m; it bounces off the walls of this cube
    climbs: float  # 0 drops the vertical part of its travel


class Wanderer(Tree):
    position: Vec
    velocity: Vec
    attitude: Quat
    spin: Vec
    direction: Vec
    speed: float
    noise: Noise


def walk(
    period: float, stride: tuple[float, float], keeps: tuple[float, float, float], reach: float, climbs: bool, dt: float
) -> Walk:
    """The Space Robotics Bench's walk, which takes a stride each `period`, with the same statistics at steps of `dt`.

    `keeps` has the share of its direction, of its stride and of its facing error that it keeps each period.
    """
    (direction, pace, facing), share = keeps, dt / period
    swerve, turning = (1 - direction) / direction * math.sqrt(share), (1 - facing**share) / dt
    return Walk(dt, stride[0] / period, stride[1] / period, swerve, pace**share, turning, reach, float(climbs))


@kernel
def set_out(walk: Walk, stream: Stream) -> Wanderer:
    """From the origin, already facing its way."""
    still, attitude, speed = Vec(0.0, 0.0, 0.0), any_attitude(stream), uniform(stream, walk.slowest, walk.fastest)
    way = columns(matrix(attitude)).x
    attitude = attitude if walk.climbs > 0.0 else from_euler(0.0, 0.0, atan2(way.y, way.x))
    return Wanderer(
        still, way * Vec(speed, speed, speed * walk.climbs), attitude, still, way, speed, start_noise(stream)
    )


@kernel
def wander(walk: Walk, now: Wanderer) -> Wanderer:
    (x, y, z), (u, v, w) = now.position, unit(now.direction + noise_vec(now.noise) * walk.swerve)
    way = Vec(_bounced(x, u, walk.reach), _bounced(y, v, walk.reach), _bounced(z, w, walk.reach))
    drawn = walk.slowest + (walk.fastest - walk.slowest) * scatter(now.noise.key + 1.0, now.noise.count).x
    speed = drawn + (now.speed - drawn) * walk.pace_memory
    velocity = way * Vec(speed, speed, speed * walk.climbs)
    spin = cross(Vec(1.0, 0.0, 0.0), to_body(matrix(now.attitude), unit(velocity + Vec(1e-9, 0.0, 0.0)))) * walk.turning
    attitude = unit(now.attitude + attitude_rate(now.attitude, spin) * walk.dt)
    return Wanderer(now.position + velocity * walk.dt, velocity, attitude, spin, way, speed, next_noise(now.noise))


@kernel
def place_on(leader: Wanderer, offset: Vec) -> Vec:
    """Where a point that is fixed in the leader's frame is."""
    return leader.position + to_world(matrix(leader.attitude), offset)


@kernel
def _bounced(place: float, way: float, reach: float) -> float:
    return math.copysign(way, -place) if abs(place) > reach else way
