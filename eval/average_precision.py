"""COCO's average precision, with no cap on detections and ignored boxes as `iscrowd`."""

import numpy as np

from textrbl_ds.arrays import Floats, Ints, run_starts
from textrbl_ds.eval.assignment import first_fit, is_shared
from textrbl_ds.eval.matching import Matching

THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)


def _ranks(scores: Floats) -> Ints:
    """From 0 for the highest score; equal scores keep their order. Two plain sorts are faster than one stable one."""
    order = np.argsort(-scores)
    order = np.sort(np.cumsum(run_starts(scores[order])) << 32 | order) & 0xFFFFFFFF
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def precision_curves(matching: Matching) -> Floats | None:
    """`[IoU threshold, recall]`; None without truth, or if a prediction has no score."""
    truths, count = int((~matching.truth.ignore).sum()), len(matching.predicted)
    if not truths or np.isnan(matching.predicted.score).any():
        return None
    rank, overlaps = _ranks(matching.predicted.score), matching.overlaps
    crowd = matching.truth.ignore[overlaps.truth]
    # By rank: the best IoU with a truth that no other prediction can take, and the most that lies in one ignored box.
    alone, in_crowd = np.zeros((2, count))
    np.maximum.at(in_crowd, rank[overlaps.predicted[crowd]], overlaps.inside[crowd])
    pairs = overlaps[~crowd & (overlaps.iou >= THRESHOLDS[0])]
    contested = is_shared(pairs.truth) | is_shared(pairs.predicted)
    alone[rank[pairs.predicted[~contested]]] = pairs.iou[~contested]
    pairs = pairs[contested]
    pairs = pairs[np.lexsort((-pairs.truth, -pairs.iou, rank[pairs.predicted]))]
    curves = np.zeros((len(THRESHOLDS), len(RECALLS)))
    for curve, threshold in zip(curves, THRESHOLDS):
        pairs, hit = pairs[pairs.iou >= threshold], alone >= threshold
        hit[rank[pairs.predicted[first_fit(pairs.truth, pairs.predicted)]]] = True
        # Precision peaks only at hits, so they alone make the envelope.
        places = np.flatnonzero(hit[hit | (in_crowd < threshold)]) + 1
        hits = np.arange(1, len(places) + 1)
        envelope = np.append(np.maximum.accumulate((hits / places)[::-1])[::-1], 0)
        curve[:] = envelope[np.searchsorted(hits / truths, RECALLS)]
    return curves
