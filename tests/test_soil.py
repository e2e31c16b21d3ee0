"""The soil against conservation and soil mechanics, and the dozer on it."""

import math
from itertools import pairwise

import numpy as np
import pytest
from helpers import begun, changed
from hypothesis import given, settings
from hypothesis import strategies as st

from skidpad.engine.geometry import Vec2
from skidpad.tasks.ground import driving
from skidpad.vehicles.body import lean
from skidpad.worlds import soil
from skidpad.worlds.soil import Bed, Blade

LEVEL = np.full((80, 80), 0.16)
EAST = Vec2(1.0, 0.0)


def dozed(heights, blades, friction=0.84):
    """The bed after a blade has passed through these poses. It runs as plain Python."""
    bed = Bed(soil.to_grid(heights).astype(np.int64), soil.walls(), np.zeros(soil.QUEUE, np.int16))
    for before, blade in pairwise(blades):
        soil.push(bed, before, blade, friction)
    return soil.in_metres(bed.heights)


def straight(length, edge, angle=0.0):
    way = Vec2(math.cos(angle), math.sin(angle))
    return [Blade(way * float(along), way, edge, 0.0) for along in np.arange(0, length + 0.01, 0.02)]


def steepest(heights):
    return max(np.abs(np.diff(heights, axis=axis)).max() for axis in (0, 1)) / 0.05


def play(batch, out, action, seconds):
    return [batch.step([action], out) or batch.state() for _ in range(round(10 * seconds))]


def on_a_level_bed(**config):
    batch, out = begun("terrain_landscaping_mound", mound_height=0.01, mound_radius=0.05, mound_y=1.0, **config)
    return batch, out


@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**31),
    actions=st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1), st.floats(-1, 0.3)), min_size=12, max_size=12),
)
def test_whatever_the_rover_does_volume_is_conserved_exactly_and_it_stays_within_the_walls(seed, actions):
    batch, out = begun("terrain_landscaping", 8, seed)
    heights, position = batch.job.params.beds.heights, batch.layout.state.of("rover.chassis.body.position")
    for action in actions:
        for _ in range(45):
            assert not batch.step(np.tile(action, (8, 1)), out)
        assert (heights.sum(axis=1, dtype=np.int64) == 6400 * 160_000).all() and heights.min() == 0
        assert (heights[:, soil.walls() > 0] == 0).all() and np.abs(batch.states()[:, position[:2]]).max() < 1.8


@pytest.mark.parametrize("degrees", [30, 35, 40, 45])
def test_a_poured_heap_stands_at_the_angle_of_friction(degrees):
    """Dry sands and lunar soil rest at 30 to 45 degrees, which is their angle of friction."""
    column = np.zeros((80, 80))
    column[38:42, 38:42] = 12.0
    heap = soil.in_metres(soil.settled(soil.to_grid(column), math.tan(math.radians(degrees))))
    radius = np.hypot(*np.meshgrid(soil.centres(), soil.centres()))
    flank = (heap > 0.02) & (radius > 0.1)
    assert heap.sum() == pytest.approx(column.sum(), abs=1e-9)
    assert math.degrees(math.atan(-np.polyfit(radius[flank], heap[flank], 1)[0])) == pytest.approx(degrees, abs=2)


def test_soil_that_is_neither_touched_nor_too_steep_stays_put():
    rough = LEVEL + np.random.default_rng(0).uniform(-0.02, 0.02, LEVEL.shape)
    assert np.array_equal(soil.settled(soil.to_grid(rough), 0.84), soil.to_grid(rough))
    assert np.array_equal(dozed(LEVEL, straight(0.5, edge=0.161)), LEVEL)
    moved = np.abs(dozed(LEVEL, straight(0.5, edge=0.14)) - LEVEL) > 0
    x, y = (soil.centres()[each] for each in np.nonzero(moved))
    assert 0 < x.min() < x.max() < 0.8 and np.abs(y).max() < 0.4


@pytest.mark.parametrize("angle", [0, 0.4, math.pi / 4, 2.0, -2.5])
def test_a_blade_cuts_its_swept_volume_and_heaps_it_ahead_at_any_heading(angle):
    change = dozed(LEVEL, straight(0.4, 0.145, angle)) - LEVEL
    x, y = np.meshgrid(soil.centres(), soil.centres(), indexing="ij")
    along, aside = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
    cut, heap = -change[change < 0].sum() * 0.0025, np.maximum(change, 0)
    assert cut == pytest.approx(0.4 * 0.5 * 0.015, rel=0.12) and heap[along > 0.4].sum() > 0.85 * heap.sum()
    assert abs((heap * aside).sum() / heap.sum()) < 0.02


def test_a_full_blade_spills_round_its_ends_and_its_heap_slumps_when_it_leaves():
    forward = straight(1.4, edge=0.14)
    lifted = [forward[-7]._replace(edge=float(edge)) for edge in np.arange(0.14, 0.3, 0.005)]
    after = dozed(LEVEL, forward + forward[:-8:-1] + lifted)
    across = after[60] - 0.16  # a metre along the cut
    assert (
        -0.0201 < across[36:44].min() <= across[36:44].max() < 0
        and min(across[32:36].max(), across[44:48].max()) > 0.01
    )
    assert steepest(after) < 0.84 + 0.03 and after.max() < 0.16 + 0.15


@pytest.mark.parametrize(("degrees", "depth"), [(30, 0.05), (40, 0.02), (40, 0.1), (45, 0.08)])
def test_the_cutting_force_is_rankines_passive_force(degrees, depth):
    """Which is Reece's equation of earthmoving, for a smooth upright blade in soil with no cohesion."""
    phi, blade = math.radians(degrees), Blade(Vec2(0.0, 0.0), EAST, 0.16 - depth, 0.0)
    force, lever = soil.resistance(soil.to_grid(LEVEL), blade, 1.0, math.tan(phi), 1850.0)
    assert force == pytest.approx(0.5 * 1850 * depth**2 * 0.5 * math.tan(math.pi / 4 + phi / 2) ** 2, rel=1e-3)
    assert lever == pytest.approx(0, abs=1e-6)


def test_a_loose_heap_takes_its_weight_times_friction_and_pulls_the_blade_to_its_side():
    heights = LEVEL.copy()
    heights[40, 41:45] += 0.04
    force, lever = soil.resistance(soil.to_grid(heights), Blade(Vec2(0.0, 0.0), EAST, 0.16, 0.0), 1.0, 0.84, 1850.0)
    assert force == pytest.approx(4 * 0.0025 * 0.04 * 1850 * 0.84, rel=1e-3) and lever == pytest.approx(0.15, abs=0.01)


def test_a_deep_cut_stalls_the_rover_and_a_shallow_one_does_not():
    def pushed(seconds_down):
        batch, out = on_a_level_bed()
        play(batch, out, [0, 0, -1], seconds_down)
        return play(batch, out, [1, 0, 0], 4)[-1]

    skimming, stalled = pushed(3.1), pushed(5)
    assert driving.planar_motion(skimming.rover).x > 0.25 and skimming.log.stuck_steps == 0
    assert abs(driving.planar_motion(stalled.rover).x) < 0.01 and stalled.log.stuck_steps > 0
    assert stalled.dozer.footing.resistance.force > 0.9 * 0.84 * 20 * 1.625


def test_the_rover_rides_on_the_soil_and_its_pitch_moves_the_blade():
    batch, out = on_a_level_bed()
    level = play(batch, out, [0, 0, 0], 1)[-1]
    batch.job.params.beds.heights[0] += soil.to_grid(0.03 * np.tile(soil.centres()[:, None] > -0.9, 80))
    batch.set_state(changed(level))
    raised = play(batch, out, [0, 0, 0], 3)[-1]
    assert level.dozer.footing.blade.edge == pytest.approx(0.28, abs=1e-3)
    assert lean(driving.body_of(raised.rover)) == pytest.approx(0.03 / 0.382, rel=0.1)
    assert raised.dozer.footing.blade.edge - 0.28 == pytest.approx(0.03 * (0.38 + 0.191) / 0.382, rel=0.1)


def test_commands_are_limited_in_rate_and_smoothed_and_a_wall_stops_the_rover():
    batch, out = begun("terrain_landscaping", randomise={"push_speed": 0, "push_spin": 0})
    states = play(batch, out, [1, 0, 0], 20)
    speeds = np.array([each.dozer.filter.smooth.speed for each in states]) * 0.4
    assert np.diff(speeds).max() <= 0.08 and speeds[1] < 0.08 and speeds[15] == pytest.approx(0.4, abs=0.005)
    assert states[-1].log.wall_force > 10 and np.abs(states[-1].dozer.footing.blade.centre[:]).max() <= 2
