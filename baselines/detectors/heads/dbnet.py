"""DBNet (Liao et al.): a probability map of the shrunk text and a threshold map along its border."""

import numpy as np
from numpy.random import Generator

from textrbl_ds._util.arrays import Float32s
from textrbl_ds.baselines.detectors.heads.shapes import Lines, components, regions, sigmoid
from textrbl_ds.spotting.detection import Detections

CHANNELS = 2
RATIO = 0.4
BINARY = 0.3
MIN_SCORE = 0.57


def targets(lines: Lines, random: Generator) -> Float32s:
    """The shrunk text; the threshold, from 0.7 on the border to 0.3 away from it; and where that is learnt."""
    nearness, border = np.zeros((2, *lines.shape), np.float32)
    for line in lines.lines:
        reach = line.inset(RATIO)
        np.maximum(nearness[line.window], 1 - abs(line.depth) / reach, out=nearness[line.window])
        border[line.window][line.depth > -reach] = 1
    return np.stack([lines.shrunk(RATIO), 0.3 + 0.4 * nearness, border])


def growth(length: float, width: float, ratio: float = RATIO) -> float:
    """The distance that exactly undoes shrinking, for a kernel of this size.

    It is the positive root of (8 - 4c) d^2 + 2 (1 - c)(W + H) d - c W H = 0, with c = 1 - ratio^2.

    >>> round(growth(86, 6), 6)
    7.0
    """
    c = 1 - ratio**2
    a, b = 8 - 4 * c, 2 * (1 - c) * (length + width)
    return float((np.sqrt(b * b + 4 * a * c * length * width) - b) / (2 * a))


def decode(maps: Float32s) -> Detections:
    """Each region of the shrunk text, grown back."""
    probability = sigmoid(maps[0])
    scored = ((region, region.mean(probability)) for region in regions(components(probability > BINARY)))
    return Detections.of(
        [(region.quad(growth(region.length, region.width)), score) for region, score in scored if score >= MIN_SCORE]
    )
