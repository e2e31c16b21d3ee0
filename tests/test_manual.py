"""The manual and the notebooks keep up with the product."""

import json
import re
import runpy

import matplotlib
import pytest
from helpers import ROOT

from skidpad.cli.main import app
from skidpad.tasks.registry import TASKS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_the_generated_pages_are_current():
    for page, text in runpy.run_path(ROOT / "docs/generate.py")["PAGES"].items():
        assert text_of(ROOT / "docs" / page) == text(), "run docs/generate.py"


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                anchor
            )


def test_every_command_is_in_the_manual():
    manual = "".join(map(text_of, PAGES))
    groups = [app, *(each.typer_instance for each in app.registered_groups if each.name != "stage")]
    names = [each.name or each.callback.__name__ for group in groups for each in group.registered_commands]
    assert len(names) > 20 and [name for name in names if f"skidpad {name}" not in manual] == []


def test_the_benchmark_has_every_task():
    assert set(re.findall(r"task: (\w+)", text_of(ROOT / "pipelines/benchmark/params.yaml"))) == set(TASKS)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("tire_model", "min(scores.values()) > 0.98"),
        ("pit_strategy", "best.stops[3] == 0 and best.stops[12] > 0"),
        ("comparing_runs", "table.loc['ppo', 'return'] > table.loc['slow', 'return']"),
    ],
)
def test_a_notebook_runs_and_shows_what_it_says(name, claim):
    matplotlib.use("agg")
    names = {}
    for cell in json.loads(text_of(ROOT / "notebooks" / f"{name}.ipynb"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert eval(claim, names)
