"""Reading: how well the boxes that were found are read, and end-to-end F, where a hit needs its transcript too."""

from functools import lru_cache
from unicodedata import category, normalize

import numpy as np

from textrbl_ds._util.arrays import Array, Ints, dense, run_starts
from textrbl_ds.boxes import NO_ID, Boxes, is_blank
from textrbl_ds.boxes.keys import major, minor, pack
from textrbl_ds.eval.matching.hits import MIN_IOU, ROUNDING, Matching, most_hits
from textrbl_ds.eval.metrics.breakdowns import Outcome


@lru_cache(1 << 16)
def spelling(text: str | None) -> str:
    """A transcript as it is compared: after NFKC and case folding, without spaces, and without punctuation at its ends.

    >>> spelling(' "Café  No.1!" '), spelling("Straße"), spelling("$5")
    ('caféno.1', 'strasse', '$5')
    """
    plain = "".join(normalize("NFKC", text or "").casefold().split())
    return plain.strip("".join(char for char in set(plain) if category(char).startswith("P")))


def has_transcripts(boxes: Boxes) -> bool:
    """Whether any scored box has one."""
    return not is_blank(boxes.text) and any(boxes.text[boxes.scored])


class Spellings:
    """The transcripts of a matching's boxes, as numbers: the same for the same `spelling`, and 0 for none."""

    def __init__(self, matching: Matching) -> None:
        numbers = {"": 0}

        def numbered(texts: Array) -> Ints:
            listed = texts.tolist()
            known = {text: numbers.setdefault(spelling(text), len(numbers)) for text in set(listed)}
            return np.fromiter(map(known.__getitem__, listed), np.int64, len(listed))

        self.true, self.read = numbered(matching.truth.text), numbered(matching.predicted.text)
        self.asked = (self.true > 0) & ~matching.truth.ignore
        self.words = np.array(list(numbers), dtype=object)
        self.lengths = np.fromiter(map(len, numbers), np.int64, len(numbers))

    def distances(self, a: Ints, b: Ints) -> Ints:
        """The edit distance of each pair. A video repeats its mistakes, so each is measured once."""
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cpdist

        pairs, which = np.unique(pack(a, b), return_inverse=True)
        distances: Ints = cpdist(
            self.words[major(pairs)], self.words[minor(pairs)], scorer=Levenshtein.distance, dtype=np.int64
        )[which]
        return distances


def end_to_end(matching: Matching, spellings: Spellings) -> Outcome:
    """For a `Counts`. A truth without a transcript is left out, and so is the prediction that hit it."""
    pairs, hits, asked = matching.scored, matching.hits, spellings.asked
    agree = asked[pairs.truth] & (spellings.true[pairs.truth] == spellings.read[pairs.predicted])
    pairs = pairs[agree & (pairs.iou > MIN_IOU + ROUNDING)]
    right = pairs[most_hits(pairs, matching.protocol)]
    tp, fp = np.zeros((2, len(asked)), dtype=bool)
    unused = np.ones(len(matching.predicted), dtype=bool)
    tp[right.truth], unused[right.predicted] = True, False
    fp[hits.truth] = asked[hits.truth] & unused[hits.predicted]
    return Outcome([tp, fp, asked & ~tp], matching.false & unused)


def _tracks(truth: Boxes, rows: Ints, true: Ints, read: Ints) -> tuple[Ints, Ints]:
    """One of `rows` for each track, and those of the tracks whose true transcript was read more often than any other.

    `true` and `read` are the spellings of these truths and of their partners. Where an instance's transcript changes,
    each is a track.
    """
    named = truth.instance_id[rows] != NO_ID
    rows, true, read = rows[named], true[named], read[named]
    track = dense(pack(dense(pack(truth.video[rows], dense(truth.instance_id[rows]))), true))
    order = np.argsort(track, kind="stable")
    firsts = order[run_starts(track[order])]
    wrong = (read != true) & (read > 0)
    mistakes, votes = np.unique(pack(track[wrong], read[wrong]), return_counts=True)
    rival = np.zeros(len(firsts), dtype=np.int64)
    np.maximum.at(rival, major(mistakes), votes)
    return rows[firsts], rows[firsts][np.bincount(track[read == true], minlength=len(firsts)) > rival]


def reading(matching: Matching, spellings: Spellings) -> Outcome:
    """For a `Reading`, over the hits whose truth has a transcript. A prediction without one has read nothing."""
    hits = matching.hits[spellings.asked[matching.hits.truth]]
    rows, true, read = hits.truth, spellings.true[hits.truth], spellings.read[hits.predicted]
    boxes, right, characters, edits, tracks, right_tracks = counts = np.zeros((6, len(matching.truth)), np.int64)
    boxes[rows], right[rows], characters[rows] = 1, true == read, spellings.lengths[true]
    if (wrong := true != read).any():
        edits[rows[wrong]] = spellings.distances(true[wrong], read[wrong])
    each, each_right = _tracks(matching.truth, rows, true, read)
    tracks[each] = right_tracks[each_right] = 1
    return Outcome(list(counts))
