"""A flight in three phases: climb, cross to above a pad, and land on it."""

import math
from typing import Annotated, Any, ClassVar

from pydantic import Field

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2, norm
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import flag
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import mission
from skidpad.tasks.aerial.mission import CONTACT, Action, Aircraft, Ending, Flight, MissionTask, Senses
from skidpad.worlds.air import Air, WorldName
from skidpad.worlds.scene import Scene
from skidpad.worlds.terrain import draw_ground

CRUISE_CLEARANCE, GATE_RADIUS, GATE_HEIGHT = f32(5.5), f32(0.75), f32(0.3)
TOUCHDOWN_SPEED, TOUCHDOWN_TILT = f32(1), f32(math.radians(10))
LANDING = f32(2)  # the last phase


class Params(Tree):
    flight: Flight
    landing_only: bool


class Leg(Tree):
    phase: float
    waypoint: Vec
    gained: float  # metres towards the waypoint in this step
    just_passed: float


class State(Tree):
    aircraft: Aircraft
    air: Air
    pad: Vec
    leg: Leg


class Observation(Tree):
    senses: Senses
    waypoint: Vec  # forward, left and up from the craft
    waypoint_in_world: Vec
    phase: float


class Terms(Tree):
    progress: float = 1.0  # a metre
    phase: float = 5.0  # once for each gate
    touchdown: float = 20.0
    time: float = -0.05  # a second
    crash: float = -10.0
    tilt: float = -0.1
    effort: float = -0.001
    action_change: float = -0.001


class Metrics(Tree):
    flight_time: float  # s
    phases_passed: float
    final_offset: float  # m from the pad, over the ground
    final_speed: float  # m/s


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    site = mission.within_square(stream, 8.0)
    if p.landing_only:
        at = site + mission.within_square(stream, 1.25)
        aircraft, air = mission.launch_at(p.flight, draw_ground(p.flight.spread, stream), at, CRUISE_CLEARANCE, stream)
    else:
        aircraft, air = mission.launch(p.flight, stream)
    pad = mission.above(p.flight, aircraft.ground, site, 0.0)
    top = mission.above(p.flight, aircraft.ground, mission.within_square(stream, 0.75), uniform(stream, 5.5, 6.0))
    return State(aircraft, air, pad, Leg(LANDING, pad, 0.0, 0.0) if p.landing_only else Leg(0.0, top, 0.0, 0.0))


@kernel
def offset(s: State, point: Vec) -> float:
    gap = point - mission.body_of(s).position
    return norm(Vec2(gap.x, gap.y))


@kernel
def pass_gates(p: Params, s: State, a: Action) -> Leg:
    leg, gained = s.leg, mission.progress(s, s.leg.waypoint)
    level = abs(leg.waypoint.z - mission.body_of(s).position.z) < GATE_HEIGHT
    if (leg.phase < LANDING) & level & (offset(s, leg.waypoint) < GATE_RADIUS):
        return Leg(leg.phase + 1.0, s.pad + Vec(0.0, 0.0, CRUISE_CLEARANCE * (1.0 - leg.phase)), gained, 1.0)
    return Leg(leg.phase, leg.waypoint, gained, 0.0)


@kernel
def succeeded(p: Params, s: State) -> bool:
    gentle = (norm(mission.body_of(s).velocity) < TOUCHDOWN_SPEED) & (mission.tilt(s) < TOUCHDOWN_TILT)
    return (s.leg.phase == LANDING) & (s.aircraft.clearance < CONTACT) & (offset(s, s.pad) < GATE_RADIUS) & gentle


@kernel
def ending(p: Params, s: State) -> Ending:
    mishap = mission.mishap(p, s)
    return Ending.LANDED if succeeded(p, s) else mishap


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    landed = flag(succeeded(p, s))
    crash = flag(mission.mishap(p, s) != Ending.NONE) - landed
    return Terms(s.leg.gained, s.leg.just_passed, landed, p.flight.dt, crash, *mission.costs(s, a))


@kernel
def observe(p: Params, s: State) -> Observation:
    return Observation(mission.sense(p, s), mission.relative(s, s.leg.waypoint), s.leg.waypoint, s.leg.phase)


@kernel
def measure(p: Params, s: State) -> Metrics:
    passed = s.leg.phase + flag(succeeded(p, s))
    return Metrics(mission.seconds(p, s), passed, offset(s, s.pad), norm(mission.body_of(s).velocity))


@kernel
def reference(p: Params, s: State) -> Action:
    """Aims a little under the pad, so that it still has some speed at contact."""
    return mission.fly_to(p, s, s.leg.waypoint - Vec(0.0, 0.0, 0.3 * flag(s.leg.phase == LANDING)))


class PlanetaryFlight(MissionTask):
    id = "flight"
    needs_success = ("flight_time",)
    training: ClassVar[dict[str, Any]] = {"ppo": {"steps": 4_000_000, "evaluations": 10, "algo": mission.LEARNER}}
    rules = mission.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(*mission.FLY, Update("leg", pass_gates)),
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    world: WorldName = "moon"
    max_episode_seconds: Positive = 90.0
    tilt_limit: Annotated[float, Field(gt=0, le=3.2)] = 1.2
    landing_only: bool = False  # begins in the last phase, above the pad

    def params(self, slots: int) -> Params:
        return Params(self.flight(), self.landing_only)

    def scene(self, p: Params, s: State) -> Scene:
        phase = ("climbing", "crossing", "landing")[int(s.leg.phase)]
        return self.mission_scene(p, s, s.leg.waypoint, GATE_RADIUS, phase)
