"""A window that shows frames in real time, and reads the keyboard, a gamepad and a SpaceMouse."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pygame
from pygame._sdl2 import controller

from skidpad.common.errors import InputError
from skidpad.tasks.controls import Control
from skidpad.view.frames import SIZE

_AXES = ("leftx", "lefty", "rightx", "righty", "lefttrigger", "righttrigger")  # in SDL's order
_PUCK_AXES = (
    "x",
    "y",
    "z",
    "rx",
    "ry",
    "rz",
)  # a SpaceMouse is a joystick to SDL: right, back and down, and about those
_DEAD_ZONE = 0.08
_MOST_STEPS_A_FRAME = 5  # after a stall, skip ahead no further than this


class Window:
    def __init__(self, title: str, period: float) -> None:
        self.title, self.period = title, period
        self.held: set[str] = set()
        self.axes = dict.fromkeys(("", *_AXES, *_PUCK_AXES), 0.0)
        self._pads: list[object] = []  # a pad sends events only while it is open
        self._pucks: dict[int, object] = {}  # likewise, by their ids
        self._restart, self._owed = False, 0.0

    def __enter__(self) -> Self:
        try:
            pygame.display.init()
        except pygame.error as error:
            raise InputError(f"no window can be opened ({error}); `watch --video FILE` needs none") from None
        if pygame.display.get_driver() == "offscreen":  # what SDL falls back on where there is no display
            pygame.display.quit()
            raise InputError("there is no display for a window; `watch --video FILE` needs none")
        controller.init()
        pygame.joystick.init()
        pygame.display.set_caption(self.title)
        self._screen, self._clock = pygame.display.set_mode(SIZE), pygame.time.Clock()
        return self

    def __exit__(self, *_: object) -> None:
        controller.quit()
        pygame.joystick.quit()
        pygame.display.quit()

    def show(self, frame: np.ndarray) -> int | None:
        """Returns how many steps real time has moved on by, or None once the user leaves."""
        pygame.surfarray.blit_array(self._screen, frame.transpose(1, 0, 2))
        pygame.display.flip()
        for event in pygame.event.get():
            key = pygame.key.name(event.key) if event.type in (pygame.KEYDOWN, pygame.KEYUP) else ""
            if event.type == pygame.QUIT or key == "escape":
                return None
            if event.type == pygame.KEYDOWN:
                self.held.add(key)
                self._restart |= key in ("r", "l")
            elif event.type == pygame.KEYUP:
                self.held.discard(key)
            elif event.type == pygame.CONTROLLERDEVICEADDED:
                self._pads.append(controller.Controller(event.device_index))
            elif event.type == pygame.CONTROLLERAXISMOTION:
                self.axes[_AXES[event.axis]] = event.value / 32767 if abs(event.value) > _DEAD_ZONE * 32767 else 0.0
            elif event.type == pygame.JOYDEVICEADDED:
                self._open_puck(pygame.joystick.Joystick(event.device_index))
            elif event.type == pygame.JOYAXISMOTION and event.instance_id in self._pucks and event.axis < 6:
                self.axes[_PUCK_AXES[event.axis]] = event.value if abs(event.value) > _DEAD_ZONE else 0.0
        steps, self._owed = divmod(self._owed + self._clock.tick(60) / 1000 / self.period, 1)
        return min(int(steps), max(_MOST_STEPS_A_FRAME, round(0.1 / self.period)))

    def take_restart(self) -> bool:
        wanted, self._restart = self._restart, False
        return wanted

    def action(self, controls: Sequence[Control]) -> np.ndarray:
        keys = [(each.more in self.held) - (each.less in self.held) for each in controls]
        pad = [self._axis(each.axis) + self._axis(each.puck) for each in controls]
        return np.clip(np.add(keys, pad), -1, 1) * [each.gain for each in controls]

    def _axis(self, name: str) -> float:
        return self.axes[name.lstrip("-")] * (-1 if name.startswith("-") else 1)

    def _open_puck(self, device: Any) -> None:
        if re.search("3dconnexion|space ?(mouse|navigator|pilot|explorer)", device.get_name(), re.IGNORECASE):
            self._pucks[device.get_instance_id()] = device
