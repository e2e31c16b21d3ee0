"""Episodes as a ROS 2 bag."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags.rosbag2 import Writer

from skidpad.common.errors import InputError
from skidpad.deploy.messages import TYPES, Telemetry
from skidpad.study.session import Session


def write_bag(session: Session, episodes: int, folder: Path) -> None:
    """One episode after another, on one clock that starts at zero."""
    telemetry, clock = Telemetry(session), count(0, round(1e9 * session.task.period))
    if folder.exists():
        raise InputError(f"{folder} exists; a bag needs a new folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    connections: dict[str, Any] = {}

    def record() -> None:
        for topic, message in telemetry(now := next(clock)):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=TYPES)
            writer.write(connections[topic], now, TYPES.serialize_cdr(message, message.__msgtype__))

    with TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        with Writer(draft := Path(scratch, folder.name), version=8) as writer:  # the oldest that it writes
            for episode in range(episodes):
                session.begin(episode)
                record()
                while not session.ending:
                    session.advance()
                    record()
        draft.rename(folder)
