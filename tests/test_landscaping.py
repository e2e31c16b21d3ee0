"""The landscaping tasks' contract: the shovel, the frames, the missions and their manifests, and a policy's memory."""

import hashlib
import json
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pygame
import pytest
from helpers import TINY, begun, run, run_json
from scipy.ndimage import map_coordinates

from skidpad import InputError, load_policy
from skidpad.engine.random import Purpose
from skidpad.envs import sb3
from skidpad.study import training, viewing
from skidpad.study.config import parse_overrides, run_config
from skidpad.study.rollouts import play
from skidpad.study.session import Session
from skidpad.tasks.ground import driving
from skidpad.tasks.landscaping.crater import MANIFEST
from skidpad.tasks.registry import make_task
from skidpad.view.window import Window
from skidpad.worlds import soil

GENERAL, CRATER, MOUND = (f"terrain_landscaping{end}" for end in ("", "_crater", "_mound"))


def leaves_of(observation):
    sizes = np.cumsum([256, 256, 384, 384, 3, 3])
    return np.split(observation, sizes, axis=-1)


def worked(task, steps, size=1, **config):
    batch, out = begun(task, size, **config)
    for _ in range(steps):
        batch.step(batch.reference_actions(), out)
    return batch, out


def test_the_shovel_starts_raised_holds_at_zero_and_shows_only_in_info():
    env = gymnasium.make(f"skidpad/{CRATER}-v0", robot="raph_rover+raph_shovel")
    first, info = env.reset(seed=0)
    assert env.action_space.shape == (3,) and first.shape == (1287,) and info == {"blade_pitch_normalized": 1}
    extensions = [env.step([0, 0, command])[4]["blade_pitch_normalized"] for command in [1] + 10 * [-1] + 10 * [0]]
    assert extensions[0] == 1 and extensions[10:] == pytest.approx([0.8] * 11, abs=1e-6)
    assert env.step([0, 0, 0])[0] == pytest.approx(first, abs=1e-4)

    envs, for_sb3 = gymnasium.make_vec(f"skidpad/{CRATER}-v0", 2), sb3.make(CRATER, 2)
    envs.reset(), for_sb3.reset()
    actions = np.array([[0, 0, -1], [0, 0, 0]])
    assert envs.step(actions)[4]["blade_pitch_normalized"] == pytest.approx([0.98, 1])
    assert [each["blade_pitch_normalized"] for each in for_sb3.step(actions)[3]] == pytest.approx([0.98, 1])


@pytest.mark.parametrize(("task", "steps"), [(GENERAL, 350), (CRATER, 170), (MOUND, 110)])
def test_a_frame_and_the_reward_are_what_the_sources_146_cell_map_gives(task, steps):
    (batch, out), played = worked(task, steps), make_task(task)
    s = batch.state()
    now, target = (np.pad(each, 33) for each in played.maps(batch.job.params, s).values())
    current_global, target_global, current_local, target_local, pose, velocity, age = leaves_of(out.observations[0])
    (x, y), yaw = driving.place_of(s.rover), pose[2]
    ahead, left = np.meshgrid(np.linspace(0.425, 1.575, 24), np.linspace(-0.375, 0.375, 16), indexing="ij")
    places = np.array([x + ahead * np.cos(yaw) - left * np.sin(yaw), y + ahead * np.sin(yaw) + left * np.cos(yaw)])
    for source, shrunken, cropped in ((now, current_global, current_local), (target, target_global, target_local)):
        assert shrunken == pytest.approx(
            source[33:113, 33:113].reshape(16, 5, 16, 5).mean(axis=(1, 3)).ravel(), abs=1e-6
        )
        assert cropped == pytest.approx(
            map_coordinates(source, (places + 3.65) / 0.05 - 0.5, order=1).ravel(), abs=2e-4
        )
    assert (*pose[:2], *velocity, *age) == pytest.approx((x, y, *driving.planar_motion(s.rover), 0), abs=1e-6)

    cells = slice(33 + played.graded.start, 33 + played.graded.stop)
    error = (now - target)[cells, cells]
    share = (
        np.maximum(error, 0).sum() * 0.0025 / (np.pi * 0.32**2 * 0.08) if task == MOUND else np.abs(error).mean() / 0.02
    )
    assert out.rewards[0] == pytest.approx(1 / (1 + share), abs=2e-3 if task == MOUND else 1e-6)
    assert s.grade.within == pytest.approx(np.mean(np.abs(error) <= 0.0200005)) and s.grade != s.untouched


def test_randomized_frames_are_late_noisy_and_sometimes_held_whole():
    batch, out = begun(CRATER, 64, external_heightmap={"profile": "randomized"})
    true = begun(CRATER)[1].observations[0]
    frames = np.array([batch.step(np.zeros((64, 3)), out) or out.observations.copy() for _ in range(299)])
    ages, held = frames[..., -1], (frames[1:, :, :-1] == frames[:-1, :, :-1]).all(axis=2)[1:]
    assert set(ages.round(3).ravel().tolist()) == set(np.float32([0.1, 0.2, 0.3]).tolist())
    assert np.array_equal(held, ages[2:] > 0.15) and held.mean() == pytest.approx(0.05, abs=0.01)
    current_global, target_global, _, _, pose, *_ = leaves_of(frames - true)
    assert current_global.std() == pytest.approx(0.002 / 5, rel=0.1) and not target_global.any()
    assert pose[..., 0].mean(axis=0).std() == pytest.approx(0.005, rel=0.25)
    assert pose.std(axis=0).mean(axis=0) == pytest.approx([0.005, 0.005, np.radians(0.25)], rel=0.1)


def test_a_late_frame_keeps_its_map_and_its_pose_together():
    ideal, late = begun(CRATER), begun(CRATER, external_heightmap={"profile": "randomized"})
    history = []
    for _ in range(150):
        action = ideal[0].reference_actions()
        for batch, out in (ideal, late):
            batch.step(action, out)
        history.append(ideal[1].observations[0].copy())
        if len(history) > 3:
            seen = late[1].observations[0]
            then = history[-1 - round(10 * seen[-1])]
            assert np.array_equal(seen[-4:-1], then[-4:-1]) and seen[:256] == pytest.approx(then[:256], abs=0.002)


def test_a_stale_frame_truncates_its_slot_and_is_counted():
    env = gymnasium.make(f"skidpad/{MOUND}-v0", external_heightmap={"profile": "failure_stale"})
    first = env.reset(seed=0)[0]
    steps = [env.step([1, 0, 0]) for _ in range(6)]
    assert [step[0][-1] for step in steps] == pytest.approx(0.1 * np.arange(1, 7))
    assert all(np.array_equal(step[0][:-1], first[:-1]) for step in steps)
    assert [step[2:4] for step in steps] == [(False, False)] * 5 + [(False, True)]
    assert (steps[-1][4]["reason"], steps[-1][4]["stale_aborts"], steps[-1][4]["is_success"]) == (
        "stale_frame",
        1,
        False,
    )
    trained = run_json(
        "train", MOUND, "env.external_heightmap.profile=failure_stale", *TINY, "steps=256", "algo.memory=256"
    )
    assert trained["best"]["endings"] == {"stale_frame": 4}


def test_an_untouched_mound_meets_the_sources_rule_and_still_fails():
    (episode,) = play(make_task(MOUND), "idle", 1, 0, Purpose.GATE).itertuples()
    assert episode.source_success == 1 and not episode.is_success and episode.reason == "time_limit"
    assert episode.mae_improvement == 0 and episode.episode_return == pytest.approx(150)


def test_a_gate_fails_on_the_margin():
    failures = run_json("gate", CRATER, "env.max_episode_seconds=3", "--episodes", 2, expect=1)["failures"]
    assert any("mm below idle's" in each for each in failures)


def test_missions_are_balanced_within_their_envelope_and_all_different():
    batch, _ = begun(GENERAL, 300)
    task, p = make_task(GENERAL), batch.job.params
    changes = np.array([soil.in_metres(each)[:79, :79] - 0.16 for each in p.plans.targets])
    assert np.abs(changes.sum(axis=(1, 2))).max() * 0.0025 <= 1e-4 and -0.14 <= changes.min() < changes.max() <= 0.12
    assert np.abs(changes).mean(axis=(1, 2)).min() >= 0.01 and (np.abs(changes) <= 0.02).mean(axis=(1, 2)).max() < 0.85
    assert np.abs(soil.centres()[np.nonzero(np.abs(changes) > 0.010001)[1]]).max() <= 1.6
    manifests = [task.manifest(p, slot) for slot in range(300)]
    assert len({each["manifest_sha256"] for each in manifests}) == 300
    assert {len(each["target"]["features"]) for each in manifests} == {2, 3, 4, 5, 6}
    x, y = np.meshgrid(soil.centres()[:79], soil.centres()[:79], indexing="ij")
    bumps = manifests[0]["target"]["features"]
    drawn = sum(
        b["amplitude"] * np.exp(-((x - b["x"]) ** 2 + (y - b["y"]) ** 2) / (2 * b["sigma"] ** 2)) for b in bumps
    )
    assert changes[0] == pytest.approx(drawn, abs=1e-5)


def test_another_process_draws_the_same_mission_from_its_three_numbers():
    envs = gymnasium.make_vec(f"skidpad/{GENERAL}-v0", 5).unwrapped
    envs.reset(seed=7), envs.reset(), envs.reset()
    printed = json.loads(run("skidpad", "mission", GENERAL, "--seed", 7, "--env", 3, "--episode", 2).stdout)
    assert printed.pop("drawn_from")["env"] == 3 and printed == envs.task.manifest(envs.batch.job.params, 3)
    digest = printed.pop("manifest_sha256")
    assert hashlib.sha256(json.dumps(printed, sort_keys=True, separators=(",", ":")).encode()).hexdigest() == digest


def test_an_exhausted_attempt_budget_raises():
    with pytest.raises(InputError, match="in 64 attempts"):
        begun(GENERAL, general_mission_profile={"least_mae": 0.2})


def test_the_craters_defaults_give_its_manifest_and_another_layout_gives_another():
    usual, other = make_task(CRATER).manifest(), make_task(CRATER, {"crater_depth": 0.1}).manifest()
    assert usual == json.loads(MANIFEST.read_text()) and usual["target"] == other["target"]
    assert usual["reset_layout"]["reset_layout_sha256"] != other["reset_layout"]["reset_layout_sha256"]
    assert make_task(CRATER).features().sum() == pytest.approx(0, abs=1e-9)
    with mock.patch("skidpad.tasks.landscaping.fixed.BED_HEIGHT", 0.17), pytest.raises(RuntimeError, match="no longer"):
        make_task(CRATER)


@pytest.mark.parametrize(
    ("task", "config", "cause"),
    [
        (CRATER, {"crater_x": 0.9}, "crater leaves the bed"),
        (CRATER, {"pile_y": -1.0}, "pile leaves the bed"),
        (CRATER, {"pile_x": 0.0}, "overlap"),
        (CRATER, {"pile_height": 0.15}, "the pile holds"),
        (MOUND, {"mound_radius": 1.5}, "mound leaves the bed"),
        (GENERAL, {"general_mission_profile": {"least_sigma": 0.6}}, "above its most_"),
        (GENERAL, {"robot": "leo_rover"}, "raph_rover"),
    ],
)
def test_a_bad_layout_is_refused(task, config, cause):
    with pytest.raises(InputError, match=cause):
        make_task(task, config)


def test_an_environment_takes_under_200_kb_and_too_many_are_refused():
    def size(slots):
        batch = make_task(GENERAL, {"external_heightmap": {"profile": "randomized"}}).batch(slots)
        return sum(each.nbytes for each in (*batch.arrays().values(), *batch.outputs()))

    assert size(256) / 256 < 200_000
    with pytest.raises(InputError, match="at most 32,768"):
        size(40_000)


def test_a_policy_reckons_the_shovel_from_its_own_actions_and_forgets_at_a_start():
    policy, envs, memory = load_policy(CRATER), gymnasium.make_vec(f"skidpad/{CRATER}-v0", 2), None
    observations, _ = envs.reset(seed=0)
    first = policy.predict(observations, deterministic=True)
    for _ in range(120):
        actions, memory = policy.predict(observations, memory, deterministic=True)
        observations, *_, info = envs.step(actions)
        assert memory[:, 0] == pytest.approx(info["blade_pitch_normalized"], abs=0.021)
    again = policy.predict(envs.reset(seed=0)[0], memory, np.array([True, False]), deterministic=True)[1]
    assert np.array_equal(again[0], first[1][0]) and not np.array_equal(again[1], first[1][1])
    assert policy.predict(observations[0], memory[0], np.array([False]))[0].shape == (3,)


@pytest.mark.parametrize("algo", ["algo=ppo", "algo.memory=512"])
def test_a_learner_with_memory_resumes_to_the_same_weights(algo):
    config = run_config(CRATER, parse_overrides([algo, *TINY, "algo.width=16", "env.max_episode_seconds=2.5"]))
    unbroken, resumed = training.make_learner(config, 768), training.make_learner(config, 768)
    unbroken.improve()
    saved = {name: value.copy() for name, value in unbroken.state().items()}
    unbroken.improve(), unbroken.improve()
    resumed.restore(saved)
    resumed.improve(), resumed.improve()
    assert resumed.policy({}).checksum() == unbroken.policy({}).checksum()


def test_a_report_shows_the_bed():
    folder = Path(run_json("eval", CRATER, "--policy", "published", "--baseline", "idle", "--episodes", 1)["run"])
    assert (folder / "the_bed.png").is_file() and "the_bed.png" in (folder / "report.md").read_text()


def puck(axis, value):
    return pygame.event.Event(pygame.JOYAXISMOTION, instance_id=9, axis=axis, value=value)


@pytest.mark.parametrize(
    "events",
    [
        [pygame.event.Event(pygame.KEYDOWN, key=key) for key in (pygame.K_w, pygame.K_c, pygame.K_e)],
        [pygame.event.Event(pygame.JOYDEVICEADDED, device_index=0), puck(1, -1), puck(5, -1), puck(2, 1), puck(0, 1)],
    ],
    ids=["keyboard", "spacemouse"],
)
def test_teleop_drives_forward_and_left_and_lowers_the_shovel(events, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    device = mock.Mock(get_name=lambda: "3Dconnexion SpaceMouse Compact", get_instance_id=lambda: 9)
    monkeypatch.setattr(pygame.joystick, "Joystick", lambda _: device)
    session, show = Session(make_task(CRATER), "idle", 0), Window.show

    def with_a_person(window, frame):
        for event in [pygame.event.Event(pygame.QUIT)] if session.steps > 8 else events:
            pygame.event.post(event)
        return show(window, frame)

    monkeypatch.setattr(Window, "show", with_a_person)
    viewing.show(session, None, by_hand=True)
    s = session.batch.state()
    assert min(s.dozer.filter.smooth) > 0.5 and s.dozer.blade_pitch_normalized < 0.9
