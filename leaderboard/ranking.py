"""From scores to a ranked table."""

from collections.abc import Sequence
from statistics import fmean

import msgspec

from textrbl_ds._util import escaping
from textrbl_ds.errors import one_of
from textrbl_ds.eval.comparison import video_counts
from textrbl_ds.eval.metrics.intervals import f_intervals
from textrbl_ds.eval.reporting.tables import figure
from textrbl_ds.eval.results import Evaluation, Interval, Part
from textrbl_ds.leaderboard.store import Entry, Summary

MEAN = "mean"
COUNTED = {"f": "F", "precision": "Precision", "recall": "Recall"}
# These exist only over all frames of all videos.
WHOLE = {
    "ap50": "AP50",
    "ap": "AP",
    "tracking.hota": "HOTA",
    "tracking.mota": "MOTA",
    "tracking.idf1": "IDF1",
    "tracking.ata": "ATA",
}


class View(msgspec.Struct, frozen=True):
    config: str = MEAN  # what the rank is by
    frames: str = "all"
    difficulty: str = "all"
    metric: str = "f"


class Row(msgspec.Struct, frozen=True):
    rank: int | None
    entry: Entry
    score: float | None
    interval: Interval | None
    configs: dict[str, float | None]
    drop: float | None  # from Raw to the worst of the others
    status: str  # "scored", "waiting" to be scored on new labels, or why it cannot be
    fingerprint: str | None
    version: str | None


def summarise(result: Evaluation) -> Summary:
    figures = {}
    for config, scores in result.configs.items():
        parts = {"all": Part(scores.first, scores.all), **scores.breakdowns.get("difficulty", {})}
        found = {
            f"{frames}/{level}/{metric}": figure(part, f"{frames}.{metric}")
            for level, part in parts.items()
            for frames in ("first", "all")
            for metric in COUNTED
        }
        found |= {f"all/all/{metric}": figure(scores, metric) for metric in WHOLE}
        figures[config] = {key: value for key, value in found.items() if value is not None}
    intervals = {config: scores.all.f_interval for config, scores in result.configs.items()}
    intervals[MEAN] = f_intervals(video_counts(result, list(result.configs)))[0]
    return Summary(result.fingerprint, result.version, figures, {key: span for key, span in intervals.items() if span})


def _row(entry: Entry, summary: Summary | None, configs: Sequence[str], view: View) -> Row:
    if summary is None:
        return Row(None, entry, None, None, dict.fromkeys(configs), None, "waiting", None, None)
    key = f"{view.frames}/{view.difficulty}/{view.metric}"
    values = {config: summary.figures.get(config, {}).get(key) for config in configs}
    known = [value for value in values.values() if value is not None]
    complete = len(known) == len(configs)
    score = values[view.config] if view.config != MEAN else fmean(known) if complete else None
    interval = summary.intervals.get(view.config) if key == "all/all/f" and score is not None else None
    drop = known[0] - min(known[1:]) if complete and len(known) > 1 else None
    return Row(
        None, entry, score, interval, values, drop, summary.error or "scored", summary.fingerprint, summary.version
    )


def ranked(scored: Sequence[tuple[Entry, Summary | None]], configs: Sequence[str], view: View) -> list[Row]:
    """Best first; equal scores share a rank. An entry that lacks the figure, or is hidden, has none."""
    one_of("config", view.config, (MEAN, *configs))
    rows = [_row(entry, summary, configs, view) for entry, summary in scored]
    competing = sorted(
        (row for row in rows if row.score is not None and not row.entry.hidden), key=lambda row: -(row.score or 0)
    )
    ranks: dict[float | None, int] = {}
    placed = [msgspec.structs.replace(row, rank=ranks.setdefault(row.score, n)) for n, row in enumerate(competing, 1)]
    return placed + [row for row in rows if row.score is None or row.entry.hidden]


def as_csv(rows: Sequence[Row], configs: Sequence[str]) -> str:
    def percent(value: float | None) -> float | None:
        return None if value is None else round(100 * value, 4)

    described = ("id", "reference", "submitted", "training_data", "link", "description")
    lines = [
        [
            *(row.rank, row.entry.name),
            *map(percent, (row.score, *(row.interval or (None, None)), *row.configs.values())),
            *(getattr(row.entry, name) for name in described),
            *(row.status, row.fingerprint, row.version),
        ]
        for row in rows
    ]
    return escaping.csv_text(
        [["rank", "name", "score", "low", "high", *configs, *described, "status", "labels", "textrbl"], *lines]
    )
