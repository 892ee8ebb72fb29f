"""The core's one command."""

from pathlib import Path
from typing import Annotated

import typer

from textrbl_ds._util import terminal

app = typer.Typer()


@app.command(rich_help_panel="Exchange")
def convert(
    source: Annotated[
        Path, typer.Argument(metavar="IN", help="A label file of any format, or a folder or zip of them.")
    ],
    out: Annotated[Path, typer.Argument(help="Records go to .json, .jsonl, .csv or .parquet.")],
    format: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="records, coco, mot, icdar-image, icdar-video, cvat, paddleocr, mmocr or yolo-obb.",
        ),
    ] = "records",
    source_format: Annotated[
        str | None,
        typer.Option("--from", metavar="NAME", help="The format of IN.", show_default="what its content shows"),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The frame size, where IN gives none and a format needs one.")
    ] = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Convert a label file to another format."""
    from textrbl_ds.formats import conversion

    frame_size = terminal.frame_size(size) if size else None
    boxes = conversion.convert(source, out, format, source_format=source_format, size=frame_size)
    if as_json:
        terminal.print_json({"out": out, "format": format, "records": len(boxes), "videos": boxes.videos})
    else:
        terminal.say(f"Wrote {len(boxes):,} records to {out}.")
