"""A legged robot, as tasks see it. It has a rover's `chassis.body` and `command`, so ground tasks take either.

MuJoCo advances it, between the compiled steps: see `legged_physics`.
"""

from typing import Any

from skidpad.engine.geometry import Vec, Vec2, direction, dot, level, matrix, to_world
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import index
from skidpad.engine.random import scatter
from skidpad.engine.trees import Tree
from skidpad.vehicles import rover
from skidpad.vehicles.body import Body
from skidpad.vehicles.rover import Command, Drive
from skidpad.worlds.conditions import Conditions
from skidpad.worlds.surface import Terrain
from skidpad.worlds.terrain import Ground

ACTION_SCALE = f32(1)  # rad from the stance, at an action of 1


class Joints(Tree):
    """For each leg: abduction, hip and knee. Cassie's two legs take two each: abduction, yaw, hip; knee, ankle, toe."""

    front_left: Vec
    front_right: Vec
    rear_left: Vec
    rear_right: Vec


class Feet(Tree):
    """Cassie's are its toes, and then its heels."""

    front_left: float
    front_right: float
    rear_left: float
    rear_right: float


class Leg(Tree):
    """In the body's frame, with every joint at zero."""

    hip: Vec  # on the axis of abduction, level with the hip joint
    offset: float  # m to the left, from there to the plane that the leg swings in
    lengths: Vec2  # of the thigh and the shank
    slants: Vec2  # of each, as rad about y from straight down
    foot: Vec  # in the stance


class Build(Tree):
    legs: tuple[Leg, Leg, Leg, Leg]
    stance: Joints
    foot_radius: float
    height: float  # of the body, standing
    sag: float  # m that two legs give, for each m/s^2 of gravity
    biped: float


class Strider(Tree):
    """A legged robot in its world. It has what tasks read of a rover's `Machine`."""

    builds: tuple[Build, Build]  # an episode draws one
    disorder: float  # joints start within this share of their stance, with the lowest foot on the ground
    half_size: Vec2
    ride_height: float
    max_speed: float
    max_turn: float
    max_curvature: float
    terrain: Terrain
    gravity: float
    friction: float
    spread: Conditions
    dt: float
    habits: Any  # of its gait


class Legs(Tree):
    build: float  # which of the two
    clock: float  # s
    angles: Joints
    rates: Joints
    accelerations: Joints
    torques: Joints
    action: Joints  # the last
    feet: tuple[Vec, Vec, Vec, Vec]  # from the body, along the world's axes
    loads: Feet  # N
    slips: Feet  # m/s over the ground
    struck: float  # N, on anything but the feet


class Trunk(Tree):
    body: Body


class Walker(Tree):
    chassis: Trunk
    command: Command
    ground: Ground
    conditions: Conditions
    legs: Legs


@kernel
def build_of(p: Strider, walker: Walker) -> Build:
    return p.builds[index(walker.legs.build, 2)]


@kernel
def _drop(leg: Leg, bends: Vec2) -> float:
    """How far below the body a foot is, or a little more."""
    thigh, shank = direction(bends.x + leg.slants.x).x, direction(bends.x + bends.y + leg.slants.y).x
    return dot(leg.lengths, Vec2(thigh, shank)) - leg.hip.z


@kernel
def park(p: Strider, ground: Ground, conditions: Conditions, at: Vec2, yaw: float, skid: Vec) -> Walker:
    """As a rover parks."""
    key, which = ground.key + 2.0, index(2.0 * scatter(ground.key + 2.0, 4.0).x, 2)
    build, (position, velocity, attitude, spin) = (
        p.builds[which],
        rover.poise(p, at, yaw, skid, rover.heights_under(p, ground, at, yaw)),
    )
    draws = Joints(scatter(key, 0.0), scatter(key, 1.0), scatter(key, 2.0), scatter(key, 3.0)) * 2.0 - 1.0
    angles, none, free = build.stance * (draws * p.disorder + 1.0), draws * 0.0, Feet(0.0, 0.0, 0.0, 0.0)
    (a, b, c, d), r, height = build.legs, matrix(attitude), build.height
    for i in range(4 if p.disorder > 0.0 else 0):
        bends = level(angles[i % 2 * 2 + 1]) if build.biped > 0.0 else Vec2(angles[i].y, angles[i].z)
        height = max(height, _drop(build.legs[i], bends) + build.foot_radius + 0.04 * build.biped)
    feet = to_world(r, a.foot), to_world(r, b.foot), to_world(r, c.foot), to_world(r, d.foot)
    legs = Legs(f32(which), 0.0, angles, none, none, none, none, feet, free, free, 0.0)
    body = Body(position + Vec(0.0, 0.0, height - p.ride_height), velocity, attitude, spin)
    return Walker(Trunk(body), Command(Drive(0.0, 0.0), 0.0, velocity), ground, conditions, legs)
