"""The tire model, for use from Python."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skidpad.common.errors import InputError, unknown
from skidpad.engine.kernel import compile_entry
from skidpad.engine.lanes import LANES
from skidpad.engine.trees import numba_type
from skidpad.tires.features import COMPOUNDS, FEATURES, MAX_LOAD, MAX_SPEED, MAX_WEAR
from skidpad.tires.forest import OUTPUT, Forest, load_forest, make_forest, predict_lanes

_RANGES = np.array([(0, MAX_SPEED), (0, MAX_LOAD), (1, np.inf), (0, MAX_WEAR), (0, len(COMPOUNDS) - 1)])


def predict_wear_rate(
    speed: ArrayLike,
    cornering_load: ArrayLike,
    lap: ArrayLike,
    current_wear: ArrayLike,
    compound: ArrayLike,
    model: str | Path | None = None,
) -> float | np.ndarray:
    """The wear rate that the published tire model predicts, or the one in the file `model`.

    Speed runs from 0 to 100, cornering load from 0 to 10, laps from 1, and wear from 0 to 100.
    The compound is "soft", "medium" or "hard", or 0, 1 or 2. Arrays broadcast; scalars give a float.
    """
    columns = [speed, cornering_load, lap, current_wear, _compound_ids(compound)]
    try:
        features = np.stack(np.broadcast_arrays(*(np.asarray(column, np.float32) for column in columns)), axis=-1)
    except (TypeError, ValueError) as error:
        raise InputError(f"the tire features must be numbers, in shapes that broadcast: {error}") from None
    outside = ~((_RANGES[:, 0] <= features) & (features <= _RANGES[:, 1]))
    if outside.any():
        where = tuple(np.argwhere(outside)[0])
        low, high = _RANGES[where[-1]]
        raise InputError(f"{FEATURES[where[-1]]} must be from {low:g} to {high:g}, not {features[where]:g}")
    forest = load_forest(Path(model)) if model else _published()
    rates = predict(forest, features.reshape(-1, len(FEATURES))).reshape(features.shape[:-1])
    return rates if rates.ndim else float(rates)


def predict(forest: Forest, features: np.ndarray) -> np.ndarray:
    """Predictions for rows of `FEATURES`, by the code that runs in the race."""
    table = np.zeros((-(-len(features) // LANES) * LANES, OUTPUT + 1), np.float32)
    table[: len(features), :OUTPUT] = features
    blocks = table.reshape(-1, LANES, OUTPUT + 1).transpose(0, 2, 1).copy()
    _compiled(len(forest.levels))(forest, blocks)
    return blocks[:, OUTPUT].ravel()[: len(features)]


def _compound_ids(compound: ArrayLike) -> np.ndarray:
    known = {key: i for i, name in enumerate(COMPOUNDS) for key in (name, str(i), f"{i}.0")}
    given, inverse = np.unique(np.asarray(compound).astype(str), return_inverse=True)
    for name in given:
        if name.lower() not in known:
            raise unknown("compound", name, COMPOUNDS)
    return np.array([known[name.lower()] for name in given])[inverse]


_published = cache(load_forest)


@cache
def _compiled(depth: int) -> Any:
    like = make_forest(0, *(np.zeros((1, 2**depth)),) * 3), np.zeros((1, 1, 1), np.float32)
    return compile_entry(_predict_blocks, tuple(numba_type(like))).entry_point


def _predict_blocks(forest: Forest, blocks: np.ndarray) -> None:
    for index in range(len(blocks)):
        predict_lanes(forest, blocks[index])
