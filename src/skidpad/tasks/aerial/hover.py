"""Hold a point in the air, from a displaced, tilted and moving start."""

from typing import Any, ClassVar

from skidpad.common.settings import NonNegative, Positive
from skidpad.engine.geometry import Vec, dot, from_euler, norm, roll_and_pitch
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import PI, clip, flag, gaussian
from skidpad.engine.random import Stream, normal, normal_vec, uniform
from skidpad.engine.rules import Rules, Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import quadrotor
from skidpad.tasks.aerial.quadrotor import Action, Command, Ending, Flight, Observation, QuadrotorTask
from skidpad.vehicles.multirotor import Body, Quadrotor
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
    x, y, z = p.goal + normal_vec(stream, p.position_noise)
    reach = 0.95 * p.flight.world_radius  # no episode starts out of bounds
    position = Vec(clip(x, -reach, reach), clip(y, -reach, reach), clip(z, 0.5, p.flight.max_altitude - 1.0))
    attitude = from_euler(normal(stream, p.attitude_noise), normal(stream, p.attitude_noise), uniform(stream, -PI, PI))
    body = Body(position, normal_vec(stream, p.velocity_noise), attitude, Vec(0.0, 0.0, 0.0))
    craft, command = quadrotor.launch(p.flight, body)
    return State(craft, command, 0.0)


@kernel
def distance(p: Params, s: State) -> float:
    return norm(p.goal - s.craft.body.position)


@kernel
def hold(p: Params, s: State, a: Action) -> float:
    return s.held + 1.0 if distance(p, s) < p.success_radius else 0.0


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    body = s.craft.body
    return Terms(
        position=gaussian(distance(p, s), 2.5),
        precision=flag(s.held > 0.0),
        speed=norm(body.velocity),
        tilt=norm(roll_and_pitch(body.attitude)),
        spin=norm(body.spin),
        effort=dot(a, a),
        action_change=s.command.change,
    )


@kernel
def ending(p: Params, s: State) -> Ending:
    return quadrotor.mishap(p.flight, s.craft.body)


@kernel
def observe(p: Params, s: State) -> Observation:
    return quadrotor.sense(s.craft.body, p.goal)


@kernel
def succeeded(p: Params, s: State) -> bool:
    return s.held >= p.hold_steps and ending(p, s) == Ending.NONE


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
            "steps": 6_000_000,
            "algo": {
                "n_envs": 256,
                "n_steps": 150,
                "episode_steps": 150,
                "batch_size": 1280,
                "learning_rate": 0.005,
                "gamma": 0.985,
                "gae_lambda": 0.97,
                "ent_coef": 0.003,
            },
        }
    }
    rules = Rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        endings=Ending,
        low=quadrotor.LOW,
        high=quadrotor.HIGH,
        start=start,
        passes=(*quadrotor.FLY, Update("held", hold)),
        reward=reward,
        ending=ending,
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
