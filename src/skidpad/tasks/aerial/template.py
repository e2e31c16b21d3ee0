"""Fly to a drawn point near the start, and stay within 0.25 m of it for a second."""

from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, norm
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import flag
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import mission
from skidpad.tasks.aerial.mission import Action, Aircraft, Ending, Flight, MissionTask, Senses
from skidpad.worlds.air import Air
from skidpad.worlds.scene import Scene


class Params(Tree):
    """`p`: the settings, as the compiled functions see them."""

    flight: Flight
    success_radius: float


class State(Tree):
    """`s`: all that one environment remembers. Every leaf is a float."""

    aircraft: Aircraft
    air: Air
    goal: Vec
    held: float  # seconds in a row near the goal


class Observation(Tree):
    senses: Senses
    goal: Vec  # forward, left and up from the craft


class Terms(Tree):
    """The reward's terms. Each default is a weight, which `env.reward.NAME=` overrides."""

    progress: float = 1.0
    holding: float = 1.0
    finish: float = 15.0  # more than the longest hold can earn
    crash: float = -10.0
    tilt: float = -0.1
    effort: float = -0.001
    action_change: float = -0.001


class Metrics(Tree):
    final_distance: float


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    aircraft, air = mission.launch(p.flight, stream)
    (x, y, z), shift = aircraft.craft.body.position, mission.within_square(stream, 2.0)
    return State(aircraft, air, Vec(x + shift.x, y + shift.y, max(z + uniform(stream, -2.0, 2.0), 1.5)), 0.0)


@kernel
def distance(s: State) -> float:
    return norm(mission.relative(s, s.goal))


@kernel
def hold(p: Params, s: State, a: Action) -> float:
    return s.held + p.flight.dt if distance(s) < p.success_radius else 0.0


@kernel
def succeeded(p: Params, s: State) -> bool:
    return s.held > 0.999


@kernel
def ending(p: Params, s: State) -> Ending:
    mishap = mission.mishap(p, s)
    return Ending.GOAL_REACHED if succeeded(p, s) else mishap


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    holding, crash = flag(s.held > 0.0) * p.flight.dt, flag(mission.mishap(p, s) != Ending.NONE)
    return Terms(mission.progress(s, s.goal), holding, flag(succeeded(p, s)), crash, *mission.costs(s, a))


@kernel
def observe(p: Params, s: State) -> Observation:
    return Observation(mission.sense(p, s), mission.relative(s, s.goal))


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(distance(s))


@kernel
def reference(p: Params, s: State) -> Action:
    """The scripted controller that the gate runs, and that `algo=dagger` imitates."""
    return mission.fly_to(p, s, s.goal)


class Aerial(MissionTask):
    id = "_aerial"
    training: ClassVar[dict[str, Any]] = {"ppo": {"steps": 3_000_000, "algo": mission.LEARNER}}
    rules = mission.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(*mission.FLY, Update("held", hold)),  # one step, in order; each sets a part of the state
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
        return Params(self.flight(), self.success_radius)

    def scene(self, p: Params, s: State) -> Scene:
        return self.mission_scene(p, s, s.goal, p.success_radius, f"{distance(s):.2f} m to go")
