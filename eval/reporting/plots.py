"""`plot`: F and reading against smear, text height or a dose, as a figure for a paper."""

from collections.abc import Sequence
from itertools import product
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textrbl_ds._util.files import PathLike, replacing
from textrbl_ds.errors import InputError
from textrbl_ds.eval.metrics.figures import FIGURES, Figure, figure_named
from textrbl_ds.eval.reporting.series import Line, Series, series_of
from textrbl_ds.eval.results import Evaluation, Experiment, model_labelled
from textrbl_ds.outputs import MARK, check_output

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The mark lets a plot be written again. Without a date, the same scores give the same file.
_METADATA: dict[str, dict[str, Any]] = {
    ".pdf": {"Creator": MARK, "CreationDate": None},
    ".svg": {"Creator": MARK, "Date": None},
    ".png": {"comment": MARK},
}
_SHOWN = ("f", "end-to-end", "accuracy")
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's
_MARKERS, _DASHES = "osD^vP", ("-", "--", "-.", ":")
_PANEL = (2.3, 1.9)  # inches: three fill a page's width
_DODGE = 0.2  # of the distance between ticks: lines are set apart by this in all, so that their intervals show
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "0.9",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": MARK,
    "text.parse_math": False,  # a name with $ in it stays text
}


def check_plot_file(path: PathLike) -> None:
    """Raise unless a plot can be written there."""
    if Path(path).suffix.lower() not in _METADATA:
        raise InputError(f"{path}: a plot is written as .pdf, .svg or .png. Use one of those endings.")
    check_output(path, "a plot that textrbl drew", lambda file: MARK.encode() in file.read_bytes())


def _draw_line(axes: "Axes", line: Line, ticks: Sequence[str], figure: Figure, number: int, count: int) -> Any:
    """The `number`th of `count` lines in a panel. A tick without a figure leaves a gap, and is never drawn as 0."""
    places = [place for place, tick in enumerate(ticks) if tick in line.points]
    points = [line.points[ticks[place]] for place in places]
    values = 100 * np.array([figure.of(point) for point in points], dtype=float)
    spans = 100 * np.array([figure.interval_in(point) or (None, None) for point in points], dtype=float).reshape(-1, 2)
    x, colour = np.array(places) + _DODGE * ((number + 0.5) / count - 0.5), _COLOURS[number % len(_COLOURS)]
    axes.vlines(x, *spans.T, color=colour, linewidth=0.7, alpha=0.6)
    style: dict[str, Any] = {"marker": _MARKERS[number % len(_MARKERS)], "linestyle": _DASHES[number % len(_DASHES)]}
    return axes.plot(x, values, **style, color=colour, linewidth=1.2, markersize=3.5, clip_on=False)[0]


def _draw_panel(
    axes: "Axes", series: Series, figure: Figure, lines: dict[str, Line], names: list[str]
) -> dict[str, Any]:
    """Returns what the legend shows for each of `lines`. `names` are those of all panels, which fix the styles."""
    handles = {
        name: _draw_line(axes, line, series.ticks, figure, names.index(name), len(names))
        for name, line in lines.items()
    }
    axes.set_xticks(range(len(series.ticks)), series.ticks, fontsize=7 if len(series.ticks) < 7 else 6)
    axes.set(xlabel=series.title, ylabel=f"{figure.title} (%)", xlim=(-0.3, len(series.ticks) - 0.7))
    axes.set_ylim(0, 100 if figure.is_share else None)
    return handles


def _rows(series: Series) -> dict[str, dict[str, Line]]:
    """The lines of each row of panels by their names: one method's configs together, or each config's methods."""
    if len({line.method for line in series.lines}) == 1:
        return {"": {line.group: line for line in series.lines}}
    groups = dict.fromkeys(line.group for line in series.lines)
    return {group: {line.method: line for line in series.lines if line.group == group} for group in groups}


def _footnote(result: Evaluation) -> str:
    """What a reader must know of the truth; nothing for real footage that people labelled."""
    notes = ["The footage is a rendered sample."] * result.sample
    return " ".join(notes + ([model_labelled(result.model_labelled)] if result.model_labelled else []))


def _font_families(texts: Sequence[str]) -> list[str]:
    """Matplotlib's own font, and the system's for names that it cannot write."""
    from matplotlib import font_manager

    from textrbl_ds._util.fonts import font_file_for

    files = {file for char in set("".join(texts)) if not char.isascii() and (file := font_file_for(char))}
    for file in files:
        font_manager.fontManager.addfont(file)
    return ["DejaVu Sans", *sorted(font_manager.FontProperties(fname=file).get_name() for file in files)]


def plot(
    result: Evaluation | Experiment, out: PathLike, against: str | None = None, figures: Sequence[str] = ()
) -> None:
    """Draw scores with their 95% intervals: a panel for each figure, and a line for each method.

    Args:
        result: Of `evaluate`, or of `evaluate_methods`.
        out: A .pdf, .svg or .png file.
        against: `dose`, a degradation such as `shake`, `smear` or `height`. By default the first that varies.
        figures: As `compare` names them. By default F, and where there are transcripts end-to-end F and accuracy.
    """
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    check_plot_file(path := Path(out))
    experiment = result if isinstance(result, Experiment) else Experiment({"": result})
    series = series_of(experiment, against)
    points = [point for line in series.lines for point in line.points.values()]
    scored = [FIGURES[name] for name in _SHOWN if name == "f" or any(FIGURES[name].of(p) is not None for p in points)]
    shown, rows = [figure_named(name) for name in figures] or scored, _rows(series)
    names = list(dict.fromkeys(name for lines in rows.values() for name in lines))
    with matplotlib.rc_context(_STYLE | {"font.family": _font_families(names)}):
        # With one figure, the configs' panels stand side by side.
        across = len(shown) if len(shown) > 1 else min(len(rows), 3)
        down, columns = ceil(len(shown) * len(rows) / across), min(len(names), 2 * across)
        size = max(_PANEL[0] * across, 3.3), _PANEL[1] * down + 0.2 * (1 + ceil(len(names) / columns))
        canvas, handles = Canvas(size, layout="constrained"), dict[str, Any]()
        for number, (group, figure) in enumerate(product(rows, shown), 1):
            axes = canvas.add_subplot(down, across, number, title=group if len(rows) > 1 else "")
            handles |= _draw_panel(axes, series, figure, rows[group], names)
        canvas.legend(
            [handles[name] for name in names], names, loc="outside upper center", ncols=columns, frameon=False
        )
        if footnote := _footnote(next(iter(experiment.methods.values()))):
            canvas.supxlabel(footnote, fontsize=6, color="0.35", wrap=True)
        with replacing(path) as partial:
            canvas.savefig(partial, dpi=300, metadata=_METADATA[path.suffix.lower()])
