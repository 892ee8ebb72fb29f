"""What a detector is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from textrbl_ds._util.arrays import Floats, Ints
from textrbl_ds.video.frames import Frame


@dataclass(frozen=True)
class Detections:
    """The text of one frame, one row a line or word."""

    quads: Floats  # 8 numbers a row
    scores: Floats
    texts: Sequence[str | None] | None = None  # from a detector that also reads
    ids: Ints | None = None  # from one that also tracks

    @classmethod
    def of(cls, found: list[tuple[Floats, float]]) -> "Detections":
        """From a quad and a score each."""
        return cls(np.array([quad for quad, _ in found]).reshape(-1, 8), np.array([score for _, score in found]))

    def __len__(self) -> int:
        return len(self.scores)

    def text(self, row: int) -> str | None:
        return None if self.texts is None else self.texts[row]

    def scaled(self, factors: Floats) -> "Detections":
        """With every corner times `factors`, which are for x and y."""
        return replace(self, quads=self.quads * np.tile(factors, 4))


Detector = Callable[[Frame], Detections]
