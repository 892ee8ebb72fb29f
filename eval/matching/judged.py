"""Which boxes are misses and false alarms, for pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textrbl_ds._util.arrays import Flags
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.keys import pack
from textrbl_ds.eval.matching.characters import match_characters
from textrbl_ds.eval.matching.hits import CLEVAL, Matching


@dataclass(frozen=True)
class Judged:
    """Both sides, `in_frame_order`, with a flag for each box."""

    truth: Boxes
    missed: Flags
    predicted: Boxes
    false: Flags

    @classmethod
    def of(cls, matching: Matching, protocol: str) -> "Judged":
        """Under `cleval` a truth is missed only if none of its characters is found."""
        verdicts = match_characters(matching) if protocol == CLEVAL else matching
        return cls(matching.truth, verdicts.missed, matching.predicted, verdicts.false)

    @classmethod
    def concat(cls, parts: Sequence["Judged"]) -> "Judged":
        """Of batches of videos, in their order."""
        truth, missed, predicted, false = zip(*((p.truth, p.missed, p.predicted, p.false) for p in parts))
        return cls(Boxes.concat(truth), np.concatenate(missed), Boxes.concat(predicted), np.concatenate(false))

    def on(self, video: int, frame: int) -> "Judged":
        """The boxes of one frame."""
        key = pack(video, frame)
        true, predicted = (
            slice(*np.searchsorted(side.frame_keys, [key, key + 1])) for side in (self.truth, self.predicted)
        )
        return Judged(self.truth[true], self.missed[true], self.predicted[predicted], self.false[predicted])
