"""`env.randomise`, the target's walk, shared policies, and the sweep of `eval`."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import TINY, begun, run, run_json

from skidpad import InputError, load_policy
from skidpad.tasks.registry import TASKS, make_task

FACTORS = "conditions|heft|roughness|friction|dry_mass"


def applied(batch):
    """The actions that reached the vehicles in the last step."""
    return batch.states()[:, batch.layout.state.of("rover.command.action")]


def test_actions_arrive_late_by_a_delay_that_each_episode_draws():
    batch, out = begun("velocity_tracking", 600, randomise={"action_delay": 3, "least_delay": 1})
    seen = []
    for step in range(1, 7):
        batch.step(np.full((600, 2), 0.1 * step), out)
        seen.append(applied(batch)[:, 0].copy())
    delays = np.round(6 - 10 * seen[-1])
    assert np.bincount(delays.astype(int)) == pytest.approx([0, 200, 200, 200], abs=40)
    expected = 0.1 * np.maximum(np.arange(1, 7)[:, None] - delays, 0)
    assert np.isclose(seen, expected, atol=1e-6).all(axis=0).mean() > 0.99  # the rest drew a new delay on the way


def test_observations_arrive_late_and_noisy():
    def observed(**randomise):
        batch, out = begun("hover", 200, randomise=randomise)
        return np.array(
            [
                out.observations.copy(),
                *(batch.step(np.zeros((200, 4)), out) or out.observations.copy() for _ in range(4)),
            ]
        )

    true = observed()
    assert np.array_equal(observed(sensing_delay=2, least_delay=2), true[[0, 0, 0, 1, 2]])
    errors = observed(sensing_noise=0.05) - true
    assert (
        errors.std() == pytest.approx(0.05, rel=0.03) and abs(np.corrcoef(errors[1].flat, errors[2].flat)[0, 1]) < 0.05
    )


def test_commands_drift_with_the_stated_size_and_memory():
    batch, out = begun("velocity_tracking", 2000, randomise={"command_drift": 0.1, "drift_seconds": 2})
    offsets = [batch.step(np.zeros((2000, 2)), out) or applied(batch).ravel() for _ in range(51)]
    assert (offsets[0].std(), offsets[-1].std()) == pytest.approx((0.1, 0.1), rel=0.05)
    assert np.corrcoef(offsets[0], offsets[-1])[0, 1] == pytest.approx(np.exp(-1), abs=0.05)


def test_pushes_come_in_their_window_and_within_their_size():
    randomise = {"push_speed": 0.3, "soonest_push": 1, "latest_push": 2}
    batch, out = begun("rendezvous", 300, randomise=randomise)
    rows = batch.layout.state.of("craft.mass.body.velocity")
    velocities = np.array([batch.step(np.zeros((300, 12)), out) or batch.states()[:, rows] for _ in range(52)])
    kicks = np.abs(np.diff(velocities, axis=0)).max(axis=2)
    first = (kicks > 0).argmax(axis=0)
    assert 23 <= first.min() <= 26 and 47 <= first.max() <= 50 and 0.29 < kicks.max() <= 0.3


@pytest.mark.parametrize(
    "task", ["pitwall", "carracing", "hover", "fw_cruise", "flight", "traversal", "landing", "beam_transport"]
)
def test_each_family_feels_every_kind(task):
    def after_a_while(**randomise):
        """The states, less the factors themselves."""
        batch, out = begun(task, 4, randomise=randomise, **{"observation": "state"} if task == "carracing" else {})
        states = []
        for _ in range(1000 if task == "landing" else 400):
            batch.step(batch.reference_actions(), out)
            states.append(batch.states().copy())
        return np.array(states)[..., [not re.search(FACTORS, name) for name in batch.layout.state.names]]

    kinds = [{name: 0.3} for name in make_task(task).varies]
    kinds += [{"action_delay": 2, "least_delay": 2}, {"command_drift": 0.05}]
    kinds += [{name: 1, "soonest_push": 1, "latest_push": 2} for name in ("push_speed", "push_spin")]
    usual = after_a_while()
    assert [kind for kind in kinds if np.array_equal(after_a_while(**kind), usual)] == []


def test_an_episode_starts_alike_under_any_randomisation_and_factors_fill_their_spread():
    (usual, _), (varied, _) = begun("_ground", 500), begun("_ground", 500, randomise={"mass": 0.2, "action_delay": 2})
    goal, mass = usual.layout.state.of("goal"), varied.states()[:, varied.layout.state.of("rover.conditions.mass")]
    assert np.array_equal(usual.states()[:, goal], varied.states()[:, goal])
    assert (mass.min(), mass.max()) == pytest.approx((0.8, 1.2), abs=0.01)


def test_a_users_randomisation_lies_over_the_tasks_own():
    randomise = make_task("waypoint_navigation", {"randomise": {"sensing_delay": 0}}).randomise
    assert (randomise.action_delay, randomise.sensing_delay) == (3, 0)


@pytest.mark.parametrize(
    ("task", "randomise", "cause"),
    [
        ("hover", {"friction": 0.1}, "no friction"),
        ("hover", {"mas": 0.1}, "mass"),
        ("hover", {"mass": 1}, "0.9"),
        ("hover", {"soonest_push": 30}, "after latest_push"),
        ("hover", 3, "randomise"),
        ("carracing", {"sensing_delay": 1}, "not to images"),
    ],
)
def test_bad_randomisation_is_refused(task, randomise, cause):
    with pytest.raises(InputError, match=cause):
        make_task(task, {"randomise": randomise})


def test_the_targets_walk_has_the_statistics_of_the_sources_slower_clock():
    random, (a, b) = np.random.default_rng(0), (0.99, 0.8)
    way, stride, place = random.normal(size=(2000, 3)), np.full((2000, 1), 0.0075), np.zeros((2000, 3))
    for _ in range(1200):
        way = a * way / np.linalg.norm(way, axis=1, keepdims=True) + (1 - a) * random.normal(size=way.shape)
        stride = b * stride + (1 - b) * random.uniform(0.005, 0.01, stride.shape)
        place += stride * way / np.linalg.norm(way, axis=1, keepdims=True)
    batch, out = begun("waypoint_navigation", 2000)
    for _ in range(1500):
        batch.step(np.zeros((2000, 2)), out)
    ours = batch.states()[:, batch.layout.state.of("target.position")]
    assert (
        np.hypot(*ours.T[:2]).mean() == pytest.approx(np.hypot(*place.T[:2]).mean(), rel=0.03) and not ours[:, 2].any()
    )


@pytest.mark.parametrize("algo", ["ppo", "dagger"])
def test_a_shared_policy_gives_each_rover_an_action_from_its_own_view_alone(algo):
    task = "formation_following_decentralized"
    policy = load_policy(
        run_json("train", task, f"algo={algo}", *TINY, "steps=512", "evaluations=1", "env.max_episode_seconds=0.4")[
            "run"
        ]
    )
    views = begun(task, 5)[1].observations
    actions = policy.predict(views, deterministic=True)[0]
    assert actions.shape == (5, 6) and policy.predict(views[0], deterministic=True)[0].shape == (6,)
    assert policy.predict(views[:, 10:20], deterministic=True)[0] == pytest.approx(actions[:, 2:4], abs=1e-6)


def test_eval_sweeps_a_setting_and_plots_success_against_it():
    arguments = "eval", "hover", "--policy", "published", "--episodes", 40, "--baseline", "idle", "--sweep"
    result = run_json(*arguments, "env.randomise.action_delay=0,20")
    points = {(each["driver"], each["value"]): each for each in result["sweep"]["points"]}
    assert points["policy", 0]["success_rate"] == result["success_rate"] == 1 and len(points) == 4
    assert points["policy", 20]["interval"][1] < 0.8 < points["policy", 0]["interval"][0]
    assert (Path(result["run"]) / "success_over_the_sweep.png").is_file()
    for bad, cause in (
        ("env.randomise.mass=0,2", "0.9"),
        ("mass=0,1", "env.KEY="),
        ("env.randomise.mass=0", "2 to 100"),
    ):
        assert cause in run("skidpad", *arguments, bad, expect=2).stderr
    assert len(list(Path("runs").iterdir())) == 1


def test_robots_lists_every_tasks_robots_with_a_source_for_each_figure():
    listed = {each["id"]: each for each in run_json("robots")}
    assert set(listed) == {robot for entry in TASKS.values() for robot in entry.robots}
    assert all(figure["source"] for each in listed.values() for figure in each["figures"].values())
    assert listed["cadre"]["figures"]["mass"]["source"] == "estimated" and "landing" in listed["iss"]["tasks"]
    assert "Space Robotics Bench" in run("skidpad", "robots", "leo_rover").stdout
    assert "leo_rover" in run("skidpad", "robots", "leo", expect=2).stderr
