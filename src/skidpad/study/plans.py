"""Writes down what each stage of a study depends on: its resolved settings, input files and code.

DVC compares these files. So a stage is stale when what it really uses has changed, and only then.
"""

from skidpad.common.files import write_json
from skidpad.common.sources import code_hash
from skidpad.study.folder import PLANS
from skidpad.study.params import Study


def plan_tires(study: Study) -> None:
    for stage, settings in {"tire_data": study.tires.data, "tire_model": study.tires.model}.items():
        write_json(PLANS / f"{stage}.json", {"settings": settings.identity(), "code": _code(stage)})


def plan_experiments(study: Study) -> None:
    grids = study.grids()
    folder = PLANS / "experiments"
    for name, variants in grids.items():
        settings = {
            "gate": [
                study.gate.identity(),
                study.experiments[name].gate,
                {v.name: v.task.identity() for v in variants},
            ],
            "train": {v.name: [v.label, [phase.identity() for phases in v.runs for phase in phases]] for v in variants},
            "evaluate": [
                study.evaluation.seed,
                {v.name: {key: [task.identity(), n] for key, (task, n) in v.conditions.items()} for v in variants},
            ],
        }
        for stage, each in settings.items():
            write_json(
                folder / name / f"{stage}.json", {"settings": each, "code": _code(stage, variants[0].task.__module__)}
            )
    write_json(
        folder / "freeze.json", {"settings": [list(grids), study.model_dump()["comparisons"]], "code": _code("freeze")}
    )


def _code(stage: str, *modules: str) -> str:
    return code_hash(f"skidpad.study.stages.{stage}", *modules)
