"""The figures that are made of counts which add over videos, and so have intervals and a paired test."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from textrbl_ds._util.arrays import Array, Floats
from textrbl_ds.errors import one_of
from textrbl_ds.eval.results import ConfigScores, Interval, Part


def _share(part: Array, whole: Array) -> Floats:
    shares: Floats = np.maximum(part, 0) / np.where(whole > 0, whole, np.nan)
    return shares


def _detection_counts(totals: Array) -> tuple[Array, Array, Array, Array]:
    """From `Counts.counts`: the credit for precision, all that was predicted, the credit for recall, and all truth."""
    tp, fp, fn, *penalties = (totals[..., column] for column in range(totals.shape[-1]))
    splits, merges = penalties or (0, 0)
    return np.maximum(tp - merges, 0), tp + fp, np.maximum(tp - splits, 0), tp + fn


def _precision(totals: Array) -> Floats:
    return _share(*_detection_counts(totals)[:2])


def _recall(totals: Array) -> Floats:
    return _share(*_detection_counts(totals)[2:])


def _f(totals: Array) -> Floats:
    precise, predicted, recalled, true = _detection_counts(totals.astype(np.float64))
    f: Floats = 2 * precise * recalled / np.maximum(precise * true + recalled * predicted, 1)
    return f


def _ratio_of(part: int, whole: int) -> Callable[[Array], Floats]:
    """Of two of `Reading.counts`."""
    return lambda totals: _share(totals[..., part], totals[..., whole])


@dataclass(frozen=True)
class Figure:
    """One figure of a result, and how it follows from counts."""

    title: str
    part: str  # the field of `ConfigScores`, and of a breakdown's `Part`, that holds it and its counts
    field: str  # its name in there
    statistic: Callable[[Array], Floats]  # of `[..., count]`; NaN where there is nothing to count
    is_share: bool = True  # from 0 to 1, and higher is better; otherwise a rate of errors

    @property
    def path(self) -> str:
        """Its place in the JSON of a config's scores, such as `all.f`."""
        return f"{self.part}.{self.field}"

    @property
    def needs(self) -> str:
        """What it cannot be computed without, for messages."""
        reads = {"end_to_end": "transcripts on both sides", "reading": "matched boxes with transcripts on both sides"}
        return reads.get(self.part, "boxes") + (", and true IDs" if self.field == "track_accuracy" else "")

    def of(self, scores: ConfigScores | Part) -> float | None:
        """Its value in a config's scores, or in a row of a breakdown."""
        return getattr(getattr(scores, self.part), self.field, None)

    def interval_in(self, scores: ConfigScores | Part) -> Interval | None:
        """Its 95% interval there."""
        return getattr(getattr(scores, self.part), f"{self.field}_interval", None)

    def mean(self, totals: Array) -> Floats:
        """Over the configs of `[..., config, count]`."""
        mean: Floats = self.statistic(totals).mean(-1)
        return mean


FIGURES = {
    "f": Figure("All frames F", "all", "f", _f),
    "precision": Figure("All frames P", "all", "precision", _precision),
    "recall": Figure("All frames R", "all", "recall", _recall),
    "first-f": Figure("First frame F", "first", "f", _f),
    "end-to-end": Figure("End-to-end F", "end_to_end", "f", _f),
    "accuracy": Figure("Reading accuracy", "reading", "accuracy", _ratio_of(1, 0)),
    "cer": Figure("Character error rate", "reading", "cer", _ratio_of(3, 2), is_share=False),
    "track-accuracy": Figure("Reading accuracy by track", "reading", "track_accuracy", _ratio_of(5, 4)),
}


def figure_named(name: str, others: Collection[str] = ()) -> Figure:
    """One of `FIGURES`, by its name there or by its place in the JSON. An error offers `others` too.

    >>> figure_named("reading.cer") is figure_named("CER"), figure_named("end_to_end").title
    (True, 'End-to-end F')
    """
    by_path = {figure.path: figure for figure in FIGURES.values()}
    return by_path.get(name) or FIGURES[one_of("figure", name.strip().lower().replace("_", "-"), [*FIGURES, *others])]
