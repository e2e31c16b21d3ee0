"""The error that users can fix themselves."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. Commands print the message alone and exit with 2."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that is not one of `valid`, with the nearest that is."""
    valid = list(valid)
    nearest = get_close_matches(str(name).lower(), valid, n=1, cutoff=0.5)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from: {', '.join(valid)}"
    return InputError(f"unknown {kind} '{name}'; {hint}")


def need(module: str, extra: str, purpose: str) -> None:
    """Refuse to go on without the optional `module`."""
    if not find_spec(module):
        raise InputError(f'{purpose} needs {module}: in Skidpad\'s folder, run pip install ".[{extra}]"')
