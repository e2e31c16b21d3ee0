"""Plays the episodes of a piece of evidence again, and checks the scores that it records."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from skidpad.common.errors import InputError
from skidpad.common.files import file_hash, read_json
from skidpad.engine.random import Purpose
from skidpad.envs.catalogue import Environment, is_outside, make_environment
from skidpad.policy.policy import load_policy
from skidpad.study.controllers import controller_for
from skidpad.study.evidence import DATA, INDEX, POLICIES, TIRES, read_episodes
from skidpad.study.folder import TIRE_MODEL, TRAINED
from skidpad.study.rollouts import play, summarise

# Another processor rounds differently, and its episodes drift apart at random. A changed score shifts them together.
_STANDARD_ERRORS, _ROUNDING = 4, 1e-3
_SCORES = {"mean_return": "episode_return", "success_rate": "is_success"}


def replay_faults(evidence: Path) -> list[str]:
    """Each score that does not hold, and each that cannot be played here. The rest go to standard error."""
    study, found = evidence.resolve().parent.parent, list[str]()
    for name in read_json(evidence / DATA / INDEX):
        folder = evidence / DATA / name
        policies = dict(_policies(folder, study))
        for condition, recorded in read_json(folder / "summaries.json").items():
            episodes = read_episodes(folder, condition)
            for seed, summary in recorded["seeds"].items():
                label = f"{name}, {condition}, seed {seed}"
                if seed not in policies:
                    print(f"{label}: skipped, as compact evidence keeps only the first seed's policy", file=sys.stderr)
                    continue
                try:
                    task = _environment(summary["task"], recorded, policies[seed], evidence, study)
                    gaps = _replay(task, policies[seed], summary, episodes[episodes.seed == int(seed)], label)
                    found += [f"differs: {label}: {gap}" for gap in gaps]
                except InputError as error:
                    found.append(f"not replayed: {label}: {error}")
    return found


def _policies(folder: Path, study: Path) -> Iterator[tuple[str, Path]]:
    """By seed. Those that compact evidence leaves out may still be in its study."""
    hashes = read_json(folder / POLICIES) if (folder / POLICIES).is_file() else {}
    left_out = [each for each in study.glob(f"{TRAINED}/*/{folder.name}/seed-*") if file_hash(each) in hashes.values()]
    return ((path.stem.removeprefix("seed-"), path) for path in (*left_out, *folder.glob("seed-*")))


def _environment(task: str, recorded: dict[str, Any], policy: Path, evidence: Path, study: Path) -> Environment:
    """Its record has each input file's hash in the file's place."""
    env = dict(recorded["env"])
    if not is_outside(task):
        paths = load_policy(policy).header["config"]["env"] | recorded.get("files", {})
        for key in [key for key, value in env.items() if isinstance(value, str) and len(value) == 64]:
            places = [evidence / DATA / TIRES / TIRE_MODEL.name, study / str(paths.get(key))]
            if not (same := [each for each in places if each.is_file() and file_hash(each) == env[key]]):
                raise InputError(f"it needs the file that was env.{key}={paths.get(key)}, with SHA-256 {env[key]}")
            env[key] = str(same[0])
        env["device"] = "cpu"
    return make_environment(task, env)


def _replay(task: Environment, policy: Path, summary: dict[str, Any], before: pd.DataFrame, label: str) -> list[str]:
    with threadpool_limits(1):
        now = play(task, controller_for(task, str(policy)), summary["episodes"], summary["seed"], Purpose.EVALUATION)
    scores, gaps = summarise(task, now), []
    for score, column in _SCORES.items():
        if summary[score] is not None:
            changes = now[column].astype(float).to_numpy() - before[column].astype(float).to_numpy()
            luck = _STANDARD_ERRORS * np.nanstd(changes) / len(changes) ** 0.5
            if not abs(scores[score] - summary[score]) <= luck + _ROUNDING * abs(summary[score]):
                gaps.append(f"its {score} is {scores[score]:.6g}, and the record has {summary[score]:.6g}")
    if not gaps:
        exact = all(scores[score] == summary[score] for score in _SCORES)
        print(f"{label}: {'the same scores' if exact else 'the same scores, to within rounding'}", file=sys.stderr)
    return gaps
