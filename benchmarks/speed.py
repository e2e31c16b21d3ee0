"""Times Skidpad beside its peers in one run: `python benchmarks/speed.py`. Keep the machine otherwise idle.

Every contestant gets random actions drawn beforehand, and resets as its episodes end. They take
turns, several times over, and each one's median counts.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import cycle

import gymnasium
import mujoco.batch
import numpy as np
from in_flybots import FLYBOTS

from skidpad.tasks.registry import LEGGED, TASKS

ROUNDS, SECONDS = 7, 0.4
Contestant = tuple[Callable[[], object], int]  # a step, and how many environments it advances


def actions(space, *shape):
    return cycle(np.random.default_rng(0).uniform(space.low, space.high, (61, *shape, *space.shape)).astype(np.float32))


def single(env) -> Contestant:
    pool = actions(env.action_space)
    env.reset(seed=0)

    def step():
        _, _, terminated, truncated, _ = env.step(next(pool))
        if terminated or truncated:
            env.reset()

    return step, 1


def batched(task, size, threads, **config) -> Contestant:
    envs = gymnasium.make_vec(f"skidpad/{task}-v0", size, threads=threads, **config)
    pool = actions(envs.single_action_space, size)
    envs.reset(seed=0)
    return lambda: envs.step(next(pool)), size


def flybots(task) -> Contestant:
    from flybots.gym import make

    return single(make(task))


def car_racing_undrawn() -> Contestant:
    env, blank = gymnasium.make("CarRacing-v3", disable_env_checker=True), np.zeros((96, 96, 3), np.uint8)
    env.unwrapped._render = lambda mode: blank
    return single(env)


def envpool_car_racing(size) -> Contestant:
    import envpool

    envs = envpool.make_gymnasium("CarRacing-v3", num_envs=size, num_threads=1)
    pool = actions(envs.action_space, size)
    envs.reset()
    return lambda: envs.step(next(pool)), size


def race(contestants: dict[str, Contestant], clock=time.perf_counter) -> dict[str, float]:
    """Environment steps a second."""
    rates = {name: [] for name in contestants}
    for _ in range(ROUNDS + 1):
        for name, (step, size) in contestants.items():
            start, deadline, steps = clock(), time.perf_counter() + SECONDS, 0
            while time.perf_counter() < deadline:
                for _ in range(calls := 1 if size > 20_000 else 10):
                    step()
                steps += calls * size
            rates[name].append(steps / (clock() - start))
    return {name: statistics.median(each[1:]) for name, each in rates.items()}  # the first round warms up


def report(rates: dict[str, float], against: dict[str, str]) -> None:
    for name, rate in rates.items():
        ratio = f"{rate / rates[against[name]]:12,.4g} x {against[name]}" if name in against else ""
        print(f"{name:44}{rate:14,.0f} steps/s{ratio}", flush=True)


def first_step(task: str) -> None:
    code = "import gymnasium, skidpad\n"
    code += f"e = gymnasium.make_vec('skidpad/{task}-v0', 4096); e.reset(); e.step(e.action_space.sample())"
    with tempfile.TemporaryDirectory() as cache:
        for state in ("cold", "warm"):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
            print(f"{f'{task}, first step, cache {state}':44}{time.perf_counter() - start:14.1f} s", flush=True)


def beside(task: str, peer_name: str, peer: Contestant) -> None:
    alone, one, two = f"{task}, one env", f"{task}, 4,096 envs", f"{task}, 4,096 envs, two threads"
    large = f"{task}, 16,384 envs"
    ours = {
        alone: single(gymnasium.make(f"skidpad/{task}-v0")),
        one: batched(task, 4096, 1),
        two: batched(task, 4096, 2),
    }
    ours |= {large: batched(task, 16_384, 1), f"{large}, two threads": batched(task, 16_384, 2)}
    report(race({peer_name: peer} | ours), {alone: peer_name, one: peer_name, two: one, f"{large}, two threads": large})


def aircraft() -> None:
    contestants, against = {"hover, 4,096 envs": batched("hover", 4096, 1)}, {}
    for task in ("waypoint", "pad_landing", "trajectory", "fw_cruise", "fw_waypoint", "aerial_navigation", "flight"):
        ours = f"{task}, 4,096 envs"
        against[ours] = f"flybots {FLYBOTS[task]}" if task in FLYBOTS else "hover, 4,096 envs"
        if task in FLYBOTS:
            contestants[against[ours]] = flybots(FLYBOTS[task])
        contestants[ours] = batched(task, 4096, 1)
    report(race(contestants), against)


def space() -> None:
    """Counted by the vehicle, so a team's step is three."""
    contestants = {"hover, 4,096 envs": batched("hover", 4096, 1)}
    for task, entry in TASKS.items():
        if entry.place.startswith(("ground.", "orbital.")) and entry.robots[0] not in LEGGED:
            step, size = batched(task, 4096, 1)
            contestants[task] = step, size * (3 if task.startswith("formation") else 1)
    contestants["waypoint_navigation, six wheels"] = batched("waypoint_navigation", 4096, 1, robot="perseverance")
    report(race(contestants), dict.fromkeys(contestants, "hover, 4,096 envs"))


def dozing(task, **config) -> Contestant:
    """Replays the reference's episodes, since random actions would seldom put the blade in the soil."""
    envs, recorded = gymnasium.make_vec(f"skidpad/{task}-v0", 256, threads=1, **config), []
    envs.reset(seed=0)
    for _ in range(envs.task.max_steps):
        recorded.append(envs.batch.reference_actions())
        envs.step(recorded[-1])

    def episode():
        envs.reset(seed=0)
        for each in recorded:
            envs.step(each)

    return episode, 256 * len(recorded)


def soil() -> None:
    contestants = {"hover, 4,096 envs": batched("hover", 4096, 1)}
    contestants |= {task: dozing(task) for task in TASKS if "landscaping" in task}
    contestants["the crater, randomized"] = dozing(
        "terrain_landscaping_crater", external_heightmap={"profile": "randomized"}
    )
    report(race(contestants), dict.fromkeys(contestants, "hover, 4,096 envs"))


def legs() -> None:
    """Bare MuJoCo gets the same model, and the states and targets that the reference's steps gave the environment."""
    contestants, against = {}, {}
    for threads in (1, 2):
        envs = gymnasium.make_vec("skidpad/locomotion_velocity_tracking-v0", 256, threads=threads)
        physics, blocks = envs.batch.host.physics, envs.batch.job.blocks
        envs.reset(seed=0)
        for _ in range(50):
            envs.step(envs.batch.reference_actions())
        before, action = blocks.copy(), envs.batch.reference_actions()
        envs.batch.host._write(envs.batch.host._work, envs.batch.host.simulations, action)
        bare, state = mujoco.batch.Batch(physics.model, 256, threads), physics.state.copy()

        def whole(envs=envs, blocks=blocks, before=before, action=action):
            blocks[...] = before
            envs.step(action)

        def alone(bare=bare, state=state):
            bare.state[...] = state
            bare.step(nstep=8)

        ours, theirs = f"locomotion, 256 envs, {threads} threads", f"mujoco.batch, {threads} threads"
        contestants |= {theirs: (alone, 256), ours: (whole, 256)}
        against[ours] = theirs
    report(race(contestants), against)


def camera() -> None:
    if not find_spec("envpool"):
        print("envpool is not installed, so the camera has no peer: pip install envpool")
        return
    peer = "envpool CarRacing-v3, 16 envs"
    ours = {
        "carracing, 16 envs": batched("carracing", 16, 1),
        "carracing, 256 envs": batched("carracing", 256, 1),
        "pitwall, 4 stacked frames, 64 envs": batched("pitwall", 64, 1, observation="pixels", frame_stack=4),
    }
    print("Frames a CPU-second:")
    report(race({peer: envpool_car_racing(16)} | ours, time.process_time), dict.fromkeys(ours, peer))


if __name__ == "__main__":
    beside("hover", "flybots hover", flybots("hover"))
    beside("pitwall", "CarRacing-v3, drawing off", car_racing_undrawn())
    aircraft()
    space()
    soil()
    legs()
    camera()
    for task in ("hover", "pitwall"):
        first_step(task)
