"""ROS 2 messages, and those that describe a simulated episode: the same for the bridge and for bags."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from skidpad.common.errors import InputError
from skidpad.deploy.robots import Command, Pose, body_parts, pose_of
from skidpad.engine.geometry import Vec, from_euler
from skidpad.study.session import Session
from skidpad.vehicles.body import Body
from skidpad.vehicles.car import Car

TYPES = get_typestore(Stores.ROS2_JAZZY)
TWIST, TRANSFORMS = "geometry_msgs/msg/Twist", "tf2_msgs/msg/TFMessage"
WORLD = "world"


def robot_topic(i: int, name: str) -> str:
    return f"/robot{i}/{name}"


def robot_frame(i: int) -> str:
    return f"robot{i}/base_link"


def command_message(command: Command) -> Any:
    return _twist((command.speed, 0, 0), (0, 0, command.turn))


def read_command(message: Any) -> Command:
    return Command(message.linear.x, message.angular.z)


def read_pose(stamped: Any) -> Pose:
    stamp, at, turn = stamped.header.stamp, stamped.transform.translation, stamped.transform.rotation
    return Pose(stamp.sec + 1e-9 * stamp.nanosec, (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))


class Telemetry:
    """The messages of each step of a session, by topic."""

    def __init__(self, session: Session) -> None:
        self.session, self.parts = session, body_parts(session.task)
        if not isinstance(session.batch.state(0, self.parts[0]) if self.parts else None, Body | Car):
            raise InputError(f"the `position` of {session.task.id} must be that of a Body, for its odometry")

    def __call__(self, nanoseconds: int) -> Iterator[tuple[str, Any]]:
        session, stamp = self.session, _new("builtin_interfaces/Time", *divmod(nanoseconds, 10**9))
        header, batch, out, frames = _new("std_msgs/Header", stamp, WORLD), session.batch, session.out, []
        yield "/clock", _new("rosgraph_msgs/Clock", stamp)
        for i, part in enumerate(self.parts):
            body = _as_body(batch.state(0, part))
            frames.append(_transform(header, robot_frame(i), body))
            yield robot_topic(i, "odom"), _odometry(header, robot_frame(i), body)
        if leader := getattr(session.task, "leader", None):  # under a name of its own, as the bare one is the user's
            frames.append(_transform(header, f"skidpad/{leader[1]}", batch.state(0, leader[0])))
        yield "/tf", _new("tf2_msgs/TFMessage", frames)
        if not session.task.frames:
            yield "/skidpad/observation", _numbers(out.observations[0])
        if session.steps:
            yield "/skidpad/action", _numbers(session.action)
            yield "/skidpad/reward", _new("std_msgs/Float32", float(out.rewards[0]))
            for flag in ("terminated", "truncated"):
                yield f"/skidpad/{flag}", _new("std_msgs/Bool", bool(getattr(out, flag)[0]))


def _as_body(vehicle: Any) -> Body:
    if not isinstance(vehicle, Car):
        return vehicle
    attitude = from_euler(0.0, 0.0, math.atan2(vehicle.heading.y, vehicle.heading.x))
    (x, y), (u, v) = vehicle.position, vehicle.velocity
    return Body(Vec(x, y, 0.0), Vec(u, v, 0.0), attitude, Vec(0.0, 0.0, vehicle.yaw_rate))


def _transform(header: Any, child: str, body: Any) -> Any:
    _, position, orientation = pose_of(body, 0)
    placed = _new("geometry_msgs/Transform", _geometry("Vector3", position), _geometry("Quaternion", orientation))
    return _new("geometry_msgs/TransformStamped", header, child, placed)


def _odometry(header: Any, child: str, body: Body) -> Any:
    """ROS gives its twist in the robot's frame."""
    (_, position, orientation), exact = pose_of(body, 0), np.zeros(36)
    pose = _new("geometry_msgs/Pose", _geometry("Point", position), _geometry("Quaternion", orientation))
    attitude = Rotation.from_quat(orientation) if np.isfinite(orientation).all() else Rotation.identity()
    motion = _twist(attitude.inv().apply(np.array(body.velocity)), body.spin)
    known = (
        _new("geometry_msgs/PoseWithCovariance", pose, exact),
        _new("geometry_msgs/TwistWithCovariance", motion, exact),
    )
    return _new("nav_msgs/Odometry", header, child, *known)


def _twist(linear: Any, angular: Any) -> Any:
    return _new("geometry_msgs/Twist", _geometry("Vector3", linear), _geometry("Vector3", angular))


def _numbers(values: Any) -> Any:
    return _new("std_msgs/Float32MultiArray", _new("std_msgs/MultiArrayLayout", [], 0), np.array(values, np.float32))


def _geometry(kind: str, values: Any) -> Any:
    return _new(f"geometry_msgs/{kind}", *map(float, values))


def _new(kind: str, *fields: Any) -> Any:
    return TYPES.types[kind.replace("/", "/msg/")](*fields)
