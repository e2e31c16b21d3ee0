"""The quadrotor against closed forms, and hover's own rules."""

import numpy as np
import pytest
from helpers import begun, changed, flat

from skidpad.engine.geometry import Quat, Vec, matrix
from skidpad.vehicles.body import Body
from skidpad.vehicles.multirotor import AIRFRAMES

LEVEL = Quat(1.0, Vec(0.0, 0.0, 0.0))
STILL = Vec(0.0, 0.0, 0.0)


def placed(body, **config):
    batch, out = begun("hover", **config)
    batch.set_state(changed(batch.state(), craft={"body": body}))
    return batch, out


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


def test_wind_drags_a_level_craft_along():
    batch, out = placed(Body(Vec(0.0, -3.0, 3.0), STILL, LEVEL, STILL), wind_speed=5, wind_direction=np.pi / 2)
    for _ in range(100):
        batch.step([[0, 0, 0, 0]], out)
    assert flat(batch.state().craft.body.velocity) == pytest.approx([0, 5 - 5 * np.exp(-2 * 0.1 / 1.5), 0], abs=1e-4)


def test_gusts_have_their_strength_and_memory():
    batch, out = begun("hover", 4000, wind_speed=3, gust_speed=2, gust_seconds=0.5)
    before = batch.states()[:, batch.layout.state.of("air.wind")]
    for _ in range(25):
        batch.step(batch.reference_actions(), out)
    after = batch.states()[:, batch.layout.state.of("air.wind")]
    assert after.mean(axis=0) == pytest.approx([3, 0, 0], abs=0.12)
    expected = np.kron([[1, np.exp(-1)], [np.exp(-1), 1]], 4 * np.eye(3))
    assert np.cov(np.hstack([before, after]).T) == pytest.approx(expected, abs=0.3)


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
