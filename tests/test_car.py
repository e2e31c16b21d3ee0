"""The car and the random circuits, against Gymnasium's CarRacing-v3."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from helpers import begun, changed, flat

from skidpad.engine.geometry import Vec2
from skidpad.vehicles import car
from skidpad.worlds.circuit import X, Y
from skidpad.worlds.random_circuit import seeded_circuit

Box2D = pytest.importorskip("Box2D")

# Stretches of (steps, steer, gas, brake).
MANOEUVRES = {
    "full gas to top speed": [(200, 0, 1, 0)],
    "gentle braking": [(55, 0, 1, 0), (40, 0, 0, 0.3)],
    "locked wheels": [(55, 0, 1, 0), (30, 0, 0, 1)],
    "coasting through a bend": [(22, 0, 1, 0), (100, -0.2, 0, 0)],
    "slalom": [(30, 0, 0.8, 0), *[(20, steer, 0.1, 0) for steer in (0.15, -0.15) * 3]],
    "full lock": [(15, 0, 0.5, 0), (80, 1, 0.05, 0)],
    "braking into a bend": [(70, 0, 1, 0), (10, 0.1, 0, 0.4), (30, 0.15, 0.2, 0)],
}


def box2d_race(actions, on_road):
    from gymnasium.envs.box2d.car_dynamics import Car

    world = Box2D.b2World((0, 0))
    theirs = Car(world, 0, 0, 0)
    for wheel in theirs.wheels:
        wheel.tiles = [SimpleNamespace(road_friction=1.0)] if on_road else []
    for steer, gas, brake in actions:
        theirs.steer(-steer)
        theirs.gas(gas)
        theirs.brake(brake)
        theirs.step(0.02)
        world.Step(0.02, 180, 60)
        yield theirs.hull


@pytest.mark.parametrize("name", MANOEUVRES)
@pytest.mark.parametrize("grip", [car.ROAD_GRIP, car.GRASS_GRIP], ids=["road", "grass"])
def test_the_car_follows_box2d_in_open_loop(name, grip):
    actions = [action for steps, *action in MANOEUVRES[name] for _ in range(steps)]
    ours, travelled = car.at_rest(Vec2(0.0, -car.ORIGIN), Vec2(0.0, 1.0)), 0.0
    for action, hull in zip(actions, box2d_race(actions, grip == car.ROAD_GRIP), strict=True):
        ours = car.advance(ours, car.Controls(*action), car.Wheels(grip, grip, grip, grip))
        travelled += 0.02 * hull.linearVelocity.length
        assert np.hypot(*flat(ours.position) - tuple(hull.worldCenter)) < 0.05 + 0.01 * travelled
        assert np.hypot(*ours.velocity) == pytest.approx(hull.linearVelocity.length, rel=0.02, abs=0.3)
        assert flat(ours.heading) == pytest.approx((-np.sin(hull.angle), np.cos(hull.angle)), abs=0.05)


@pytest.fixture(scope="module")
def car_racing():
    env = gymnasium.make("CarRacing-v3").unwrapped
    env._render = lambda mode: np.zeros((96, 96, 3), np.uint8)
    return env


@pytest.mark.parametrize("seed", [*range(24), 42])
def test_a_seeded_circuit_is_gymnasiums(car_racing, seed):
    car_racing.reset(seed=seed)
    assert seeded_circuit(seed)[:, [X, Y]] == pytest.approx(np.array(car_racing.track)[:, 2:], abs=0.01)


def test_the_compiled_step_follows_car_racing_off_the_road_too(car_racing):
    """The same actions from the start line, straight on at the first bend, and braking over the grass."""
    batch, out = begun("pitwall", track_seed=42, wear_scale=0)
    car_racing.reset(seed=42)
    hull = car_racing.car.hull  # Box2D twists it a little as it pulls the new wheels into place
    heading = Vec2(-np.sin(hull.angle), np.cos(hull.angle))
    batch.set_state(changed(batch.state(), car=car.at_rest(Vec2(*hull.worldCenter), heading)))
    for step in range(200):
        action = np.array([0.0, 0.5, 0.0] if step < 170 else [0.0, 0.0, 0.8])
        batch.step([action], out)
        car_racing.step(action)
        assert flat(batch.state().car.position) == pytest.approx(tuple(hull.worldCenter), abs=1.0)
    assert not any(wheel.tiles for wheel in car_racing.car.wheels)
    assert np.hypot(*batch.state().car.velocity) == pytest.approx(hull.linearVelocity.length, abs=0.5)


def test_random_circuits_are_spread_as_car_racings():
    """Gymnasium's, over 300 circuits: 294 tiles on average, with a deviation of 23."""
    batch, _ = begun("pitwall", 1000)
    tiles = batch.states()[:, batch.layout.state.names.index("circuit.tiles")]
    assert tiles.mean() == pytest.approx(294, abs=4) and tiles.std() == pytest.approx(23, abs=3)
