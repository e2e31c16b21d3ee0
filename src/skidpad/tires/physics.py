"""The stylised wear physics that the synthetic data comes from. The compounds' figures are Pitwall's (UTS)."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from skidpad.common.settings import Seed, Settings
from skidpad.tires.features import COMPOUNDS, FEATURES, MAX_LOAD, MAX_SPEED, MAX_WEAR

SPEED_EXPONENT = 1.4
CLIFF_WEAR = 50.0
HEAT_SOAKED_LAP = 20  # the tires get no hotter after this


class Compound(NamedTuple):
    base: float
    speed_gain: float
    load_gain: float
    heat_gain: float
    cliff: float


PARAMETERS = {
    "soft": Compound(0.20, 0.0020, 0.50, 0.030, 1.6),
    "medium": Compound(0.12, 0.0014, 0.40, 0.020, 1.4),
    "hard": Compound(0.07, 0.0009, 0.30, 0.012, 1.2),
}


class Sampling(Settings):
    samples: Annotated[int, Field(ge=100, le=10_000_000)] = 12_000
    noise: Annotated[float, Field(ge=0, le=0.2)] = 0.02  # of each wear rate, as a standard deviation
    seed: Seed = 0


def wear_rate(features: np.ndarray) -> np.ndarray:
    """The true wear rate for rows of `FEATURES`."""
    speed, load, lap, wear, compound = features.T
    tire = Compound(*np.array([PARAMETERS[name] for name in COMPOUNDS])[compound.astype(int)].T)
    heat = np.minimum(lap, HEAT_SOAKED_LAP)
    fresh = tire.base + tire.speed_gain * speed**SPEED_EXPONENT + tire.load_gain * load + tire.heat_gain * heat
    return fresh * np.maximum(1, wear / CLIFF_WEAR) ** tire.cliff


def draw_samples(sampling: Sampling) -> dict[str, np.ndarray]:
    """Columns of uniformly drawn features, and `wear_rate`."""
    random, n = np.random.default_rng(sampling.seed), sampling.samples
    columns = [
        random.uniform(0, MAX_SPEED, n),
        random.uniform(0, MAX_LOAD, n),
        random.integers(1, HEAT_SOAKED_LAP + 5, n, endpoint=True),
        random.uniform(0, MAX_WEAR, n),
        random.integers(len(COMPOUNDS), size=n),
    ]
    rates = wear_rate(np.column_stack(columns)) * random.normal(1, sampling.noise, n)
    return dict(zip(FEATURES, columns, strict=True)) | {"wear_rate": rates}
