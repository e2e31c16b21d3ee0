"""Spacecraft's figures, and the ship that they make. Places are from the centre of mass."""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from skidpad.engine.geometry import Vec
from skidpad.engine.trees import leaves, unflatten
from skidpad.vehicles.presets import Sources
from skidpad.vehicles.spacecraft import Ship, Thruster, Wrench
from skidpad.worlds.conditions import Conditions

STANDARD_GRAVITY = 9.80665
AXES = ("along x", "along y", "along z", "about x", "about y", "about z")

Point = tuple[float, float, float]
Jet = tuple[Point, Point]  # a place, and the way that it pushes


class Bank(NamedTuple):
    """Thrusters of one kind."""

    jets: list[Jet]
    thrust: float  # N each
    specific_impulse: float  # s; infinite for a fan
    gimbal: float = 0.0  # degrees each way


class Craft(NamedTuple):
    dry_mass: tuple[float, ...]  # kg; an episode draws one
    fuel: float
    half_size: Point  # m, of a box round it; it lands on the four lower corners
    gyration: Point  # m, the radii that give its inertia
    thrusters: tuple[Bank, ...]


def _ring(count: int, radius: float, z: float, first: float = 0.0, out: float = 0.0, twist: float = 0.0) -> list[Jet]:
    """They push up, but for exhausts slanted `out` and, in turns, `twist` to each side. Angles are in degrees."""
    jets: list[Jet] = []
    for i in range(count):
        c, s = (f(math.radians(first + 360 * i / count)) for f in (math.cos, math.sin))
        inward, round_ = math.sin(math.radians(out)), math.sin(math.radians(twist)) * (-1) ** i
        push = (-inward * c - round_ * s, -inward * s + round_ * c, math.cos(math.radians(out)))
        jets.append(((radius * c, radius * s, z), push))
    return jets


def _face_pairs(half: float, apart: float) -> list[Jet]:
    """Two on each face of a cube, pushing inward, set apart along the next axis."""
    flat = [((side * half, way * apart, 0.0), (-side, 0.0, 0.0)) for side in (1.0, -1.0) for way in (1, -1)]
    return [(tuple(np.roll(at, axis)), tuple(np.roll(push, axis))) for axis in range(3) for at, push in flat]


def _corners(half: Point, axes: range, alternate: bool = False) -> list[Jet]:
    """At a box's corners, one exhausting outward along each of `axes`."""
    corners = [np.array(c) for c in product((1, -1), repeat=3) if not alternate or math.prod(c) > 0]
    return [(tuple(c * half), tuple(-c * np.eye(3)[axis])) for c in corners for axis in axes]


def _quads(x: float, y: float, z: float) -> list[Jet]:
    """Four clusters, each with one up, one down, and one outward along x and along y."""
    ways = [((a * x, b * y, z), [(0, 0, 1), (0, 0, -1), (-a, 0, 0), (0, -b, 0)]) for a, b in product((1, -1), repeat=2)]
    return [(at, push) for at, pushes in ways for push in pushes]


_UP = (0.0, 0.0, 1.0)
_PEREGRINE_TRIPLES: list[Jet] = [
    *(((0, s * 0.63, -0.28), push) for s in (1, -1) for push in (_UP, (1, -s, 0), (-1, -s, 0))),
    *(((s * 1.09, 0, 0.82), push) for s in (1, -1) for push in ((0, 0, -1), (-s, 1, 0), (-s, -1, 0))),
]
_TANGENTS: list[Jet] = [
    ((0.238 * c, 0.238 * s, 0), (-s * way, c * way, 0))
    for c, s in ((1, 0), (0, 1), (-1, 0), (0, -1))
    for way in (1, -1)
]
_FANS = (Bank(_face_pairs(0.075, 0.04), 0.25, math.inf),)

CRAFT = {
    "cubesat": Craft((1.3,), 0.2, (0.05,) * 3, (0.041,) * 3, (Bank(_face_pairs(0.05, 0.03), 0.75, 220),)),
    "satellite_mockup": Craft(
        (40.5,), 4.0, (0.15,) * 3, (0.122,) * 3, (Bank(_corners((0.15,) * 3, range(3), alternate=True), 10, 220),)
    ),
    "int_ball1": Craft((1.0,), 0.0, (0.075,) * 3, (0.047,) * 3, _FANS),
    "int_ball2": Craft((1.5,), 0.0, (0.075,) * 3, (0.047,) * 3, _FANS),
    "floating_platform": Craft((5.3,), 0.3, (0.24, 0.24, 0.15), (0.15, 0.15, 0.17), (Bank(_TANGENTS, 1, 60),)),
    "peregrine_lander": Craft(
        (825.0,),
        225.0,
        (1.1, 1.1, 0.9),
        (0.62, 0.62, 0.7),
        (Bank(_ring(1, 0, -0.455) + _ring(4, 0.308, -0.455, 45), 667, 300), Bank(_PEREGRINE_TRIPLES, 45, 280)),
    ),
    "apollo_lander": Craft(
        (4280.0,),
        5460.0,
        (3.3, 3.3, 3.0),
        (1.4, 1.4, 1.3),
        (Bank(_ring(1, 0, -1.8), 45_100, 311), Bank(_quads(1.9, 1.8, 1.6), 445, 290)),
    ),
    "vikram_lander": Craft(
        (626.0,),
        422.5,
        (1.3, 1.3, 1.0),
        (0.62, 0.62, 0.7),
        (
            Bank(_ring(1, 0, -0.7) + _ring(4, 0.72, -0.7, 45), 800, 300),
            Bank(_ring(8, 0.89, -0.24, 22.5, 50, 15), 58, 280),
        ),
    ),
    "resilience_lander": Craft(
        (340.0,),
        330.0,
        (1.3, 1.3, 1.1),
        (0.55, 0.55, 0.55),
        (Bank(_ring(1, 0, -0.7), 2500, 310, gimbal=10), Bank(_ring(6, 0.49, -0.6, 0, 14, 14), 50, 280)),
    ),
    "random_lander": Craft(
        (825.0, 4280.0, 626.0, 340.0), 5000.0, (2.0, 2.0, 1.5), (1.0,) * 3, (Bank(_ring(1, 0, -1.0), 50_000, 310, 30),)
    ),
    "venus_express": Craft(
        (700.0,),
        2500.0,
        (0.9, 0.8, 0.75),
        (0.62, 0.66, 0.7),
        (
            Bank(_ring(1, 0, -0.75), 20_000, 310, gimbal=20),
            Bank(2 * _corners((0.83, 0.72, 0.7), range(2, 3)), 2000, 290),
        ),
    ),
    "starship": Craft(
        (100_000.0,),
        600_000.0,
        (6.0, 6.0, 18.0),
        (11.0, 11.0, 3.2),
        (Bank(_ring(3, 0.77, -17) + _ring(3, 1.97, -17, 60), 2.3e6, 350, gimbal=15),),
    ),
    "super_heavy": Craft(
        (200_000.0,),
        1_700_000.0,
        (6.0, 6.0, 25.0),
        (16.0, 16.0, 3.2),
        (
            Bank(_ring(3, 0.75, -24) + _ring(10, 1.85, -24), 2.3e6, 330, gimbal=15),
            Bank(_ring(20, 3.0, -24), 2.3e6, 330),
        ),
    ),
    "iss": Craft((420_000.0,), 6000.0, (36.0, 54.0, 10.0), (17.0, 13.0, 21.0), (Bank(_face_pairs(20, 10), 260, 290),)),
    "gateway": Craft((63_000.0,), 2000.0, (20.0, 10.0, 5.0), (3.0, 9.0, 9.0), (Bank(_face_pairs(5, 2), 110, 290),)),
}

_SRB = "Space Robotics Bench"
_ALL = {_SRB: "dry_mass fuel layout thrust"}
SOURCES: Sources = {
    "cubesat": {_SRB: "half_size layout thrust", "the 1U CubeSat standard, approximate": "dry_mass"},
    "satellite_mockup": {_SRB: "half_size layout thrust"},
    "int_ball1": {_SRB: "dry_mass half_size"},
    "int_ball2": {_SRB: "dry_mass half_size"},
    "floating_platform": {_SRB: "layout thrust", "public figure, approximate": "dry_mass"},
    "peregrine_lander": _ALL,
    "apollo_lander": _ALL,
    "vikram_lander": _ALL,
    "resilience_lander": _ALL,
    "random_lander": _ALL,
    "venus_express": {_SRB: "fuel layout thrust", "ESA, approximate": "dry_mass"},
    "starship": _ALL,
    "super_heavy": _ALL,
    "iss": {"NASA, approximate": "dry_mass"},
    "gateway": {"NASA, approximate": "dry_mass"},
}


def figures(craft: Craft) -> dict[str, object]:
    banks = craft.thrusters
    return {
        "dry_mass": list(craft.dry_mass),
        "fuel": craft.fuel,
        "half_size": list(craft.half_size),
        "gyration": list(craft.gyration),
        "layout": [f"{len(b.jets)} {f'with gimbals of {b.gimbal:g} degrees' if b.gimbal else 'fixed'}" for b in banks],
        "thrust": [bank.thrust for bank in banks],
        "specific_impulse": [bank.specific_impulse if bank.specific_impulse < math.inf else "fan" for bank in banks],
    }


def thrusters(craft: Craft) -> list[Thruster]:
    return [
        Thruster(
            Vec(*map(float, place)),
            Vec(*(bank.thrust * np.array(push) / np.linalg.norm(push)).tolist()),
            bank.thrust / (bank.specific_impulse * STANDARD_GRAVITY),
            math.tan(math.radians(bank.gimbal)),
        )
        for bank in sorted(craft.thrusters, key=lambda bank: not bank.gimbal)
        for place, push in bank.jets
    ]


def ship(robot: str, gravity: float, orbit_rate: float, spread: Conditions, dt: float, substeps: int) -> Ship:
    craft, jets = CRAFT[robot], thrusters(CRAFT[robot])
    scale, sure = (
        unflatten(Wrench, iter(each.tolist())) for each in (most(robot).max(axis=0), pure(robot).min(axis=0))
    )
    return Ship(
        thrusters=np.array([leaves(each) for each in jets], np.float32),
        gimbals=sum(each.swing > 0 for each in jets),
        dry_masses=(craft.dry_mass * 4)[:4],  # type: ignore[arg-type]
        fuel=craft.fuel,
        gyration=Vec(*craft.gyration) * Vec(*craft.gyration),
        scale=scale,
        sure=sure,
        half_size=Vec(*craft.half_size),
        # Wide legs are softer, or its rocking would outrun the substeps.
        leg_share=0.25 * min(1.0, 3 * (min(craft.gyration[:2]) / craft.half_size[0]) ** 2),
        gravity=gravity,
        orbit_rate=orbit_rate,
        spread=spread,
        substeps=substeps,
        substep=dt / substeps,
        dt=dt,
    )


def most(robot: str) -> np.ndarray:
    """The most force and torque on each axis, whatever comes with it: a row for each way."""
    effects = _effects(robot)
    return np.array([np.maximum(way * effects, 0).max(axis=1).sum(axis=0) for way in (1, -1)])


@cache
def pure(robot: str) -> np.ndarray:
    """As `most`, but with nothing on any other axis."""
    from scipy.optimize import linprog

    effects, unit = _effects(robot), most(robot).max(axis=0) + 1e-9
    columns, shares = (effects / unit).reshape(-1, 6).T, np.kron(np.eye(len(effects)), np.ones(effects.shape[1]))

    def best(way: int, axis: int) -> float:
        others = np.delete(columns, axis, axis=0)
        return -linprog(-way * columns[axis], shares, np.ones(len(shares)), others, np.zeros(5)).fun

    return np.array([[best(way, axis) for axis in range(6)] for way in (1, -1)]).round(6) * unit + 0.0


def _effects(robot: str) -> np.ndarray:
    """The force and torque of each thruster at each corner of its gimbal's range, of shape (thrusters, 4, 6)."""
    jets, corners = thrusters(CRAFT[robot]), np.array([(x, y, 0) for x, y in product((1, -1), repeat=2)])
    forces = np.array([np.array(jet.force) + corners * jet.swing * jet.force.z for jet in jets])
    return np.concatenate([forces, np.cross(np.array([jet.place for jet in jets])[:, None], forces)], axis=2)
