"""The camera, and `carracing` against Gymnasium's own CarRacing-v3."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import begun, changed
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from skidpad.engine.geometry import Vec, Vec2
from skidpad.envs import sb3
from skidpad.policy.eye import Eye
from skidpad.vehicles.car import Car, Wheels
from skidpad.worlds.canvas import AREA, fill_box

PIXELS = {"observation": "pixels"}


def in_step_with_gymnasium(seed, choose):
    """Each step's results in both simulators, with our car set to Box2D's before it."""
    pytest.importorskip("Box2D")
    ours, theirs = gymnasium.make("skidpad/carracing-v0", track_seed=seed), gymnasium.make("CarRacing-v3")
    ours.reset()
    theirs.reset(seed=seed)
    batch, hull, wheels, over = ours.unwrapped.batch, theirs.unwrapped.car.hull, theirs.unwrapped.car.wheels, False
    while not over:
        motion = Vec2(*hull.worldCenter), Vec2(-np.sin(hull.angle), np.cos(hull.angle)), Vec2(*hull.linearVelocity)
        car = Car(
            *motion, hull.angularVelocity, wheels[0].joint.angle, wheels[2].gas, Wheels(*(w.omega for w in wheels))
        )
        batch.set_state(changed(batch.state(), car=car))
        action = choose(batch)
        mine, other = ours.step(action), theirs.step(action)
        over = any(mine[2:4]) or any(other[2:4])
        yield mine, other


def test_a_lap_has_car_racings_pictures_rewards_and_ending():
    steps = list(in_step_with_gymnasium(3, lambda batch: batch.reference_actions()[0]))
    errors = np.array([np.abs(mine[0].astype(int) - other[0]) for mine, other in steps])
    assert errors.mean(axis=(1, 2, 3)).max() < 3.5  # of 255; Gymnasium's shrinking alone darkens by 2
    assert errors[:, 84:, 12:].mean() < 0.5
    returns = np.cumsum([(mine[1], other[1]) for mine, other in steps], axis=0)
    assert np.abs(returns[:, 0] - returns[:, 1]).max() < 4  # never more than a tile apart
    assert returns[-1, 0] == pytest.approx(returns[-1, 1], abs=0.01) and steps[-1][0][2] and steps[-1][1][2]


def test_leaving_the_playfield_costs_what_it_does_in_car_racing():
    *before, (mine, other) = in_step_with_gymnasium(42, lambda _: np.array([0.0, 1.0, 0.0]))
    assert mine[1:4] == other[1:4] == (-100, True, False)
    assert sum(a[1] for a, _ in before) == pytest.approx(sum(b[1] for _, b in before), abs=0.01)
    assert not mine[0][:40].any()


def test_carracing_has_gymnasiums_spaces_and_time_limit():
    pytest.importorskip("Box2D")
    ours, theirs = gymnasium.make("skidpad/carracing-v0"), gymnasium.make("CarRacing-v3")
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert ours.unwrapped.task.max_steps == theirs.spec.max_episode_steps


@pytest.mark.parametrize(("task", "stack"), [("carracing", 1), ("pitwall", 1), ("pitwall", 4)])
@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_the_checkers_pass(task, stack):
    env = gymnasium.make(f"skidpad/{task}-v0", frame_stack=stack, **PIXELS)
    check_env(env.unwrapped)
    sb3_check_env(env)


def test_pitwall_gives_the_frame_with_wear_lap_and_compound():
    batch, out = begun("pitwall", compound="hard", laps=4, **PIXELS)
    while batch.state().progress.laps < 1:
        batch.step(batch.reference_actions(), out)
    seen = batch.observation(out)
    assert seen["image"].shape == (1, 96, 96, 3) and seen["image"].dtype == np.uint8
    assert seen["state"][0] == pytest.approx([batch.state().stint.wear / 100, 0.25, 1])


def test_a_stack_holds_the_last_frames_of_its_own_episode_and_the_terminal_one_reaches_sb3():
    stacked, single = sb3.make("pitwall", 2, frame_stack=4, **PIXELS), gymnasium.make("skidpad/pitwall-v0", **PIXELS)
    stacked.seed(0)
    frames, episodes = [single.reset(seed=0, options={"slot": 1})[0]["image"]] * 4, 0
    assert np.array_equal(stacked.reset()["image"][1], np.dstack(frames))
    for _ in range(1100):
        observations, _, dones, infos = stacked.step(np.array([[0, 0.3, 0], [0, 1, 0]]))
        frames = [*frames[1:], single.step([0, 1, 0])[0]["image"]]
        if dones[1]:
            assert np.array_equal(infos[1]["terminal_observation"]["image"], np.dstack(frames))
            frames, episodes = [single.reset()[0]["image"]] * 4, episodes + 1
        assert np.array_equal(observations["image"][1], np.dstack(frames))
    assert episodes >= 2


def test_images_do_not_depend_on_threads_and_a_diverged_slot_spoils_no_other():
    def images(threads, spoil):
        envs = gymnasium.make_vec("skidpad/carracing-v0", 130, threads=threads)
        first, actions = envs.reset(seed=0)[0], np.tile([0.1, 1.0, 0.0], (130, 1))
        kept = first.copy()
        for step in range(60):
            actions[0, 0] = np.nan if spoil and step == 59 else 0.1
            last = envs.step(actions)[0]
        assert np.array_equal(first, kept)
        return last

    clean, spoilt = images(1, False), images(2, True)
    assert np.array_equal(clean[1:], spoilt[1:]) and clean[0].any() and not spoilt[0].any()


sides = st.floats(-40, 40).filter(lambda side: abs(side) > 0.01)


@given(st.floats(42, 54), st.floats(42, 54), sides, sides)
def test_a_painted_box_covers_exactly_its_area(x, y, width, height):
    canvas = np.zeros(3 * AREA, np.float32)
    fill_box(canvas, Vec2(x, y), Vec2(width, height), Vec(1.0, 0.0, 2.0))
    area = abs(width * height)
    assert canvas.reshape(3, -1).sum(axis=1) == pytest.approx([area, 0, 2 * area], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("frames", [1, 4])
def test_a_policy_shrinks_each_frame_to_its_grey_means(frames):
    images = np.random.default_rng(0).integers(256, size=(3, 96, 96, 3 * frames), dtype=np.uint8)
    grey = images.reshape(3, 48, 2, 48, 2, frames, 3).mean(axis=(2, 4)) @ [0.25, 0.5, 0.25]
    assert np.array_equal(Eye(96, 96, frames, 0, 84, 12).encode(images), grey.reshape(3, -1) / 64 - 2)
