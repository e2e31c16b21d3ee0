"""One training run: learns, scores itself on selection episodes as it goes, and resumes from its checkpoint."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from skidpad.agents.settings import DaggerSettings, PPOSettings
from skidpad.common.files import copy, load_arrays, save_arrays
from skidpad.common.sources import code_hash
from skidpad.common.versions import versions
from skidpad.engine.random import Purpose
from skidpad.engine.threads import usable_threads
from skidpad.policy.policy import BEST
from skidpad.study.config import RunConfig
from skidpad.study.folder import CHECKPOINT, INPUTS, read_record
from skidpad.study.rollouts import headline, play, summarise
from skidpad.study.runs import Run, open_run

if TYPE_CHECKING:
    from skidpad.agents.learner import Learner, State


def train(config: RunConfig, out: Path | None = None) -> Path:
    """Train, or carry on, or find the work done. Returns the run's folder."""
    code = code_hash(__name__, config.env.__module__)
    inherited = load_arrays(config.parent / CHECKPOINT, "checkpoint")[1] if config.parent else None
    with open_run("train", config.env.id, config.plain(), [config.identity(), code], out) as run:
        if "best" not in run.record:
            for name, path in config.env.files().items():
                copy(path, run.folder / INPUTS / name / path.name)
            run.record |= {"code": code, "parent": read_record(config.parent)["id"] if config.parent else None}
            run.save(best=_learn(config, run, inherited))
    return run.folder


def train_phases(phases: Sequence[RunConfig]) -> list[Path]:
    """Each phase is a run of its own, with the one before as its parent."""
    folders = [train(phases[0])]
    for phase in phases[1:]:
        folders.append(train(phase.model_copy(update={"parent": folders[-1]})))
    return folders


def make_learner(config: RunConfig, total_steps: int) -> "Learner":
    from skidpad.agents.dagger import DaggerLearner
    from skidpad.agents.ppo import PPOLearner

    if isinstance(config.algo, DaggerSettings):
        return DaggerLearner(config.env, config.algo, config.seed, total_steps, config.threads, config.teacher())
    assert isinstance(config.algo, PPOSettings)
    return PPOLearner(config.env, config.algo, config.seed, total_steps, config.threads)


def _learn(config: RunConfig, run: Run, inherited: "State | None") -> dict[str, Any]:
    with run.timing("start_up"):
        from torch.utils.tensorboard import SummaryWriter

        rollout = config.algo.rollout
        rollouts = -(-config.steps // rollout)
        learner, best = make_learner(config, rollouts * rollout), {}
        if (run.folder / CHECKPOINT).is_file():
            header, state = load_arrays(run.folder / CHECKPOINT, "checkpoint")
            learner.restore(state)
            best = header["best"]
        elif inherited:
            learner.inherit(inherited)

    stops = {rollout * -(-rollouts * (i + 1) // config.evaluations) for i in range(config.evaluations)}
    board = SummaryWriter(run.folder / "tensorboard", purge_step=learner.steps + 1)
    with board, threadpool_limits(usable_threads(config.threads)):
        for stop in sorted(stop for stop in stops if stop > learner.steps):
            with run.timing("learning"):
                while learner.steps < stop:
                    statistics = learner.improve()
            simulated = learner.take_simulation_seconds()
            run.seconds.update({"simulation": simulated, "learning": -simulated})
            with run.timing("selection"):
                score, best = _select(config, learner, run.folder, best)
            with run.timing("logging"):
                figures = statistics | learner.take_episode_metrics() | headline(score, "selection")
                metrics = {name: float(v) for name, v in figures.items() if v is not None and math.isfinite(v)}
                run.log(stop, metrics)
                for name, value in metrics.items():
                    board.add_scalar(name, value, stop)
                board.flush()
                # Last, so that a resumed run redoes whatever a kill cut short.
                save_arrays(run.folder / CHECKPOINT, "checkpoint", {"best": best}, learner.state())
            run.save()
            print(
                f"{config.env.id} seed {config.seed}: {stop:,} of {learner.total_steps:,} steps, "
                f"return {score['mean_return']:.1f}, success {score['success_rate']:.0%}",
                file=sys.stderr,
            )
    return best


def _select(
    config: RunConfig, learner: "Learner", folder: Path, best: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Save and score the current policy. Returns its score, and the best so far: by success, then by return."""
    # The parent's path would make equal policies differ; the run's record has its id.
    described = {"config": config.plain() | {"parent": bool(config.parent)}, "versions": versions()}
    policy, task = learner.policy(described), config.env
    score = summarise(
        task, play(task, policy, config.selection_episodes, config.seed, Purpose.SELECTION, threads=config.threads)
    )
    policy.save((folder / BEST).with_stem(f"step-{learner.steps}"))
    if learner.steps == learner.total_steps:
        policy.save((folder / BEST).with_stem("final"))
    if not best or (score["success_rate"], score["mean_return"]) > (best["success_rate"], best["mean_return"]):
        policy.save(folder / BEST)
        best = {"steps": learner.steps} | score
    return score, best
