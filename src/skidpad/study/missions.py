"""Draws a landscaping mission again from the numbers that name it."""

from typing import Any

from skidpad.common.errors import InputError, unknown
from skidpad.engine.random import EPISODE, Purpose
from skidpad.tasks.landscaping.site import LandscapingTask
from skidpad.tasks.task import Task


def mission_manifest(task: Task, seed: int, slot: int, episode: int, purpose: str) -> dict[str, Any]:
    """What it was drawn from is given beside the manifest's hash, and is no part of it."""
    purposes = {each.name.lower(): each for each in Purpose}
    if not isinstance(task, LandscapingTask):
        raise InputError(f"{task.id} has no missions; the terrain_landscaping tasks do")
    if purpose not in purposes:
        raise unknown("purpose", purpose, purposes)
    batch = task.batch(1)
    batch.seed(seed, purposes[purpose], slot)
    batch.job.streams[:, EPISODE] = episode
    batch.restart(batch.outputs())
    drawn_from = {"seed": seed, "env": slot, "episode": episode, "purpose": purpose}
    return task.manifest(batch.job.params, 0) | {"drawn_from": drawn_from}
