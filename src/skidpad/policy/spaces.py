"""An outside environment's spaces as plain data, and its observations as rows of numbers."""

from typing import Any

import numpy as np
from gymnasium import spaces

from skidpad.common.errors import InputError

Described = dict[str, Any]


def describe(space: spaces.Space[Any]) -> Described:
    """`shape` for numbers, with `first` and `counts` if they are choices; or the `parts`, each after its key."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return {"parts": [[key, describe(part)] for key, part in parts]}
    if isinstance(space, spaces.Box):
        return {"shape": list(space.shape)}
    if isinstance(space, spaces.MultiBinary):
        space = spaces.MultiDiscrete(np.full(space.shape, 2))
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        raise InputError(f"a policy works with numbers and choices of a fixed size, and not with {space}")
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return {
        "shape": list(np.shape(counts)),
        "first": np.ravel(space.start).tolist(),
        "counts": np.ravel(counts).tolist(),
    }


def to_rows(described: Described, observation: Any) -> np.ndarray:
    """One observation or a batch, with each choice as a one among zeros."""
    if "parts" in described:
        return np.concatenate([to_rows(part, observation[key]) for key, part in described["parts"]], axis=-1)
    values, shape = np.asarray(observation), tuple(described["shape"])
    batch = values.shape[: max(0, values.ndim - len(shape))]
    if values.shape != batch + shape:
        raise InputError(f"this policy needs observations of shape {shape}, not {values.shape}")
    rows = values.reshape(*batch, -1)
    if "counts" in described:
        ranges = enumerate(zip(described["first"], described["counts"], strict=True))
        rows = np.concatenate([rows[..., i, None] == first + np.arange(n) for i, (first, n) in ranges], axis=-1)
    return rows.astype(np.float32)


def to_actions(described: Described, rows: np.ndarray) -> Any:
    """Rows of numbers, or of choices counted from zero, in the action space's own shape."""
    if "counts" in described:
        rows = rows.astype(np.int64) + described["first"]
    return rows.reshape((*rows.shape[:-1], *described["shape"]))[()]
