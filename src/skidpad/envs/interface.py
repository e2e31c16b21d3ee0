"""What Gymnasium's and SB3's interfaces share: spaces, frames, and the `info` of an ended episode."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Space

from skidpad.common.errors import unknown
from skidpad.engine.batch import Batch
from skidpad.engine.pixels import PixelBatch
from skidpad.engine.step import Outputs
from skidpad.engine.trees import leaves
from skidpad.tasks.task import Task

RENDER_MODES = ["rgb_array"]


def observation_space(batch: Batch) -> Space[Any]:
    largest = np.finfo(np.float32).max  # always finite
    if not isinstance(batch, PixelBatch):
        return Box(-largest, largest, (len(batch.layout.observation_names),), np.float32)
    image, gauges = Box(0, 255, batch.image_shape, np.uint8), batch.film.gauges.shape[1]
    return Dict(image=image, state=Box(-largest, largest, (gauges,), np.float32)) if gauges else image


def of_slot(observations: Any, slot: int) -> Any:
    """A copy of one slot's observation."""
    if isinstance(observations, dict):
        return {key: value[slot].copy() for key, value in observations.items()}
    return observations[slot].copy()


def action_space(batch: Batch) -> Box:
    return Box(np.array(leaves(batch.rules.low), np.float32), np.array(leaves(batch.rules.high), np.float32))


def render_metadata(task: Task, render_mode: str | None) -> dict[str, Any]:
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise unknown("render mode", render_mode, RENDER_MODES)
    return {"render_modes": RENDER_MODES, "render_fps": round(1 / task.period)}


def frame(task: Task, batch: Batch, slot: int) -> np.ndarray:
    from skidpad.view.frames import draw

    return draw(task.scene(batch.job.params, batch.state(slot)))


def step_info(batch: Batch, slot: int) -> dict[str, Any]:
    return {name: float(values[slot]) for name, values in batch.shown().items()} if batch.rules.shown else {}


def episode_info(batch: Batch, out: Outputs, slot: int) -> dict[str, Any]:
    return {
        "is_success": bool(out.succeeded[slot]),
        "reason": str(batch.reasons(out)[slot]),
        **dict(zip(batch.layout.summary_names, out.summary[:, slot].tolist(), strict=True)),
    }
