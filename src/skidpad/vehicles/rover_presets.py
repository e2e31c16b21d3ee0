"""Rovers' figures, and the machine that they make."""

import math

from skidpad.common.errors import InputError
from skidpad.engine.geometry import Vec, Vec2
from skidpad.engine.trees import Tree
from skidpad.vehicles.presets import Sources, preset
from skidpad.vehicles.rover import BOUNCE, SHEAR_MODULUS, Machine, Mount
from skidpad.worlds.conditions import Conditions
from skidpad.worlds.surface import Terrain


class Design(Tree):
    mass: float  # kg
    wheelbase: float  # m
    track: float
    middle_track: float  # 0 if it has four wheels
    wheel_radius: float
    max_speed: float  # m/s
    max_turn: float  # rad/s
    wheel_torque: float  # N m
    front_steer: float  # rad each way. With neither axle steered, it skids round
    rear_steer: float
    steer_rate: float  # rad/s
    height: float  # m, of the centre of mass
    travel: float  # m, that rockers or a jointed axle let a wheel rise


_R = math.radians
_FREE = _R(100)  # a quarter turn each way, and some to spare so that a wheel need not swing across

ROVERS = {
    "cadre": Design(10.0, 0.306, 0.35, 0.0, 0.095, 0.4, _R(45), 250.0, 0.0, 0.0, 1.0, 0.13, 0.02),
    "husky": Design(50.0, 0.512, 0.566, 0.0, 0.16, 1.0, _R(45), 250.0, 0.0, 0.0, 1.0, 0.2, 0.0),
    "leo_rover": Design(6.5, 0.2975, 0.359, 0.0, 0.065, 0.4, _R(60), 80.0, 0.0, 0.0, 1.0, 0.13, 0.03),
    "mars_rover": Design(28.0, 0.85, 0.769, 0.892, 0.0987, 0.5, _R(45), 12.0, _FREE, _FREE, 4.0, 0.28, 0.1),
    "nifty": Design(40.0, 1.0, 0.9, 0.0, 0.3, 0.47, _R(30), 80.0, _R(45), _R(45), _R(30), 0.36, 0.12),
    "open_source_rover": Design(12.0, 0.5835, 0.39, 0.52, 0.072, 0.2, _R(20), 50.0, _FREE, _FREE, 4.0, 0.18, 0.07),
    "perseverance": Design(1025.0, 2.26, 2.148, 2.392, 0.263, 0.7, _R(75), 150.0, _FREE, _FREE, 4.0, 0.85, 0.26),
    "pragyan": Design(26.0, 0.853, 0.945, 0.945, 0.1125, 0.35, _R(80), 150.0, 0.0, 0.0, 1.0, 0.25, 0.1),
    "raph_rover": Design(20.0, 0.382, 0.39, 0.0, 0.0885, 0.4, _R(60), 80.0, 0.0, _R(35), 2.0, 0.15, 0.03),
}

_SRB, _LAYOUT = "Space Robotics Bench", "wheelbase track middle_track wheel_radius wheel_torque"
_GIVEN, _SKID = f"{_LAYOUT} max_speed max_turn", "front_steer rear_steer"
SOURCES: Sources = {
    "cadre": {_SRB: f"{_GIVEN} {_SKID}"},
    "husky": {_SRB: f"{_LAYOUT} max_turn {_SKID}", "Clearpath Robotics, approximate": "mass max_speed"},
    "leo_rover": {_SRB: f"{_GIVEN} {_SKID}", "Fictionlab, approximate": "mass"},
    "mars_rover": {_SRB: _GIVEN},
    "nifty": {_SRB: "middle_track wheel_torque front_steer rear_steer steer_rate"},
    "open_source_rover": {_SRB: _GIVEN, "NASA JPL, approximate": "mass"},
    "perseverance": {_SRB: _GIVEN, "NASA JPL, approximate": "mass"},
    "pragyan": {_SRB: f"{_GIVEN} {_SKID}", "ISRO, approximate": "mass"},
    "raph_rover": {_SRB: f"{_GIVEN} front_steer rear_steer steer_rate"},
}

_MAY_BE_ZERO = ("middle_track", "front_steer", "rear_steer", "travel")
_RIGID = Vec(0.0, 0.0, 0.0)
_RIM_ACCELERATION = 6.0  # m/s^2, estimated
_GYRATION = 0.36  # as a share of each of its sizes: a box, with the wheels' mass at its corners


def design(robot: str) -> Design:
    found = preset(robot, ROVERS, signed=_MAY_BE_ZERO)
    if min(found) < 0:
        raise InputError(f"{robot} cannot have a negative {found._fields[list(found).index(min(found))]}")
    if max(found.front_steer, found.rear_steer) > math.pi:
        raise InputError(f"{robot} cannot steer more than pi each way; angles are in radians")
    if not 0.8 * found.wheel_radius <= found.height <= 1.5 * min(found.track, found.wheelbase):
        raise InputError(f"{robot} must have a height between its wheels' radius and 1.5 times its track or wheelbase")
    return found


def reach(d: Design) -> float:
    """The radius of a circle round the rover."""
    return math.hypot(0.5 * d.wheelbase + d.wheel_radius, 0.5 * max(d.track, d.middle_track))


def max_curvature(d: Design) -> float:
    """Of its tightest turn, where the inner wheel is at its stop; 0 if it turns on the spot."""
    ends = [(x, most) for x, most in ((0.5, d.front_steer), (-0.5, d.rear_steer)) if 0 < most < math.pi / 2]
    radii = [abs(x * d.wheelbase - _pivot(d)) / math.tan(most) + 0.5 * d.track for x, most in ends]
    return 1 / max(radii) if radii else 0.0


def machine(
    d: Design, terrain: Terrain, gravity: float, friction: float, spread: Conditions, dt: float, substeps: int
) -> Machine:
    """It takes more `substeps` than asked for where the springs or the soil would outrun them."""
    lightest = 1 - spread.mass
    sway = math.sqrt(friction * (1 + spread.friction) * gravity / SHEAR_MODULUS)
    tall = max(1.0, 2 * d.height / min(d.track, d.wheelbase))
    substeps = max(substeps, math.ceil(dt * max(sway * tall / 0.4, BOUNCE / lightest**0.5 / 0.33)))
    wheels = _wheels(d, sag=gravity / float(BOUNCE) ** 2)
    belly = d.wheel_radius  # the hull clears the ground by this much
    top = max(2 * d.height - belly, 2.5 * d.wheel_radius)
    hull = Mount(Vec(0.0, 0.0, 0.5 * (top + belly) - d.height), 0.5 * (top - belly), Vec2(0.0, 0.0), 0.0, 0.0, _RIGID)
    length, width, height = (_GYRATION**2 * size**2 for size in (d.wheelbase, d.track, 2 * d.height))
    leverage = [sum(wheel.linkage[i] ** 2 for wheel in wheels) for i in range(3)]
    return Machine(
        mass=d.mass,
        inertia=Vec(width + height, length + height, length + width) * d.mass,
        mounts=(*wheels, *[hull] * (7 - len(wheels))),  # type: ignore[arg-type]
        wheels=len(wheels),
        give=Vec(*(0.5 / each if each else 0.0 for each in leverage)),
        travel=d.travel,
        half_size=Vec2(0.5 * d.wheelbase, 0.5 * d.track),
        ride_height=d.height,
        max_speed=d.max_speed,
        max_turn=d.max_turn,
        max_curvature=max_curvature(d),
        max_acceleration=_RIM_ACCELERATION,
        max_steer_rate=d.steer_rate,
        max_force=d.wheel_torque / d.wheel_radius,
        terrain=terrain,
        gravity=gravity,
        friction=friction,
        shear_lag=1.2 / max(sway, 1.0),
        spread=spread,
        substeps=substeps,
        substep=dt / substeps,
        dt=dt,
    )


def _pivot(d: Design) -> float:
    """How far ahead of the middle the turn's centre lies: level with the axle that does not steer."""
    return 0.5 * d.wheelbase * (bool(d.rear_steer) - bool(d.front_steer)) if not d.middle_track else 0.0


def _wheels(d: Design, sag: float) -> list[Mount]:
    half = 0.5 * d.wheelbase
    # Each axle's place, track and steering, and its wheels' shares in the rockers' twist and in a bogie's.
    axles = [(half, d.track, d.front_steer, 1.0, 0.0), (-half, d.track, d.rear_steer, -1.0, 0.0)]
    if d.middle_track:
        axles[1:] = [(-half, d.track, d.rear_steer, -0.5, -1.0), (0.0, d.middle_track, 0.0, -0.5, 1.0)]
    # Wheels that skid round drag sideways, so they are driven as if further apart, as real rovers' are.
    skids = not (d.front_steer or d.rear_steer)
    spacing = 1 + skids * sum(x * x for x, *_ in axles) / sum((0.5 * track) ** 2 for _, track, *_ in axles)
    return [
        Mount(
            Vec(x, side * 0.5 * track, d.wheel_radius - d.height - sag),
            d.wheel_radius,
            Vec2(-side * 0.5 * track * spacing, x - _pivot(d)),
            steer,
            1.0,
            Vec(side * twist, bogie * (side > 0), bogie * (side < 0)),
        )
        for x, track, steer, twist, bogie in axles
        for side in (1.0, -1.0)
    ]
