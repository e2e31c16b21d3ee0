"""What joint-level tasks share: a legged robot's senses, its costs, and the falls that end an episode."""

from enum import IntEnum
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from skidpad.common.errors import InputError
from skidpad.engine.batch import Batch
from skidpad.engine.geometry import Vec, Vec2, direction, dot, level, matrix, norm
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import PI, flag
from skidpad.engine.rules import Rules
from skidpad.engine.trees import Tree, leafwise, leaves
from skidpad.tasks.controls import Control
from skidpad.tasks.ground import driving
from skidpad.tasks.ground.driving import GroundTask
from skidpad.tasks.registry import LEGGED
from skidpad.vehicles import gait
from skidpad.vehicles.body import Inertial
from skidpad.vehicles.legged import Feet, Joints, Walker, build_of

IMITATOR = {
    "n_envs": 128,
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 8,
    "width": 128,
    "layers": 3,
    "learning_rate": 0.002,
    "noise": 0.03,
    "episode_steps": 500,
}
LEARNER = {
    "n_envs": 256,
    "n_steps": 32,
    "n_epochs": 4,
    "width": 128,
    "layers": 3,
    "learning_rate": 5e-4,
    "log_std_init": -1.6,
    "gamma": 0.98,
}
FULL = Joints(*[Vec(1.0, 1.0, 1.0)] * 4)


class Ending(IntEnum):
    NONE = 0
    FELL = 1
    STRUCK = 2


class Senses(Tree):
    """The source's, with the joints' rates, the last action and a clock to step by."""

    motion: Inertial
    down: Vec
    loads: Feet
    angles: Joints  # from the stance
    rates: Joints
    accelerations: Joints
    torques: Joints
    last_action: Joints
    beat: Vec2  # goes round once in 0.6 s


class LocomotionTask(GroundTask):
    robots: ClassVar[tuple[str, ...]] = LEGGED
    # A person sets a velocity, and the scripted gait walks at it.
    controls: ClassVar[tuple[Control, ...]] = (
        Control("s", "w", "-lefty", gain=0.5),
        Control("d", "a", "-leftx", gain=0.5),
        Control("right", "left", "-rightx", gain=0.5),
    )

    robot: str = "spot"

    @model_validator(mode="after")
    def _has_legs(self) -> Self:
        if not self.legs:
            raise InputError(f"{self.id} takes a legged robot or an MJCF file, not {self.robot}")
        return self

    def machine(self) -> Any:
        machine = super().machine()
        habits = gait.for_delays(machine.habits) if self.randomise.action_delay else machine.habits
        return machine._replace(disorder=0.5, habits=habits)

    def control_names(self) -> list[str]:
        return ["forward", "left", "turn"]

    def by_hand(self, batch: Batch, inputs: np.ndarray) -> np.ndarray:
        return np.array(leaves(gait.step(batch.job.params.machine, batch.state().rover, Vec(*inputs))))


@kernel
def sense(p: Any, walker: Walker) -> Senses:
    legs, down = walker.legs, -matrix(walker.chassis.body.attitude).z
    angles, beat = legs.angles - build_of(p.machine, walker).stance, direction(2.0 * PI / gait.PERIOD * legs.clock)
    return Senses(
        driving.sense(p, walker),
        down,
        legs.loads,
        angles,
        legs.rates,
        legs.accelerations,
        legs.torques,
        legs.action,
        beat,
    )


@kernel
def mishap(walker: Walker) -> Ending:
    up = matrix(walker.chassis.body.attitude).z
    if (norm(level(up)) > 0.85) | (up.z < 0.0):
        return Ending.FELL
    return Ending.STRUCK if walker.legs.struck > 1.0 else Ending.NONE


@kernel
def ending(p: Any, s: Any) -> Ending:
    return mishap(s.rover)


@kernel
def costs(p: Any, walker: Walker) -> tuple[float, float, float, float, float]:
    """The terms `torque`, `acceleration`, `bounce`, `rocking` and `tilt`, each within the source's cap."""
    legs, motion = walker.legs, driving.sense(p, walker)
    return (
        min(dot(legs.torques, legs.torques), 1.6e5),
        min(dot(legs.accelerations, legs.accelerations), 8e6),
        min(motion.velocity.z * motion.velocity.z, 8.0),
        min(dot(level(motion.spin), level(motion.spin)), 40.0),
        2.0 - 2.0 * matrix(walker.chassis.body.attitude).z.z,
    )


@kernel
def fall(p: Any, walker: Walker) -> float:
    """The steps that a fall has cut off. Each costs more than standing would, so that falling never pays."""
    return flag(mishap(walker) != Ending.NONE) * (p.seconds - walker.legs.clock) / p.machine.dt


@kernel
def _is_down(load: float) -> float:
    return flag(load > 1.0)


feet_down = leafwise(_is_down)
rules = partial(Rules, endings=Ending, ending=ending, low=-FULL, high=FULL)
