"""The one error that bad input raises."""

from collections.abc import Collection
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the record and the mend."""


def did_you_mean(name: str, names: Collection[str], likeness: float = 0.6) -> str:
    """A sentence, with a leading space, that offers the nearest of `names`; empty if none is near."""
    near = get_close_matches(name, list(names), n=1, cutoff=likeness)
    return f" Did you mean {near[0]!r}?" if near else ""


def one_of(kind: str, name: str, names: Collection[str]) -> str:
    """`name`, if it is among `names`."""
    if name not in names:
        raise InputError(f"There is no {kind} {name!r}.{did_you_mean(name, names)} Choose from: {', '.join(names)}.")
    return name


def within(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} is {value}; it must be from {low} to {high}.")
