"""Precision, recall and F: overall, by IoU threshold, by group of videos, by text height, and with transcripts."""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from textrbl_ds.arrays import Array, Flags, Ints
from textrbl_ds.boxes import Boxes, is_blank
from textrbl_ds.eval.assignment import is_shared
from textrbl_ds.eval.matching import MIN_IOU, ROUNDING, Matching, most_hits
from textrbl_ds.eval.results import Counts, Part
from textrbl_ds.eval.truth import Truth

HEIGHT_EDGES = (16, 32, 64)  # Raw pixels
_HEIGHT_NAMES = ("under 16 px", "16-32 px", "32-64 px", "64 px and over")


class Tally:
    """A matching's hits, false alarms and misses, ready to be counted by any key."""

    def __init__(self, matching: Matching, first: Ints) -> None:
        self._kinds: list[tuple[Boxes, Ints, Ints]] = []
        truth, predicted = matching.truth, matching.predicted
        for boxes, mask in ((truth, matching.found), (predicted, matching.false), (truth, matching.missed)):
            rows = np.flatnonzero(mask)
            self._kinds.append((boxes, rows, rows[boxes.frame[rows] == first[boxes.video[rows]]]))
        self.videos = self._count([boxes.video for boxes, _, _ in self._kinds], len(first))

    def _count(self, keys: Sequence[Ints], size: int) -> Ints:
        """`[key, (first frames, all frames), (tp, fp, fn)]`."""
        counts = [
            [np.bincount(key[rows], minlength=size) for rows in (first, every)]
            for key, (_, every, first) in zip(keys, self._kinds)
        ]
        return np.array(counts).transpose(2, 1, 0)

    def heights(self, scale: int) -> Ints:
        """A hit or miss counts at its truth's height, and a false alarm at its own."""
        truth, predicted = (
            np.searchsorted(np.array(HEIGHT_EDGES) / scale, boxes.bbox[:, 3], "right")
            for boxes, _, _ in self._kinds[:2]
        )
        return self._count([truth, predicted, truth], len(_HEIGHT_NAMES))


def _parts(names: Sequence[str], counts: Array) -> dict[str, Part]:
    return {name: Part(Counts.of(*first), Counts.of(*every)) for name, (first, every) in zip(names, counts.tolist())}


def breakdowns(tally: Tally, truth: Truth, scale: int) -> dict[str, dict[str, Part]]:
    tables = {}
    for kind, values in truth.groups.items():
        if any(values):
            labels = np.array([value or "unknown" for value in values])
            names = sorted(set(labels.tolist()))
            tables[kind] = _parts(names, np.array([tally.videos[labels == name].sum(0) for name in names]))
    heights = _parts(_HEIGHT_NAMES, tally.heights(scale))
    tables["height"] = {name: part for name, part in heights.items() if part.all.f is not None}
    return tables | {"video": _parts(truth.videos, tally.videos)}


def f_by_iou(matching: Matching) -> dict[str, float | None]:
    """What is dropped is decided once, at 0.5."""
    pairs = matching.scored[matching.scored.iou > MIN_IOU + ROUNDING]
    contested = is_shared(pairs.truth) | is_shared(pairs.predicted)
    alone, pairs = pairs.iou[~contested], pairs[contested]
    truths, predictions = int((~matching.truth.ignore).sum()), int((~matching.dropped).sum())
    scores = {}
    for percent in range(50, 100, 5):
        threshold = percent / 100 + ROUNDING
        pairs = pairs[pairs.iou > threshold]
        hits = np.count_nonzero(alone > threshold) + np.count_nonzero(most_hits(pairs, matching.protocol))
        scores[f"{percent / 100:.2f}"] = Counts.of(int(hits), predictions - int(hits), truths - int(hits)).f
    return scores


def _spellings(texts: Array, numbers: dict[str, int]) -> Ints:
    """A number for each transcript, whatever its case, width and spacing; 0 for none."""
    listed = texts.tolist()
    plain = {text: "".join(normalize("NFKC", text or "").casefold().split()) for text in set(listed)}
    known = {text: numbers.setdefault(spelling, len(numbers)) for text, spelling in plain.items()}
    return np.fromiter(map(known.__getitem__, listed), np.int64, len(listed))


def end_to_end(matching: Matching) -> Counts | None:
    """A hit needs the transcript too. A truth without one is left out, and so is the prediction that hit it."""
    if is_blank(matching.truth.text) or is_blank(matching.predicted.text):
        return None
    numbers = {"": 0}
    said, read = _spellings(matching.truth.text, numbers), _spellings(matching.predicted.text, numbers)
    asked: Flags = (said > 0) & ~matching.truth.ignore
    if not asked.any() or not read.any():
        return None
    pairs = matching.scored
    pairs = pairs[(pairs.iou > MIN_IOU + ROUNDING) & asked[pairs.truth] & (said[pairs.truth] == read[pairs.predicted])]
    right = pairs.predicted[most_hits(pairs, matching.protocol)]
    false = ~matching.dropped
    false[matching.hits.predicted[~asked[matching.hits.truth]]] = false[right] = False
    return Counts.of(len(right), int(false.sum()), int(asked.sum()) - len(right))
