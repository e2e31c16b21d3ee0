"""A sample of each stored format, at each of its versions, still opens. Never rewrite one: add another."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, mlflow_runs, own_store, run, run_json
from ruamel.yaml import YAML

from skidpad import load_policy
from skidpad.common.files import FORMATS, read_json
from skidpad.study.config import parse_overrides, run_config
from skidpad.study.runs import mirror_all
from skidpad.study.training import train
from skidpad.tires.forest import load_forest
from skidpad.tires.predict import predict

SAMPLES = ROOT / "tests" / "samples"
NEAR_LEVEL = np.linspace(-0.1, 0.1, 18) + np.r_[np.zeros(6), np.eye(3).ravel(), 0, 0, 0]


def test_every_version_of_every_format_has_a_sample():
    wanted = {f"{kind.replace(' ', '-')}-{n}" for kind, last in FORMATS.items() for n in range(1, last + 1)}
    assert wanted - {path.stem for path in SAMPLES.iterdir()} == {"checkpoint-1"}  # which is in run-1


@pytest.mark.parametrize(
    ("version", "second_action"),
    [(1, [0.10004, -0.31076, -0.13545, -0.19792]), (2, [-0.04455, 0.09363, -0.04148, 0.12158])],
)
def test_t5_a_stored_policy_acts_as_it_did(version, second_action):
    policy = load_policy(SAMPLES / f"policy-{version}.safetensors")
    act = policy.actor()
    assert policy.header["format_version"] == version and policy.header["versions"]["torch"].startswith("2.13")
    assert [act(NEAR_LEVEL), act(NEAR_LEVEL)][1] == pytest.approx(second_action, abs=2e-5)


def test_a_stored_tire_model_predicts_as_it_did():
    forest = load_forest(SAMPLES / "tire-model-1.safetensors")
    assert predict(forest, np.array([[60.0, 4, 2, 30, 0]])) == pytest.approx([3.629483], rel=1e-5)


def test_a_stored_runs_checkpoint_is_a_parent():
    overrides = parse_overrides([f"parent={SAMPLES / 'run-1'}", "steps=2", "algo.learning_rate=1e-9"])
    child = train(run_config("hover", overrides | {"algo": overrides["algo"] | {"n_envs": 2, "n_steps": 1}}))
    before, after = (load_policy(each).arrays["weight.0"] for each in (SAMPLES / "run-1", child))
    assert after == pytest.approx(before, abs=1e-6)


@own_store
def test_stored_runs_and_sweeps_reach_mlflow_and_a_sweeps_winner_is_a_config():
    for name in ("run-1", "sweep-1"):
        shutil.copytree(SAMPLES / name, Path("runs", name))
    mirror_all()
    found = {each.data.tags["kind"]: each.data.metrics for each in mlflow_runs()[1]}
    result = read_json(SAMPLES / "sweep-1/sweep.json")
    assert (
        found["sweep"]["best"] == pytest.approx(result["best"]["score"]) and "selection/mean_return" in found["train"]
    )
    winner = run_config("hover", YAML(typ="safe").load(SAMPLES / "sweep-1/overrides.yaml"))
    assert winner.algo.gamma == result["best"]["point"]["algo.gamma"]


def test_stored_evidence_verifies_replays_redraws_and_compares():
    evidence = SAMPLES / "evidence-1"
    assert run_json("verify", evidence, "--replay") == {str(evidence): []}
    run("skidpad", "figures", evidence, "--out", "redrawn")
    assert Path("redrawn/figures/learning_curves.pdf").is_file()
    assert run_json("compare", evidence)["entries"][0]["episodes"] == 4
