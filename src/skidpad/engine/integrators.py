"""Integrators over whole trees."""

from collections.abc import Callable
from typing import Any, TypeVar

from skidpad.engine.kernel import kernel
from skidpad.engine.trees import Tree

T = TypeVar("T", bound=Tree)


def rk4(rates: Callable[[Any, T, Any], T]) -> Callable[[Any, T, Any, float], T]:
    """The classical Runge-Kutta step for `rates(params, state, inputs)`, with the inputs held."""

    @kernel
    def step(params: Any, state: T, inputs: Any, dt: float) -> T:
        k1 = rates(params, state, inputs)
        k2 = rates(params, state + 0.5 * dt * k1, inputs)
        k3 = rates(params, state + 0.5 * dt * k2, inputs)
        k4 = rates(params, state + dt * k3, inputs)
        return state + dt / 6.0 * (k1 + 2.0 * (k2 + k3) + k4)

    return step
