"""A scripted gait: a trot on four legs, a walk on two. It is the locomotion tasks' reference, and what carries a
legged robot that is driven like a rover.

A clock swings the legs. Feet on the ground sweep back at the speed that is wanted, and all shift so that the body leans
into its acceleration, as in Raibert's hoppers. It does not see the ground.
"""

import math

from skidpad.engine.geometry import Vec, Vec2, at_most, cross, level, matrix, to_body
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, atan2, clip, clip_all, nearest_whole, sincos
from skidpad.engine.trees import Tree
from skidpad.vehicles.legged import ACTION_SCALE, Build, Joints, Leg, Strider, Walker, build_of

PERIOD = f32(0.6)  # s; each foot is down for about half of it


class Habits(Tree):
    """Tuned by the cross-entropy method, on the Moon."""

    duty: float  # the share of the time that a foot is down
    lift: float  # of a swinging foot, in leg heights
    lead: float  # s that it runs ahead of the clock, for the joints' lag
    stride: Vec  # on the wanted velocity forward, left and round
    urge: Vec  # on its error
    most_error: float  # m/s
    lean: Vec2  # s: how far the feet shift for that error
    plumb: float  # how far they shift to stay under the body, on a slope
    righting: float  # how far a leg shortens for the body's tilt
    damping: Vec2  # s: likewise, for its rates of tilt and of climb
    press: float  # on the sag that a foot on the ground makes up for
    sweep: float  # how fast a swinging foot is moving back as it leaves and lands
    posture: Vec  # of the feet, in leg heights: forward, outward and up


# fmt: off
HABITS = {
    "large": Habits(
        0.604, 0.102, 0.0, Vec(0.796, 0.839, 0.867), Vec(4.826, 2.035, -0.13), 0.128,
        Vec2(0.955, 0.644), 0.16, -0.66, Vec2(0.035, 0.106), -0.279, 0.296, Vec(-0.05, 0.114, 0.191),
    ),
    "small": Habits(
        0.591, 0.117, -0.048, Vec(0.812, 0.848, 1.008), Vec(2.667, 1.474, -0.112), 0.126,
        Vec2(0.51, 0.305), 0.264, -0.647, Vec2(0.023, 0.072), -1.322, 0.144, Vec(-0.045, 0.103, 0.16),
    ),
    "opposed knees": Habits(
        0.507, 0.158, -0.008, Vec(0.627, 0.638, 0.465), Vec(2.409, 2.269, 0.501), 0.16,
        Vec2(0.961, 0.654), -0.139, -0.457, Vec2(0.058, 0.266), -0.017, 0.336, Vec(-0.015, -0.036, 0.144),
    ),
    "biped": Habits(
        0.448, 0.245, -0.032, Vec(0.831, 0.636, 0.58), Vec(-2.228, -1.593, 1.784), 0.07,
        Vec2(0.591, 1.027), 0.131, 0.912, Vec2(0.04, 0.289), 3.184, 0.125, Vec(0.135, -0.086, 0.127),
    ),
}
# fmt: on


def habits_for(build: Build) -> Habits:
    opposed_knees = build.stance.front_left.z * build.stance.rear_left.z < 0
    return HABITS[
        "biped" if build.biped else "opposed knees" if opposed_knees else "large" if build.height > 0.4 else "small"
    ]


def for_delays(habits: Habits) -> Habits:
    """Strong feedback that reaches the joints late would shake the robot over."""
    return habits._replace(urge=habits.urge * 0.25, lean=habits.lean * 0.25, damping=habits.damping * 0.0)


@kernel
def step(p: Strider, walker: Walker, wanted: Vec) -> Joints:
    """The action that walks at a velocity: forward, left and round."""
    build, body, habits = build_of(p, walker), walker.chassis.body, p.habits
    r = matrix(body.attitude)
    velocity = to_body(r, body.velocity)
    (x, y), turning = at_most(level(wanted - velocity), habits.most_error), clip(wanted.z - body.spin.z, -0.5, 0.5)
    error, now = Vec(x, y, turning), Vec(velocity.x, velocity.y, body.spin.z)
    pace = (now + error) * habits.stride + error * habits.urge
    shift = level(r.z) * (-habits.plumb * build.height) - Vec2(x, y) * habits.lean
    sway = Vec(r.z.y, -r.z.x, 0.0) * habits.righting + body.spin * habits.damping.x
    cycle, motion = (walker.legs.clock + habits.lead) / PERIOD, (pace, shift, sway, velocity.z)
    if build.biped > 0.0:
        left, right = _stride(p, build, 0, cycle, motion, r.z), _stride(p, build, 1, cycle + 0.5, motion, r.z)
        angles = Joints(left[0], left[1], right[0], right[1])
    else:
        angles = Joints(
            _trot(p, build, 0, cycle, motion),
            _trot(p, build, 1, cycle + 0.5, motion),
            _trot(p, build, 2, cycle + 0.5, motion),
            _trot(p, build, 3, cycle, motion),
        )
    return clip_all((angles - build.stance) * (1.0 / ACTION_SCALE), -1.0, 1.0)


@kernel
def _swing(habits: Habits, cycle: float) -> tuple[float, float]:
    """How far forward a foot is, from -1/2 to 1/2 of its sweep, and how far up, from 0 to 1."""
    phase = cycle - nearest_whole(cycle - 0.5)
    if phase < habits.duty:
        return 0.5 - phase / habits.duty, 0.0
    sine, cosine = sincos(PI * (phase - habits.duty) / (1.0 - habits.duty))
    return -cosine * (0.5 + habits.sweep * sine), sine


@kernel
def _foot(p: Strider, build: Build, leg: Leg, cycle: float, motion: tuple[Vec, Vec2, Vec, float]) -> Vec:
    (pace, shift, sway, climb), habits, (forward, up) = motion, p.habits, _swing(p.habits, cycle)
    x, y = (level(pace) + Vec2(-leg.foot.y, leg.foot.x) * pace.z) * (forward * habits.duty * PERIOD) + shift
    give = clip(cross(sway, leg.foot).z + habits.damping.y * climb, -0.05, 0.05) * (1.0 - up)
    down = habits.press * build.sag * p.gravity
    posture = habits.posture * Vec(1.0, math.copysign(1.0, leg.foot.y), 1.0) * build.height
    return leg.foot + posture + Vec(x, y, up * habits.lift * build.height + give - down)


@kernel
def _trot(p: Strider, build: Build, i: int, cycle: float, motion: tuple[Vec, Vec2, Vec, float]) -> Vec:
    return reach(build.legs[i], _foot(p, build, build.legs[i], cycle, motion), build.stance[i].z)


@kernel
def reach(leg: Leg, foot: Vec, knee: float) -> Vec:
    """The angles that put a foot there, with the knee bent the same way as `knee`."""
    (x, y, z), (thigh, shank) = foot - leg.hip, leg.lengths
    drop = math.sqrt(max(y * y + z * z - leg.offset * leg.offset, 1e-4))
    cosine = clip((x * x + drop * drop - thigh * thigh - shank * shank) / (2.0 * thigh * shank), -0.95, 0.98)
    sine = math.copysign(math.sqrt(1.0 - cosine * cosine), knee + leg.slants.y - leg.slants.x)
    hip = atan2(-x, drop) - atan2(shank * sine, thigh + shank * cosine)
    return Vec(
        atan2(y, -z) - atan2(leg.offset, drop), hip - leg.slants.x, atan2(sine, cosine) - leg.slants.y + leg.slants.x
    )


@kernel
def _stride(
    p: Strider, build: Build, i: int, cycle: float, motion: tuple[Vec, Vec2, Vec, float], up: Vec
) -> tuple[Vec, Vec]:
    """A biped's leg, which reaches with its knee and ankle, foot flat. On the ground it rights the body."""
    (pace, shift, sway, climb), leg, (forward, raised) = motion, build.legs[i], _swing(p.habits, cycle)
    middle = Vec(0.5 * (leg.foot.x + build.legs[i + 2].foot.x), leg.foot.y, leg.foot.z)
    hanging = Leg(leg.hip, leg.offset, leg.lengths, leg.slants, middle)
    foot = _foot(p, build, hanging, cycle, (Vec(pace.x, pace.y, 0.0), shift, sway * 0.0, climb))
    righting = Vec(sway.x, sway.y, 0.0) * (0.0 if raised > 0.0 else 1.0)
    roll, knee, ankle = reach(leg, foot, build.stance[2 * i + 1].y) + righting
    return Vec(roll, pace.z * forward * p.habits.duty * PERIOD, 0.0), Vec(knee, ankle, up.x - knee - ankle)
