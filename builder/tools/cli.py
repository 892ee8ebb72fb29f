"""The commands that check, describe, draw, export and publish a built dataset."""

from pathlib import Path
from typing import Annotated

import typer

from textrbl_ds._util import terminal
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_PROTOCOL, RAW, SHOW_FILE
from textrbl_ds.errors import InputError

app = typer.Typer()
PANEL = "Use a dataset"
BAR_WIDTH = 40  # characters


@app.command(rich_help_panel=PANEL)
def verify(dataset: terminal.DatasetOption = DEFAULT_FOLDER, as_json: terminal.AsJson = False) -> None:
    """Check hashes, pairing, boxes and IDs, and that no footage is in two splits."""
    from textrbl_ds.builder.tools import verification

    with terminal.progress_bars() as progress:
        result = verification.verify(dataset, progress)
    if as_json:
        terminal.print_json(result)
    elif result.ok:
        terminal.say(f"{dataset} is sound: {result.files:,} files, {result.frames:,} frames.")
    if not result.ok:
        summary = f"{dataset} has {len(result.problems):,} problem(s). Mend the clips and build again."
        raise InputError("\n".join([summary, *result.problems]))


@app.command(rich_help_panel=PANEL)
def stats(dataset: terminal.DatasetOption = DEFAULT_FOLDER, as_json: terminal.AsJson = False) -> None:
    """Count videos, frames and boxes, and the shares of easy, general and hard, smear and model-labelled boxes."""
    from textrbl_ds.builder.pipeline.label_summary import SMEAR_HEADINGS
    from textrbl_ds.builder.tools import summary
    from textrbl_ds.eval.results import model_labelled

    result = summary.stats(dataset)
    if as_json:
        terminal.print_json(result)
        return
    rows = [
        [
            name,
            *("hidden" if n is None else f"{n:,}" for n in (c.videos, c.frames, c.boxes, c.instances, c.lost_boxes)),
            f"{c.shortest}-{c.longest}",
        ]
        for name, c in {**result.splits, "total": result.total}.items()
    ]
    terminal.say(
        terminal.table([["Split", "Videos", "Frames", "Boxes", "Instances", "Lost boxes", "Frames a video"], *rows])
        + "\n"
    )
    for level, videos in result.total.difficulty.items():
        share = videos / max(sum(result.total.difficulty.values()), 1)
        terminal.say(f"{level:8} {share:4.0%} {'#' * round(BAR_WIDTH * share)}")
    for title, counts in (("Scenes", result.scenes), ("Lighting", result.lighting)):
        if counts:
            terminal.say(f"\n{title}: {', '.join(f'{name} {count}' for name, count in counts.items())}")
    if result.smear:
        terminal.say(
            "\n" + terminal.table([SMEAR_HEADINGS, *([name, *each.cells()] for name, each in result.smear.items())])
        )
    if result.model_labelled is not None:
        terminal.say("\n" + model_labelled(result.model_labelled))
    if result.sample:
        terminal.say("\nThis is rendered sample footage, not the paper's.")


@app.command(rich_help_panel=PANEL)
def show(
    video: Annotated[
        str | None,
        typer.Argument(
            help="A video_id of the dataset; or a video file or photograph, to draw --predictions on.",
            show_default="the test video with the most text",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help=".png or .jpg for one frame, .mp4 for the clip.")] = Path(
        SHOW_FILE
    ),
    frame: Annotated[int | None, typer.Option(show_default="the middle one")] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="PREDS", help="Draw these too: hits, misses and false alarms.")
    ] = None,
    protocol: Annotated[
        str, typer.Option(metavar="textrbl|icdar|cleval", help="What counts as a hit.")
    ] = DEFAULT_PROTOCOL,
    transcripts: Annotated[bool, typer.Option(help="Write each box's text beside it.")] = True,
    dataset: terminal.DatasetOption = DEFAULT_FOLDER,
    as_json: terminal.AsJson = False,
) -> None:
    """Draw every config side by side, with their boxes; or draw a label file on footage."""
    from textrbl_ds.builder.tools import showing

    with terminal.progress_bars() as progress:
        entry = showing.show(
            out,
            dataset,
            video=video,
            frame=frame,
            predictions=predictions,
            protocol=protocol,
            transcripts=transcripts,
            progress=progress,
        )
    if as_json:
        terminal.print_json({"out": out, "video_id": entry.video_id})
    else:
        terminal.say(f"Wrote {out}, of {entry.video_id}.")


@app.command(rich_help_panel="Exchange")
def export(
    format: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="records, coco, mot, icdar-image, icdar-video, cvat, paddleocr, mmocr, yolo-obb or crops.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new folder.")],
    config: Annotated[
        str | None, typer.Option(metavar="NAME", help="For crops, a list.", show_default=f"{RAW}; for crops, all")
    ] = None,
    split: Annotated[str | None, typer.Option(metavar="NAME", show_default="all whose labels are not hidden")] = None,
    images: Annotated[bool, typer.Option(help="Write the frames too.")] = True,
    height: Annotated[
        int | None, typer.Option(metavar="PIXELS", help="Of every crop.", show_default="that of its text")
    ] = None,
    dataset: terminal.DatasetOption = DEFAULT_FOLDER,
    as_json: terminal.AsJson = False,
) -> None:
    """Write a dataset's frames and labels in another tool's format."""
    from textrbl_ds.builder.tools import exporting

    with terminal.progress_bars() as progress:
        made = exporting.export(
            format, out, dataset, config=config, split=split, images=images, height=height, progress=progress
        )
    if as_json:
        terminal.print_json(made)
    else:
        kind = "crops" if format == "crops" else "frames"
        terminal.say(f"Wrote {made.boxes:,} boxes to {made.labels}, and {made.frames:,} {kind}.")


@app.command(rich_help_panel="Exchange")
def publish(
    repository: Annotated[str, typer.Argument(metavar="REPO_ID", help="OWNER/NAME on the Hugging Face Hub.")],
    public: Annotated[bool, typer.Option("--public", help="Anyone may read it. Otherwise it is private.")] = False,
    licence: Annotated[
        str | None, typer.Option("--licence", "--license", metavar="ID", help="Such as cc-by-4.0.")
    ] = None,
    hide_test_labels: Annotated[
        bool, typer.Option("--hide-test-labels", help="Send no test box; write them apart.")
    ] = False,
    private_labels: Annotated[Path | None, typer.Option(metavar="DIR", show_default="DATASET-private-labels")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be sent, and send nothing.")] = False,
    dataset: terminal.DatasetOption = DEFAULT_FOLDER,
    as_json: terminal.AsJson = False,
) -> None:
    """Upload a dataset to the Hub. Run it again to resume."""
    from textrbl_ds.builder.tools import publishing
    from textrbl_ds.dataset.configs import example_config

    with terminal.progress_bars() as progress:
        made = publishing.publish(
            repository,
            dataset,
            public=public,
            licence=licence,
            hide_test_labels=hide_test_labels,
            private_labels=private_labels,
            dry_run=dry_run,
            progress=progress,
        )
    if as_json:
        terminal.print_json(made)
        return
    if dry_run:
        terminal.say(terminal.table([["File", "Bytes"], *([name, f"{size:,}"] for name, size in made.files.items())]))
    what = (
        f"{len(made.files):,} files ({sum(made.files.values()) / 1e6:,.1f} MB) to {repository},"
        f" {'private' if made.private else 'public'}"
    )
    loading = f'load_dataset("{repository}", "{example_config(made.configs)}")'
    terminal.say(f"Would upload {what}." if dry_run else f"Uploaded {what}. Load it with: {loading}")
    if made.private_labels and not dry_run:
        terminal.say(
            f"The test labels are in {made.private_labels}. Serve them with: textrbl leaderboard --dataset"
            f" {made.private_labels}"
        )
