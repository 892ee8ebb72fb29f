"""Precision, recall and F of boxes, at IoU 0.5 and at stricter thresholds."""

import numpy as np

from textrbl_ds._util.arrays import Ints
from textrbl_ds._util.assignment import first_fit, is_shared, largest_matching_size
from textrbl_ds.eval.matching.hits import ROUNDING, Matching
from textrbl_ds.eval.metrics.breakdowns import Outcome
from textrbl_ds.eval.results import Counts

THRESHOLDS = np.arange(50, 100, 5) / 100


def detection(matching: Matching) -> Outcome:
    """For a `Counts`."""
    found = matching.found
    return Outcome([found, np.zeros_like(found), matching.missed], matching.false)


def counts_by_iou(matching: Matching) -> Ints:
    """`[threshold, (tp, fp, fn)]`. What is dropped is decided once, at 0.5."""
    pairs, levels = matching.scored, THRESHOLDS + ROUNDING
    rows = np.flatnonzero(pairs.iou > levels[0])
    contested = is_shared(pairs.truth[rows]) | is_shared(pairs.predicted[rows])
    alone, rows, hits = pairs.iou[rows[~contested]], rows[contested], []
    for level in levels:
        rows = rows[pairs.iou[rows] > level]
        ends = pairs.truth[rows], pairs.predicted[rows]
        matched = first_fit(*ends).sum() if matching.protocol == "icdar" else largest_matching_size(*ends)
        hits.append(np.count_nonzero(alone > level) + matched)
    tp = np.array(hits)
    return np.column_stack([tp, np.sum(~matching.dropped) - tp, np.sum(~matching.truth.ignore) - tp])


def f_by_iou(counts: Ints) -> dict[str, float | None]:
    """From `counts_by_iou`."""
    return {f"{threshold:.2f}": Counts.of(*row).f for threshold, row in zip(THRESHOLDS, counts.tolist())}
