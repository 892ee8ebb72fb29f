"""Each neural detector's targets and decoding, in NumPy and apart from the network.

A head is a module with `CHANNELS`, `targets(lines, random)` and `decode(maps)`. Maps are `[channel, row, column]`, and
all coordinates are in map pixels.
"""

from importlib import import_module
from types import ModuleType

HEADS = ("psenet", "dbnet", "jiang")


def head_named(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
