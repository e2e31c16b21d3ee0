"""The engine's maths against libm and SciPy, and its compile cache and threads."""

import math

import numba
import numpy as np
import pytest
from helpers import edit, flat, posix_only, run_python
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.transform import Rotation

from skidpad.engine import geometry, maths, random
from skidpad.engine.geometry import Quat, Vec
from skidpad.engine.integrators import rk4
from skidpad.engine.kernel import f32
from skidpad.engine.recycling import Recycler

angles = st.floats(-3, 3, width=32)
vectors = st.builds(Vec, *[st.floats(-100, 100, width=32).map(f32)] * 3)


def compiled(function, *arrays):
    @numba.njit
    def apply(*arrays):
        return [function(arrays[0][i], arrays[-1][i]) for i in range(len(arrays[0]))]

    return np.array(apply(*(np.asarray(array, np.float32) for array in arrays)))


def test_exp_matches_libm():
    x = np.linspace(-80, 80, 100_001, dtype=np.float32)
    ours = compiled(numba.njit(lambda a, _: maths.exp(a)), x)
    assert np.abs(ours / np.exp(x.astype(float)) - 1).max() < 2e-7


def test_sincos_matches_libm():
    x = np.linspace(-1000, 1000, 200_001, dtype=np.float32)
    ours = compiled(numba.njit(lambda a, _: maths.sincos(a)), x)
    assert np.abs(ours - np.column_stack([np.sin(x.astype(float)), np.cos(x.astype(float))])).max() < 3e-7


def test_atan2_matches_libm_on_the_axes_too():
    draws = np.random.default_rng(0).normal(size=(2, 100_000)) * np.logspace(-6, 6, 100_000)
    y, x = np.hstack([draws, [[0, 0, 1, -1, 0], [1, -1, 0, 0, 0]]]).astype(np.float32)
    assert np.abs(compiled(maths.atan2, y, x) - np.arctan2(y.astype(float), x)).max() < 4e-7


def test_nan_goes_through_the_maths_but_never_into_an_index():
    def everything(a, _):
        return maths.exp(a), maths.sincos(a)[0], maths.atan2(a, f32(1)), maths.clip(a, f32(0), f32(1))

    assert np.isnan(compiled(numba.njit(everything), [np.nan])).all()
    indices = compiled(numba.njit(lambda a, _: maths.index(a, 5)), [np.nan, np.inf, -np.inf, -1, 2.5, 7, 1e30])
    assert indices.min() >= 0 and indices.max() <= 4 and indices[4] == 2


@given(angles, st.floats(-1.5, 1.5, width=32), angles, vectors)
def test_rotations_match_scipy(roll, pitch, yaw, v):
    ours, theirs = geometry.from_euler(roll, pitch, yaw), Rotation.from_euler("ZYX", [yaw, pitch, roll])
    assert flat(geometry.matrix(ours)) == pytest.approx(theirs.as_matrix().ravel(), abs=2e-6)
    assert flat(geometry.to_body(geometry.matrix(ours), v)) == pytest.approx(theirs.inv().apply(flat(v)), abs=5e-4)
    assert flat(geometry.roll_and_pitch(ours)) == pytest.approx([roll, pitch], abs=3e-5)


@numba.njit
def tree_arithmetic(a, b, k):
    return k * (a - b) + -a * b + b * k


@given(vectors, vectors, angles)
def test_tree_operators_act_on_every_leaf_compiled_or_not(u, v, k):
    a, b = Quat(u.x, v), Quat(v.z, u)
    expected = k * (flat(a) - flat(b)) - flat(a) * flat(b) + flat(b) * k
    for function in (tree_arithmetic, tree_arithmetic.py_func):
        result = function(a, b, f32(k))
        assert type(result) is Quat and flat(result) == pytest.approx(expected, rel=1e-5, abs=1e-3)


def test_rk4_is_of_fourth_order():
    step = rk4(lambda _, v, __: Vec(v.y, -v.x, 0.0))

    def error(steps):
        v = Vec(1.0, 0.0, 0.0)
        for _ in range(steps):
            v = step(None, v, None, 2 * math.pi / steps)
        return math.hypot(v.x - 1, v.y)

    assert error(8) / error(16) == pytest.approx(16, rel=0.1)


def test_draws_have_their_distributions_and_slots_are_independent():
    @numba.njit
    def draw(streams):
        draws = np.empty((len(streams), 2))
        for i, stream in enumerate(streams):
            random.begin_episode(stream)
            draws[i] = random.uniform(stream, f32(-1), f32(3)), random.normal(stream, f32(2))
        return draws

    uniform, normal = draw(random.streams(0, random.Purpose.TRAINING, np.arange(50_000))).T
    assert stats.kstest(uniform, stats.uniform(-1, 4).cdf).pvalue > 0.01
    assert stats.kstest(normal, stats.norm(0, 2).cdf).pvalue > 0.01
    assert np.abs(np.corrcoef([uniform[1:], uniform[:-1], normal[1:]]) - np.eye(3)).max() < 0.02


def test_importing_skidpad_loads_no_heavy_library():
    code = "import sys, skidpad; print([m for m in ('torch', 'mlflow', 'numba') if m in sys.modules])"
    assert run_python(code) == "[]"


def test_n1_the_cache_is_used_until_a_constant_in_another_module_changes(own_source):
    code = """
import gymnasium, skidpad
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    env = gymnasium.make("skidpad/hover-v0", spawn_velocity_noise=0, spawn_attitude_noise=0, thrust_range={})
    env.reset(seed=0)
    climb = env.step([1, 0, 0, 0])[0][5]
print(climb, bool(compiles.buffer))
"""
    climb = float(run_python(code.format(0.5)).split()[0])
    overridden, compiled_again = run_python(code.format(0.25)).split()
    assert compiled_again == "False" and float(overridden) == pytest.approx(climb / 2, rel=0.05)

    edit(own_source / "vehicles" / "multirotor.py", "GRAVITY = f32(9.81)", "GRAVITY = f32(9.81 / 4)")
    edited, compiled_again = run_python(code.format(0.5)).split()
    assert compiled_again == "True" and float(edited) == pytest.approx(climb / 4, rel=1e-3)


@posix_only
def test_n2_workers_and_forks_finish_after_a_parallel_kernel(tmp_path):
    (tmp_path / "job.py").write_text("""
import gymnasium, skidpad
def step(seed):
    envs = gymnasium.make_vec("skidpad/hover-v0", num_envs=1024)
    return float(envs.reset(seed=seed)[0].sum())
""")
    code = """
import multiprocessing, job
from functools import partial
from skidpad.study.workers import side_by_side
here = [job.step(0), job.step(1)]
spawned = side_by_side([partial(job.step, 0), partial(job.step, 1)])
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(spawned == here == pool.map_async(job.step, [0, 1]).get(120))
"""
    assert run_python(code) == "True"


def test_n3_starting_the_threads_leaves_torch_as_it_was():
    code = """
import torch, gymnasium, skidpad
torch.set_num_threads(1)
gymnasium.make_vec("skidpad/hover-v0", num_envs=1024).reset()
print(torch.get_num_threads())
"""
    assert run_python(code) == "1"


def test_n3_one_setting_limits_the_simulator_torch_and_the_workers(monkeypatch):
    code = """
import os, torch
from skidpad.agents.ppo import PPOLearner
from skidpad.common.cores import available_cores
from skidpad.study.config import run_config
from skidpad.study.workers import open_workers, side_by_side
for threads in (2, 1):
    config = run_config("hover", {"threads": threads, "algo": {"n_steps": 2, "n_envs": 1024}})
    learner = PPOLearner(config.env, config.algo, 0, 10_000, config.threads)
    learner.improve()
    assert torch.get_num_threads() == learner.pool.batch.threads == min(threads, available_cores())
print(len(set(side_by_side([os.getpid] * 9))) <= available_cores(), end=" ")
with open_workers(2, threads=available_cores()) as workers:
    print(workers.submit(os.getpid).result() == os.getpid())
"""
    assert run_python(code) == "True True"
    monkeypatch.setenv("SKIDPAD_THREADS", "1")
    assert run_python(code) == "True True"


@given(st.lists(st.sampled_from(["drop", "whole", "slice", "tensor"]), max_size=12))
def test_e6_recycled_memory_is_never_one_that_a_caller_still_holds(uses):
    import torch

    recycler, held, addresses = Recycler(lambda: [np.empty(4), np.empty((2, 2))]), {}, set()
    for i, use in enumerate(uses):
        first, second = recycler.take()
        first[:], second[:] = i, i
        addresses.add(first.ctypes.data)
        held |= (
            {}
            if use == "drop"
            else {i: {"whole": first, "slice": second[1:].T, "tensor": torch.from_numpy(first)}[use]}
        )
        del first, second
    assert all((each == i).all() for i, each in held.items()) and len(addresses) <= len(held) + 1
