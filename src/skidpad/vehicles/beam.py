"""A beam that two robots carry: either fixed between them, or a free body that lies on their backs.

Its x axis is its length.
"""

from skidpad.engine.geometry import Vec, at_most, cross, dot, from_euler, matrix, to_body, to_world
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import atan2, flag
from skidpad.engine.trees import Tree
from skidpad.vehicles.body import Body, leap, tidied

HALF_SIZE = Vec(f32(0.6), f32(0.15), f32(0.03))
MASS, MOUNT_HEIGHT = f32(1.2 * 0.3 * 0.06 * 250), f32(0.62)
SUBSTEPS = 8
_INERTIA = Vec(
    f32(MASS * (0.3**2 + 0.06**2) / 12), f32(MASS * (1.2**2 + 0.06**2) / 12), f32(MASS * (1.2**2 + 0.3**2) / 12)
)
_PAD_SPACING, _BOUNCE = f32(0.1), f32(20)  # m ahead of and behind a robot's middle; rad/s


class Carrying(Tree):
    beam: Body
    impulses: tuple[Vec, Vec]  # N s that the beam has put on each robot in this step
    early: float  # s until the step's end, which is where the robots already are


class Backs(Tree):
    height: float  # above a robot's middle
    friction: float
    gravity: float
    substep: float


@kernel
def between_robots(one: Body, other: Body, height: float) -> Body:
    """Level at `height`, over their midpoint and along the line through them."""
    across, parting, (x, y, _) = (
        one.position - other.position,
        one.velocity - other.velocity,
        (one.position + other.position) * 0.5,
    )
    (u, v, _), turning = (one.velocity + other.velocity) * 0.5, cross(across, parting).z / (dot(across, across) + 1e-6)
    return Body(
        Vec(x, y, height), Vec(u, v, 0.0), from_euler(0.0, 0.0, atan2(across.y, across.x)), Vec(0.0, 0.0, turning)
    )


@kernel
def substep(backs: Backs, now: Carrying, one: Body, other: Body) -> Carrying:
    beam, dt, early = now.beam, backs.substep, now.early
    a, b = _pad(backs, beam, one, _PAD_SPACING, early), _pad(backs, beam, one, -_PAD_SPACING, early)
    c, d = _pad(backs, beam, other, _PAD_SPACING, early), _pad(backs, beam, other, -_PAD_SPACING, early)
    r = matrix(beam.attitude)
    first, second, torque = to_world(r, a[0] + b[0]), to_world(r, c[0] + d[0]), a[1] + b[1] + c[1] + d[1]
    moved = leap(beam, MASS, _INERTIA, backs.gravity, first + second, torque, dt)
    return Carrying(tidied(moved, 20.0), (now.impulses[0] - first * dt, now.impulses[1] - second * dt), early - dt)


@kernel
def _pad(backs: Backs, beam: Body, robot: Body, ahead: float, early: float) -> tuple[Vec, Vec]:
    """The force and torque on the beam, in its frame, from one of the two sprung pads on a robot's back."""
    own, r, arm = matrix(robot.attitude), matrix(beam.attitude), Vec(ahead, 0.0, backs.height)
    speed = robot.velocity + to_world(own, cross(robot.spin, arm))
    at = to_body(r, robot.position + to_world(own, arm) - speed * early - beam.position)
    (x, y, sinking), depth = to_body(r, speed - beam.velocity) - cross(beam.spin, at), at.z + HALF_SIZE.z
    under = (abs(at.x) < HALF_SIZE.x) & (abs(at.y) < HALF_SIZE.y) & (depth > 0.0) & (depth < 4.0 * HALF_SIZE.z)
    load = flag(under) * max(0.25 * MASS * _BOUNCE * (_BOUNCE * depth + 1.5 * sinking), 0.0)
    force = Vec(0.0, 0.0, load) + at_most(Vec(x, y, 0.0) * (0.1 * MASS / backs.substep), backs.friction * load)
    return force, cross(at, force)
