"""How a person's keys and gamepad map to a task's action."""

from typing import NamedTuple


class Control(NamedTuple):
    """One entry of the action. Keys have pygame's names, and gamepad axes SDL's."""

    less: str | None
    more: str
    axis: str  # "leftx", "lefty", "rightx", "righty", "lefttrigger" or "righttrigger"; "-" first turns it round
    gain: float = 1.0  # the action at a key press, or at the end of the axis
    puck: str = ""  # a SpaceMouse's axis: "x", "y", "z", "rx", "ry" or "rz", and likewise "-" first

    def describe(self) -> str:
        keys, puck = " / ".join(filter(None, (self.less, self.more))), self.puck.lstrip("-")
        return f"{keys}, or the gamepad's {self.axis.lstrip('-')}" + (f", or a SpaceMouse's {puck}" if puck else "")
