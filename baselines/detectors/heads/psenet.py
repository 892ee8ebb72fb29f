"""PSENet (Wang et al.): the text and six ever smaller kernels, grown back breadth first."""

import numpy as np
from numpy.random import Generator

from textrbl_ds._util.arrays import Array, Float32s
from textrbl_ds._util.jit import kernel
from textrbl_ds.baselines.detectors.heads.shapes import MIN_AREA, Lines, components, regions, sigmoid
from textrbl_ds.spotting.detection import Detections

RATIOS = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4)
CHANNELS = len(RATIOS)
MIN_SCORE = 0.84


def targets(lines: Lines, random: Generator) -> Float32s:
    return np.stack([lines.shrunk(ratio) for ratio in RATIOS])


@kernel
def _expand(labels: Array, masks: Array) -> None:
    """Grow `labels` through each of `masks`, last to first. The first label to reach a pixel keeps it."""
    height, width = labels.shape
    queue, end = np.empty(labels.size, np.int32), 0
    for at in range(labels.size):
        if labels[at // width, at % width]:
            queue[end], end = at, end + 1
    for level in range(len(masks) - 1, -1, -1):
        head = 0
        while head < end:
            y, x = queue[head] // width, queue[head] % width
            head += 1
            for i, j in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if 0 <= i < height and 0 <= j < width and masks[level, i, j] and not labels[i, j]:
                    labels[i, j] = labels[y, x]
                    queue[end], end = i * width + j, end + 1


def decode(maps: Float32s) -> Detections:
    masks = np.ascontiguousarray((maps > 0) & (maps[0] > 0))
    labels = components(masks[-1])
    labels[(np.bincount(labels.ravel()) < MIN_AREA)[labels]] = 0
    _expand(labels, masks[:-1])
    probability = sigmoid(maps[0])
    scored = ((region, region.mean(probability)) for region in regions(labels))
    return Detections.of([(region.quad(), score) for region, score in scored if score >= MIN_SCORE])
