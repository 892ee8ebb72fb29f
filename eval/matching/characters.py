"""CLEval's matching (Baek et al., 2020): a prediction may take several truths, and a truth several predictions.

A true word is a row of evenly spaced character centres, and a prediction finds those that lie inside it. The rules and
their thresholds are those of the authors' `cleval` package.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Flags, Floats, Ints, chunks, groups, ranges
from textrbl_ds.boxes import Boxes
from textrbl_ds.eval.matching.hits import Matching
from textrbl_ds.eval.matching.overlaps import Overlaps

MIN_INSIDE = 0.3  # of a prediction's area, in the truths that it takes or in ignored boxes
VERTICAL = 0.5  # text whose width is under this share of its height runs downwards
MAX_GUESSED_LENGTH = 10
MAX_COVERS = 50  # scored truths that are cut out of one ignored box under one prediction
_CHUNK = 1 << 16


def aspect_ratios(quads: Floats) -> Floats:
    """Width over height, each the mean of two opposite sides."""
    points = quads.reshape(-1, 4, 2)
    top, right, bottom, left = np.sqrt(((np.roll(points, -1, axis=1) - points) ** 2).sum(2)).T
    ratios: Floats = ((top + bottom) / 2 + 1e-5) / ((right + left) / 2 + 1e-5)
    return ratios


def guessed_lengths(elongations: Floats) -> Ints:
    """The characters in boxes that are so many times as long as a character is high."""
    return np.minimum(np.rint(0.5 + elongations), MAX_GUESSED_LENGTH).astype(np.int64)


class Centres:
    """Where the characters of each truth lie. A box that is ignored or has no transcript gets a length by its shape."""

    def __init__(self, truth: Boxes) -> None:
        aspects = aspect_ratios(quads := truth.outlines)
        written = np.fromiter((len(text or "") for text in truth.text.tolist()), np.int64, len(truth))
        guessed = guessed_lengths(np.maximum(aspects, 1 / aspects))
        self.lengths = np.where(truth.ignore | (written == 0), guessed, written)
        points = quads.reshape(-1, 4, 2)
        points = np.where((aspects < VERTICAL)[:, None, None], np.roll(points, 1, axis=1), points)
        self._start, end = (points[:, 0] + points[:, 3]) / 2, (points[:, 1] + points[:, 2]) / 2
        self._step = (end - self._start) / self.lengths[:, None]

    def inside(self, pairs: Overlaps, quads: Floats) -> Iterator[tuple[Ints, Ints]]:
        """A chunk at a time, the pair and the place in the word of each centre that is in its prediction's quad."""
        for some in chunks(self.lengths[pairs.truth], _CHUNK):
            lengths = self.lengths[pairs.truth[some]]
            pair, place = np.arange(some.start, some.stop).repeat(lengths), ranges(np.zeros_like(lengths), lengths)
            start, step = self._start[pairs.truth[pair]], self._step[pairs.truth[pair]]
            held = geometry.contains(quads[pairs.predicted[pair]], start + step / 2 + step * place[:, None])
            yield pair[held], place[held]

    def count_inside(self, pairs: Overlaps, quads: Floats) -> Ints:
        """For each pair, how many of its truth's centres are in its prediction's quad."""
        counts = np.zeros(len(pairs), dtype=np.int64)
        for pair, _ in self.inside(pairs, quads):
            np.add.at(counts, pair, 1)
        return counts


@dataclass(frozen=True)
class CharacterMatching:
    """Which predictions take characters of which truths."""

    truth: Boxes
    predicted: Boxes
    centres: Centres
    pairs: Overlaps  # the matches
    held: Ints  # the centres that each match holds
    dropped: Flags  # predictions in ignored boxes

    @property
    def missed(self) -> Flags:
        """The scored truths of which no character is found."""
        missed: Flags = (np.bincount(self.pairs.truth, minlength=len(self.truth)) == 0) & ~self.truth.ignore
        return missed

    @property
    def false(self) -> Flags:
        """The predictions that take no truth, and are not dropped."""
        false: Flags = (np.bincount(self.pairs.predicted, minlength=len(self.predicted)) == 0) & ~self.dropped
        return false


def _at_each(ends: Ints, amounts: Flags | Floats) -> Floats:
    """For each pair, the sum of `amounts` over the pairs that share this end of it."""
    sums: Floats = np.bincount(ends, amounts).astype(np.float64)[ends]
    return sums


def _single(shares: Floats) -> Floats:
    """The package holds shares in single precision, which decides those that meet the threshold exactly."""
    return shares.astype(np.float32).astype(np.float64)


def _shares_in_ignored(matching: Matching, ignored: Overlaps, scored: Overlaps) -> Floats:
    """`ignored.inside` without the parts of the ignored boxes that scored truths cover, where that can matter."""
    truth, predicted, shares = matching.truth, matching.predicted, ignored.inside.copy()
    in_scored = np.bincount(scored.predicted, scored.inside, len(predicted))[ignored.predicted]
    could_drop = _single(_at_each(ignored.predicted, shares)) >= MIN_INSIDE
    must_drop = _at_each(ignored.predicted, shares - in_scored > MIN_INSIDE) > 0
    open_pairs = np.flatnonzero(could_drop & ~must_drop & (in_scored > 0))
    if not len(open_pairs):
        return shares
    counts = np.bincount(scored.predicted, minlength=len(predicted))
    starts, by_prediction = np.cumsum(counts) - counts, scored.truth[np.argsort(scored.predicted, kind="stable")]
    true_quads, quads = truth.outlines, predicted.outlines
    bounds = geometry.bounds(true_quads)
    for some in chunks(counts[ignored.predicted[open_pairs]], _CHUNK):
        own = ignored.predicted[open_pairs[some]]
        pair, cover = open_pairs[some].repeat(counts[own]), by_prediction[ranges(starts[own], counts[own])]
        near = geometry.intersection(bounds[ignored.truth[pair]], bounds[cover]) > 0
        pair, cover = pair[near], cover[near]
        for count, rows in groups(np.searchsorted(pair, pair, "right") - np.searchsorted(pair, pair)):
            cut = pair[rows[::count]]
            if count > MAX_COVERS:
                truth[ignored.truth[cut[:1]]].refuse(
                    np.True_, f"over {MAX_COVERS} scored boxes overlap this ignored one, which CLEval cannot take."
                )
            a, b = quads[ignored.predicted[cut]], true_quads[ignored.truth[cut]]
            left = geometry.uncovered_intersection(a, b, true_quads[cover[rows]].reshape(-1, count, 8))
            shares[cut] = left / abs(geometry.signed_area(a))
    return shares


def _dropped(matching: Matching, held: Ints) -> Flags:
    """The predictions that lie in one ignored box, or in several whose characters they hold."""
    is_ignored = matching.truth.ignore[matching.overlaps.truth]
    dropped = np.zeros(len(matching.predicted), dtype=bool)
    if is_ignored.any():
        ignored = matching.overlaps[is_ignored]
        shares = _single(_shares_in_ignored(matching, ignored, matching.overlaps[~is_ignored]))
        together = _at_each(ignored.predicted, shares * (held[is_ignored] > 0))
        dropped[ignored.predicted[np.maximum(shares, together) >= MIN_INSIDE]] = True
    return dropped


def match_characters(matching: Matching) -> CharacterMatching:
    """From a matching under `icdar`, whose overlaps are those of quads."""
    centres = Centres(matching.truth)
    held = centres.count_inside(matching.overlaps, matching.predicted.outlines)
    dropped = _dropped(matching, held)
    touching = (held > 0) & ~matching.truth.ignore[matching.overlaps.truth]
    pairs, held = matching.overlaps[touching], held[touching]
    shares, kept = _single(pairs.inside), ~dropped[pairs.predicted]
    fits = shares >= MIN_INSIDE
    one_to_one = fits & (_at_each(pairs.truth, fits) == 1) & (_at_each(pairs.predicted, fits) == 1)
    split = fits & (_at_each(pairs.truth, fits & kept) > 1)
    merged = (_at_each(pairs.predicted, kept) > 1) & (_at_each(pairs.predicted, shares) >= MIN_INSIDE)
    taken = kept & (one_to_one | split | merged)
    return CharacterMatching(matching.truth, matching.predicted, centres, pairs[taken], held[taken], dropped)
