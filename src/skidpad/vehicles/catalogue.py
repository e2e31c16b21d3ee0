"""Every preset's figures, each with its source."""

from typing import Any, NamedTuple

from skidpad.engine.trees import leaf_names, leaves
from skidpad.vehicles import car, dozer, legged_presets, multirotor, rover_presets, spacecraft_presets, wing
from skidpad.vehicles.presets import Sources

ESTIMATED = "estimated"


class Robot(NamedTuple):
    family: str
    figures: dict[str, dict[str, Any]]  # each has a `value` and a `source`


def catalogue() -> dict[str, Robot]:
    craft = {name: spacecraft_presets.figures(each) for name, each in spacecraft_presets.CRAFT.items()}
    legs = _figures(legged_presets.QUADRUPEDS) | {"cassie": legged_presets.CASSIE}
    legs |= {name: {"either": list(both)} for name, both in legged_presets.EITHER.items()}
    families: dict[str, tuple[dict[str, Any], Sources]] = {
        "car": (car.FIGURES, car.SOURCES),
        "rotorcraft": (_figures(multirotor.AIRFRAMES), multirotor.SOURCES),
        "wing": (_figures(wing.WINGS), wing.SOURCES),
        "rover": (_figures(rover_presets.ROVERS), rover_presets.SOURCES),
        "legged": (legs, legged_presets.SOURCES),
        "dozer": (dozer.FIGURES, dozer.SOURCES),
        "spacecraft": (craft, spacecraft_presets.SOURCES),
    }
    return {
        name: Robot(
            family, {key: {"value": value, "source": _source(key, sources[name])} for key, value in own.items()}
        )
        for family, (presets, sources) in families.items()
        for name, own in presets.items()
    }


def _figures(presets: dict[str, Any]) -> dict[str, Any]:
    return {name: dict(zip(leaf_names(type(tree)), leaves(tree), strict=True)) for name, tree in presets.items()}


def _source(figure: str, sources: dict[str, str]) -> str:
    return next((source for source, named in sources.items() if {figure, "*"} & set(named.split())), ESTIMATED)
