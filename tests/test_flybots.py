"""Both aircraft models and all six tasks, step by step against flybots."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import flat
from in_flybots import FLYBOTS
from scipy.spatial.transform import Rotation

from skidpad.engine.geometry import matrix
from skidpad.tasks.registry import FIXED_WINGS, QUADROTORS
from skidpad.vehicles.trim import solve_trim
from skidpad.vehicles.wing import WINGS

pytest.importorskip("flybots")

from flybots.gym import make
from flybots.gym.fixed_wing_envs import FixedWingEnvConfig
from flybots.gym.quadrotor_envs import QuadrotorEnvConfig
from flybots.vehicles.fixed_wing import FixedWingPreset, create_fixed_wing
from flybots.vehicles.presets import VehiclePreset, get_params

SATURATED = {"thrust_range": 2.0, "max_angular_acceleration": 60.0}


def euler(body):
    return Rotation.from_matrix(np.array(matrix(body.attitude))).as_euler("ZYX")[::-1]


def fly_both(ours, theirs, choose, steps=4000):
    """Check each step, leaving out the terms that flybots lacks, and return the ending."""
    batch = ours.unwrapped.batch

    def extra():
        return sum(batch.earned(0).get(term, 0) for term in ("finish", "capture", "nearness"))

    for _ in range(steps):
        action, before = choose(batch), extra()
        observation, reward, *ending, info = ours.step(action)
        expected = theirs.step(action)
        if theirs.vehicle_position[2] > 0 and info.get("reason") != "route_complete":  # it keeps a stale command
            assert observation == pytest.approx(expected[0], abs=0.02)
            assert reward - (extra() - before) == pytest.approx(expected[1], abs=5e-3)
        if info:
            # Below the ground flybots zeroes the sink rate, and takes a crash for a landing.
            assert ending == list(expected[2:4])
            assert info["reason"] == expected[4].get("termination_reason", "time_limit") or info["reason"] == "crashed"
            return info["reason"]
    return None


def by_reference(batch):
    return batch.reference_actions()[0]


@pytest.mark.parametrize(
    ("task", "robot", "config"),
    [
        *(("hover", robot, config) for robot in QUADROTORS for config in ({}, SATURATED)),
        *((task, "racing_250", {}) for task in ("waypoint", "pad_landing", "trajectory")),
    ],
)
def test_quadrotor_episodes_match(task, robot, config):
    ours, random = gymnasium.make(f"skidpad/{task}-v0", robot=robot, **config), np.random.default_rng(0)
    theirs = make(FLYBOTS[task], config=QuadrotorEnvConfig(**config), params=get_params(VehiclePreset(robot)))
    for seed in range(6):
        ours.reset(seed=seed)
        theirs.reset()
        state = ours.unwrapped.batch.state()
        body = state.craft.body
        theirs.vehicle.reset(position=flat(body.position), euler=euler(body), velocity=flat(body.velocity))
        theirs.vehicle.spin_up_to_hover()
        if task == "waypoint":
            theirs.goal = flat(state.goal)
        if task == "trajectory":
            theirs._phase = flat(state.phases)
        # The same actions drive both in open loop, where a long episode would drift apart.
        fly_both(ours, theirs, (lambda _: random.uniform(-1.2, 1.2, 4)) if seed else by_reference, steps=300)


def wing_pair(task, robot, seed):
    if robot == "skywalker_x8":
        Path("x8.yaml").write_text("base: skywalker_x8\nyaw: {rudder: 0}  # as flybots has it\n")
    ours = gymnasium.make(f"skidpad/{task}-v0", robot="x8.yaml" if robot == "skywalker_x8" else robot)
    theirs = make(
        FLYBOTS[task],
        config=FixedWingEnvConfig(preset=FixedWingPreset(robot), max_episode_seconds=ours.unwrapped.task.time_limit),
    )
    ours.reset(seed=seed)
    theirs.reset()
    state = ours.unwrapped.batch.state()
    through_air = np.array(matrix(state.body.attitude)).T @ flat(state.body.velocity)
    theirs.aircraft.reset(state=np.r_[flat(state.body.position), euler(state.body), through_air, 0, 0, 0])
    theirs.goal, theirs.target_airspeed = np.array([0, 0, state.target.altitude]), state.target.airspeed
    theirs.target_course = np.arctan2(state.target.course.y, state.target.course.x)
    if task == "fw_waypoint":
        theirs.waypoints = np.array(state.route.ahead, float)
    return ours, theirs


@pytest.mark.parametrize("robot", FIXED_WINGS)
def test_wings_match_under_the_autopilot_under_random_actions_and_in_a_stall(robot):
    random = np.random.default_rng(0)
    fly_both(*wing_pair("fw_cruise", robot, 0), by_reference, steps=300)
    fly_both(*wing_pair("fw_cruise", robot, 1), lambda _: random.uniform(-1, 1, 4), steps=150)
    fly_both(*wing_pair("fw_cruise", robot, 2), lambda _: np.array([-1.0, 0, 0, 0]), steps=25)


def test_a_whole_route_matches():
    assert fly_both(*wing_pair("fw_waypoint", "aerosonde", 3), by_reference) == "route_complete"


@pytest.mark.parametrize("robot", FIXED_WINGS)
@pytest.mark.parametrize("pace", [0.85, 1.0, 1.2])
def test_trim_matches(robot, pace):
    speed = pace * WINGS[robot].cruise_speed
    elevator, _, _, throttle = create_fixed_wing(FixedWingPreset(robot)).reset_trimmed(airspeed=speed)
    assert solve_trim(WINGS[robot], speed)[1:] == pytest.approx((elevator, throttle), abs=1e-4)
