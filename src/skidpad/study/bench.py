"""Times environments through Gymnasium's interfaces, with random actions drawn beforehand and resets as they come."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import psutil

Contestant = Callable[[float], float]  # from seconds to spend, to environment steps a second
_ACTION_BYTES = 2**26  # of actions drawn beforehand


def timed(step: Callable[[], object], size: int) -> Contestant:
    """`step` advances `size` environments."""

    def run(seconds: float) -> float:
        start, steps = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < seconds:
            step()
            steps += size
        return steps / spent

    return run


def random_actions(space: Any, *batch: int) -> Iterator[np.ndarray]:
    count = int(np.clip(_ACTION_BYTES // (4 * np.prod([*batch, *space.shape])), 2, 61))
    draws = np.random.default_rng(0).random((count, *batch, *space.shape), np.float32)
    return cycle(space.low + draws * (space.high - space.low))


def single(env: Any) -> Contestant:
    actions = random_actions(env.action_space)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if terminated or truncated:
            env.reset()

    env.reset(seed=0)
    return timed(step, 1)


def vector(envs: Any) -> Contestant:
    actions = random_actions(envs.single_action_space, envs.num_envs)
    if envs.batch.device.tensors:  # so that the clock sees no copy from the host
        actions = cycle([envs.batch.device.actions(next(actions)) for _ in range(8)])
    envs.reset(seed=0)
    return timed(lambda: envs.step(next(actions)), envs.num_envs)


def race(contestants: Mapping[str, Contestant], rounds: int = 5, seconds: float = 0.3) -> dict[str, float]:
    """They take turns, after a round to warm up, and each one's median counts."""
    rates = [{name: run(seconds) for name, run in contestants.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in rates[1:]) for name in contestants}


def bench(task: Any, size: int, threads: int | None, seconds: float) -> dict[str, Any]:
    from skidpad.envs.single import TaskEnv
    from skidpad.envs.vector import TaskVectorEnv

    envs = TaskVectorEnv(task, size, threads)
    rates = race({"single": single(TaskEnv(task)), "vector": vector(envs)}, seconds=seconds / 12)
    return {
        "task": task.id,
        "envs": size,
        "threads": envs.batch.threads,
        "device": task.device,
        "steps_per_second": rates["vector"],
        "single_steps_per_second": rates["single"],
        "times_real_time": rates["vector"] * task.period,
        "bytes_per_env": held_bytes(envs.batch) / size,
        "process_bytes": psutil.Process().memory_info().rss,
    }


def held_bytes(batch: Any) -> int:
    """What a batch keeps, with one step's outputs."""
    return sum(each.nbytes for each in (*batch.arrays().values(), *batch.outputs()))
