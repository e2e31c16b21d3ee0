"""Watching a controller, and taking the controls oneself."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from skidpad.study.rollouts import Controller
from skidpad.study.session import Session
from skidpad.tasks.task import Task
from skidpad.view.frames import draw
from skidpad.view.video import write_video
from skidpad.view.window import Window

VIDEO_RATE = 25  # frames a second, at most
_CLIP_SECONDS = 30.0  # of the video that an evaluation keeps


def film(session: Session, episodes: int, seconds: float | None, path: Path) -> None:
    write_video(path, *_footage(session, episodes, seconds, _announce))


def _footage(
    session: Session, episodes: int, seconds: float | None, ended: Callable[[Session], None]
) -> tuple[Iterator[np.ndarray], float]:
    """The frames, and how many there are to a second."""
    every = max(1, round(1 / (VIDEO_RATE * session.task.period)))

    def frames() -> Iterator[np.ndarray]:
        for episode in range(episodes):
            session.begin(episode)
            while not session.ending and (seconds is None or session.steps * session.task.period < seconds):
                if session.steps % every == 0:
                    yield draw(session.scene())
                session.advance()
            yield draw(session.scene())
            ended(session)

    return frames(), 1 / (every * session.task.period)


def first_episode_film(task: Task, controller: Controller, seed: int) -> Callable[[Path], None]:
    return lambda path: write_video(path, *_footage(Session(task, controller, seed), 1, _CLIP_SECONDS, lambda _: None))


def show(session: Session, episodes: int | None, by_hand: bool) -> None:
    """Play in a window in real time, until it is closed or the episodes are over."""
    task = session.task
    if by_hand:
        for name, control in zip(task.control_names(), task.controls, strict=True):
            print(f"{name}: {control.describe()}")
    print("R or L begins the next episode; Esc leaves.")
    with Window(f"Skidpad: {task.id}", task.period) as window:
        while (steps := window.show(draw(session.scene()))) is not None:
            for _ in range(steps):
                if not session.ending:
                    session.advance(task.by_hand(session.batch, window.action(task.controls)) if by_hand else None)
            if session.ending or window.take_restart():
                _announce(session)
                if session.episode + 1 == episodes:
                    break
                session.begin(session.episode + 1)


def _announce(session: Session) -> None:
    earned = sum(session.batch.earned(0).values())
    print(f"episode {session.episode}: return {earned:.1f} in {session.steps} steps; {session.ending or 'cut short'}")
