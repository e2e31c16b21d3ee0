"""Visit one waypoint after another, 5 m above cratered ground."""

from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2, norm
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import clip, flag, gaussian
from skidpad.engine.random import Noise, Stream, next_noise, scatter, start_noise
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import mission
from skidpad.tasks.aerial.mission import Action, Aircraft, Ending, Flight, MissionTask, Senses
from skidpad.worlds.air import Air
from skidpad.worlds.scene import Scene

CRUISE_CLEARANCE, SAFE_CLEARANCE, CAPTURE_RADIUS, WAYPOINTS_NEEDED = f32(5), f32(1), f32(0.5), f32(3)


class Params(Tree):
    flight: Flight


class Tour(Tree):
    waypoint: Vec2
    noise: Noise
    gained: float  # metres towards the waypoint in this step
    just_captured: float
    captured: float
    lowest: float  # the least clearance since the craft first had a safe one; negative until then


class State(Tree):
    aircraft: Aircraft
    air: Air
    tour: Tour


class Observation(Tree):
    senses: Senses
    waypoint: Vec2  # forward and left from the craft


class Terms(Tree):
    progress: float = 1.0  # a metre
    capture: float = 2.0
    clearance: float = 0.25  # a second at the cruising height
    low: float = -2.0  # a second under the safe clearance
    crash: float = -10.0
    tilt: float = -0.1
    effort: float = -0.001
    action_change: float = -0.001


class Metrics(Tree):
    waypoints: float
    lowest_clearance: float  # m, after the climb


@kernel
def draw_waypoint(noise: Noise, near: Vec) -> Vec2:
    """Within 5 m of the craft each way, and 10 m of the origin."""
    x, y, _ = scatter(noise.key, noise.count)
    return Vec2(clip(near.x + 10.0 * x - 5.0, -10.0, 10.0), clip(near.y + 10.0 * y - 5.0, -10.0, 10.0))


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    (aircraft, air), noise = mission.launch(p.flight, stream), start_noise(stream)
    return State(aircraft, air, Tour(draw_waypoint(noise, aircraft.craft.body.position), noise, 0.0, 0.0, 0.0, -1.0))


@kernel
def gap(waypoint: Vec2, position: Vec) -> float:
    return norm(waypoint - Vec2(position.x, position.y))


@kernel
def travel(p: Params, s: State, a: Action) -> Tour:
    tour, position, clearance = s.tour, mission.body_of(s).position, s.aircraft.clearance
    gained = gap(tour.waypoint, s.aircraft.command.position_before) - gap(tour.waypoint, position)
    climbing = clearance if clearance >= SAFE_CLEARANCE else -1.0
    lowest = climbing if tour.lowest < 0.0 else min(tour.lowest, max(clearance, 0.0))
    noise = next_noise(tour.noise)
    captured = flag(gap(tour.waypoint, position) < CAPTURE_RADIUS)
    waypoint = tour.waypoint + (draw_waypoint(noise, position) - tour.waypoint) * captured
    return Tour(
        waypoint, Noise(noise.key, tour.noise.count + captured), gained, captured, tour.captured + captured, lowest
    )


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    clearance, dt = s.aircraft.clearance, p.flight.dt
    cruising, low = dt * gaussian(clearance - CRUISE_CLEARANCE, 2.0), dt * flag(clearance < SAFE_CLEARANCE)
    crash = flag(mission.mishap(p, s) != Ending.NONE)
    return Terms(s.tour.gained, s.tour.just_captured, cruising, low, crash, *mission.costs(s, a))


@kernel
def goal(s: State) -> Vec:
    """The waypoint, at the cruising height over the ground that is under the craft."""
    return Vec(
        s.tour.waypoint.x, s.tour.waypoint.y, mission.body_of(s).position.z - s.aircraft.clearance + CRUISE_CLEARANCE
    )


@kernel
def observe(p: Params, s: State) -> Observation:
    forward, left, _ = mission.relative(s, goal(s))
    return Observation(mission.sense(p, s), Vec2(forward, left))


@kernel
def succeeded(p: Params, s: State) -> bool:
    safe = s.tour.lowest >= SAFE_CLEARANCE and mission.mishap(p, s) == Ending.NONE
    return safe and s.tour.captured >= WAYPOINTS_NEEDED


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(s.tour.captured, s.tour.lowest if s.tour.lowest >= 0.0 else s.aircraft.clearance)


@kernel
def reference(p: Params, s: State) -> Action:
    return mission.fly_to(p, s, goal(s))


class AerialNavigation(MissionTask):
    id = "aerial_navigation"
    training: ClassVar[dict[str, Any]] = {"ppo": {"steps": 5_000_000, "algo": mission.LEARNER | {"episode_steps": 640}}}
    rules = mission.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(*mission.FLY, Update("tour", travel)),
        reward=reward,
        ending=mission.mishap,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    max_episode_seconds: Positive = 60.0

    def params(self, slots: int) -> Params:
        return Params(self.flight())

    def scene(self, p: Params, s: State) -> Scene:
        waypoint = mission.above(p.flight, s.aircraft.ground, s.tour.waypoint, CRUISE_CLEARANCE)
        return self.mission_scene(p, s, waypoint, CAPTURE_RADIUS, f"{s.tour.captured:.0f} waypoints")
