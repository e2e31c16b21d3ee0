"""Clear a mound from a level bed. No soil is ever lost, so it must go over the bed's edge."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from skidpad.engine.geometry import Vec, Vec2
from skidpad.engine.kernel import kernel
from skidpad.tasks.landscaping import fixed, mapper, site
from skidpad.tasks.landscaping.fixed import FixedTask, Place, Size
from skidpad.tasks.landscaping.operator import Habits, Haul
from skidpad.tasks.landscaping.site import Params, State, Terms


@kernel
def reward(p: Params, s: State, a: Any) -> Terms:
    return Terms(1.0 / (1.0 + s.grade.excess / s.untouched.excess))


@kernel
def succeeded(p: Params, s: State) -> bool:
    return s.grade.excess <= 0.7 * s.untouched.excess and not mapper.is_stale(s.feed)


class Mound(FixedTask):
    id = "terrain_landscaping_mound"
    parts = ("mound_", "soil_friction")
    start_at = Vec2(-0.9, -0.2)
    habits = Habits(
        start_aside=Vec(-0.33, 0.0, 0.2),
        end_aside=Vec(0.45, -0.33, 0.23),
        run_up=Vec(0.33, -0.13, -0.21),
        overrun=Vec(-0.24, 0.31, 0.21),
        depth=Vec(0.0, 0.0, 0.0),
        lookahead=Vec2(0.8, 0.74),
        fill=0.0,
        skim=0.01,
        load=0.81,
        relief=11.76,
        clearance=0.039,
        foresight=0.19,
        patience=Vec2(0.29, 0.27),
        cruise=2.2,
        astray=1.71,
        thrift=0.0,
    )
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 4_000_000, "evaluations": 8, "algo": site.IMITATOR},
        "ppo": {"steps": 6_000_000, "evaluations": 8, "algo": site.LEARNER},
    }
    rules = site.rules(start=fixed.start, reward=reward, succeeded=succeeded, reference=fixed.reference)

    mound_x: Place = -0.25
    mound_y: Place = -0.2
    mound_radius: Size = 0.32
    mound_height: Annotated[float, Field(ge=0.01, le=0.34)] = 0.24

    def features(self) -> np.ndarray:
        return self.mound_height * np.maximum(
            1 - self.distances(self.mound_x, self.mound_y, self.mound_radius, "mound"), 0
        )

    def haul(self) -> Haul:
        return Haul(Vec2(self.mound_x - self.mound_radius, self.mound_y), Vec2(1.2, self.mound_y))

    def margin_missed(self, scores: dict[str, dict[str, Any]]) -> list[str]:
        """Its margin is the volume in its rule of success."""
        return []
