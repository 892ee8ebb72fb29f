"""Words against lines: misses that come only from how the two sides cut the text into boxes."""

from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Flags, Floats, Ints, distinct
from textrbl_ds._util.assignment import is_shared
from textrbl_ds.boxes import Boxes
from textrbl_ds.eval.matching.hits import Matching

MIN_INSIDE = 0.6  # of a word's area, in its line
# Of a line's area, what its words cover together: less is a box around a scene, and more is words on top of each other.
MIN_COVER, MAX_COVER = 0.25, 1.3
# What deserves a note: this share of the truths, and of the misses.
MIN_OF_TRUTHS, MIN_OF_MISSES = 0.1, 0.25


class Cuts(NamedTuple):
    """Counts of truths, which add over videos."""

    truths: int
    missed: int
    merged: int  # missed, and one of several in a prediction
    split: int  # missed, and holding several predictions


def _are_words_of_lines(words: Boxes, word: Ints, line: Ints, of_word: Floats, of_line: Floats) -> Flags:
    """For pairs of a possible word and line, whether the word is one of several that fill the line side by side.

    `of_word` and `of_line` are the shares of the two areas that the pair has in common.
    """
    found = np.zeros(len(word), dtype=bool)
    inside = np.flatnonzero(of_word >= MIN_INSIDE)
    if len(rows := inside[is_shared(line[inside])]):
        _, firsts, own = np.unique(line[rows], return_index=True, return_inverse=True)
        boxes, cover = words.bbox[word[rows]], np.bincount(own, of_line[rows])
        first = boxes[firsts][own]
        offsets = abs(boxes[:, :2] + boxes[:, 2:] / 2 - first[:, :2] - first[:, 2:] / 2)
        apart = np.bincount(own, (offsets > np.minimum(boxes[:, 2:], first[:, 2:]) / 2).any(1)) > 0
        found[rows] = (apart & (cover >= MIN_COVER) & (cover <= MAX_COVER))[own]
    return found


def cuts(matching: Matching) -> Cuts:
    """How many truths are missed because a prediction joins them, or because predictions divide them."""
    pairs, missed = matching.overlaps, matching.missed
    near_miss = np.zeros(len(matching.predicted), dtype=bool)
    near_miss[pairs.predicted[missed[pairs.truth]]] = True
    pairs = pairs[near_miss[pairs.predicted]]
    of_truth = 1 / (1 / pairs.iou + 1 - 1 / pairs.inside)
    merged = _are_words_of_lines(matching.truth, pairs.truth, pairs.predicted, of_truth, pairs.inside)
    split = _are_words_of_lines(matching.predicted, pairs.predicted, pairs.truth, pairs.inside, of_truth)
    counts = (int(missed[distinct(pairs.truth[kind])].sum()) for kind in (merged, split))
    return Cuts(int((~matching.truth.ignore).sum()), int(missed.sum()), *counts)


def words_against_lines(total: Cuts) -> str | None:
    """A sentence that says so, if such misses are common enough to decide the score."""
    count = max(total.merged, total.split)
    if count < max(1, MIN_OF_TRUTHS * total.truths, MIN_OF_MISSES * total.missed):
        return None
    cause = (
        "the predictions look like lines, and the truth like words: {} share a prediction with their neighbours"
        if total.merged >= total.split
        else "the predictions look like words, and the truth like lines: {} hold several predictions each"
    )
    return (
        cause.format(f"{count:,} of the {total.missed:,} missed boxes")
        + ". --protocol cleval scores them by characters."
    )
