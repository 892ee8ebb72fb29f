"""After Jiang et al.: the text, its central region, and the distance from that to the full outline."""

import numpy as np
from numpy.random import Generator

from textrbl_ds._util.arrays import Float32s
from textrbl_ds.baselines.detectors.heads.shapes import Lines, components, regions, sigmoid
from textrbl_ds.spotting.detection import Detections

CHANNELS = 3
RATIOS = (0.4, 0.7)
MIN_SCORE = 0.78


def targets(lines: Lines, random: Generator) -> Float32s:
    """The distance is its logarithm, so that small and large text count alike."""
    ratio = random.uniform(*RATIOS)
    distance = np.zeros(lines.shape, np.float32)
    for line in lines.lines:
        distance[line.window][line.depth > line.inset(ratio)] = np.log(line.inset(ratio))
    return np.stack([lines.shrunk(1.0), lines.shrunk(ratio), distance])


def decode(maps: Float32s) -> Detections:
    """One step: each corner moves along its bisector by d / sin(45 degrees), which moves each side out by d."""
    probability = sigmoid(maps[1])
    scored = ((region, region.mean(probability)) for region in regions(components((maps[0] > 0) & (maps[1] > 0))))
    return Detections.of(
        [(region.quad(np.exp(min(region.mean(maps[2]), 6))), score) for region, score in scored if score >= MIN_SCORE]
    )
