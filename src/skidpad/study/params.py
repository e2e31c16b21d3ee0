"""`params.yaml`: the whole description of a study."""

from itertools import product
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, StringConstraints, field_validator
from ruamel.yaml import YAML, YAMLError

from skidpad.common.errors import InputError, unknown
from skidpad.common.nested import flatten, merge, unflatten
from skidpad.common.settings import Seed, Settings
from skidpad.study.config import Episodes, RunConfig, run_config
from skidpad.study.folder import PARAMS, TIRE_MODEL
from skidpad.tasks.registry import make_task, task_class
from skidpad.tasks.task import Task
from skidpad.tires.physics import Sampling
from skidpad.tires.regressors import Regressor

# Names go into commands and paths.
Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
MAX_VARIANTS = 1000
AS_TRAINED = "as_trained"


class Tires(Settings):
    data: Sampling = Field(default_factory=Sampling)
    model: Regressor = Field(default_factory=Regressor)


class Sample(Settings):
    """Which episodes to play."""

    episodes: Episodes = 200
    seed: Seed = 0


class Condition(Settings):
    """A further setting to evaluate an experiment's policies in."""

    env: dict[str, Any] = Field(default={})
    episodes: Episodes | None = None


class Experiment(Settings):
    task: str
    overrides: dict[str, Any] = Field(default={})
    gate: Literal["require", "record"] = "require"
    also_evaluate: dict[Name, Condition] = Field(default={})


class Variant(NamedTuple):
    """One point of an experiment's grid."""

    name: str
    label: str
    runs: list[RunConfig]  # one a seed
    conditions: dict[str, tuple[Task, int]]  # the task and the number of episodes

    @property
    def task(self) -> Task:
        return self.runs[0].env


class Study(Settings):
    seeds: Annotated[list[Seed], Field(min_length=1)]
    tires: Tires = Field(default_factory=Tires)
    gate: Sample = Field(default_factory=Sample)
    evaluation: Sample = Field(default_factory=Sample)
    experiments: Annotated[dict[Name, Experiment], Field(min_length=1)]

    def variants(self, name: str) -> list[Variant]:
        """An experiment, with each list among its overrides expanded into a grid."""
        if name not in self.experiments:
            raise unknown("experiment", name, self.experiments)
        try:
            return self._variants(name, self.experiments[name])
        except InputError as error:
            raise InputError(f"{PARAMS}, experiment {name}: {error}") from None

    def _variants(self, name: str, experiment: Experiment) -> list[Variant]:
        overrides = dict(flatten(experiment.overrides))
        if "seed" in overrides:
            raise InputError("a study's seeds go in its top-level `seeds`")
        if "tire_model" in task_class(experiment.task).model_fields:
            overrides.setdefault("env.tire_model", str(TIRE_MODEL))
        axes = {key: values for key, values in overrides.items() if isinstance(values, list)}
        variants = []
        for i, point in enumerate(product(*axes.values()), 1):
            if i > MAX_VARIANTS:
                raise InputError(f"its grid has more than the limit of {MAX_VARIANTS} points")
            chosen = dict(zip(axes, point, strict=True))
            values = unflatten((overrides | chosen).items())
            runs = [run_config(experiment.task, values | {"seed": seed}) for seed in self.seeds]
            conditions = {AS_TRAINED: (runs[0].env, self.evaluation.episodes)}
            for key, condition in experiment.also_evaluate.items():
                if key == AS_TRAINED:
                    raise InputError(f"the condition '{AS_TRAINED}' is always evaluated; choose another name")
                task = make_task(experiment.task, merge(values.get("env", {}), unflatten(flatten(condition.env))))
                conditions[key] = task, condition.episodes or self.evaluation.episodes
            label = " ".join([name, *(f"{key}={value}" for key, value in chosen.items())])
            variants.append(Variant(f"{name}-{i}" if axes else name, label, runs, conditions))
        if not variants:
            raise InputError("one of its overrides is an empty list")
        return variants

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise InputError("a seed appears twice")
        return seeds


def read_study() -> Study:
    if not PARAMS.is_file():
        raise InputError(f"there is no {PARAMS} here; `skidpad init DIR` makes a study")
    try:
        return Study.parse(YAML(typ="safe").load(PARAMS))  # the parser that DVC uses
    except (YAMLError, InputError) as error:
        raise InputError(f"{PARAMS}: {' '.join(str(error).split())}") from None
