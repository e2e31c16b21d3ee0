"""Worlds' gravity and air, and wind that gusts."""

import math
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from skidpad.common.errors import unknown
from skidpad.engine.geometry import Vec
from skidpad.engine.kernel import kernel
from skidpad.engine.random import Noise, Stream, next_noise, noise_vec, normal_vec, start_noise
from skidpad.engine.trees import Tree


class World(NamedTuple):
    gravity: float  # m/s^2
    air: float  # density at the surface, as a share of Earth's
    soil: tuple[int, int, int]  # its colour


# Gravity as in the Space Robotics Bench.
WORLDS = {
    "earth": World(9.80665, 1.0, (150, 160, 110)),
    "mars": World(3.72076, 0.016, (200, 135, 95)),
    "moon": World(1.62496, 0.0, (165, 165, 170)),
    "asteroid": World(0.14219, 0.0, (125, 120, 115)),
}


def _known(world: str) -> str:
    if world.lower() not in WORLDS:
        raise unknown("world", world, WORLDS)
    return world.lower()


WorldName = Annotated[str, AfterValidator(_known)]


class Weather(Tree):
    wind: Vec  # m/s, the mean
    gust: float  # m/s, the deviation on each axis
    memory: float  # the share of a gust that is left a step later


class Air(Tree):
    wind: Vec
    noise: Noise


def weather(speed: float, direction: float, gust: float, gust_seconds: float, dt: float) -> Weather:
    return Weather(
        Vec(speed * math.cos(direction), speed * math.sin(direction), 0.0), gust, math.exp(-dt / gust_seconds)
    )


@kernel
def first_air(weather: Weather, stream: Stream) -> Air:
    if weather.gust == 0.0:
        return Air(weather.wind, Noise(0.0, 0.0))
    return Air(weather.wind + normal_vec(stream, weather.gust), start_noise(stream))


@kernel
def blow(weather: Weather, air: Air) -> Air:
    """Gusts are a first-order Gauss-Markov process about the mean wind."""
    kick = noise_vec(air.noise) * (weather.gust * math.sqrt(1.0 - weather.memory * weather.memory))
    return Air(weather.wind + (air.wind - weather.wind) * weather.memory + kick, next_noise(air.noise))
