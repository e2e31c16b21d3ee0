"""The commands that show a task."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from skidpad.cli import output
from skidpad.cli.options import Episodes, Json, Overrides, PolicySource, Seed, TaskId, env_overrides

app = typer.Typer()

Picture = Annotated[Path, Option(help="The picture to write: a PNG or a PDF.")]


@app.command()
def watch(
    task: TaskId,
    policy: PolicySource,
    overrides: Overrides = None,
    video: Annotated[Path | None, Option(help="Write a GIF or an MP4, and open no window.")] = None,
    episodes: Episodes = 1,
    seconds: Annotated[float | None, Option(min=0, help="Cut each episode of a video short.")] = None,
    seed: Seed = 0,
) -> None:
    """Watch a policy play, with its reward term by term."""
    from skidpad.study import viewing
    from skidpad.study.controllers import task_and_controller
    from skidpad.study.session import Session

    session = Session(*task_and_controller(task, policy, env_overrides(overrides)), seed)
    if video:
        viewing.film(session, episodes, seconds, video)
        print(f"Wrote {video}.")
    else:
        viewing.show(session, episodes, by_hand=False)


@app.command()
def teleop(task: TaskId, overrides: Overrides = None, seed: Seed = 0) -> None:
    """Take the controls, with the keyboard or a gamepad."""
    from skidpad.study import viewing
    from skidpad.study.session import Session
    from skidpad.tasks.registry import make_task

    viewing.show(Session(make_task(task, env_overrides(overrides)), "idle", seed), None, by_hand=True)


@app.command()
def preview(
    task: TaskId,
    overrides: Overrides = None,
    episodes: Annotated[int, Option(min=1, max=36, help="How many to draw.")] = 6,
    seed: Seed = 0,
    out: Picture = Path("preview.png"),
) -> None:
    """Draw the ground of several episodes: for a race, the circuits with their pit zones."""
    from skidpad.study import pictures, plotting
    from skidpad.tasks.registry import make_task

    plotting.check_figure_path(out)
    pictures.preview(make_task(task, env_overrides(overrides)), episodes, seed, out)
    print(f"Wrote {out}.")


@app.command()
def mission(
    task: TaskId,
    overrides: Overrides = None,
    seed: Seed = 0,
    slot: Annotated[
        int, Option("--env", min=0, max=2**32, help="The environment; for `eval`, the episode's number.")
    ] = 0,
    episode: Annotated[int, Option(min=0, max=2**32, help="How many that environment had played before.")] = 0,
    purpose: Annotated[str, Option(help="training (as from Python), selection, evaluation or gate.")] = "training",
) -> None:
    """Print the manifest of a landscaping mission, as JSON."""
    from skidpad.study.missions import mission_manifest
    from skidpad.tasks.registry import make_task

    output.show(mission_manifest(make_task(task, env_overrides(overrides)), seed, slot, episode, purpose), True, str)


@app.command()
def frames(
    task: TaskId,
    overrides: Overrides = None,
    policy: PolicySource = "reference",
    step: Annotated[int, Option(min=0, help="How far into the episode.")] = 150,
    seed: Seed = 0,
    out: Picture = Path("frames.png"),
) -> None:
    """Draw the stacked frames that an agent sees."""
    from skidpad.study import pictures, plotting
    from skidpad.study.controllers import task_and_controller

    plotting.check_figure_path(out)
    pictures.seen_frames(*task_and_controller(task, policy, env_overrides(overrides)), step, seed, out)
    print(f"Wrote {out}.")


@app.command()
def strategy(
    overrides: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as env.laps=8.")] = None,
    policy: PolicySource = "reference",
    stops: Annotated[int, Option(min=0, max=100, help="The most stops in a plan.")] = 3,
    top: Annotated[int, Option(min=1, max=100, help="How many plans to show.")] = 12,
    episodes: Annotated[int, Option(min=1, max=4096, help="Races for each plan, on random circuits.")] = 8,
    seed: Seed = 0,
    out: Picture = Path("strategy.png"),
    json: Json = False,
) -> None:
    """Rank pitwall's stop plans and compounds for a circuit and race length, with a stint chart."""
    from skidpad.study import pictures, plotting
    from skidpad.study.controllers import task_and_controller
    from skidpad.study.strategy import rank_plans, shortlist
    from skidpad.tasks.racing.pitwall import Pitwall
    from skidpad.tires.features import COMPOUNDS

    plotting.check_figure_path(out)
    env = env_overrides([each for each in overrides or [] if each != "pitwall"])
    task, driver = task_and_controller("pitwall", policy, env)
    assert isinstance(task, Pitwall)
    ranked = rank_plans(task, driver, [task.compound] if "compound" in env else COMPOUNDS, stops, episodes, seed)
    shown = shortlist(ranked, top)
    pictures.stint_chart(shown, out)
    output.show({"plans": ranked, "chart": str(out)}, json, lambda _: f"{output.strategy(shown)}\n\nWrote {out}.")
