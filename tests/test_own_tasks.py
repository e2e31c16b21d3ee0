"""A task of one's own, from one's own folder."""

import json
import re
from pathlib import Path

import pytest
from helpers import ROOT, TINY, edit, run, run_json, run_python

TASK = Path("tasks/circle.py")


@pytest.fixture
def circle():
    run("skidpad", "new", "circle", "--template", "aerial")


def line_of(text):
    return next(i for i, line in enumerate(TASK.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("template", ["ground", "orbital"])
def test_the_other_templates_pass_their_gates_as_tasks_of_ones_own(template):
    run("skidpad", "new", "mine", "--template", template)
    assert run_json("gate", "mine", "--episodes", 64)["passed"]


def test_a_new_task_is_listed_gates_trains_and_renders(circle):
    Path("tasks/chores.py").write_text("raise SystemExit('not a Skidpad task, so never run')")
    assert run_json("tasks")[-1] | {"summary": ""} == {
        "id": "circle",
        "robots": ["ingenuity", "crazyflie"],
        "summary": "",
    }
    assert run_json("gate", "circle")["passed"]
    folder = run_json("train", "circle", *TINY, "steps=512")["run"]
    run("skidpad", "watch", "circle", "--policy", folder, "--video", "circle.gif", "--seconds", 0.2)
    assert (
        run_python("import gymnasium, skidpad; print(gymnasium.make_vec('skidpad/circle-v0', 9).reset()[0].shape)")
        == "(9, 25)"
    )
    assert "already exists" in run("skidpad", "new", "circle", expect=2).stderr


def test_the_guides_example_passes_its_gate_and_can_be_learned():
    guide = (ROOT / "docs/own-tasks.md").read_text(encoding="utf-8")
    TASK.parent.mkdir()
    TASK.write_text(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1], encoding="utf-8")
    assert run_json("gate", "circle")["passed"]
    assert run_json("train", "circle", "evaluations=2")["best"]["success_rate"] >= 0.9


def test_it_joins_a_study_and_an_edit_makes_only_its_own_stages_stale(circle):
    def stale():
        run("dvc", "repro", "--single-item", "plan_tires", "plan")
        return set(json.loads(run("dvc", "status", "--json").stdout)) - {"plan", "plan_tires"}

    run("skidpad", "init", ".")
    tiny = "overrides: {steps: 512, evaluations: 1, algo: {n_envs: 8, n_steps: 32, batch_size: 256}}"
    Path("params.yaml").write_text(f"""
seeds: [0, 1]
tires: {{data: {{samples: 200}}, model: {{trees: 2}}}}
evaluation: {{episodes: 2}}
experiments:
  circle: {{task: circle, {tiny}}}
  hover: {{task: hover, {tiny}}}
""")
    Path("tasks/shared.py").write_text("REACH = 0.25\n")
    edit(TASK, "success_radius: Positive = 0.25", "success_radius: Positive = shared.REACH")
    edit(TASK, "class Params", "from . import shared\n\n\nclass Params")
    run("dvc", "repro")
    assert stale() == set()
    edit(Path("tasks/shared.py"), "0.25\n", "0.25\nMORE = 1\n")
    assert stale() == {"gate@circle", "train@circle", "evaluate@circle"}


def test_an_edit_is_compiled_afresh(circle):
    before = run_json("eval", "circle", "--policy", "reference", "--episodes", 4)
    edit(TASK, "s.held > 0.999", "s.held > 1.999")
    assert (
        run_json("eval", "circle", "--policy", "reference", "--episodes", 4)["mean_length"]
        == before["mean_length"] + 25
    )


@pytest.mark.parametrize(
    ("old", "new", "where", "cause"),
    [
        ("s.held + p.flight.dt", "s.hled + p.flight.dt", "s.hled", "attribute 'hled' of type State)"),
        ("Metrics(distance(s))", "Metrics(distence(s))", "distence", "name 'distence' is not defined"),
        ("Metrics(distance(s))", "Metrics(distance(s)", "Metrics(distance(s)", "never closed"),
        ("@kernel\ndef distance", "def distance", "if distance(s) <", "'distance' needs @kernel"),
        ("return Observation(mission.sense(p, s), ", "return (", "def observe", "must return 25 numbers, not 3"),
        (
            "return Metrics(distance(s))",
            "return Metrics(float(str(s.held)))",
            "float(str",
            "compiled code cannot do this",
        ),
        ('Update("held", hold)', 'Update("hold", hold)', None, "did you mean 'held'?"),
    ],
)
def test_a_mistake_gets_one_line_with_its_place_and_makes_no_run(circle, old, new, where, cause):
    edit(TASK, old, new)
    message = run("skidpad", "gate", "circle", expect=2).stderr
    assert cause in message and message.count("\n") == 1 and not Path("runs").exists()
    if where:
        assert abs(int(re.search(r"tasks.circle.py, line (\d+)", message)[1]) - line_of(where)) <= 1


def test_one_switch_runs_it_uncompiled_for_a_debugger_with_the_same_result(circle, monkeypatch):
    compiled = run_json("eval", "circle", "--policy", "reference", "--episodes", 2)
    monkeypatch.setenv("SKIDPAD_UNCOMPILED", "1")
    monkeypatch.setenv("PYTHONBREAKPOINT", "os.getpid")
    edit(
        TASK,
        "    return Metrics(",
        "    breakpoint()\n    open('stopped', 'a').write(type(s).__name__)\n    return Metrics(",
    )
    plain = run_json("eval", "circle", "--policy", "reference", "--episodes", 2)
    assert plain["mean_return"] == pytest.approx(compiled["mean_return"], abs=0.01)
    assert Path("stopped").read_text().startswith("State")


@pytest.mark.parametrize("task", ["pitwall", "fw_cruise", "aerial_navigation"])
def test_built_in_tasks_run_uncompiled_too(task, monkeypatch):
    code = f"""
import gymnasium, skidpad
env = gymnasium.make("skidpad/{task}-v0")
env.reset(seed=0)
print([env.step(env.unwrapped.batch.reference_actions()[0])[0] for _ in range(5)][-1].tolist())
"""
    compiled = json.loads(run_python(code))
    monkeypatch.setenv("SKIDPAD_UNCOMPILED", "1")
    assert json.loads(run_python(code)) == pytest.approx(compiled, abs=2e-3)
