"""Fits a library's boosted trees to tire data, and copies them into a `Forest`."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from skidpad.common.settings import Seed, Settings
from skidpad.tires.forest import MAX_DEPTH, Forest, make_forest


class Regressor(Settings):
    regressor: Literal["gradient_boosting", "xgboost"] = "gradient_boosting"
    trees: Annotated[int, Field(ge=1, le=10_000)] = 300
    depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] = 4
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.1
    test_fraction: Annotated[float, Field(ge=0.05, le=0.95)] = 0.2
    seed: Seed = 0


class _Nodes(NamedTuple):
    """One tree as a library keeps it. A leaf's `low` is negative."""

    low: np.ndarray
    high: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray  # the largest float32 that goes low
    value: np.ndarray


def fit(settings: Regressor, features: np.ndarray, rates: np.ndarray) -> tuple[Any, Forest]:
    """The library's fitted model, and the same trees as a forest."""
    options = {
        "n_estimators": settings.trees,
        "max_depth": settings.depth,
        "learning_rate": settings.learning_rate,
        "random_state": settings.seed,
    }
    fit_trees = _fit_xgboost if settings.regressor == "xgboost" else _fit_scikit_learn
    model, baseline, trees = fit_trees(options, features, rates)
    return model, _pad(baseline, trees, settings.depth)


def _fit_scikit_learn(
    options: dict[str, Any], features: np.ndarray, rates: np.ndarray
) -> tuple[Any, float, list[_Nodes]]:
    from sklearn.ensemble import GradientBoostingRegressor

    model = GradientBoostingRegressor(**options).fit(features, rates)
    trees = []
    for tree in (estimator.tree_ for estimator in model.estimators_[:, 0]):
        rounded = tree.threshold.astype(np.float32)  # it compares float32 features with float64 thresholds
        threshold = np.where(rounded > tree.threshold, _just_below(rounded), rounded)
        values = model.learning_rate * tree.value.ravel()
        trees.append(_Nodes(tree.children_left, tree.children_right, tree.feature, threshold, values))
    return model, model.init_.constant_.item(), trees


def _fit_xgboost(options: dict[str, Any], features: np.ndarray, rates: np.ndarray) -> tuple[Any, float, list[_Nodes]]:
    from xgboost import XGBRegressor

    model = XGBRegressor(**options, base_score=rates.mean(), n_jobs=1).fit(features, rates)
    trees = []
    for tree in json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        low, high, feature = (np.array(tree[key]) for key in ("left_children", "right_children", "split_indices"))
        numbers = np.array(tree["split_conditions"], np.float32)  # a strict bound at a split, the value at a leaf
        trees.append(_Nodes(low, high, feature, _just_below(numbers), numbers))
    return model, rates.mean(), trees


def _just_below(numbers: np.ndarray) -> np.ndarray:
    return np.nextafter(numbers, np.float32(-np.inf))


def _pad(baseline: float, trees: Sequence[_Nodes], depth: int) -> Forest:
    """Complete each tree, level by level. A leaf above the bottom becomes a split with itself on both sides."""
    features, thresholds, values = [], [], []
    for tree in trees:
        levels = [np.array([0])]
        for _ in range(depth):
            nodes = levels[-1]
            levels.append(np.where(tree.low[nodes] < 0, nodes, [tree.low[nodes], tree.high[nodes]]).T.ravel())
        splits = np.concatenate(levels[:-1])
        features.append(np.maximum(tree.feature[splits], 0))
        thresholds.append(tree.threshold[splits])
        values.append(tree.value[levels[-1]])
    return make_forest(baseline, np.array(features), np.array(thresholds), np.array(values))
