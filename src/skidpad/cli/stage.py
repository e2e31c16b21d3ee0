"""`skidpad stage ...`: what `dvc.yaml` calls. Each reads `params.yaml` and hands its stage what it needs."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from skidpad.cli import output

if TYPE_CHECKING:
    from skidpad.study.params import Study

app = typer.Typer(help="The stages that `dvc repro` runs.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def plan_tires() -> None:
    """Record what the tire stages depend on."""
    from skidpad.study import plans

    plans.plan_tires(_study())


@app.command()
def tire_data() -> None:
    """Draw the tire data."""
    from skidpad.study.stages import tire_data

    tire_data.run(_study().tires.data)


@app.command()
def tire_model() -> None:
    """Fit the tire model."""
    from skidpad.study.stages import tire_model

    tire_model.run(_study().tires.model)


@app.command()
def plan() -> None:
    """Record what each experiment's stages depend on."""
    from skidpad.study import plans

    plans.plan_experiments(_study())


@app.command()
def gate(experiment: str) -> None:
    """Gate an experiment."""
    from skidpad.study.stages import gate

    study = _study()
    tasks = {variant.name: variant.task for variant in study.variants(experiment)}
    passed = gate.run(experiment, tasks, study.gate.episodes, study.gate.seed)
    raise typer.Exit(0 if passed or study.experiments[experiment].gate == "record" else 1)


@app.command()
def train(experiment: str) -> None:
    """Train an experiment's seeds."""
    from skidpad.study.stages import train

    train.run(experiment, {variant.name: variant.runs for variant in _study().variants(experiment)})


@app.command()
def evaluate(experiment: str) -> None:
    """Evaluate an experiment's policies."""
    from skidpad.study.stages import evaluate

    study = _study()
    conditions = {variant.name: variant.conditions for variant in study.variants(experiment)}
    evaluate.run(experiment, conditions, study.seeds, study.evaluation.seed)


@app.command()
def freeze() -> None:
    """Freeze the results as evidence, and verify it."""
    from skidpad.study.evidence import faults
    from skidpad.study.stages import freeze

    study = _study()
    folder = freeze.run(study.grids(), study.model_dump()["comparisons"])
    found = faults(folder)
    print(output.verification({str(folder): found}))
    raise typer.Exit(1 if found else 0)


@app.command()
def publish(folder: Path) -> None:
    """Copy the tire model and each experiment's first seed to a folder of published models."""
    from skidpad.study.stages import publish

    publish.run(_study().grids(), folder)


def _study() -> "Study":
    from skidpad.study.params import read_study

    return read_study()
