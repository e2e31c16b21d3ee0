"""Kills, a full disk and two commands at once all end in the results of an unbroken run."""

import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import TINY, posix_only, run, run_json, started

from skidpad import load_policy
from skidpad.study.config import parse_overrides, run_config
from skidpad.study.training import train

PARAMS = """
seeds: [0, 1]
tires: {data: {samples: 200}, model: {trees: 2}}
gate: {episodes: 8}
evaluation: {episodes: 4}
experiments:
  hover:
    task: hover
    overrides: {steps: 102400, evaluations: 20, selection_episodes: 4, algo: {n_envs: 16, n_steps: 32}}
"""
pytestmark = posix_only
at_length = pytest.mark.skipif(not os.environ.get("SKIDPAD_FAULTS"), reason="it takes minutes: set SKIDPAD_FAULTS=1")


def new_study(folder, monkeypatch):
    run("skidpad", "init", folder)
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    Path("params.yaml").write_text(PARAMS)


def finish():
    run("dvc", "repro")
    assert not list(Path("evidence").glob(".*"))
    return run_json("verify")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        new_study(tmp_path_factory.mktemp("unbroken"), patch)
        return finish()


@at_length
def test_twenty_kills_end_in_the_same_evidence(unbroken, tmp_path, monkeypatch, capfd):
    """Each falls a random time into a stage. The aim moves through the stages, so that all of them are hit."""
    new_study(tmp_path / "study", monkeypatch)
    stages, draw = ["tire_data", "tire_model", "gate", "train", "train", "evaluate", "freeze"], random.Random(0)
    for kill in range(20):
        stage = stages[kill * len(stages) // 20]
        with started("dvc", "repro") as process:
            printed = ""
            while not re.search(f"tage '{stage}", printed):
                assert process.poll() is None, printed + capfd.readouterr().err
                time.sleep(0.01)
                printed += capfd.readouterr().out
            time.sleep(draw.uniform(0, {"tire_data": 1.5, "train": 10}.get(stage, 4)))
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert finish() == unbroken


@at_length
def test_a_full_disk_ends_in_the_same_evidence(unbroken, tmp_path, monkeypatch):
    """The disk grows a little after each failure, so that it fills in one stage after another."""
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        new_study(disk / "study", monkeypatch)
        for size in ("400k", "1500k", "3m", "4500k", "6m"):
            run("mount", "-o", f"remount,size={size}", disk)
            with started("dvc", "repro") as process:
                assert process.wait() or size != "400k"
        run("mount", "-o", "remount,size=100m", disk)
        assert finish() == unbroken
    finally:
        monkeypatch.chdir(tmp_path)
        run("umount", "--lazy", disk)


def test_two_commands_on_one_run_folder_leave_it_as_one_would():
    overrides = [*TINY, "steps=51200"]
    command = ["skidpad", "train", "hover", *overrides, "--out", "shared"]
    with started(*command) as one, started(*command) as other:
        assert sorted([one.wait(), other.wait()]) in ([0, 0], [0, 2])  # the second waits a while, or is refused
    alone = train(run_config("hover", parse_overrides(overrides)))
    assert load_policy("shared").checksum() == load_policy(alone).checksum()
    assert Path("shared/metrics.csv").read_bytes() == (alone / "metrics.csv").read_bytes()
