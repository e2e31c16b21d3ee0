"""What a result was made with."""

import platform
from functools import cache
from importlib.metadata import version

_PACKAGES = ("skidpad", "numpy", "numba", "gymnasium", "torch", "stable-baselines3", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
