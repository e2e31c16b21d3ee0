"""Races one driver under many stop plans and compounds, and ranks them."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, product
from typing import Any

import numpy as np

from skidpad.common.errors import InputError
from skidpad.engine.random import Purpose, streams
from skidpad.study.rollouts import Controller, play_seeded, summarise
from skidpad.tasks.racing.pitwall import Pitwall

MAX_RACES = 100_000
_ALL_PLANS_UP_TO = 60  # for one number of stops
_SLOTS = 4096


def rank_plans(
    task: Pitwall, driver: Controller, compounds: Sequence[str], most_stops: int, episodes: int, seed: int
) -> list[dict[str, Any]]:
    """Every plan races the same episodes. The most reliable come first, and of those the quickest."""
    plans = [plan for stops in range(min(most_stops, task.laps - 1) + 1) for plan in stop_plans(task.laps, stops)]
    episodes = episodes if task.circuit is None else 1  # on one circuit, every race is the same
    if len(plans) * episodes * len(compounds) > MAX_RACES:
        raise InputError(f"that is over {MAX_RACES:,} races; ask for fewer stops or episodes")
    ranked, at_once = [], max(1, _SLOTS // episodes)
    for compound, first in product(compounds, range(0, len(plans), at_once)):
        planned = task.model_copy(update={"compound": compound, "stop_plan": "none"})
        some = plans[first : first + at_once]
        batch = planned.batch(len(some) * episodes, threads=1)
        batch.job.streams[:] = streams(seed, Purpose.SELECTION, np.tile(np.arange(episodes), len(some)))
        for i, plan in enumerate(some):
            batch.job.params.pit.plans[i * episodes : (i + 1) * episodes, list(plan)] = True
        races = play_seeded(batch, driver, seed)
        for i, plan in enumerate(some):
            summary = summarise(planned, races[i * episodes : (i + 1) * episodes])
            described = {
                "compound": compound,
                "stop_plan": "+".join(map(str, plan)) or "none",
                "stints": stints(task.laps, plan),
            }
            ranked.append(described | {"finished": summary["success_rate"]} | summary["metrics"])
    return sorted(ranked, key=lambda row: (-row["finished"], row["race_time"] or 0))


def stop_plans(laps: int, stops: int) -> Iterator[tuple[int, ...]]:
    """Every choice of laps to stop after; where those are many, the even split and its neighbours."""
    if math.comb(laps - 1, stops) <= _ALL_PLANS_UP_TO:
        yield from combinations(range(1, laps), stops)
        return
    even = [round(laps * (i + 1) / (stops + 1)) for i in range(stops)]
    for shifts in product((-1, 0, 1), repeat=stops) if stops <= 3 else [(0,) * stops]:
        plan = tuple(lap + shift for lap, shift in zip(even, shifts, strict=True))
        if min(stints(laps, plan)) > 0:
            yield plan


def stints(laps: int, plan: Sequence[int]) -> list[int]:
    return [end - start for start, end in pairwise([0, *plan, laps])]


def shortlist(ranked: list[dict[str, Any]], top: int) -> list[dict[str, Any]]:
    """The best plan for each compound and number of stops, in rank order; the rest differ from these by little."""
    best: dict[tuple[str, int], dict[str, Any]] = {}
    for plan in ranked:
        best.setdefault((plan["compound"], len(plan["stints"])), plan)
    return list(best.values())[:top]
