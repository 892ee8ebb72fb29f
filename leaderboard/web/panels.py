"""What the page shows above its table: one entry in full, or two compared."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from textrbl_ds.eval.comparison import Difference, video_counts
from textrbl_ds.eval.reporting import tables
from textrbl_ds.eval.reporting.tables import shown
from textrbl_ds.eval.results import Evaluation
from textrbl_ds.leaderboard.labels import ServedLabels
from textrbl_ds.leaderboard.ranking import ALL, MEAN, METRICS, Row, View, percent


class Grid(msgspec.Struct):
    """A table of text in a panel."""

    lines: list[list[str]]  # the first is the header
    needed: int  # columns; a narrow screen drops the rest


class Panel(msgspec.Struct):
    """A heading, then the preface, the grids and the remarks."""

    title: str
    preface: str = ""
    grids: list[Grid] = []
    remarks: list[str] = []
    texts: dict[str, str] | None = None  # of one entry, as its submitter can edit them
    has_key: bool = False


class Contender(NamedTuple):
    """An entry's row in the present view, and all its scores."""

    row: Row
    result: Evaluation | None  # None while it is being scored, or if it cannot be


def entry_panel(row: Row, result: Evaluation | None) -> Panel:
    """Nothing in it is by video, or from the file."""
    entry = row.entry
    texts = {field: getattr(entry, field) for field in ("name", "description", "link", "training_data")}
    declared = {"config": entry.config, **msgspec.structs.asdict(entry.declared)}
    declared["from"] = declared.pop("format")
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in declared.items() if value is not None)
    about = f"Entry {entry.id}, submitted {entry.submitted[:16].replace('T', ' ')} UTC{flags and ' with '}{flags}."
    if result is None:
        state = "It is being scored again." if row.status in ("scored", "waiting") else f"Its file {row.status}."
        grids, remarks = [], [state, about]
    else:
        both = tables.summary(result), tables.breakdown(result, "difficulty")
        grids = [Grid([[*map(shown, line)] for line in table.lines], 1 + len(result.configs)) for table in both]
        remarks = [f"{about} {tables.provenance(result)} Scored by textrbl {result.version}."]
    return Panel(entry.shown_name, "", grids, remarks, texts, bool(entry.key_hash))


def _videos_in(view: View, labels: ServedLabels) -> list[str]:
    levels = labels.truth.groups["difficulty"]
    return [video for video, level in zip(labels.truth.videos, levels) if view.difficulty in (ALL, level)]


def _paired_test(pair: Sequence[Contender], configs: list[str], view: View, videos: list[str]) -> Difference | None:
    metric, results = METRICS[view.metric], [each.result for each in pair if each.result]
    if metric.counted is None or len(results) < 2 or any(each.row.configs[c] is None for each in pair for c in configs):
        return None
    a, b = (video_counts(result, configs, metric.part(view.frames), videos) for result in results)
    return Difference.of(a, b, metric.counted)


def _verdict(pair: Sequence[Contender], test: Difference | None, view: View, videos: int) -> str:
    names, metric = [each.row.entry.shown_name for each in pair], METRICS[view.metric]
    if any(each.result is None for each in pair):
        return "No verdict: an entry has no scores on the present labels yet."
    if lacking := [name for name, each in zip(names, pair) if each.row.score is None]:
        where = "some configs" if view.config == MEAN else view.config
        return f"No verdict: {lacking[0]} has no {metric.title} in {where}."
    if test is None:
        return f"No verdict: {metric.title} has no paired test."
    return test.verdict(names, videos)


def comparison_panel(pair: Sequence[Contender], view: View, labels: ServedLabels) -> Panel:
    """The figures are the table's own, so a mean stands only where the row has one."""
    videos, metric = _videos_in(view, labels), METRICS[view.metric]
    groups = {config: [config] for config in labels.configs} | ({MEAN: labels.configs} if view.config == MEAN else {})
    tests = {name: _paired_test(pair, configs, view, videos) for name, configs in groups.items()}
    lines = [["Config", "A", "B", "A−B", "p", "95% interval"]]
    for name, test in tests.items():
        a, b = (each.row.score if name == MEAN else each.row.configs[name] for each in pair)
        shares = a, b, None if a is None or b is None else a - b
        figures = ["-" if share is None else f"{percent(share):z.2f}" for share in shares]
        lines.append([name, *figures, *([f"{test.p_value:.2g}", shown(test.interval)] if test else ["-", "-"])])
    ranked_by = "the mean of all configs" if view.config == MEAN else view.config
    preface = f"A is {pair[0].row.entry.shown_name}, and B is {pair[1].row.entry.shown_name}."
    remark = f"{metric.title} in percent, on {view.scope}. The verdict is on {ranked_by}, by a paired test over videos."
    verdict = _verdict(pair, tests[view.config], view, len(videos))
    return Panel(verdict, preface, [Grid(lines, len(lines[0]))], [remark])
