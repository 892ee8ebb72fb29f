"""From scores to a ranked table."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec

from textrbl_ds._util import escaping
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.comparison import video_counts
from textrbl_ds.eval.metrics.figures import FIGURES, Figure
from textrbl_ds.eval.metrics.intervals import interval
from textrbl_ds.eval.reporting.tables import figure
from textrbl_ds.eval.results import Evaluation, Interval
from textrbl_ds.leaderboard.entry import Entry
from textrbl_ds.leaderboard.store import Summary

MEAN = "mean"
ALL = "all"
FRAMES = {ALL: "all frames", "first": "first frames"}
UNFIT = "does not fit the present labels"


class Metric(NamedTuple):
    """A figure that a board can rank by."""

    title: str
    # One that is counted by video has intervals, a paired test and a value for each difficulty. The others are
    # fields of a config's scores, at the path that is their name in `METRICS`.
    counted: Figure | None = None

    @property
    def by_frames(self) -> bool:
        """Whether it exists for first frames too."""
        return self.counted is not None and self.counted.part == ALL

    @property
    def needs_transcripts(self) -> bool:
        """Whether it is about reading."""
        return self.counted is not None and not self.by_frames

    @property
    def sign(self) -> int:
        """1 if higher is better, -1 if lower is."""
        return -1 if self.counted and not self.counted.is_share else 1

    def part(self, frames: str) -> str:
        """The field of a result that holds a counted metric on these frames."""
        return self.counted.part if self.counted and not self.by_frames else frames


METRICS = {
    "f": Metric("F", FIGURES["f"]),
    "precision": Metric("Precision", FIGURES["precision"]),
    "recall": Metric("Recall", FIGURES["recall"]),
    "end-to-end": Metric("End-to-end F", FIGURES["end-to-end"]),
    "accuracy": Metric("Reading accuracy", FIGURES["accuracy"]),
    "cer": Metric("Character error rate", FIGURES["cer"]),
    "ap50": Metric("AP50"),
    "ap": Metric("AP"),
    **{f"tracking.{name}": Metric(name.upper()) for name in ("hota", "mota", "idf1", "ata")},
}


class View(msgspec.Struct, frozen=True):
    """What a table shows and is ranked by."""

    config: str = MEAN
    frames: str = ALL
    difficulty: str = ALL
    metric: str = "f"

    def check(self, configs: Sequence[str], difficulties: Sequence[str]) -> None:
        """Raise unless a board with these configs and difficulties has this view."""
        one_of("config", self.config, (MEAN, *configs))
        one_of("protocol", self.frames, FRAMES)
        one_of("difficulty", self.difficulty, (ALL, *difficulties))
        metric = METRICS[one_of("metric", self.metric, METRICS)]
        if (self.frames != ALL and not metric.by_frames) or (self.difficulty != ALL and not metric.counted):
            raise InputError(f"There is no {metric.title} for {self.scope}.")

    @property
    def scope(self) -> str:
        """The frames and videos, in words."""
        return f"{FRAMES[self.frames]} of {self.difficulty} videos"

    @property
    def figure_key(self) -> str:
        """Its place in `Summary.figures`."""
        return f"{self.frames}/{self.difficulty}/{self.metric}"

    @property
    def interval_key(self) -> str:
        """Its place in `Summary.intervals`, which are kept for all frames of all videos."""
        return self.config if self.figure_key == View().figure_key else f"{self.config}/{self.figure_key}"


class Row(msgspec.Struct, frozen=True):
    """One entry in one view. Its figures are fractions, and None where it lacks them."""

    rank: int | None
    entry: Entry
    score: float | None
    interval: Interval | None
    configs: dict[str, float | None]
    drop: float | None  # how much worse than Raw the worst of the others is
    status: str  # "scored", "waiting" to be scored on new labels, "hidden", "withdrawn" or `UNFIT`
    fingerprint: str | None
    version: str | None


def percent(share: float) -> float:
    """As the page shows it. The first rounding keeps a sum's last bit from deciding the second.

    >>> percent(0.12345 + 1e-16) == percent(0.12345 - 1e-16)
    True
    """
    return round(round(100 * share, 9), 2)


def _figures(result: Evaluation, config: str) -> dict[str, float]:
    scores, found = result.configs[config], {}
    for name, metric in METRICS.items():
        if metric.counted is None:
            found[View(metric=name).figure_key] = figure(scores, name)
            continue
        for level, part in {ALL: scores, **scores.breakdowns.get("difficulty", {})}.items():
            for frames in FRAMES if metric.by_frames else [ALL]:
                path = f"{metric.part(frames)}.{metric.counted.field}"
                found[View(MEAN, frames, level, name).figure_key] = figure(part, path)
    return {key: value for key, value in found.items() if value is not None}


def summarise(result: Evaluation, basis: str) -> Summary:
    """The figures of every view."""
    figures = {config: _figures(result, config) for config in result.configs}
    intervals: dict[str, Interval | None] = {}
    for name, (_, counted) in METRICS.items():
        having = [config for config in figures if View(metric=name).figure_key in figures[config]]
        if counted and having:
            counts = video_counts(result, having, counted.part)
            tables = {MEAN: counts, **{config: counts[:, [number]] for number, config in enumerate(having)}}
            intervals |= {
                View(key, metric=name).interval_key: interval(table, counted) for key, table in tables.items()
            }
    known = {key: span for key, span in intervals.items() if span}
    return Summary(result.fingerprint, result.version, figures, known, basis=basis)


def _row(entry: Entry, summary: Summary | None, configs: Sequence[str], view: View) -> Row:
    status = "hidden" if entry.hidden else "withdrawn" if entry.withdrawn else None
    if summary is None:
        return Row(None, entry, None, None, dict.fromkeys(configs), None, status or "waiting", None, None)
    key, sign = view.figure_key, METRICS[view.metric].sign
    values = {config: summary.figures.get(config, {}).get(key) for config in configs}
    known = [value for value in values.values() if value is not None]
    complete = len(known) == len(configs)
    score = values[view.config] if view.config != MEAN else fmean(known) if complete else None
    span = None if score is None else summary.intervals.get(view.interval_key)
    drop = max(sign * (known[0] - other) for other in known[1:]) if complete and len(known) > 1 else None
    status = status or summary.error or "scored"
    return Row(None, entry, score, span, values, drop, status, summary.fingerprint, summary.version)


def ranked(scored: Sequence[tuple[Entry, Summary | None]], configs: Sequence[str], view: View) -> list[Row]:
    """Best first. Scores that show as equal share a rank. An entry without the figure, or unlisted, has none."""
    one_of("config", view.config, (MEAN, *configs))
    sign = METRICS[one_of("metric", view.metric, METRICS)].sign
    rows = [_row(entry, summary, configs, view) for entry, summary in scored]
    competing = [(row.score, row) for row in rows if row.score is not None and row.entry.is_listed]
    ranks: dict[float, int] = {}
    placed = [
        msgspec.structs.replace(row, rank=ranks.setdefault(percent(score), place))
        for place, (score, row) in enumerate(sorted(competing, key=lambda pair: -sign * pair[0]), 1)
    ]
    return placed + [row for row in rows if row.score is None or not row.entry.is_listed]


def as_csv(rows: Sequence[Row], configs: Sequence[str], view: View) -> str:
    """In percent. Every line names the view, so that it still says what it is when it is pasted elsewhere."""
    described = ("id", "reference", "submitted", "training_data", "link", "description")
    named = {"metric": view.metric, "ranked_by": view.config, "frames": view.frames, "difficulty": view.difficulty}
    lines = []
    for row in rows:
        shares = row.score, *(row.interval or (None, None)), *row.configs.values()
        figures = (None if share is None else round(100 * share, 4) for share in shares)
        texts = (getattr(row.entry, name) for name in described)
        lines.append(
            [
                row.rank,
                row.entry.shown_name,
                *figures,
                *texts,
                row.status,
                row.fingerprint,
                row.version,
                *named.values(),
            ]
        )
    header = ["rank", "name", "score", "low", "high", *configs, *described, "status", "labels", "textrbl", *named]
    return escaping.csv_text([header, *lines])
