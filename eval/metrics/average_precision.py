"""COCO's average precision, with no cap on detections and ignored boxes as `iscrowd`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Array, Floats, Ints, run_starts
from textrbl_ds._util.assignment import first_fit, is_shared
from textrbl_ds.boxes.keys import minor, pack
from textrbl_ds.eval.matching.hits import Matching
from textrbl_ds.eval.matching.overlaps import Overlaps

THRESHOLDS = np.linspace(0.5, 0.95, 10)
_CROWDED = 16  # truths that a contested prediction could hit, on average
RECALLS = np.linspace(0, 1, 101)


class Verdicts(NamedTuple):
    """For the predictions of some videos, best first: whether each hits and counts. Bit k is for threshold k."""

    scores: Floats
    hit: Array
    counted: Array  # a hit, or not inside an ignored box
    truths: int


def _reached(shares: Floats) -> Array:
    """The bits of the thresholds that each share reaches."""
    bits = np.zeros(len(shares), dtype=np.uint16)
    for threshold in THRESHOLDS[::-1]:
        bits += bits + (shares >= threshold)
    return bits


def _hits_by_threshold(pairs: Overlaps, scores: Floats) -> Array:
    """Each prediction's bits. From the best down, each takes the free truth of highest IoU, or the last of several."""
    hit = np.zeros(len(scores), dtype=np.uint16)
    pairs = pairs[np.lexsort((-pairs.truth, -pairs.iou, pairs.predicted, -scores[pairs.predicted]))]
    for bit, threshold in enumerate(THRESHOLDS):
        pairs = pairs[pairs.iou >= threshold]
        hit[pairs.predicted[first_fit(pairs.truth, pairs.predicted)]] |= 1 << bit
    return hit


def _hits_in_turn(pairs: Overlaps, scores: Floats) -> Array:
    """The same, a prediction at a time and all thresholds at once, which in a crowd is faster than sorting by IoU."""
    order = minor(np.sort(pack(pairs.predicted, np.arange(len(pairs)))))[::-1]
    truths, ious, counts = pairs.truth[order], pairs.iou[order], np.bincount(pairs.predicted, minlength=len(scores))
    starts, levels = len(pairs) - np.cumsum(counts), np.arange(len(THRESHOLDS))
    free = np.ones((len(THRESHOLDS), truths.max() + 1), dtype=bool)
    hits = np.zeros((len(scores), len(THRESHOLDS)), dtype=bool)
    turns = _best_first(scores)
    turns = turns[counts[turns] > 0]
    for row, start, stop in zip(turns.tolist(), starts[turns].tolist(), (starts + counts)[turns].tolist()):
        offers = free.take(truths[start:stop], axis=1) * ious[start:stop]
        best = offers.argmax(1)
        hits[row] = taken = offers[levels, best] >= THRESHOLDS
        free[levels, truths[start + best]] &= ~taken
    bits: Array = (hits @ (1 << levels)).astype(np.uint16)
    return bits


def verdicts(matching: Matching) -> Verdicts:
    """Match as pycocotools does, at every threshold."""
    scores, overlaps = matching.predicted.score, matching.overlaps
    crowd = matching.truth.ignore[overlaps.truth]
    hit, in_crowd = np.zeros((2, len(scores)), dtype=np.uint16)
    np.maximum.at(in_crowd, overlaps.predicted[crowd], _reached(overlaps.inside[crowd]))
    pairs = overlaps[~crowd & (overlaps.iou >= THRESHOLDS[0])]
    contested = is_shared(pairs.truth) | is_shared(pairs.predicted)
    hit[pairs.predicted[~contested]] = _reached(pairs.iou[~contested])
    pairs = pairs[contested]
    crowded = len(pairs) > _CROWDED * np.count_nonzero(np.bincount(pairs.predicted))
    hit |= (_hits_in_turn if crowded else _hits_by_threshold)(pairs, scores)
    order = _best_first(scores)
    return Verdicts(scores[order], hit[order], (hit | ~in_crowd)[order], int((~matching.truth.ignore).sum()))


def _best_first(scores: Floats) -> Ints:
    """Equal scores keep their order. Two plain sorts are faster than one stable one."""
    order = np.argsort(-scores)
    return minor(np.sort(pack(np.cumsum(run_starts(scores[order])), order)))


def precision_curves(parts: Sequence[Verdicts]) -> Floats | None:
    """`[IoU threshold, recall]`; None without truth, or if a prediction has no score."""
    scores, hit, counted = (np.concatenate([part[column] for part in parts]) for column in range(3))
    if not (truths := sum(part.truths for part in parts)) or np.isnan(scores).any():
        return None
    # Each part is in order already, and a stable sort only has to merge them.
    order, found = np.argsort(-scores, kind="stable"), np.arange(1.0, truths + 1)
    hit, counted, needed = hit[order], counted[order], np.searchsorted(found / truths, RECALLS)
    curves = np.zeros((len(THRESHOLDS), len(RECALLS)))
    for bit, curve in enumerate(curves):
        # Precision peaks only at hits, so they alone make the envelope.
        is_hit, counts = ((bits & (1 << bit)).astype(bool) for bits in (hit, counted))
        places = np.flatnonzero(is_hit[counts])
        peaks = np.maximum.reduceat(found[: len(places)] / (places + 1), needed[needed < len(places)])
        curve[: len(peaks)] = np.maximum.accumulate(peaks[::-1])[::-1]
    return curves
