"""What every command shares: results on standard output, progress and notes on standard error."""

import logging
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated
from unicodedata import east_asian_width

import typer

from textrbl_ds._util.progress import Progress
from textrbl_ds.defaults import DEFAULT_FOLDER
from textrbl_ds.errors import InputError

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else on standard output.")]
DatasetOption = Annotated[str, typer.Option("--dataset", metavar="PATH", help="A dataset folder, or its Hub id.")]
OptionalDataset = Annotated[
    str | None,
    typer.Option("--dataset", metavar="PATH", help="A dataset folder, or its Hub id.", show_default=DEFAULT_FOLDER),
]
Level = Annotated[str, typer.Option(metavar="line|word", help="A box for each line, or for each word.")]
Reader = Annotated[str, typer.Option(metavar="NAME", help="ppocr or module:function.")]
Side = Annotated[
    int | None, typer.Option(help="The longer side at which a network sees frames.", show_default="by the frame's size")
]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="cpu, cuda or cuda:N.", show_default="cuda if there is one")
]
Port = Annotated[int | None, typer.Option(min=1, max=65535, show_default="the first free from 7860")]
Workers = Annotated[int | None, typer.Option(min=1, max=1024, help="Threads to use.", show_default="every core")]

_LOG_INTERVAL = 5.0  # seconds between progress lines where standard error is not a terminal
_CONTROLS = dict.fromkeys([*range(10), *range(11, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}")


def dataset_unless(dataset: str | None, instead: object, option: str) -> str:
    """The dataset to use, for a command that takes `option` in its place."""
    if dataset is not None and instead is not None:
        raise InputError(f"Give --dataset or {option}, not both.")
    return dataset or DEFAULT_FOLDER


def frame_size(text: str) -> tuple[int, int]:
    """The width and height that `--size` gives."""
    if not (match := re.fullmatch(r"([1-9][0-9]{0,5})[x×]([1-9][0-9]{0,5})", text.lower())):
        raise InputError(f"--size is {text!r}. Give the width and height in pixels, as in 1280x720.")
    return int(match[1]), int(match[2])


def say(text: str) -> None:
    """Print a result. Control characters in users' text are replaced, so that they cannot command the terminal."""
    print(text.translate(_CONTROLS), flush=True)


def note(text: str) -> None:
    """As `say`, but on standard error."""
    print(text.translate(_CONTROLS), file=sys.stderr)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def show_log() -> None:
    """What the library logs becomes notes."""
    logger = logging.getLogger("textrbl_ds")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Notes())


def print_json(value: object) -> None:
    """Print a result for `--json`. Paths become strings."""
    import msgspec

    print(msgspec.json.format(msgspec.json.encode(value, enc_hook=str), indent=1).decode())


def _width(text: str) -> int:
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def table(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """Aligned columns under a ruled header; the first `left` are flush left. No cell is ever cut short."""
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell + " " * (width - _width(cell)) if number < left else " " * (width - _width(cell)) + cell
            for number, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in cells
    )


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A `Progress` that draws bars on a terminal, and elsewhere writes a line now and then."""
    if not sys.stderr.isatty():
        last: dict[str, float] = {}

        def log(stage: str, done: int, total: int) -> None:
            if time.monotonic() - last.get(stage, -_LOG_INTERVAL) >= _LOG_INTERVAL:
                last[stage] = time.monotonic()
                note(f"{stage}: {done:,} of {total:,}")

        yield log
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total, visible=done < total)

        yield show
