"""ONNX files, in onnxruntime."""

from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, TINY, run, run_json

from skidpad import load_policy
from skidpad.common.files import PUBLISHED
from skidpad.study.config import parse_overrides, run_config
from skidpad.study.controllers import task_and_controller
from skidpad.study.training import make_learner

onnxruntime = pytest.importorskip("onnxruntime")


def exported(policy, task):
    from skidpad.deploy.export import export

    return export(policy, task, Path("policy.onnx"))


def test_an_exported_policy_flies_hover_with_nothing_but_onnxruntime():
    result = run_json("export", "hover", "--out", "my pilot é.onnx")
    assert (result["inputs"], result["outputs"]) == ({"observation": ["batch", 18]}, {"action": ["batch", 4]})
    session, env = onnxruntime.InferenceSession("my pilot é.onnx"), gymnasium.make("skidpad/hover-v0")
    (observation, info) = env.reset(seed=1)
    while not info:
        observation, *_, info = env.step(session.run(None, {"observation": observation[None]})[0][0])
    assert info["is_success"]
    assert run_json("export", ROOT / "tests/samples/policy-1.safetensors")["passed"]
    assert "scripted" in run("skidpad", "export", "hover", "--policy", "idle", expect=2).stderr


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("pitwall-pixels", ["image", "state"]),
        ("formation_following_decentralized", ["observation"]),
        ("terrain_landscaping_crater", ["observation", "memory", "episode_start"]),
    ],
)
def test_images_teams_and_maps_export(name, inputs):
    task, policy = task_and_controller(name.partition("-")[0], str(PUBLISHED / f"{name}.safetensors"), {})
    result = exported(policy, task)
    assert result["error"] < 2e-4 and list(result["inputs"]) == inputs


@pytest.mark.parametrize(
    ("task", "algo"),
    [
        ("hover", "recurrent_ppo"),
        ("hover", "sac"),
        ("hover", "dreamer"),
        ("gym:CartPole-v1", "dreamer"),
        ("gym:FrozenLake-v1", "ppo"),
    ],
)
def test_each_learners_network_exports_with_its_memory(task, algo):
    if algo == "dreamer":
        pytest.importorskip("sheeprl")
    config = run_config(task, parse_overrides([f"algo={algo}", *TINY]))
    policy, random = make_learner(config, 1000).policy({}), np.random.default_rng(0)
    # Some layers start at zero, which would hide a mistake in those before them.
    moved = {k: a + random.normal(0, 0.1, a.shape).astype(a.dtype) * ("weight" in k) for k, a in policy.arrays.items()}
    result = exported(replace(policy, arrays=moved), None if ":" in task else config.env)
    assert result["error"] < 2e-4 and ("next_memory" in result["outputs"]) == (algo not in ("ppo", "sac"))


def test_a_model_that_acts_otherwise_is_not_written(monkeypatch):
    from skidpad.deploy.export import to_onnx

    policy = load_policy("hover")
    unnormalised = replace(policy, arrays=policy.arrays | {"observation_mean": np.zeros(18, np.float32)})
    monkeypatch.setattr("skidpad.deploy.export.to_onnx", lambda _: to_onnx(unnormalised))
    assert not exported(policy, None)["passed"] and not Path("policy.onnx").exists()
