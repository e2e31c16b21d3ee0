"""The quadrotor against closed forms and against flybots, and hover's own rules."""

import gymnasium
import numpy as np
import pytest
from helpers import begun, changed, flat
from scipy.spatial.transform import Rotation

from skidpad.engine.geometry import Quat, Vec, matrix
from skidpad.tasks.registry import TASKS
from skidpad.vehicles.multirotor import AIRFRAMES, Body

LEVEL = Quat(1.0, Vec(0.0, 0.0, 0.0))
STILL = Vec(0.0, 0.0, 0.0)


def placed(body, **config):
    batch, out = begun("hover", **config)
    batch.set_state(changed(batch.state(), craft={"body": body}))
    return batch, out


@pytest.mark.parametrize("robot", TASKS["hover"].robots)
@pytest.mark.parametrize("config", [{}, {"thrust_range": 2.0, "max_angular_acceleration": 60.0}], ids=["", "saturated"])
def test_episodes_match_flybots(robot, config):
    pytest.importorskip("flybots")
    from flybots.gym import make
    from flybots.gym.quadrotor_envs import QuadrotorEnvConfig
    from flybots.vehicles.presets import VehiclePreset, get_params

    ours, random = gymnasium.make("skidpad/hover-v0", robot=robot, **config), np.random.default_rng(0)
    theirs = make("hover", config=QuadrotorEnvConfig(**config), params=get_params(VehiclePreset(robot)))
    for seed in range(6):
        ours.reset(seed=seed)
        theirs.reset()
        body = ours.unwrapped.batch.state().craft.body
        euler = Rotation.from_matrix(np.array(matrix(body.attitude))).as_euler("ZYX")[::-1]
        theirs.vehicle.reset(position=flat(body.position), euler=euler, velocity=flat(body.velocity))
        theirs.vehicle.spin_up_to_hover()
        info = {}
        while not info:
            action = random.uniform(-1.2, 1.2, 4) if seed else ours.unwrapped.batch.reference_actions()[0]
            observation, reward, *ending, info = ours.step(action)
            expected = theirs.step(action)
            if theirs.vehicle.state[2] > 0:  # below that flybots zeroes the sink rate, and we keep it
                assert observation == pytest.approx(expected[0], abs=0.02)
                assert reward == pytest.approx(expected[1], abs=2e-3)
            assert ending == list(expected[2:4])
        assert info["reason"] == expected[4].get("termination_reason", "time_limit")


def test_zero_action_holds_a_level_craft_still():
    batch, out = placed(Body(Vec(0.0, 0.0, 3.0), STILL, LEVEL, STILL))
    for _ in range(100):
        batch.step([[0, 0, 0, 0]], out)
    assert flat(batch.state().craft.body.position) == pytest.approx([0, 0, 3], abs=1e-4)


def test_drag_slows_a_coasting_craft_exponentially():
    batch, out = placed(Body(Vec(-3.0, 0.0, 3.0), Vec(2.0, 0.0, 0.0), LEVEL, STILL))
    for _ in range(100):
        batch.step([[0, 0, 0, 0]], out)
    assert batch.state().craft.body.velocity.x == pytest.approx(2 * np.exp(-2 * 0.1 / 1.5), rel=1e-4)


def test_a_torque_free_spin_keeps_its_angular_momentum():
    def momentum(body):
        return np.array(matrix(body.attitude)) @ (flat(AIRFRAMES["racing_250"].inertia) * flat(body.spin))

    batch, out = placed(Body(Vec(0.0, 0.0, 3.0), STILL, LEVEL, Vec(1.0, -0.5, 6.0)))
    before = momentum(batch.state().craft.body)
    for _ in range(50):
        assert not batch.step([[0, 0, 0, 0]], out)
    assert momentum(batch.state().craft.body) == pytest.approx(before, abs=1e-5)


def test_rotors_lag_and_saturate():
    batch, out = placed(Body(Vec(0.0, 0.0, 3.0), STILL, LEVEL, STILL), thrust_range=5)
    hover = batch.state().craft.rotors.rear_left
    batch.step([[1, 0, 0, 0]], out)
    assert batch.state().craft.rotors.rear_left == pytest.approx(1100 - (1100 - hover) * (2 / 3) ** 2, rel=1e-5)


@pytest.mark.parametrize(("steps_inside", "success"), [(99, False), (100, True)])
def test_success_needs_the_whole_last_two_seconds(steps_inside, success):
    batch, out = begun("hover")
    for step in range(500):
        x = 0.26 if step == 499 - steps_inside else 0.24
        batch.set_state(changed(batch.state(), craft={"body": Body(Vec(x, 0.0, 3.0), STILL, LEVEL, STILL)}))
        batch.step([[0, 0, 0, 0]], out)
    assert out.truncated[0] and out.succeeded[0] == success


def test_starts_are_spread_as_declared_and_in_bounds():
    states = begun("hover", 20_000)[0].states()
    assert states[:, :2].std() == pytest.approx(1.2, rel=0.02)
    assert states[:, 3:6].std() == pytest.approx(0.5, rel=0.02)
    assert states[:, 2].min() == 0.5
    assert np.abs(begun("hover", 1000, world_radius=2)[0].states()[:, :2]).max() < 2
