"""The `skidpad` command. Each command imports what it needs when it runs, so that the rest start quickly."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Argument, Option

from skidpad.cli import deploying, learning, output, seeing, stage, studies
from skidpad.cli.options import Episodes, Json, Out, Overrides, PolicySource, Seed, TaskId, env_overrides
from skidpad.common import own_tasks
from skidpad.common.errors import InputError, unknown
from skidpad.common.garbage import collect_seldom
from skidpad.tasks.registry import TASKS, task_class, task_ids

if TYPE_CHECKING:
    from skidpad.tasks.task import Task

app = typer.Typer(
    help="Train vehicles by reinforcement learning. Exit codes: 0 fine, 1 a check failed, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(learning.app)
app.add_typer(seeing.app)
app.add_typer(studies.app)
app.add_typer(deploying.app)
app.add_typer(stage.app, name="stage")


@app.command()
def tasks(json: Json = False) -> None:
    """List the tasks."""
    output.show([_describe(name) for name in task_ids()], json, output.tasks)


@app.command()
def robots(
    robot: Annotated[str | None, Argument(help="One robot, to see each of its figures and their sources.")] = None,
    json: Json = False,
) -> None:
    """List the robots."""
    from skidpad.vehicles.catalogue import catalogue

    listed = [
        {"id": name, "tasks": [task for task, entry in TASKS.items() if name in entry.robots]} | each._asdict()
        for name, each in catalogue().items()
        if robot in (None, name)
    ]
    if not listed:
        raise unknown("robot", robot, catalogue())
    output.show(listed, json, output.figures if robot else output.robots)


@app.command()
def new(name: str, template: Annotated[str, Option(help="The family to start from.")] = "aerial") -> None:
    """Write a task of your own, as tasks/NAME.py."""
    from skidpad.study.new_task import new_task

    print(f"Wrote {new_task(name, template)}. From this folder, try `skidpad gate {name}`.")


@app.command()
def trim(
    robot: Annotated[str | None, Argument(help="A wing, or a file of one; by default, every preset.")] = None,
    airspeed: Annotated[float | None, Option(help="In m/s; by default, the cruise speed.")] = None,
    climb: Annotated[float, Option(help="In m/s.")] = 0.0,
    json: Json = False,
) -> None:
    """Solve for a wing's steady flight."""
    from skidpad.tasks.registry import FIXED_WINGS, make_task
    from skidpad.vehicles.trim import solve_trim

    rows = []
    for name in [robot] if robot else FIXED_WINGS:
        wing = make_task("fw_cruise", {"robot": name}).vehicle
        speed = wing.cruise_speed if airspeed is None else airspeed
        alpha, elevator, throttle = solve_trim(wing, speed, climb)
        rows.append(
            {"id": name, "airspeed": speed, "climb": climb, "alpha": alpha, "elevator": elevator, "throttle": throttle}
        )
    output.show(rows, json, output.trims)


@app.command()
def gate(
    task: TaskId, overrides: Overrides = None, episodes: Episodes = 200, seed: Seed = 0, json: Json = False
) -> None:
    """Prove a task reachable with its scripted controller."""
    from skidpad.study.gate import run_gate
    from skidpad.tasks.registry import make_task

    result = run_gate(make_task(task, env_overrides(overrides)), episodes, seed)
    output.show(result, json, output.gate)
    raise typer.Exit(0 if result["passed"] else 1)


@app.command("eval")
def evaluate(
    task: TaskId,
    policy: PolicySource,
    overrides: Overrides = None,
    baseline: Annotated[str | None, Option(help="A second policy, to compare on the same episodes.")] = None,
    episodes: Episodes = 200,
    seed: Seed = 0,
    trajectories: Annotated[bool, Option("--trajectories", help="Save every step as Parquet.")] = False,
    video: Annotated[bool, Option("--video", help="Save a video of the first episode's first 30 s.")] = False,
    sweep: Annotated[
        str | None, Option(help="Also plot success against a setting, such as env.randomise.mass=0,0.2,0.4.")
    ] = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Score a policy on episodes that it has not seen, and write a report."""
    from skidpad.study import evaluation
    from skidpad.study.controllers import controller_for, environment_and_controller
    from skidpad.study.report import REPORT, write_report
    from skidpad.study.robustness import parse_sweep

    played, controller = environment_and_controller(task, policy, env_overrides(overrides))
    other = controller_for(played, baseline) if baseline else None
    swept = parse_sweep(sweep, played, controller, other) if sweep is not None else None
    film = None
    if video:
        from skidpad.study.viewing import first_episode_film

        film = first_episode_film(cast("Task", played), controller, seed)
    result = evaluation.evaluate(
        played, controller, episodes, seed, other, trajectories, out, write_report, swept, film
    )
    output.show(
        result.summary | {"run": str(result.folder), "report": str(result.folder / REPORT)}, json, output.evaluation
    )


@app.command()
def bench(
    task: TaskId,
    overrides: Overrides = None,
    envs: Annotated[int, Option(min=1, help="In the vector environment.")] = 4096,
    threads: Annotated[int | None, Option(min=1, help="By default, every core.")] = None,
    seconds: Annotated[float, Option(min=0.1, max=3600, help="To spend on timing.")] = 3.0,
    json: Json = False,
) -> None:
    """Time a task on this machine, singly and in a batch, under random actions."""
    from skidpad.study.bench import bench
    from skidpad.tasks.registry import make_task

    output.show(bench(make_task(task, env_overrides(overrides)), envs, threads, seconds), json, output.speed)


def _describe(name: str) -> dict[str, Any]:
    if name in TASKS:
        return {"id": name, "robots": list(TASKS[name].robots), "summary": TASKS[name].summary}
    try:
        own = task_class(name)
    except InputError as error:
        return {"id": name, "robots": [], "summary": f"(broken) {error}"}
    summary = (sys.modules[own.__module__].__doc__ or "").partition("\n")[0]
    return {"id": name, "robots": list(own.robots), "summary": summary}


def main() -> None:
    collect_seldom()
    try:
        app()
    except Exception as error:
        problem = error if isinstance(error, InputError | OSError) else own_tasks.mistake(error)
        if problem is None:
            raise
        print(f"error: {problem}", file=sys.stderr)
        sys.exit(2)
