"""Fly a route of four waypoints, each a moderate turn from the last."""

from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2, direction, norm
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, flag
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.aerial import fixed_wing
from skidpad.tasks.aerial.fixed_wing import Action, Command, Ending, FixedWingTask, Flight, Target
from skidpad.tasks.scenery import marker
from skidpad.vehicles.body import Body
from skidpad.vehicles.wing import Flow
from skidpad.worlds.air import Air
from skidpad.worlds.scene import Scene

LEGS, LONGEST_LEG = f32(4), f32(300)


class Params(Tree):
    flight: Flight
    capture_radius: float


class Route(Tree):
    ahead: tuple[Vec, Vec, Vec, Vec]  # the active point first; the last repeats as the others are captured
    captured: float
    just_captured: float


class State(Tree):
    body: Body
    command: Command
    air: Air
    flow: Flow
    stalled: float  # steps in a row
    heft: float
    target: Target
    route: Route


class Terms(Tree):
    capture: float = 50.0
    finish: float = 1.0  # for each step left, which is the best rate of flying on
    altitude: float = 0.4
    airspeed: float = 0.3
    course: float = 0.3
    sideslip: float = -0.3
    stall: float = -1.0
    effort: float = -0.005
    action_change: float = -0.01


class Metrics(Tree):
    route_time: float  # s
    waypoints: float


@kernel
def draw_leg(flight: Flight, point: Vec, bearing: float, stream: Stream) -> tuple[Vec, float]:
    bearing += uniform(stream, -PI / 3.0, PI / 3.0)
    x, y = direction(bearing) * uniform(stream, 0.5 * LONGEST_LEG, LONGEST_LEG)
    altitude = flight.reference_altitude + flight.altitude_band * uniform(stream, -0.5, 0.5)
    return Vec(point.x + x, point.y + y, altitude), bearing


@kernel
def toward(flight: Flight, body: Body, point: Vec) -> Target:
    return Target(point.z, flight.wing.cruise_speed, Vec2(point.x - body.position.x, point.y - body.position.y))


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    bearing = uniform(stream, -PI, PI)
    launched = fixed_wing.launch(p.flight, bearing, stream)
    a, bearing = draw_leg(p.flight, launched[0].position, bearing, stream)
    b, bearing = draw_leg(p.flight, a, bearing, stream)
    c, bearing = draw_leg(p.flight, b, bearing, stream)
    d, bearing = draw_leg(p.flight, c, bearing, stream)
    return State(*launched, toward(p.flight, launched[0], a), Route((a, b, c, d), 0.0, 0.0))


@kernel
def capture(p: Params, s: State, a: Action) -> Route:
    (active, second, third, last), captured = s.route.ahead, s.route.captured
    if norm(toward(p.flight, s.body, active).course) < p.capture_radius:
        return Route((second, third, last, last), captured + 1.0, 1.0)
    return Route(s.route.ahead, captured, 0.0)


@kernel
def aim(p: Params, s: State, a: Action) -> Target:
    return toward(p.flight, s.body, s.route.ahead[0])


@kernel
def succeeded(p: Params, s: State) -> bool:
    return s.route.captured >= LEGS


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    finish = flag(succeeded(p, s)) * (p.flight.max_steps - s.command.steps)
    return Terms(s.route.just_captured, finish, *fixed_wing.tracking(p, s, a))


@kernel
def ending(p: Params, s: State) -> Ending:
    mishap = fixed_wing.mishap(p, s)
    return Ending.ROUTE_COMPLETE if succeeded(p, s) else mishap


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(s.command.steps * p.flight.dt, s.route.captured)


class FixedWingWaypoint(FixedWingTask):
    id = "fw_waypoint"
    needs_success = ("route_time",)
    # With longer training episodes, some seeds settle for flying on, and never learn to turn for a waypoint.
    training: ClassVar[dict[str, Any]] = {
        "ppo": {"steps": 4_000_000, "evaluations": 10, "algo": fixed_wing.LEARNER | {"episode_steps": 500}}
    }
    rules = fixed_wing.rules(
        state=State,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(*fixed_wing.FLY, Update("route", capture), Update("target", aim)),
        reward=reward,
        ending=ending,
        succeeded=succeeded,
        measure=measure,
    )

    capture_radius: Positive = 40.0

    @property
    def time_limit(self) -> float:
        """A fifth more than the longest route takes at cruise speed: 80 s for the X8."""
        return self.max_episode_seconds or 1.2 * float(LEGS * LONGEST_LEG) / self.vehicle.cruise_speed

    def params(self, slots: int) -> Params:
        return Params(self.flight(), self.capture_radius)

    def scene(self, p: Params, s: State) -> Scene:
        marks = [shape for point in s.route.ahead for shape in marker(point, p.capture_radius)]
        return self.flight_scene(s, marks, f"{s.route.captured:.0f} of 4 waypoints")
