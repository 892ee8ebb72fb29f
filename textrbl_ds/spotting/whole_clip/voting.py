"""One transcript from several readings of a line."""

from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np
from rapidfuzz.distance import Levenshtein

from textrbl_ds._util.arrays import Floats
from textrbl_ds.spotting.reading import Reading

LEAST_DOUBT = 0.02
SURE_LETTER = 0.7
NEARNESS = 4  # a reading supports another by their similarity to this power


def letters(text: str) -> str:
    """What two readings must share to be the same: letters and digits, without their case."""
    return "".join(filter(str.isalnum, normalize("NFKC", text).casefold()))


def similarity(a: str, b: str) -> float:
    """From 0 to 1, by the edit distance of their `letters`."""
    return Levenshtein.normalized_similarity(letters(a), letters(b))


def is_part(part: str, whole: str) -> bool:
    """Whether `whole` has the letters of `part`, and more."""
    return letters(part) in letters(whole) and letters(part) != letters(whole)


def _agreement(candidate: Reading, other: Reading) -> float:
    """A box that cut a letter off is no evidence against a reading that is sure of every letter."""
    if is_part(other.text, candidate.text) and (candidate.weakest or candidate.confidence) >= SURE_LETTER:
        return 1.0
    return similarity(candidate.text, other.text)


def weights_of(readings: Sequence[Reading]) -> Floats:
    """By the inverse square of their doubt, so that one sharp view outweighs many smeared ones."""
    return np.array([(1 + LEAST_DOUBT - reading.confidence) ** -2 for reading in readings])


def voted(readings: Sequence[Reading]) -> Reading:
    """The reading that the others support most. Its confidence falls as far as they differ from it.

    >>> voted([Reading("0PEN", 0.9), Reading("OPEN", 0.9), Reading("OPEN", 0.88)]).text
    'OPEN'
    """
    if not (readings := [reading for reading in readings if letters(reading.text)]):
        return Reading("", 0.0)
    weights = weights_of(readings)
    alike = np.array([[_agreement(a, b) for b in readings] for a in readings])
    # Among readings with the same letters, the usual spacing, case and punctuation win.
    spelt = np.array([[Levenshtein.normalized_similarity(a.text, b.text) for b in readings] for a in readings])
    best = int(np.argmax((alike**NEARNESS + 0.1 * spelt**NEARNESS) @ weights + 1e-3 * weights))
    return replace(readings[best], confidence=readings[best].confidence * float(alike[best] @ weights / weights.sum()))
