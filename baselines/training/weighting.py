"""How much each pixel of a crop counts in the loss."""

import numpy as np

from textrbl_ds._util.arrays import Flags, Float32s, Floats
from textrbl_ds.baselines.detectors.heads import dbnet
from textrbl_ds.baselines.detectors.heads.shapes import Lines
from textrbl_ds.baselines.training.words import gaps_between
from textrbl_ds.defaults import LINE, WORD

# Area over perimeter, in map pixels, of usual text. Larger text counts less a pixel, since a score counts each once.
USUAL_THICKNESS = {LINE: 13.0, WORD: 4.0}
GAP_WEIGHT = 5  # the pixels between two words are few, and decide whether both are found


def pixel_weights(scored: Lines, quads: Floats, ignore: Flags, level: str) -> Float32s:
    """`[row, column]`: 0 on ignored text, and 1 on the background and on small text.

    Args:
        scored: Those of `quads` that are not ignored.
        quads: All the text, in map pixels.
        ignore: One flag a quad.
        level: Whether the quads hold lines or words.
    """
    weights = np.ones(scored.shape, np.float32)
    for line in sorted(scored.lines, key=lambda line: -line.thickness):
        weights[line.window][line.depth > -line.thickness] = min(1, USUAL_THICKNESS[level] / line.thickness) ** 1.5
    weights[Lines.of(quads[ignore], scored.shape).shrunk(1.0) > scored.shrunk(1.0)] = 0
    if level == WORD:
        weights[gaps_between(quads, scored.shape) & (scored.shrunk(dbnet.RATIO) == 0)] *= GAP_WEIGHT
    return weights
