"""Adds the learnability gate to an experiment's gates."""

from skidpad.common.files import read_json, write_json
from skidpad.study.canary import outcome, run_canary
from skidpad.study.config import RunConfig
from skidpad.study.folder import GATES


def run(experiment: str, canaries: dict[str, RunConfig], episodes: int, seed: int) -> bool:
    """Returns whether all passed."""
    gates = read_json(GATES / f"{experiment}.json")
    for name, config in canaries.items():
        gates[name]["canary"] = result = run_canary(config, episodes, seed)
        print(f"{name}: the learnability gate {outcome(result)}")
    write_json(GATES / f"{experiment}.json", gates)
    return all(gates[name]["canary"]["passed"] for name in canaries)
