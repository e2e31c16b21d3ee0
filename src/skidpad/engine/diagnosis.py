"""Turns a failure to compile a user's own task into one line, with their file and line in it."""

import inspect
import re
import traceback
from enum import IntEnum
from typing import Any

import numpy as np

from skidpad.common import own_tasks
from skidpad.common.errors import InputError
from skidpad.engine.kernel import is_kernel
from skidpad.engine.lanes import Rows
from skidpad.engine.random import Purpose, streams
from skidpad.engine.rules import Readings, Rules, Update
from skidpad.engine.trees import leaves, unflatten

_HINT = "compiled code cannot do this ({}); see docs/own-tasks.md"


def explain(rules: Rules, params: Any, failure: Exception) -> InputError | None:
    """Plain Python names most mistakes best, so first run each function once uncompiled."""
    try:
        with np.errstate(all="ignore"):
            _try_each(rules, params)
    except InputError as error:
        return error
    except Exception as error:
        return own_tasks.mistake(error)
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(failure))
    places = [found for found in re.finditer(r'File "([^"]+)", line (\d+)', text) if own_tasks.is_own(found[1])]
    if not places:
        return _compiling(failure)
    causes = re.findall(
        r"(?m)^\s*((?:Untyped|Unknown|Cannot|Use of|Invalid|Unsupported|NRT|Can't|>>>).*)", text[: places[0].start()]
    )
    cause = causes[-1].removeprefix(">>> ")[:150] if causes else "it has no compiled form"
    cause = re.sub(r"( of type \w+)\(.*", r"\1", cause)
    if cause.startswith("Untyped global name") and "function" in cause:
        return own_tasks.at(places[0][1], int(places[0][2]), f"{cause.split(':')[0][20:]} needs @kernel above it")
    return own_tasks.at(places[0][1], int(places[0][2]), _HINT.format(cause))


def _compiling(failure: Exception) -> InputError | None:
    """numba gives no place for a failure after typing, but its frames still hold the one it had reached."""
    for frame, _ in reversed(list(traceback.walk_tb(failure.__traceback__))):
        place = getattr(frame.f_locals.get("self"), "loc", None)
        if place and own_tasks.is_own(place.filename):
            return own_tasks.at(place.filename, place.line, _HINT.format(str(failure).partition("\n")[0][:150]))
    return None


def _try_each(rules: Rules, p: Any) -> None:
    rows, action = Rows(rules.state, 0), rules.low * 0.0
    values = _checked(rules.start, len(rows.names), p, 0, streams(0, Purpose.GATE, np.zeros(1))[0])
    for each in rules.passes:
        if isinstance(each, Update):
            part = rows.of(each.part)
            values[part.start : part.stop] = _checked(
                each.function, len(part), p, unflatten(rules.state, iter(values)), action
            )
    s = unflatten(rules.state, iter(values))
    _checked(rules.reward, len(rules.terms._fields), p, s, action)
    if not isinstance(_checked(rules.ending, 1, p, s)[0], IntEnum):
        raise _about(rules.ending, f"must return one of {rules.endings.__name__}")
    _checked(rules.succeeded, 1, p, s)
    if not isinstance(rules.observation, Readings):
        _checked(rules.observe, len(rules.observation_names()), p, s)
    _checked(rules.measure, len(rules.metrics._fields), p, s)
    _checked(rules.reference, None if rules.allocate else len(leaves(action)), p, s)


def _checked(function: Any, size: int | None, *arguments: Any) -> list[Any]:
    if not is_kernel(function):
        raise _about(function, "needs @kernel above it")
    if len(inspect.signature(function).parameters) != len(arguments):
        raise _about(function, f"must take {len(arguments)} arguments")
    result = leaves(function(*arguments))
    size = size or len(result)
    if len(result) != size or not all(isinstance(leaf, int | float | np.number | np.bool) for leaf in result):
        raise _about(function, f"must return {size} number{'s' * (size > 1)}, not {len(result)}: {str(result)[:60]}")
    return result


def _about(function: Any, problem: str) -> InputError:
    return own_tasks.at(
        function.__code__.co_filename, function.__code__.co_firstlineno, f"{function.__name__} {problem}"
    )
