"""Come down from 100 to 200 m, fast and off course, to rest on a pad among craters and boulders."""

from typing import Any, ClassVar

from skidpad.common.settings import Positive
from skidpad.engine.geometry import Vec, level, norm
from skidpad.engine.kernel import kernel
from skidpad.engine.maths import nearness
from skidpad.engine.random import Stream
from skidpad.engine.trees import Tree
from skidpad.tasks.orbital import descent, flying
from skidpad.tasks.orbital.descent import DescentTask, Lander, Site, View
from skidpad.tasks.orbital.flying import Ending
from skidpad.vehicles.spacecraft import Demand, Ship, fuel_left
from skidpad.worlds.scene import Scene


class Params(Tree):
    ship: Ship
    site: Site
    pad: Vec


class State(Tree):
    lander: Lander


class Terms(Tree):
    nearness: float = 8.0  # the source pays nothing for nearing the pad
    descent_rate: float = 8.0
    tilt: float = -1.0
    drift: float = -0.1
    crash: float = -32.0
    too_low: float = -16.0
    spin: float = -0.25
    fuel: float = -1.0
    action_change: float = -0.1
    upright: float = 8.0  # these three are paid on the ground, and fade away from the pad
    still: float = 16.0
    fuel_saved: float = 4.0


class Metrics(Tree):
    final_offset: float  # m from the pad
    touchdown_speed: float  # m/s
    touchdown_tilt: float  # rad
    fuel_used: float  # as a share


@kernel
def start(p: Params, slot: int, stream: Stream) -> State:
    return State(descent.launch(p, 50.0, 100.0, 30.0, 10.0, 0.0, stream))


@kernel
def offset(p: Params, s: State) -> float:
    return norm(level(descent.to_goal(p, s.lander, p.pad)))


@kernel
def reward(p: Params, s: State, a: Any) -> Terms:
    on_ground = descent.on_ground(p, s.lander, nearness(offset(p, s), 20.0))
    return Terms(nearness(offset(p, s), 60.0), *descent.in_flight(p, s.lander, p.pad), *on_ground)


@kernel
def ending(p: Params, s: State) -> Ending:
    return Ending.CRASHED if descent.crashed(s.lander) else Ending.NONE


@kernel
def observe(p: Params, s: State) -> View:
    return descent.look(p, s.lander, p.pad)


@kernel
def succeeded(p: Params, s: State) -> bool:
    return descent.landed_on(p, s.lander, p.pad)


@kernel
def measure(p: Params, s: State) -> Metrics:
    touchdown = s.lander.touchdown
    return Metrics(offset(p, s), touchdown.speed, touchdown.tilt, 1.0 - fuel_left(p.ship, s.lander.craft))


@kernel
def reference(p: Params, s: State) -> Demand:
    return descent.descend_to(p, s.lander, p.pad, 0.5)


class Landing(DescentTask):
    id = "landing"
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 1_500_000, "evaluations": 6, "algo": flying.IMITATOR},
        "ppo": {"steps": 20_000_000, "algo": flying.LEARNER | {"gamma": 0.995, "reward_scale": 0.005}},
    }
    rules = flying.rules(
        state=State,
        observation=View,
        terms=Terms,
        metrics=Metrics,
        start=start,
        passes=descent.DESCEND,
        reward=reward,
        ending=ending,
        observe=observe,
        succeeded=succeeded,
        measure=measure,
        reference=reference,
    )

    max_episode_seconds: Positive = 40.0

    def params(self, slots: int) -> Params:
        return Params(self.ship(), self.site(), Vec(0.0, 0.0, 0.0))

    def scene(self, p: Params, s: State) -> Scene:
        return self.descent_scene(p, s, p.pad, f"{offset(p, s):.1f} m from the pad")
