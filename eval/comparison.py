"""`compare`: whether one model is really better than another, by a paired test over videos."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util.arrays import Ints
from textrbl_ds._util.files import PathLike
from textrbl_ds.defaults import DEFAULT_FOLDER
from textrbl_ds.errors import InputError
from textrbl_ds.eval.evaluation import evaluate
from textrbl_ds.eval.metrics import intervals
from textrbl_ds.eval.results import Evaluation, Interval

MIN_VIDEOS = 6  # with fewer, even winning every video is within chance


class Difference(msgspec.Struct, frozen=True):
    """In all-frame F."""

    a: float
    b: float
    difference: float
    interval: Interval | None
    p_value: float
    better: str | None  # "a" or "b"; None if the difference is within chance

    @classmethod
    def of(cls, a: Ints, b: Ints) -> "Difference":
        """From counts `[video, config, (tp, fp, fn)]`."""
        f_a, f_b = (float(intervals.pooled_f(counts.sum(0))) for counts in (a, b))
        p = intervals.paired_p_value(a, b)
        better = None if p > intervals.LEVEL else "a" if f_a > f_b else "b"
        return cls(f_a, f_b, f_a - f_b, intervals.difference_interval(a, b), p, better)


class Comparison(msgspec.Struct, frozen=True):
    """What `compare` returns."""

    verdict: str
    overall: Difference  # of the mean over the configs that both have
    configs: dict[str, Difference]
    videos: int
    fingerprint: str
    model_labelled: float | None  # as in `Evaluation`


def video_counts(
    result: Evaluation, configs: Sequence[str], frames: str = "all", videos: Sequence[str] | None = None
) -> Ints:
    """`[video, config, (tp, fp, fn)]` on the "first" or on "all" frames."""
    tables = [result.configs[config].breakdowns["video"] for config in configs]
    counts = [
        [getattr(table[video], frames) for table in tables] for video in (tables[0] if videos is None else videos)
    ]
    return np.array([[(count.tp, count.fp, count.fn) for count in row] for row in counts])


def compare_results(a: Evaluation, b: Evaluation, names: tuple[str, str] = ("A", "B")) -> Comparison:
    """`compare` for two evaluations on the same labels. The verdict calls them by `names`."""
    if a.fingerprint != b.fingerprint or a.protocol != b.protocol:
        raise InputError(f"{names[0]} and {names[1]} were scored on different labels or protocols. Score both again.")
    if not (configs := [config for config in a.configs if config in b.configs]):
        raise InputError(
            f"{names[0]} has {', '.join(a.configs)} and {names[1]} has {', '.join(b.configs)}: no config in common."
        )
    counts_a, counts_b = video_counts(a, configs), video_counts(b, configs)
    overall = Difference.of(counts_a, counts_b)
    if overall.better:
        winner, loser = names if overall.better == "a" else names[::-1]
        verdict = f"{winner} is better than {loser} (p = {overall.p_value:.3g})."
    elif a.videos < MIN_VIDEOS:
        verdict = (
            f"No verdict: it takes at least {MIN_VIDEOS} videos to tell two models apart, and there are {a.videos}."
        )
    else:
        verdict = f"The difference between {names[0]} and {names[1]} is within chance (p = {overall.p_value:.3g})."
    each = {config: Difference.of(counts_a[:, [n]], counts_b[:, [n]]) for n, config in enumerate(configs)}
    return Comparison(verdict, overall, each, a.videos, a.fingerprint, a.model_labelled)


def compare(a: Any, b: Any, dataset: PathLike = DEFAULT_FOLDER, **options: Any) -> Comparison:
    """Test whether one model's all-frame F is really above another's, by a paired test over videos.

    Args:
        a: Predictions as `evaluate` takes them, or an `Evaluation`.
        b: Likewise.
        dataset: A folder, or a Hub id.
        options: Those of `evaluate`.

    Returns:
        The difference with its interval and p-value, overall and by config, and a verdict in words.
    """
    options = {**options, "metrics": "detection"}
    first, second = (
        given if isinstance(given, Evaluation) else evaluate(given, dataset, **options) for given in (a, b)
    )
    return compare_results(first, second)
