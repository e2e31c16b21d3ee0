"""The published policies do what the docs say, on episodes other than those that scored them."""

import numpy as np
import pytest
from helpers import REAL_CIRCUITS, needs_real_circuits, run_json
from in_flybots import FLYBOTS, fly

from skidpad import load_policy
from skidpad.common.files import PUBLISHED
from skidpad.engine.random import Purpose
from skidpad.study.controllers import published_name, task_and_controller
from skidpad.study.rollouts import play
from skidpad.tasks.registry import TASKS

POLICIES = sorted(path for path in PUBLISHED.glob("*.safetensors") if path.stem != "tires")


@pytest.mark.parametrize("path", POLICIES, ids=lambda path: path.stem)
def test_a_policy_has_its_score_and_lives_up_to_it(path):
    task, policy = task_and_controller(load_policy(path).header["task"], str(path), {})
    assert published_name(task) == path.stem and policy.header["score"]["episodes"] == 200
    scored, replayed = (
        policy.header["score"]["success_rate"],
        play(task, policy, 128 if "locomotion_velocity" in task.id else 32, 1, Purpose.EVALUATION),
    )
    assert scored >= (0.9 if task.id.startswith("locomotion") else 0.95)
    assert replayed.is_success.mean() >= min(0.9, scored - 0.09)  # so few episodes measure it only so well


@pytest.mark.parametrize("task", FLYBOTS)
def test_an_aircraft_policy_carries_over_to_flybots(task):
    pytest.importorskip("flybots")
    episodes = [fly(task, load_policy(task), seed) for seed in range(1000, 1000 + (1 if task.startswith("fw") else 5))]
    assert np.mean([each.succeeded for each in episodes if each.solvable]) >= 0.8


def test_the_folder_is_small():
    assert {path.stem for path in POLICIES} > set(TASKS) and sum(
        path.stat().st_size for path in PUBLISHED.iterdir()
    ) < 15e6


def test_the_pixel_policy_carries_over_to_gymnasiums_car_racing():
    pytest.importorskip("Box2D")
    result = run_json(
        "eval", "gym:CarRacing-v3", "--policy", PUBLISHED / "carracing.safetensors", "--episodes", 3, "--seed", 500
    )
    assert result["mean_return"] > 900


@needs_real_circuits
def test_the_state_policy_finishes_real_circuits():
    races = [task_and_controller("pitwall", "published", {"track": path}) for path in REAL_CIRCUITS.glob("*.csv")]
    assert sum(play(*race, 1, 0, Purpose.EVALUATION).is_success[0] for race in races) >= 18
