"""Precision, recall and F: overall, by IoU threshold, by group of videos, by text height, and with transcripts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from textrbl_ds._util.arrays import Array, Flags, Ints, dense
from textrbl_ds._util.assignment import is_shared
from textrbl_ds.boxes import Boxes, is_blank
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.matching.hits import MIN_IOU, ROUNDING, Matching, most_hits
from textrbl_ds.eval.results import Counts, Part

HEIGHT_EDGES = (16, 32, 64)  # Raw pixels
_HEIGHT_NAMES = ("under 16 px", "16-32 px", "32-64 px", "64 px and over")
THRESHOLDS = np.arange(50, 100, 5) / 100


class Tally(NamedTuple):
    """Counts of some videos, which add to those of others."""

    videos: Ints  # [video, (first frames, all frames), (tp, fp, fn)]
    heights: Ints  # likewise; a hit or miss counts at its truth's height, and a false alarm at its own
    hits_by_iou: Ints
    reading: Ints  # tp, fp and fn with transcripts, and the predictions that have one
    dropped: int


def tally(matching: Matching, first: Ints, scale: int) -> Tally:
    """`first` is each video's first frame."""

    def count(boxes: Boxes, kinds: Ints) -> Ints:
        """`[video, height, (first frames, all frames), kind]`. Kinds are tp, fp, fn and not scored."""
        height = sum(boxes.bbox[:, 3] >= edge / scale for edge in HEIGHT_EDGES)
        keys = ((boxes.video * len(_HEIGHT_NAMES) + height) * 2 + (boxes.frame != first[boxes.video])) * 4 + kinds
        shape = len(first), len(_HEIGHT_NAMES), 2, 4
        return np.bincount(keys, minlength=int(np.prod(shape))).reshape(shape).cumsum(2)[..., :3]

    truth, false = matching.truth, matching.predicted[matching.false]
    counts = count(truth, np.where(truth.ignore, 3, 2 * matching.missed)) + count(false, np.ones_like(false.frame))
    return Tally(counts.sum(1), counts.sum(0), _hits_by_iou(matching), _reading(matching), int(matching.dropped.sum()))


def _hits_by_iou(matching: Matching) -> Ints:
    """What is dropped is decided once, at 0.5."""
    pairs, levels = matching.scored, THRESHOLDS + ROUNDING
    rows = np.flatnonzero(pairs.iou > levels[0])
    contested = is_shared(pairs.truth[rows]) | is_shared(pairs.predicted[rows])
    alone, rows = pairs.iou[rows[~contested]], rows[contested]
    # The contested pairs of every threshold are matched in one call, as if each threshold had boxes of its own.
    level, at = np.nonzero(pairs.iou[rows] > levels[:, None])
    truths, predictions = (dense(ends[rows])[at] + level * len(rows) for ends in (pairs.truth, pairs.predicted))
    pairs = replace(pairs[rows[at]], truth=truths, predicted=predictions)
    hits = np.array([np.count_nonzero(alone > threshold) for threshold in levels])
    return hits + np.bincount(level[most_hits(pairs, matching.protocol)], minlength=len(levels))


def _spellings(texts: Array, numbers: dict[str, int]) -> Ints:
    """A number for each transcript, whatever its case, width and spacing; 0 for none."""
    listed = texts.tolist()
    plain = {text: "".join(normalize("NFKC", text or "").casefold().split()) for text in set(listed)}
    known = {text: numbers.setdefault(spelling, len(numbers)) for text, spelling in plain.items()}
    return np.fromiter(map(known.__getitem__, listed), np.int64, len(listed))


def _reading(matching: Matching) -> Ints:
    """A hit needs the transcript too. A truth without one is left out, and so is the prediction that hit it."""
    if is_blank(matching.truth.text) or is_blank(matching.predicted.text):
        return np.zeros(4, dtype=np.int64)
    numbers = {"": 0}
    true, read = _spellings(matching.truth.text, numbers), _spellings(matching.predicted.text, numbers)
    asked: Flags = (true > 0) & ~matching.truth.ignore
    pairs = matching.scored
    pairs = pairs[(pairs.iou > MIN_IOU + ROUNDING) & asked[pairs.truth] & (true[pairs.truth] == read[pairs.predicted])]
    right = pairs.predicted[most_hits(pairs, matching.protocol)]
    false = ~matching.dropped
    false[matching.hits.predicted[~asked[matching.hits.truth]]] = false[right] = False
    return np.array([len(right), false.sum(), asked.sum() - len(right), np.count_nonzero(read)])


def _parts(names: Sequence[str], counts: Array) -> dict[str, Part]:
    return {name: Part(Counts.of(*first), Counts.of(*every)) for name, (first, every) in zip(names, counts.tolist())}


def breakdowns(total: Tally, truth: Truth) -> dict[str, dict[str, Part]]:
    tables = {}
    for kind, values in truth.groups.items():
        if any(values):
            labels = np.array([value or "unknown" for value in values])
            names = sorted(set(labels.tolist()))
            tables[kind] = _parts(names, np.array([total.videos[labels == name].sum(0) for name in names]))
    heights = _parts(_HEIGHT_NAMES, total.heights)
    tables["height"] = {name: part for name, part in heights.items() if part.all.f is not None}
    return tables | {"video": _parts(truth.videos, total.videos)}


def f_by_iou(total: Tally) -> dict[str, float | None]:
    tp, fp, fn = total.videos[:, 1].sum(0).tolist()
    return {
        f"{threshold:.2f}": Counts.of(hits, tp + fp - hits, tp + fn - hits).f
        for threshold, hits in zip(THRESHOLDS, total.hits_by_iou.tolist())
    }


def end_to_end(total: Tally) -> Counts | None:
    """None unless both sides have transcripts."""
    tp, fp, fn, transcribed = total.reading.tolist()
    return Counts.of(tp, fp, fn) if tp + fn and transcribed else None
