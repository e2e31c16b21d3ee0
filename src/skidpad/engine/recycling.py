"""Hands out the same memory again once nobody holds it.

A large batch's outputs would otherwise come fresh from the system at each step, and the page faults take as long as
the step itself.
"""

import sys
from collections.abc import Callable, Sequence

import numpy as np

_KEPT = 3  # a caller's loop holds one set while it asks for the next


class Recycler:
    def __init__(self, make: Callable[[], Sequence[np.ndarray]]) -> None:
        self._make, self._sets = make, list[tuple[Sequence[np.ndarray], int]]()

    def take(self) -> list[np.ndarray]:
        """Views, each of which counts as a holder of its array, as does any view of it."""
        for arrays, unheld in self._sets:
            if _holders(arrays) == unheld:
                break
        else:
            arrays = self._make()
            self._sets = [(arrays, _holders(arrays)), *self._sets[: _KEPT - 1]]
        return [array.view() for array in arrays]


def _holders(arrays: Sequence[np.ndarray]) -> int:
    return sum(map(sys.getrefcount, arrays))
