"""What quadrotor tasks share: the action, the observation, the flight volume, and a position controller.

They follow flybots 2.0.0, but start with the rotors already turning.
"""

import math
from enum import IntEnum
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Matrix, Vec, cross, dot, matrix, norm, roll_and_pitch, to_body, unit
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import clip
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.controls import Control
from skidpad.tasks.task import Task
from skidpad.vehicles import multirotor
from skidpad.vehicles.multirotor import AIRFRAMES, GRAVITY, Airframe, Body, Quadrotor, Rotors, Wrench
from skidpad.worlds.scene import Camera, Scene, Shape, circle


class Action(Tree):
    """A body wrench. Zero is the thrust that carries the weight, with no torque."""

    thrust: float
    roll: float
    pitch: float
    yaw: float


class Command(Tree):
    rotors: Rotors  # the speeds that the action asks for
    action: Action
    change: float  # the squared change of action since the step before
    given: float  # 0 until an episode's first action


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


class Flight(Tree):
    frame: Airframe
    substeps: int
    substep: float
    thrust_range: float
    max_angular_acceleration: float
    tilt_limit: float
    world_radius: float
    max_altitude: float


class QuadrotorTask(Task):
    position = "craft.body.position"
    controls = (
        Control("s", "w", "-lefty", gain=0.5),
        Control("left", "right", "rightx", gain=0.25),
        Control("down", "up", "-righty", gain=0.25),
        Control("d", "a", "-leftx", gain=0.25),
    )

    robot: str = "racing_250"
    dt: Annotated[float, Field(ge=1e-4, le=0.1)] = 0.02
    physics_substeps: Annotated[int, Field(ge=1, le=100)] = 2
    max_episode_seconds: Positive = 10.0
    thrust_range: Positive = 0.6
    max_angular_acceleration: Positive = 12.0
    tilt_limit: Annotated[float, Field(gt=0, le=math.pi)] = math.radians(75)
    world_radius: Positive = 6.0
    max_altitude: Annotated[Positive, Field(ge=4)] = 12.0

    @property
    def period(self) -> float:
        return self.dt

    @property
    def time_limit(self) -> float:
        return self.max_episode_seconds

    def flight(self) -> Flight:
        return Flight(
            AIRFRAMES[self.robot],
            self.physics_substeps,
            self.dt / self.physics_substeps,
            self.thrust_range,
            self.max_angular_acceleration,
            self.tilt_limit,
            self.world_radius,
            self.max_altitude,
        )

    def flight_scene(self, body: Body, goal: Vec, radius: float) -> Scene:
        """The craft, drawn 0.8 m across whatever its size, with its shadow and a ring round its goal."""
        reach = self.world_radius
        lines = np.array([[(-reach, at), (reach, at)] for at in np.linspace(-reach, reach, 13)])
        position, rotation = np.array(body.position), np.array(matrix(body.attitude))
        hubs = 0.2 * np.array([(-1, 1, 0), (-1, -1, 0), (1, -1, 0), (1, 1, 0)])
        discs = position + np.array([circle(hub, 0.14) for hub in hubs]) @ rotation.T
        return Scene(
            Camera(0.5 * (position + np.array(goal)) - (0, 0, 0.8), span=9, azimuth=2.0, elevation=0.4),
            background=(232, 239, 246),
            ground=[Shape(np.concatenate([lines, lines[..., ::-1]]), (176, 188, 201), width=1)],
            actors=[
                Shape(circle(position[:2], 0.3), (196, 205, 216)),
                Shape([(goal.x, goal.y, 0), tuple(goal)], (150, 200, 165), width=1),
                Shape(circle(tuple(goal), radius), (30, 150, 80), width=2),
                Shape(position + hubs[[[0, 2], [1, 3]]] @ rotation.T, (35, 40, 50), width=3),
                Shape(discs[:2], (70, 100, 160)),
                Shape(discs[2:], (215, 70, 55)),
            ],
            caption=f"{norm(goal - body.position):.2f} m from the goal   {norm(body.velocity):.1f} m/s",
        )


@kernel
def launch(flight: Flight, body: Body) -> tuple[Quadrotor, Command]:
    """A craft whose rotors carry its weight, and that has had no command yet."""
    rotors = multirotor.hover_speeds(flight.frame)
    return Quadrotor(body, rotors), Command(rotors, Action(0.0, 0.0, 0.0, 0.0), 0.0, 0.0)


@kernel
def _command(p: Any, s: Any, a: Action) -> Command:
    flight, frame = p.flight, p.flight.frame
    thrust = max(frame.mass * GRAVITY * (1.0 + flight.thrust_range * a.thrust), 0.0)
    torque = frame.inertia * flight.max_angular_acceleration * Vec(a.roll, a.pitch, a.yaw)
    change = a - s.command.action
    return Command(
        multirotor.wanted_speeds(frame, Wrench(thrust, torque)), a, s.command.given * dot(change, change), 1.0
    )


@kernel
def _substep(p: Any, s: Any, a: Action) -> Quadrotor:
    return multirotor.advance(p.flight.frame, s.craft, s.command.rotors, p.flight.substep)


@kernel
def _substeps(p: Any) -> int:
    return p.flight.substeps


# For any task whose `p` has `flight`, and whose `s` has `craft` and `command`.
FLY = (Update("command", _command), Update("craft", _substep, times=_substeps))
LOW, HIGH = Action(-1.0, -1.0, -1.0, -1.0), Action(1.0, 1.0, 1.0, 1.0)


@kernel
def mishap(flight: Flight, body: Body) -> Ending:
    (x, y, z), tilt = body.position, roll_and_pitch(body.attitude)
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
    """Cascaded PD: the position error asks for a thrust direction, and the attitude loop turns to it."""
    r, up = matrix(body.attitude), Vec(0.0, 0.0, 1.0)
    pull = 4.5 * (goal - body.position) - 3.4 * body.velocity
    level = Vec(pull.x, pull.y, 0.0)
    wanted = level * (6.0 / max(norm(level), 6.0)) + up * (GRAVITY + clip(pull.z, -5.0, 5.0))
    turn = (60.0 * cross(up, to_body(r, unit(wanted))) - 13.0 * body.spin) * (1.0 / flight.max_angular_acceleration)
    thrust = (wanted.z / (GRAVITY * max(r.z.z, 0.5)) - 1.0) / flight.thrust_range
    return Action(thrust, turn.x, turn.y, turn.z)
