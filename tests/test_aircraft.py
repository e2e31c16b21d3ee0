"""The aircraft tasks' own rules, the defects that they must not have, and robots from files."""

from pathlib import Path

import numpy as np
import pytest
from helpers import begun, changed, flat, run_json
from hypothesis import given
from hypothesis import strategies as st

from skidpad import InputError
from skidpad.engine.geometry import Vec, Vec2, from_euler, matrix, to_world
from skidpad.engine.random import Purpose
from skidpad.study.rollouts import play
from skidpad.tasks.aerial import mission
from skidpad.tasks.registry import FIXED_WINGS, make_task
from skidpad.vehicles import wing
from skidpad.vehicles.body import Body
from skidpad.vehicles.multirotor import AIRFRAMES
from skidpad.vehicles.trim import solve_trim
from skidpad.vehicles.wing import WINGS, Flow, Surfaces
from skidpad.worlds.air import WORLDS
from skidpad.worlds.terrain import Ground, Relief, height

STILL = Vec(0.0, 0.0, 0.0)


def finish(batch, out, choose):
    """Play slot 0's episode out, and return its summary."""
    while not batch.step(choose(batch), out):
        pass
    return dict(zip(batch.layout.summary_names, out.summary[:, 0], strict=True)) | {"success": out.succeeded[0]}


def by_reference(batch):
    return batch.reference_actions()


def hang_back(**held):
    """The reference, shown a state that keeps it just short of finishing."""

    def choose(batch):
        state = batch.state()
        batch.set_state(changed(state, **{name: value(state) for name, value in held.items()}))
        actions = batch.reference_actions()
        batch.set_state(state)
        return actions

    return choose


@pytest.mark.parametrize(
    ("task", "loiter"),
    [
        ("waypoint", hang_back(goal=lambda s: s.goal + Vec(0.0, 0.0, 0.27))),
        ("pad_landing", hang_back(craft=lambda s: {"body": {"position": s.craft.body.position - Vec(0.0, 0.0, 0.7)}})),
        (
            "fw_waypoint",
            hang_back(target=lambda s: {"course": -s.target.course if s.route.captured == 3 else s.target.course}),
        ),
        ("_aerial", hang_back(goal=lambda s: s.goal + Vec(0.0, 0.0, 0.27))),
        ("flight", hang_back(leg=lambda s: {"waypoint": s.leg.waypoint + Vec(0.0, 0.0, 0.3 * s.leg.phase)})),
        ("aerial_navigation", hang_back(tour=lambda s: {"waypoint": s.tour.waypoint + 0.6})),
    ],
)
def test_finishing_pays_more_than_loitering(task, loiter):
    finished, loitered = finish(*begun(task, seed=2), by_reference), finish(*begun(task, seed=2), loiter)
    assert finished["success"] and not loitered["success"]
    assert finished["episode_return"] > loitered["episode_return"] + 5


def test_no_waypoint_episode_starts_out_of_bounds():
    batch, out = begun("waypoint", 5000)
    assert batch.step(np.zeros((5000, 4)), out) == 0


def test_a_drop_on_to_the_pad_is_a_crash():
    batch, out = begun("pad_landing", pad_radius=100)
    summary = finish(batch, out, lambda _: [[-1, 0, 0, 0]])
    assert batch.reasons(out)[0] == "crashed" and summary["final_speed"] > 5 and summary["reward.softness"] == 0


@pytest.mark.parametrize("robot", FIXED_WINGS)
def test_every_action_of_every_wing_does_something(robot):
    def after(action):
        batch, out = begun("fw_cruise", robot=robot)
        for _ in range(10):
            batch.step([action], out)
        return out.observations[0]

    assert all(np.abs(after(action) - after(np.zeros(4))).max() > 0.01 for action in np.eye(4))


@pytest.mark.parametrize("robot", FIXED_WINGS)
@pytest.mark.parametrize("climb", [0.0, 1.0])
def test_trim_is_steady_flight(robot, climb):
    craft = WINGS[robot]
    alpha, elevator, throttle = solve_trim(craft, craft.cruise_speed, climb)
    slope = np.arcsin(climb / craft.cruise_speed)
    velocity = Vec(np.cos(slope), 0.0, np.sin(slope)) * craft.cruise_speed
    body = Body(STILL, velocity, from_euler(0.0, -alpha - slope, 0.0), STILL)
    for _ in range(200):
        body = wing.advance(craft, body, Surfaces(elevator, 0.0, 0.0, throttle), STILL, 0.005)
    assert flat(body.position) == pytest.approx(flat(velocity), abs=2e-3)


def test_the_trim_command_prints_every_wing():
    rows = {row["id"]: row for row in run_json("trim")}
    assert list(rows) == list(FIXED_WINGS)
    assert [rows["aerosonde"][key] for key in ("alpha", "elevator", "throttle")] == pytest.approx(
        [0.0148, -0.0272, 0.4638], abs=1e-4
    )


@pytest.mark.parametrize("robot", FIXED_WINGS)
def test_lift_peaks_before_the_stall_angle_and_then_collapses(robot):
    craft, angles = WINGS[robot], np.linspace(0, 0.8, 81)

    def lift(alpha):
        flow = Flow(20.0, alpha, 0.0, Vec2(np.cos(alpha), np.sin(alpha)))
        force = wing.loads(craft, flow, STILL, Surfaces(0.0, 0.0, 0.0, 20 / craft.motor_speed)).force
        return to_world(matrix(from_euler(0.0, -alpha, 0.0)), force).z

    lifts = np.array([lift(alpha) for alpha in angles])
    assert 0.6 * craft.stall_angle < angles[lifts.argmax()] < craft.stall_angle
    assert lift(craft.stall_angle + 0.15) < 0.4 * lifts.max()


def test_in_a_crosswind_the_autopilot_holds_its_course_and_not_its_heading():
    batch, out = begun("fw_cruise", course_band=0)
    course = batch.state().target.course
    batch, out = begun("fw_cruise", course_band=0, wind_speed=6, wind_direction=np.arctan2(course.x, -course.y))
    assert finish(batch, out, by_reference)["success"]
    state = batch.state()
    nose = np.array(matrix(state.body.attitude))[:2, 0]
    assert np.arccos(nose @ flat(course) / np.hypot(*nose)) == pytest.approx(np.arcsin(6 / state.flow.speed), abs=0.01)


def test_a_cruise_must_meet_both_commands():
    def idle_at_first(batch):
        state = batch.state()
        return by_reference(batch) * (
            state.command.steps < state.switch_step - 150 or state.command.steps > state.switch_step
        ) + [0, 0, 0, state.switch_step - 150 <= state.command.steps <= state.switch_step]

    summary = finish(*begun("fw_cruise"), idle_at_first)
    assert summary["commands_met"] == 1 and not summary["success"]


@pytest.mark.parametrize(("world", "robot"), [("moon", "ingenuity"), ("mars", "ingenuity"), ("earth", "crazyflie")])
def test_a_mission_craft_flies_its_command_by_tilting_thrust_that_carries_its_weight(world, robot):
    batch, out = begun("aerial_navigation", world=world, robot=robot)
    tilts = []
    for _ in range(125):
        batch.step([[1, 0, 0.4, 0]], out)
        tilts.append(mission.tilt(batch.state()))
    craft, frame = batch.state().aircraft.craft, AIRFRAMES[robot]
    assert flat(craft.body.velocity) == pytest.approx([*0.5 * flat(mission.heading(craft.body)), 0.2], abs=0.09)
    assert frame.thrust_coefficient * (flat(craft.rotors) ** 2).sum() == pytest.approx(
        frame.mass * WORLDS[world].gravity, rel=0.02
    )
    assert 0.05 < max(tilts) < 0.45
    assert np.linalg.norm(out.observations[0, 15:18]) == pytest.approx(WORLDS[world].gravity, rel=0.01)


@given(st.integers(0, 2**24 - 1), st.floats(-32, 32), st.floats(-32, 32))
def test_terrain_is_continuous_and_flat_at_the_centre(key, x, y):
    relief, ground = Relief(2.0, 40.0, 9.0, 0.35, 3.6), Ground(float(key), Vec2(0.6, 0.8), Vec2(1.0, -2.0), 1.0)
    line = np.array([height(relief, ground, Vec2(x + step, y)) for step in np.linspace(0, 3, 31)])
    assert np.abs(np.diff(line)).max() < 0.16 and np.abs(line).max() < 3
    assert height(relief, ground, Vec2(x, y) * 0.078) == 0


def test_terrain_has_craters():
    relief, ground = Relief(0.0, 40.0, 9.0, 0.35, 3.6), Ground(5.0, Vec2(1.0, 0.0), Vec2(0.0, 0.0), 1.0)
    heights = np.array(
        [height(relief, ground, Vec2(x, y)) for x in np.arange(11, 29, 0.4) for y in np.arange(11, 29, 0.4)]
    )
    assert heights.min() < -0.25 and 0.05 < heights.max() < 0.25 and np.median(heights) == 0


def test_navigation_fails_for_one_dip_under_a_metre():
    def dipping(batch):
        state = batch.state()
        diving = state.tour.captured >= 3 and state.tour.lowest >= 1
        return [[0, 0, -1, 0]] if diving else by_reference(batch)

    batch, out = begun("aerial_navigation")
    summary = finish(batch, out, dipping)
    assert out.truncated[0] and summary["waypoints"] >= 3 and summary["lowest_clearance"] < 1 and not summary["success"]


@pytest.mark.parametrize(
    ("phase", "offset", "sink_rate", "pitch", "reason"),
    [
        (2, 0.6, 0.8, 0.1, "landed"),
        (1, 0.6, 0.8, 0.1, "crashed"),
        (2, 0.9, 0.8, 0.1, "crashed"),
        (2, 0.6, 1.2, 0.1, "crashed"),
        (2, 0.6, 0.8, 0.3, "crashed"),
    ],
)
def test_a_touchdown_needs_every_phase_the_pad_a_low_speed_and_a_level_craft(phase, offset, sink_rate, pitch, reason):
    batch, out = begun("flight", hills=0, crater_depth=0)
    state = batch.state()
    body = Body(state.pad + Vec(offset, 0.0, 0.09), Vec(0.0, 0.0, -sink_rate), from_euler(0.0, pitch, 0.0), STILL)
    batch.set_state(changed(state, aircraft={"craft": {"body": body}}, leg={"phase": float(phase)}))
    batch.step([[0, 0, -1, 0]], out)
    assert (batch.reasons(out)[0], out.succeeded[0]) == (reason, reason == "landed")


def test_landing_only_begins_in_the_last_phase():
    landings = play(make_task("flight", {"landing_only": True}), "reference", 32, 0, Purpose.GATE)
    assert landings.is_success.all() and landings.flight_time.max() < 15 and (landings["reward.phase"] == 0).all()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mine.yaml", "base: dji_mini\nMass: 0.3\ninertia: [7.0e-4, 7.0e-4, 1.3e-3]\n"),
        ("mine.JSON", '\ufeff{"base": "dji_mini", "mass": 0.3, "inertia": {"x": 7e-4, "y": 7e-4, "z": 13e-4}}'),
    ],
)
def test_a_robot_comes_from_a_file_whose_contents_identify_the_run(name, content):
    Path(name).write_text(content, encoding="utf-8")
    task = make_task("hover", {"robot": name})
    assert task.vehicle == AIRFRAMES["dji_mini"]._replace(mass=0.3, inertia=Vec(7e-4, 7e-4, 1.3e-3))
    assert play(task, "reference", 16, 0, Purpose.GATE).is_success.all()
    before = task.identity()
    Path(name).write_text(content.replace("0.3", "0.31"), encoding="utf-8")
    assert make_task("hover", {"robot": name}).identity() != before


@pytest.mark.parametrize(
    ("task", "content", "cause"),
    [
        ("hover", "mass: 1", "it has no arm"),
        ("hover", "base: dji_mini\nmas: 1", "did you mean 'mass'"),
        ("hover", "base: dji_mimi", "did you mean 'dji_mini'"),
        ("hover", "base: dji_mini\nmass: -1", "mass must be positive"),
        ("hover", "base: dji_mini\nmass: 0,3", "mass must be a number"),
        ("hover", "base: dji_mini\ninertia: 1", "3 numbers"),
        ("hover", "base: dji_mini\nmass: 9", "cannot fly here"),
        ("hover", "[1, 2]", "mapping"),
        ("hover", "mass: [", "line 1"),
        ("fw_cruise", "base: aerosonde\ncruise_speed: 5", "stall"),
    ],
)
def test_a_bad_robot_file_is_refused_with_its_cause(task, content, cause):
    Path("mine.yaml").write_text(content)
    with pytest.raises(InputError, match=cause):
        make_task(task, {"robot": "mine.yaml"})
