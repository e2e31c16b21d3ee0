"""Fits the tire model, and scores it on samples that it has not seen."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import train_test_split

from skidpad.common.files import file_hash, write_json
from skidpad.common.nested import flatten
from skidpad.common.sources import code_hash
from skidpad.study.runs import open_run, write_table
from skidpad.tires.features import COMPOUNDS, FEATURES, MAX_WEAR
from skidpad.tires.forest import Forest, save_forest
from skidpad.tires.physics import wear_rate
from skidpad.tires.predict import predict
from skidpad.tires.regressors import Regressor, fit

MODEL, SCORES, CURVES = "tires.safetensors", "scores.json", "curves.csv"

_TYPICAL = {"speed": 65.0, "cornering_load": 3.5, "lap": 3.0, "current_wear": 25.0}
_SWEEPS = {"current_wear": np.linspace(0, MAX_WEAR, 51), "speed": np.linspace(0, 100, 51), "lap": np.arange(1.0, 26)}


def fit_tires(data: Path, settings: Regressor) -> Path:
    """Returns the run's folder, which holds `MODEL`, `SCORES` and `CURVES`."""
    config = settings.model_dump() | {"data": file_hash(data)}
    with open_run("fit", "tires", config, [config, code_hash(__name__)]) as run:
        forest, scores = fit_and_score(settings, *split(pd.read_parquet(data), settings))
        save_forest(run.folder / MODEL, forest, {"config": config, "scores": scores})
        write_json(run.folder / SCORES, scores)
        write_table(run.folder / CURVES, _curves(forest))
        run.log(0, dict(flatten(scores)))
    return run.folder


def split(samples: pd.DataFrame, settings: Regressor) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Those to learn from, and those that are held out."""
    return train_test_split(samples, test_size=settings.test_fraction, random_state=settings.seed)


def fit_and_score(settings: Regressor, seen: pd.DataFrame, unseen: pd.DataFrame) -> tuple[Forest, dict[str, Any]]:
    _, forest = fit(settings, seen[list(FEATURES)].to_numpy(), seen.wear_rate.to_numpy())
    groups = {"overall": unseen} | {name: unseen[unseen.compound == i] for i, name in enumerate(COMPOUNDS)}
    return forest, {name: _score(forest, samples) for name, samples in groups.items() if len(samples) > 1}


def _score(forest: Forest, samples: pd.DataFrame) -> dict[str, Any]:
    predicted = predict(forest, samples[list(FEATURES)].to_numpy())
    return {"r2": r2_score(samples.wear_rate, predicted), "mae": mean_absolute_error(samples.wear_rate, predicted)}


def _curves(forest: Forest) -> pd.DataFrame:
    """Each compound's wear rate along one feature at a time, with the others at typical values."""
    curves = []
    for feature, values in _SWEEPS.items():
        for i, compound in enumerate(COMPOUNDS):
            rows = pd.DataFrame(_TYPICAL | {feature: values, "compound": i})[list(FEATURES)].to_numpy()
            rates = {"model": predict(forest, rows), "physics": wear_rate(rows).round(6)}
            curves.append(pd.DataFrame({"feature": feature, "compound": compound, "value": values} | rates))
    return pd.concat(curves)
