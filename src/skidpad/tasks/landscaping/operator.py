"""The scripted operator: it dozes to and fro along a line, and slows whenever the shovel cannot keep to its grade.

The blade rides ahead of the wheels, so every bump moves it. The operator therefore looks at where the wheels are about
to be, and cuts only smooth shapes for them to ride on later.
"""

from typing import Any

import numpy as np

from skidpad.engine.geometry import Vec, Vec2, norm, turn, unit, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import atan2, clip, flag
from skidpad.engine.trees import Tree
from skidpad.tasks.ground import driving
from skidpad.tasks.landscaping.grading import BED_HEIGHT
from skidpad.vehicles import dozer
from skidpad.vehicles.dozer import Action
from skidpad.worlds import soil

_BED = f32(BED_HEIGHT)


class Haul(Tree):
    """The blade's run."""

    start: Vec2
    end: Vec2


class Habits(Tree):
    """Tuned by the cross-entropy method. A `Vec` has a figure for the episode's start, middle and end."""

    start_aside: Vec  # m to the left that it moves the run's start
    end_aside: Vec
    run_up: Vec  # m behind the start that it backs to
    overrun: Vec  # m past the end that it pushes to
    depth: Vec  # the share of the target's cuts that it makes
    lookahead: Vec2  # m, going forward and back; the nearer, the harder it steers for the line
    fill: float  # the share of the target's fills that it spreads to
    skim: float  # m above that grade
    load: float  # the share of its traction above which it lifts the blade
    relief: float  # how fast it does so
    clearance: float  # m above the ground, when it is not digging
    foresight: float  # m
    patience: Vec2  # how much it slows for each centimetre that the blade is too high, and too low
    cruise: float  # the share of its top speed at which it digs
    astray: float  # m off the line, beyond which it does not dig
    thrift: float  # 1/m: how much it prefers a short haul, where it has a choice


@kernel
def operate(p: Any, s: Any, habits: Habits, reach: float, steps: float) -> Action:
    """It keeps within `reach` of the bed's middle, over an episode of `steps`."""
    if not dozer.is_live(s):
        return Action(0.0, 0.0, 0.0)
    late, blade, place = min(s.log.steps / steps, 1.0), s.dozer.footing.blade, driving.place_of(s.rover)
    left = turn(unit(s.haul.end - s.haul.start), Vec2(0.0, 1.0))
    start, end = s.haul.start + left * _by(late, habits.start_aside), s.haul.end + left * _by(late, habits.end_aside)
    line = unit(end - start)
    facing, along = unturn(line, blade.forward), unturn(line, place - start).x + dozer.BLADE_AHEAD
    aside = unturn(line, place + blade.forward * p.machine.half_size.x - start).y  # it turns about its front axle

    room = Vec2(along + _by(late, habits.run_up), norm(end - start) + _by(late, habits.overrun) - along)
    # Far from the line, it needs longer runs to get there.
    forward = _goes_forward(s, reach, facing.x, room + 2.0 * max(abs(aside) - 0.5, 0.0))
    # Facing the wrong way, it turns the same way round whether it goes forward or back.
    swerve = clip(-aside / habits.lookahead.x if forward else aside / habits.lookahead.y, -1.2, 1.2)
    x, y = unturn(facing, Vec2(1.0, swerve * flag(facing.x > 0.3)))

    digging = forward and abs(aside) < habits.astray and facing.x > 0.5
    too_low = _too_low(p, s, habits, 1.0 if forward else -1.0, digging, _by(late, habits.depth))
    traction = p.machine.mass * p.machine.gravity * dozer.friction_of(p, s.rover)
    strain = max(s.dozer.footing.resistance.force / traction - habits.load, 0.0) * flag(forward)
    too_high = max(-too_low, 0.0) * flag(digging and strain == 0.0 and s.dozer.blade_pitch_normalized > 0.0)
    late_by = 100.0 * (
        habits.patience.x * too_high
        + habits.patience.y * max(too_low, 0.0) * flag(s.dozer.blade_pitch_normalized < 1.0)
    )
    speed = clip((habits.cruise if digging else 1.3) - late_by, 0.05, 1.0)
    return Action(
        speed if forward else -speed, 3.0 * atan2(y, x), clip(150.0 * too_low, -1.0, 1.0) + habits.relief * strain
    )


@kernel
def _goes_forward(s: Any, reach: float, alignment: float, room: Vec2) -> bool:
    """It keeps going until it stalls, nears a wall, or reaches the end of the run that it moves towards.

    `room` is how far it is from the run's start and from its end.
    """
    way = 1.0 if s.dozer.filter.limited.speed >= 0.0 else -1.0
    asked, speed = s.dozer.filter.smooth.speed, driving.planar_motion(s.rover).x
    if abs(asked) > 0.2 and abs(speed) < 0.025 * abs(asked):
        return asked < 0.0
    walled = _beyond(driving.place_of(s.rover), s.dozer.footing.blade.forward * way, reach - 0.25 + 0.05 * way)
    left = room.y if way * alignment > 0.0 else room.x
    return (way > 0.0) != (walled or (left < 0.0 and abs(alignment) > 0.6))


@kernel
def _by(late: float, figure: Vec) -> float:
    first, middle, last = figure
    return middle + (first - middle if late < 0.5 else last - middle) * abs(2.0 * late - 1.0)


@kernel
def _beyond(place: Vec2, outward: Vec2, reach: float) -> bool:
    return (abs(place.x) > reach and place.x * outward.x > 0.3) or (abs(place.y) > reach and place.y * outward.y > 0.3)


@kernel
def _too_low(p: Any, s: Any, habits: Habits, way: float, digging: bool, depth: float) -> float:
    """How far under its grade the blade will be, a little further on."""
    slot, blade = dozer.slot_of(p, s), s.dozer.footing.blade
    heights, step = p.beds.heights[slot], blade.forward * (way * habits.foresight)
    place, soon = driving.place_of(s.rover), blade.centre + step
    edge = blade.edge + _lift(p, heights, place + step, blade.forward) - _lift(p, heights, place, blade.forward)
    if digging:
        change = soil.height_at(p.plans.targets[slot], soon) - _BED
        return _BED + max(change * (depth if change < 0.0 else habits.fill), -0.14 * depth) + habits.skim - edge
    side, past = turn(blade.forward, Vec2(0.0, 0.15)), soon + blade.forward * (way * 0.05)
    ground = max(
        soil.height_at(heights, past + side), soil.height_at(heights, past), soil.height_at(heights, past - side)
    )
    return ground + habits.clearance - edge


@kernel
def _lift(p: Any, heights: np.ndarray, place: Vec2, facing: Vec2) -> float:
    """The height at the blade of the line through the ground under the axles."""
    x, y = p.machine.half_size
    front = soil.height_at(heights, place + turn(facing, Vec2(x, y))) + soil.height_at(
        heights, place + turn(facing, Vec2(x, -y))
    )
    rear = soil.height_at(heights, place - turn(facing, Vec2(x, y))) + soil.height_at(
        heights, place - turn(facing, Vec2(x, -y))
    )
    return 0.25 * (front + rear + (front - rear) * dozer.BLADE_AHEAD / x)
