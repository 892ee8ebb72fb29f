"""Uncertainty from resampling videos. Frames of one video are not independent, so they are never resampled.

Counts are `[video, config, (tp, fp, fn)]`, and the statistic is the mean over configs of the pooled F.
"""

from statistics import NormalDist

import numpy as np

from textrbl_ds._util.arrays import Array, Floats, scramble
from textrbl_ds.eval.results import Interval

LEVEL = 0.05
RESAMPLES = 2000
_BLOCK = 1 << 18  # draws at a time


def pooled_f(totals: Array) -> Floats:
    tp, fp, fn = np.moveaxis(totals, -1, 0)
    f: Floats = (2 * tp / np.maximum(2 * tp + fp + fn, 1)).mean(-1)
    return f


def _draws(first: int, count: int, videos: int) -> Array:
    """The same pseudo-random 32-bit numbers on every machine, so that a reported interval can be had again."""
    counter = np.arange(first * videos + 1, (first + count) * videos + 1, dtype=np.uint64)
    return (scramble(counter * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)).view(np.int64).reshape(count, videos)


def _resampled_totals(counts: Array, with_replacement: bool) -> Floats:
    """Totals over videos drawn with replacement, or over a random half."""
    videos, flat = len(counts), counts.reshape(len(counts), -1).astype(np.float64)
    step, totals = max(1, _BLOCK // videos), []
    for first in range(0, RESAMPLES, step):
        draws = _draws(first, count := min(step, RESAMPLES - first), videos)
        if with_replacement:
            picks = (draws * videos >> 32) + np.arange(count)[:, None] * videos
            totals.append(np.bincount(picks.ravel(), minlength=draws.size).reshape(count, videos) @ flat)
        else:
            totals.append((draws & 1) @ flat)
    return np.concatenate(totals).reshape(RESAMPLES, *counts.shape[1:])


def _tail(videos: int) -> float:
    """Hesterberg's expanded percentile: with few videos the plain 2.5% gives too narrow an interval."""
    z, freedom = NormalDist().inv_cdf(1 - LEVEL / 2), videos - 1
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return NormalDist().cdf(-t * (videos / freedom) ** 0.5)


def _percentiles(values: Floats, videos: int) -> Interval:
    ordered, skip = np.sort(values), int(_tail(videos) * len(values))
    return float(ordered[skip]), float(ordered[-1 - skip])


def f_intervals(*counts: Array) -> list[Interval | None]:
    """One for each of several tables over the same videos; None where fewer than two have anything to count."""
    together = np.stack(counts, axis=1)
    together = together[together.reshape(len(together), -1).any(1)]
    if len(together) < 2:
        return [None] * len(counts)
    totals = _resampled_totals(together, with_replacement=True)
    # A resample of only empty videos has no F.
    samples = [totals[:, n][totals[:, n].any((1, 2))] for n in range(len(counts))]
    return [_percentiles(pooled_f(sample), len(together)) if len(sample) else None for sample in samples]


def difference_interval(a: Array, b: Array) -> Interval | None:
    if len(a) < 2:
        return None
    f = pooled_f(_resampled_totals(np.stack([a, b], axis=1), with_replacement=True))
    return _percentiles(f[:, 0] - f[:, 1], len(a))


def paired_p_value(a: Array, b: Array) -> float:
    """How often swapping the two models' results on a random half of the videos gives as large a difference."""
    change, videos = b - a, len(a)
    exact = 2**videos <= RESAMPLES
    if exact:
        swapped = np.tensordot(np.arange(2**videos)[:, None] >> np.arange(videos) & 1, change, axes=1)
    else:
        swapped = np.concatenate([np.zeros((1, *a.shape[1:])), _resampled_totals(change, with_replacement=False)])
    differences = abs(pooled_f(a.sum(0) + swapped) - pooled_f(b.sum(0) - swapped))
    return float((differences >= differences[0] - 1e-12).mean())
