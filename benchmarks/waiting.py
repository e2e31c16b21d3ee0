"""Times what a user waits for, each from a command's start to its exit. Keep the machine otherwise idle.

python benchmarks/waiting.py [PART ...]
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TINY = "steps: 512, evaluations: 1, selection_episodes: 4, algo.n_envs: 16, algo.n_steps: 32"


def wait(command, label=None, repeats=1, **variables):
    """Prints the least time of `repeats`, and how busy the cores were. Returns the output."""
    timings = []
    for _ in range(repeats):
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        done = subprocess.run(command, shell=True, capture_output=True, text=True, env=os.environ | variables)
        seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        assert done.returncode == 0, done.stdout + done.stderr
        timings.append((seconds, (sum(after[:2]) - sum(before[:2])) / seconds / len(os.sched_getaffinity(0))))
    if label != "":
        print(f"{label or command:90}{min(timings)[0]:8.2f} s   {min(timings)[1]:4.0%} busy", flush=True)
    return done.stdout


def starting():
    wait(f'{sys.executable} -c "import gymnasium, numba"', "importing Gymnasium and numba", 5)
    wait("skidpad --help", repeats=5)
    wait("skidpad tasks", repeats=5)
    for task in ("hover", "pitwall", "waypoint_navigation"):
        code = f"import gymnasium, skidpad; gymnasium.make_vec('skidpad/{task}-v0', 4096).reset()"
        for state in ("cold", "warm"):
            wait(f'{sys.executable} -c "{code}"', f"{task}, first step, cache {state}", NUMBA_CACHE_DIR=f"cache-{task}")


def scoring():
    for task in ("hover", "pitwall", "formation_following", "landing"):
        wait(f"skidpad gate {task} --episodes 1", "")
        for command in (f"skidpad gate {task}", f"skidpad eval {task} --policy published"):
            for episodes in (1, 200, 2000):
                wait(f"{command} --episodes {episodes} --seed 1")
    for seconds in (3, 30):
        wait(f"skidpad watch pitwall --policy published --video race.mp4 --seconds {seconds}")


def solving():
    """The score is on unseen episodes."""
    wait("skidpad gate hover --episodes 1", "")
    for seed in range(3):
        run = json.loads(wait(f"skidpad train hover seed={seed} --json"))["run"]
        print("  return", json.loads(wait(f"skidpad eval hover --policy {run} --json", ""))["mean_return"])


def updating():
    """PPO's samples a second, beside stock SB3's and beside the network's matrix products alone."""
    import gymnasium
    import numpy as np
    import torch
    from flybots.gym import make
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize
    from threadpoolctl import threadpool_limits

    from skidpad.envs import sb3
    from skidpad.study.bench import race, timed
    from skidpad.study.config import run_config
    from skidpad.study.training import make_learner

    class Flybots(gymnasium.Env):
        """Its own class follows Gymnasium's contract, but is not one that SB3 takes."""

        def __init__(self):
            env = make("hover")
            self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, env.observation_space.shape, np.float64)
            self.action_space = gymnasium.spaces.Box(-1, 1, env.action_space.shape)
            self.reset, self.step = lambda seed=None: env.reset(seed=seed), env.step

    config = run_config("hover", {})
    algo, learner = config.algo, make_learner(config, 10**9)
    shared = algo.model_dump(include={"n_steps", "batch_size", "n_epochs"})
    stock = PPO("MlpPolicy", VecNormalize(sb3.make("hover", algo.n_envs, 1)), device="cpu", **shared)
    on_flybots = PPO("MlpPolicy", Flybots(), device="cpu")
    layers = [(18, 64), (64, 64), (64, 4), (18, 64), (64, 64), (64, 1)]
    matrices = [
        [torch.randn(*shape) for shape in ((algo.batch_size, i), (i, o), (algo.batch_size, o))] for i, o in layers
    ]

    def products():
        for x, weight, slope in matrices:
            for _ in range(1 + algo.n_epochs):
                x @ weight
            for _ in range(algo.n_epochs):
                slope.T @ x, x.shape[1] == 18 or slope @ weight.T

    def adding_up(name, function):
        def run(*arguments):
            start = time.perf_counter()
            function(*arguments)
            spent[name] = spent.get(name, 0) + time.perf_counter() - start

        return run

    spent = {}
    learner._collect, learner.model.train = (
        adding_up("rollout", learner._collect),
        adding_up("update", learner.model.train),
    )
    contestants = {
        "the matrix products alone": timed(products, algo.batch_size),
        "Skidpad's PPO": timed(learner.improve, algo.rollout),
        "stock SB3 on Skidpad's hover": timed(
            lambda: stock.learn(algo.rollout, reset_num_timesteps=False), algo.rollout
        ),
        "stock SB3 on flybots' hover": timed(lambda: on_flybots.learn(2048, reset_num_timesteps=False), 2048),
    }
    with threadpool_limits(1):
        for name, rate in race(contestants, rounds=3, seconds=1).items():
            print(f"{name:40}{rate:12,.0f} samples a second")
    spent["of the rollout, simulation"] = learner.take_simulation_seconds()
    print({name: f"{np.round(1e6 * seconds / learner.steps, 2)} us a sample" for name, seconds in spent.items()})


def sweeping():
    tiny = TINY.replace(": ", "=").replace(",", "")
    for trials in (10, 100):
        wait(f"skidpad sweep hover {tiny} --trials {trials} --out sweep-{trials}", f"a sweep of {trials} tiny trials")


def studying():
    for points in (2, 20):
        wait(f"skidpad init study-{points}", "")
        os.chdir(f"study-{points}")
        grid = [round(0.99 - 0.001 * i, 3) for i in range(points)]
        experiment = f"{{task: hover, overrides: {{{TINY}, algo.gamma: {grid}}}}}"
        Path("params.yaml").write_text(f"seeds: [0, 1, 2, 3, 4]\nexperiments: {{hover: {experiment}}}\n")
        print(f"A study of {5 * points} tiny runs:")
        for stage in ("tire_model", "gate", "train", "evaluate", "freeze"):
            wait(f"dvc repro {stage}")
        for command in ("skidpad verify", "skidpad figures . --out redrawn", "skidpad compare ."):
            wait(command)
        os.chdir("..")


def quick_study():
    wait("skidpad init quick", "")
    os.chdir("quick")
    wait("dvc repro", "the quick study, with nothing compiled", NUMBA_CACHE_DIR="../quick-cache")
    wait("dvc repro", "dvc repro, with nothing to do", 5)
    wait("dvc status", repeats=5)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (starting, scoring, solving, updating, sweeping, studying, quick_study)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            parts[name]()
