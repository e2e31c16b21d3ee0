"""Solves for a wing's steady, straight flight."""

import math
from functools import cache

import numpy as np

from skidpad.common.errors import InputError
from skidpad.engine.geometry import Vec, Vec2
from skidpad.engine.trees import Tree
from skidpad.vehicles.wing import GRAVITY, MAX_SURFACE, Flow, Surfaces, Wing, loads

_NUDGE = 1e-3  # for slopes; large enough for float32


class Trim(Tree):
    alpha: float
    elevator: float
    throttle: float


@cache
def solve_trim(wing: Wing, speed: float, climb: float = 0.0) -> Trim:
    """By Newton's method, at an airspeed and a rate of climb in m/s."""
    refusal = f"there is no steady flight at {speed:g} m/s climbing {climb:g} m/s"
    if not abs(climb) < speed < 1e4:
        raise InputError(refusal)
    slope, weight = math.asin(climb / speed), wing.mass * GRAVITY

    def imbalance(guess: np.ndarray) -> np.ndarray:
        """Thrust is linear in the throttle's square, so that is the third unknown."""
        alpha, elevator, square = guess
        flow = Flow(speed, alpha, 0.0, Vec2(math.cos(alpha), math.sin(alpha)))
        idle, full = (loads(wing, flow, Vec(0.0, 0.0, 0.0), Surfaces(elevator, 0.0, 0.0, t)) for t in (0.0, 1.0))
        force, torque = idle + (full - idle) * square
        pitch = alpha + slope
        return np.array([force.x / weight - math.sin(pitch), force.z / weight - math.cos(pitch), torque.y / weight])

    guess = np.zeros(3)
    with np.errstate(all="ignore"):
        for _ in range(20):
            error = imbalance(guess)
            slopes = np.column_stack([imbalance(guess + nudge) - error for nudge in _NUDGE * np.eye(3)]) / _NUDGE
            guess = np.clip(guess - np.linalg.lstsq(np.nan_to_num(slopes), np.nan_to_num(error))[0], -1.5, 1.5)
    alpha, elevator, square = guess.tolist()
    if not np.abs(imbalance(guess)[1:]).max() < 1e-4 or abs(alpha) > wing.stall_angle:
        raise InputError(f"{refusal}: the wing would stall")
    if abs(elevator) > MAX_SURFACE:
        raise InputError(f"{refusal}: the elevator would pass its stop")
    if not 0 <= square <= 1:
        raise InputError(f"{refusal}: the throttle would be outside its range")
    return Trim(alpha, elevator, math.sqrt(square))
