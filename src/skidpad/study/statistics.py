"""Summaries of scores, with seeded bootstrap intervals at 95%."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 2000


def interquartile_mean(scores: np.ndarray) -> float:
    """The mean of the middle half (Agarwal et al., 2021)."""
    cut = scores.size // 4
    return float(np.sort(scores, axis=None)[cut : scores.size - cut].mean())


def over_seeds(scores: np.ndarray) -> dict[str, Any]:
    """Summarise scores of shape (seeds, episodes).

    The bootstrap draws seeds, and then episodes within each drawn seed as its stratum, so the
    interval reflects the luck of training as well as that of the episodes.
    """
    resampled = [interquartile_mean(scores[picks]) for picks in _resamples(*scores.shape)]
    return spread(scores.mean(axis=1)) | {"iqm": interquartile_mean(scores), "iqm_interval": _interval(resampled)}


def spread(per_seed: ArrayLike) -> dict[str, Any]:
    """Mean and sample standard deviation; None where there are too few values for one."""
    values = np.asarray(per_seed, float)
    return {
        "mean": float(values.mean()) if len(values) else None,
        "std": float(values.std(ddof=1)) if len(values) > 1 else None,
    }


def share_interval(successes: int, trials: int) -> list[float]:
    """Wilson's, which a bootstrap cannot stand in for when every trial succeeds."""
    from scipy.stats import binomtest

    return [float(bound) for bound in binomtest(successes, trials).proportion_ci(method="wilson")]


def share_over_seeds(successes: np.ndarray) -> list[float]:
    """For shape (seeds, episodes): the bootstrap's interval, widened to Wilson's for one seed's episodes."""
    episodes = successes.shape[1]
    drawn = _interval([successes[picks].mean() for picks in _resamples(*successes.shape)])
    low, high = share_interval(round(successes.mean() * episodes), episodes)
    return [min(low, drawn[0]), max(high, drawn[1])]


def paired_difference(ours: ArrayLike, theirs: ArrayLike) -> dict[str, Any] | None:
    gaps, random = np.asarray(ours, float) - np.asarray(theirs, float), np.random.default_rng(0)
    if not len(gaps):
        return None
    means = [random.choice(gaps, len(gaps)).mean() for _ in range(_RESAMPLES)]
    return {"mean": float(gaps.mean()), "interval": _interval(means), "pairs": len(gaps)}


def relative_difference(ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    """The gap between two means, as a share of the second. Scores are (seeds, episodes); NaN drops its pair."""
    paired = np.isfinite(ours) & np.isfinite(theirs)
    gaps, sizes = np.where(paired, ours - theirs, 0), np.where(paired, np.abs(theirs), 0)
    if not sizes.any():
        return {"pairs": 0, "played": paired.size}
    resampled = [gaps[picks].sum() / sizes[picks].sum() for picks in _resamples(*ours.shape) if sizes[picks].any()]
    mean = float(gaps.sum() / sizes.sum())
    return {"pairs": int(paired.sum()), "played": paired.size, "mean": mean, "interval": _interval(resampled)}


def probability_of_improvement(ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    """That a seed of ours scores above a seed of theirs, with a tie as a half (Agarwal et al., 2021)."""
    wins, random = 0.5 + 0.5 * np.sign(ours[:, None] - theirs), np.random.default_rng(0)
    resampled = [wins[np.ix_(*(random.integers(n, size=n) for n in wins.shape))].mean() for _ in range(_RESAMPLES)]
    return {"probability": float(wins.mean()), "interval": _interval(resampled)}


def _resamples(seeds: int, episodes: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    random = np.random.default_rng(0)
    for _ in range(_RESAMPLES):
        yield random.integers(seeds, size=(seeds, 1)), random.integers(episodes, size=(seeds, episodes))


def _interval(resampled: ArrayLike) -> list[float]:
    return np.percentile(np.asarray(resampled), [2.5, 97.5]).tolist()
