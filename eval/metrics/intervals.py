"""Uncertainty from the differences between videos. Frames of one video are not independent, so they stay together.

Counts are `[video, config, count]`, and a figure is the mean over configs of a statistic of the pooled counts.
"""

from collections.abc import Callable

import numpy as np

from textrbl_ds._util.arrays import Array, Floats, Ints, dense, distinct, scramble
from textrbl_ds.eval.metrics.figures import FIGURES, Figure
from textrbl_ds.eval.results import Interval

LEVEL = 0.05
SWAPS = 2000  # random ones in the paired test
_MANY_VIDEOS = 2000  # so many are mostly photographs, which share a few rows of counts
_MAX_KEY = 2**62
_BLOCK = 1 << 18  # draws at a time
_ANGLES = np.linspace(0, np.pi / 2, 1001)
_COSINES = np.cos((_ANGLES[1:] + _ANGLES[:-1]) / 2)


def student_t(freedom: float) -> float:
    """The two-sided 95% point of Student's t. With t = sqrt(freedom) tan(a), the density of a is cos(a)^(freedom - 1).

    >>> [round(student_t(freedom), 2) for freedom in (1, 5, 1e9)]
    [12.71, 2.57, 1.96]
    """
    freedom = min(freedom, 1000)
    below = np.append(0, np.cumsum(_COSINES ** (freedom - 1)))
    return float(freedom**0.5 * np.tan(np.interp((1 - LEVEL) * below[-1], below, _ANGLES)))


def equal_rows(counts: Ints) -> tuple[Ints, Ints]:
    """One row of each kind in `[row, count]`, and each row's index among those.

    >>> [part.tolist() for part in equal_rows(np.array([[2, 1], [0, 5], [2, 1]]))]
    [[1, 2], [1, 0, 1]]
    """
    keys, size = np.zeros(len(counts), dtype=np.int64), 1
    for column in counts.T:
        base = int(column.max(initial=0)) + 1
        if size * base > _MAX_KEY:
            keys, size = dense(keys), len(keys)
        keys, size = keys * base + column, size * base
    kinds = np.searchsorted(distinct(keys), keys)
    examples = np.empty(kinds.max(initial=-1) + 1, dtype=np.int64)
    examples[kinds] = np.arange(len(kinds))
    return examples, kinds


def _effective_count(weights: Floats, repeats: Ints) -> float:
    """How many equal weights would be as concentrated as these, each taken so many times (Kish)."""
    return float((weights @ repeats) ** 2 / (weights**2 @ repeats))


def _value_and_margin(counts: Array, statistic: Callable[[Array], Floats]) -> tuple[float, float] | None:
    """The statistic and the half-width of its interval, by the jackknife; None if it rests on one video.

    A few long or unusual videos can decide the figure, so the degrees of freedom follow how many videos its variance
    comes from (Satterthwaite), and how many its boxes come from.
    """
    rows, repeats = counts.reshape(len(counts), -1), np.ones(len(counts), dtype=np.int64)
    if len(rows) > _MANY_VIDEOS:
        examples, kinds = equal_rows(rows)
        counts, rows, repeats = counts[examples], rows[examples], np.bincount(kinds)
    sizes = rows.sum(1, dtype=np.float64)
    counts, repeats, sizes = counts[sizes > 0], repeats[sizes > 0], sizes[sizes > 0]
    if (videos := int(repeats.sum())) < 2:
        return None
    total = np.tensordot(repeats, counts, axes=1)
    value = float(statistic(total))
    squares = (statistic(total - counts) - value) ** 2
    if np.isnan(squares).any():
        return None
    if not squares.any():
        return value, 0.0
    freedom = max(1, min(_effective_count(squares, repeats) + 1, _effective_count(sizes, repeats) - 1))
    return value, student_t(freedom) * float(squares @ repeats * (1 - 1 / videos)) ** 0.5


def interval(counts: Array, figure: Figure = FIGURES["f"]) -> Interval | None:
    """The 95% interval of a figure. It is laid out on the scale on which a share, or a rate, has an even variance."""
    if (found := _value_and_margin(counts, figure.mean)) is None:
        return None
    value, margin = found
    if not margin:
        return value, value
    if not figure.is_share:
        root, spread = value**0.5, margin / (2 * value**0.5)
        return max(root - spread, 0) ** 2, (root + spread) ** 2
    if value in (0, 1):  # CLEval's penalties can hold a figure at its end
        return max(value - margin, 0), min(value + margin, 1)
    angle, spread = np.arcsin(value**0.5), margin / (2 * (value * (1 - value)) ** 0.5)
    low, high = (np.sin(np.clip([angle - spread, angle + spread], 0, np.pi / 2)) ** 2).tolist()
    return low, high


def difference_interval(a: Array, b: Array, figure: Figure = FIGURES["f"]) -> Interval | None:
    """The 95% interval of how far the figure of `a` is above that of `b`, on the same videos."""

    def difference(totals: Array) -> Floats:
        return figure.mean(totals[..., 0, :, :]) - figure.mean(totals[..., 1, :, :])

    if (found := _value_and_margin(np.stack([a, b], axis=1), difference)) is None:
        return None
    limit = 1.0 if figure.is_share else np.inf
    return max(found[0] - found[1], -limit), min(found[0] + found[1], limit)


def _random_halves(counts: Array) -> Floats:
    """Totals over random halves of the videos: the same on every machine, so that a p-value can be had again."""
    videos, flat = len(counts), counts.reshape(len(counts), -1).astype(np.float64)
    step, totals = max(1, _BLOCK // videos), []
    for first in range(0, SWAPS, step):
        counter = np.arange(first * videos + 1, min(first + step, SWAPS) * videos + 1, dtype=np.uint64)
        draws = (scramble(counter * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)).view(np.int64)
        totals.append((draws.reshape(-1, videos) & 1) @ flat)
    return np.concatenate(totals).reshape(SWAPS, *counts.shape[1:])


def paired_p_value(a: Array, b: Array, figure: Figure = FIGURES["f"]) -> float:
    """How often swapping the two models' results on a random half of the videos gives as large a difference."""
    change, videos = b - a, len(a)
    if 2**videos <= SWAPS:
        swapped = np.tensordot(np.arange(2**videos)[:, None] >> np.arange(videos) & 1, change, axes=1)
    else:
        swapped = np.concatenate([np.zeros((1, *a.shape[1:])), _random_halves(change)])
    differences = abs(figure.mean(a.sum(0) + swapped) - figure.mean(b.sum(0) - swapped))
    # A swap that leaves one model without a figure is no evidence of a difference.
    return float(1 - (differences < differences[0] - 1e-12).mean())
