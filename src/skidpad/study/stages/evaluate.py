"""Evaluates the best policy of every seed of an experiment, in each of its conditions."""

import pandas as pd

from skidpad.common.files import write_json
from skidpad.policy.policy import load_policy
from skidpad.study.evaluation import evaluate
from skidpad.study.folder import EVALUATIONS, TRAINED
from skidpad.study.runs import write_table
from skidpad.study.traces import first_episode
from skidpad.tasks.task import Task


def run(experiment: str, variants: dict[str, dict[str, tuple[Task, int]]], seeds: list[int], episode_seed: int) -> None:
    for name, conditions in variants.items():
        policies = {seed: load_policy(TRAINED / experiment / name / f"seed-{seed}.safetensors") for seed in seeds}
        target, tables, summaries = EVALUATIONS / experiment / name, [], {}
        for condition, (task, episodes) in conditions.items():
            results = {seed: evaluate(task, policy, episodes, episode_seed) for seed, policy in policies.items()}
            tables += [each.episodes.assign(condition=condition, seed=seed) for seed, each in results.items()]
            summaries[condition] = {"env": task.identity(), "seeds": {seed: r.summary for seed, r in results.items()}}
            write_json(
                target / f"path-{condition}.json",
                first_episode(task, policies[seeds[0]], episode_seed).drawing,
                indent=None,
            )
            for seed, (_, summary, _) in results.items():
                score = f"return {summary['mean_return']:.1f}, success {summary['success_rate']:.1%}"
                print(f"{name}, {condition}, seed {seed}: {score}")
        write_table(target / "episodes.csv", pd.concat(tables))
        write_json(target / "summaries.json", summaries)
