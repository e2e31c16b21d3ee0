"""Fill a shallow crater from the pile of soil that was dug out of it."""

import math
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from skidpad.common.errors import InputError
from skidpad.common.files import read_json
from skidpad.engine.geometry import Vec, Vec2, unit
from skidpad.engine.kernel import kernel
from skidpad.tasks.landscaping import fixed, site
from skidpad.tasks.landscaping.fixed import CELL_AREA, FixedTask, Place, Size
from skidpad.tasks.landscaping.grading import BED_HEIGHT
from skidpad.tasks.landscaping.operator import Habits, Haul
from skidpad.tasks.landscaping.site import Params, State

MANIFEST = Path(__file__).with_name("crater_manifest.json")


@kernel
def succeeded(p: Params, s: State) -> bool:
    return site.beats_idle(p, s) and s.feed.streak >= site.HELD_FRAMES


class Crater(FixedTask):
    id = "terrain_landscaping_crater"
    parts = ("crater_", "pile_", "soil_friction")
    start_at = Vec2(-0.9, 0.0)
    habits = Habits(
        start_aside=Vec(0.37, -0.03, -0.53),
        end_aside=Vec(-0.13, 0.1, -0.08),
        run_up=Vec(-0.31, 0.02, -0.41),
        overrun=Vec(-0.29, -0.29, 0.27),
        depth=Vec(0.0, 0.0, 0.0),
        lookahead=Vec2(0.53, 0.31),
        fill=0.0,
        skim=0.0,
        load=0.58,
        relief=1.81,
        clearance=0.049,
        foresight=0.042,
        patience=Vec2(0.34, 0.05),
        cruise=1.7,
        astray=1.62,
        thrift=0.0,
    )
    training: ClassVar[dict[str, Any]] = {
        "dagger": {"steps": 2_000_000, "evaluations": 8, "algo": site.IMITATOR},
        "ppo": {"steps": 6_000_000, "evaluations": 8, "algo": site.LEARNER},
    }
    rules = site.rules(start=fixed.start, succeeded=succeeded, reference=fixed.reference)

    crater_x: Place = 0.45
    crater_y: Place = 0.2
    crater_radius: Size = 0.36
    crater_depth: Annotated[float, Field(ge=0.01, le=BED_HEIGHT)] = 0.11
    pile_x: Place = -0.25
    pile_y: Place = -0.2
    pile_radius: Size = 0.32
    pile_height: Annotated[float, Field(gt=0, le=1)] = 0.28  # of the cone that the soil fills from the bottom

    def features(self) -> np.ndarray:
        from_crater = self.distances(self.crater_x, self.crater_y, self.crater_radius, "crater")
        from_pile = self.distances(self.pile_x, self.pile_y, self.pile_radius, "pile")
        if (
            math.hypot(self.crater_x - self.pile_x, self.crater_y - self.pile_y)
            < self.crater_radius + self.pile_radius + 0.055
        ):
            raise InputError("the crater and the pile overlap, or are within 0.055 m of it")
        bowl, cone = (
            self.crater_depth * np.maximum(1 - from_crater**2, 0),
            self.pile_height * np.maximum(1 - from_pile, 0),
        )
        if cone.sum() < bowl.sum():
            dug, room = (each.sum() * CELL_AREA for each in (bowl, cone))
            raise InputError(f"the pile holds {room:.4f} m^3, and the crater gives {dug:.4f}")
        levels = np.unique(cone)
        top = np.interp(bowl.sum(), [np.minimum(cone, level).sum() for level in levels], levels)
        return np.minimum(cone, top) - bowl

    def haul(self) -> Haul:
        pile, crater = Vec2(self.pile_x, self.pile_y), Vec2(self.crater_x, self.crater_y)
        return Haul(pile - unit(crater - pile) * self.pile_radius, crater)

    @model_validator(mode="after")
    def _reproduces_its_manifest(self) -> Self:
        usual = all(value == Crater.model_fields[name].default for name, value in self if name.startswith(self.parts))
        if usual and not self.randomise.friction and self.manifest() != read_json(MANIFEST):
            raise RuntimeError(f"the crater's defaults no longer give the layout in {MANIFEST}")
        return self
