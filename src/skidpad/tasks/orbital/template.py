"""Fly to a drawn point near the start, and stay within 0.25 m of it for a second."""

from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, norm, unit
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import flag
from skidpad.engine.random import Stream, normal_vec, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.orbital import flying, pilot, scenery
from skidpad.tasks.orbital.flying import Ending, Needs, OrbitalTask, Senses
from skidpad.tasks.scenery import TEAM
from skidpad.vehicles.spacecraft import Demand, Ship, Spacecraft
from skidpad.worlds.scene import Scene


class Params(Tree):
    """`p`: the settings, as the compiled functions see them."""

    ship: Ship
    success_radius: float


class Approach(Tree):
    distance: float
    gained: float  # in this step
    held: float  # seconds in a row near the goal


class State(Tree):
    """`s`: all that one environment remembers. Every leaf is a float."""

    craft: Spacecraft
    goal: Vec
    approach: Approach


class Observation(Tree):
    position: Vec
    senses: Senses
    goal: Vec  # from the craft, in its own frame


class Terms(Tree):
    """The reward's terms. Each default is a weight, which `env.reward.NAME=` overrides."""

    progress: float = 5.0
    holding: float = 1.0
    finish: float = 15.0  # more than the longest hold can earn
    spin: float = -0.01
    fuel: float = -0.1
    action_change: float = -0.01


class Metrics(Tree):
    final_distance: float


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    craft, distance = flying.launch(p.ship, stream), uniform(stream, 1.0, 2.0)
    goal = flying.body_of(craft).position + unit(normal_vec(stream, 1.0)) * distance
    return State(craft, goal, Approach(distance, 0.0, 0.0))


@kernel
def approach(p: Params, s: State, a: Any) -> Approach:
    distance = norm(s.goal - flying.body_of(s.craft).position)
    held = s.approach.held + p.ship.dt if distance < p.success_radius else 0.0
    return Approach(distance, s.approach.distance - distance, held)


@kernel
def succeeded(p: Params, s: State) -> bool:
    return s.approach.held > 0.999


@kernel
def ending(p: Params, s: State) -> Ending:
    return Ending.GOAL_REACHED if succeeded(p, s) else Ending.NONE


@kernel
def reward(p: Params, s: State, a: Any) -> Terms:
    holding = flag(s.approach.held > 0.0) * p.ship.dt
    return Terms(s.approach.gained, holding, flag(succeeded(p, s)), *flying.costs(p, s.craft, 20.0))


@kernel
def observe(p: Params, s: State) -> Observation:
    return Observation(flying.body_of(s.craft).position, flying.sense(p, s.craft), flying.relative(s.craft, s.goal))


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(s.approach.distance)


@kernel
def reference(p: Params, s: State) -> Demand:
    """The scripted controller that the gate runs, and that `algo=dagger` imitates."""
    still = Vec(0.0, 0.0, 0.0)
    return pilot.demand(p.ship, s.craft, pilot.approach(p.ship, s.craft, s.goal, still), still)


class OrbitalTemplate(OrbitalTask):
    id = "_orbital"
    needs = Needs(0.15, 0.05)
    training: ClassVar[dict[str, Any]] = {
        "ppo": {"steps": 5_000_000, "algo": flying.LEARNER | {"gamma": 0.99, "reward_scale": 0.5}},
        "dagger": {"steps": 2_000_000, "algo": flying.IMITATOR},
    }
    rules = flying.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(flying.fly(), Update("approach", approach)),  # one step, in order; each sets a part of the state
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    # A field is a setting: `env.success_radius=0.1`.
    success_radius: Positive = 0.25

    def params(self, slots: int) -> Params:
        return Params(self.ship(), self.success_radius)

    def scene(self, p: Params, s: State) -> Scene:
        camera = scenery.camera_on([flying.body_of(s.craft).position, s.goal], span=6)
        actors = scenery.goal(s.goal, p.success_radius, camera) + scenery.craft(p.ship, s.craft, TEAM[0], camera)
        return scenery.in_space(camera, actors, f"{s.approach.distance:.2f} m to go")
