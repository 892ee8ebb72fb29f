"""The commands that score."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textrbl_ds._util import terminal
from textrbl_ds.defaults import DEFAULT_PROTOCOL, DEFAULT_SPLIT, METRICS
from textrbl_ds.errors import InputError, one_of

if TYPE_CHECKING:
    from textrbl_ds.eval.results import Evaluation, Experiment

app = typer.Typer()
PANEL = "Score"
_DECLARE = "If the predictions follow another convention (FILE= says it of one file)"

Truth = Annotated[
    Path | None, typer.Option(metavar="PATH", help="Score against this label file, folder or zip, not a dataset.")
]
Config = Annotated[
    str | None, typer.Option(metavar="NAME", help="The config to score.", show_default="those in the file, or raw")
]
Split = Annotated[str, typer.Option(metavar="NAME")]
Protocol = Annotated[
    str,
    typer.Option(
        metavar="textrbl|icdar|cleval",
        help="icdar scores quads by the Robust Reading rules; cleval scores characters, so words and lines compare.",
    ),
]
Frames = Annotated[
    str | None,
    typer.Option(metavar="labelled|all", help="With --truth: skip frames that have no record, or take them as empty."),
]
FrameBase = Annotated[
    list[str] | None,
    typer.Option(metavar="[FILE=]0|1", help="The number of a video's first frame.", rich_help_panel=_DECLARE),
]
BoxFormat = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[FILE=]ORDER", help="What bbox holds: xywh, xyxy, cxcywh, yxyx or yxhw.", rich_help_panel=_DECLARE
    ),
]
Coordinates = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[FILE=]UNITS",
        help="Whose pixels the boxes are in: a config's; normalized; or a resized frame's, such as 1000x1000,"
        " longer960, letterbox640 or scale0.5.",
        rich_help_panel=_DECLARE,
    ),
]
_FIGURES = "f, precision, recall, first-f, end-to-end, accuracy, cer, track-accuracy"


From = Annotated[
    list[str] | None,
    typer.Option(
        "--from", metavar="[FILE=]FORMAT", help="The predictions' format.", show_default="their content tells"
    ),
]
TruthFrom = Annotated[
    str | None, typer.Option(metavar="FORMAT", help="That of --truth.", show_default="its content tells")
]


def _declared(**options: list[str] | None) -> dict[str, Any]:
    """Each option's values by the file that they name, or under None."""
    declared: dict[str, dict[str | None, Any]] = {
        name: {file or None: value for file, _, value in (each.rpartition("=") for each in values or ())}
        for name, values in options.items()
    }
    bases = {file: int(one_of("--frame-base", value, ("0", "1"))) for file, value in declared["frame_base"].items()}
    return declared | {"frame_base": bases}


def _listed(names: str) -> list[str]:
    return names.replace(",", " ").split()


@app.command("eval", rich_help_panel=PANEL)
def evaluate(
    predictions: Annotated[
        list[str],
        typer.Argument(
            metavar="PREDS...",
            help="Records, or any label file that `convert` reads. Several are methods; NAME=FILE names one.",
        ),
    ],
    dataset: terminal.OptionalDataset = None,
    truth: Truth = None,
    config: Config = None,
    split: Split = DEFAULT_SPLIT,
    protocol: Protocol = DEFAULT_PROTOCOL,
    metrics: Annotated[str, typer.Option(metavar="LIST", help="P, R, F and reading are always given.")] = ",".join(
        METRICS
    ),
    frames: Frames = None,
    by: Annotated[
        str, typer.Option(metavar="LIST", help="Breakdowns: difficulty, scene, lighting, height, smear, video, iou.")
    ] = "",
    figures: Annotated[
        str,
        typer.Option(
            metavar="LIST",
            help=f"What breakdowns, plots and tables of methods show: {_FIGURES}. Those tables also take ap, hota ...",
            show_default="F and reading",
        ),
    ] = "",
    format: Annotated[str, typer.Option(metavar="text|json|csv|markdown|latex")] = "text",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the scores, as .pdf, .svg or .png.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="dose|smear|height",
            help="The plot's x axis. A degradation's name, such as shake, picks its dose.",
            show_default="smear or height if --by has it; else the first that varies",
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page of curves and worst cases.")
    ] = None,
    source_format: From = None,
    truth_from: TruthFrom = None,
    frame_base: FrameBase = None,
    box_format: BoxFormat = None,
    coordinates: Coordinates = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Score one method or several: P, R and F on first and all frames, reading, AP and the tracking metrics."""
    from textrbl_ds.eval import evaluation, experiment
    from textrbl_ds.eval.reporting import tables

    one_of("format", format, ("json", *tables.RENDERERS))
    kinds, shown = [one_of("breakdown", kind, tables.BREAKDOWNS) for kind in _listed(by)], _listed(figures)
    plotted = tables.figures_with_counts(shown)
    if plot is not None:
        from textrbl_ds.eval.reporting import plots

        plots.check_plot_file(plot)
    elif against is not None:
        raise InputError("--against goes with --plot FILE.")
    methods, declared = (
        experiment.named_methods(predictions),
        _declared(frame_base=frame_base, box_format=box_format, coordinates=coordinates, format=source_format),
    )
    source = terminal.dataset_unless(dataset, truth, "--truth")
    options: dict[str, Any] = {"truth": truth, "config": config, "split": split, "protocol": protocol}
    options |= {"metrics": metrics, "frames": frames, "truth_format": truth_from}
    result: Evaluation | Experiment
    if len(methods) == 1:
        ((method, file),) = methods.items()
        for name, values in declared.items():
            _, options[name] = experiment.for_each_method(methods, f"--{name.replace('_', '-')}", values)[method]
        result = evaluation.evaluate(file, source, report=report, **options)
    elif report is not None:
        raise InputError("--report shows one method. Give it one file of predictions.")
    else:
        result = experiment.evaluate_methods(methods, source, **options, **declared)
    text = None if as_json or format == "json" else tables.render(result, format, kinds, shown)
    if plot is not None:
        binned = (kind for kind in kinds if kind in ("smear", "height"))
        plots.plot(result, plot, against or next(binned, None), plotted)
    if text is None:
        terminal.print_json(result)
    else:
        terminal.say(text)
    for note in [*result.notes, *(f"Wrote {path}." for path in (report, plot) if path)]:
        terminal.note(note)


@app.command(rich_help_panel=PANEL)
def miou(
    manual: Annotated[
        Path | None, typer.Argument(help="Manual labels.", show_default="the dataset's own subset")
    ] = None,
    dataset: terminal.OptionalDataset = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check this file, such as `track`'s, not a dataset.")
    ] = None,
    source_format: Annotated[
        str | None,
        typer.Option("--from", metavar="FORMAT", help="That of the manual labels.", show_default="their content tells"),
    ] = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Check tracked labels against a manual subset."""
    from textrbl_ds.eval.metrics import agreement
    from textrbl_ds.eval.reporting import tables

    result = agreement.miou(
        manual, terminal.dataset_unless(dataset, manual and labels, "--labels"), labels=labels, format=source_format
    )
    for note in result.notes:
        terminal.note(note)
    if as_json:
        terminal.print_json(result)
        return
    rows = [[name, tables.shown(value)] for name, value in [*result.videos.items(), ("All manual boxes", result.miou)]]
    terminal.say(terminal.table([["Video", "mIoU (%)"], *rows]))
    terminal.say(
        f"\n{result.boxes:,} manual boxes; {result.missing:,} have no scored label ({result.lost_boxes:,} lost)"
        " and count 0."
    )


@app.command(rich_help_panel=PANEL)
def compare(
    a: Annotated[Path, typer.Argument(help="A prediction file.")],
    b: Annotated[Path, typer.Argument(help="Another.")],
    metric: Annotated[str, typer.Option(metavar="NAME", help=f"The figure to test: {_FIGURES}.")] = "f",
    dataset: terminal.OptionalDataset = None,
    truth: Truth = None,
    config: Config = None,
    split: Split = DEFAULT_SPLIT,
    protocol: Protocol = DEFAULT_PROTOCOL,
    frames: Frames = None,
    source_format: From = None,
    truth_from: TruthFrom = None,
    frame_base: FrameBase = None,
    box_format: BoxFormat = None,
    coordinates: Coordinates = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Say whether A is really better than B, in F or in reading, by a paired test over videos."""
    from textrbl_ds.eval import comparison, results
    from textrbl_ds.eval.metrics.figures import figure_named
    from textrbl_ds.eval.reporting import tables

    result = comparison.compare(
        a,
        b,
        terminal.dataset_unless(dataset, truth, "--truth"),
        truth=truth,
        config=config,
        split=split,
        protocol=protocol,
        frames=frames,
        metric=metric,
        truth_format=truth_from,
        **_declared(frame_base=frame_base, box_format=box_format, coordinates=coordinates, format=source_format),
    )
    for note in result.notes:
        terminal.note(note)
    if as_json:
        terminal.print_json(result)
        return
    differences = result.configs | ({"mean": result.overall} if len(result.configs) > 1 else {})
    rows = [
        [name, *map(tables.shown, (d.a, d.b, d.difference, d.interval)), f"{d.p_value:.3g}"]
        for name, d in differences.items()
    ]
    terminal.say(terminal.table([[f"{figure_named(metric).title} (%)", "A", "B", "A - B", "95% interval", "p"], *rows]))
    origin = "" if result.model_labelled is None else f" {results.model_labelled(result.model_labelled)}"
    terminal.say(f"\n{result.verdict}{origin}")
