"""How labelled words stand to each other: the lines that they make, and the gaps between them.

Each quad starts at its word's top left corner.
"""

import numpy as np

from textrbl_ds._util.arrays import Flags, Floats
from textrbl_ds.baselines.detectors.heads.joining import join
from textrbl_ds.baselines.detectors.heads.shapes import Lines

MAX_SPACE = 1.2  # between two words of a line, in their heights
GAP_REACH = 0.7  # beyond each end of a word, in its heights


def gaps_between(quads: Floats, shape: tuple[int, int]) -> Flags:
    """The pixels of a map that are at or just beyond the ends of two words."""
    corners, reached = quads.reshape(-1, 4, 2), np.zeros(shape, np.uint8)
    along = corners[:, 1] - corners[:, 0]
    heights, lengths = (np.linalg.norm(side, axis=1, keepdims=True) for side in (corners[:, 3] - corners[:, 0], along))
    reach = GAP_REACH * heights * along / np.maximum(lengths, 1e-6)
    for word in Lines.of((corners + reach[:, None] * [[-1], [1], [1], [-1]]).reshape(-1, 8), shape).lines:
        reached[word.window] += word.depth > word.inset(0.8)
    return reached > 1


def lines_of(quads: Floats, ignore: Flags) -> tuple[Floats, Flags]:
    """The lines that words make, and which to ignore: those with an ignored word."""
    lines, members = join(quads, MAX_SPACE)
    return lines, np.array([ignore[rows].any() for rows in members], bool)
