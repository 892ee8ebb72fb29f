"""Which predictions hit which truths, under each protocol's rules."""

from dataclasses import dataclass

import numpy as np

from textrbl_ds._util.arrays import Flags, run_starts
from textrbl_ds._util.assignment import best_matching, first_fit
from textrbl_ds.boxes import Boxes
from textrbl_ds.eval.matching.overlaps import MAX_OVERLAPS, Overlaps, find_overlaps, in_frame_order

CLEVAL = "cleval"
# Each protocol, and the rules by which it pairs whole boxes. CLEval adds its own for characters.
PROTOCOLS = {"textrbl": "textrbl", "icdar": "icdar", CLEVAL: "icdar"}
MIN_IOU = 0.5
MAX_INSIDE = 0.5
# An IoU that is a threshold exactly must not pass it by a rounding error.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Matching:
    """The boxes of some videos, `in_frame_order`, and how they pair. `Overlaps` hold rows of the two tables."""

    protocol: str  # whose rules paired the boxes: `textrbl` or `icdar`
    truth: Boxes  # with its ignored boxes
    predicted: Boxes  # with its dropped boxes
    overlaps: Overlaps  # all of them
    scored: Overlaps  # those of a truth that is not ignored and a prediction that is not dropped
    hits: Overlaps
    dropped: Flags
    videos: range  # the numbers of those that were matched

    @property
    def found(self) -> Flags:
        """The truths that are hit."""
        return np.bincount(self.hits.truth, minlength=len(self.truth)) > 0

    @property
    def missed(self) -> Flags:
        """The truths that are neither hit nor ignored."""
        return ~self.found & ~self.truth.ignore

    @property
    def false(self) -> Flags:
        """The false alarms: predictions that neither hit nor are dropped."""
        false: Flags = (np.bincount(self.hits.predicted, minlength=len(self.predicted)) == 0) & ~self.dropped
        return false


def most_hits(pairs: Overlaps, protocol: str, preferred: Flags | None = None) -> Flags:
    """First fit in file order for `icdar`.

    Otherwise the largest matching, then the most `preferred`, then total IoU.
    """
    if protocol == "icdar":
        return first_fit(pairs.truth, pairs.predicted)
    # Each tier must outweigh all that the tier below can gain along one chain of swaps.
    chain = _longest_chain(pairs) + 1.0
    weights = chain + pairs.iou if preferred is None else chain * (chain + 1 + preferred) + pairs.iou
    return best_matching(pairs.truth, pairs.predicted, weights)


def _longest_chain(pairs: Overlaps) -> int:
    """No fewer than the truths of any connected component: those of the longest run that shares no end with others."""
    if not len(pairs):
        return 0
    # A truth's pairs are sorted by prediction, so its first and last are its lowest and highest.
    starts = np.flatnonzero(run_starts(pairs.truth))
    highest = np.maximum.accumulate(pairs.predicted[np.append(starts[1:], 0) - 1])
    lowest = np.minimum.accumulate(pairs.predicted[starts[::-1]])[::-1]
    breaks = starts[np.append(True, highest[:-1] < lowest[1:])]
    return int(np.diff(pairs.truth[breaks], append=pairs.truth[-1] + 1).max())


def match(
    truth: Boxes, predicted: Boxes, protocol: str = "textrbl", videos: range | None = None, limit: int = MAX_OVERLAPS
) -> Matching:
    """Pair the predictions with the truths that they hit.

    Args:
        truth: In any order. The result has both sides `in_frame_order`.
        predicted: Under the same numbering of videos.
        protocol: One of `PROTOCOLS`.
        videos: The numbers of the videos that the boxes are from; by default all.
        limit: With more overlapping pairs, `TooManyOverlaps` is raised.
    """
    protocol = PROTOCOLS[protocol]
    icdar = protocol == "icdar"
    truth, predicted = (in_frame_order(side, keep_file_order=icdar) for side in (truth, predicted))
    overlaps = find_overlaps(truth, predicted, icdar, limit)
    ignored = truth.ignore[overlaps.truth]
    dropped = np.zeros(len(predicted), dtype=bool)
    dropped[overlaps.predicted[ignored & (overlaps.inside > MAX_INSIDE + ROUNDING)]] = True
    pairs = overlaps[~ignored & (overlaps.iou > MIN_IOU + ROUNDING) & ~(icdar & dropped[overlaps.predicted])]
    hits = pairs[most_hits(pairs, protocol, ~dropped[pairs.predicted] if dropped.any() else None)]
    dropped[hits.predicted] = False
    del pairs
    scored = overlaps[~ignored & ~dropped[overlaps.predicted]] if ignored.any() else overlaps
    return Matching(protocol, truth, predicted, overlaps, scored, hits, dropped, videos or range(len(truth.videos)))
