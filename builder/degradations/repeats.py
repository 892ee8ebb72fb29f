"""Repeated frames, as conversion to a higher frame rate leaves them. The scene moved on while they stood still."""

from collections.abc import Iterator

import numpy as np

from textrbl_ds._util.arrays import Flags, Floats
from textrbl_ds.builder.degradations.base import Picture, windows

MAX_REPEATS = 3  # in a row; a longer run is a scene that is still
MAX_CHANGE = 0.1  # of that of the frames just before and after the run


def find_repeats(changes: Floats) -> Flags:
    """The frames in short runs that hardly change, between two frames that do.

    `changes` says how much each frame differs from the one before it, in any measure; NaN where there is none.

    >>> find_repeats(np.array([5, 0, 0.1, 6, 5])).tolist()
    [False, True, True, False, False]
    """
    repeats, within = np.zeros(len(changes), dtype=bool), changes[1:]
    for run in range(1, min(MAX_REPEATS, len(changes) - 2) + 1):
        within = np.maximum(within[:-1], changes[run:-1])
        befores = np.flatnonzero(within < MAX_CHANGE * np.minimum(changes[: -run - 1], changes[run + 1 :]))
        repeats[befores[:, None] + np.arange(1, run + 1)] = True
    return repeats


def without_repeats(pictures: Iterator[Picture], repeats: dict[int, list[Picture]]) -> Iterator[Picture]:
    """The others go into `repeats`, under the number of the frame that they repeat."""
    shown = 0
    for window, centre in windows(pictures, MAX_REPEATS):
        changes = np.array([np.nan if picture.index == picture.shot else picture.change for picture in window])
        if find_repeats(changes)[centre]:
            repeats.setdefault(shown, []).append(window[centre])
        else:
            shown = window[centre].index
            yield window[centre]
