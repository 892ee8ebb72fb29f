"""The command that reads a video's text."""

from pathlib import Path
from typing import Annotated

import typer

from textrbl_ds._util import terminal
from textrbl_ds.defaults import DEFAULT_SPLIT, LINE, PPOCR
from textrbl_ds.errors import InputError

app = typer.Typer()
MAX_ROWS = 200


def _minutes(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


@app.command(rich_help_panel="Start here")
def spot(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A video, a photograph, a folder of them, or a dataset.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Records (.json, .jsonl, .csv, .parquet) or subtitles (.srt).")
    ] = None,
    level: terminal.Level = LINE,
    detector: Annotated[str, typer.Option(metavar="NAME", help="Any that `predict` takes, but truth.")] = PPOCR,
    reader: terminal.Reader = PPOCR,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="Of a dataset.", show_default=DEFAULT_SPLIT)] = None,
    config: Annotated[str | None, typer.Option(metavar="NAME", help="Of a dataset.", show_default="all")] = None,
    side: terminal.Side = None,
    device: terminal.Device = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Find, track and read all the text of a video, with an ID and one transcript for each line."""
    from textrbl_ds import baselines

    with terminal.progress_bars() as progress:
        result = baselines.spot(
            source,
            out,
            level=level,
            detector=detector,
            reader=reader,
            split=split,
            config=config,
            side=side,
            device=device,
            progress=progress,
        )
    counts = {name: len(boxes) for name, boxes in result.boxes.items()}
    if as_json:
        terminal.print_json({"out": out, "boxes": counts, "showings": result.showings, "failures": result.failures})
    else:
        rows = [
            [
                each.video_id if len(counts) == 1 else f"{each.video_id}, {each.config}",
                each.instance_id,
                f"{_minutes(each.start_seconds)}-{_minutes(each.end_seconds)}",
                f"{each.score:.2f}",
                each.text or "(not read)",
            ]
            for each in result.showings[:MAX_ROWS]
        ]
        table = terminal.table([["Video", "ID", "Time", "Score", "Text"], *rows], left=5)
        terminal.say(table if rows else "No text was found.")
        if len(result.showings) > MAX_ROWS:
            terminal.say(f"... and {len(result.showings) - MAX_ROWS:,} more, which --json lists.")
        if out:
            terminal.say(f"\nWrote {out}.")
    if result.failures:
        raise InputError("\n".join(dict.fromkeys(result.failures.values())))
