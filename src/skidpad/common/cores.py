"""How much of the machine to use."""

import os

from skidpad.common.errors import InputError


def available_cores() -> int:
    """The cores that this process may run on, capped by `SKIDPAD_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("SKIDPAD_THREADS") or str(cores)
    if not limit.isdecimal() or int(limit) < 1:
        raise InputError(f"SKIDPAD_THREADS must be a whole number from 1 up, not '{limit}'")
    return min(cores, int(limit))
