"""Gates each variant of an experiment."""

from skidpad.common.files import write_json
from skidpad.study.folder import GATES
from skidpad.study.gate import run_gate
from skidpad.tasks.task import Task


def run(experiment: str, tasks: dict[str, Task], episodes: int, seed: int) -> bool:
    """Returns whether all passed."""
    results = {name: run_gate(task, episodes, seed) for name, task in tasks.items()}
    for name, result in results.items():
        print(f"{name}: the gate {'passed' if result['passed'] else 'failed: ' + '; '.join(result['failures'])}")
    write_json(GATES / f"{experiment}.json", results)
    return all(result["passed"] for result in results.values())
