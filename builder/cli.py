"""The commands that make a dataset."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textrbl_ds._util import terminal
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_TRACKER, LINE, PPOCR
from textrbl_ds.errors import InputError

if TYPE_CHECKING:
    from textrbl_ds.builder.labelling.review import Doubt
    from textrbl_ds.builder.pipeline.result import BuildResult

app = typer.Typer()
PANEL = "Make a dataset"
MAX_LISTED = 10
MAX_ROWS = 50

Clips = Annotated[
    Path, typer.Argument(metavar="CLIPS", help="A folder of labelled videos or photographs, or one of them.")
]
_TRACKERS = "planar, kcf (the paper's) or samf."
_RETRACK = "Keep only the keyframes of complete label files, and track them."
_FAILURE_DETECTION = "Mark an instance as lost when the tracker's evidence fails."


def _kept(default: str, help: str, metavar: str | None = None) -> Any:
    """An option of `build` that a dataset keeps."""
    return typer.Option(
        help=help, metavar=metavar, show_default=default, rich_help_panel="Kept by the dataset, until given again"
    )


@app.command(rich_help_panel=PANEL)
def sample(
    clips: Annotated[Path, typer.Argument(metavar="CLIPS", help="The folder to write.")],
    videos: Annotated[int | None, typer.Option(help="How many clips.", show_default="30, or one a photograph")] = None,
    seed: int = 0,
    frames: Annotated[int | None, typer.Option(help="Frames a clip.", show_default="60; 250 with captions")] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", show_default="960x540; 352x288 with captions")] = None,
    easy: Annotated[bool, typer.Option("--easy", help="Large, clear signs that stay in view, at 30 fps.")] = False,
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
            size=terminal.frame_size(size) if size else None,
            easy=easy,
            photos=photos,
            captions=captions,
            over=over,
            workers=workers,
            progress=progress,
        )
    for note in made.notes:
        terminal.note(note)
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
    from textrbl_ds.builder.labelling.page.app import label

    server = label(clips, port=port, detectors=context.obj.installed_detectors())
    terminal.say(f"The labelling page is at {server.url} (Ctrl-C stops it).")
    server.wait()


@app.command(rich_help_panel=PANEL)
def autolabel(
    clips: Annotated[Path, typer.Argument(metavar="CLIPS", help="A folder of videos, or one of them.")],
    level: terminal.Level = LINE,
    as_ignore: Annotated[
        bool, typer.Option("--as-ignore", help="Add only ignored boxes, to make a partly labelled clip fair to score.")
    ] = False,
    detector: Annotated[str, typer.Option(metavar="NAME", help="ppocr, onnx:MODEL or module:function.")] = PPOCR,
    reader: terminal.Reader = PPOCR,
    side: terminal.Side = None,
    device: terminal.Device = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Add model-labelled keyframes, with transcripts, for all the text that has no label yet."""
    from textrbl_ds import builder

    with terminal.progress_bars() as progress:
        result = builder.autolabel(
            clips,
            level=level,
            as_ignore=as_ignore,
            detector=detector,
            reader=reader,
            side=side,
            device=device,
            progress=progress,
        )
    for note in result.notes:
        terminal.note(note)
    if as_json:
        terminal.print_json(result)
    elif any(clip.file for clip in result.clips):
        rows = [[clip.video_id, clip.earlier, clip.scored, clip.ignored, clip.keyframes] for clip in result.clips]
        terminal.say(terminal.table([["Video", "Instances before", "Added", "Added as ignore", "Keyframes"], *rows]))
        terminal.say("\nThey are model-labelled until you accept them in `textrbl label`. `textrbl build` takes them.")
    elif not result.failures:
        terminal.say("Nothing was added.")
    if result.failures:
        raise InputError("\n".join(result.failures.values()))


def _print_review(doubts: "list[Doubt]", sheets: Path | None) -> None:
    if listed := [doubt for doubt in doubts if doubt.severity]:
        rows = [[d.video_id, d.reason, d.instance_id, f"{d.start}-{d.end}", d.frame] for d in listed[:MAX_LISTED]]
        more = f" ({len(listed) - MAX_LISTED:,} more in --json)" if len(listed) > MAX_LISTED else ""
        terminal.say(f"\nTo review, worst first{more}. A correction is one more keyframe.")
        terminal.say(terminal.table([["Video", "Reason", "Instance", "Frames", "Look at"], *rows], left=2))
    if left := len(doubts) - len(listed):
        terminal.say(
            f"{left:,} instance(s) left the view, or ended at a cut. One that comes back needs a keyframe there."
        )
    if sheets:
        terminal.say(f"Contact sheets: {sheets}")


@app.command(rich_help_panel=PANEL)
def track(
    source: Annotated[
        Path, typer.Argument(metavar="VIDEO_OR_CLIPS", help="A video with its keyframes beside it, or a folder.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The records: .json, .jsonl, .csv or .parquet.")],
    tracker: Annotated[str, typer.Option(metavar="NAME", help=_TRACKERS)] = DEFAULT_TRACKER,
    retrack: Annotated[bool, typer.Option("--retrack", help=_RETRACK)] = False,
    failure_detection: Annotated[bool, typer.Option(help=_FAILURE_DETECTION)] = True,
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
    from textrbl_ds.dataset.configs import example_config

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
        for v in result.videos[:MAX_ROWS]
    ]
    if rows:
        terminal.say(
            terminal.table([["Video", "Split", "Labels", "Work", "Frames", "Instances", "Lost boxes"], *rows], left=4)
        )
        if len(result.videos) > MAX_ROWS:
            splits = ", ".join(f"{count:,} {split}" for split, count in Counter(v.split for v in result.videos).items())
            terminal.say(f"... and {len(result.videos) - MAX_ROWS:,} more, which --json lists. In all: {splits}.")
        _print_review(result.review, next((video.sheet.parent for video in result.videos if video.sheet), None))
    for note in result.notes:
        terminal.say(note)
    if rows:
        terminal.say(f'\nLoad it with: load_dataset("{result.out}", "{example_config(result.configs)}")')


@app.command(rich_help_panel=PANEL)
def build(
    clips: Clips,
    out: Annotated[Path, typer.Option(help="The dataset folder.")] = Path(DEFAULT_FOLDER),
    configs: Annotated[
        str | None,
        _kept(
            "raw,blur,lr4x",
            "To add: blur, blur{T}ms, lr{M}x, shake{L}px, defocus{R}px, noise{S}, crf{Q}; + chains them.",
            "LIST",
        ),
    ] = None,
    blur_n: Annotated[
        int | None, _kept("a 60 ms exposure", "Make blur the mean of N + 1 samples one frame apart.", "N")
    ] = None,
    scale: Annotated[int | None, _kept("4", "Name the low-resolution config lr{M}x.", "M")] = None,
    image_format: Annotated[str | None, _kept("jpeg", "", "jpeg|png")] = None,
    quality: Annotated[int | None, _kept("93", "JPEG quality.", "Q")] = None,
    tracker: Annotated[str | None, _kept(DEFAULT_TRACKER, _TRACKERS, "NAME")] = None,
    retrack: Annotated[bool | None, _kept("no-retrack", _RETRACK)] = None,
    failure_detection: Annotated[bool | None, _kept("failure-detection", _FAILURE_DETECTION)] = None,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="Put every video of CLIPS in this split.")] = None,
    manual: Annotated[Path | None, typer.Option(metavar="PATH", help="A manual subset to store for `miou`.")] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the videos that CLIPS lacks, and the configs that --configs lacks.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Track and encode every clip again.")] = False,
    workers: terminal.Workers = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Add labelled footage to a dataset of paired Raw, Blur and other versions. A rerun redoes only what changed."""
    from textrbl_ds.builder.pipeline import run
    from textrbl_ds.builder.pipeline.result import IncompleteBuildError

    try:
        with terminal.progress_bars() as progress:
            result = run.build(
                clips,
                out,
                configs=configs,
                prune=prune,
                force=force,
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
    except IncompleteBuildError as error:
        _print_build(error.result, as_json)
        raise
    _print_build(result, as_json)
