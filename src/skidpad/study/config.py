"""The config of a training run, from a task's tuned defaults and a user's overrides."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, SerializeAsAny, model_validator

from skidpad.agents.settings import LEARNERS, DaggerSettings, LearnerSettings
from skidpad.common.errors import InputError, unknown
from skidpad.common.nested import flatten, merge, unflatten
from skidpad.common.settings import Seed, Settings
from skidpad.engine.pixels import check_image_memory
from skidpad.policy.policy import Policy
from skidpad.study.controllers import teacher_for
from skidpad.study.folder import CHECKPOINT, RECORD, read_record
from skidpad.tasks.registry import make_task
from skidpad.tasks.task import Task

Episodes = Annotated[int, Field(ge=1, le=1_000_000)]


MAX_SAMPLE_BYTES = 2**32


class RunConfig(Settings):
    env: SerializeAsAny[Task]
    algo: SerializeAsAny[LearnerSettings]
    seed: Seed = 0
    steps: Annotated[int, Field(ge=1, le=10**12)] = 2_000_000  # rounded up to whole rollouts
    parent: Path | None = None  # a finished run, whose network and optimiser this one starts from
    threads: Annotated[int, Field(ge=1, le=1024)] = 1  # for the simulator, torch and BLAS alike
    evaluations: Annotated[int, Field(ge=1, le=10_000)] = 20  # each also logs and saves a checkpoint
    selection_episodes: Episodes = 128

    def files(self) -> dict[str, Path]:
        return {"parent": self.parent / CHECKPOINT} if self.parent else {}

    def identity(self) -> dict[str, Any]:
        algo = self.algo.identity() | ({"teacher": teacher.checksum()} if (teacher := self.teacher()) else {})
        return {"task": self.env.id} | super().identity() | {"env": self.env.identity(), "algo": algo}

    def plain(self) -> dict[str, Any]:
        return {"task": self.env.id} | self.model_dump(mode="json")

    def teacher(self) -> Policy | None:
        """The trained policy that an imitating learner follows, unless that is the reference."""
        return teacher_for(self.env, self.algo.teacher) if isinstance(self.algo, DaggerSettings) else None

    def check_can_follow(self, parent: Mapping[str, Any]) -> None:
        """Refuse a parent, given by its plain config, whose network is of another shape."""
        ours, theirs = dict(flatten(self.plain())), dict(flatten(parent))
        for key in (
            "task",
            "env.observation",
            "env.frame_stack",
            "env.action",
            "algo.width",
            "algo.layers",
            "algo.activation",
        ):
            if ours.get(key) != theirs.get(key):
                raise InputError(f"the parent has {key}={theirs.get(key)}, so this run cannot have {ours.get(key)}")
        robot = theirs["env.robot"]
        if self.env.fitted_rules().low != self.env.model_copy(update={"robot": robot}).fitted_rules().low:
            raise InputError(f"the parent has the action of {robot}, and {self.env.robot} takes another")

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if eye := self.env.eye():
            check_image_memory(self.env.imager, eye.frames, self.algo.n_envs)
            if 4 * eye.size * self.algo.samples_held > MAX_SAMPLE_BYTES:
                most = MAX_SAMPLE_BYTES // (4 * eye.size)
                raise InputError(f"the learner would hold {self.algo.samples_held:,} images, and the limit is {most:,}")
        self.teacher()
        return self


def run_config(task_id: str, overrides: Mapping[str, Any], parent: Mapping[str, Any] | None = None) -> RunConfig:
    """`parent` is the plain config of a parent that has yet to run. A run takes its network's shape from its parent."""
    task, algo = make_task(task_id, overrides.get("env")), overrides.get("algo", {})
    if not isinstance(algo, Mapping):
        raise InputError(f"algo: give a learner's name or its settings, not {algo!r}")
    tuned = task.tuned()
    if (name := str(algo.get("name", next(iter(tuned))))) not in LEARNERS:
        raise unknown("learner", name, LEARNERS)
    if overrides.get("parent"):
        parent = _finished_training(Path(str(overrides["parent"])))["config"]
    shape = {key: parent["algo"][key] for key in ("width", "layers", "activation")} if parent else {}
    values = merge(merge(tuned.get(name, {}), {"algo": shape}), overrides)
    config = RunConfig.parse(values | {"env": task, "algo": LEARNERS[name].parse(values["algo"], "algo.")})
    if parent:
        config.check_can_follow(parent)
    return config


def parse_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` arguments in Hydra's grammar, as a nested mapping."""
    pairs = []
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not equals or not key:
            raise InputError(f"'{argument}' is not an override: write KEY=VALUE, such as env.robot=crazyflie")
        pairs.append((key.lstrip("+"), _value(text)))
    return nest_overrides(pairs)


def nest_overrides(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """`algo=NAME` is short for `algo.name=NAME`."""
    return unflatten(("algo.name" if key == "algo" and isinstance(value, str) else key, value) for key, value in pairs)


def _finished_training(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file() or "best" not in (record := read_record(folder)):
        raise InputError(f"parent: {folder} is not the folder of a finished training run")
    return record


def _value(text: str) -> Any:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return text  # a path with accents or brackets, which Hydra's grammar would have quoted
    return text if override.is_sweep_override() else override.value()
