"""A scripted gait: a trot on four legs, a walk on two. It is the locomotion tasks' reference, and what carries a
legged robot that is driven like a rover.

A clock swings the legs. Feet on the ground sweep back at the speed that is wanted, and all shift so that the body leans
into its acceleration, as in Raibert's hoppers. It does not see the ground.
"""

import math

from skidpad.engine.geometry import Vec, Vec2, at_most, cross, dot, level, matrix, to_body
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, atan2, clip, clip_all, flag, nearest_whole, sincos
from skidpad.engine.trees import Tree
from skidpad.vehicles.body import Body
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
    strain: Vec  # what the most error adds to its duty, its lift and its crouch
    when_delayed: float  # the share of its urge and lean that it keeps when its commands arrive late


class Motion(Tree):
    """What all the legs do in this step."""

    pace: Vec
    shift: Vec  # of every foot
    sway: Vec
    climb: float
    duty: float
    lift: float  # m


# fmt: off
HABITS = {
    "large": Habits(
        0.637, 0.203, -0.011, Vec(0.504, 0.797, 0.484), Vec(5.607, 2.575, 0.042), 0.118,
        Vec2(1.048, 0.722), -0.064, -0.43, Vec2(0.039, 0.087), -1.861,
        0.404, Vec(-0.061, 0.055, 0.072), Vec(0.012, -0.064, 0.014), 0.25,
    ),
    "small": Habits(
        0.624, 0.21, -0.008, Vec(0.723, 0.779, 0.724), Vec(3.09, 2.109, 0.111), 0.115,
        Vec2(0.561, 0.338), 0.132, -0.559, Vec2(0.028, 0.074), -1.725,
        0.145, Vec(-0.041, 0.025, 0.075), Vec(0.018, -0.037, 0.029), 0.25,
    ),
    "opposed knees": Habits(
        0.496, 0.156, -0.009, Vec(0.653, 0.653, 0.344), Vec(2.495, 2.774, 0.33), 0.143,
        Vec2(1.052, 0.633), -0.022, -0.35, Vec2(0.06, 0.266), -0.25,
        0.331, Vec(-0.001, -0.052, 0.141), Vec(0.026, 0.018, 0.004), 0.375,
    ),
    "biped": Habits(
        0.414, 0.234, 0.008, Vec(0.817, 0.655, 0.872), Vec(-2.315, -2.325, 1.867), 0.057,
        Vec2(0.612, 0.992), 0.116, 1.043, Vec2(0.072, 0.289), 3.376,
        -0.06, Vec(0.121, -0.062, 0.108), Vec(-0.016, -0.016, 0.003), 1.0,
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
    share = habits.when_delayed
    return habits._replace(urge=habits.urge * share, lean=habits.lean * share, damping=habits.damping * 0.0)


@kernel
def step(p: Strider, walker: Walker, wanted: Vec) -> Joints:
    """The action that walks at a velocity: forward, left and round."""
    build, body, cycle = build_of(p, walker), walker.chassis.body, (walker.legs.clock + p.habits.lead) / PERIOD
    motion = _plan(p, build, body, wanted)
    if build.biped > 0.0:
        pitch = -matrix(body.attitude).z.x
        left, right = _stride(p, build, 0, cycle, motion, pitch), _stride(p, build, 1, cycle + 0.5, motion, pitch)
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
def _plan(p: Strider, build: Build, body: Body, wanted: Vec) -> Motion:
    habits, r = p.habits, matrix(body.attitude)
    velocity = to_body(r, body.velocity)
    miss, turning = at_most(level(wanted - velocity), habits.most_error), clip(wanted.z - body.spin.z, -0.5, 0.5)
    error, now = Vec(miss.x, miss.y, turning), Vec(velocity.x, velocity.y, body.spin.z)
    duty, lift, crouch = habits.strain * (dot(miss, miss) / (habits.most_error * habits.most_error))
    x, y = level(r.z) * (-habits.plumb * build.height) - miss * habits.lean
    return Motion(
        (now + error) * habits.stride + error * habits.urge,
        Vec(x, y, crouch * build.height - habits.press * build.sag * p.gravity),
        Vec(r.z.y, -r.z.x, 0.0) * habits.righting + body.spin * habits.damping.x,
        velocity.z * habits.damping.y,
        clip(habits.duty + duty, 0.3, 0.85),
        (habits.lift + lift) * build.height,
    )


@kernel
def _swing(habits: Habits, duty: float, cycle: float) -> tuple[float, float]:
    """How far forward a foot is, in seconds of its sweep, and how far up, from 0 to 1."""
    phase = cycle - nearest_whole(cycle - 0.5)
    if phase < duty:
        return (0.5 * duty - phase) * PERIOD, 0.0
    sine, cosine = sincos(PI * (phase - duty) / (1.0 - duty))
    return -cosine * (0.5 + habits.sweep * sine) * duty * PERIOD, sine


@kernel
def _foot(habits: Habits, build: Build, home: Vec, cycle: float, motion: Motion) -> Vec:
    forward, up = _swing(habits, motion.duty, cycle)
    x, y = (level(motion.pace) + Vec2(-home.y, home.x) * motion.pace.z) * forward
    give = clip(cross(motion.sway, home).z + motion.climb, -0.05, 0.05) * (1.0 - up)
    posture = habits.posture * Vec(1.0, math.copysign(1.0, home.y), 1.0) * build.height
    return home + posture + motion.shift + Vec(x, y, up * motion.lift + give)


@kernel
def _trot(p: Strider, build: Build, i: int, cycle: float, motion: Motion) -> Vec:
    return reach(build.legs[i], _foot(p.habits, build, build.legs[i].foot, cycle, motion), build.stance[i].z)


@kernel
def _stride(p: Strider, build: Build, i: int, cycle: float, motion: Motion, pitch: float) -> tuple[Vec, Vec]:
    """A biped's leg, which reaches with its knee and ankle, foot flat. On the ground it rights the body."""
    (pace, shift, sway, climb, duty, lift), leg = motion, build.legs[i]
    forward, up = _swing(p.habits, duty, cycle)
    straight = Motion(Vec(pace.x, pace.y, 0.0), shift, sway * 0.0, climb, duty, lift)
    foot = _foot(p.habits, build, (leg.foot + build.legs[i + 2].foot) * 0.5, cycle, straight)
    roll, knee, ankle = reach(leg, foot, build.stance[2 * i + 1].y) + Vec(sway.x, sway.y, 0.0) * flag(up == 0.0)
    return Vec(roll, pace.z * forward, 0.0), Vec(knee, ankle, -pitch - knee - ankle)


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
