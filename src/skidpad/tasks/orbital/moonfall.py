"""Brake a laden lander to a gate 14 m up, drop its stage there, cross to one of five sites, and land."""

from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, Vec2, from_euler, level, norm, unit
from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import flag, index, nearness
from skidpad.engine.random import Stream, uniform, uniform_vec
from skidpad.engine.rules import Update
from skidpad.engine.trees import Tree
from skidpad.tasks.orbital import descent, flying
from skidpad.tasks.orbital.descent import DescentTask, Lander, Site, View
from skidpad.tasks.orbital.flying import Ending
from skidpad.vehicles.body import Body
from skidpad.vehicles.spacecraft import Demand, Ship, fuel_left, mass_of
from skidpad.worlds.scene import Scene
from skidpad.worlds.terrain import height

SITES = (Vec2(0.0, 0.0), Vec2(7.0, 4.5), Vec2(-7.0, -4.5), Vec2(6.0, -5.0), Vec2(-6.0, 5.0))
STAGE_SHARE, SPRING_SPEED = f32(0.2), f32(3)  # of the lander's own mass; the m/s at which the two part
LANDING = f32(2)  # the last phase


class Params(Tree):
    ship: Ship
    site: Site
    sites: tuple[Vec2, Vec2, Vec2, Vec2, Vec2]
    max_steps: float


class Leg(Tree):
    phase: float  # 0 braking, 1 crossing, 2 landing
    waypoint: Vec
    passed: float  # 1 in the step that ends a phase
    steps: float


class Stage(Tree):
    mass: float
    position: Vec  # until it is dropped, these are the lander's
    velocity: Vec


class State(Tree):
    lander: Lander
    site: Vec
    leg: Leg
    stage: Stage


class Observation(Tree):
    view: View
    phase: float
    site: Vec  # forward, left and up from the craft


class Terms(Tree):
    waypoint: float = 4.0
    phase: float = 12.0  # more than nearness to the last waypoint paid, so that passing a gate never costs
    finish: float = 70.0  # for each step left: more than the others can pay for one
    descent_rate: float = 8.0
    tilt: float = -1.0
    drift: float = -0.1
    crash: float = -32.0
    too_low: float = -16.0
    spin: float = -0.25
    fuel: float = -1.0
    action_change: float = -0.1
    upright: float = 8.0  # these three are paid on the ground, in the last phase
    still: float = 16.0
    fuel_saved: float = 4.0


class Metrics(Tree):
    phases_passed: float
    final_offset: float  # m from the site
    touchdown_speed: float  # m/s
    touchdown_tilt: float  # rad
    fuel_used: float  # as a share


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    lander = descent.launch(p, 6.0, 120.0, 25.0, 5.0, STAGE_SHARE, stream)
    at, (x, y, _) = (
        p.sites[index(uniform(stream, 0.0, 5.0), 5)] + level(uniform_vec(stream, 0.9)),
        uniform_vec(stream, 2.0),
    )
    site, body = Vec(at.x, at.y, height(p.site.terrain.relief, lander.ground, at)), flying.body_of(lander.craft)
    stage = Stage(mass_of(lander.craft) * STAGE_SHARE / (1.0 + STAGE_SHARE), body.position, body.velocity)
    return State(lander, site, Leg(0.0, Vec(x, y, 14.0), 0.0, 0.0), stage)


@kernel
def pass_gates(p: Params, s: State, a: Any) -> Leg:
    """None opens for a craft that has touched the ground."""
    leg, gap = s.leg, descent.to_goal(p, s.lander, s.leg.waypoint)
    inside = (norm(level(gap)) < (1.8 if leg.phase == 0.0 else 1.1)) & (abs(gap.z) < 1.2)
    passed = flag(inside & (leg.phase < LANDING) & (s.lander.touchdown.touched == 0.0))
    onward = s.site + Vec(0.0, 0.0, 1.8 * flag(leg.phase == 0.0))
    return Leg(leg.phase + passed, leg.waypoint + (onward - leg.waypoint) * passed, passed, leg.steps + 1.0)


@kernel
def _parting(s: State) -> Vec:
    """The velocity of the stage from the lander, in the step that drops it: level, and away from the site."""
    x, y = unit(level(flying.body_of(s.lander.craft).position - s.site) + Vec2(1e-6, 0.0))
    return Vec(x, y, 0.0) * (SPRING_SPEED * _dropping(s))


@kernel
def _dropping(s: State) -> float:
    return s.leg.passed * flag(s.leg.phase == 1.0)


@kernel
def recoil(p: Params, s: State, a: Any) -> Vec:
    return flying.body_of(s.lander.craft).velocity - _parting(s) * (s.stage.mass / mass_of(s.lander.craft))


@kernel
def lighten(p: Params, s: State, a: Any) -> float:
    return s.lander.craft.dry_mass - s.stage.mass * _dropping(s)


@kernel
def move_stage(p: Params, s: State, a: Any) -> Stage:
    """It rides, then falls freely, and stays where it hits."""
    body, stage, dt = flying.body_of(s.lander.craft), s.stage, p.ship.dt
    riding = Stage(stage.mass, body.position, body.velocity + _parting(s))
    aloft = flag(stage.position.z > height(p.site.terrain.relief, s.lander.ground, level(stage.position)))
    velocity = (stage.velocity - Vec(0.0, 0.0, p.ship.gravity * dt)) * aloft
    falling = Stage(stage.mass, stage.position + (stage.velocity + velocity) * (0.5 * dt * aloft), velocity)
    return riding if s.leg.phase - _dropping(s) == 0.0 else falling


@kernel
def succeeded(p: Params, s: State) -> bool:
    return (s.leg.phase == LANDING) & descent.landed_on(p, s.lander, s.site)


@kernel
def ending(p: Params, s: State) -> Ending:
    if descent.crashed(s.lander):
        return Ending.CRASHED
    return Ending.LANDED if (s.leg.phase == LANDING) & descent.at_rest(s.lander) else Ending.NONE


@kernel
def reward(p: Params, s: State, a: Any) -> Terms:
    leg, lander = s.leg, s.lander
    return Terms(
        nearness(norm(descent.to_goal(p, lander, leg.waypoint)), 4.0),
        leg.phase,
        flag(succeeded(p, s)) * (p.max_steps - leg.steps),
        *descent.in_flight(p, lander, leg.waypoint),
        *descent.on_ground(p, lander, flag(leg.phase == LANDING)),
    )


@kernel
def observe(p: Params, s: State) -> Observation:
    site = descent.along_heading(s.lander, descent.to_goal(p, s.lander, s.site))
    return Observation(descent.look(p, s.lander, s.leg.waypoint), s.leg.phase, site)


@kernel
def measure(p: Params, s: State) -> Metrics:
    offset, touchdown = norm(level(descent.to_goal(p, s.lander, s.site))), s.lander.touchdown
    return Metrics(s.leg.phase, offset, touchdown.speed, touchdown.tilt, 1.0 - fuel_left(p.ship, s.lander.craft))


@kernel
def reference(p: Params, s: State) -> Demand:
    return descent.descend_to(p, s.lander, s.leg.waypoint, 0.4 * flag(s.leg.phase == LANDING))


class Moonfall(DescentTask):
    id = "moonfall"
    stage_share = float(STAGE_SHARE)
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 6_000_000, "algo": flying.IMITATOR},
        "ppo": {
            "steps": 20_000_000,
            "algo": flying.LEARNER | {"gamma": 0.995, "reward_scale": 0.005, "reward_clip": 70},
        },
    }
    rules = flying.rules(
        state=State,
        observation=Observation,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=(
            *descent.DESCEND,
            Update("leg", pass_gates),
            Update("lander.craft.mass.body.velocity", recoil),
            Update("lander.craft.dry_mass", lighten),
            Update("stage", move_stage),
        ),
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    max_episode_seconds: Positive = 70.0

    def params(self, slots: int) -> Params:
        return Params(self.ship(), self.site(), SITES, float(self.max_steps))

    def scene(self, p: Params, s: State) -> Scene:
        body = flying.body_of(s.lander.craft)
        attitude = from_euler(0.0, 0.0, 0.0) if s.leg.phase else body.attitude
        stage = Body(s.stage.position - Vec(0.0, 0.0, 0.7 * p.ship.half_size.z), body.velocity, attitude, body.spin)
        phase = ("braking", "crossing", "landing")[index(s.leg.phase, 3)]
        return self.descent_scene(p, s, s.leg.waypoint, phase, [stage])
