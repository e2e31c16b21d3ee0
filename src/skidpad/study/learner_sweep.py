"""A learner on a task, as the subject of a sweep."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from skidpad.common.errors import InputError
from skidpad.common.nested import flatten, merge
from skidpad.study.config import RunConfig, nest_overrides, run_config
from skidpad.study.params import Experiment, Search, Variant
from skidpad.study.runs import read_metrics
from skidpad.study.search_space import Dimension, parse_space
from skidpad.study.training import Leg

_RUNGS = (1 / 3, 2 / 3, 1.0)  # shares of a trial's steps, after each of which it may be pruned
_FRESH = 1000  # confirmations use the seeds from this far past the trials'
_UNSEARCHED = ("seed", "selection_episodes", "env.reward")  # they would change what a score means


class Training:
    measure = "selection return"

    def __init__(self, task: str, overrides: Mapping[str, Any], space: Mapping[str, Any]) -> None:
        """With no `space`, it searches around the learner's defaults, less what `overrides` fixes."""
        self.name, self.given = task, dict(flatten(overrides))
        self.base = self._config({})
        self.threads = self.base.threads
        untuned, keys = dict(flatten(self.base.plain())), [f"algo.{name}" for name in self.base.algo.searched]
        self.space = parse_space(space) or {key: _around(key, untuned[key]) for key in keys if key not in self.given}
        self.untuned = {key: untuned.get(key) for key in self.space}
        if not self.space:
            raise InputError("the overrides fix everything that would be searched")
        for key, dimension in self.space.items():
            if key.startswith(_UNSEARCHED):
                raise InputError(f"{key} cannot be searched, as trials' scores would not compare")
            for value in dimension.values:
                self._config({key: value})

    @classmethod
    def of(cls, experiment: Experiment, variant: Variant) -> "Training":
        search = cast(Search, experiment.sweep)
        overrides = merge(variant.overrides, nest_overrides(flatten(search.overrides)))
        return cls(experiment.task, overrides, dict(flatten(search.space)))

    def identity(self) -> Any:
        return Leg.of(self.base).id

    def rungs(self, point: dict[str, Any], folder: Path, fresh: int = 0) -> list[Leg]:
        config = self._config(point | ({"seed": (self.base.seed + _FRESH + fresh) % 2**32} if fresh else {}))
        return [Leg.of(config, folder, until) for until in _RUNGS]

    def score(self, folder: Path, rung: int) -> float:
        """The highest up to that rung, even if the run has since gone further."""
        returns = [value for _, name, value in read_metrics(folder) if name == "selection/mean_return"]
        return max(returns[: math.ceil(_RUNGS[rung] * self.base.evaluations)])

    def _config(self, point: dict[str, Any]) -> RunConfig:
        return run_config(self.name, nest_overrides((self.given | point).items()))


def _around(key: str, value: Any) -> Dimension:
    """Tuned defaults are a good guess, and a wide search spends its trials on finding them again."""
    if key in ("algo.gamma", "algo.gae_lambda"):  # from half of the horizon to twice it
        return Dimension([max(0.0, min(2 * value - 1, 0.998)), (1 + value) / 2], "float")
    if key == "algo.log_std_init":
        return Dimension([max(value - 0.7, -10), min(value + 0.3, 3)], "float")
    if isinstance(value, int):
        return Dimension(sorted({max(2, value // 2), value, 2 * value}))
    return Dimension([value / 2, min(value * 2.5, 1.0)], "float", log=True) if value else Dimension([0.0, 0.2], "float")
