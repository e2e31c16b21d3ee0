"""Descend from 3 to 6 m, and touch down softly on a pad at the origin. This is flybots' `landing`."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2, from_euler, norm
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import clip, flag, gaussian
from skidpad.engine.random import Stream, normal_vec, uniform
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import quadrotor
from skidpad.tasks.aerial.quadrotor import Action, Command, Ending, Flight, Observation, QuadrotorTask
from skidpad.vehicles.body import Body
from skidpad.vehicles.multirotor import Quadrotor
from skidpad.worlds.air import Air
from skidpad.worlds.scene import Scene


class Params(Tree):
    flight: Flight
    pad_radius: float
    max_touchdown_speed: float


class State(Tree):
    craft: Quadrotor
    command: Command
    air: Air


class Terms(Tree):
    centring: float = 0.5
    descent: float = 0.5
    softness: float = 50.0
    finish: float = 1.0  # for each step left
    crash: float = -10.0
    tilt: float = -0.1
    effort: float = -0.005
    action_change: float = -0.01


class Metrics(Tree):
    landing_time: float  # s
    final_speed: float  # m/s
    final_offset: float  # m from the pad's centre


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    drawn = Vec(uniform(stream, -2.0, 2.0), uniform(stream, -2.0, 2.0), uniform(stream, 3.0, 6.0))
    position = quadrotor.in_bounds(p.flight, drawn, 1.0)
    body = Body(position, normal_vec(stream, 0.3), from_euler(0.0, 0.0, 0.0), Vec(0.0, 0.0, 0.0))
    return State(*quadrotor.launch(p.flight, body, stream))


@kernel
def offset(body: Body) -> float:
    return norm(Vec2(body.position.x, body.position.y))


@kernel
def wanted_sink_rate(body: Body) -> float:
    return clip(0.4 * body.position.z, 0.2, 1.5)


@kernel
def ending(p: Params, s: State) -> Ending:
    """The speed that counts is the one at contact; the ground does not first stop the craft."""
    body, mishap = s.craft.body, quadrotor.mishap(p, s)
    gentle = (offset(body) <= p.pad_radius) & (norm(body.velocity) <= p.max_touchdown_speed)
    if mishap == Ending.GROUND_CONTACT:
        return Ending.LANDED if gentle else Ending.CRASHED
    return mishap


@kernel
def succeeded(p: Params, s: State) -> bool:
    return ending(p, s) == Ending.LANDED


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    body, landed = s.craft.body, flag(succeeded(p, s))
    speed, tilt, _, effort, action_change = quadrotor.costs(s, a)
    return Terms(
        centring=gaussian(offset(body), 1.0),
        descent=gaussian(body.velocity.z + wanted_sink_rate(body), 1.0),
        softness=landed * (1.0 - speed / p.max_touchdown_speed),
        finish=landed * quadrotor.steps_left(p, s),
        crash=flag(ending(p, s) == Ending.CRASHED),
        tilt=tilt,
        effort=effort,
        action_change=action_change,
    )


@kernel
def observe(p: Params, s: State) -> Observation:
    return quadrotor.sense(s.craft.body, Vec(0.0, 0.0, 0.0))


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(s.command.steps * p.flight.dt, norm(s.craft.body.velocity), offset(s.craft.body))


@kernel
def reference(p: Params, s: State) -> Action:
    body = s.craft.body
    sink_rate = min(0.7 * body.position.z + 0.3 * p.max_touchdown_speed, 1.8)
    return quadrotor.steer_to(p.flight, body, Vec(0.0, 0.0, body.position.z - 0.75 * sink_rate))


class PadLanding(QuadrotorTask):
    id = "pad_landing"
    needs_success = ("landing_time",)
    training: ClassVar[dict[str, Any]] = {
        "ppo": {"steps": 6_000_000, "algo": quadrotor.LEARNER | {"reward_scale": 0.01}}
    }
    rules = quadrotor.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=quadrotor.FLY,
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    pad_radius: Positive = 0.6
    max_touchdown_speed: Annotated[Positive, Field(ge=0.01)] = 1.0

    def params(self, slots: int) -> Params:
        return Params(self.flight(), self.pad_radius, self.max_touchdown_speed)

    def scene(self, p: Params, s: State) -> Scene:
        return self.flight_scene(s.craft.body, Vec(0.0, 0.0, 0.0), p.pad_radius)
