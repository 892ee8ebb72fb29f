"""The commands that make a dataset."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textrbl_ds import terminal
from textrbl_ds.errors import InputError

if TYPE_CHECKING:
    from textrbl_ds.builder.building import BuildResult
    from textrbl_ds.builder.review import Doubt

app = typer.Typer()
PANEL = "Make a dataset"
MAX_LISTED = 10

Clips = Annotated[Path, typer.Argument(metavar="CLIPS", help="A folder of videos, each with its label file beside it.")]
TrackerOption = Annotated[str, typer.Option("--tracker", metavar="NAME", help="planar, kcf (the paper's) or samf.")]
Retrack = Annotated[
    bool, typer.Option("--retrack", help="Keep only the keyframes of complete label files, and track them.")
]
FailureDetection = Annotated[bool, typer.Option(help="Mark an instance as lost when the tracker's evidence fails.")]


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,5})[xX×](\d{1,5})", text)):
        raise InputError(f"--size is {text!r}; write it as WIDTHxHEIGHT, such as 1280x720.")
    return int(match[1]), int(match[2])


@app.command(rich_help_panel=PANEL)
def sample(
    clips: Annotated[Path, typer.Argument(metavar="CLIPS", help="The folder to write.")],
    videos: Annotated[int | None, typer.Option(help="How many clips.", show_default="30, or one a photograph")] = None,
    seed: int = 0,
    frames: Annotated[int | None, typer.Option(help="Frames a clip.", show_default="60; 250 with captions")] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", show_default="960x540; 352x288 with captions")] = None,
    photos: Annotated[Path | None, typer.Option(metavar="DIR", help="Film these labelled photographs.")] = None,
    captions: Annotated[
        bool, typer.Option("--captions", help="Render timed English, Chinese and Japanese captions.")
    ] = False,
    over: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Put the captions over this video, or these.")
    ] = None,
    workers: terminal.Workers = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Render hand-held sample footage with keyframes and exact truth."""
    from textrbl_ds.builder import render_sample

    with terminal.progress_bars() as progress:
        made = render_sample(
            clips,
            videos,
            seed,
            frames=frames,
            size=_size(size) if size else None,
            photos=photos,
            captions=captions,
            over=over,
            workers=workers,
            progress=progress,
        )
    if as_json:
        terminal.print_json(made)
    else:
        terminal.say(f"Rendered {len(made.videos)} clips in {clips}, with exact truth in {clips / 'reference'}.")


@app.command(rich_help_panel=PANEL)
def label(
    context: typer.Context,
    clips: Annotated[Path, typer.Argument(metavar="CLIPS", help="A folder of videos.")],
    port: terminal.Port = None,
) -> None:
    """Serve the labelling page: draw boxes, track them, correct and approve."""
    terminal.note("Starting the labelling page.")
    from textrbl_ds.builder.page.app import label

    server = label(clips, port=port, detectors=context.obj.installed_detectors())
    terminal.say(f"The labelling page is at {server.url} (Ctrl-C stops it; every change is already saved).")
    server.wait()


def _print_review(doubts: "list[Doubt]", sheets: Path | None) -> None:
    if listed := [doubt for doubt in doubts if doubt.severity]:
        rows = [[d.video_id, d.reason, d.instance_id, f"{d.start}-{d.end}", d.frame] for d in listed[:MAX_LISTED]]
        more = f" ({len(listed) - MAX_LISTED:,} more in --json)" if len(listed) > MAX_LISTED else ""
        terminal.say(f"\nTo review, worst first{more}. A correction is one more keyframe.")
        terminal.say(terminal.table([["Video", "Reason", "Instance", "Frames", "Look at"], *rows], left=2))
    if left := len(doubts) - len(listed):
        terminal.say(f"{left:,} instance(s) left the view. One that comes back needs a keyframe there.")
    if sheets:
        terminal.say(f"Contact sheets: {sheets}")


@app.command(rich_help_panel=PANEL)
def track(
    source: Annotated[
        Path, typer.Argument(metavar="VIDEO_OR_CLIPS", help="A video with its keyframes beside it, or a folder.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The records: .json, .jsonl, .csv or .parquet.")],
    tracker: TrackerOption = "planar",
    retrack: Retrack = False,
    failure_detection: FailureDetection = True,
    workers: terminal.Workers = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Turn keyframes into a record on every frame."""
    from textrbl_ds import builder

    with terminal.progress_bars() as progress:
        result = builder.track(
            source,
            out,
            tracker=tracker,
            retrack=retrack,
            detect_failure=failure_detection,
            workers=workers,
            progress=progress,
        )
    for note in result.notes:
        terminal.note(note)
    boxes, lost = int((~result.boxes.outside).sum()), int(result.boxes.lost.sum())
    if as_json:
        summary = {"out": out, "boxes": boxes, "lost_boxes": lost, "sheets": result.sheets}
        terminal.print_json({**summary, "review": result.review, "failures": result.failures})
    else:
        terminal.say(f"Wrote {boxes:,} boxes ({lost:,} lost) of {len(result.boxes.videos):,} video(s) to {out}.")
        _print_review(result.review, result.sheets)
    if result.failures:
        raise InputError("\n".join(result.failures.values()))


def _print_build(result: "BuildResult", as_json: bool) -> None:
    if as_json:
        for note in result.notes:
            terminal.note(note)
        terminal.print_json(result)
        return
    rows = [
        [
            v.video_id,
            v.split,
            f"keyframes, {v.tracker}" if v.tracker else v.labels,
            v.work,
            v.frames,
            v.instances,
            v.lost_boxes,
        ]
        for v in result.videos
    ]
    if rows:
        terminal.say(
            terminal.table([["Video", "Split", "Labels", "Work", "Frames", "Instances", "Lost boxes"], *rows], left=4)
        )
        _print_review(result.review, next((video.sheet.parent for video in result.videos if video.sheet), None))
    for note in result.notes:
        terminal.say(note)
    if rows:
        terminal.say(f'\nLoad it with: load_dataset("{result.out}", "blur")')


@app.command(rich_help_panel=PANEL)
def build(
    clips: Clips,
    out: Annotated[Path, typer.Option(help="The dataset folder.")] = Path("textrbl"),
    tracker: TrackerOption = "planar",
    image_format: Annotated[str, typer.Option(metavar="jpeg|png")] = "jpeg",
    quality: Annotated[int, typer.Option(help="JPEG quality.")] = 93,
    blur_n: Annotated[int, typer.Option(help="Blur is the mean of N + 1 samples one frame apart.")] = 5,
    scale: Annotated[int, typer.Option(help="How many times smaller the low-resolution frames are.")] = 4,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="Put every video in this split.")] = None,
    manual: Annotated[Path | None, typer.Option(metavar="PATH", help="A manual subset to store for `miou`.")] = None,
    retrack: Retrack = False,
    failure_detection: FailureDetection = True,
    workers: terminal.Workers = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Build the paired Raw, Blur and low-resolution dataset. A rerun redoes only what changed."""
    from textrbl_ds.builder import building

    try:
        with terminal.progress_bars() as progress:
            result = building.build(
                clips,
                out,
                tracker=tracker,
                image_format=image_format,
                quality=quality,
                blur_n=blur_n,
                scale=scale,
                split=split,
                manual=manual,
                retrack=retrack,
                detect_failure=failure_detection,
                workers=workers,
                scheduler=scheduler,
                progress=progress,
                notify=terminal.note,
            )
    except building.IncompleteBuildError as error:
        _print_build(error.result, as_json)
        raise
    _print_build(result, as_json)
