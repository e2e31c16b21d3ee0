"""Peers that cannot share Skidpad's environment. `speed.py --peers PYTHON` starts this with that interpreter.

It builds the one peer that its arguments name, then answers each line of seconds with its steps a second.
"""

import os
import sys
import time
from itertools import cycle

import numpy as np


def draws(space, *shape):
    return np.random.default_rng(0).uniform(space.low, space.high, (8, *shape, *space.shape)).astype(np.float32)


def crazyflow_env(size):
    """Its own Gymnasium task at 50 Hz, as it comes: ten Euler steps of a fitted attitude model."""
    import jax
    from crazyflow.envs import ReachPosEnv

    envs = ReachPosEnv(num_envs=size, freq=50)
    actions = cycle(map(jax.numpy.asarray, draws(envs.single_action_space, size)))
    envs.reset(seed=0)
    return lambda: jax.block_until_ready(envs.step(next(actions))[:4])


def crazyflow_physics(size):
    """The integration that `hover` does, two RK4 steps of a rigid body and its rotors, and nothing else."""
    import jax
    from crazyflow import Sim

    sim = Sim(n_worlds=size, dynamics="first_principles", control="rotor_vel", integrator="rk4")
    sim.rotor_vel_control(np.full((size, 1, 4), 15_000.0, np.float32))

    def step():
        sim.step(2)
        jax.block_until_ready(sim.data.states.pos)

    return step


def envpool_car_racing(size):
    import envpool

    envs = envpool.make_gymnasium("CarRacing-v3", num_envs=size, num_threads=1)
    actions = cycle(draws(envs.action_space, size))
    envs.reset()
    return lambda: envs.step(next(actions))


if __name__ == "__main__":
    name, size, cores = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])  # XLA has no setting for its threads
    answers, sys.stdout = sys.stdout, sys.stderr
    step = globals()[name](size)
    step(), step()
    for line in sys.stdin:
        start, steps = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < float(line):
            step()
            steps += size
        print(steps / spent, file=answers, flush=True)
