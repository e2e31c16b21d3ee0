"""A user's own airframe, from a YAML or JSON file."""

import inspect
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML, YAMLError

from skidpad.common.errors import InputError, unknown
from skidpad.common.nested import flatten
from skidpad.engine.trees import Tree, leaf_names, leaves, unflatten

T = TypeVar("T", bound=Tree)

# For each robot: each source, and the figures that come from it, or "*" for the rest. Any other figure is estimated.
Sources = dict[str, dict[str, str]]

SUFFIXES = (".yaml", ".yml", ".json")
_MAX_BYTES = 100_000


def is_file_name(robot: str) -> bool:
    return robot.lower().endswith((*SUFFIXES, ".xml"))


def preset(robot: str, presets: Mapping[str, T], signed: tuple[str, ...] = ()) -> T:
    """One of `presets` by name, or the figures in a file, which may change those of a `base` preset.

    Figures must be positive, but for those whose names begin with one of `signed`.
    """
    if not is_file_name(robot):
        return presets[robot]
    if not robot.lower().endswith(SUFFIXES):
        raise InputError(f"robot {robot}: MJCF is for legged robots, and this task takes {' or '.join(SUFFIXES)}")
    try:
        return _from_figures(_read(Path(robot)), presets, signed)
    except (InputError, YAMLError, OSError, RecursionError) as error:
        raise InputError(f"robot {robot}: {' '.join(str(error).split())}") from None


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"it is larger than the limit of {_MAX_BYTES:,} bytes")
    if not isinstance(content := YAML(typ="safe").load(path), dict):
        raise InputError("it must be a mapping of figures, such as `mass: 1.2`")
    return {str(key).lower(): value for key, value in flatten(content)}


def _from_figures(given: dict[str, Any], presets: Mapping[str, T], signed: tuple[str, ...]) -> T:
    kind = type(next(iter(presets.values())))
    names, figures = leaf_names(kind), {}
    if (base := given.pop("base", None)) is not None:
        if str(base) not in presets:
            raise unknown("base", base, presets)
        figures = dict(zip(names, leaves(presets[base]), strict=True))
    for key, value in given.items():
        parts = [name for name in names if f"{name}.".startswith(f"{key}.")]
        values = value if isinstance(value, list) else [value]
        if not parts:
            raise unknown("figure", key, [*inspect.get_annotations(kind), *names])
        if len(values) != len(parts) or not all(type(v) in (int, float) and math.isfinite(v) for v in values):
            raise InputError(f"{key} must be {'a number' if len(parts) == 1 else f'{len(parts)} numbers'}")
        if not key.startswith(signed) and min(values) <= 0:
            raise InputError(f"{key} must be positive, not {value}")
        figures |= dict(zip(parts, map(float, values), strict=True))
    if missing := [name for name in names if name not in figures]:
        raise InputError(f"it has no {missing[0]}; give every figure, or name a `base` preset")
    return unflatten(kind, (figures[name] for name in names))
