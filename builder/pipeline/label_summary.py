"""What `stats` and the card say of a dataset's scored boxes: who made them, and how smeared they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textrbl_ds._util.arrays import Floats
from textrbl_ds.dataset.label_files import StoredLabels

SLIGHT_SMEAR = 2.0  # Raw pixels; under it, text looks as it does in Raw


@dataclass(frozen=True)
class SmearSummary:
    """In Raw pixels."""

    boxes: int  # those whose smear is known
    p10: float
    median: float
    p90: float
    slight_share: float  # of the boxes, under `SLIGHT_SMEAR`

    @classmethod
    def of(cls, smear: Floats) -> "SmearSummary | None":
        if not len(known := smear[~np.isnan(smear)]):
            return None
        low, median, high = np.percentile(known, (10, 50, 90)).round(1).tolist()
        return cls(len(known), low, median, high, float((known < SLIGHT_SMEAR).mean()))

    def cells(self) -> list[str]:
        """Under `SMEAR_HEADINGS`."""
        return [f"{self.p10:.1f}", f"{self.median:.1f}", f"{self.p90:.1f}", f"{self.slight_share:.0%}"]


SMEAR_HEADINGS = ("Smear (px)", "10th percentile", "Median", "90th percentile", f"Under {SLIGHT_SMEAR:g} px")


@dataclass(frozen=True)
class LabelSummary:
    """Of the scored boxes of one or more label files."""

    model_labelled: float | None  # the share that a model made and nobody accepted; None without scored boxes
    smear: dict[str, SmearSummary]  # by config

    @classmethod
    def of(cls, parts: Sequence[StoredLabels]) -> "LabelSummary":
        labels = StoredLabels.concat(parts, list(dict.fromkeys(name for part in parts for name in part.smears)))
        scored = labels.boxes.scored
        smears = {name: SmearSummary.of(smear[scored]) for name, smear in labels.smears.items()}
        return cls(labels.boxes.model_share(), {name: summary for name, summary in smears.items() if summary})
