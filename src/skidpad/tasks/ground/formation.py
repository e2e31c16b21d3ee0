"""Bring three rovers into the slots of a triangle that wanders, under one policy that sees them all."""

import math
from typing import Annotated, Any, ClassVar

from pydantic import Field

from skidpad.common.settings import NonNegative, Positive
from skidpad.engine.geometry import Vec, Vec2, direction, dot, level, norm, turn, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, clip, flag, nearness
from skidpad.engine.random import Stream, uniform
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks import team
from skidpad.tasks.ground import driving, pilot, scenery, sighting
from skidpad.tasks.ground.driving import Ending, GroundTask
from skidpad.tasks.ground.sighting import Sighting
from skidpad.tasks.team import Bumps, Record
from skidpad.vehicles import rover_presets
from skidpad.vehicles.body import heading
from skidpad.vehicles.rover import Drive, Machine, Rover
from skidpad.worlds.scene import Scene
from skidpad.worlds.terrain import draw_ground
from skidpad.worlds.wander import Walk, Wanderer, set_out, walk, wander

SLOTS = (Vec2(1.5, 0.0), Vec2(-0.75, 1.3), Vec2(-0.75, -1.3))
_THIRD = f32(2 * math.pi / 3)


class Action(Tree):
    first: Drive
    second: Drive
    third: Drive


class Params(Tree):
    machine: Machine
    walk: Walk
    slots: tuple[Vec2, Vec2, Vec2]
    rule: team.Rule
    bias: Vec2  # the deviations of position and heading
    reach: float  # of a rover
    max_steps: float


class State(Tree):
    team: tuple[Rover, Rover, Rover]
    centre: Wanderer
    biases: tuple[Vec, Vec, Vec]
    record: Record
    bumps: Bumps


class View(Tree):
    slot: Sighting
    velocity: Vec2  # forward and left


class Observation(Tree):
    rovers: tuple[View, View, View]
    centre_velocity: Vec2  # in the formation's frame


class Shaping(Tree):
    position: float
    orientation: float
    steadiness: float
    closing: float
    pace: float
    pointing: float
    alignment: float
    distance: float
    action_change: float


class Terms(Tree):
    """But for the last two, each is a mean over the rovers."""

    position: float = 4.0
    orientation: float = 4.0
    steadiness: float = 32.0
    closing: float = 4.0
    pace: float = 2.0
    pointing: float = 0.5
    alignment: float = 8.0  # the source pays nothing for turning round until a rover nearly has
    distance: float = -1.0
    action_change: float = -0.1
    collision: float = -4.0
    finish: float = 55.0  # for each step left: more than the others can pay for one, so that stalling never pays


@kernel
def slot_of(p: Params, centre: Wanderer, i: int) -> Vec2:
    return level(centre.position) + turn(heading(centre), p.slots[i])


@kernel
def sight(p: Params, rover: Rover, centre: Wanderer, i: int, error: Vec) -> Sighting:
    return sighting.sight(rover, slot_of(p, centre, i), heading(centre), error)


@kernel
def _errors(p: Params, rovers: Any, centre: Wanderer) -> team.Errors:
    none = Vec(0.0, 0.0, 0.0)
    a, b, c = (
        sight(p, rovers[0], centre, 0, none),
        sight(p, rovers[1], centre, 1, none),
        sight(p, rovers[2], centre, 2, none),
    )
    angles = Vec(sighting.misalignment(a), sighting.misalignment(b), sighting.misalignment(c))
    return team.Errors(Vec(norm(a.offset), norm(b.offset), norm(c.offset)), angles)


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    """Each rover has a metre's square to start in. The squares lie clear of each other, on a ring turned at random."""
    ground, angle = draw_ground(p.machine.spread, stream), uniform(stream, -PI, PI)
    ring = (2.0 * p.reach + 2.0**0.5) / 3.0**0.5
    third = math.copysign(_THIRD, uniform(stream, -1.0, 1.0))
    rovers = (
        driving.launch_near(p.machine, ground, direction(angle) * ring, stream),
        driving.launch_near(p.machine, ground, direction(angle + third) * ring, stream),
        driving.launch_near(p.machine, ground, direction(angle - third) * ring, stream),
    )
    centre, bias = set_out(p.walk, stream), p.bias
    biases = sighting.draw_error(bias, stream), sighting.draw_error(bias, stream), sighting.draw_error(bias, stream)
    return State(rovers, centre, biases, *team.fresh(_errors(p, rovers, centre)))


@kernel
def move_centre(p: Params, s: State, a: Action) -> Wanderer:
    return wander(p.walk, s.centre)


@kernel
def note(p: Params, s: State, a: Action) -> Record:
    return team.note(p.rule, s.record, _errors(p, s.team, s.centre), s.bumps)


@kernel
def ending(p: Params, s: State) -> Ending:
    return Ending.GOAL_REACHED if team.succeeded(p, s) else Ending.NONE


@kernel
def _shaping(p: Params, rover: Rover, centre: Wanderer, i: int) -> Shaping:
    true, change = sight(p, rover, centre, i, Vec(0.0, 0.0, 0.0)), rover.command.change
    distance, velocity = norm(true.offset), level(driving.body_of(rover).velocity)
    position = nearness(distance, 0.2)
    aligned = position * nearness(sighting.misalignment(true), 0.349)
    return Shaping(
        position,
        aligned,
        aligned * nearness(change, 0.2),
        clip(dot(level(driving.planar_motion(rover)), true.offset) / (distance + 1e-6), -0.5, 0.5),
        nearness(norm(velocity - level(centre.velocity)), 0.2),
        sighting.pointing(true),
        nearness(distance, 1.5) * (1.0 - sighting.misalignment(true) / PI),
        min(distance * distance, 4.0),
        change,
    )


@kernel
def shaped(p: Params, s: State, finish: float) -> Terms:
    rovers, centre = s.team, s.centre
    sums = _shaping(p, rovers[0], centre, 0) + _shaping(p, rovers[1], centre, 1) + _shaping(p, rovers[2], centre, 2)
    return Terms(*(*(sums * (1.0 / 3.0))[:], s.bumps.touching, finish))


@kernel
def reward(p: Params, s: State, a: Action) -> Terms:
    return shaped(p, s, flag(team.succeeded(p, s)) * (p.max_steps - s.record.steps))


@kernel
def view(p: Params, rover: Rover, centre: Wanderer, i: int, bias: Vec) -> View:
    return View(sight(p, rover, centre, i, bias), level(driving.planar_motion(rover)))


@kernel
def observe(p: Params, s: State) -> Observation:
    rovers, centre, biases = s.team, s.centre, s.biases
    views = (
        view(p, rovers[0], centre, 0, biases[0]),
        view(p, rovers[1], centre, 1, biases[1]),
        view(p, rovers[2], centre, 2, biases[2]),
    )
    return Observation(views, unturn(heading(centre), level(centre.velocity)))


@kernel
def _swerve(p: Params, rover: Rover, other: Rover) -> Vec2:
    """A velocity away from a neighbour that is near, and round it to the right."""
    away = driving.place_of(rover) - driving.place_of(other)
    return turn(Vec2(0.7, 0.7), away) * (max(1.5 * (2.0 * p.reach + 0.4) / norm(away) - 1.5, 0.0) / p.reach * 0.3)


@kernel
def _steer(p: Params, s: State, i: int) -> Drive:
    rover, centre = s.team[i], s.centre
    velocity = level(centre.velocity) + _swerve(p, rover, s.team[(i + 1) % 3]) + _swerve(p, rover, s.team[(i + 2) % 3])
    return pilot.follow(p.machine, rover, slot_of(p, centre, i), heading(centre), velocity, 0.8)


@kernel
def reference(p: Params, s: State) -> Action:
    return Action(_steer(p, s, 0), _steer(p, s, 1), _steer(p, s, 2))


_FULL = Action(Drive(1.0, 1.0), Drive(1.0, 1.0), Drive(1.0, 1.0))


class Formation(GroundTask):
    id = "formation_following"
    position = "team.0.chassis.body.position"
    leader = "centre", "formation_center"
    training: ClassVar[dict[str, Any]] = {
        "ppo": {
            "steps": 10_000_000,
            "evaluations": 10,
            "algo": driving.LEARNER
            | {
                "n_envs": 256,
                "n_steps": 64,
                "gamma": 0.995,  # with a shorter horizon, some seeds take three times as long
                "width": 128,
                "learning_rate": 0.001,
                "reward_scale": 0.005,
                "reward_clip": 60,
                "episode_steps": 1000,
            },
        }
    }
    rules = driving.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=team.Metrics,
        low=-_FULL,
        high=_FULL,
        start=start,
        passes=(
            driving.drive("team"),
            *team.collisions("chassis.body", driving.body_of),
            Update("centre", move_centre),
            Update("record", note),
        ),
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=team.succeeded,
        measure=team.measure,
        reference=reference,
    )

    terrain: str = "flat"
    max_episode_seconds: Positive = 60.0
    formation_success_position_tolerance_xy: Positive = 0.2
    formation_success_yaw_tolerance: Positive = team.ANGLE_TOLERANCE
    success_hold_steps: Annotated[int, Field(ge=1, le=10**6)] = 8
    position_bias: NonNegative = 0.01  # deviations of what a rover sees of its slot, for an episode
    heading_bias: NonNegative = math.radians(2.5)

    def shortcomings(self) -> list[str]:
        size, apart = 2 * rover_presets.reach(self.vehicle), norm(SLOTS[0] - SLOTS[1])
        return (
            [f"it is {size:.1f} m across, and the slots are {apart:.1f} m apart"]
            if size > apart
            else super().shortcomings()
        )

    def params(self, slots: int) -> Params:
        tolerances = self.formation_success_position_tolerance_xy, self.formation_success_yaw_tolerance
        return Params(
            self.machine(),
            walk(0.05, (0.003, 0.006), (0.995, 0.85, 0.9), reach=12.9, climbs=False, dt=self.dt),
            SLOTS,
            team.Rule(*tolerances, float(self.success_hold_steps)),
            Vec2(self.position_bias, self.heading_bias),
            rover_presets.reach(self.vehicle),
            float(self.max_steps),
        )

    def scene(self, p: Params, s: State) -> Scene:
        ground, facing, radius = s.team[0].ground, heading(s.centre), p.rule.distance + p.reach
        marks = [mark for i in range(3) for mark in scenery.target(p, ground, slot_of(p, s.centre, i), radius, facing)]
        gaps = ", ".join(f"{each:.2f}" for each in s.record.errors.distances)
        return self.ground_scene(p, list(s.team), marks, f"{gaps} m from the slots", span=7.5)
