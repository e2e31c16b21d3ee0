"""Nested mappings, and their dotted keys."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_nested else value
    return merged


def unflatten(values: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Dotted keys and their values, as a nested mapping."""
    nested: dict[str, Any] = {}
    for dotted, value in values:
        for key in reversed(dotted.split(".")):
            value = {key: value}
        nested = merge(nested, value)
    return nested


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(f"{prefix}{key}", value)]
