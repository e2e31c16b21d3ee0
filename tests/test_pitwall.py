"""The race's rules: laps, wear, grip and stops."""

import numpy as np
import pytest
from helpers import REAL_CIRCUITS, ROOT, begun, changed, needs_real_circuits
from hypothesis import given
from hypothesis import strategies as st

import skidpad
from skidpad.engine.geometry import Vec2
from skidpad.engine.random import Purpose
from skidpad.study.rollouts import play, summarise
from skidpad.study.strategy import rank_plans, stints, stop_plans
from skidpad.tasks.registry import make_task
from skidpad.tires.features import COMPOUNDS
from skidpad.vehicles.car import at_rest
from skidpad.worlds.random_circuit import seeded_circuit

POINTS = seeded_circuit(42)
TILES = len(POINTS)


def put(batch, out, tile, along=0.5, left=0.0):
    """Set the car down at rest by a centre-line point, and step."""
    x, y, tx, ty = POINTS[tile % TILES, :4]
    position = Vec2(x + along * tx - left * ty, y + along * ty + left * tx)
    batch.set_state(changed(batch.state(), car=at_rest(position, Vec2(tx, ty))))
    batch.step([[0, 0, 0]], out)
    return batch.state()


def reference(episodes=16, **config):
    task = make_task("pitwall", config)
    return summarise(task, play(task, "reference", episodes, 0, Purpose.GATE))


def test_e5_a_car_that_skips_tiles_and_clips_corners_completes_its_lap_at_the_line():
    batch, out = begun("pitwall", track_seed=42, laps=1)
    for tile in range(4, TILES, 4):
        put(batch, out, tile, left=9.0 if 100 < tile < 120 else 0.0)
    assert put(batch, out, TILES, along=-0.2).progress.laps == 0 and not out.ended[0]
    assert put(batch, out, TILES, along=0.2).progress.laps == 1
    assert out.succeeded[0] and batch.reasons(out)[0] == "finished"
    summary = dict(zip(batch.layout.summary_names, out.summary[:, 0], strict=True))
    assert summary["reward.lap"] == 200
    assert 900 < summary["reward.tile"] < 1000  # the tiles passed on the grass are not paid


def test_neither_a_lap_backwards_nor_rocking_over_the_line_counts():
    batch, out = begun("pitwall", track_seed=42, stagnation_steps=10_000)
    for tile in [*range(0, -TILES - 8, -4), *range(-TILES, 0, 4), *[2, -2] * 20]:
        state = put(batch, out, tile)
    assert (state.progress.laps, state.progress.furthest) == (0, 2)


def test_a_dash_across_the_infield_gains_nothing():
    batch, out = begun("pitwall", track_seed=42)
    for tile in range(TILES // 2, TILES - 10):
        state = put(batch, out, tile)
    assert state.progress.furthest == 0


@pytest.mark.parametrize(("left", "cost"), [(9.5, -0.1), (9.8, -0.2), (-9.8, -0.2)])
def test_the_off_track_cost_begins_three_units_beyond_the_edge(left, cost):
    batch, out = begun("pitwall", track_seed=42)
    put(batch, out, 0, left=left)
    assert out.rewards[0] == pytest.approx(cost)


def test_standing_still_ends_after_300_steps_and_leaving_the_playfield_at_once():
    idle = play(make_task("pitwall"), "idle", 1, 0, Purpose.GATE).iloc[0]
    assert (idle.reason, idle.episode_length) == ("stagnated", 300)
    assert idle.episode_return == pytest.approx(-0.1 * 300 - 25, rel=1e-4)
    batch, out = begun("pitwall", track_seed=42)
    put(batch, out, 0, left=-600)
    assert batch.reasons(out)[0] == "out_of_bounds" and out.rewards[0] == pytest.approx(-100.2)


def test_every_steps_wear_is_the_tire_models_prediction():
    batch, out = begun("pitwall", compound="soft", wear_scale=1.0)
    before, samples, gains = batch.state(), [], []
    for _ in range(1500):
        batch.step(batch.reference_actions(), out)
        now = batch.state()
        speed = np.hypot(*now.car.velocity)
        assert now.sample.speed == pytest.approx(speed, rel=1e-5)
        assert now.sample.cornering_load == pytest.approx(min(abs(now.car.yaw_rate) * speed / 21.91, 10), rel=1e-3)
        assert (now.sample.lap, now.sample.current_wear) == (before.progress.laps + 1, before.stint.wear)
        samples.append([min(now.sample.speed, 100), *now.sample[1:4]])
        gains.append(now.stint.wear - before.stint.wear)
        before = now
    rates = skidpad.predict_wear_rate(*np.transpose(samples), "soft")
    assert gains == pytest.approx(np.maximum(rates, 0) * 0.02 * 1030 / now.circuit.length, abs=1e-5)
    assert 50 < now.stint.wear < 100


def test_softs_are_quickest_when_fresh_and_hards_last_longest():
    soft, medium, hard = (reference(laps=1, compound=name)["metrics"] for name in ("soft", "medium", "hard"))
    assert soft["race_time"] < medium["race_time"] < hard["race_time"]
    assert soft["final_wear"] > medium["final_wear"] > hard["final_wear"]
    assert reference(laps=1, wear_scale=20)["metrics"]["race_time"] > 1.3 * medium["race_time"]


@pytest.mark.parametrize(("tile", "wear", "stops"), [(0, 30.0, 1), (0, 4.0, 0), (6, 30.0, 0)])
def test_a_stop_needs_the_zone_and_worn_tires(tile, wear, stops):
    batch, out = begun("pitwall", track_seed=42)
    batch.set_state(changed(batch.state(), stint={"wear": wear}))
    assert put(batch, out, tile).stint.stops == stops


def test_a_stop_holds_the_car_renews_its_tires_and_pauses_the_stagnation_clock():
    batch, out = begun("pitwall", track_seed=42, stagnation_steps=50, reward={"pit_stop": -50})
    batch.set_state(changed(batch.state(), stint={"wear": 70.0}))
    stopped = put(batch, out, 0)
    assert out.rewards[0] == pytest.approx(-50.1) and stopped.stint.waiting > 50
    for _ in range(int(stopped.stint.waiting)):
        assert not batch.step([[0, 1, 0]], out)
        assert (batch.state().car.position, batch.state().stint.wear) == (stopped.car.position, 0)
    batch.step([[0, 1, 0]], out)
    assert batch.state().car.position != stopped.car.position


@pytest.mark.parametrize("circuit", [{"track_seed": 42}, {"track": ROOT / "circuits" / "example.csv"}])
def test_a_stop_costs_about_a_quarter_of_a_lap(circuit):
    stopping, non_stop = (reference(1, stop_plan=plan, wear_scale=0.3, **circuit)["metrics"] for plan in ("1", "none"))
    assert (stopping["pit_stops"], non_stop["pit_stops"]) == (1, 0)
    assert (stopping["race_time"] - non_stop["race_time"]) / non_stop["lap_time"] == pytest.approx(0.25, abs=0.05)


def test_the_best_number_of_stops_changes_with_compound_and_race_length():
    def best_stops(laps):
        ranked = rank_plans(make_task("pitwall", {"laps": laps}), "reference", COMPOUNDS, 3, 4, 0)
        assert all(plan["pit_stops"] == len(plan["stints"]) - 1 for plan in ranked if plan["finished"] == 1)
        return [next(len(plan["stints"]) - 1 for plan in ranked if plan["compound"] == name) for name in COMPOUNDS]

    assert best_stops(3) == [0, 0, 0]
    assert best_stops(5) == [1, 0, 0]
    assert best_stops(12) == [3, 2, 1]


def test_a_ranked_plan_is_what_that_plan_does_alone():
    task = make_task("pitwall", {"laps": 4, "track_seed": 7})
    for plan in rank_plans(task, "reference", ["soft"], 2, 5, 0):
        alone = reference(1, laps=4, track_seed=7, compound="soft", stop_plan=plan["stop_plan"])
        assert plan["race_time"] == alone["metrics"]["race_time"]


@given(st.integers(2, 500), st.integers(0, 6))
def test_stop_plans_are_few_distinct_and_inside_the_race(laps, stops):
    plans = list(stop_plans(laps, min(stops, laps - 1)))
    assert 0 < len(set(plans)) == len(plans) <= 60
    assert all(min(stints(laps, plan)) >= 1 and sum(stints(laps, plan)) == laps for plan in plans)


def test_without_sight_of_its_tires_an_agent_sees_the_same_on_worn_ones():
    def seen(wear, observation):
        batch, out = begun("pitwall", observe_wear=False, observation=observation)
        batch.set_state(changed(batch.state(), stint={"wear": wear}))
        batch.restart(out)
        return batch.observation(out)

    assert np.array_equal(seen(0.0, "state"), seen(80.0, "state"))
    assert np.array_equal(seen(0.0, "pixels")["state"], seen(80.0, "pixels")["state"])


def test_a_track_seed_fixes_the_circuit():
    observations = begun("pitwall", 5, track_seed=42)[1].observations
    assert (observations == begun("pitwall", seed=9, track_seed=42)[1].observations).all()


@needs_real_circuits
def test_the_reference_finishes_every_real_circuit():
    races = {path.stem: reference(1, track=path, laps=2) for path in REAL_CIRCUITS.glob("*.csv")}
    assert len(races) == 20
    assert [name for name, race in races.items() if race["success_rate"] < 1] == []
