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
        str, typer.Option(metavar="NAME", help="records, coco, mot, icdar-image, icdar-video, cvat or paddleocr.")
    ] = "records",
    as_json: terminal.AsJson = False,
) -> None:
    """Convert a label file to another format."""
    from textrbl_ds.formats import conversion

    boxes = conversion.convert(source, out, format)
    if as_json:
        terminal.print_json({"out": out, "format": format, "records": len(boxes), "videos": boxes.videos})
    else:
        terminal.say(f"Wrote {len(boxes):,} records to {out}.")
