"""Writes plans from memory when nothing that they came from has changed, which spares importing the tasks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from skidpad.common import own_tasks
from skidpad.common.files import data_hash, file_hash, read_json, write_json
from skidpad.study.folder import PARAMS, PLANS

Planned = tuple[dict[str, Any], list[Path]]  # each plan by its path under `PLANS`, and the files that they read


def write_plans(stage: str, plan: Callable[[], Planned]) -> None:
    path = PLANS / f".{stage}.json"
    memory = read_json(path) if path.is_file() else None
    if not memory or memory["key"] != _key(memory["inputs"]):
        sources, (plans, read) = _key([]), plan()
        inputs = sorted(set(map(str, read)))
        # An edit while planning leaves a key that nothing matches.
        memory = {"key": _key(inputs) if sources == _key([]) else None, "inputs": inputs, "plans": plans}
        write_json(path, memory, indent=None)
    for name, each in memory["plans"].items():
        write_json(PLANS / name, each)


def _key(inputs: list[str]) -> str:
    code = [*Path(__file__).parents[1].rglob("*.py"), *own_tasks.folder().glob("*.py")]
    return data_hash({str(path): path.is_file() and file_hash(path) for path in (PARAMS, *code, *map(Path, inputs))})
