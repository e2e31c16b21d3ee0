"""Stands in for training, in an experiment that names a finished policy."""

from skidpad.common.files import write, write_json
from skidpad.policy.policy import Policy
from skidpad.study.folder import TRAINED


def run(experiment: str, policies: dict[str, Policy]) -> None:
    for name, policy in policies.items():
        target = TRAINED / experiment / name
        policy.save(target / f"seed-{policy.header['config']['seed']}.safetensors")
        write(target / "curves.csv", "step,return,success,seed\n")
        write_json(target / "runs.json", {})
