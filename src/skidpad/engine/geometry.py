"""Vectors and rotations."""

import math
from typing import TypeVar

from skidpad.engine.kernel import kernel
from skidpad.engine.maths import atan2, sincos
from skidpad.engine.trees import Tree, total

T = TypeVar("T", bound=Tree)


class Vec2(Tree):
    x: float
    y: float


class Vec(Tree):
    x: float
    y: float
    z: float


class Quat(Tree):
    """A rotation from the body's frame to the world's."""

    w: float
    v: Vec


class Matrix(Tree):
    """A rotation matrix, by rows."""

    x: Vec
    y: Vec
    z: Vec


@kernel
def dot(a: T, b: T) -> float:
    return total(a * b)


@kernel
def norm(a: Tree) -> float:
    return math.sqrt(total(a * a))


@kernel
def unit(a: T) -> T:
    return a * (1.0 / norm(a))


@kernel
def at_most(a: T, length: float) -> T:
    return a * (length / max(norm(a), length, 1e-12))


@kernel
def level(v: Vec) -> Vec2:
    return Vec2(v.x, v.y)


@kernel
def cross(a: Vec, b: Vec) -> Vec:
    return Vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@kernel
def direction(angle: float) -> Vec2:
    sine, cosine = sincos(angle)
    return Vec2(cosine, sine)


@kernel
def turn(heading: Vec2, v: Vec2) -> Vec2:
    """From (forward, left) of a unit `heading` to the frame that the heading is given in."""
    return Vec2(heading.x * v.x - heading.y * v.y, heading.y * v.x + heading.x * v.y)


@kernel
def unturn(heading: Vec2, v: Vec2) -> Vec2:
    """The parts of `v` that lie forward and left of a unit `heading`."""
    return Vec2(heading.x * v.x + heading.y * v.y, heading.x * v.y - heading.y * v.x)


@kernel
def matrix(q: Quat) -> Matrix:
    w, (x, y, z) = q.w, q.v
    return Matrix(
        Vec(1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y - w * z), 2.0 * (x * z + w * y)),
        Vec(2.0 * (x * y + w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z - w * x)),
        Vec(2.0 * (x * z - w * y), 2.0 * (y * z + w * x), 1.0 - 2.0 * (x * x + y * y)),
    )


@kernel
def to_world(r: Matrix, v: Vec) -> Vec:
    return Vec(dot(r.x, v), dot(r.y, v), dot(r.z, v))


@kernel
def to_body(r: Matrix, v: Vec) -> Vec:
    return r.x * v.x + r.y * v.y + r.z * v.z


@kernel
def columns(r: Matrix) -> Matrix:
    """The transpose: its rows are the body's axes in the world."""
    return Matrix(Vec(r.x.x, r.y.x, r.z.x), Vec(r.x.y, r.y.y, r.z.y), Vec(r.x.z, r.y.z, r.z.z))


@kernel
def compose(a: Quat, b: Quat) -> Quat:
    """`a`, and then `b` about the axes that `a` leaves."""
    return Quat(a.w * b.w - dot(a.v, b.v), a.w * b.v + b.w * a.v + cross(a.v, b.v))


@kernel
def between(a: Quat, b: Quat) -> Quat:
    """The shortest rotation from `a` to `b`, in the frame of `a`."""
    q = compose(Quat(a.w, -a.v), b)
    return q * math.copysign(1.0, q.w)


@kernel
def rotation_vector(q: Quat) -> Vec:
    """The axis, as long as the angle."""
    sine = norm(q.v) + 1e-12
    return q.v * (2.0 * atan2(sine, q.w) / sine)


@kernel
def from_euler(roll: float, pitch: float, yaw: float) -> Quat:
    """The rotation Rz(yaw) Ry(pitch) Rx(roll)."""
    (sr, cr), (sp, cp), (sy, cy) = sincos(0.5 * roll), sincos(0.5 * pitch), sincos(0.5 * yaw)
    return Quat(
        cr * cp * cy + sr * sp * sy,
        Vec(sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy),
    )


@kernel
def roll_and_pitch(q: Quat) -> Vec2:
    up = matrix(q).z
    return Vec2(atan2(up.y, up.z), atan2(-up.x, norm(Vec2(up.y, up.z))))


@kernel
def attitude_rate(q: Quat, spin: Vec) -> Quat:
    """The derivative of `q` under body-frame angular velocity `spin`."""
    half = 0.5 * spin
    return Quat(-dot(q.v, half), q.w * half + cross(q.v, half))
