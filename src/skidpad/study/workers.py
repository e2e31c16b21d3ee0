"""Runs jobs side by side, within the available cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import TypeVar

from skidpad.common.cores import available_cores

A = TypeVar("A")
R = TypeVar("R")


def side_by_side(function: Callable[[A], R], jobs: Sequence[A], threads: int = 1) -> list[R]:
    """`map`, over jobs that each use `threads` threads. If one fails, the others are stopped."""
    workers = min(len(jobs), available_cores() // threads)
    if workers <= 1:
        return [function(job) for job in jobs]
    others = set(multiprocessing.active_children())
    # Spawned, because a fork after numba's threads have started can abort or hang.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        futures = [pool.submit(_work, function, job) for job in jobs]
        try:
            for future in as_completed(futures):
                future.result()
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise
    return [future.result() for future in futures]


def _work(function: Callable[[A], R], job: A) -> R:
    try:
        return function(job)
    except KeyboardInterrupt:
        os._exit(130)  # or the pool would hand this worker its next job


def _follow_parent() -> None:
    """End with the parent, however it ends. Ctrl-C comes through the parent too, so that it comes once."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
