"""Turns a task's passes into one kernel `advance(p, states, actions)`, on blocks' rows."""

from collections.abc import Callable
from functools import cache, reduce, singledispatch
from typing import Any, get_args

import numpy as np

from skidpad.engine.kernel import kernel
from skidpad.engine.lanes import Rows, lanes
from skidpad.engine.rules import Across, Each, Over, Pass, Repeat, Update
from skidpad.engine.trees import part_kind

Kernel = Callable[..., Any]


def in_order(passes: tuple[Pass, ...], state: Rows, action: Rows) -> Kernel:
    return reduce(_then, [_assemble(each, state, action) for each in passes])


def _then(first: Kernel, second: Kernel) -> Kernel:
    @kernel
    def both(p: Any, states: np.ndarray, actions: np.ndarray) -> None:
        first(p, states, actions)
        second(p, states, actions)

    return both


def _repeated(times: Callable[..., int], once: Kernel) -> Kernel:
    @kernel
    def repeat(p: Any, states: np.ndarray, actions: np.ndarray) -> None:
        for _ in range(times(p)):
            once(p, states, actions)

    return repeat


@singledispatch
def _assemble(spec: Any, state: Rows, action: Rows) -> Kernel:
    raise TypeError(f"a pass is an Update, Across, Over, Repeat or Each, not {spec!r}")


@_assemble.register
def _repeat(spec: Repeat, state: Rows, action: Rows) -> Kernel:
    return _repeated(spec.times, in_order(spec.passes, state, action))


@_assemble.register
def _update(spec: Update, state: Rows, action: Rows) -> Kernel:
    function, load, load_action, store = spec.function, state.load, action.load, state.store(spec.part)

    @kernel
    def update(p: Any, states: np.ndarray, actions: np.ndarray) -> None:
        for lane in lanes():
            store(states, lane, function(p, load(states, lane), load_action(actions, lane)))

    return _repeated(spec.times, update) if spec.times else update


@_assemble.register
def _across(spec: Across, state: Rows, action: Rows) -> Kernel:
    function, rows, first, last = spec.function, state.of(spec.part), action.start, action.stop
    start, stop = rows.start, rows.stop

    @kernel
    def across(p: Any, states: np.ndarray, actions: np.ndarray) -> None:
        function(p, states[start:stop])

    @kernel
    def across_with_action(p: Any, states: np.ndarray, actions: np.ndarray) -> None:
        function(p, states[start:stop], actions[first:last])

    return across_with_action if spec.with_action else across


@_assemble.register
def _over(spec: Over, state: Rows, action: Rows) -> Kernel:
    """Each item takes the first one's rows for its turn. At rows unknown to LLVM, the loop would not vectorise."""
    function, members, first = spec.function, spec.members, state.within(f"{spec.part}.0")
    load, load_item, store_item, store_tally = state.load, first.load, first.store(), state.store(spec.tally)
    start, size = first.start, len(first.names)

    @kernel
    def keep_item(states: np.ndarray, lane: int, result: Any) -> None:
        store_item(states, lane, result)

    @kernel
    def keep_both(states: np.ndarray, lane: int, result: Any) -> None:
        store_item(states, lane, result[0])
        store_tally(states, lane, result[1])

    keep = keep_both if spec.tally else keep_item

    @kernel
    def over(p: Any, states: np.ndarray, actions: np.ndarray) -> None:
        figures, count = members(p)
        for i in range(count):
            own = figures[i]
            _swap(states, start, i * size, size)
            for lane in lanes():
                keep(states, lane, function(p, load(states, lane), load_item(states, lane), own))
            _swap(states, start, i * size, size)

    return over


@kernel
def _swap(rows: np.ndarray, start: int, distance: int, count: int) -> None:
    for row in range(start, start + count if distance else start):
        here, there = rows[row], rows[row + distance]
        for lane in lanes():
            here[lane], there[lane] = there[lane], here[lane]


@_assemble.register
def _each(spec: Each, state: Rows, action: Rows) -> Kernel:
    rows, params = state.within(spec.part), spec.params
    team = get_args(rows.kind)
    share = part_kind(action.kind, action.kind._fields[0]) if team else action.kind
    advance, count = _on_vehicle(spec.passes, team[0] if team else rows.kind, share), len(team) or 1
    start, size, first, width = rows.start, len(rows.names) // count, action.start, len(action.names) // count

    @kernel
    def each(p: Any, states: np.ndarray, actions: np.ndarray) -> None:
        for i in range(count):
            advance(params(p), states[start + i * size :], actions[first + i * width :])

    return each


@cache
def _on_vehicle(passes: tuple[Pass, ...], vehicle: Any, action: Any) -> Kernel:
    """One kernel for every task, so that a process compiles it once."""
    return in_order(passes, Rows(vehicle, 0), Rows(action, 0))
