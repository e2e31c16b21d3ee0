"""Python's garbage collector, in a process of our own."""

import atexit
import gc


def collect_seldom() -> None:
    """Imports and compiling make millions of objects that live on; looking through them slows each start."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
