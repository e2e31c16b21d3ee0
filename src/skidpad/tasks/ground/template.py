"""Drive to a drawn point near the start, and stay within 0.25 m of it for a second."""

from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2, direction, norm
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import PI, flag
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.ground import driving, pilot, scenery
from skidpad.tasks.ground.driving import Ending, GroundTask
from skidpad.vehicles.body import Inertial
from skidpad.vehicles.rover import Drive, Machine, Rover
from skidpad.worlds.scene import Scene

FURTHEST = 1.8  # m from the start to the goal


class Params(Tree):
    """`p`: the settings, as the compiled functions see them."""

    machine: Machine
    furthest: float
    success_radius: float


class Approach(Tree):
    distance: float
    gained: float  # in this step
    held: float  # seconds in a row near the goal


class State(Tree):
    """`s`: all that one environment remembers. Every leaf is a float."""

    rover: Rover
    goal: Vec2
    approach: Approach


class Observation(Tree):
    position: Vec
    senses: Inertial
    goal: Vec2  # forward and left from the rover


class Terms(Tree):
    """The reward's terms. Each default is a weight, which `env.reward.NAME=` overrides."""

    progress: float = 5.0
    holding: float = 1.0
    finish: float = 15.0  # more than the longest hold can earn
    action_change: float = -0.01


class Metrics(Tree):
    final_distance: float


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    rover, distance = driving.launch(p.machine, stream), uniform(stream, 0.5, 1.0) * p.furthest
    goal = driving.place_of(rover) + direction(uniform(stream, -PI, PI)) * distance
    return State(rover, goal, Approach(distance, 0.0, 0.0))


@kernel
def approach(p: Params, s: State, a: Drive) -> Approach:
    distance = norm(s.goal - driving.place_of(s.rover))
    held = s.approach.held + p.machine.dt if distance < p.success_radius else 0.0
    return Approach(distance, s.approach.distance - distance, held)


@kernel
def succeeded(p: Params, s: State) -> bool:
    return s.approach.held > 0.999


@kernel
def ending(p: Params, s: State) -> Ending:
    return Ending.GOAL_REACHED if succeeded(p, s) else Ending.NONE


@kernel
def reward(p: Params, s: State, a: Drive) -> Terms:
    holding = flag(s.approach.held > 0.0) * p.machine.dt
    return Terms(s.approach.gained, holding, flag(succeeded(p, s)), s.rover.command.change)


@kernel
def observe(p: Params, s: State) -> Observation:
    return Observation(driving.body_of(s.rover).position, driving.sense(p, s.rover), driving.relative(s.rover, s.goal))


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(s.approach.distance)


@kernel
def reference(p: Params, s: State) -> Drive:
    """The scripted controller that the gate runs, and that `algo=dagger` imitates."""
    return pilot.drive_to(p.machine, s.rover, s.goal)


class GroundTemplate(GroundTask):
    id = "_ground"
    training: ClassVar[dict[str, Any]] = {
        "ppo": {"steps": 3_000_000, "algo": driving.LEARNER | {"gamma": 0.99, "reward_scale": 0.5}}
    }
    rules = driving.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(driving.drive(), Update("approach", approach)),  # one step, in order; each sets a part of the state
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
        return Params(self.machine(), FURTHEST, self.success_radius)

    def scene(self, p: Params, s: State) -> Scene:
        marks = scenery.target(p, s.rover.ground, s.goal, p.success_radius)
        return self.ground_scene(p, [s.rover], marks, f"{s.approach.distance:.2f} m to go", span=6)
