"""Gates each variant of an experiment."""

from typing import Any

from skidpad.common.files import write_json
from skidpad.common.text import verdict
from skidpad.envs.catalogue import Environment
from skidpad.study.folder import GATES
from skidpad.study.gate import run_gate
from skidpad.tasks.task import Task


def run(experiment: str, tasks: dict[str, Environment], episodes: int, seed: int) -> bool:
    """Returns whether none failed. An outside environment has no reference, so its gate is absent."""
    results: dict[str, dict[str, Any]] = {
        name: run_gate(task, episodes, seed) if isinstance(task, Task) else {"task": task.id, "passed": None}
        for name, task in tasks.items()
    }
    for name, result in results.items():
        print(f"{name}: the gate {'is ' * (result['passed'] is None)}{verdict(result)}")
    write_json(GATES / f"{experiment}.json", results)
    return all(result["passed"] is not False for result in results.values())
