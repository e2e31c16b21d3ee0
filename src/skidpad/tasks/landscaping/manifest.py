"""A mission's manifest: plain data that says exactly what a bed is and what it is to become, with hashes."""

import hashlib
import json
from typing import Any

import numpy as np

from skidpad.policy.surveyor import LEAVES
from skidpad.vehicles.dozer import Action
from skidpad.worlds import soil

_GRID = {"cells": 146, "cell_m": 0.05, "lower_edge_m": -3.65, "axis_0": "x", "work_area_cells": soil.CELLS}


def manifest(
    task_id: str, graded: range, bed: np.ndarray, target: np.ndarray, described: dict[str, Any]
) -> dict[str, Any]:
    """`bed` and `target` are grids. `described` has the task's own account of its `target` and `reset_layout`."""
    cells = {"grading_cells": [graded.start, graded.stop], "grading_cell_count": len(graded) ** 2}
    layout = described["reset_layout"]
    content = described | {
        "schema_version": 1,
        "task_id": task_id,
        "mission_frame": {"origin": "the middle of the bed's floor", "up": "+z"},
        "grid_geometry": _GRID,
        "surface_rule": "the height field at each cell's centre",
        "target": described["target"] | cells | {"target_map_sha256": _digest(_GRID, target)},
        "reset_layout": layout | {"reset_layout_sha256": _digest(layout, bed)},
        "success": {"tolerance_m": 0.02, "share_within": 0.9, "frames": 20},
        "io_schema_fingerprint": _digest([list(LEAVES.items()), Action._fields]),
    }
    return content | {"manifest_sha256": _digest(content)}


def _digest(content: Any, grid: np.ndarray | None = None) -> str:
    """Over sorted, compact JSON, and then any heights as little-endian float32."""
    heights = b"" if grid is None else soil.in_metres(grid).astype("<f4").tobytes()
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode() + heights).hexdigest()
