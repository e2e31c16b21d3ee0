"""A batch of environments of one task, stepped on the CPU."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from skidpad.common.errors import InputError
from skidpad.engine.devices import Cpu, Entry
from skidpad.engine.diagnosis import explain
from skidpad.engine.disturbance import Disturbance, Disturber
from skidpad.engine.lanes import LANES, Rows
from skidpad.engine.random import Purpose, streams
from skidpad.engine.recycling import Recycler
from skidpad.engine.rules import Readings, Rules
from skidpad.engine.step import Job, Layout, Outputs, block_reference, block_step, reason_names
from skidpad.engine.threads import usable_threads
from skidpad.engine.trees import leaves, part_kind, unflatten

MAX_SLOTS = 2**20
MAX_STEPS = 2**24  # float32 counts exactly up to here
_BLOCKS_PER_THREAD = 8  # with fewer, waking a thread costs more than it saves

_per_block: Any = None  # given to each compiled copy of `_step` and `_control`


class Batch:
    """`size` slots, each playing one episode after another.

    A slot whose episode has ended is due: it begins its next at the following `restart` or `step`,
    and ignores that step's action.
    """

    def __init__(
        self,
        rules: Rules,
        make_params: Callable[[int], Any],
        weights: Mapping[str, float],
        max_steps: int,
        size: int,
        threads: int | None = None,
        disturbance: Disturbance | None = None,
        host: Callable[["Batch"], Callable[[np.ndarray], None]] | None = None,
        device: Cpu | None = None,
    ) -> None:
        """`host` makes a function that gets each step's actions first, to advance vehicles outside compiled code."""
        if not isinstance(size, int | np.integer) or not 1 <= size <= MAX_SLOTS:
            raise InputError(f"the number of environments must be from 1 to {MAX_SLOTS:,}, not {size!r}")
        if threads is not None and (not isinstance(threads, int | np.integer) or threads < 1):
            raise InputError(f"threads must be a whole number from 1 up, not {threads!r}")
        self.rules, self.size, self.layout = rules, int(size), Layout(rules)
        names = reason_names(rules)
        self._reason_type = names.dtype
        blocks = -(-self.size // LANES)
        self.device = device or Cpu()
        job = Job(
            params=make_params(self.size),
            weights=rules.terms(**{name: float(weight) for name, weight in weights.items()}),
            max_steps=float(max_steps),
            reasons=names.view(np.int32).reshape(len(names), -1),
            blocks=aligned_zeros((blocks, self.layout.size, LANES)),
            streams=np.zeros((self.size, 3), np.uint64),
            due=np.ones(self.size, bool),
        )
        self.job = self.device.shared(job)
        enough = 1 if isinstance(rules.observation, Readings) else _BLOCKS_PER_THREAD
        self.threads = max(1, min(usable_threads(threads), blocks // enough))
        self.action_shape = (self.size, len(self.layout.action.names))
        self._disturber = disturbance and Disturber(
            disturbance, rules, self.layout, self.job, self.threads, self.device
        )
        self.host = host and host(self)
        make = partial(_output_arrays, self.device, self.size, self.layout, self.job.reasons.shape[1])
        self._take_arrays = make if self.device.tensors else Recycler(make).take  # torch recycles by itself
        self._no_actions = self.device.fresh((0, self.action_shape[1]), np.float32)

    def seed(self, seed: int, purpose: Purpose = Purpose.TRAINING, first_slot: int = 0) -> None:
        """Rewind every slot to before its first episode. The slots are numbered from `first_slot`."""
        self.job.streams[:] = streams(seed, purpose, first_slot + np.arange(self.size))
        self.job.due[:] = True

    def limit_steps(self, steps: int) -> None:
        """Truncate episodes after `steps`, if that is sooner than the task's own limit."""
        self.job = self.job._replace(max_steps=float(min(steps, self.job.max_steps)))

    def outputs(self) -> Outputs:
        """Arrays that nobody else holds, for `step` and `restart` to fill."""
        return Outputs(*self._take_arrays())

    def step(self, actions: Any, out: Outputs) -> int:
        """Advance every slot, and return how many episodes ended."""
        actions = self.device.actions(actions)
        if actions.shape != self.action_shape:
            raise InputError(f"actions must have shape {self.action_shape}, not {tuple(actions.shape)}")
        if self._disturber:
            actions = self._disturber.act(actions)
        if self.host:
            self.host(actions)
        ended = self._run((self.job, actions, out))
        if self._disturber:
            self._disturber.sense(out.observations)
        return ended

    def restart(self, out: Outputs) -> None:
        """Begin a new episode in each slot that is due, and observe all."""
        self._run((self.job, self._no_actions, out))
        if self._disturber:
            self._disturber.sense(out.observations)

    def observation(self, out: Outputs) -> Any:
        """What the agents see after the call that filled `out`."""
        return out.observations

    def on_host(self, out: Outputs) -> Outputs:
        """As NumPy's arrays. From a GPU, they are copies."""
        return Outputs(*map(self.device.on_host, out)) if self.device.tensors else out

    def reasons(self, out: Outputs) -> np.ndarray:
        """Why each slot's episode ended, as text; empty where it goes on."""
        if isinstance(out.reasons, np.ndarray):
            return out.reasons.view(self._reason_type)
        reasons, on_host = np.zeros(self.size, self._reason_type), self.device.on_host
        ended = out.ended.nonzero()[:, 0]  # only their rows are worth copying
        reasons[on_host(ended)] = on_host(out.reasons.reshape(self.size, -1)[ended]).view(self._reason_type)[:, 0]
        return reasons

    def reference_actions(self) -> Any:
        actions = self.device.fresh(self.action_shape, np.float32)
        self._control((self.job, actions))
        return actions

    def states(self) -> np.ndarray:
        """A copy of every slot's state, of shape (slots, leaves); `layout.state.names` names the leaves."""
        return np.hstack(tuple(self.job.blocks[:, : self.layout.state.stop]))[:, : self.size].T

    def steps(self) -> np.ndarray:
        """How many steps each slot has taken in its episode."""
        return self.job.blocks[:, self.layout.summary.start].ravel()[: self.size].astype(int)

    def shown(self) -> dict[str, np.ndarray]:
        """What the task puts in `info` at every step, for each slot."""
        rows = {part.rpartition(".")[2]: self.layout.state.of(part).start for part in self.rules.shown}
        return {name: self.job.blocks[:, row].flatten()[: self.size] for name, row in rows.items()}

    def earned(self, slot: int) -> dict[str, float]:
        """Each reward term's sum so far in a slot's episode."""
        sums = self.layout.sums
        return dict(zip(sums.names, self._cells(sums, slot).tolist(), strict=True))

    def state(self, slot: int = 0, part: str = "") -> Any:
        """A slot's state, or a dotted part of it."""
        return unflatten(part_kind(self.rules.state, part), iter(self._cells(self.layout.state.of(part), slot)))

    def set_state(self, state: Any, slot: int = 0, part: str = "") -> None:
        self._cells(self.layout.state.of(part), slot)[:] = leaves(state)

    def arrays(self) -> dict[str, np.ndarray]:
        """The live arrays that hold the whole of this batch's past. Writing saved ones back resumes it."""
        owned = [leaf for leaf in leaves(self.job.params) if isinstance(leaf, np.ndarray)]
        arrays = {"blocks": self.job.blocks, "streams": self.job.streams, "due": self.job.due}
        arrays |= {f"params.{i}": array for i, array in enumerate(owned)}
        return arrays | (self._disturber.memory._asdict() if self._disturber else {})

    def _cells(self, rows: Rows | range, slot: int) -> np.ndarray:
        return self.job.blocks[slot // LANES, rows.start : rows.stop, slot % LANES]

    @cached_property
    def _run(self) -> Callable[[Any], int]:
        run = self._runner(_step, block_step, (self.job, self._no_actions, self.outputs()), self.threads)
        check = self.rules.check

        def run_and_check(work: Any) -> int:
            ended = run(work)
            check(work[0].params)  # type: ignore[misc]
            return ended

        return run_and_check if check else run

    @cached_property
    def _control(self) -> Callable[[Any], int]:
        return self._runner(_control, block_reference, (self.job, self._no_actions), 1)

    def _runner(self, function: Any, assemble: Callable[[Rules], Any], work: Any, threads: int) -> Callable[[Any], int]:
        try:
            return self.device.runner(Entry(function, assemble, self.rules), work, len(self.job.blocks), threads)
        except Exception as failure:
            raise explain(self.rules, self.job.params, failure) or failure from None


def _output_arrays(device: Cpu, size: int, layout: Layout, characters: int) -> list[Any]:
    return [
        device.fresh((size, len(layout.observation_names)), np.float32),
        device.fresh(size, np.float32),
        *(device.fresh(size, bool) for _ in range(4)),
        device.fresh(size * characters, np.int32),
        device.fresh((len(layout.summary), size), np.float32),
    ]


def _step(work: tuple[Job, np.ndarray, Outputs], first: int, last: int) -> int:
    ended = 0
    for index in range(first, last):
        ended += _per_block(work[0], work[1], work[2], index)
    return ended


def _control(work: tuple[Job, np.ndarray], first: int, last: int) -> int:
    for index in range(first, last):
        _per_block(work[0], work[1], index)
    return 0


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)
