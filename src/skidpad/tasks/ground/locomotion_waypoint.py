"""Walk with a target that wanders over rough ground, through noise and delays."""

from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2, at_most, level, unturn
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import atan2, clip
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree, with_swapped
from skidpad.tasks.ground import driving, locomotion
from skidpad.tasks.ground import waypoint_navigation as wheeled
from skidpad.tasks.ground.locomotion import Ending, LocomotionTask, Senses
from skidpad.tasks.ground.sighting import Sighting
from skidpad.tasks.ground.waypoint_navigation import Params, WaypointNavigation
from skidpad.vehicles import gait
from skidpad.vehicles.body import heading
from skidpad.vehicles.legged import Joints, Walker
from skidpad.vehicles.rover import Rover

TOLERANCE = f32(0.2)


class Observation(Tree):
    senses: Senses
    target: Sighting
    target_velocity: Vec2  # forward and left


class Terms(Tree):
    pointing: float = 1.0
    position: float = 4.0
    orientation: float = 8.0
    steadiness: float = 16.0
    distance: float = -1.0
    action_change: float = -0.1
    fall: float = -5.0
    torque: float = -2.5e-5
    acceleration: float = -2.5e-7
    bounce: float = -0.5
    rocking: float = -0.1
    tilt: float = -2.0


@kernel
def reward(p: Params, s: Any, a: Joints) -> Terms:
    return Terms(*(*wheeled.reward(p, s, a)[:], locomotion.fall(p, s.rover), *locomotion.costs(p, s.rover)))


@kernel
def observe(p: Params, s: Any) -> Observation:
    seen = wheeled.observe(p, s)
    return Observation(locomotion.sense(p, s.rover), seen.target, seen.target_velocity)


@kernel
def succeeded(p: Params, s: Any) -> bool:
    return locomotion.mishap(s.rover) == Ending.NONE and wheeled.measure(p, s).mean_distance < TOLERANCE


@kernel
def reference(p: Params, s: Any) -> Joints:
    true, along = wheeled.sight(s, s.bias * 0.0), unturn(heading(driving.body_of(s.rover)), level(s.target.velocity))
    forward, left = at_most(along + true.offset * 0.7, 0.35)
    return gait.step(p.machine, s.rover, Vec(forward, left, clip(atan2(true.sine, true.cosine), -0.4, 0.4)))


class LocomotionWaypoint(LocomotionTask, WaypointNavigation):
    id = "locomotion_waypoint_navigation"
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 500_000, "evaluations": 2, "selection_episodes": 32, "algo": locomotion.IMITATOR},
        "ppo": {"steps": 10_000_000, "evaluations": 5, "selection_episodes": 32, "algo": locomotion.LEARNER},
    }
    rules = locomotion.rules(
        state=with_swapped(wheeled.State, Rover, Walker),
        observation=Observation,
        terms=Terms,
        metrics=wheeled.Metrics,
        start=wheeled.start,
        passes=(Update("target", wheeled.move_target), Update("score", wheeled.score)),
        reward=reward,
        observe=observe,
        succeeded=succeeded,
        measure=wheeled.measure,
        reference=reference,
    )

    robot: str = "spot"
    max_episode_seconds: Positive = 60.0
