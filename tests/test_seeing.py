"""Videos, the window, pictures and reports."""

import re
import sys
from pathlib import Path

import gymnasium
import imageio_ffmpeg
import numpy as np
import pygame
import pytest
from helpers import run, run_json
from matplotlib.image import imread

from skidpad.cli.seeing import watch
from skidpad.study import viewing
from skidpad.study.session import Session
from skidpad.tasks.registry import TASKS, make_task
from skidpad.view.window import Window


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(("task", "name"), [*((task, "a clip.mp4") for task in TASKS), ("pitwall", "clip.gif")])
def test_r1_every_task_writes_a_playable_video_with_no_display(task, name):
    watch(task, "reference", video=Path(name), seconds=1)
    rate = min(25, round(1 / make_task(task).period))
    header, *frames = imageio_ffmpeg.read_frames(name)
    assert header["size"] == (640, 480) and header["fps"] == pytest.approx(rate, abs=1) and len(frames) == rate + 1
    first, last = (np.frombuffer(frame, np.uint8).reshape(480, 640, 3)[:440, 210:] for frame in (frames[0], frames[-1]))
    assert first.std() > 5 and np.abs(first.astype(int) - last).max() > 50


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="other systems always have a display")
def test_a_window_with_no_display_is_refused():
    assert "--video" in run("skidpad", "watch", "hover", "--policy", "idle", expect=2).stderr


def test_watch_plays_the_episodes_that_eval_scores(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    arguments = "hover", "env.max_episode_seconds=0.5", "--policy", "reference", "--episodes", 2, "--seed", 4
    returns = [float(found) for found in re.findall(r"return (\S+)", run("skidpad", "watch", *arguments).stdout)]
    assert len(returns) == 2 and np.mean(returns) == pytest.approx(
        run_json("eval", *arguments)["mean_return"], abs=0.06
    )


def key(name):
    return pygame.event.Event(pygame.KEYDOWN, key=getattr(pygame, f"K_{name}"))


def axis(name, value):
    return pygame.event.Event(pygame.CONTROLLERAXISMOTION, axis=getattr(pygame, f"CONTROLLER_AXIS_{name}"), value=value)


@pytest.mark.parametrize(
    "events",
    [[key("UP"), key("LEFT")], [axis("TRIGGERRIGHT", 32767), axis("LEFTX", -32768)]],
    ids=["keyboard", "gamepad"],
)
def test_teleop_drives_the_car_forward_and_left(events, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    session, show = Session(make_task("pitwall"), "idle", 0), Window.show

    def with_a_person(window, frame):
        for event in [key("ESCAPE")] if session.steps > 20 else events:
            pygame.event.post(event)
        return show(window, frame)

    monkeypatch.setattr(Window, "show", with_a_person)
    viewing.show(session, None, by_hand=True)
    car = session.batch.state().car
    assert np.hypot(*car.velocity) > 5 and car.yaw_rate > 0.5 and car.gas == 1


def test_preview_frames_and_strategy_draw_their_pictures():
    run("skidpad", "preview", "pitwall", "--episodes", 2)
    run("skidpad", "frames", "pitwall", "env.observation=pixels", "env.frame_stack=4")
    plans = run_json("strategy", "env.laps=5", "env.track_seed=42")["plans"]
    assert len(plans) == 3 * (1 + 4 + 6 + 4) and plans[0]["compound"] == "soft"
    assert [plan["race_time"] for plan in plans] == sorted(plan["race_time"] for plan in plans)
    assert all(imread(f"{name}.png").std() > 0.05 for name in ("preview", "frames", "strategy"))


def test_a_races_report_has_its_tables_and_plots_for_both_drivers():
    result = run_json(
        "eval",
        "pitwall",
        "env.compound=soft",
        "env.laps=5",
        "--policy",
        "reference",
        "--baseline",
        "idle",
        "--episodes",
        6,
    )
    report = Path(result["report"])
    text = report.read_text()
    assert f"| race_time | {result['metrics']['race_time']:.5g} | none |" in text
    assert "| policy | 1 | 6 | 6 |" in text and "| baseline | 0 | 6 | 0 |" in text and "| episode_return | 6 |" in text
    pictures = re.findall(r"\]\((.*)\)", text)
    assert pictures == ["reward_distribution.png", "racing_line.png", "wear_over_time.png", "wear_per_lap.png"]
    assert all((report.parent / name).is_file() for name in pictures)


def test_an_outside_environment_is_scored_on_consecutive_seeds():
    result = run_json("eval", "gym:Pendulum-v1", "env.g=5", "--policy", "idle", "--episodes", 17, "--seed", 3)
    env, returns = gymnasium.make("Pendulum-v1", g=5), []
    for seed in range(3, 20):
        env.reset(seed=seed)
        returns.append(sum(env.step(np.zeros(1, np.float32))[1] for _ in range(200)))
    assert result["mean_return"] == pytest.approx(np.mean(returns)) and Path(result["report"]).is_file()
