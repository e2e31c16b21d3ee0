"""What the engine needs to know about a task: its trees, and pure functions about one environment.

Throughout, `p` is the task's parameters (numbers and arrays), `s` its state and `a` the action.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from skidpad.common.sources import code_hash
from skidpad.engine.trees import Tree


@dataclass(frozen=True)
class Update:
    """A pass that sets the state's dotted `part` to `function(p, s, a)`.

    It vectorises if the function has no loop, no libm call and no array. It runs `times(p)` times,
    which is how substeps stay outside the loop over lanes.
    """

    part: str
    function: Callable[..., Any]
    times: Callable[..., int] | None = None


@dataclass(frozen=True)
class Across:
    """A pass `function(p, rows)` that changes `part` in place, as an array of shape (leaves, lanes).

    It is for work whose outer loop all environments share, such as a walk over regression trees.
    The function loops over `lanes()` itself.
    """

    part: str
    function: Callable[..., None]


@dataclass(frozen=True)
class Rules:
    state: type[Tree]
    observation: type[Tree]
    terms: type[Tree]  # the reward's terms; each field's default is its weight
    metrics: type[Tree]
    endings: type[IntEnum]  # 0 for "goes on", then the reasons to terminate
    low: Tree  # the bounds of the action, which also give its class
    high: Tree

    start: Callable[..., Tree]  # (p, slot, stream) -> state; may fill the slot's share of an array in `p`
    passes: tuple[Update | Across, ...]  # one control step, in order
    reward: Callable[..., Tree]  # (p, s, a) -> terms, before their weights
    ending: Callable[..., IntEnum]  # (p, s)
    observe: Callable[..., Tree]  # (p, s)
    succeeded: Callable[..., bool]  # (p, s), at the episode's end
    measure: Callable[..., Tree]  # (p, s) -> metrics, at the episode's end
    reference: Callable[..., Tree]  # (p, s) -> action

    variant: str = ""  # tells apart the rules that one module builds, for the compile cache

    def source_key(self) -> list[str]:
        """Stands for all the source that these rules come from."""
        parts = [*vars(self).values(), *(part for each in self.passes for part in vars(each).values())]
        return [code_hash(*{part.__module__ for part in parts if callable(part)}), self.variant]
