"""The `textrbl` command: each folder's commands, gathered."""

import gc
import io
import sys
from typing import Annotated

import typer

import textrbl_ds.baselines
from textrbl_ds import __version__
from textrbl_ds import cli as core
from textrbl_ds._util import terminal
from textrbl_ds.baselines import cli as baselines
from textrbl_ds.baselines import spotting_cli as spotting
from textrbl_ds.builder import cli as builder
from textrbl_ds.builder.tools import cli as dataset_tools
from textrbl_ds.errors import InputError
from textrbl_ds.eval import cli as evaluation
from textrbl_ds.leaderboard import cli as leaderboard

COMMANDS = [
    command
    for folder in (baselines, spotting, builder, dataset_tools, evaluation, leaderboard, core)
    for command in folder.app.registered_commands
]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"textrbl {__version__}")
        raise typer.Exit


def textrbl(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Scene text in blurry, low-resolution video. Start with `textrbl demo`."""


def application(name: str = "") -> typer.Typer:
    """With a command's name, only that command: making the parsers of all takes longer than a small job."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(textrbl)
    named = [command for command in COMMANDS if name == (command.name or getattr(command.callback, "__name__", None))]
    app.registered_commands = named or COMMANDS
    return app


def main() -> None:
    # Start-up makes many objects and no garbage, and at the exit there is no point in looking for any.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    terminal.show_log()
    try:
        # The labelling page and the leaderboard may not import the baselines, so they are handed them.
        application("".join(sys.argv[1:2]))(prog_name="textrbl", obj=textrbl_ds.baselines)
    except InputError as error:
        terminal.note(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        terminal.note(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}.")
        sys.exit(2)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
