"""Spacecraft against conservation laws and closed forms, and the rules of their tasks."""

import math

import numpy as np
import pytest
from helpers import begun, changed, flat
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from skidpad import InputError
from skidpad.engine.geometry import Quat, Vec, from_euler, matrix
from skidpad.engine.trees import leaves, unflatten
from skidpad.policy.policy import policy_file
from skidpad.study.controllers import task_and_controller
from skidpad.tasks.orbital import moonfall
from skidpad.tasks.orbital.rendezvous import goal_of
from skidpad.tasks.registry import SPACECRAFT, make_task
from skidpad.vehicles import spacecraft, spacecraft_presets
from skidpad.vehicles.body import Body
from skidpad.vehicles.spacecraft import Demand, Wrench, mass_of

STILL, LEVEL = Vec(0.0, 0.0, 0.0), Quat(1.0, Vec(0.0, 0.0, 0.0))


def flown(body, action, seconds, **config):
    """The craft, after holding an action. Entries that it leaves out are zero."""
    batch, out = begun("_orbital", max_episode_seconds=1e5, **config)
    batch.set_state(changed(batch.state(), craft={"mass": {"body": body}}, goal=Vec(1e6, 0.0, 0.0)))
    actions = np.zeros(batch.action_shape)
    actions[0, list(action)] = list(action.values())
    for _ in range(round(seconds / config.get("dt", 0.04))):
        batch.step(actions, out)
    return batch.state().craft, batch.job.params.ship


def test_a_tumbling_craft_keeps_its_momentum_and_energy():
    def invariants(body, inertia):
        momentum = flat(inertia * body.spin)
        return [*body.velocity, *np.array(matrix(body.attitude)) @ momentum, momentum @ flat(body.spin)]

    start = Body(STILL, Vec(0.1, -0.2, 0.3), from_euler(0.3, 0.2, 1.0), Vec(0.3, 0.9, -0.4))
    craft, ship = flown(start, {}, 60, robot="venus_express")
    assert np.abs(flat(craft.mass.body.spin - start.spin)).max() > 0.1
    assert invariants(craft.mass.body, ship.gyration) == pytest.approx(invariants(start, ship.gyration), abs=2e-4)
    assert craft.mass.body.position == pytest.approx(start.velocity * 60, rel=1e-3)


@pytest.mark.parametrize("seconds", [100, 500])
def test_a_burn_follows_the_rocket_equation_until_the_tank_is_dry(seconds):
    craft, _ = flown(Body(STILL, STILL, LEVEL, STILL), {0: 1.0}, seconds, robot="venus_express", dt=0.2)
    exhaust = 310 * 9.80665
    left = max(2500 - 20_000 / exhaust * seconds, 0)
    assert craft.mass.fuel == pytest.approx(left, abs=0.3)
    assert craft.mass.body.velocity == pytest.approx((0, 0, exhaust * math.log(3200 / (700 + left))), rel=2e-4)


def test_a_gimbal_turns_the_thrust_and_so_the_craft():
    craft, ship = flown(Body(STILL, STILL, LEVEL, STILL), {0: 1.0, 17: 1.0}, 0.04, robot="venus_express")
    side, along = 20_000 * math.sin(math.radians(20)), 20_000 * math.cos(math.radians(20))
    assert flat(craft.burn.wrench) == pytest.approx([side, 0, along, 0, -0.75 * side, 0], rel=1e-5)
    assert craft.mass.body.spin.y == pytest.approx(-0.75 * side / (3200 * ship.gyration.y) * 0.04, rel=1e-3)


def test_relative_orbital_motion_follows_clohessy_and_wiltshire():
    n, t, (x, y, z), (u, v, w) = 0.00113, 2000, (10.0, -5.0, 3.0), (0.02, -0.01, 0.005)
    craft, _ = flown(Body(Vec(x, y, z), Vec(u, v, w), LEVEL, STILL), {}, t, orbit_rate=n, dt=0.2, physics_substeps=1)
    s, c = math.sin(n * t), math.cos(n * t)
    expected = (
        (4 - 3 * c) * x + s / n * u + 2 / n * (1 - c) * v,
        6 * (s - n * t) * x + y - 2 / n * (1 - c) * u + (4 * s - 3 * n * t) / n * v,
        c * z + s / n * w,
    )
    assert craft.mass.body.position == pytest.approx(expected, abs=0.02)
    assert matrix(craft.mass.body.attitude).x == pytest.approx((c, s, 0), abs=1e-3)  # it stays put against the stars


@pytest.mark.parametrize("robot", SPACECRAFT)
def test_every_craft_has_an_action_for_each_thruster_and_two_for_each_gimbal(robot):
    counts = {"floating_platform": 8, "peregrine_lander": 17, "apollo_lander": 17, "vikram_lander": 13}
    counts |= {"resilience_lander": 9, "random_lander": 3, "venus_express": 19, "starship": 18, "super_heavy": 59}
    rules = make_task("_orbital", {"robot": robot}).fitted_rules()
    assert len(leaves(rules.low)) == counts.get(robot, 12) and set(rules.low.throttle) == {0}


@given(shares=st.lists(st.floats(-0.3, 0.3), min_size=6, max_size=6), robot=st.sampled_from(["cubesat", "int_ball2"]))
def test_allocation_gives_a_modest_demand(shares, robot):
    ship, action = make_task("_orbital", {"robot": robot}).ship(), np.zeros(12, np.float32)
    wanted = ship.sure * unflatten(Wrench, iter(shares))
    spacecraft.allocate(ship, Demand(wanted, wanted * 0.0 + 1.0), action)
    place, force = ship.thrusters[:, :3], ship.thrusters[:, 3:6]
    given = action @ np.hstack([force, np.cross(place, force)])
    assert 0 <= action.min() <= action.max() <= 1 and given / flat(ship.sure) == pytest.approx(shares, abs=0.025)


def test_the_int_balls_can_turn_and_a_station_says_why_it_does_not_land():
    assert spacecraft_presets.pure("int_ball1").min() > 0
    assert "times its weight" in make_task("landing", {"robot": "iss"}).shortcomings()[0]
    assert "along z" in make_task("rendezvous", {"robot": "floating_platform"}).shortcomings()[0]


def test_a_policy_is_refused_for_a_craft_with_other_thrusters():
    with pytest.raises(InputError, match="12 actions of cubesat, and starship takes 18"):
        task_and_controller("rendezvous", str(policy_file("rendezvous")), {"robot": "starship"})


def test_the_rendezvous_goal_rides_on_the_target_and_faces_it():
    batch, out = begun("rendezvous")
    before = goal_of(batch.state().target)
    batch.step(np.zeros(batch.action_shape), out)
    target, goal = batch.state().target, goal_of(batch.state().target)
    assert (goal.position - before.position) * 25 == pytest.approx(goal.velocity, abs=1e-3)
    nose = Rotation.from_quat([*goal.attitude.v, goal.attitude.w]).apply([0.5, 0, 0])
    assert np.array(goal.position) + nose == pytest.approx(target.position, abs=1e-5)


def test_hitting_the_target_conserves_momentum_and_straying_only_costs():
    batch, out = begun("rendezvous", robot="satellite_mockup")
    ramming, target = Body(STILL, Vec(0.5, 0.0, 0.0), LEVEL, STILL), Body(Vec(1.0, 0.1, 0.0), STILL, LEVEL, STILL)
    batch.set_state(changed(batch.state(), craft={"mass": {"body": ramming}}, target=target))
    assert not any(batch.step(np.zeros(batch.action_shape), out) for _ in range(100))
    s = batch.state()
    assert s.target.velocity.x > 0.3 and batch.earned(0)["collision"] < 0
    assert s.craft.mass.body.velocity * 44.5 + s.target.velocity * 1.5 == pytest.approx((22.25, 0, 0), abs=1e-3)
    batch.set_state(changed(s, target={"position": Vec(60.0, 0.0, 0.0)}))
    assert not batch.step(np.zeros(batch.action_shape), out) and batch.earned(0)["penalty_too_far"] == -16


def test_evasion_ends_at_a_rock_but_not_out_of_bounds():
    batch, out = begun("orbital_evasion", 64)
    for slot in range(64):
        rocks, s = np.array([rock.position for rock in batch.state(slot).rocks]), batch.state(slot)
        assert np.sort(np.linalg.norm(rocks[:, None] - rocks, axis=2))[:, 1].min() >= 7
        nearest = np.sort(np.linalg.norm(rocks - flat(s.craft.mass.body.position), axis=1))[:4]
        assert [np.linalg.norm(rock.position) for rock in s.nearest.rocks] == pytest.approx(nearest)
    for slot, place in enumerate([batch.state(0).rocks[9].position + Vec(3.4, 0, 0), Vec(0.0, 0.0, 60.0)]):
        batch.set_state(changed(batch.state(slot), craft={"mass": {"body": {"position": place}}}), slot)
    assert batch.step(np.zeros(batch.action_shape), out) == 1 and batch.reasons(out)[0] == "collided"
    assert batch.earned(1)["penalty_out_of_bounds"] == -16


def dropped(task, place, speed, tilt=0.0):
    """Why the episode ends and whether it succeeds, after a fall of a few centimetres."""
    batch, out = begun(task)
    body = Body(Vec(place, 0.0, 0.92 + 1.1 * math.sin(tilt)), Vec(0.0, 0.0, -speed), from_euler(tilt, 0.0, 0.0), STILL)
    lander = {"craft": {"mass": {"body": body}}, "below": {"point": STILL, "normal": Vec(0.0, 0.0, 1.0)}}
    batch.set_state(changed(batch.state(), lander=lander))
    while not batch.step(np.zeros(batch.action_shape), out):
        pass
    return batch.reasons(out)[0], out.succeeded[0]


def test_a_landing_is_soft_level_and_near_and_moonfall_skips_no_phase():
    assert dropped("landing", 4.8, 1.9) == dropped("landing", 0, 0.5, math.radians(9)) == ("time_limit", True)
    assert dropped("landing", 0, 2.05) == dropped("landing", 0, 0.5, math.radians(11)) == ("crashed", False)
    assert dropped("landing", 5.2, 1) == dropped("moonfall", 0, 1) == ("time_limit", False)


def test_moonfalls_stage_parts_with_momentum_conserved_and_falls_to_the_ground():
    batch, out = begun("moonfall")
    s, coast = batch.state(), np.zeros(batch.action_shape)
    body = Body(s.leg.waypoint + Vec(0.0, 0.0, 0.9), STILL, LEVEL, STILL)
    batch.set_state(changed(s, lander={"craft": {"mass": {"body": body}}}))
    batch.step(coast, out)
    after, gravity = batch.state(), batch.job.params.ship.gravity
    assert after.leg.phase == 1 and mass_of(s.lander.craft) == pytest.approx(1260)
    assert mass_of(after.lander.craft) == pytest.approx(1050) and after.stage.mass == pytest.approx(210)
    lander = after.lander.craft.mass.body.velocity
    assert lander * 1050 + after.stage.velocity * 210 == pytest.approx((0, 0, -1260 * gravity * 0.04), abs=0.01)
    assert np.linalg.norm(after.stage.velocity - lander) == pytest.approx(moonfall.SPRING_SPEED)
    while not batch.step(batch.reference_actions(), out):
        pass
    end = batch.state()
    assert out.succeeded[0] and not any(end.stage.velocity) and np.linalg.norm(end.stage.position - end.site) > 8


def test_an_orbital_formation_has_three_craft_in_three_slots():
    batch, _ = begun("formation_following_orbital", 32)
    assert batch.action_shape == (32, 36) and all(len(set(batch.state(i).slots)) == 3 for i in range(32))
