"""Scores as tables: the configs side by side, in terminal text, CSV, Markdown or LaTeX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from textrbl_ds._util import escaping, terminal
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.results import Evaluation, Interval, model_labelled

Cell = str | int | float | Interval | None  # a float is a share, shown in percent
BREAKDOWNS = ("difficulty", "scene", "lighting", "height", "video", "iou")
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


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]
    left: int = 1  # columns of text

    @property
    def lines(self) -> list[Sequence[Cell]]:
        return [self.header, *self.rows]


def shown(cell: Cell) -> str:
    if isinstance(cell, tuple):
        return f"{shown(cell[0])} to {shown(cell[1])}"
    if isinstance(cell, float):
        return f"{100 * cell:z.2f}"
    return "-" if cell is None else str(cell)


def figure(scores: object, path: str) -> Any:
    """The field at a dotted path; None if a part on the way is."""
    return reduce(lambda part, name: getattr(part, name, None), path.split("."), scores)


def _side_by_side(title: str, configs: Sequence[str], rows: dict[str, list[Cell]]) -> Table:
    """With Raw first, each other config gets a column of its drop from Raw."""
    others = range(1, len(configs)) if configs[0] == RAW else range(0)

    def drops(cells: list[Cell]) -> list[Cell]:
        pairs = [(cells[0], cells[number]) for number in others]
        return [raw - other if isinstance(raw, float) and isinstance(other, float) else "" for raw, other in pairs]

    header = [title, *configs, *(f"drop to {configs[number]}" for number in others)]
    return Table(header, [[name, *cells, *drops(cells)] for name, cells in rows.items()])


def summary(result: Evaluation) -> Table:
    """A metric that no config has is left out, but for P, R and F."""
    rows: dict[str, list[Cell]] = {}
    for name, path in _METRICS.items():
        cells = [figure(scores, path) for scores in result.configs.values()]
        if name[-2:] in (" P", " R") or path in ("first.f", "all.f") or any(cell is not None for cell in cells):
            rows[name] = cells
    return _side_by_side("Metric (%)", list(result.configs), rows)


def breakdown(result: Evaluation, kind: str) -> Table:
    columns: list[dict[str, float | None]] = []
    for scores in result.configs.values():
        if one_of("breakdown", kind, BREAKDOWNS) == "iou":
            columns.append(scores.f_by_iou)
        elif kind in scores.breakdowns:
            columns.append({name: part.all.f for name, part in scores.breakdowns[kind].items()})
        else:
            raise InputError(f"--by {kind}: the truth gives no {kind}. A dataset takes it from clips.csv.")
    names = dict.fromkeys(name for column in columns for name in column)
    title = f"All frames F by {'IoU threshold' if kind == 'iou' else kind} (%)"
    return _side_by_side(
        title, list(result.configs), {name: [column.get(name) for column in columns] for name in names}
    )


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


def render(result: Evaluation, format: str = "text", by: Sequence[str] = ()) -> str:
    """The summary, the breakdowns in `by`, and what they were measured on."""
    tables = [summary(result), *(breakdown(result, kind) for kind in by)]
    if one_of("format", format, RENDERERS) == "csv":
        # One table, so that any CSV reader takes it.
        rows = [[f"{table.header[0][:-4]}: {row[0]}", *row[1:]] for table in tables[1:] for row in table.rows]
        counts: dict[str, Cell] = {
            "Boxes": result.boxes,
            "Ignored boxes": result.ignored_boxes,
            "Lost boxes": result.lost_boxes,
            "Model-labelled": result.model_labelled,
        }
        blanks = [None] * (len(tables[0].header) - 1 - len(result.configs))
        rows += [[name, *[count] * len(result.configs), *blanks] for name, count in counts.items()]
        return _csv(Table(tables[0].header, tables[0].rows + rows))
    return "\n\n".join([*map(RENDERERS[format], tables), ("% " if format == "latex" else "") + provenance(result)])
