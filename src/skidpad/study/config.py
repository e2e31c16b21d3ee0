"""The config of a training run, from a task's tuned defaults and a user's overrides."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field, SerializeAsAny

from skidpad.agents.settings import PPOSettings
from skidpad.common.errors import InputError
from skidpad.common.settings import Seed, Settings
from skidpad.tasks.registry import make_task, task_class
from skidpad.tasks.task import Task

Episodes = Annotated[int, Field(ge=1, le=1_000_000)]


class RunConfig(Settings):
    env: SerializeAsAny[Task]
    algo: PPOSettings = Field(default_factory=PPOSettings)
    seed: Seed = 0
    steps: Annotated[int, Field(ge=1, le=10**12)]  # rounded up to whole rollouts
    threads: Annotated[int, Field(ge=1, le=1024)] = 1  # for the simulator, torch and BLAS alike
    evaluations: Annotated[int, Field(ge=1, le=10_000)] = 20  # each also logs and saves a checkpoint
    selection_episodes: Episodes = 128

    def identity(self) -> dict[str, Any]:
        return {"task": self.env.id} | super().identity() | {"env": self.env.identity()}

    def plain(self) -> dict[str, Any]:
        return {"task": self.env.id} | self.model_dump(mode="json")


def run_config(task_id: str, overrides: Mapping[str, Any]) -> RunConfig:
    values = merge(task_class(task_id).training, overrides)
    return RunConfig.parse(values | {"env": make_task(task_id, values.get("env"))})


def parse_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` arguments in Hydra's grammar, as a nested mapping."""
    pairs = []
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not equals or not key:
            raise InputError(f"'{argument}' is not an override: write KEY=VALUE, such as env.robot=crazyflie")
        pairs.append((key.lstrip("+"), _value(text)))
    return unflatten(pairs)


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_nested else value
    return merged


def unflatten(values: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Dotted keys and their values, as a nested mapping."""
    nested: dict[str, Any] = {}
    for dotted, value in values:
        for key in reversed(("algo.name" if dotted == "algo" else dotted).split(".")):
            value = {key: value}
        nested = merge(nested, value)
    return nested


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(f"{prefix}{key}", value)]


def _value(text: str) -> Any:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        return text  # a path with accents or brackets, which Hydra's grammar would have quoted
    return text if override.is_sweep_override() else override.value()
