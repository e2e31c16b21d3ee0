"""How a robot sees a target: where it is and which way it faces, with errors that last an episode or a step."""

from skidpad.engine.geometry import Vec, Vec2, direction, level, turn, unturn
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import atan2, nearness
from skidpad.engine.random import Stream, normal_vec
from skidpad.engine.trees import Tree
from skidpad.tasks.ground import driving
from skidpad.vehicles.body import heading
from skidpad.vehicles.rover import Rover


class Sighting(Tree):
    offset: Vec2  # forward and left from the robot
    sine: float  # of the turn from its heading to the target's
    cosine: float


@kernel
def draw_error(deviations: Vec2, stream: Stream) -> Vec:
    """In x, y and heading, from the deviations of position and of heading."""
    return normal_vec(stream, 1.0) * Vec(deviations.x, deviations.x, deviations.y)


@kernel
def sight(robot: Rover, point: Vec2, facing: Vec2, error: Vec) -> Sighting:
    cosine, sine = turn(direction(error.z), unturn(heading(driving.body_of(robot)), facing))
    return Sighting(driving.relative(robot, point) + level(error), sine, cosine)


@kernel
def misalignment(seen: Sighting) -> float:
    return abs(atan2(seen.sine, seen.cosine))


@kernel
def pointing(seen: Sighting) -> float:
    """How nearly the robot points at the target, from 0 to 1."""
    return nearness(atan2(seen.offset.y, seen.offset.x), 0.7854)
