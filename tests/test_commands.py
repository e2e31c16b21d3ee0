"""The commands' output, and what they do with bad input."""

import sys
from pathlib import Path

import pytest
from helpers import ROOT, run, run_json

from skidpad.cli.main import main
from skidpad.study.config import parse_overrides, run_config

POLICY = (ROOT / "tests/samples/policy-1.safetensors").read_bytes()
CIRCUIT = (ROOT / "circuits/example.csv").read_text().splitlines()
FILES = {
    "cut.safetensors": POLICY[:-9],
    "flipped.safetensors": POLICY[:-1] + bytes([POLICY[-1] ^ 1]),
    "hover.safetensors": POLICY,
    "short.csv": "\n".join(CIRCUIT[:5]).encode(),
    "open.csv": "\n".join(CIRCUIT[:200]).encode(),
    "words.csv": b"x,y\nfirst,corner\n",
}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train hovr", "unknown task 'hovr'; did you mean 'hover'?"),
        ("train hover env.robto=crazyflie", "env: unknown key 'robto'; did you mean 'robot'?"),
        ("train hover env.robot=crazyfly", "did you mean 'crazyflie'?"),
        ("train hover stpes=5", "did you mean 'steps'?"),
        ("train hover algo.gama=0.9", "algo: unknown key 'gama'; did you mean 'gamma'?"),
        ("train hover algo=dager", "unknown learner 'dager'; did you mean 'dagger'?"),
        ("train gym:CartPole-v1 algo=sac", "sac needs continuous actions"),
        ("train gym:CartPole-v1 algo=dagger", "hides it"),
        ("train gym:CartPol-v1", "did you mean 'CartPole-v1'?"),
        ("train hover algo=tqc algo.buffer_size=4000000000", "half of this machine's memory"),
        ("gate gym:CartPole-v1", "not a Skidpad task"),
        ("train locomotion_velocity_tracking env.device=cuda", "runs on the CPU"),
        ("sweep hover algo.gama=0.9,0.99", "did you mean 'gamma'?"),
        ("sweep hover algo.gamma=interval(0.5,1.5)", "less than or equal to 1"),
        ("sweep hover algo.gamma=interval(0.9,0.5)", "rising"),
        ("sweep hover algo.gamma=interval(0.5", "is no search"),
        ("sweep hover seed=1,2", "would not compare"),
        ("sweep gym:CartPole-v1 algo=td3", "continuous actions"),
        ("sweep tires depth=range(2,9)", "less than or equal to 6"),
        ("compare nowhere", "no evidence"),
        ("bench hover --envs 9999999", "from 1 to"),
        ("train hover algo=dagger algo.teacher=idle", "a teacher is"),
        ("train pitwall algo=dagger algo.teacher=hover.safetensors", "for the task 'hover'"),
        ("train hover parent=nowhere", "not the folder of a finished training run"),
        ("train carracing algo.memory=8000000", "the limit is"),
        ("train hover env.observation=pixels", "unknown key 'observation'"),
        ("train pitwall env.stop_plan=3", "after lap 1 to 2"),
        ("train pitwall env.stop_plan=often", "such as 4 or 3+6"),
        ("eval gym:CarRacin-v3 --policy idle", "did you mean 'CarRacing-v3'?"),
        ("eval gym:Pendulum-v1 --policy reference", "no reference controller"),
        ("eval gym:Pendulum-v1 --policy hover.safetensors", "needs observations of 18 values"),
        ("eval gym:Pendulum-v1 env.gravity=3 --policy idle", "gravity"),
        ("watch hover --policy idle --video hover.avi", "must end in .mp4 or .gif"),
        ("preview pitwall --out circuits.doc", "must end in .png or .pdf"),
        ("frames pitwall", "env.observation=pixels"),
        ("train hover algo.gamma=1.5", "algo.gamma: input should be less than or equal to 1, not 1.5"),
        ("train hover algo.n_steps=1000000", "the limit is"),
        ("train hover steps=0", "steps: input should be greater"),
        ("train hover steps=true", "steps: true is not a valid value"),
        ("train hover seed=1,2", "seed: input should be a valid integer"),
        ("train hover env=3", "env: input should be a valid dictionary"),
        ("train hover env.world_radius=nan", "env.world_radius: input should be a finite number"),
        ("train hover env.max_episode_seconds=1e8", "the limit is"),
        ("train hover env.reward.tlit=0", "did you mean 'tilt'?"),
        ("train hover crazyflie", "KEY=VALUE"),
        ("train pitwall env.laps=2.5", "env.laps: input should be a valid integer"),
        ("train pitwall env.compound=wet", "choose from: soft, medium, hard"),
        ("train pitwall env.track=short.csv", "too short"),
        ("train pitwall env.track=open.csv", "not closed"),
        ("train pitwall env.track=words.csv", "not numeric"),
        ("train pitwall env.track=nowhere.csv", "no circuit file"),
        ("train pitwall env.track=open.csv env.track_seed=1", "not both"),
        ("train pitwall env.tire_model=hover.safetensors", "not a Skidpad tire model"),
        ("train hover --out words.csv", "not a run folder"),
        ("gate hover steps=5", "env.KEY=VALUE"),
        ("gate pitwall env.track=open.csv", "not closed"),
        ("eval hover --policy cut.safetensors", "damaged"),
        ("eval hover --policy flipped.safetensors", "damaged"),
        ("eval hover --policy words.csv", "not a policy file"),
        ("eval hover --policy refrence", "did you mean 'reference'?"),
        ("eval hover --policy runs/nothing", "no policy at"),
        ("eval hover --policy idle --baseline cut.safetensors", "damaged"),
        ("eval hover env.robot=crazyflie --policy published", "no published policy for hover-crazyflie"),
        ("eval pitwall --policy hover.safetensors", "for the task 'hover'"),
        ("train hover env.robot=nowhere.yaml", "robot nowhere.yaml"),
        ("train pitwall env.robot=car.yaml", "takes no robot from a file"),
        ("train flight env.world=earth", "ingenuity cannot fly here"),
        ("train flight env.world=mooon", "did you mean 'moon'?"),
        ("train fw_cruise env.reference_altitude=30", "between min_altitude and max_altitude"),
        ("trim skywalker_x8 --airspeed 5", "would stall"),
        ("trim mini_trainer --climb 6", "throttle"),
        ("trim crazyflie", "unknown robot"),
        ("new hover", "already exists"),
        ("new My-Task", "all lower case"),
        ("new circle --template arial", "did you mean 'aerial'?"),
        ("export hover --out pilot.txt", "must end in .onnx"),
        ("export hovr", "no policy at 'hovr'"),
        ("export pitwall --policy hover.safetensors", "for the task 'hover'"),
        ("bag hover --policy idle --out words.csv", "needs a new folder"),
        ("ros hover", "a speed and a turn"),
        ("ros waypoint_navigation --router nowhere", "no Zenoh router"),
        ("drive waypoint_navigation --policy reference", "is scripted"),
        ("drive velocity_tracking --policy published", "no target"),
        ("verify", "no evidence"),
        ("figures nowhere --out figures", "no evidence"),
        ("stage plan", "no params.yaml"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2_and_makes_nothing(command, message, monkeypatch, capsys):
    for name, content in FILES.items():
        Path(name).write_bytes(content)
    monkeypatch.setattr(sys, "argv", ["skidpad", *command.split()])
    with pytest.raises(SystemExit) as exit:
        main()
    printed = capsys.readouterr()
    assert exit.value.code == 2 and printed.out == ""
    assert message in printed.err and printed.err.count("\n") == 1
    assert {path.name for path in Path().iterdir()} == set(FILES)


def test_overrides_are_hydras_and_lie_over_the_tasks_defaults():
    arguments = ["algo.gamma=0.9", "algo=ppo", "steps=2_000_000", "env.reward={lap:1e2}", "+env.track_seed=null"]
    config, defaults = run_config("pitwall", parse_overrides(arguments)), run_config("pitwall", {})
    assert (config.steps, config.env.reward["lap"], config.env.reward["time"]) == (2_000_000, 100, -0.1)
    assert config.algo == defaults.algo.model_copy(update={"gamma": 0.9})


def test_tasks_are_listed_with_their_robots():
    listed = {task["id"]: task["robots"] for task in run_json("tasks")}
    assert "crazyflie" in listed["hover"] and listed["pitwall"] == ["race_car"]
    assert "pitwall" in run("skidpad", "tasks").stdout


def test_gate_and_eval_print_json_of_one_shape():
    gate, evaluation = run_json("gate", "hover"), run_json("eval", "hover", "--policy", "reference", "--episodes", 7)
    assert gate["passed"] is True and evaluation["episodes"] == 7
    for summary in (gate["reference"], gate["idle"], gate["random"], evaluation):
        assert {"episodes", "success_rate", "mean_return", "metrics"} <= set(summary)


@pytest.mark.parametrize(
    ("overrides", "why"),
    [
        ("env.max_episode_seconds=2.5", "the reference succeeds in"),
        ("env.success_radius=1000 env.world_radius=1000 env.max_episode_seconds=2", "doing nothing succeeds in"),
        ("env.reward.position=-2", "the idle policy earns"),
    ],
)
def test_a_failed_gate_says_why_and_exits_1(overrides, why):
    assert why in run("skidpad", "gate", "hover", *overrides.split(), expect=1).stdout


def test_init_overwrites_nothing():
    Path("params.yaml").write_text("mine")
    assert "already has params.yaml" in run("skidpad", "init", ".", expect=2).stderr
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]
