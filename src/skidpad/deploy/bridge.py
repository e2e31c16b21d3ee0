"""The ROS 2 bridge, in real time: our simulator as robots on the network, or a policy as the driver of others."""

import math
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from skidpad.deploy import messages
from skidpad.deploy.messages import WORLD, Telemetry, robot_frame, robot_topic
from skidpad.deploy.node import Node
from skidpad.deploy.robots import STOP, Command, Fleet, Pilot, Pose, Tracker, is_sound
from skidpad.study.session import Session

EXPIRY = 0.5  # s, after which a command or a pose no longer counts
_DEEPEST = 32  # frames between one and the world


class Commands:
    """The latest `cmd_vel` of each robot."""

    def __init__(self, robots: int) -> None:
        self._heard = [(STOP, -math.inf)] * robots

    def hear(self, robot: int, message: Any) -> None:
        command = messages.read_command(message)
        self._heard[robot] = command if np.isfinite(command).all() else STOP, time.monotonic()

    def current(self) -> list[Command]:
        return [command if time.monotonic() - when < EXPIRY else STOP for command, when in self._heard]


class Frames:
    """The latest of each transform on `/tf`."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Pose, float]] = {}

    def hear(self, message: Any) -> None:
        for each in message.transforms:
            if is_sound(pose := messages.read_pose(each)):
                self._links[each.child_frame_id] = each.header.frame_id, pose, time.monotonic()

    def find(self, frame: str) -> tuple[Pose | None, bool]:
        """Its last known pose in the world, and whether every link on the way is fresh."""
        position, attitude, stamp, fresh = np.zeros(3), Rotation.identity(), -math.inf, True
        for _ in range(_DEEPEST):
            if frame not in self._links:
                break
            frame, link, when = self._links[frame]
            turn = Rotation.from_quat(link.orientation)
            position, attitude = turn.apply(position) + link.position, turn * attitude
            stamp, fresh = max(stamp, link.time), fresh and time.monotonic() - when < EXPIRY
            if frame == WORLD:
                return Pose(stamp, position, attitude.as_quat()), fresh
        return None, False


def simulate(node: Node, session: Session, fleet: Fleet, by_cmd_vel: bool, seconds: float | None) -> None:
    """Episodes follow one another. Unless `by_cmd_vel`, the session's own controller drives."""
    commands, frames, target, telemetry = Commands(len(fleet.bodies)), Frames(), Tracker(), Telemetry(session)
    node.subscribe("/tf", messages.TRANSFORMS, frames.hear)
    if by_cmd_vel:
        node.subscribe("/cmd_vel", messages.TWIST, partial(commands.hear, 0))
        for i in range(len(fleet.bodies)):
            node.subscribe(robot_topic(i, "cmd_vel"), messages.TWIST, partial(commands.hear, i))
    for tick in _ticks(session.task.period, seconds):
        if session.ending:
            session.begin(session.episode + 1)
        pose, fresh = frames.find(fleet.leader[1]) if fleet.leader else (None, False)
        if pose:
            if not fresh:
                target.hold()
            fleet.lead(session.batch, target.body(pose))
        session.advance(fleet.action(commands.current()) if by_cmd_vel else None)
        for topic, message in telemetry(round(1e9 * session.task.period) * (tick + 1)):
            node.publish(topic, message)


def drive(node: Node, pilot: Pilot, seconds: float | None) -> None:
    """All stand still until the target has been seen, while any robot's pose is stale, and at the end."""
    assert pilot.fleet.leader
    frames, leader, waiting_for = Frames(), pilot.fleet.leader[1], list[str]()
    names = [robot_frame(i) for i in range(len(pilot.fleet.bodies))]
    node.subscribe("/tf", messages.TRANSFORMS, frames.hear)

    def send(commands: list[Command]) -> None:
        for i, command in enumerate(commands):
            node.publish(robot_topic(i, "cmd_vel"), messages.command_message(command))

    try:
        for _ in _ticks(pilot.period, seconds):
            found, (target, target_is_fresh) = {name: frames.find(name) for name in names}, frames.find(leader)
            missing = [name for name, (_, fresh) in found.items() if not fresh] + [leader] * (target is None)
            if missing != waiting_for:
                print(
                    f"Standing still: /tf lacks {WORLD} to {', '.join(missing)}." if missing else "Driving.",
                    file=sys.stderr,
                )
                waiting_for = missing
                pilot.reset()
            if not target_is_fresh:
                pilot.target.hold()
            poses = [pose for pose, _ in found.values() if pose]
            send(pilot.commands(poses, target) if target and not missing else [STOP] * len(names))
    finally:
        send([STOP] * len(names))


def _ticks(period: float, seconds: float | None) -> Iterator[int]:
    """After a stall, they go on from now and do not rush to catch up."""
    due = time.monotonic()
    for tick in islice(count(), None if seconds is None else round(seconds / period)):
        yield tick
        due = max(due + period, time.monotonic())
        time.sleep(max(due - time.monotonic(), 0))
