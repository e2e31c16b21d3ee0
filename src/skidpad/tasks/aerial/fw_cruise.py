"""Take up and hold a commanded altitude, airspeed and course, and then a second command."""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from skidpad.engine.geometry import Vec, direction
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import PI, flag, nearest_whole
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import fixed_wing
from skidpad.tasks.aerial.fixed_wing import Action, Command, Ending, FixedWingTask, Flight, Target
from skidpad.tasks.scenery import GREEN
from skidpad.vehicles.body import Body
from skidpad.vehicles.wing import Flow
from skidpad.worlds.air import Air
from skidpad.worlds.scene import Scene, Shape

HOLD_SECONDS = 2.0


class Params(Tree):
    flight: Flight
    course_band: float
    hold_steps: float


class Hold(Tree):
    steps: float  # in a row inside all three tolerances of this command
    first_met: float


class State(Tree):
    body: Body
    command: Command
    air: Air
    flow: Flow
    stalled: float  # steps in a row
    heft: float
    target: Target
    second: Target
    switch_step: float
    hold: Hold


class Terms(Tree):
    altitude: float = 0.4
    airspeed: float = 0.3
    course: float = 0.3
    sideslip: float = -0.3
    stall: float = -1.0
    effort: float = -0.005
    action_change: float = -0.01


class Metrics(Tree):
    commands_met: float
    final_altitude_error: float  # m
    final_airspeed_error: float  # m/s
    final_course_error: float  # rad


@kernel
def draw_target(flight: Flight, course: float, stream: Stream) -> Target:
    altitude = flight.reference_altitude + flight.altitude_band * uniform(stream, -0.5, 0.5)
    return Target(altitude, flight.wing.cruise_speed * uniform(stream, 0.9, 1.2), direction(course))


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    heading = uniform(stream, -PI, PI)
    course = heading + uniform(stream, -p.course_band, p.course_band)
    first = draw_target(p.flight, course, stream)
    second = draw_target(p.flight, course + uniform(stream, -p.course_band, p.course_band), stream)
    switch_step = nearest_whole(p.flight.max_steps * uniform(stream, 0.4, 0.6))
    return State(*fixed_wing.launch(p.flight, heading, stream), first, second, switch_step, Hold(0.0, 0.0))


@kernel
def switch(p: Params, s: State, a: Action) -> Target:
    return s.second if s.command.steps >= s.switch_step else s.target


@kernel
def hold(p: Params, s: State, a: Action) -> Hold:
    (altitude, airspeed, course), limit = fixed_wing.errors(s), p.flight.tolerance
    inside = flag((abs(altitude) < limit.altitude) & (abs(airspeed) < limit.airspeed) & (abs(course) < limit.course))
    if s.command.steps == s.switch_step:
        return Hold(inside, flag(s.hold.steps >= p.hold_steps))
    return Hold(inside * (s.hold.steps + 1.0), s.hold.first_met)


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    return Terms(*fixed_wing.tracking(p, s, a))


@kernel
def measure(p: Params, s: State) -> Metrics:
    (altitude, airspeed, course), flown = fixed_wing.errors(s), fixed_wing.mishap(p, s) == Ending.NONE
    met = s.hold.first_met + flag(flown and s.hold.steps >= p.hold_steps)
    return Metrics(met, abs(altitude), abs(airspeed), abs(course))


@kernel
def succeeded(p: Params, s: State) -> bool:
    return measure(p, s).commands_met == 2.0


class FixedWingCruise(FixedWingTask):
    id = "fw_cruise"
    training: ClassVar[dict[str, Any]] = {
        "ppo": {"steps": 14_000_000, "algo": fixed_wing.LEARNER | {"episode_steps": 640}}
    }
    rules = fixed_wing.rules(
        state=State,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(*fixed_wing.FLY, Update("target", switch), Update("hold", hold)),
        reward=reward,
        ending=fixed_wing.mishap,
        succeeded=succeeded,
        measure=measure,
    )

    course_band: Annotated[float, Field(ge=0, le=math.pi)] = math.radians(90)

    @property
    def time_limit(self) -> float:
        """flybots' 40 s, or for a slow airframe as long as it takes to fly as far as the X8 does in that."""
        return self.max_episode_seconds or max(40.0, 720 / self.vehicle.cruise_speed)

    def params(self, slots: int) -> Params:
        return Params(self.flight(), self.course_band, float(round(HOLD_SECONDS / self.dt)))

    def scene(self, p: Params, s: State) -> Scene:
        here = Vec(s.body.position.x, s.body.position.y, s.target.altitude)
        line = Shape([tuple(here), np.array(here) + 130 * np.array([*s.target.course, 0])], GREEN, width=2)
        return self.flight_scene(s, [line], f"command {1 + (s.command.steps >= s.switch_step)} of 2")
