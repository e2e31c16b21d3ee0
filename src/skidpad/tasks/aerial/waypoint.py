"""Fly to a drawn point, and settle on it for a second."""

from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, from_euler, norm
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import PI, flag, gaussian
from skidpad.engine.random import Stream, normal_vec, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import quadrotor
from skidpad.tasks.aerial.quadrotor import Action, Command, Ending, Flight, Observation, QuadrotorTask
from skidpad.vehicles.body import Body
from skidpad.vehicles.multirotor import Quadrotor
from skidpad.worlds.air import Air
from skidpad.worlds.scene import Scene


class Params(Tree):
    flight: Flight
    success_radius: float
    hold_steps: float


class State(Tree):
    craft: Quadrotor
    command: Command
    air: Air
    goal: Vec
    settled: float  # steps in a row near the goal and slow


class Terms(Tree):
    position: float = 1.0
    settled: float = 1.0
    finish: float = 2.0  # for each step left
    speed: float = -0.05
    tilt: float = -0.05
    spin: float = -0.02
    effort: float = -0.005
    action_change: float = -0.01


class Metrics(Tree):
    arrival_time: float  # s
    final_distance: float  # m


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    reach, still = 0.6 * p.flight.world_radius, Vec(0.0, 0.0, 0.0)
    goal = Vec(
        uniform(stream, -reach, reach),
        uniform(stream, -reach, reach),
        uniform(stream, 1.5, 0.6 * p.flight.max_altitude),
    )
    position = quadrotor.in_bounds(p.flight, goal + normal_vec(stream, 2.5), 1.0)
    body = Body(position, still, from_euler(0.0, 0.0, uniform(stream, -PI, PI)), still)
    return State(*quadrotor.launch(p.flight, body, stream), goal, 0.0)


@kernel
def distance(s: State) -> float:
    return norm(s.goal - s.craft.body.position)


@kernel
def settle(p: Params, s: State, a: Action) -> float:
    return s.settled + 1.0 if (distance(s) < p.success_radius) & (norm(s.craft.body.velocity) < 0.3) else 0.0


@kernel
def succeeded(p: Params, s: State) -> bool:
    return s.settled >= p.hold_steps


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    finish = flag(succeeded(p, s)) * quadrotor.steps_left(p, s)
    return Terms(gaussian(distance(s), 3.0), flag(s.settled > 0.0), finish, *quadrotor.costs(s, a))


@kernel
def ending(p: Params, s: State) -> Ending:
    mishap = quadrotor.mishap(p, s)
    return Ending.GOAL_REACHED if succeeded(p, s) else mishap


@kernel
def observe(p: Params, s: State) -> Observation:
    return quadrotor.sense(s.craft.body, s.goal)


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(s.command.steps * p.flight.dt, distance(s))


@kernel
def reference(p: Params, s: State) -> Action:
    return quadrotor.steer_to(p.flight, s.craft.body, s.goal)


class Waypoint(QuadrotorTask):
    id = "waypoint"
    needs_success = ("arrival_time",)
    training: ClassVar[dict[str, Any]] = {"ppo": {"steps": 8_000_000, "algo": quadrotor.LEARNER | {"reward_clip": 8}}}
    rules = quadrotor.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(*quadrotor.FLY, Update("settled", settle)),
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    success_radius: Positive = 0.25

    def params(self, slots: int) -> Params:
        return Params(self.flight(), self.success_radius, float(round(1 / self.dt)))

    def scene(self, p: Params, s: State) -> Scene:
        return self.flight_scene(s.craft.body, s.goal, p.success_radius)
