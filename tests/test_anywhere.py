"""Skidpad as users install it: outside the checkout, read-only, under a path with spaces and accents."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, run

from skidpad.common.files import copy, read_json

PARAMS = """
seeds: [0]
tires: {data: {samples: 200}, model: {trees: 2}}
gate: {episodes: 8}
evaluation: {episodes: 4}
experiments:
  pitwall:
    task: pitwall
    overrides: {steps: 64, evaluations: 1, selection_episodes: 1, algo: {n_envs: 2}, env: {laps: 1}}
"""
PIP = [sys.executable, "-m", "pip"]
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="it installs what git tracks")
def test_a_wheel_and_a_git_url_install_the_same_package_which_runs_a_study(tmp_path, monkeypatch):
    pytest.importorskip("pip")
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.split("\0"):
        if (ROOT / name).is_file() and not name.startswith(("pipelines/", "tests/", "evidence/")):
            copy(ROOT / name, Path("source", name))
    for command in ("init -q", "add .", "-c user.name=Test -c user.email=test@example.invalid commit -qm all"):
        run("git", "-C", "source", *command.split())
    run(*PIP, "wheel", *OFFLINE, "./source")
    site, other = tmp_path / "mes paquets é", tmp_path / "from git"
    for target, source in ((site, next(tmp_path.glob("*.whl"))), (other, f"git+{(tmp_path / 'source').as_uri()}")):
        run(*PIP, "install", *OFFLINE, "--no-compile", "--target", target, source)
    assert contents(site / "skidpad") == contents(other / "skidpad")

    for folder in {path.parent for path in (site / "skidpad").rglob("*.py")}:
        (folder / "__pycache__").touch()  # permissions do not stop root, and a file in the cache's place does
    installed = contents(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    skidpad = site / "bin" / "skidpad"
    run(skidpad, "watch", "pitwall", "--policy", "published", "--video", "race.gif", "--seconds", 1)
    run(skidpad, "init", "mon étude")
    monkeypatch.chdir("mon étude")
    assert Path("params.yaml").read_bytes() == (ROOT / "params.yaml").read_bytes()
    Path("params.yaml").write_text(PARAMS)
    run("dvc", "repro")
    assert Path("evidence", read_json(Path("results/metrics.json"))["evidence"], "README.md").is_file()
    assert contents(site) == installed
    assert os.name != "posix" or sys.platform == "darwin" or list((tmp_path / "cache").rglob("*.nbc"))
