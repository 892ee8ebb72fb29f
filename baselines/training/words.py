"""How labelled words stand to each other: the lines that they make, and the gaps between them.

Each quad starts at its word's top left corner.
"""

import cv2
import numpy as np

from textrbl_ds._util.arrays import Flags, Floats
from textrbl_ds.baselines.detectors.heads.shapes import Lines

MAX_GAP = 1.2  # between neighbours, in heights of the taller
MAX_OFFSET = 0.4  # of a word's middle from its neighbour's axis, in the same
MAX_HEIGHT_RATIO = 1.7
GAP_REACH = 0.7  # beyond each end of a word, in its heights


def _neighbours(quads: Floats) -> Flags:
    """Which words follow each other in a line."""
    corners = quads.reshape(-1, 4, 2)
    along = (corners[:, 1] + corners[:, 2] - corners[:, 0] - corners[:, 3]) / 2
    lengths = np.maximum(np.linalg.norm(along, axis=1), 1e-6)
    heights = np.linalg.norm(corners[:, 2] + corners[:, 3] - corners[:, 0] - corners[:, 1], axis=1) / 2
    axes, between = along / lengths[:, None], corners.mean(1)[None] - corners.mean(1)[:, None]
    gaps = abs((between * axes[:, None]).sum(2)) - np.add.outer(lengths, lengths) / 2
    offsets = abs(between[..., 0] * axes[:, None, 1] - between[..., 1] * axes[:, None, 0])
    taller, lower = np.maximum.outer(heights, heights), np.minimum.outer(heights, heights)
    near: Flags = (gaps < MAX_GAP * taller) & (offsets < MAX_OFFSET * taller) & (taller < MAX_HEIGHT_RATIO * lower)
    return near | near.T


def gaps_between(quads: Floats, shape: tuple[int, int]) -> Flags:
    """The pixels of a map that are at or just beyond the ends of two words."""
    corners, reached = quads.reshape(-1, 4, 2), np.zeros(shape, np.uint8)
    along = corners[:, 1] - corners[:, 0]
    heights, lengths = (np.linalg.norm(side, axis=1, keepdims=True) for side in (corners[:, 3] - corners[:, 0], along))
    reach = GAP_REACH * heights * along / np.maximum(lengths, 1e-6)
    for word in Lines.of((corners + reach[:, None] * [[-1], [1], [1], [-1]]).reshape(-1, 8), shape).lines:
        reached[word.window] += word.depth > word.inset(0.8)
    return reached > 1


def _outline(words: Floats) -> Floats:
    """A lone word's quad, or else the smallest rectangle around all."""
    if len(words) == 1:
        return words.ravel()
    return cv2.boxPoints(cv2.minAreaRect(words.reshape(-1, 2).astype(np.float32))).astype(float).ravel()


def lines_of(quads: Floats, ignore: Flags) -> tuple[Floats, Flags]:
    """The lines that words make, and which to ignore: those with an ignored word.

    >>> words = np.array([[0, 0, 30, 0, 30, 10, 0, 10], [35, 0, 60, 0, 60, 10, 35, 10], [0, 12, 30, 12, 30, 22, 0, 22]])
    >>> lines, ignored = lines_of(words, np.array([False, False, True]))
    >>> np.ptp(lines[:, ::2], axis=1).round().tolist(), ignored.tolist()
    ([60.0, 30.0], [False, True])
    """
    line = np.arange(len(quads))
    for first, second in np.argwhere(_neighbours(quads)):
        line[line == line[second]] = line[first]
    members = [line == number for number in np.unique(line)]
    outlines = [_outline(quads[own]) for own in members]
    return np.array(outlines, float).reshape(-1, 8), np.array([ignore[own].any() for own in members], bool)
