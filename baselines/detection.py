"""What a detector is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from textrbl_ds.arrays import Floats
from textrbl_ds.frames import Frame


class Detections(NamedTuple):
    quads: Floats  # one row of 8 numbers a text line
    scores: Floats

    @classmethod
    def of(cls, found: list[tuple[Floats, float]]) -> "Detections":
        return cls(np.array([quad for quad, _ in found]).reshape(-1, 8), np.array([score for _, score in found]))


Detector = Callable[[Frame], Detections]
