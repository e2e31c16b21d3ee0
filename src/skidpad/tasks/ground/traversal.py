"""Hold a straight line at 0.15 m/s, over stairs, pits, gaps, waves and slopes."""

import math
from typing import Any, ClassVar

import numpy as np

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2, direction, level, matrix, unturn
from skidpad.engine.kernel import by_type, kernel
from skidpad.engine.maths import PI, atan2, clip, exp, flag, nearness
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree, has_field
from skidpad.tasks.ground import driving, pilot
from skidpad.tasks.ground.driving import GroundTask
from skidpad.tasks.registry import TASKS
from skidpad.tasks.scenery import GREEN, draped
from skidpad.vehicles.body import Inertial, heading, lean
from skidpad.vehicles.rover import Drive, Machine, Rover
from skidpad.worlds.air import WorldName
from skidpad.worlds.conditions import draw_conditions
from skidpad.worlds.scene import Scene, Shape
from skidpad.worlds.terrain import draw_ground

TALLEST_STEP, WIDEST_GAP = 0.3, 0.4  # of the course, in m


class Params(Tree):
    machine: Machine
    speed: float
    max_tilt: float
    distance: float  # that the speed covers in an episode


class State(Tree):
    rover: Rover
    origin: Vec2
    line: Vec2  # a unit vector along it
    seconds: float


class Observation(Tree):
    offset: float  # to the left of the line, in units of 2 m, up to 1
    senses: Inertial  # its axes are given along and across the line
    steer: float  # the first wheel's angle
    flex: float  # the rockers' or the axles' twist
    last_action: Drive


class Terms(Tree):
    pace: float = 8.0
    steadiness: float = 32.0
    offset: float = -1.0
    action_change: float = -0.05
    rollover: float = -16.0


class Metrics(Tree):
    distance_share: float  # of the commanded distance
    final_offset: float  # m from the line
    final_tilt: float  # rad


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    machine, yaw = p.machine, uniform(stream, -PI, PI)
    at, ground = Vec2(uniform(stream, -0.1, 0.1), uniform(stream, -0.1, 0.1)), draw_ground(machine.spread, stream)
    rover = driving.park(machine, ground, draw_conditions(machine.spread, stream), at, yaw, Vec(0.0, 0.0, 0.0))
    return State(rover, at, direction(yaw), 0.0)


@kernel
def tick(p: Params, s: State, a: Drive) -> float:
    return s.seconds + p.machine.dt


@kernel
def on_line(s: State) -> Vec2:
    """How far along the line the rover is, and how far to its left."""
    return unturn(s.line, driving.place_of(s.rover) - s.origin)


@kernel
def reward(p: Params, s: State, a: Drive) -> Terms:
    body, change = driving.body_of(s.rover), s.rover.command.change
    near, lag = exp(-abs(on_line(s).y)), min(unturn(s.line, level(body.velocity)).x - p.speed, 0.0)
    pace = near * exp(-lag * lag / 0.05)
    return Terms(pace, pace * nearness(change, 0.2), 1.0 - near, change, flag(lean(body) > p.max_tilt))


@kernel
def _along_line(s: State, axis: Vec) -> Vec:
    along, across = unturn(s.line, level(axis))
    return Vec(along, across, axis.z)


@by_type
def _linkage(rover: Any) -> Any:
    return _steer_and_flex if has_field(rover, "wheels") else _neither


@kernel
def _steer_and_flex(rover: Rover) -> tuple[float, float]:
    return rover.wheels[0].steer, rover.chassis.flex.x


@kernel
def _neither(rover: Any) -> tuple[float, float]:
    return 0.0, 0.0


@kernel
def observe(p: Params, s: State) -> Observation:
    rover, (forward, left, velocity, spin, felt) = s.rover, driving.sense(p, s.rover)
    senses = Inertial(_along_line(s, forward), _along_line(s, left), velocity, spin, felt)
    offset = clip(0.5 * on_line(s).y, -1.0, 1.0)
    steer, flex = _linkage(rover)
    return Observation(offset, senses, steer, flex, rover.command.action)


@kernel
def measure(p: Params, s: State) -> Metrics:
    return Metrics(on_line(s).x / p.distance, abs(on_line(s).y), lean(driving.body_of(s.rover)))


@kernel
def succeeded(p: Params, s: State) -> bool:
    share, offset, tilt = measure(p, s)
    return share >= 0.8 and offset <= 0.5 and tilt < 0.25 * PI


@kernel
def reference(p: Params, s: State) -> Drive:
    """Aims at the line a metre ahead, and makes up for slip and for lost time."""
    (along, aside), body = on_line(s), driving.body_of(s.rover)
    x, y = unturn(unturn(s.line, heading(body)), Vec2(1.0, -aside))
    climb = max(matrix(body.attitude).z.x, 0.0)
    speed = p.speed * (1.2 + 2.0 * climb + clip(p.speed * s.seconds - along, 0.0, 1.0))
    return pilot.go(p.machine, speed, 1.0 * atan2(y, x))


class Traversal(GroundTask):
    id = "traversal"
    robots = TASKS[id].robots
    training: ClassVar[dict[str, Any]] = {
        "ppo": {"steps": 5_000_000, "evaluations": 10, "algo": driving.LEARNER | {"gamma": 0.99, "reward_scale": 0.005}}
    }
    rules = driving.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(driving.drive(), Update("seconds", tick)),
        reward=reward,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    robot: str = "nifty"
    world: WorldName = "mars"
    terrain: str = "course"
    max_episode_seconds: Positive = 120.0
    target_speed: Positive = 0.15
    max_tilt_rad: Positive = math.pi / 2  # past this a step costs `rollover`, and the episode goes on

    @classmethod
    def usual_randomisation(cls, robot: str) -> dict[str, float]:
        return {"push_speed": 0.25, "push_spin": math.radians(10), "soonest_push": 30.0, "latest_push": 60.0}

    def shortcomings(self) -> list[str]:
        radius = self.vehicle.wheel_radius
        if self.legs:
            return [f"its gait is blind, and cannot climb steps of {TALLEST_STEP} m or cross gaps of {WIDEST_GAP} m"]
        if self.terrain != "course" or radius >= TALLEST_STEP:
            return []
        return [
            f"its wheels, of radius {radius:g} m, are small for steps of {TALLEST_STEP} m and gaps of {WIDEST_GAP} m"
        ]

    def params(self, slots: int) -> Params:
        return Params(self.machine(), self.target_speed, self.max_tilt_rad, self.target_speed * self.time_limit)

    def scene(self, p: Params, s: State) -> Scene:
        (along, aside), terrain = on_line(s), p.machine.terrain
        line = np.array(s.origin) + (round(along) + np.linspace(-6, 6, 241))[:, None] * np.array(s.line)
        marks = [Shape(draped(terrain, s.rover.ground, line), GREEN, width=2)]
        return self.ground_scene(
            p, [s.rover], marks, f"{along:.1f} of {p.distance:.0f} m   {aside:+z.2f} m to the left"
        )
