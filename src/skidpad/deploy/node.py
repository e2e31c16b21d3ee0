"""A ROS 2 node over Zenoh, with the keys, tokens and attachments of rmw_zenoh's design.

It is a client of one router, so it listens on no port. Cyclone DDS would listen on every interface.
"""

import json
import os
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import zenoh

from skidpad.common.errors import InputError
from skidpad.deploy.messages import TYPES

_DEFAULT_QOS = "::,10:,:,:,,"  # reliable and volatile, with a depth of 10


class Node:
    def __init__(self, session: Any, name: str, domain: int) -> None:
        self.session, self.name, self.domain = session, name, domain
        self._ids, self._held = count(), list[Any]()  # what is dropped is undeclared
        self._publishers: dict[str, tuple[Any, Iterator[int], bytes]] = {}
        self._announce("NN")

    def publish(self, topic: str, message: Any) -> None:
        kind = message.__msgtype__
        if topic not in self._publishers:
            self._publishers[topic] = self.session.declare_publisher(self._key(topic, kind)), count(1), os.urandom(16)
            self._announce("MP", topic, kind)
        publisher, numbers, identity = self._publishers[topic]
        attachment = struct.pack("<qqB", next(numbers), time.time_ns(), len(identity)) + identity
        publisher.put(bytes(TYPES.serialize_cdr(message, kind)), attachment=attachment)

    def subscribe(self, topic: str, kind: str, heard: Callable[[Any], None]) -> None:
        """`heard` is called on another thread."""

        def receive(sample: Any) -> None:
            try:
                message = TYPES.deserialize_cdr(sample.payload.to_bytes(), kind)
            except Exception:  # rosbags fails in whichever way the bytes lead it to
                print(f"Ignored a message on {topic} that is not a {kind}.", file=sys.stderr)
            else:
                heard(message)

        self._held.append(self.session.declare_subscriber(self._key(topic, kind), receive))
        self._announce("MS", topic, kind)

    def _key(self, topic: str, kind: str) -> str:
        return f"{self.domain}{topic}/{_type(kind)}"

    def _announce(self, entity: str, topic: str = "", kind: str = "") -> None:
        """So that `ros2 topic list` and its kin see it."""
        token = f"@ros2_lv/{self.domain}/{self.session.zid()}/0/{next(self._ids)}/{entity}/%/%/{self.name}"
        about = f"/{topic.replace('/', '%')}/{_type(kind)}/{_DEFAULT_QOS}" if topic else ""
        self._held.append(self.session.liveliness().declare_token(token + about))


@contextmanager
def open_node(name: str, router: str, domain: int) -> Iterator[Node]:
    settings = {"mode": "client", "connect": {"endpoints": [router]}, "scouting": {"multicast": {"enabled": False}}}
    try:
        session = zenoh.open(zenoh.Config.from_json5(json.dumps(settings)))
    except zenoh.ZError:
        raise InputError(
            f"no Zenoh router answers at '{router}'; start one with `ros2 run rmw_zenoh_cpp rmw_zenohd`, "
            "or give its address as --router tcp/HOST:PORT"
        ) from None
    with session:
        yield Node(session, name, domain)


def _type(kind: str) -> str:
    package, _, name = kind.split("/")
    return f"{package}::msg::dds_::{name}_/{TYPES.hash_rihs01(kind)}"
