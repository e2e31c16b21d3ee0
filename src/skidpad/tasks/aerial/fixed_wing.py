"""What flybots' fixed-wing tasks share: holding an altitude, an airspeed and a course, with an autopilot to do it.

Each task's `p` has `flight`, and its `s` has `body`, `command`, `air`, `flow`, `stalled` and `target`.
"""

import math
from enum import IntEnum
from functools import cached_property, partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from skidpad.common.errors import InputError
from skidpad.common.settings import NonNegative, Positive
from skidpad.engine.geometry import Vec, Vec2, dot, from_euler, matrix, norm, roll_and_pitch, to_world, unturn
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import PI, atan2, clip, flag, gaussian, sincos
from skidpad.engine.random import Stream, normal
from skidpad.engine.rules import Rules, Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import aircraft, scenery
from skidpad.tasks.aerial.aircraft import AircraftTask, Substeps
from skidpad.tasks.controls import Control
from skidpad.tasks.registry import FIXED_WINGS
from skidpad.vehicles import wing
from skidpad.vehicles.body import Body
from skidpad.vehicles.presets import preset
from skidpad.vehicles.trim import Trim, solve_trim
from skidpad.vehicles.wing import GRAVITY, MAX_SURFACE, WINGS, Flow, Surfaces, Wing
from skidpad.worlds.air import Air, Weather, first_air
from skidpad.worlds.conditions import Conditions, draw_conditions
from skidpad.worlds.scene import Camera, Scene, Shape

LEARNER = {
    "n_envs": 256,
    "n_steps": 128,
    "gamma": 0.995,
    "reward_scale": 0.02,
    "reward_clip": 5,
    "log_std_init": -1.2,
    "log_std_final": -2,
    "learning_rate": 0.002,
}

Angle = Annotated[float, Field(gt=0, le=math.pi)]


class Action(Tree):
    """Changes from trim, so that zero flies straight and level."""

    elevator: float
    aileron: float
    rudder: float
    throttle: float


class Command(Tree):
    surfaces: Surfaces
    action: Action
    change: float
    steps: float


class Target(Tree):
    altitude: float
    airspeed: float
    course: Vec2  # any vector along it


class Errors(Tree):
    """The target less what is flown."""

    altitude: float
    airspeed: float
    course: float


class Angles(Tree):
    roll: float
    pitch: float  # positive is nose down
    yaw: float


class Observation(Tree):
    error: Errors  # over the altitude band, the cruise speed and pi
    sine: Angles
    cosine: Angles
    spin: Vec  # over 3 rad/s
    alpha: float
    sideslip: float
    airspeed: float  # over the cruise speed
    stalled: float


class Ending(IntEnum):
    NONE = 0
    GROUND_CONTACT = 1
    OUT_OF_BOUNDS = 2
    UPSET = 3
    STALLED = 4
    ROUTE_COMPLETE = 5


class Flight(Tree):
    wing: Wing
    trim: Trim
    weather: Weather
    spread: Conditions
    substeps: int
    substep: float
    dt: float
    max_steps: float
    reference_altitude: float
    altitude_band: float
    min_altitude: float
    max_altitude: float
    stall_grace_steps: float
    surface_limit: float
    tolerance: Errors


class FixedWingTask(AircraftTask):
    robots = FIXED_WINGS
    position = "body.position"
    controls = (
        Control("down", "up", "-righty", gain=0.3),
        Control("left", "right", "rightx", gain=0.4),
        Control("d", "a", "-leftx"),
        Control("s", "w", "-lefty"),
    )

    robot: str = "skywalker_x8"
    physics_substeps: Substeps = 4
    max_episode_seconds: Positive | None = None  # by default, what the airframe needs
    reference_altitude: Positive = 120.0
    altitude_band: Positive = 60.0
    min_altitude: NonNegative = 20.0
    max_altitude: Positive = 400.0
    stall_grace_seconds: NonNegative = 2.0
    surface_limit: Angle = math.radians(25)
    altitude_tolerance: Positive = 10.0
    airspeed_tolerance: Positive = 2.0
    course_tolerance: Angle = math.radians(10)

    @cached_property
    def vehicle(self) -> Wing:
        return preset(self.robot, WINGS, wing.SIGNED)

    def flight(self) -> Flight:
        return Flight(
            self.vehicle,
            solve_trim(self.vehicle, self.vehicle.cruise_speed),
            self.weather(),
            self.randomise.spread(),
            self.physics_substeps,
            self.dt / self.physics_substeps,
            self.dt,
            float(self.max_steps),
            self.reference_altitude,
            self.altitude_band,
            self.min_altitude,
            self.max_altitude,
            float(round(self.stall_grace_seconds / self.dt)),
            self.surface_limit,
            Errors(self.altitude_tolerance, self.airspeed_tolerance, self.course_tolerance),
        )

    def flight_scene(self, s: Any, marks: list[Shape], note: str) -> Scene:
        (altitude, airspeed, course), body = errors(s), s.body
        gaps = f"{altitude:+z.0f} m up, {airspeed:+z.1f} m/s, {math.degrees(course):+z.0f} deg left"
        azimuth = math.atan2(body.velocity.y, body.velocity.x)
        return Scene(
            Camera(np.array(body.position + 2 * body.velocity), span=260, azimuth=azimuth, elevation=0.55),
            background=scenery.SKY,
            ground=[scenery.grid(1600, 65)],
            actors=marks + scenery.aeroplane(body, span=28),
            caption=f"{note}   to go: {gaps}",
        )

    @model_validator(mode="after")
    def _can_fly(self) -> Self:
        solve_trim(self.vehicle, self.vehicle.cruise_speed)
        lowest, highest = (self.reference_altitude + side * self.altitude_band / 2 for side in (-1, 1))
        if lowest <= self.min_altitude or highest >= self.max_altitude:
            raise InputError(
                f"altitudes from {lowest:g} to {highest:g} m must lie between min_altitude and max_altitude"
            )
        return self


@kernel
def launch(flight: Flight, heading: float, stream: Stream) -> tuple[Body, Command, Air, Flow, float, float]:
    """From trim, then upset."""
    trim, air, speed = flight.trim, first_air(flight.weather, stream), flight.wing.cruise_speed
    attitude = from_euler(normal(stream, 8.0 * PI / 180.0), normal(stream, 4.0 * PI / 180.0) - trim.alpha, heading)
    sine, cosine = sincos(trim.alpha)
    through_air = Vec(speed * cosine * (1.0 + normal(stream, 0.06)), normal(stream, 0.5), -speed * sine)
    velocity = to_world(matrix(attitude), through_air) + air.wind
    body = Body(Vec(0.0, 0.0, flight.reference_altitude), velocity, attitude, Vec(0.0, 0.0, 0.0))
    command = Command(Surfaces(trim.elevator, 0.0, 0.0, trim.throttle), Action(0.0, 0.0, 0.0, 0.0), 0.0, 0.0)
    return body, command, air, wing.airflow(body, air.wind), 0.0, draw_conditions(flight.spread, stream).mass


@kernel
def _command(p: Any, s: Any, a: Action) -> Command:
    trim, limit, before = p.flight.trim, p.flight.surface_limit, s.command
    surfaces = Surfaces(
        clip(trim.elevator + limit * a.elevator, -MAX_SURFACE, MAX_SURFACE),
        clip(limit * a.aileron, -MAX_SURFACE, MAX_SURFACE),
        clip(limit * a.rudder, -MAX_SURFACE, MAX_SURFACE),
        clip(trim.throttle + 0.5 * a.throttle, 0.0, 1.0),
    )
    return Command(surfaces, a, aircraft.change_of(a, before.action, before.steps), before.steps + 1.0)


@kernel
def _substep(p: Any, s: Any, a: Action) -> Body:
    return wing.advance(p.flight.wing, s.body, s.command.surfaces, s.air.wind, p.flight.substep, s.heft)


@kernel
def _feel_air(p: Any, s: Any, a: Action) -> Flow:
    return wing.airflow(s.body, s.air.wind)


@kernel
def _count_stall(p: Any, s: Any, a: Action) -> float:
    return s.stalled + 1.0 if abs(s.flow.alpha) > p.flight.wing.stall_angle else 0.0


FLY = (
    aircraft.GUSTS,
    Update("command", _command),
    Update("body", _substep, times=aircraft.substeps),
    Update("flow", _feel_air),
    Update("stalled", _count_stall),
)


@kernel
def errors(s: Any) -> Errors:
    """Course is the way that the aircraft travels over the ground, which in wind or a slip is not its heading."""
    wanted = unturn(Vec2(s.body.velocity.x, s.body.velocity.y), s.target.course)
    return Errors(s.target.altitude - s.body.position.z, s.target.airspeed - s.flow.speed, atan2(wanted.y, wanted.x))


@kernel
def tracking(p: Any, s: Any, a: Action) -> tuple[float, float, float, float, float, float, float]:
    """The terms `altitude`, `airspeed`, `course`, `sideslip`, `stall`, `effort` and `action_change`."""
    error, width = errors(s), p.flight.tolerance
    return (
        gaussian(error.altitude, width.altitude),
        gaussian(error.airspeed, width.airspeed),
        gaussian(error.course, width.course),
        abs(s.flow.sideslip),
        flag(s.stalled > 0.0),
        dot(a, a),
        s.command.change,
    )


@kernel
def mishap(p: Any, s: Any) -> Ending:
    flight, altitude = p.flight, s.body.position.z
    if altitude <= flight.min_altitude:
        return Ending.GROUND_CONTACT
    if altitude >= flight.max_altitude:
        return Ending.OUT_OF_BOUNDS
    if abs(roll_and_pitch(s.body.attitude).x) > 120.0 * PI / 180.0:
        return Ending.UPSET
    return Ending.STALLED if s.stalled > flight.stall_grace_steps else Ending.NONE


@kernel
def observe(p: Any, s: Any) -> Observation:
    r, cruise = matrix(s.body.attitude), p.flight.wing.cruise_speed
    level = norm(Vec2(r.z.y, r.z.z)) + 1e-9
    return Observation(
        errors(s) * Errors(1.0 / p.flight.altitude_band, 1.0 / cruise, 1.0 / PI),
        Angles(r.z.y / level, -r.z.x, r.y.x / level),
        Angles(r.z.z / level, level, r.x.x / level),
        s.body.spin * (1 / 3),
        s.flow.alpha,
        s.flow.sideslip,
        s.flow.speed / cruise,
        flag(s.stalled > 0.0),
    )


@kernel
def autopilot(p: Any, s: Any) -> Action:
    """Errors ask for a bank and a climb, those for angular accelerations; the airframe's model gives the rest."""
    flight, craft, flow, body = p.flight, p.flight.wing, s.flow, s.body
    error, (roll, pitch) = errors(s), roll_and_pitch(body.attitude)
    most_bank = min(0.04 * flow.speed + 0.1, 1.1)  # a fast aircraft needs more, and has the lift for it
    bank = -clip(0.9 * error.course * flow.speed / GRAVITY, -most_bank, most_bank)
    slope = clip(0.5 * error.altitude / flow.speed, -0.3, 0.3) - max(0.1 * (error.airspeed - 1.5), 0.0)
    sine, cosine = sincos(clip(roll, -1.2, 1.2))
    pull = 1.5 * (slope - body.velocity.z / flow.speed) + GRAVITY / flow.speed * sine * sine / cosine
    wanted = Vec(10.0 * (3.0 * (bank - roll) - body.spin.x), 12.0 * (-pull - body.spin.y), -20.0 * flow.sideslip)

    bare = wing.loads(craft, flow, body.spin, Surfaces(0.0, 0.0, 0.0, 0.0))
    pressure = 0.5 * craft.air_density * craft.area * flow.speed * flow.speed
    needed = (craft.inertia * wanted - Vec(bare.torque.x, bare.torque.y, 0.0)) * (1.0 / pressure)
    elevator = -needed.y / (craft.chord * craft.pitch.elevator)
    aileron = needed.x / (craft.span * craft.roll.aileron)
    rudder = -needed.z / (craft.span * min(craft.yaw.rudder, -0.02))
    push = craft.mass * (1.5 * error.airspeed - GRAVITY * sincos(pitch)[0]) - bare.force.x
    throttle = math.sqrt(max(push, 0.0) / (wing.thrust(craft, 0.0, 1.0)))
    limit = flight.surface_limit
    return Action(
        (elevator - flight.trim.elevator) / limit,
        aileron / limit,
        rudder / limit,
        2.0 * (throttle - flight.trim.throttle),
    )


rules = partial(
    Rules,
    observation=Observation,
    endings=Ending,
    low=Action(-1.0, -1.0, -1.0, -1.0),
    high=Action(1.0, 1.0, 1.0, 1.0),
    observe=observe,
    reference=autopilot,
)
