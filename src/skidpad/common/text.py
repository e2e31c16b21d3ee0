"""Figures as people read them."""

from collections.abc import Mapping, Sequence
from typing import Any


def percent(share: float | None, decimals: int = 1) -> str:
    """An outside environment may have no notion of success."""
    return "-" if share is None else f"{share:.{decimals}%}"


def short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "none" if value is None else str(value)


def with_interval(value: float, interval: Sequence[float], style: str) -> str:
    return f"{value:{style}} [{interval[0]:{style}}, {interval[1]:{style}}]"


def verdict(gate: Mapping[str, Any]) -> str:
    return {True: "passed", None: "absent"}.get(gate["passed"]) or "failed: " + "; ".join(gate["failures"])
