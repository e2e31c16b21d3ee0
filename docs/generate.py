"""Writes tasks.md and robots.md from the registry; with --pictures, also draws their pictures and the animation.

python docs/generate.py [--pictures]
"""

import sys
from pathlib import Path

from PIL import Image

from skidpad.engine.trees import leaves
from skidpad.study.controllers import task_and_controller
from skidpad.study.markup import markdown
from skidpad.study.session import Session
from skidpad.tasks.registry import LEGGED, TASKS, make_task
from skidpad.vehicles.catalogue import catalogue
from skidpad.view.frames import draw

DOCS = Path(__file__).parent
GENERATED = "<!-- Written by docs/generate.py. Edit that, or the tasks, and run it again. -->\n"
GUIDES = {"racing": "Racing", "aerial": "Aircraft", "ground": "Rovers", "landscaping": "Landscaping"}
GUIDES |= {"orbital": "Spacecraft", "legged": "Legged"}
ANIMATED = {  # and how many times faster than life
    "pitwall": 1,
    "trajectory": 1,
    "formation_following": 3,
    "locomotion_velocity_tracking": 1,
    "terrain_landscaping_crater": 4,
    "landing": 3,
}


def tasks_page():
    index = [[f"[`{name}`](#{name})", entry.summary] for name, entry in TASKS.items()]
    parts = [
        GENERATED + "# Tasks\n",
        "Each picture shows the published policy. [Environments](environments.md) has the Python interfaces and what "
        "every task holds. A reward is the sum of its terms times their weights, which `env.reward.TERM=` changes.\n",
        "| Task | Goal |\n|---|---|\n" + "".join(f"| {link} | {goal} |\n" for link, goal in index),
    ]
    return "\n".join(parts + [section(name, entry) for name, entry in TASKS.items()])


def section(name, entry):
    task, family = make_task(name), "legged" if entry.robots[0] in LEGGED else entry.place.partition(".")[0]
    seen = "96 by 96 pixels" if task.frames else f"{len(task.observation_layout()):,} values"
    learner, defaults = next(iter(task.tuned().items()))
    others = f", or {len(entry.robots) - 1} more" * (len(entry.robots) > 1)
    return (
        f"## {name}\n\n![{name}](pictures/{name}.jpg)\n\n"
        f"{entry.summary}. [{GUIDES[family]}]({GUIDES[family].lower()}.md) has its rules and settings.\n\n"
        f"- Robot: `{task.robot}`{others}\n"
        f"- {1 / task.period:g} Hz, for up to {task.time_limit:g} s; it observes {seen}, "
        f"and has {len(leaves(task.fitted_rules().low))} actions\n"
        f"- Default learner: `{learner}`, for {defaults['steps']:,} steps\n"
        f"- Metrics: {', '.join(f'`{each}`' for each in task.metric_names())}\n\n"
        + markdown(["Term", *task.reward], [["Weight", *(f"{weight:g}" for weight in task.reward.values())]])
    )


def robots_page():
    rows = [
        [
            name,
            robot.family,
            sum(name in entry.robots for entry in TASKS.values()),
            "; ".join(dict.fromkeys(figure["source"] for figure in robot.figures.values())),
        ]
        for name, robot in catalogue().items()
    ]
    return (
        GENERATED + "# Robots\n\n`env.robot=NAME` picks one, and `skidpad robots NAME` lists its tasks and each of its "
        "figures, with that figure's source.\nYou can add [your own](own-tasks.md#a-robot-of-ones-own).\n\n"
        + markdown(["Robot", "Family", "Tasks", "Sources of its figures"], rows)
    )


def footage(name, seconds_apart):
    session = Session(*task_and_controller(name, "published", {}), seed=0)
    while True:
        yield Image.fromarray(draw(session.task.scene(session.batch.job.params, session.batch.state())))
        for _ in range(round(seconds_apart / session.task.period)):
            session.begin(session.episode + 1) if session.ending else session.advance()


def draw_pictures():
    for name in TASKS:
        frames = footage(name, 8.0 if "landscaping" in name or name == "landing" else 1.0)
        next(frames)
        next(frames).resize((400, 300), Image.LANCZOS).save(DOCS / "pictures" / f"{name}.jpg", quality=80)
    tiles, sheets = [footage(name, 0.08 * pace) for name, pace in ANIMATED.items()], []
    for _ in range(75):
        sheets.append(sheet := Image.new("RGB", (840, 396)))
        for i, frames in enumerate(tiles):
            sheet.paste(next(frames).resize((280, 198), Image.LANCZOS, (0, 0, 640, 452)), (i % 3 * 280, i // 3 * 198))
    palette = sheets[len(sheets) // 2].quantize(96, Image.Quantize.FASTOCTREE)
    first, *rest = (sheet.quantize(palette=palette, dither=Image.Dither.NONE) for sheet in sheets)
    first.save(DOCS / "pictures" / "agents.gif", save_all=True, append_images=rest, duration=80, loop=0)


PAGES = {"tasks.md": tasks_page, "robots.md": robots_page}

if __name__ == "__main__":
    for page, text in PAGES.items():
        (DOCS / page).write_text(text(), encoding="utf-8")
    if "--pictures" in sys.argv:
        draw_pictures()
