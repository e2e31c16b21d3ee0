"""Fits the study's tire model."""

from skidpad.common.files import copy, read_json
from skidpad.study.folder import TIRE_DATA, TIRE_MODEL, TIRE_RESULTS
from skidpad.study.tire_fit import CURVES, MODEL, SCORES, fit_tires
from skidpad.tires.regressors import Regressor


def run(regressor: Regressor) -> None:
    folder = fit_tires(TIRE_DATA, regressor)
    copy(folder / MODEL, TIRE_MODEL)
    for name in (SCORES, CURVES):
        copy(folder / name, TIRE_RESULTS / name)
    for name, score in read_json(folder / SCORES).items():
        print(f"{name:8} R2 {score['r2']:.4f}   MAE {score['mae']:.4f}")
