"""The commands that score."""

from pathlib import Path
from typing import Annotated

import typer

from textrbl_ds._util import terminal
from textrbl_ds.defaults import DEFAULT_PROTOCOL, DEFAULT_SPLIT, METRICS

app = typer.Typer()
PANEL = "Score"
_DECLARE = "If the predictions follow another convention"

Truth = Annotated[
    Path | None, typer.Option(metavar="PATH", help="Score against this label file, folder or zip, not a dataset.")
]
Config = Annotated[
    str | None, typer.Option(metavar="NAME", help="The config to score.", show_default="those in the file, or raw")
]
Split = Annotated[str, typer.Option(metavar="NAME")]
Protocol = Annotated[str, typer.Option(metavar="textrbl|icdar", help="icdar scores quads by the Robust Reading rules.")]
Frames = Annotated[
    str | None,
    typer.Option(metavar="labelled|all", help="With --truth: skip frames that have no record, or take them as empty."),
]
FrameBase = Annotated[
    int | None, typer.Option(metavar="0|1", help="The number of a video's first frame.", rich_help_panel=_DECLARE)
]
BoxFormat = Annotated[
    str | None, typer.Option(metavar="xywh|xyxy|cxcywh", help="What bbox holds.", rich_help_panel=_DECLARE)
]
Coordinates = Annotated[
    str | None,
    typer.Option(metavar="CONFIG|normalized", help="Whose pixels the boxes are in.", rich_help_panel=_DECLARE),
]


@app.command("eval", rich_help_panel=PANEL)
def evaluate(
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDS", help="Records, or any label file that `convert` reads.")
    ],
    dataset: terminal.OptionalDataset = None,
    truth: Truth = None,
    config: Config = None,
    split: Split = DEFAULT_SPLIT,
    protocol: Protocol = DEFAULT_PROTOCOL,
    metrics: Annotated[str, typer.Option(metavar="LIST", help="P, R and F are always given.")] = ",".join(METRICS),
    frames: Frames = None,
    by: Annotated[
        str, typer.Option(metavar="LIST", help="Breakdowns: difficulty, scene, lighting, height, video, iou.")
    ] = "",
    format: Annotated[str, typer.Option(metavar="text|json|csv|markdown|latex")] = "text",
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page of curves and worst cases.")
    ] = None,
    frame_base: FrameBase = None,
    box_format: BoxFormat = None,
    coordinates: Coordinates = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Score predictions: P, R and F on first and all frames, AP and the tracking metrics."""
    from textrbl_ds.eval import evaluation
    from textrbl_ds.eval.reporting import tables

    result = evaluation.evaluate(
        predictions,
        terminal.dataset_unless(dataset, truth, "--truth"),
        truth=truth,
        config=config,
        split=split,
        protocol=protocol,
        metrics=metrics,
        frames=frames,
        frame_base=frame_base,
        box_format=box_format,
        coordinates=coordinates,
        report=report,
    )
    if as_json or format == "json":
        terminal.print_json(result)
    else:
        terminal.say(tables.render(result, format, by.replace(",", " ").split()))
    for note in [*result.notes, *([f"Wrote {report}."] if report else [])]:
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
    as_json: terminal.AsJson = False,
) -> None:
    """Check tracked labels against a manual subset."""
    from textrbl_ds.eval.metrics import agreement
    from textrbl_ds.eval.reporting import tables

    result = agreement.miou(manual, terminal.dataset_unless(dataset, manual and labels, "--labels"), labels=labels)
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
    dataset: terminal.OptionalDataset = None,
    truth: Truth = None,
    config: Config = None,
    split: Split = DEFAULT_SPLIT,
    protocol: Protocol = DEFAULT_PROTOCOL,
    frames: Frames = None,
    frame_base: FrameBase = None,
    box_format: BoxFormat = None,
    coordinates: Coordinates = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Say whether A is really better than B in all-frame F, by a paired test over videos."""
    from textrbl_ds.eval import comparison, results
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
        frame_base=frame_base,
        box_format=box_format,
        coordinates=coordinates,
    )
    if as_json:
        terminal.print_json(result)
        return
    differences = result.configs | ({"mean": result.overall} if len(result.configs) > 1 else {})
    rows = [
        [name, *map(tables.shown, (d.a, d.b, d.difference, d.interval)), f"{d.p_value:.3g}"]
        for name, d in differences.items()
    ]
    terminal.say(terminal.table([["All frames F (%)", "A", "B", "A - B", "95% interval", "p"], *rows]))
    origin = "" if result.model_labelled is None else f" {results.model_labelled(result.model_labelled)}"
    terminal.say(f"\n{result.verdict}{origin}")
