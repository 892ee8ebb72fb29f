"""Each neural detector's targets and decoding, in NumPy and apart from the network.

A detector is a module with `CHANNELS`, `targets(lines, random)` and `decode(maps)`. Maps are `[channel, row, column]`,
and all coordinates are in map pixels. It has one head that finds lines, such as `dbnet`, and one that finds words,
`dbnet-word`.
"""

from importlib import import_module
from types import ModuleType

from textrbl_ds.defaults import LINE

NEURAL_DETECTORS = ("psenet", "dbnet", "jiang")


def head_for(detector: str, level: str) -> str:
    return detector if level == LINE else f"{detector}-{level}"


def detector_of(head: str) -> str:
    return head.partition("-")[0]


def level_of(head: str) -> str:
    return head.partition("-")[2] or LINE


def module_of(head: str) -> ModuleType:
    return import_module(f"{__name__}.{detector_of(head)}")
