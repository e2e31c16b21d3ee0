"""What a sweep searches, in Hydra's grammar: `32,64`, `range(1,5)`, `interval(0,1)` or `tag(log,interval(1e-4,1))`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, RangeSweep, Transformer
from hydra.errors import HydraException

from skidpad.common.errors import InputError


class Dimension(NamedTuple):
    values: list[Any]  # the choices, or the two ends
    kind: str = "choice"  # or "float", or "int"
    log: bool = False
    step: int = 1

    def holds(self, value: Any) -> bool:
        if self.kind == "choice" or value is None:
            return value in self.values
        low, high = self.values
        return low <= value <= high and (self.kind == "float" or (value - low) % self.step == 0)

    def distribution(self) -> Any:
        from optuna import distributions

        if self.kind == "choice":
            return distributions.CategoricalDistribution(self.values)
        low, high = self.values
        if self.kind == "int":
            return distributions.IntDistribution(low, high, log=self.log, step=self.step)
        return distributions.FloatDistribution(low, high, log=self.log)


def is_search(text: str) -> bool:
    try:
        return OverridesParser.create().parse_override(f"key={text}").is_sweep_override()
    except HydraException:
        return text.startswith(("tag(", "interval(", "range(", "choice("))  # so that the mistake is named


def parse_space(space: Mapping[str, str | list[Any]]) -> dict[str, Dimension]:
    dimensions = {key: Dimension(each) if isinstance(each, list) else _parse(key, each) for key, each in space.items()}
    for key, (values, kind, log, _) in dimensions.items():
        if len(values) < 2 or not all(isinstance(value, str | float | int | None) for value in values):
            raise InputError(f"{key}: a search needs at least two plain values")
        if kind != "choice" and not (0 if log else -float("inf")) < values[0] < values[1] < float("inf"):
            raise InputError(f"{key}: its ends must be finite and rising{', and above zero' if log else ''}")
    return dimensions


def _parse(key: str, text: str) -> Dimension:
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException:
        override = None
    if not override or not override.is_sweep_override():
        raise InputError(f"{key}: '{text}' is no search; write 32,64 or range(1,5) or tag(log,interval(1e-4,1e-2))")
    sweep = override.value()
    if isinstance(sweep, IntervalSweep):
        return Dimension(
            [sweep.start, sweep.end], "int" if isinstance(sweep.start, int) else "float", "log" in sweep.tags
        )
    if isinstance(sweep, RangeSweep):
        span: Any = sweep.range()
        if not isinstance(span, range) or not span:
            raise InputError(f"{key}: a range runs over whole numbers, and must hold some; for others use interval")
        return Dimension([span[0], span[-1]], "int", step=span.step)
    return Dimension(list(override.sweep_iterator(Transformer.encode)))
