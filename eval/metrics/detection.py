"""Precision, recall and F of boxes, at IoU 0.5 and at stricter thresholds."""

import numpy as np

from textrbl_ds._util.arrays import Floats, Ints, run_starts
from textrbl_ds._util.assignment import first_fit, is_shared, largest_matching_size
from textrbl_ds.eval.matching.hits import ROUNDING, Matching
from textrbl_ds.eval.metrics.breakdowns import Outcome
from textrbl_ds.eval.results import Counts

THRESHOLDS = np.arange(50, 100, 5) / 100


def detection(matching: Matching) -> Outcome:
    """For a `Counts`."""
    found = matching.found
    return Outcome([found, np.zeros_like(found), matching.missed], matching.false)


def _weakest_hit_in_frame(matching: Matching) -> Floats:
    """For each truth, the lowest IoU of its frame's hits; 1 if there are none."""
    frames = np.cumsum(run_starts(matching.truth.frame_keys))
    weakest = np.ones(len(frames) + 1)
    np.minimum.at(weakest, frames[matching.hits.truth], matching.hits.iou)
    return weakest[frames]


def counts_by_iou(matching: Matching) -> Ints:
    """`[threshold, (tp, fp, fn)]`. What is dropped is decided once, at 0.5."""
    pairs, levels, icdar = matching.scored, THRESHOLDS + ROUNDING, matching.protocol == "icdar"
    pairs = pairs[pairs.iou > levels[0]]
    contested = is_shared(pairs.truth) | is_shared(pairs.predicted)
    alone, pairs, hits = pairs.iou[~contested], pairs[contested], []
    # Up to the weakest hit of a frame, its hits are still a matching, and the same first fit or none larger.
    weakest = _weakest_hit_in_frame(matching)
    has_rival = np.bincount(pairs.truth, minlength=len(weakest)) > 0
    of_hits, of_pairs = weakest[matching.hits.truth[has_rival[matching.hits.truth]]], weakest[pairs.truth]
    for level in levels:
        rows = np.flatnonzero((pairs.iou > level) & (of_pairs <= level))
        ends = pairs.truth[rows], pairs.predicted[rows]
        matched = first_fit(*ends).sum() if icdar else largest_matching_size(*ends)
        hits.append(np.count_nonzero(alone > level) + np.count_nonzero(of_hits > level) + matched)
    tp = np.array(hits)
    return np.column_stack([tp, np.sum(~matching.dropped) - tp, np.sum(~matching.truth.ignore) - tp])


def f_by_iou(counts: Ints) -> dict[str, float | None]:
    """From `counts_by_iou`."""
    return {f"{threshold:.2f}": Counts.of(*row).f for threshold, row in zip(THRESHOLDS, counts.tolist())}
