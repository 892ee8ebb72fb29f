"""Finding the size of frame that predictions were made in, where it is not that of the frames that are scored."""

from collections.abc import Iterator

import numpy as np

from textrbl_ds._util.arrays import Floats, Ints, ranges
from textrbl_ds.boxes import Boxes
from textrbl_ds.eval.inputs.conventions import LETTERBOX, LONGER_SIDE, RESIZINGS, SCALE, TO_SIZE, resizing
from textrbl_ds.eval.inputs.truth import Truth

MIN_PLACES = 3  # a scale that fits fewer words may do so by chance
# As differences of logarithms: between a box's size and that expected from its place, and between two scales.
SAME_SIZE, SAME_SCALE = 0.4, 0.03
_PAIRS, _VOTES = 50_000, 500  # the most that are looked at
_ROUND_SIZES, _ROUND_FACTORS = (1000, 160, 32, 10, 8, 1), (1, 0.25, 0.05, 0.01, 0.001, 0.0001)


def _same_frame_pairs(labels: Boxes, predicted: Boxes) -> tuple[Boxes, Boxes]:
    """Some predictions, each with every truth of its frame. `labels` are `in_frame_order`."""
    starts, stops = (np.searchsorted(labels.frame_keys, predicted.frame_keys, side) for side in ("left", "right"))
    rows = np.arange(len(predicted))[:: int((stops - starts).sum()) // _PAIRS + 1]
    counts = (stops - starts)[rows]
    return labels[ranges(starts[rows], counts)], predicted[rows.repeat(counts)]


def _centres(bbox: Floats) -> Floats:
    return bbox[:, :2] + bbox[:, 2:] / 2


def _roundest(estimates: Floats, steps: tuple[float, ...]) -> float:
    """The roundest number that the estimates' median could be."""
    median = float(np.median(estimates))
    doubt = 6 * np.median(abs(estimates - median)) / len(estimates) ** 0.5 + median * 1e-4
    rounded = [round(median / step) * step for step in steps]
    return next((value for value in rounded if abs(value - median) <= doubt), rounded[-1])


def _fitted(kind: str, true: Boxes, given: Boxes, sizes: Ints) -> list[float] | None:
    """The numbers of the resizing of this kind on which most pairs of boxes agree, by their places and their sizes."""
    factors, shifts = (part[true.video] for part in resizing(kind, np.ones(2), sizes))
    with np.errstate(all="ignore"):
        votes = np.log(_centres(given.bbox) / (_centres(true.bbox) * factors + shifts))
        growth = np.log(given.bbox[:, 2:] / true.bbox[:, 2:])
        misfit = growth - votes - np.log(factors)
    rows = np.flatnonzero((abs(misfit) < SAME_SIZE).all(1))
    if len(rows := rows[:: len(rows) // _VOTES + 1]) < MIN_PLACES:
        return None
    agree = np.logical_and(*(abs(axis[:, None] - axis) < SAME_SCALE for axis in votes[rows].T))
    rows = rows[agree[agree.sum(1).argmax()]]
    places = np.column_stack([true.video[rows], _centres(true.bbox[rows]) // true.bbox[rows, 2:]])
    # Boxes that are only misplaced have the truth's sizes already, and no scale explains them.
    explained = abs(np.median(misfit[rows], axis=0)).sum() < abs(np.median(growth[rows], axis=0)).sum() / 2
    if len(np.unique(places, axis=0)) < MIN_PLACES or not explained:
        return None
    estimates = np.exp(votes[rows]).reshape(-1, 1 if kind in (LONGER_SIDE, LETTERBOX) else 2)
    return [_roundest(axis, _ROUND_FACTORS if kind == SCALE else _ROUND_SIZES) for axis in estimates.T]


def likely_resizings(labels: Boxes, predicted: Boxes, truth: Truth, config: str) -> Iterator[str]:
    """Values of `--coordinates` that are worth a try for these predictions."""
    true, given = _same_frame_pairs(labels, predicted)
    for kind in RESIZINGS if truth.sizes.all() else [SCALE]:
        if (numbers := _fitted(kind, true, given, truth.sizes_in(config))) and all(numbers):
            written = [f"{number:.4f}".rstrip("0").rstrip(".") for number in numbers]
            yield kind + "x".join(written if kind == TO_SIZE else dict.fromkeys(written))
