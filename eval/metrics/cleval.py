"""CLEval's scores: characters found and read, less one for each extra piece that a word or a prediction is in."""

from functools import lru_cache

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cpdist

from textrbl_ds._util.arrays import Array, Flags, Ints, groups
from textrbl_ds._util.assignment import firsts, is_shared
from textrbl_ds.eval.matching.characters import CharacterMatching, aspect_ratios, guessed_lengths
from textrbl_ds.eval.matching.overlaps import Overlaps
from textrbl_ds.eval.metrics.breakdowns import Outcome


def _by_truth(matching: CharacterMatching, pairs: Overlaps, amounts: Array) -> Ints:
    return np.bincount(pairs.truth, amounts, len(matching.truth)).astype(np.int64)


def _penalties(matching: CharacterMatching, pairs: Overlaps) -> list[Ints]:
    """The splits and merges at each truth: every match of a truth, or of a prediction, after its first."""
    return [_by_truth(matching, pairs, ~firsts(ends)) for ends in (pairs.truth, pairs.predicted)]


def detection(matching: CharacterMatching) -> Outcome:
    """For a `Counts`. A character that two predictions hold is right once and false once."""
    pairs, lengths = matching.pairs, matching.centres.lengths
    quads, split = matching.predicted.outlines, is_shared(pairs.truth)
    covered, starts = np.zeros(lengths.sum(), dtype=bool), (np.cumsum(lengths) - lengths)[pairs.truth[split]]
    for pair, place in matching.centres.inside(pairs[split], quads):
        covered[starts[pair] + place] = True
    in_pieces = np.bincount(np.arange(len(lengths)).repeat(lengths)[covered], minlength=len(lengths))
    tp = _by_truth(matching, pairs, matching.held * ~split) + in_pieces
    twice = _by_truth(matching, pairs, matching.held) - tp
    # The package takes a false alarm's length from its height over its width, so a wide one counts as one character.
    false = guessed_lengths(1 / (1e-5 + aspect_ratios(quads))) * matching.false
    return Outcome([tp, twice, (lengths - tp) * ~matching.truth.ignore, *_penalties(matching, pairs)], false)


@lru_cache(1 << 14)
def _common_characters(true: str, read: str) -> str:
    """A longest common subsequence. Of several, it is the package's: the one that ends earliest in `read`.

    >>> _common_characters("EXIT", "NO EDIT"), _common_characters("AB", "BA")
    ('EIT', 'B')
    """
    if LCSseq.similarity(true, read) == len(true):
        return true
    above = [""] * (len(read) + 1)
    for char in true:
        row = [""]
        for column, other in enumerate(read):
            row.append(above[column] + char if char == other else max(row[-1], above[column + 1], key=len))
        above = row
    return above[-1]


def _in_reading_order(matching: CharacterMatching, pairs: Overlaps) -> dict[int, list[int]]:
    """Each truth's predictions. Each centre in turn picks the first that holds it; of the rest, one is added."""
    orders = {truth: pairs.predicted[rows].tolist() for truth, rows in groups(pairs.truth)}
    split, quads = pairs[is_shared(pairs.truth)], matching.predicted.outlines
    picked: dict[int, dict[int, int]] = {}  # by truth, and then by the centre's place
    for pair, places in matching.centres.inside(split, quads):
        # A prediction takes the first of its centres that no earlier one took, which comes to the same.
        for row, own in groups(pair):
            taken = picked.setdefault(int(split.truth[row]), {})
            if (free := next((place for place in places[own].tolist() if place not in taken), None)) is not None:
                taken[free] = int(split.predicted[row])
    for truth, taken in picked.items():
        order = [taken[place] for place in sorted(taken)]
        orders[truth] = order + [row for row in orders[truth] if row not in order][:1]
    return orders


def _read_in_groups(matching: CharacterMatching, pairs: Overlaps, right: Ints, unused: Ints) -> None:
    """Truths take their characters out of their predictions' transcripts in turn, so that none is used twice."""
    left = {row: matching.predicted.text[row] or "" for row in set(pairs.predicted.tolist())}
    for truth, order in _in_reading_order(matching, pairs).items():
        common = _common_characters(matching.truth.text[truth], "".join(left[row] for row in order))
        right[truth] = len(common)
        for char in common:
            row = next(row for row in order if char in left[row])
            left[row] = left[row].replace(char, "", 1)
    unused[list(left)] = list(map(len, left.values()))


def end_to_end(matching: CharacterMatching) -> Outcome:
    """For a `Counts`, with transcripts as they are written. A truth without one is left out, with its predictions."""
    true, read = ([text or "" for text in side.text.tolist()] for side in (matching.truth, matching.predicted))
    lengths, unused = (np.fromiter(map(len, texts), np.int64, len(texts)) for texts in (true, read))
    pairs, right = matching.pairs[lengths[matching.pairs.truth] > 0], np.zeros_like(lengths)
    grouped: Flags = is_shared(pairs.truth) | is_shared(pairs.predicted)
    if len(alone := pairs[~grouped]):
        texts = [true[row] for row in alone.truth.tolist()], [read[row] for row in alone.predicted.tolist()]
        right[alone.truth] = cpdist(*texts, scorer=LCSseq.similarity, dtype=np.int64)
        unused[alone.predicted] -= right[alone.truth]
    _read_in_groups(matching, pairs[grouped], right, unused)
    misread = _by_truth(matching, pairs, unused[pairs.predicted] * firsts(pairs.predicted))
    missed = (lengths - right) * ~matching.truth.ignore
    return Outcome([right, misread, missed, *_penalties(matching, pairs)], unused * matching.false)
