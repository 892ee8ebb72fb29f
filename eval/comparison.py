"""`compare`: whether one model is really better than another, by a paired test over videos."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util.arrays import Ints
from textrbl_ds._util.files import PathLike
from textrbl_ds.defaults import DEFAULT_FOLDER
from textrbl_ds.errors import InputError
from textrbl_ds.eval.experiment import evaluate_methods
from textrbl_ds.eval.metrics import intervals
from textrbl_ds.eval.metrics.figures import FIGURES, Figure, figure_named
from textrbl_ds.eval.results import Evaluation, Interval

MIN_VIDEOS = 6  # with fewer, even winning every video is within chance


class Difference(msgspec.Struct, frozen=True):
    """Of two models in one figure."""

    a: float
    b: float
    difference: float
    interval: Interval | None
    p_value: float
    better: str | None  # "a" or "b"; None if the difference is within chance

    @classmethod
    def of(cls, a: Ints, b: Ints, figure: Figure = FIGURES["f"]) -> "Difference":
        """From the figure's counts, `[video, config, count]`."""
        first, second = (float(figure.mean(counts.sum(0))) for counts in (a, b))
        p = intervals.paired_p_value(a, b, figure)
        better = None if p > intervals.LEVEL else "a" if (first > second) == figure.is_share else "b"
        return cls(first, second, first - second, intervals.difference_interval(a, b, figure), p, better)

    def verdict(self, names: Sequence[str], videos: int) -> str:
        """A sentence on which of the two models is better, given their names and how many videos were scored."""
        if self.better:
            winner, loser = names if self.better == "a" else names[::-1]
            return f"{winner} is better than {loser} (p = {self.p_value:.3g})."
        if videos < MIN_VIDEOS:
            return f"No verdict: it takes at least {MIN_VIDEOS} videos to tell two models apart, not {videos}."
        return f"The difference between {names[0]} and {names[1]} is within chance (p = {self.p_value:.3g})."


class Comparison(msgspec.Struct, frozen=True):
    """What `compare` returns."""

    verdict: str
    overall: Difference  # of the mean over the configs in which both have the figure
    configs: dict[str, Difference]
    videos: int
    fingerprint: str
    model_labelled: float | None  # as in `Evaluation`
    metric: str = FIGURES["f"].path  # the figure's place in a config's scores
    notes: list[str] = []


def video_counts(
    result: Evaluation, configs: Sequence[str], part: str = "all", videos: Sequence[str] | None = None
) -> Ints:
    """`[video, config, count]`, for the `part` of a `Figure`: "first", "all", "end_to_end" or "reading"."""
    tables = [result.configs[config].breakdowns["video"] for config in configs]
    names = tables[0] if videos is None else videos
    return np.array([[getattr(table[video], part).counts for table in tables] for video in names])


def _comparable_configs(
    a: Evaluation, b: Evaluation, names: tuple[str, str], figure: Figure
) -> tuple[list[str], list[str]]:
    """Those in which both have the figure, and the others that both have."""
    if a.fingerprint != b.fingerprint or a.protocol != b.protocol:
        raise InputError(f"{names[0]} and {names[1]} were scored on different labels or protocols. Score both again.")
    if not (common := [config for config in a.configs if config in b.configs]):
        raise InputError(
            f"{names[0]} has {', '.join(a.configs)} and {names[1]} has {', '.join(b.configs)}: no config in common."
        )
    lacking = {
        config: name
        for name, result in zip(names, (a, b))
        for config in common
        if figure.of(result.configs[config]) is None
    }
    if len(lacking) == len(common):
        raise InputError(f"{lacking[common[0]]} has no figure for {figure.title}, which needs {figure.needs}.")
    return [config for config in common if config not in lacking], list(lacking)


def compare_results(a: Evaluation, b: Evaluation, names: tuple[str, str] = ("A", "B"), metric: str = "f") -> Comparison:
    """`compare` for two evaluations on the same labels. The verdict calls them by `names`."""
    figure = figure_named(metric)
    configs, left_out = _comparable_configs(a, b, names, figure)
    counts_a, counts_b = (video_counts(result, configs, figure.part) for result in (a, b))
    overall = Difference.of(counts_a, counts_b, figure)
    verdict = overall.verdict(names, a.videos)
    each = {config: Difference.of(counts_a[:, [n]], counts_b[:, [n]], figure) for n, config in enumerate(configs)}
    notes = [*a.notes, *b.notes, *(f"{config} is left out: a model has no figure there." for config in left_out)]
    return Comparison(
        verdict, overall, each, a.videos, a.fingerprint, a.model_labelled, figure.path, [*dict.fromkeys(notes)]
    )


def compare(a: Any, b: Any, dataset: PathLike = DEFAULT_FOLDER, *, metric: str = "f", **options: Any) -> Comparison:
    """Test whether one model is really better than another, by a paired test over videos.

    Args:
        a: Predictions as `evaluate` takes them, or an `Evaluation`.
        b: Likewise.
        dataset: A folder, or a Hub id.
        metric: `f`, `precision`, `recall`, `first-f`, `end-to-end`, `accuracy`, `cer` or `track-accuracy`.
        options: Those of `evaluate_methods`, in which the two are called `A` and `B`.

    Returns:
        The difference with its interval and p-value, overall and by config, and a verdict in words.
    """
    figure_named(metric)
    results = {"A": a, "B": b}
    if unscored := {name: given for name, given in results.items() if not isinstance(given, Evaluation)}:
        results |= evaluate_methods(unscored, dataset, **{**options, "metrics": "detection"}).methods
    return compare_results(results["A"], results["B"], metric=metric)
