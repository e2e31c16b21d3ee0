"""Runs a sweep, and keeps its trials and result with the study's."""

from pathlib import Path
from typing import Any

from skidpad.common.files import copy
from skidpad.study.folder import SWEEP_RESULT, TRIALS
from skidpad.study.params import Search
from skidpad.study.sweep import Subject, sweep


def run(subject: Subject, search: Search, target: Path | None, scheduler: str | None) -> dict[str, Any]:
    """Returns the winning settings."""
    folder, result = sweep(subject, search.trials, search.confirmations, search.seed, scheduler=scheduler)
    if target:
        for name in (TRIALS, SWEEP_RESULT):
            copy(folder / name, target / name)
    print(f"{subject.name}: the best {result['measure']} is {result['best']['score']:.5g}; see {folder}")
    return result["best"]["point"]
