"""Hold a point in the air, from a displaced, tilted and moving start."""

from typing import Any, ClassVar

from skidpad.common.settings import NonNegative, Positive
from skidpad.engine.geometry import Vec, from_euler, norm
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import PI, flag, gaussian
from skidpad.engine.random import Stream, normal, normal_vec, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import quadrotor
from skidpad.tasks.aerial.quadrotor import Action, Command, Ending, Flight, Observation, QuadrotorTask
from skidpad.vehicles.body import Body
from skidpad.vehicles.multirotor import Quadrotor
from skidpad.worlds.air import Air
from skidpad.worlds.scene import Scene

GOAL = Vec(0.0, 0.0, 3.0)
HOLD_SECONDS = 2.0


class Params(Tree):
    flight: Flight
    goal: Vec
    position_noise: float
    velocity_noise: float
    attitude_noise: float
    success_radius: float
    hold_steps: float


class State(Tree):
    craft: Quadrotor
    command: Command
    air: Air
    held: float  # steps in a row within the success radius


class Terms(Tree):
    position: float = 1.0
    precision: float = 0.5
    speed: float = -0.05
    tilt: float = -0.05
    spin: float = -0.02
    effort: float = -0.005
    action_change: float = -0.01


class Metrics(Tree):
    final_distance: float  # m
    final_speed: float  # m/s


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    position = quadrotor.in_bounds(p.flight, p.goal + normal_vec(stream, p.position_noise), 0.5)
    attitude = from_euler(normal(stream, p.attitude_noise), normal(stream, p.attitude_noise), uniform(stream, -PI, PI))
    body = Body(position, normal_vec(stream, p.velocity_noise), attitude, Vec(0.0, 0.0, 0.0))
    return State(*quadrotor.launch(p.flight, body, stream), 0.0)


@kernel
def distance(p: Params, s: State) -> float:
    return norm(p.goal - s.craft.body.position)


@kernel
def hold(p: Params, s: State, a: Action) -> float:
    return s.held + 1.0 if distance(p, s) < p.success_radius else 0.0


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    return Terms(gaussian(distance(p, s), 2.5), flag(s.held > 0.0), *quadrotor.costs(s, a))


@kernel
def observe(p: Params, s: State) -> Observation:
    return quadrotor.sense(s.craft.body, p.goal)


@kernel
def succeeded(p: Params, s: State) -> bool:
    return s.held >= p.hold_steps and quadrotor.mishap(p, s) == Ending.NONE


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(distance(p, s), norm(s.craft.body.velocity))


@kernel
def reference(p: Params, s: State) -> Action:
    return quadrotor.steer_to(p.flight, s.craft.body, p.goal)


class Hover(QuadrotorTask):
    id = "hover"
    training: ClassVar[dict[str, Any]] = {
        "ppo": {
            "steps": 2_500_000,
            "evaluations": 10,
            "algo": quadrotor.SWEPT
            | {"learning_rate": 0.0026, "clip_range": 0.17, "log_std_init": -0.8, "episode_steps": 150},
        }
    }
    rules = quadrotor.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(*quadrotor.FLY, Update("held", hold)),
        reward=reward,
        ending=quadrotor.mishap,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    spawn_position_noise: NonNegative = 1.2
    spawn_velocity_noise: NonNegative = 0.5
    spawn_attitude_noise: NonNegative = 0.15
    success_radius: Positive = 0.25

    def params(self, slots: int) -> Params:
        return Params(
            self.flight(),
            GOAL,
            self.spawn_position_noise,
            self.spawn_velocity_noise,
            self.spawn_attitude_noise,
            self.success_radius,
            float(round(HOLD_SECONDS / self.dt)),
        )

    def scene(self, p: Params, s: State) -> Scene:
        return self.flight_scene(s.craft.body, p.goal, p.success_radius)
