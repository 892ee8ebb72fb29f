"""The `textrbl` command: each folder's commands, gathered."""

import os
import sys
from typing import Annotated

import typer

from textrbl_ds import __version__, cli, terminal
from textrbl_ds.baselines import cli as baselines
from textrbl_ds.builder import cli as builder
from textrbl_ds.errors import InputError
from textrbl_ds.eval import cli as evaluation

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for folder in (baselines, builder, evaluation, cli):
    app.add_typer(folder.app)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"textrbl {__version__}")
        raise typer.Exit


@app.callback()
def textrbl(version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False) -> None:
    """Scene text in blurry, low-resolution video. Start with `textrbl demo`."""


def main() -> None:
    # No command multiplies large matrices in NumPy, and its idle BLAS threads spin on the cores that do the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="textrbl")
    except InputError as error:
        terminal.note(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        terminal.note(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
        sys.exit(2)


if __name__ == "__main__":
    main()
