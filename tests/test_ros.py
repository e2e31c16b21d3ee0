"""Poses and commands, bags, and the ROS 2 bridge. A router in the test talks to bridges in other processes."""

import json
import math
import signal
import struct
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import free_port, posix_only, run, started, wait_for

from skidpad import InputError
from skidpad.deploy.robots import Fleet, Pilot, Pose, body_parts, pose_of
from skidpad.study.session import Session
from skidpad.tasks.registry import TASKS, make_task

# As ROS 2 itself hashes and names them.
TWIST = "geometry_msgs::msg::dds_::Twist_/RIHS01_9c45bf16fe0983d80e3cfe750d6835843d265a9a6c46bd2e609fcddde6fb8d2a"
EXACT = {"position_bias": 0, "heading_bias": 0}


@pytest.mark.parametrize(
    ("task", "config"),
    [
        ("formation_following", {}),
        ("formation_following_decentralized", {}),
        (
            "waypoint_navigation",
            {"position_jitter": 0, "heading_jitter": 0, "randomise": {"action_delay": 0, "sensing_delay": 0}},
        ),
    ],
)
def test_poses_alone_rebuild_the_observation_and_drive_to_success(task, config):
    pilot, session, gaps = Pilot.load(task), Session(make_task(task, EXACT | config), "idle", 3), []
    while not session.ending:
        now = session.steps * pilot.period
        robots = [pose_of(session.batch.state(0, part), now) for part in pilot.fleet.bodies]
        target = pose_of(session.batch.state(0, pilot.fleet.leader[0]), now)
        gaps.append(np.abs(pilot.observe(robots, target) - session.out.observations[0]).max())
        session.advance(pilot.fleet.action(pilot.commands(robots, target)))
    # Velocities from two poses are half a step old.
    assert np.median(gaps) < 0.03 and session.ending.endswith("success")


def test_commands_are_in_si_units_within_what_each_robot_can_do():
    husky, raph = (Fleet(make_task("waypoint_navigation", {"robot": name})) for name in ("husky", "raph_rover"))
    assert husky.commands(np.array([-3.0, 0.0])) == [(-1.0, 0.0)]
    assert raph.commands(np.array([0.0, 1.0])) == [(0.0, 0.0)]
    assert husky.action([(0.25, -99.0)]).tolist() == [0.25, -1.0]


def test_bad_poses_and_unfit_tasks_are_refused():
    pilot, pose = Pilot.load("formation_following"), Pose(0.0, (0, 0, 0), (0, 0, 0, 1))
    for robots, message in (([pose], "3 robots"), ([pose, pose, pose._replace(position=(0, math.nan, 0))], "finite")):
        with pytest.raises(InputError, match=message):
            pilot.commands(robots, pose)
    for task, message in (("hover", "a speed and a turn"), ("velocity_tracking", "no target")):
        with pytest.raises(InputError, match=message):
            Pilot.load(task)


def test_every_tasks_vehicles_are_found():
    counts = {task: len(body_parts(make_task(task))) for task in TASKS}
    assert counts == {task: 3 if "formation" in task else 2 if "beam" in task else 1 for task in TASKS}


@pytest.mark.parametrize("task", ["hover", "pitwall"])
def test_a_bag_holds_the_episodes_that_eval_scores(task):
    reader = pytest.importorskip("rosbags.highlevel").AnyReader
    command = ["skidpad", "bag", task, "--policy", "published", "--episodes", 2, "--out", "my bag é"]
    run(*command, *["env.laps=1"] * (task == "pitwall"))
    heard, session = defaultdict(list), Session(make_task(task), "idle", 0)
    with reader([Path("my bag é")]) as bag:
        for connection, _, data in bag.messages():
            heard[connection.topic].append(bag.deserialize(data, connection.msgtype))
    assert sum(each.data for each in heard["/skidpad/terminated"] + heard["/skidpad/truncated"]) == 2
    assert len(heard["/robot0/odom"]) == len(heard["/tf"]) == len(heard["/skidpad/action"]) + 2
    first, before, after = (heard["/robot0/odom"][i] for i in (0, 20, 21))
    assert first.pose.pose.position.x == session.batch.state(0, session.task.position).x
    moved, twist = (np.subtract(*(vector(each.pose.pose.position) for each in (after, before))), after.twist.twist)
    assert np.linalg.norm(moved) / 0.02 == pytest.approx(np.linalg.norm(vector(twist.linear)), rel=0.1)
    assert task == "hover" or twist.linear.x > 10 * abs(twist.linear.y)  # in the car's own frame
    assert "exists" in run(*command, expect=2).stderr


def vector(message):
    return np.array([message.x, message.y, message.z])


class Network:
    """It writes its messages byte by byte, so that it shares no mistake with the bridge."""

    def __init__(self, session, address):
        self.session, self.options, self.heard = session, ["--router", address, "--domain", 5], defaultdict(list)
        self.keys, self._all = {}, session.declare_subscriber("5/**", self._hear)

    def _hear(self, sample):
        from skidpad.deploy.messages import TYPES

        topic, kind, _ = str(sample.key_expr)[1:].rsplit("/", 2)
        if sample.attachment:  # from a bridge
            self.keys[topic], self.attachment = str(sample.key_expr), sample.attachment.to_bytes()
            kind = kind.replace("::dds_", "").replace("::", "/").rstrip("_")
            self.heard[topic].append(TYPES.deserialize_cdr(sample.payload.to_bytes(), kind))

    def command(self, topic, speed):
        self.session.put(f"5{topic}/{TWIST}", b"\0\1\0\0" + struct.pack("<6d", speed, 0, 0, 0, 0, 0))

    def place(self, parent, child, x, y, yaw=0.0):
        data = struct.pack("<IiI", 1, 0, 0)
        for name in (parent, child):
            data += bytes(-len(data) % 4) + struct.pack("<I", len(name) + 1) + name.encode() + b"\0"
        data += bytes(-len(data) % 8) + struct.pack("<7d", x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        self.session.put(self.keys["/tf"], b"\0\1\0\0" + data)

    def speed(self, robot):
        return self.heard[f"/robot{robot}/odom"][-1].twist.twist.linear.x


@pytest.fixture
def network():
    zenoh, address = pytest.importorskip("zenoh"), f"tcp/127.0.0.1:{free_port()}"
    settings = {"mode": "router", "listen": {"endpoints": [address]}, "scouting": {"multicast": {"enabled": False}}}
    with zenoh.open(zenoh.Config.from_json5(json.dumps(settings))) as session:
        yield Network(session, address)


@posix_only
def test_simulated_robots_take_cmd_vel_until_it_expires_and_the_bridge_listens_nowhere(network):
    with started("skidpad", "ros", "formation_following", *network.options) as bridge:
        wait_for(lambda: network.heard["/skidpad/reward"] and abs(network.speed(1)) < 0.005)
        sockets = psutil.Process(bridge.pid).net_connections()
        assert {(each.status, each.laddr.ip) for each in sockets} == {("ESTABLISHED", "127.0.0.1")}
        tokens = [str(each.ok.key_expr) for each in network.session.liveliness().get("@ros2_lv/5/**")]
        assert any(f"/MS/%/%/skidpad_simulator/%robot1%cmd_vel/{TWIST}/" in each for each in tokens)
        assert len(network.attachment) == 33 and network.attachment[16] == 16

        network.session.put(f"5/robot1/cmd_vel/{TWIST}", b"noise")
        network.command("/robot2/cmd_vel", math.nan)
        wait_for(lambda: network.command("/robot1/cmd_vel", 0.2) or network.speed(1) == pytest.approx(0.2, abs=0.01))
        wait_for(lambda: abs(network.speed(1)) < 0.005 and abs(network.speed(2)) < 0.005)
        frames = [each.child_frame_id for each in network.heard["/tf"][-1].transforms]
        assert frames == ["robot0/base_link", "robot1/base_link", "robot2/base_link", "skidpad/formation_center"]


@posix_only
def test_a_policy_drives_outside_robots_to_a_published_target_and_stops_them(network):
    def moving():
        last = network.heard["/robot0/cmd_vel"][-1]
        return bool(last.linear.x or last.angular.z)

    def arrived():
        network.place("world", "map", 0.5, 0.0, math.pi / 2)
        network.place("map", "target", 0.2, 0.1)
        robot, target = (vector(each.transform.translation)[:2] for each in network.heard["/tf"][-1].transforms)
        return np.allclose(target, (0.4, 0.2), atol=1e-3) and np.allclose(robot, target, atol=0.08)

    robots = started("skidpad", "ros", "waypoint_navigation", "env.max_episode_seconds=999", *network.options)
    policy = started("skidpad", "drive", "waypoint_navigation", "--policy", "published", *network.options)
    with policy as driver, robots as simulator:
        wait_for(lambda: len(network.heard["/tf"]) > 10 and len(network.heard["/robot0/cmd_vel"]) > 10)
        assert not moving()  # there is no target yet
        wait_for(arrived)
        network.place("map", "target", 5.0, 5.0)
        wait_for(moving)
        simulator.send_signal(signal.SIGSTOP)
        wait_for(lambda: not moving())
        simulator.send_signal(signal.SIGCONT)
        wait_for(moving)
        driver.terminate()
        driver.wait()
        wait_for(lambda: not moving())


def test_a_command_lasts_half_a_second(monkeypatch):
    pytest.importorskip("zenoh")
    from skidpad.deploy.bridge import Commands
    from skidpad.deploy.messages import command_message
    from skidpad.deploy.robots import Command

    commands, found = Commands(1), []
    for now in (10.0, 10.49, 10.51):
        monkeypatch.setattr(time, "monotonic", lambda now=now: now)
        if not found:
            commands.hear(0, command_message(Command(0.1, 0.2)))
        found += commands.current()
    assert found == [(0.1, 0.2), (0.1, 0.2), (0, 0)]
