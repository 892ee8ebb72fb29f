"""Scores as tables, with the configs side by side: in terminal text, CSV, Markdown or LaTeX."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from textrbl_ds._util import escaping, terminal
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.matching.hits import CLEVAL
from textrbl_ds.eval.metrics.breakdowns import NO_SMEAR
from textrbl_ds.eval.metrics.figures import FIGURES, Figure, figure_named
from textrbl_ds.eval.results import ConfigScores, Evaluation, Experiment, Interval, Part, Reading, model_labelled

Cell = str | int | float | Interval | None  # a float is a share, shown in percent
BREAKDOWNS = ("difficulty", "scene", "lighting", "height", "smear", "video", "iou")
_METRICS = {
    "First frame P": "first.precision",
    "First frame R": "first.recall",
    "First frame F": "first.f",
    "All frames P": "all.precision",
    "All frames R": "all.recall",
    "All frames F": "all.f",
    "All frames F, 95% interval": "all.f_interval",
    "AP50": "ap50",
    "AP": "ap",
    "End-to-end F": "end_to_end.f",
    "End-to-end F, 95% interval": "end_to_end.f_interval",
    "Reading accuracy": "reading.accuracy",
    "Reading accuracy, 95% interval": "reading.accuracy_interval",
    "Character error rate": "reading.cer",
    "Reading accuracy by track": "reading.track_accuracy",
    "mIoU with the manual subset": "miou",
    **{name.upper(): f"tracking.{name}" for name in ("hota", "mota", "motp", "idf1", "ata")},
    "ID switches": "tracking.switches",
}
_USUAL_FIGURES = ("f", "end-to-end", "accuracy", "cer")  # of breakdowns and of several methods, where they exist
# What a table of several methods can show besides `FIGURES`.
_OTHER_FIGURES = {
    path.rpartition(".")[2]: path for path in _METRICS.values() if path.startswith(("ap", "miou", "tracking"))
}
_TITLES = {path: title for title, path in _METRICS.items()}


@dataclass(frozen=True)
class Table:
    """Figures before they are given a format."""

    header: list[str]
    rows: list[list[Cell]]
    left: int = 1  # columns of text

    @property
    def lines(self) -> list[Sequence[Cell]]:
        """The header, and then the rows."""
        return [self.header, *self.rows]


def shown(cell: Cell) -> str:
    """A cell as text: shares in percent to two decimals, and `-` for None."""
    if isinstance(cell, tuple):
        return f"{shown(cell[0])} to {shown(cell[1])}"
    if isinstance(cell, float):
        return f"{100 * cell:z.2f}"
    return "-" if cell is None else str(cell)


def figure(scores: object, path: str) -> Any:
    """The field at a dotted path; None if a part on the way is."""
    return reduce(lambda part, name: getattr(part, name, None), path.split("."), scores)


def _drop_columns(configs: Sequence[str]) -> range:
    """With Raw first, each other config gets a column of its drop from Raw."""
    return range(1, len(configs)) if configs[0] == RAW else range(0)


def _drop_headings(configs: Sequence[str]) -> list[str]:
    return [f"drop to {configs[number]}" for number in _drop_columns(configs)]


def _drops(configs: Sequence[str], cells: Sequence[Cell]) -> list[Cell]:
    pairs = [(cells[0], cells[number]) for number in _drop_columns(configs)]
    return [raw - other if isinstance(raw, float) and isinstance(other, float) else "" for raw, other in pairs]


def summary(result: Evaluation) -> Table:
    """One method's metrics by configs. A metric that no config has is left out, but for P, R and F."""
    configs, rows = list(result.configs), []
    for name, path in _METRICS.items():
        cells = [figure(scores, path) for scores in result.configs.values()]
        if name[-2:] in (" P", " R") or path in ("first.f", "all.f") or any(cell is not None for cell in cells):
            rows.append([name, *cells, *_drops(configs, cells)])
    if any(dropped := [scores.dropped for scores in result.configs.values()]):
        rows.append(["Predictions in ignored boxes", *dropped, *_drops(configs, dropped)])
    return Table(["Metric (%)", *configs, *_drop_headings(configs)], rows)


def _all_scores(experiment: Experiment) -> list[ConfigScores]:
    return [scores for result in experiment.methods.values() for scores in result.configs.values()]


def _usual_figures(experiment: Experiment) -> list[str]:
    scored = _all_scores(experiment)
    return [
        name for name in _USUAL_FIGURES if name == "f" or any(FIGURES[name].of(each) is not None for each in scored)
    ]


def figures_with_counts(figures: Sequence[str]) -> list[str]:
    """Those of a table's figures that a breakdown or a plot can show too. An unknown name raises."""
    return [name for name in figures if name.lower() not in _OTHER_FIGURES and figure_named(name, _OTHER_FIGURES)]


def methods_table(experiment: Experiment, figures: Sequence[str] = ()) -> Table:
    """Methods by configs, with their mean, for each figure. A method that lacks a config has no mean."""
    configs, rows = experiment.configs, []
    for name in figures or _usual_figures(experiment):
        path = _OTHER_FIGURES.get(name.lower()) or figure_named(name, _OTHER_FIGURES).path
        for method, result in experiment.methods.items():
            cells = [figure(result.configs.get(config), path) for config in configs]
            mean = sum(cells) / len(cells) if all(isinstance(cell, float) for cell in cells) else None
            rows.append([_TITLES[path], method, *cells, *[mean] * (len(configs) > 1)])
    return Table(["Metric (%)", "Method", *configs, *["mean"] * (len(configs) > 1)], rows, left=2)


@dataclass(frozen=True)
class _Breakdown:
    """One figure by one kind of bin. A row is a bin and a method, and has one cell for each config."""

    kind: str
    figure: str
    counted: str  # what the counts are of
    values: dict[tuple[str, str], list[Cell]]
    counts: dict[tuple[str, str], list[Cell]]


def _count(part: Part, shown_figure: Figure) -> int | None:
    """How much truth a figure rests on."""
    if (own := getattr(part, shown_figure.part)) is None:
        return None
    if isinstance(own, Reading):
        return own.tracks if shown_figure.field == "track_accuracy" else own.boxes
    return int(own.tp + own.fn)


def _bins(result: Evaluation, config: str, kind: str, shown_figure: Figure) -> dict[str, tuple[Cell, Cell]]:
    """Each bin's figure and count."""
    if (scores := result.configs.get(config)) is None:
        return {}
    if kind == "iou":
        return {threshold: (f, result.boxes - result.ignored_boxes) for threshold, f in scores.f_by_iou.items()}
    parts = scores.breakdowns.get(kind, {})
    return {name: (shown_figure.of(part), _count(part, shown_figure)) for name, part in parts.items()}


def _breakdowns(experiment: Experiment, kind: str, figures: Sequence[str]) -> Iterator[_Breakdown]:
    one_of("breakdown", kind, BREAKDOWNS)
    if kind != "iou" and not any(kind in scores.breakdowns for scores in _all_scores(experiment)):
        cause = NO_SMEAR if kind == "smear" else f"the truth gives no {kind}. A dataset takes it from clips.csv."
        raise InputError(f"--by {kind}: {cause}")
    protocol = next(iter(experiment.methods.values())).protocol
    names = figures_with_counts(figures) or _usual_figures(experiment)
    for each in [FIGURES["f"]] if kind == "iou" else map(figure_named, names):
        columns = {
            method: [_bins(result, config, kind, each) for config in experiment.configs]
            for method, result in experiment.methods.items()
        }
        bins = dict.fromkeys(name for own in columns.values() for column in own for name in column)
        rows = {
            (name, method): [c.get(name, (None, None)) for c in own] for name in bins for method, own in columns.items()
        }
        counted = "Characters" if protocol == CLEVAL and kind != "iou" else "Boxes"
        if each.part == "reading":
            counted = "Tracks" if each.field == "track_accuracy" else "Matched boxes"
        values, counts = ({row: [cell[at] for cell in cells] for row, cells in rows.items()} for at in (0, 1))
        yield _Breakdown("IoU threshold" if kind == "iou" else kind, each.title, counted, values, counts)


def _breakdown_table(part: _Breakdown, experiment: Experiment) -> Table:
    """Only the configs that have these bins are shown. They share one column of counts if theirs are the same."""
    several, columns = len(experiment.methods) > 1, list(zip(*part.counts.values()))
    kept = [n for n, values in enumerate(zip(*part.values.values())) if {*values, *columns[n]} != {None}]
    kept = kept or list(range(len(columns)))
    configs, shared = [experiment.configs[n] for n in kept], len({columns[n] for n in kept}) == 1
    header = [
        f"{part.figure} by {part.kind} (%)",
        *["Method"] * several,
        *configs,
        *([] if several else _drop_headings(configs)),
    ]
    header += [part.counted] if shared else [f"{part.counted}, {config}" for config in configs]
    rows: list[list[Cell]] = []
    for row, values in part.values.items():
        cells, counts = [values[n] for n in kept], [part.counts[row][n] for n in (kept[:1] if shared else kept)]
        rows.append([*row[: 1 + several], *cells, *([] if several else _drops(configs, cells)), *counts])
    return Table(header, rows, left=1 + several)


def breakdown(result: Evaluation, kind: str, name: str = "f") -> Table:
    """One method's figure of this name by one of `BREAKDOWNS`, with each row's count of truths."""
    alone = Experiment({"": result})
    return _breakdown_table(next(_breakdowns(alone, kind, [name])), alone)


def breakdown_tables(experiment: Experiment, kinds: Sequence[str], figures: Sequence[str] = ()) -> list[Table]:
    """A table for each kind and figure. By default the figures are F, and those of reading where there are any."""
    return [_breakdown_table(part, experiment) for kind in kinds for part in _breakdowns(experiment, kind, figures)]


def provenance(result: Evaluation) -> str:
    """What the scores were measured on, and who made those labels."""
    where = f"the {result.split} split" if result.split else "the truth"
    origin = "" if result.model_labelled is None else f" {model_labelled(result.model_labelled)}"
    sample = " The footage is a rendered sample, not the paper's." if result.sample else ""
    return (
        f"Protocol {result.protocol} on {where} (labels {result.fingerprint}): {result.videos:,} video(s),"
        f" {result.boxes:,} boxes, of which {result.ignored_boxes:,} are ignored ({result.lost_boxes:,} lost by the"
        f" labeller).{origin}{sample}"
    )


def _text(table: Table) -> str:
    return terminal.table([[*map(shown, row)] for row in table.lines], table.left)


def _csv(table: Table) -> str:
    def cell(value: Cell) -> object:
        if isinstance(value, float):
            return round(100 * value, 4)
        return shown(value) if isinstance(value, tuple) else value

    return escaping.csv_text([table.header, *(map(cell, row) for row in table.rows)]).replace("\r\n", "\n").rstrip("\n")


def _markdown(table: Table) -> str:
    lines = ["| " + " | ".join(escaping.markdown(shown(cell)) for cell in row) + " |" for row in table.lines]
    return "\n".join([lines[0], "|---" * table.left + "|--:" * (len(table.header) - table.left) + "|", *lines[1:]])


def _latex(table: Table) -> str:
    lines = [" & ".join(escaping.latex(shown(cell)) for cell in row) + r" \\" for row in table.lines]
    columns = "l" * table.left + "r" * (len(table.header) - table.left)
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", r"\end{tabular}"]
    )


RENDERERS: dict[str, Callable[[Table], str]] = {"text": _text, "csv": _csv, "markdown": _markdown, "latex": _latex}


def _as_one_table(main: Table, experiment: Experiment, by: Sequence[str], figures: Sequence[str]) -> Table:
    """`main` with the breakdowns and the truth's counts as more rows, so that any CSV reader takes it."""
    configs, several, result = experiment.configs, main.left > 1, next(iter(experiment.methods.values()))
    rows: dict[tuple[str, str], list[Cell]] = {}
    for part in (part for kind in by for part in _breakdowns(experiment, kind, figures)):
        counted = part.counted + " with transcripts" * (part.figure == FIGURES["end-to-end"].title)
        for title, cells in ((part.figure, part.values), (counted, part.counts)):
            rows |= {(f"{title} by {part.kind}: {name}", method): own for (name, method), own in cells.items()}
    totals: dict[str, Cell] = {
        "Boxes": result.boxes,
        "Ignored boxes": result.ignored_boxes,
        "Lost boxes": result.lost_boxes,
        "Model-labelled": result.model_labelled,
    }
    more = [[*row[: main.left], *cells, *([] if several else _drops(configs, cells))] for row, cells in rows.items()]
    more += [[name, *[""] * several, *[total] * len(configs)] for name, total in totals.items()]
    return Table(main.header, main.rows + [[*row, *[None] * (len(main.header) - len(row))] for row in more])


def render(
    result: Evaluation | Experiment, format: str = "text", by: Sequence[str] = (), figures: Sequence[str] = ()
) -> str:
    """The table of one method or of several, its breakdowns, and what they were measured on.

    Args:
        result: Of `evaluate`, or of `evaluate_methods`.
        format: One of `RENDERERS`.
        by: Some of `BREAKDOWNS`.
        figures: What the breakdowns, and a table of several methods, show.
    """
    experiment = result if isinstance(result, Experiment) else Experiment({"": result})
    first = next(iter(experiment.methods.values()))
    main = methods_table(experiment, figures) if len(experiment.methods) > 1 else summary(first)
    if one_of("format", format, RENDERERS) == "csv":
        return _csv(_as_one_table(main, experiment, by, figures))
    tables = [main, *breakdown_tables(experiment, by, figures)]
    return "\n\n".join([*map(RENDERERS[format], tables), ("% " if format == "latex" else "") + provenance(first)])
