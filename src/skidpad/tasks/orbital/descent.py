"""What landing tasks share: the ground under the craft, its legs, the touchdown, and a scripted descent.

Each task's `p` has `ship` and `site`, and its `s` has `lander`. Heights are those of the feet.
"""

import math
from typing import Annotated, Any, ClassVar

from pydantic import Field

from skidpad.engine.geometry import (
    Vec,
    Vec2,
    at_most,
    cross,
    dot,
    from_euler,
    level,
    matrix,
    norm,
    to_body,
    to_world,
    unit,
    unturn,
)
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import PI, atan2, clip, flag, nearness
from skidpad.engine.random import Stream, uniform, uniform_vec
from skidpad.engine.rules import Each, Repeat, Update
from skidpad.engine.trees import Tree
from skidpad.tasks.orbital import flying, pilot, scenery
from skidpad.tasks.orbital.flying import Senses, SpacecraftTask
from skidpad.tasks.registry import LANDERS_FIRST
from skidpad.tasks.scenery import TEAM, dimmed, marker, terrain_in_view
from skidpad.vehicles import spacecraft, spacecraft_presets
from skidpad.vehicles.body import Body, heading, lean
from skidpad.vehicles.spacecraft import Demand, Ship, Spacecraft, Wrench, feet, footing, mass_of
from skidpad.worlds import surface
from skidpad.worlds.air import WORLDS, WorldName
from skidpad.worlds.conditions import draw_conditions
from skidpad.worlds.scene import Camera, Scene, Shape
from skidpad.worlds.surface import Terrain
from skidpad.worlds.terrain import Ground, Relief, Rocks, draw_ground, height, nearest_rock

RADIUS, TOUCHDOWN_SPEED, TOUCHDOWN_TILT = f32(5), f32(2), f32(math.radians(10))
REST_SECONDS, _STILL = f32(1), f32(0.05)


class Site(Tree):
    terrain: Terrain
    friction: float


class Below(Tree):
    """The ground under the craft, as a plane."""

    point: Vec
    normal: Vec
    boulder: float  # 1 if the hull is in one


class Touchdown(Tree):
    touching: float
    touched: float  # the speed and tilt are those of the first touch
    speed: float
    tilt: float
    rest: float  # seconds in a row


class Lander(Tree):
    craft: Spacecraft
    ground: Ground
    friction: float
    below: Below
    touchdown: Touchdown


class View(Tree):
    senses: Senses
    down: Vec  # in the craft's frame
    goal: Vec  # forward, left and up from the craft, as is the rest
    goal_close_up: Vec  # the same, cut to 5 m, so that the last metres are not lost in the first hundred
    velocity: Vec
    touching: float


class DescentTask(SpacecraftTask):
    robots = LANDERS_FIRST
    position = "lander.craft.mass.body.position"
    varies = ("terrain", "friction", "mass")
    needs_success = ("touchdown_speed", "touchdown_tilt")
    stage_share: ClassVar[float] = 0.0  # of the craft's own mass

    robot: str = "peregrine_lander"
    world: WorldName = "moon"
    friction: Annotated[float, Field(ge=0, le=3)] = 0.5
    hills: Annotated[float, Field(ge=0, le=30)] = 6.0  # m
    crater_depth: Annotated[float, Field(ge=0, le=1)] = 0.3  # as a share of the radius
    boulder_size: Annotated[float, Field(ge=0, le=3)] = 2.0  # m, the largest radius

    def ship(self) -> Ship:
        gravity, spread = WORLDS[self.world].gravity, self.randomise.spread()
        substeps = max(self.physics_substeps, math.ceil(self.dt / 0.025))  # for the legs' springs
        return spacecraft_presets.ship(self.robot, gravity, 0.0, spread, self.dt, substeps)

    def site(self) -> Site:
        relief, rocks = Relief(self.hills, 160.0, 30.0, self.crater_depth, 9.7), Rocks(self.boulder_size, 20.0, 16.0)
        return Site(Terrain(surface.ROUGH, relief, rocks, surface.NO_MAP, 1.0), self.friction)

    def shortcomings(self) -> list[str]:
        ship = self.ship()
        mass = (max(ship.dry_masses) + ship.fuel) * (1 + self.stage_share)
        lift, turning = ship.scale.force.z / (mass * ship.gravity), tilt_acceleration(ship, mass)
        if lift < 1.5:
            return [f"its thrust is {lift:.2g} times its weight here, and a landing needs about 1.5"]
        return [f"it tilts at {turning:.2g} rad/s^2, and the task needs about 0.3"] if turning < 0.3 else []

    def descent_scene(self, p: Any, s: Any, goal: Vec, caption: str, extra: list[Body] | None = None) -> Scene:
        body, soil = flying.body_of(s.lander.craft), WORLDS[self.world].soil
        wide = scenery.camera_on([body.position, goal], span=12 * max(p.ship.half_size))
        camera = Camera(wide.target, 2 ** (math.ceil(4 * math.log2(wide.span)) / 4), wide.azimuth, elevation=0.4)
        shadow = Shape([tuple(body.position), tuple(s.lander.below.point)], dimmed(soil, 0.5), width=1)
        actors = [*terrain_in_view(p.site.terrain, s.lander.ground, soil, camera), *marker(goal, float(RADIUS)), shadow]
        actors += [shape for each in extra or [] for shape in scenery.hull(p.ship, each, TEAM[1], camera, flatness=0.3)]
        actors += scenery.craft(p.ship, s.lander.craft, TEAM[0], camera)
        state = f"{body.position.z - p.ship.half_size.z:z.1f} m up   {norm(body.velocity):.1f} m/s"
        return Scene(camera, scenery.SPACE, [], actors, f"{caption}   {state}")


@kernel
def launch(p: Any, reach: float, lowest: float, tilt: float, speed: float, load: float, stream: Stream) -> Lander:
    """Falling, up to 100 m above `lowest`. `tilt` is in degrees, and `load` a share of the craft's mass to carry."""
    (x, y, _), (u, v, _), (roll, pitch, _) = (
        uniform_vec(stream, reach),
        uniform_vec(stream, speed),
        uniform_vec(stream, tilt * PI / 180.0),
    )
    body = Body(
        Vec(x, y, lowest + uniform(stream, 0.0, 100.0) + p.ship.half_size.z),
        Vec(u, v, uniform(stream, -12.0, -4.0)),
        from_euler(roll, pitch, uniform(stream, -PI, PI)),
        uniform_vec(stream, PI / 12.0),
    )
    craft, ground = flying.launch_as(p.ship, body, stream), draw_ground(p.ship.spread, stream)
    craft = spacecraft.fuelled(p.ship, body, craft.dry_mass + load * mass_of(craft))
    friction = p.site.friction * draw_conditions(p.ship.spread, stream).friction
    return Lander(craft, ground, friction, _below(p, ground, body), Touchdown(0.0, 0.0, 0.0, 0.0, 0.0))


@kernel
def _below(p: Any, ground: Ground, body: Body) -> Below:
    terrain, at, span = p.site.terrain, level(body.position), p.ship.half_size.x
    z = height(terrain.relief, ground, at)
    east, north = (
        height(terrain.relief, ground, at + Vec2(span, 0.0)),
        height(terrain.relief, ground, at + Vec2(0.0, span)),
    )
    (x, y), size = nearest_rock(terrain.rocks, ground, at)
    boulder = flag((size > 0.0) & (norm(Vec(x, y, body.position.z - z)) < size + span))
    return Below(Vec(at.x, at.y, z), unit(Vec(z - east, z - north, span)), boulder)


@kernel
def _sound(p: Any, s: Any, a: Any) -> Below:
    return _below(p, s.lander.ground, flying.body_of(s.lander.craft))


@kernel
def _depth(lander: Lander, foot: Vec) -> float:
    body = flying.body_of(lander.craft)
    return dot(lander.below.point - body.position - to_world(matrix(body.attitude), foot), lander.below.normal)


@kernel
def _on_foot(p: Any, lander: Lander, foot: Vec) -> Wrench:
    return footing(p.ship, lander.craft, foot, lander.below.normal, _depth(lander, foot), lander.friction)


@kernel
def _stand(p: Any, s: Any, action: Any) -> Wrench:
    (a, b, c, d), lander = feet(p.ship), s.lander
    return _on_foot(p, lander, a) + _on_foot(p, lander, b) + _on_foot(p, lander, c) + _on_foot(p, lander, d)


@kernel
def _touch(p: Any, s: Any, action: Any) -> Touchdown:
    """After each substep, so that it has the speed before the legs take any."""
    (a, b, c, d), lander, body = feet(p.ship), s.lander, flying.body_of(s.lander.craft)
    hull = dot(lander.below.point - body.position, lander.below.normal) + 0.5 * p.ship.half_size.z  # if upside down
    touching = flag(max(_depth(lander, a), _depth(lander, b), _depth(lander, c), _depth(lander, d), hull) > 0.0)
    before, first = lander.touchdown, touching * (1.0 - lander.touchdown.touched)
    still = touching * flag((norm(body.velocity) < _STILL) & (norm(body.spin) < _STILL))
    speed, tilt = before.speed + first * norm(body.velocity), before.tilt + first * lean(body)
    return Touchdown(touching, before.touched + first, speed, tilt, still * (before.rest + p.ship.substep))


@kernel
def _substeps(p: Any) -> int:
    return p.ship.substeps


_SUBSTEP = (
    Update("lander.craft.support", _stand),
    Each("lander.craft", flying.ship_of, (spacecraft.SUBSTEP,)),
    Update("lander.touchdown", _touch),
)
DESCEND = (
    Each("lander.craft", flying.ship_of, spacecraft.IGNITION),
    Repeat(_substeps, _SUBSTEP),
    Update("lander.below", _sound),
)


@kernel
def to_goal(p: Any, lander: Lander, goal: Vec) -> Vec:
    return goal + Vec(0.0, 0.0, p.ship.half_size.z) - flying.body_of(lander.craft).position


@kernel
def crashed(lander: Lander) -> bool:
    touchdown = lander.touchdown
    return (touchdown.speed > TOUCHDOWN_SPEED) | (touchdown.tilt > TOUCHDOWN_TILT) | (lander.below.boulder > 0.0)


@kernel
def at_rest(lander: Lander) -> bool:
    return lander.touchdown.rest >= REST_SECONDS


@kernel
def landed_on(p: Any, lander: Lander, site: Vec) -> bool:
    upright = lean(flying.body_of(lander.craft)) < 0.25 * PI
    return at_rest(lander) & upright & (norm(level(to_goal(p, lander, site))) <= RADIUS) & (not crashed(lander))


@kernel
def in_flight(p: Any, lander: Lander, goal: Vec) -> tuple[float, float, float, float, float, float, float, float]:
    """The terms `descent_rate`, `tilt`, `drift`, `crash`, `too_low`, `spin`, `fuel` and `action_change`."""
    body, above = flying.body_of(lander.craft), -to_goal(p, lander, goal).z
    (u, v, w), (spin, fuel, change) = body.velocity, flying.costs(p, lander.craft, 20.0)
    rate, tilt = nearness(max(w * w - above, 0.0), 1.0), 2.0 - 2.0 * matrix(body.attitude).z.z
    return rate, tilt, min(abs(u) + abs(v), 40.0), flag(crashed(lander)), flag(above < -10.0), spin, fuel, change


@kernel
def on_ground(p: Any, lander: Lander, counts: float) -> tuple[float, float, float]:
    """The terms `upright`, `still` and `fuel_saved`."""
    body, paid = flying.body_of(lander.craft), counts * lander.touchdown.touching
    still = nearness(norm(body.velocity) + norm(body.spin), 0.01)
    return paid * nearness(lean(body), 1.0), paid * still, paid * spacecraft.fuel_left(p.ship, lander.craft)


@kernel
def along_heading(lander: Lander, v: Vec) -> Vec:
    forward, left = unturn(heading(flying.body_of(lander.craft)), level(v))
    return Vec(forward, left, v.z)


@kernel
def look(p: Any, lander: Lander, goal: Vec) -> View:
    body, gap = flying.body_of(lander.craft), along_heading(lander, to_goal(p, lander, goal))
    down, velocity = -matrix(body.attitude).z, along_heading(lander, body.velocity)
    return View(flying.sense(p, lander.craft), down, gap, at_most(gap, 5.0), velocity, lander.touchdown.touching)


@kernel
def tilt_acceleration(ship: Ship, mass: float) -> float:
    """A gimbal turns the craft only as hard as its engine is pushing, which is about as hard as the craft weighs."""
    most = min(ship.scale.torque.x / ship.gyration.x, ship.scale.torque.y / ship.gyration.y) / mass
    return most * (min(1.5 * mass * ship.gravity / ship.scale.force.z, 1.0) if ship.gimbals > 0 else 1.0)


@kernel
def descend_to(p: Any, lander: Lander, goal: Vec, sink: float) -> Demand:
    """Down a funnel to the goal, passing it at `sink` m/s. It tilts its main thrust, and cuts it on the ground."""
    ship, craft, gap = p.ship, lander.craft, to_goal(p, lander, goal)
    body, mass, g = flying.body_of(craft), mass_of(craft), ship.gravity
    thrust = min(0.92 * ship.scale.force.z / mass, 3.0 * g)
    agility = tilt_acceleration(ship, mass)
    pace = clip(1.1 * math.sqrt(agility), 0.3, 1.0)

    aside, drift = Vec(gap.x, gap.y, 0.0), Vec(body.velocity.x, body.velocity.y, 0.0)
    sideways = (pilot.closing(aside, 0.42 * pace, 0.35 * thrust * pace) - drift) * (0.9 * pace)
    funnel = min(0.6 * max(norm(aside) + 2.0 * norm(drift) - 1.5, 0.0), 25.0)
    climb = pilot.closing(Vec(0.0, 0.0, gap.z + funnel), 0.5, 0.6 * max(thrust - g, 0.01)).z - sink
    lift = clip(g + 2.5 * (climb - body.velocity.z), min(0.3 * g + 0.6 * norm(sideways), 0.65 * thrust), thrust)
    most_tilt = clip(0.04 + 0.12 * (body.position.z - lander.below.point.z - ship.half_size.z), 0.04, 1.2)
    spare = math.sqrt(max(thrust * thrust - lift * lift, 0.0)) + 0.15 * thrust
    wanted = at_most(sideways, min(spare, lift * most_tilt)) + Vec(0.0, 0.0, lift)

    x, y, z = to_body(matrix(body.attitude), wanted)
    turn = cross(Vec(0.0, 0.0, 1.0), Vec(x, y, z)) * (atan2(norm(Vec2(x, y)), z) / (norm(Vec2(x, y)) + 1e-9))
    spin_up = (pilot.closing(turn, 2.0 * pace, 0.3 * agility) - body.spin) * Vec(5.0 * pace, 5.0 * pace, 0.5)
    wrench = Wrench(Vec(0.0, 0.0, max(z, 0.3 * g)), ship.gyration * spin_up) * (
        mass * (1.0 - lander.touchdown.touching)
    )
    return Demand(wrench, Wrench(Vec(0.0, 0.0, max(ship.scale.force.z / (mass * g), 2.0)), Vec(2.0, 2.0, 0.3)))
