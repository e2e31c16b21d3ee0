"""Evaluates the best policy of every seed of an experiment, in each of its conditions."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from skidpad.common.files import write_json
from skidpad.common.text import percent
from skidpad.envs.catalogue import Environment
from skidpad.policy.policy import Policy, load_policy
from skidpad.study.evaluation import evaluate
from skidpad.study.folder import EVALUATIONS, TRAINED
from skidpad.study.runs import write_table
from skidpad.study.traces import first_episode
from skidpad.tasks.task import Task


def run(
    experiment: str,
    variants: dict[str, dict[str, tuple[Environment, int]]],
    episode_seed: int,
    extras: Callable[[Environment, Policy], dict[str, Any]],
) -> None:
    """`extras` gives `evaluate` any report and film."""
    for name, conditions in variants.items():
        files = {int(path.stem.removeprefix("seed-")): path for path in (TRAINED / experiment / name).glob("seed-*")}
        policies = {seed: load_policy(files[seed]) for seed in sorted(files)}
        target, tables, summaries = EVALUATIONS / experiment / name, [], {}
        for condition, (task, episodes) in conditions.items():
            results = {
                seed: evaluate(task, policy, episodes, episode_seed, **extras(task, policy))
                for seed, policy in policies.items()
            }
            tables += [each.episodes.assign(condition=condition, seed=seed) for seed, each in results.items()]
            summaries[condition] = {"env": task.identity(), "seeds": {seed: r.summary for seed, r in results.items()}}
            if files_read := {key: path.as_posix() for key, path in task.files().items()}:  # for a replay
                summaries[condition]["files"] = files_read
            if isinstance(task, Task):
                drawing = first_episode(task, policies[min(policies)], episode_seed).drawing
                write_json(target / f"path-{condition}.json", drawing, indent=None)
            for seed, (_, summary, _) in results.items():
                score = f"return {summary['mean_return']:.1f}, success {percent(summary['success_rate'])}"
                print(f"{name}, {condition}, seed {seed}: {score}")
        write_table(target / "episodes.csv", pd.concat(tables))
        write_json(target / "summaries.json", summaries)
