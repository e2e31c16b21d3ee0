"""What planetary missions share: a rotorcraft that takes velocity commands, over cratered ground.

The rates, speeds, starts and observations are the Space Robotics Bench's. Its craft are kinematic;
here an inner loop flies the command with rotors, under the world's gravity. Each task's `p` has
`flight`, and its `s` has `aircraft` and `air`.
"""

from enum import IntEnum
from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2, dot, from_euler, norm, turn, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Rules, Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import aircraft, scenery
from skidpad.tasks.aerial.aircraft import AircraftTask, Period
from skidpad.tasks.controls import Control
from skidpad.tasks.registry import MISSION_CRAFT
from skidpad.tasks.scenery import marker
from skidpad.vehicles import multirotor
from skidpad.vehicles.body import Body, heading, inertial, lean
from skidpad.vehicles.multirotor import Airframe, Quadrotor, Wrench
from skidpad.worlds.air import WORLDS, Air, Weather, WorldName, first_air
from skidpad.worlds.conditions import Conditions, draw_conditions
from skidpad.worlds.scene import Camera, Scene
from skidpad.worlds.terrain import Ground, Relief, draw_ground, height

LEARNER = {
    "n_envs": 256,
    "n_steps": 64,
    "gamma": 0.98,
    "reward_scale": 2,
    "reward_clip": 1,
    "log_std_final": -2,
    "ent_coef": 0.002,
    "learning_rate": 0.002,
}
HALF_WIDTH = f32(32)  # of the terrain, in m
CONTACT = f32(0.08)  # the clearance at which the legs touch


class Action(Tree):
    """A velocity in the heading's frame, and a rate of turn."""

    forward: float
    left: float
    up: float
    turn: float


class Command(Tree):
    action: Action
    change: float
    steps: float
    velocity_before: Vec
    position_before: Vec


class Aircraft(Tree):
    craft: Quadrotor
    command: Command
    ground: Ground
    clearance: float  # m above the ground straight below


class Senses(Tree):
    position: Vec
    forward: Vec  # the body's x and y axes in the world: a rotation in six numbers
    left: Vec
    velocity: Vec  # in the body's frame, as are the rest
    spin: Vec
    accelerometer: Vec
    gyroscope: Vec
    clearance: float


class Ending(IntEnum):
    NONE = 0
    CRASHED = 1
    TUMBLED = 2
    OUT_OF_BOUNDS = 3
    LANDED = 4
    GOAL_REACHED = 5


class Flight(Tree):
    frame: Airframe
    gravity: float
    weather: Weather
    spread: Conditions
    relief: Relief
    substeps: int
    substep: float
    dt: float
    max_speed: float
    tilt_limit: float


class MissionTask(AircraftTask):
    robots = MISSION_CRAFT
    varies = ("mass", "terrain")
    position = "aircraft.craft.body.position"
    controls = (
        Control("down", "up", "-righty"),
        Control("right", "left", "-rightx"),
        Control("s", "w", "-lefty"),
        Control("d", "a", "-leftx"),
    )

    robot: str = "ingenuity"
    world: WorldName = "mars"
    dt: Period = 0.04
    max_episode_seconds: Positive = 10.0
    max_speed: Annotated[float, Field(gt=0, le=20)] = 0.5  # m/s on each axis and rad/s of turn, at an action of 1
    tilt_limit: Annotated[float, Field(gt=0, le=3.2)] = 1.0
    hills: Annotated[float, Field(ge=0, le=20)] = 2.0  # m
    crater_depth: Annotated[float, Field(ge=0, le=1)] = 0.35  # as a share of the radius

    @property
    def time_limit(self) -> float:
        return self.max_episode_seconds

    @cached_property
    def vehicle(self) -> Airframe:
        """Drag follows the world's air, but thrust does not: rotors work as well on the Moon as at home."""
        frame, world = multirotor.airframe(self.robot, WORLDS[self.world].gravity), WORLDS[self.world]
        return frame._replace(drag=frame.drag * world.air)

    def flight(self) -> Flight:
        return Flight(
            self.vehicle,
            WORLDS[self.world].gravity,
            self.weather(),
            self.randomise.spread(),
            Relief(self.hills, 40.0, 9.0, self.crater_depth, 3.6),
            self.physics_substeps,
            self.dt / self.physics_substeps,
            self.dt,
            self.max_speed,
            self.tilt_limit,
        )

    def mission_scene(self, p: Any, s: Any, goal: Vec, radius: float, note: str) -> Scene:
        body, relief, ground = s.aircraft.craft.body, p.flight.relief, s.aircraft.ground
        floor, soil = body.position.z - s.aircraft.clearance, WORLDS[self.world].soil
        target = np.array(body.position) - (0, 0, 0.4 * s.aircraft.clearance)
        return Scene(
            Camera(target, span=17, azimuth=2.0, elevation=0.6),
            background=(soil[0] // 2, soil[1] // 2, soil[2] // 2),
            ground=scenery.landscape(relief, ground, soil, 22.0),
            actors=marker(goal, radius, height(relief, ground, Vec2(goal.x, goal.y)))
            + scenery.rotorcraft(body, floor, coaxial=self.robot == "ingenuity"),
            caption=f"{note}   {s.aircraft.clearance:.1f} m above the ground   {norm(body.velocity):.2f} m/s",
        )


@kernel
def above(flight: Flight, ground: Ground, at: Vec2, clearance: float) -> Vec:
    return Vec(at.x, at.y, height(flight.relief, ground, at) + clearance)


@kernel
def within_square(stream: Stream, reach: float) -> Vec2:
    return Vec2(uniform(stream, -reach, reach), uniform(stream, -reach, reach))


@kernel
def launch(flight: Flight, stream: Stream) -> tuple[Aircraft, Air]:
    """Hovering 0.5 to 5 m up, within 2.5 m of the origin each way."""
    return launch_at(
        flight, draw_ground(flight.spread, stream), within_square(stream, 2.5), uniform(stream, 0.5, 5.0), stream
    )


@kernel
def launch_at(flight: Flight, ground: Ground, at: Vec2, clearance: float, stream: Stream) -> tuple[Aircraft, Air]:
    still, position = Vec(0.0, 0.0, 0.0), above(flight, ground, at, clearance)
    body = Body(position, still, from_euler(0.0, 0.0, uniform(stream, -PI, PI)), still)
    craft = Quadrotor(
        body, multirotor.hover_speeds(flight.frame, flight.gravity), draw_conditions(flight.spread, stream).mass
    )
    command = Command(Action(0.0, 0.0, 0.0, 0.0), 0.0, 0.0, still, position)
    return Aircraft(craft, command, ground, clearance), first_air(flight.weather, stream)


@kernel
def body_of(s: Any) -> Body:
    return s.aircraft.craft.body


@kernel
def seconds(p: Any, s: Any) -> float:
    return s.aircraft.command.steps * p.flight.dt


@kernel
def tilt(s: Any) -> float:
    return lean(body_of(s))


@kernel
def relative(s: Any, point: Vec) -> Vec:
    """From the craft to a point: forward, left and up, as the action is."""
    gap = point - body_of(s).position
    forward, left = unturn(heading(body_of(s)), Vec2(gap.x, gap.y))
    return Vec(forward, left, gap.z)


@kernel
def progress(s: Any, point: Vec) -> float:
    """How many metres nearer to a point the last step came, over the ground plus in height.

    Unlike nearness, it pays nothing for hanging about.
    """
    before, now = point - s.aircraft.command.position_before, point - body_of(s).position
    return norm(Vec2(before.x, before.y)) - norm(Vec2(now.x, now.y)) + abs(before.z) - abs(now.z)


@kernel
def costs(s: Any, a: Action) -> tuple[float, float, float]:
    """The terms `tilt` (past 0.35 rad), `effort` and `action_change`."""
    return max(tilt(s) - 0.35, 0.0), dot(a, a), s.aircraft.command.change


@kernel
def sense(p: Any, s: Any) -> Senses:
    body, flight, aircraft = body_of(s), p.flight, s.aircraft
    forward, left, velocity, spin, felt = inertial(body, aircraft.command.velocity_before, flight.dt, flight.gravity)
    return Senses(body.position, forward, left, velocity, spin, felt, spin, aircraft.clearance)


@kernel
def mishap(p: Any, s: Any) -> Ending:
    position = body_of(s).position
    if s.aircraft.clearance < CONTACT:
        return Ending.CRASHED
    if tilt(s) > p.flight.tilt_limit:
        return Ending.TUMBLED
    return Ending.OUT_OF_BOUNDS if max(abs(position.x), abs(position.y)) > HALF_WIDTH else Ending.NONE


@kernel
def fly_to(p: Any, s: Any, point: Vec) -> Action:
    """Straight at a point, slowing as it nears."""
    forward, left, up = relative(s, point) * (min(0.5 * p.flight.gravity, 0.8) / p.flight.max_speed)
    scale = 1.0 / max(abs(forward), abs(left), 1.0)
    return Action(forward * scale, left * scale, up, 0.0)


@kernel
def _command(p: Any, s: Any, a: Action) -> Command:
    before, body = s.aircraft.command, body_of(s)
    return Command(
        a, aircraft.change_of(a, before.action, before.steps), before.steps + 1.0, body.velocity, body.position
    )


@kernel
def _substep(p: Any, s: Any, a: Action) -> Quadrotor:
    """The inner loop asks for at most 25 degrees of tilt, and for thrust within a third of the weight."""
    flight, frame, body, gravity = p.flight, p.flight.frame, body_of(s), p.flight.gravity
    east, north = turn(heading(body), Vec2(a.forward, a.left))
    wanted = multirotor.within(
        2.0 * (Vec(east, north, a.up) * flight.max_speed - body.velocity), 0.31 * gravity, gravity / 3.0
    )
    lift, spin_up = multirotor.point_thrust(body, wanted + Vec(0.0, 0.0, gravity), a.turn * flight.max_speed)
    # Yaw comes from the rotors' drag alone, and more than this would take the thrust with it.
    most_yaw = 0.3 * frame.mass * gravity * frame.torque_coefficient / frame.thrust_coefficient
    roll, pitch, yaw = frame.inertia * spin_up
    rotors = multirotor.wanted_speeds(
        frame, Wrench(frame.mass * lift, Vec(roll, pitch, min(max(yaw, -most_yaw), most_yaw)))
    )
    return multirotor.advance(frame, s.aircraft.craft, rotors, gravity, s.air.wind, flight.substep)


@kernel
def _sound_ground(p: Any, s: Any, a: Action) -> float:
    x, y, z = body_of(s).position
    return z - height(p.flight.relief, s.aircraft.ground, Vec2(x, y))


FLY = (
    aircraft.GUSTS,
    Update("aircraft.command", _command),
    Update("aircraft.craft", _substep, times=aircraft.substeps),
    Update("aircraft.clearance", _sound_ground),
)
rules = partial(Rules, endings=Ending, low=Action(-1.0, -1.0, -1.0, -1.0), high=Action(1.0, 1.0, 1.0, 1.0))
