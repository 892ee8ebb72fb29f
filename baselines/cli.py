"""The commands that run and train detectors."""

from pathlib import Path
from typing import Annotated

import typer

from textrbl_ds._util import terminal
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_SPLIT, LINE, FineTuning, Reproducing, Training
from textrbl_ds.errors import InputError

app = typer.Typer()
PANEL = "Baselines"


@app.command(rich_help_panel="Start here")
def demo(
    videos: Annotated[int | None, typer.Option(help="Sample clips to render.", show_default="30")] = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Render sample clips, label and build them, run a baseline and score it, in this folder."""
    from textrbl_ds import baselines
    from textrbl_ds.eval.reporting import tables

    with terminal.progress_bars() as progress:
        made = baselines.demo(videos=videos, progress=progress)
    if as_json:
        terminal.print_json(made)
        return
    terminal.say(
        f"Rendered {made.clips}/, tracked its first-frame boxes (mIoU {made.label_miou:.3f} against exact"
        f" truth) and built {made.dataset}/.\nThe scores are of {made.method}.\n\n{tables.render(made.scores)}\n"
    )
    steps = {
        f"textrbl eval {made.predictions} --by difficulty --report report.html": "score in detail",
        "textrbl leaderboard": "rank prediction files",
        "textrbl label MY_CLIPS": "draw boxes on your own footage",
        "textrbl build MY_CLIPS --out my-dataset": "and build it",
        """python -c 'from datasets import load_dataset; print(load_dataset("textrbl", "blur"))'""": "",
    }
    terminal.say(f"One moment in Raw, Blur and LR, with hits, misses and false alarms: {made.picture}\n\nNext:")
    for command, purpose in steps.items():
        terminal.say(f"  {command:62}  # {purpose}" if purpose else f"  {command}")


@app.command(rich_help_panel=PANEL)
def predict(
    detector: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="psenet, dbnet, jiang, stroke, ppocr, truth (a control), onnx:MODEL or module:function.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The predictions: .json, .jsonl, .csv or .parquet.")],
    tracker: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="kcf, samf, planar or still (a control).", show_default="detect every frame"),
    ] = None,
    reader: Annotated[
        str | None, typer.Option(metavar="NAME", help="ppocr or module:function, to give each box a transcript.")
    ] = None,
    level: terminal.Level = LINE,
    restore: Annotated[
        str | None, typer.Option(metavar="MODULE:FUNCTION", help="Deblur or enlarge each frame with this first.")
    ] = None,
    dataset: terminal.OptionalDataset = None,
    input: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A video, a photograph, or a folder of them.")
    ] = None,
    split: Annotated[str, typer.Option(metavar="NAME")] = DEFAULT_SPLIT,
    config: Annotated[str | None, typer.Option(metavar="LIST", show_default="all")] = None,
    redetect: Annotated[int | None, typer.Option(metavar="K", help="Detect again every K frames, keeping IDs.")] = None,
    failure_detection: Annotated[bool, typer.Option(help="Stop a track when its evidence fails.")] = True,
    captions: Annotated[
        bool, typer.Option("--captions", help="With stroke: find timed captions, and print their spans.")
    ] = False,
    stages: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="With stroke: draw its four stages on the first frame.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From `textrbl train`.", show_default="shipped")
    ] = None,
    side: terminal.Side = None,
    device: terminal.Device = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Run a detector, alone or with a tracker, on a dataset or on footage."""
    from textrbl_ds.baselines import prediction

    with terminal.progress_bars() as progress:
        predictions = prediction.predict(
            detector,
            tracker,
            reader=reader,
            level=level,
            restore=restore,
            dataset=terminal.dataset_unless(dataset, input, "--input"),
            input=input,
            out=out,
            split=split,
            config=config,
            redetect=redetect,
            detect_failure=failure_detection,
            captions=captions,
            stages=stages,
            weights=weights,
            device=device,
            side=side,
            progress=progress,
        )
    counts = {name: len(boxes) for name, boxes in predictions.items()}
    spans = (
        [span for name, boxes in predictions.items() for span in prediction.spans_of(boxes, name)] if captions else []
    )
    if as_json:
        extras = ({"captions": spans} if captions else {}) | (
            {"restoration": predictions.restoration} if restore else {}
        )
        terminal.print_json({"out": out, "boxes": counts, **extras})
        return
    if predictions.restoration:
        header = ["On the text, against Raw", "PSNR before (dB)", "after", "SSIM before", "after"]
        terminal.say(
            terminal.table([header, *([name, *each.cells()] for name, each in predictions.restoration.items())]) + "\n"
        )
    elif restore:
        terminal.note("There is no PSNR or SSIM: they need a dataset's Raw frames, and its labels.")
    if spans:
        rows = [
            [s.video_id, s.config, s.instance_id, f"{s.start}-{s.end}", " ".join(f"{v:.0f}" for v in s.bbox)]
            for s in spans
        ]
        terminal.say(terminal.table([["Video", "Config", "Caption", "Frames", "x y width height"], *rows], left=2))
    terminal.say(f"Wrote {sum(counts.values()):,} boxes to {out}.")


@app.command(rich_help_panel=PANEL)
def train(
    detector: Annotated[
        str, typer.Option(metavar="NAME", help="psenet, dbnet, jiang, all (three heads at once) or stroke.")
    ],
    data: Annotated[
        str | None,
        typer.Option(
            metavar="CONFIG|mix", help="Mix has as many frames as each of the others.", show_default=Training.DATA
        ),
    ] = None,
    dataset: Annotated[
        str | None,
        typer.Option(
            "--dataset",
            "--photos",
            metavar="PATH",
            help="A built dataset, or labelled photographs.",
            show_default=DEFAULT_FOLDER,
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", show_default="NAME.safetensors, or stroke.npz")] = None,
    level: Annotated[str, typer.Option(metavar="line|word", help="What the labels' boxes hold.")] = LINE,
    words: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="More photographs, labelled by word, to train both levels. Repeat it at will."
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(show_default=f"{Training.STEPS}, or {FineTuning.STEPS} to fine-tune")
    ] = None,
    batch: Annotated[int | None, typer.Option(show_default=str(Training.BATCH))] = None,
    crop: Annotated[
        int | None, typer.Option(help="The side of a training crop.", show_default=str(Training.CROP))
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(
            help="The peak learning rate.", show_default=f"{Training.RATE}, or {FineTuning.RATE:.5f} to fine-tune"
        ),
    ] = None,
    rendered: Annotated[
        float | None, typer.Option(help="The share of examples that show rendered text.", show_default="0")
    ] = None,
    fonts: Annotated[Path | None, typer.Option(metavar="DIR", help="More fonts for the rendered text.")] = None,
    start: Annotated[
        str | None,
        typer.Option(
            help="imagenet or random; or, to fine-tune, shipped, sharp or a weights file.", show_default=Training.START
        ),
    ] = None,
    backbone: Annotated[str | None, typer.Option(metavar="mobilenet|resnet18", show_default="mobilenet")] = None,
    hold_out: Annotated[int, typer.Option(metavar="N", help="Leave out every Nth photograph by sorted name.")] = 0,
    seed: int = 0,
    device: terminal.Device = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Train a detector, and write its best weights. Repeat an interrupted command to resume it."""
    from textrbl_ds import baselines
    from textrbl_ds.baselines.training.history import before_and_after
    from textrbl_ds.eval.reporting.tables import shown

    with terminal.progress_bars() as progress:
        trained = baselines.train(
            detector,
            data,
            dataset,
            out,
            level=level,
            words=words or (),
            steps=steps,
            batch=batch,
            crop=crop,
            rate=rate,
            rendered=rendered,
            fonts=fonts,
            start=start,
            backbone=backbone,
            hold_out=hold_out,
            seed=seed,
            device=device,
            progress=progress,
            notify=terminal.note,
        )
    if as_json:
        terminal.print_json(trained)
        return
    if trained.history:
        terminal.say(terminal.table(before_and_after(trained.history)))
    if trained.before and trained.after == trained.before:
        terminal.say(
            f"Wrote {trained.weights}, which holds the starting weights: no later step did better. Try more --steps"
            " or a lower --rate, and check that all the text is labelled."
        )
    else:
        scores = ", ".join(f"{name} {shown(f)}%" for name, f in trained.validation_f.items() if f is not None)
        terminal.say(f"Wrote {trained.weights}." + (f" Validation F: {scores}." if scores else ""))


@app.command(rich_help_panel=PANEL)
def reproduce(
    dataset: terminal.DatasetOption = DEFAULT_FOLDER,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the tables, and the work that a rerun takes up.")
    ] = Path(Reproducing.OUT),
    tables: Annotated[str, typer.Option(metavar="LIST", help="Which of the paper's tables.")] = ",".join(
        map(str, Reproducing.TABLES)
    ),
    manual: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Table 2's manual labels.", show_default="the dataset's")
    ] = None,
    second: Annotated[
        str | None, typer.Option(metavar="PATH", help="Table 4's other dataset, or labelled photographs.")
    ] = None,
    second_level: Annotated[str, typer.Option(metavar="line|word", help="What the second's boxes hold.")] = LINE,
    steps: Annotated[int, typer.Option(help="Of each fine-tuning.")] = Reproducing.STEPS,
    start: Annotated[str, typer.Option(help="The weights that every fine-tuning begins from.")] = Reproducing.START,
    seed: int = 0,
    device: terminal.Device = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Write the paper's Tables 2 to 7 for a built dataset, beside the paper's own figures."""
    from textrbl_ds.baselines.reproduction import tables as reproduction

    if not (numbers := tables.replace(",", " ").split()):
        raise InputError("--tables is empty. Give numbers from 2 to 7, such as 3,5.")
    with terminal.progress_bars() as progress:
        made = reproduction.reproduce(
            dataset,
            out,
            tables=numbers,
            manual=manual,
            second=second,
            second_level=second_level,
            steps=steps,
            start=start,
            seed=seed,
            device=device,
            progress=progress,
        )
    if as_json:
        terminal.print_json(made)
    else:
        terminal.say(f"{reproduction.render(made, 'text')}\n\nWrote {out / 'tables.md'}.")
