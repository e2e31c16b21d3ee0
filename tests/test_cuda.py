"""The GPU's path. Without a GPU, its kernels are compiled, and the host's side runs against a stand-in."""

import re

import gymnasium
import numpy as np
import pytest
import torch
from helpers import TINY, begun, ptx_of

from skidpad import InputError, load_policy
from skidpad.engine import disturbance
from skidpad.engine.batch import _control
from skidpad.engine.devices import Cpu, Entry
from skidpad.engine.step import block_reference
from skidpad.engine.trees import map_leaves
from skidpad.study.config import parse_overrides, run_config
from skidpad.study.training import train

FAMILIES = ["hover", "fw_cruise", "pitwall", "carracing", "formation_following", "landing", "terrain_landscaping"]
has_gpu = torch.cuda.is_available()


@pytest.fixture(params=["gpu", "stand-in"])
def device(request, monkeypatch):
    """The device that tensors come on. The stand-in keeps them on the CPU, and runs the CPU's kernels on them."""
    pytest.importorskip("numba_cuda")
    if request.param == "gpu":
        return "cuda" if has_gpu else pytest.skip("there is no GPU")
    from skidpad.engine.cuda import Cuda

    class StandIn(Cuda):
        name = "cpu"

        def _share(self, array):
            self._managed[id(host)] = (host := array.copy()), host
            return host

        def _argument(self, leaf):
            return leaf.numpy() if isinstance(leaf, torch.Tensor) else super()._argument(leaf)

        def runner(self, entry, work, blocks, threads):
            run = Cpu().runner(entry, map_leaves(self._argument, work), blocks, 1)
            return lambda work: run(map_leaves(self._argument, work))

    monkeypatch.setattr("skidpad.engine.cuda.Cuda", StandIn)
    for module in ("engine.devices", "study.config"):
        monkeypatch.setattr(f"skidpad.{module}.check_device", lambda *_, **__: None)
    return "cpu"


@pytest.mark.skipif(has_gpu, reason="there is a GPU")
def test_without_a_gpu_asking_for_one_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs an NVIDIA GPU"):
        gymnasium.make_vec("skidpad/hover-v0", 4, device="cuda")
    for key in ("env", "algo"):
        with pytest.raises(InputError, match="needs an NVIDIA GPU"):
            train(run_config("hover", {key: {"device": "cuda"}}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("task", FAMILIES)
def test_each_family_follows_the_cpus_trajectories_in_tensors(task, device):
    config = {"randomise": {"action_delay": 1, "command_drift": 0.01}}
    ours, cpus = (gymnasium.make_vec(f"skidpad/{task}-v0", 70, device=each, **config) for each in ("cuda", "cpu"))
    for envs in (ours, cpus):
        envs.batch.limit_steps(6)
        envs.reset(seed=0)
    for _ in range(10):
        actions = ours.batch.reference_actions()
        (seen, rewards, *_, info), (expected, paid, *_, told) = ours.step(actions), cpus.step(actions.cpu().numpy())
        assert rewards.device.type == device and rewards.cpu().numpy() == pytest.approx(paid, abs=1e-2)
        assert np.abs(torch.as_tensor(seen).cpu().numpy() - expected.astype(float)).mean() < 1e-3
        assert np.array_equal(info.get("reason"), told.get("reason"))


@pytest.mark.parametrize("algo", ["algo=ppo", "algo=dagger"])
def test_a_learner_trains_on_tensors_as_it_does_on_arrays(algo, device):
    fixed = [algo, *TINY, "steps=512", "evaluations=1", f"algo.device={device}", "env.max_episode_seconds=0.2"]
    ours, cpus = (
        train(run_config("hover", parse_overrides([*fixed, f"env.device={each}"]))) for each in ("cuda", "cpu")
    )
    assert load_policy(ours).arrays["weight.0"] == pytest.approx(load_policy(cpus).arrays["weight.0"], abs=1e-2)


def test_disturbances_and_the_reference_compile_to_ptx_without_float64():
    batch, _ = begun("hover", randomise={"sensing_noise": 0.1})
    work = batch._disturber._work
    kernels = [ptx_of(Entry(each), (work, work.applied)) for each in (disturbance._act, disturbance._sense)]
    kernels.append(ptx_of(Entry(_control, block_reference, batch.rules), (batch.job, work.applied)))
    assert all(".entry" in ptx and not re.findall(r"\S*\.f64\S*", ptx) for ptx in kernels)
