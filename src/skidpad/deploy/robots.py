"""A ground task as real robots meet it: poses in, and a velocity command for each robot out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from skidpad.common.errors import InputError
from skidpad.engine.batch import Batch
from skidpad.engine.geometry import Quat, Vec
from skidpad.engine.trees import leaf_names, leaves
from skidpad.policy.policy import Policy, load_policy, policy_file
from skidpad.study.controllers import task_and_controller
from skidpad.tasks.ground.driving import GroundTask
from skidpad.tasks.randomisation import Randomisation
from skidpad.tasks.task import Task
from skidpad.vehicles.body import Body
from skidpad.vehicles.rover import Drive, twist

_JUMP = 5.0  # m/s; a pose that moves faster has been placed anew
_SENSING_ERRORS = ("position_bias", "heading_bias", "position_jitter", "heading_jitter")


class Pose(NamedTuple):
    time: float  # s, when it was measured
    position: ArrayLike  # x, y and z, with z up
    orientation: ArrayLike  # a quaternion in ROS's order: x, y, z, w


class Command(NamedTuple):
    speed: float  # m/s, forward
    turn: float  # rad/s, to the left


STOP = Command(0.0, 0.0)


class Tracker:
    """Finds a body's motion from its last two poses."""

    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray, Rotation] | None = None
        self._motion = np.zeros((2, 3))

    def body(self, pose: Pose) -> Body:
        position, orientation = np.array(pose.position, float), np.array(pose.orientation, float)
        if (position.shape, orientation.shape) != ((3,), (4,)) or not is_sound(pose):
            raise InputError(f"a pose is a time, three coordinates and a unit quaternion, all finite; not {pose}")
        attitude = Rotation.from_quat(orientation)
        if self._last and (seconds := pose.time - self._last[0]):  # a repeated pose leaves the motion as it was
            motion = np.array([position - self._last[1], (self._last[2].inv() * attitude).as_rotvec()]) / seconds
            self._motion = motion * (seconds > 0 and np.linalg.norm(motion[0]) < _JUMP)
        self._last = pose.time, position, attitude
        (x, y, z, w), (velocity, spin) = attitude.as_quat(), self._motion
        return Body(Vec(*position), Vec(*velocity), Quat(w, Vec(x, y, z)), Vec(*spin))

    def hold(self) -> None:
        """Its poses have stopped coming."""
        self._motion = np.zeros((2, 3))


class Fleet:
    """A task's robots, and their commands in SI units."""

    def __init__(self, task: Task) -> None:
        self.bodies = body_parts(task)
        if not isinstance(task, GroundTask) or len(leaves(task.fitted_rules().low)) != 2 * len(self.bodies):
            raise InputError(
                f"this needs a ground task whose robots each take a speed and a turn, unlike this {task.id}"
            )
        self.leader, self._machine = task.leader, task.machine()

    def commands(self, action: np.ndarray) -> list[Command]:
        return [Command(*map(float, twist(self._machine, Drive(*each)))) for each in action.clip(-1, 1).reshape(-1, 2)]

    def action(self, commands: Sequence[Command]) -> np.ndarray:
        return np.divide(commands, (self._machine.max_speed, self._machine.max_turn)).clip(-1, 1).ravel()

    def lead(self, batch: Batch, body: Body) -> None:
        """Put the task's target where `body` is. From now on it keeps its velocity, and wanders no more."""
        assert self.leader
        params, part = batch.job.params, self.leader[0]
        steady = params.walk._replace(swerve=0.0, pace_memory=1.0, turning=0.0, reach=1e9)
        batch.job = batch.job._replace(params=params._replace(walk=steady))
        velocity = Vec(body.velocity.x, body.velocity.y, 0.0)
        speed = float(np.hypot(velocity.x, velocity.y))
        moving = {"velocity": velocity, "speed": speed, "direction": velocity if speed > 1e-6 else Vec(1.0, 0.0, 0.0)}
        batch.set_state(
            batch.state(0, part)._replace(position=body.position, attitude=body.attitude, **moving), 0, part
        )


class Pilot:
    """Drives robots from their poses. Call `commands` once each `period`.

    The poses go into the task's own state, so the observation comes from the code that the policy trained with.
    """

    def __init__(self, task: Task, policy: Policy) -> None:
        self.fleet, self.period, self.policy = Fleet(task), task.period, policy
        if not self.fleet.leader:
            raise InputError(f"{task.id} has no target or formation centre for outside robots to follow")
        exact: dict[str, Any] = {key: 0.0 for key in _SENSING_ERRORS if key in type(task).model_fields}
        self._batch = task.model_copy(update=exact | {"device": "cpu", "randomise": Randomisation()}).batch(1)
        self._out = self._batch.outputs()
        self._batch.restart(self._out)
        self.reset()

    @classmethod
    def load(cls, source: str | Path, **env: Any) -> "Pilot":
        """`source` is what `load_policy` takes. Keywords override the env config that the policy trained with."""
        policy = load_policy(source)
        place = source if Path(source).is_dir() else policy_file(source)
        return cls(task_and_controller(policy.header["task"], str(place), env)[0], policy)

    def reset(self) -> None:
        """Forget the past, as after a pause."""
        self._trackers, self.target = [Tracker() for _ in self.fleet.bodies], Tracker()
        self._act, self._action = self.policy.actor(), np.zeros(2 * len(self.fleet.bodies))

    def observe(self, robots: Sequence[Pose], target: Pose) -> np.ndarray:
        batch, parts = self._batch, self.fleet.bodies
        if len(robots) != len(parts):
            raise InputError(f"this task has {len(parts)} robots, and got {len(robots)} poses")
        for part, tracker, pose, last in zip(parts, self._trackers, robots, self._action.reshape(-1, 2), strict=True):
            batch.set_state(tracker.body(pose), 0, part)
            batch.set_state(Drive(*last), 0, part.replace("chassis.body", "command.action"))
        self.fleet.lead(batch, self.target.body(target))
        batch.restart(self._out)  # no slot is due, so this only observes
        return self._out.observations[0].copy()

    def commands(self, robots: Sequence[Pose], target: Pose) -> list[Command]:
        self._action = self._act(self.observe(robots, target))
        return self.fleet.commands(self._action)


def is_sound(pose: Pose) -> bool:
    values = np.hstack(pose)
    return bool(
        np.all(np.abs(values[1:]) < 1e9) and np.isfinite(pose.time) and abs(np.linalg.norm(values[4:]) - 1) < 0.01
    )


def pose_of(body: Any, time: float) -> Pose:
    return Pose(time, np.array(body.position, float), np.array([*body.attitude.v, body.attitude.w], float))


def body_parts(task: Task) -> list[str]:
    """The part of the state that holds each vehicle's body."""
    names, first = leaf_names(task.fitted_rules().state), task.position.removesuffix(".position")
    members = dict.fromkeys(first.replace(".0.", f".{i}.") for i in range(len(names)))
    return [part for part in members if f"{part}.position.x" in names]
