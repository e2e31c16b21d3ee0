"""Plays episodes of an outside environment, on all cores. Episode i is `reset(seed=seed + i)`."""

from functools import partial
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from skidpad.common.cores import available_cores
from skidpad.envs.outside import Outside
from skidpad.study.rollouts import Controller
from skidpad.study.workers import side_by_side

_EPISODES_PER_WORKER = 8  # at least, since a worker takes seconds to start


def play_outside(outside: Outside, controller: Controller, episodes: int, seed: int) -> pd.DataFrame:
    workers = max(1, min(available_cores(), episodes // _EPISODES_PER_WORKER))
    shares = [range(first, episodes, workers) for first in range(workers)]
    played = side_by_side(partial(_play_share, outside, controller, seed), shares)
    return pd.DataFrame([row for rows in played for row in rows]).sort_values("episode", ignore_index=True)


def _play_share(outside: Outside, controller: Controller, seed: int, episodes: range) -> list[dict[str, Any]]:
    console = Console(stderr=True)
    shown = track(
        episodes, outside.id, console=console, transient=True, disable=episodes.start > 0 or not console.is_terminal
    )
    with outside.make() as env, threadpool_limits(1):
        rows = [{"episode": i} | outside.episode(env, controller, seed + i) for i in shown]
    return rows
