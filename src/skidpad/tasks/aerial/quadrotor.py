"""What flybots' quadrotor tasks share: the action, the observation, the flight volume, and a position controller.

They follow flybots 2.0.0, but start with the rotors already turning. Each task's `p` has `flight`,
and its `s` has `craft`, `command` and `air`.
"""

import math
from enum import IntEnum
from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Matrix, Vec, dot, matrix, norm, roll_and_pitch, to_body
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import clip
from skidpad.engine.random import Stream
from skidpad.engine.rules import Rules, Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import aircraft, scenery
from skidpad.tasks.aerial.aircraft import AircraftTask
from skidpad.tasks.controls import Control
from skidpad.tasks.registry import QUADROTORS
from skidpad.tasks.scenery import marker
from skidpad.vehicles import multirotor
from skidpad.vehicles.body import Body
from skidpad.vehicles.multirotor import GRAVITY, Airframe, Quadrotor, Rotors, Wrench
from skidpad.worlds.air import Air, Weather, first_air
from skidpad.worlds.conditions import Conditions, draw_conditions
from skidpad.worlds.scene import Camera, Scene

# Tuned on hover.
LEARNER = {
    "n_envs": 256,
    "n_steps": 150,
    "batch_size": 1280,
    "learning_rate": 0.005,
    "gamma": 0.985,
    "gae_lambda": 0.97,
    "ent_coef": 0.003,
}
# What the sweeps of `hover` and `trajectory`, in pipelines/tuning, agree on.
SWEPT = LEARNER | {"n_envs": 128, "n_steps": 75, "batch_size": 640, "gamma": 0.975, "gae_lambda": 0.963}


class Action(Tree):
    """A body wrench. Zero is the thrust that carries the weight, with no torque."""

    thrust: float
    roll: float
    pitch: float
    yaw: float


class Command(Tree):
    rotors: Rotors  # the speeds that the action asks for
    action: Action
    change: float
    steps: float


class Observation(Tree):
    goal: Vec  # from the craft, in its own frame
    velocity: Vec  # in its own frame
    rotation: Matrix
    spin: Vec


class Ending(IntEnum):
    NONE = 0
    GROUND_CONTACT = 1
    TUMBLED = 2
    OUT_OF_BOUNDS = 3
    GOAL_REACHED = 4
    LANDED = 5
    CRASHED = 6


class Flight(Tree):
    frame: Airframe
    weather: Weather
    spread: Conditions
    substeps: int
    substep: float
    dt: float
    max_steps: float
    thrust_range: float
    max_angular_acceleration: float
    tilt_limit: float
    world_radius: float
    max_altitude: float


class QuadrotorTask(AircraftTask):
    robots = QUADROTORS
    position = "craft.body.position"
    controls = (
        Control("s", "w", "-lefty", gain=0.5),
        Control("left", "right", "rightx", gain=0.25),
        Control("down", "up", "-righty", gain=0.25),
        Control("d", "a", "-leftx", gain=0.25),
    )

    robot: str = "racing_250"
    max_episode_seconds: Positive = 10.0
    thrust_range: Positive = 0.6
    max_angular_acceleration: Positive = 12.0
    tilt_limit: Annotated[float, Field(gt=0, le=math.pi)] = math.radians(75)
    world_radius: Positive = 6.0
    max_altitude: Annotated[Positive, Field(ge=4)] = 12.0

    @property
    def time_limit(self) -> float:
        return self.max_episode_seconds

    @cached_property
    def vehicle(self) -> Airframe:
        return multirotor.airframe(self.robot, float(GRAVITY))

    def flight(self) -> Flight:
        return Flight(
            self.vehicle,
            self.weather(),
            self.randomise.spread(),
            self.physics_substeps,
            self.dt / self.physics_substeps,
            self.dt,
            float(self.max_steps),
            self.thrust_range,
            self.max_angular_acceleration,
            self.tilt_limit,
            self.world_radius,
            self.max_altitude,
        )

    def flight_scene(self, body: Body, goal: Vec, radius: float) -> Scene:
        return Scene(
            Camera(0.5 * np.array(body.position + goal) - (0, 0, 0.6), span=11, azimuth=2.0, elevation=0.4),
            background=scenery.SKY,
            ground=[scenery.grid(self.world_radius, 13)],
            actors=marker(goal, radius) + scenery.rotorcraft(body),
            caption=f"{norm(goal - body.position):.2f} m from the goal   {norm(body.velocity):.1f} m/s",
        )


@kernel
def launch(flight: Flight, body: Body, stream: Stream) -> tuple[Quadrotor, Command, Air]:
    """A craft whose rotors carry its weight, and that has had no command yet."""
    rotors = multirotor.hover_speeds(flight.frame, GRAVITY)
    return (
        Quadrotor(body, rotors, draw_conditions(flight.spread, stream).mass),
        Command(rotors, Action(0.0, 0.0, 0.0, 0.0), 0.0, 0.0),
        first_air(flight.weather, stream),
    )


@kernel
def in_bounds(flight: Flight, position: Vec, lowest: float) -> Vec:
    """The nearest place to start from."""
    reach, (x, y, z) = 0.95 * flight.world_radius, position
    return Vec(clip(x, -reach, reach), clip(y, -reach, reach), clip(z, lowest, flight.max_altitude - 1.0))


@kernel
def _command(p: Any, s: Any, a: Action) -> Command:
    flight, frame, before = p.flight, p.flight.frame, s.command
    thrust = max(frame.mass * GRAVITY * (1.0 + flight.thrust_range * a.thrust), 0.0)
    torque = frame.inertia * flight.max_angular_acceleration * Vec(a.roll, a.pitch, a.yaw)
    rotors = multirotor.wanted_speeds(frame, Wrench(thrust, torque))
    return Command(rotors, a, aircraft.change_of(a, before.action, before.steps), before.steps + 1.0)


@kernel
def _substep(p: Any, s: Any, a: Action) -> Quadrotor:
    return multirotor.advance(p.flight.frame, s.craft, s.command.rotors, GRAVITY, s.air.wind, p.flight.substep)


FLY = (aircraft.GUSTS, Update("command", _command), Update("craft", _substep, times=aircraft.substeps))
rules = partial(Rules, endings=Ending, low=Action(-1.0, -1.0, -1.0, -1.0), high=Action(1.0, 1.0, 1.0, 1.0))


@kernel
def costs(s: Any, a: Action) -> tuple[float, float, float, float, float]:
    """The terms `speed`, `tilt`, `spin`, `effort` and `action_change`."""
    body = s.craft.body
    return norm(body.velocity), norm(roll_and_pitch(body.attitude)), norm(body.spin), dot(a, a), s.command.change


@kernel
def steps_left(p: Any, s: Any) -> float:
    """Finishing is paid for each of these at the best rate of flying on, so that loitering never pays."""
    return p.flight.max_steps - s.command.steps


@kernel
def mishap(p: Any, s: Any) -> Ending:
    flight, (x, y, z), tilt = p.flight, s.craft.body.position, roll_and_pitch(s.craft.body.attitude)
    if z <= 0.05:
        return Ending.GROUND_CONTACT
    if max(abs(tilt.x), abs(tilt.y)) > flight.tilt_limit:
        return Ending.TUMBLED
    if (max(abs(x), abs(y)) > flight.world_radius) | (z > flight.max_altitude):
        return Ending.OUT_OF_BOUNDS
    return Ending.NONE


@kernel
def sense(body: Body, goal: Vec) -> Observation:
    r = matrix(body.attitude)
    return Observation(to_body(r, goal - body.position), to_body(r, body.velocity), r, body.spin)


@kernel
def steer_to(flight: Flight, body: Body, goal: Vec) -> Action:
    """A PD controller on position."""
    return accelerate(flight, body, 4.5 * (goal - body.position) - 3.4 * body.velocity, 6.0)


@kernel
def accelerate(flight: Flight, body: Body, wanted: Vec, most_sideways: float) -> Action:
    limited = multirotor.within(wanted, most_sideways, 5.0)
    lift, turn = multirotor.point_thrust(body, limited + Vec(0.0, 0.0, GRAVITY), 0.0)
    roll, pitch, yaw = turn * (1.0 / flight.max_angular_acceleration)
    return Action((lift / GRAVITY - 1.0) / flight.thrust_range, roll, pitch, yaw)
