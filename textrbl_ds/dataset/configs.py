"""Configs as data. What the names mean, and how the frames are made, is in `builder.degradations`."""

import re
from collections.abc import Sequence
from math import prod

import msgspec

from textrbl_ds.geometry import Size

PAPER_LOW_RESOLUTION = "lr4x"
_TERM = r"(?:raw|blur|[a-z]+[0-9]+(?:\.[0-9]+)?[a-z]*)"
# What tells a config from other keys of a prediction file, where no dataset is at hand.
CONFIG_NAME = re.compile(rf"{_TERM}(?:\+{_TERM})*", re.IGNORECASE)


class Step(msgspec.Struct, frozen=True):
    """One degradation, such as `shake` with a dose of 8."""

    kind: str
    dose: float


class Config(msgspec.Struct, frozen=True):
    """One version of every frame: a name, and the steps that make it of Raw."""

    name: str
    degradations: tuple[Step, ...] = ()
    scale: int = 1  # how many times smaller than Raw
    smeared: bool = False  # its boxes have a `smear`

    def size_of(self, raw_size: Size) -> Size:
        """The size of its frames, for footage of `raw_size`."""
        return raw_size[0] // self.scale, raw_size[1] // self.scale


def config_names_in(text: str) -> list[str]:
    """The names in an option such as `raw, blur`."""
    return text.replace(",", " ").split()


def example_config(names: Sequence[str]) -> str:
    """The one of a dataset's configs that its examples load: the first after Raw, if it has one."""
    return names[1] if len(names) > 1 else names[0]


def stated_scale(name: str) -> int | None:
    """The scale that a config's name states, for truth that is only a label file; None if it is no config's name.

    >>> stated_scale("blur+lr4x"), stated_scale("noise5"), stated_scale("lr4")
    (4, 1, None)
    """
    factors = re.findall(r"(?:^|\+)lr([1-9][0-9]?)x(?=\+|$)", name)
    plain = CONFIG_NAME.fullmatch(name) and len(factors) == len(re.findall(r"(?:^|\+)lr", name))
    return prod(map(int, factors)) if plain else None
