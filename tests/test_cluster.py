"""A real Dask scheduler and two workers on loopback, each in a folder of its own."""

import os
import shutil
import signal
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import DIVERGING, ROOT, TINY, free_port, mlflow_runs, own_store, posix_only, started, wait_for

from skidpad import InputError
from skidpad.study.config import parse_overrides, run_config
from skidpad.study.learner_sweep import Training
from skidpad.study.sweep import sweep
from skidpad.study.training import train, training_job
from skidpad.study.workers import open_workers, run_jobs

distributed = pytest.importorskip("distributed")
pytestmark = posix_only


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    address, local = f"tcp://127.0.0.1:{(port := free_port())}", ("--host", "127.0.0.1", "--no-dashboard")
    local += ("--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", "--port", port, *local))
        command = "dask", "worker", address, "--nthreads", 1, "--no-nanny", *local
        workers = [stack.enter_context(started(*command, cwd=tmp_path_factory.mktemp("worker"))) for _ in range(2)]
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_sweep_runs_there_and_a_trials_failure_comes_home(cluster):
    fixed = parse_overrides([*TINY, "steps=1024", "evaluations=1", *DIVERGING])
    subject = Training("hover", fixed, {"algo.gamma": [0.9, 0.99]})
    with pytest.raises(InputError, match=r"none of the 2 trials is complete.*diverged"):
        sweep(subject, 2, 0, 0, scheduler=cluster[0])


@own_store
def test_results_equal_the_local_ones_and_killing_a_worker_loses_no_finished_run(cluster, tmp_path_factory):
    track = shutil.copy(ROOT / "circuits/example.csv", tmp_path_factory.mktemp("elsewhere") / "my circuit.csv")
    fixed = [*TINY, "steps=512", "evaluations=1", f"env.track={track}", "env.laps=1"]
    parent = train(run_config("pitwall", parse_overrides(fixed)), Path("parent"))
    configs = [run_config("pitwall", parse_overrides([*fixed, f"parent={parent}", f"seed={i}"])) for i in range(4)]
    finished = {}

    def kill_a_worker():
        found = wait_for(lambda: len(each := list(Path().glob("runs/*/run.json"))) > 1 and each)
        os.kill(cluster[1][0].pid, signal.SIGKILL)
        finished.update({path: path.stat().st_mtime_ns for path in found})

    (killer := threading.Thread(target=kill_a_worker)).start()
    with open_workers(4, scheduler=cluster[0]) as workers:
        folders = run_jobs(workers, [training_job([config]) for config in configs])
    killer.join()
    assert finished and finished == {path: path.stat().st_mtime_ns for path in finished}
    assert [each.info.status for each in mlflow_runs()[1]] == ["FINISHED"] * 5
    for config, (there,) in zip(configs, folders, strict=True):
        here = train(config, Path(f"here-{config.seed}"))
        for name in ("policies/final.safetensors", "checkpoint.safetensors", "metrics.csv"):
            assert (there / name).read_bytes() == (here / name).read_bytes()


def test_a_bad_address_is_refused():
    with pytest.raises(InputError, match="no Dask scheduler"), open_workers(1, scheduler="nonsense://127.0.0.1"):
        pytest.fail("it connected")
