"""Figures as people read them."""


def percent(share: float | None, decimals: int = 1) -> str:
    """An outside environment may have no notion of success."""
    return "-" if share is None else f"{share:.{decimals}%}"


def short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "none" if value is None else str(value)
