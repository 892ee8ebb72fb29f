"""The commands that serve, feed and keep a leaderboard."""

from pathlib import Path
from typing import Annotated

import typer

from textrbl_ds._util import terminal
from textrbl_ds.defaults import DAILY_SUBMISSIONS, DEFAULT_FOLDER, DEFAULT_STORE, LOOPBACK, RAW

app = typer.Typer()
PANEL = "Leaderboard"

Store = Annotated[Path, typer.Option(metavar="DIR", help="Where entries and their files are kept.")]
Mirror = Annotated[
    str | None, typer.Option(metavar="REPO_ID", help="A private Hub dataset that keeps a copy of the entries.")
]
STORE = Path(DEFAULT_STORE)


@app.command(rich_help_panel=PANEL)
def leaderboard(
    context: typer.Context,
    dataset: terminal.DatasetOption = DEFAULT_FOLDER,
    store: Store = STORE,
    port: terminal.Port = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 opens the board to the network.")
    ] = LOOPBACK,
    daily_limit: Annotated[int, typer.Option(min=1, help="Submissions a day from one address.")] = DAILY_SUBMISSIONS,
    behind_proxy: Annotated[bool, typer.Option("--behind-proxy", help="Take addresses from X-Forwarded-For.")] = False,
    mirror: Mirror = None,
) -> None:
    """Serve the leaderboard. It needs only the dataset's manifest and labels."""
    terminal.note("Starting the leaderboard.")
    from textrbl_ds.leaderboard.web.app import serve

    server = serve(
        dataset,
        store,
        port=port,
        host=host,
        daily_limit=daily_limit,
        mirror=mirror,
        behind_proxy=behind_proxy,
        references=context.obj.reference_submissions,
    )
    terminal.say(f"The leaderboard is at {server.url} (Ctrl-C stops it).")
    server.wait()


@app.command(rich_help_panel=PANEL)
def submit(
    predictions: Annotated[Path, typer.Argument(metavar="PREDS")],
    url: Annotated[str, typer.Option(help="The leaderboard's address.")],
    name: Annotated[str, typer.Option(help="The entry's name on the board.")] = "",
    description: str = "",
    link: Annotated[str, typer.Option(help="To the paper or code.")] = "",
    training_data: str = "",
    config: Annotated[str, typer.Option(metavar="NAME", help="For a file that is one bare list.")] = RAW,
    check: Annotated[bool, typer.Option("--check", help="Only check the file; this uses no quota.")] = False,
    as_json: terminal.AsJson = False,
) -> None:
    """Submit a prediction file to a running leaderboard."""
    from textrbl_ds.leaderboard import client

    answer = client.submit(
        predictions,
        url,
        name,
        description=description,
        link=link,
        training_data=training_data,
        config=config,
        check=check,
    )
    if as_json:
        terminal.print_json(answer)
    else:
        terminal.say(client.describe_check(answer) if isinstance(answer, dict) else answer.describe())


@app.command(rich_help_panel=PANEL)
def entries(
    store: Store = STORE,
    hide: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Take an entry off the board; it is kept.")
    ] = None,
    unhide: Annotated[list[str] | None, typer.Option(metavar="ID")] = None,
    rescore: Annotated[bool, typer.Option("--rescore", help="Score every entry again from its file.")] = False,
    dataset: terminal.DatasetOption = DEFAULT_FOLDER,
    export: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A .csv, or a folder for that and the files.")
    ] = None,
    mirror: Mirror = None,
    as_json: terminal.AsJson = False,
) -> None:
    """List a store's entries; hide, export or rescore them."""
    from textrbl_ds.eval.reporting.tables import shown
    from textrbl_ds.leaderboard.hosting import maintenance

    with terminal.progress_bars() as progress:
        rows = maintenance.entries(
            store,
            hide=hide or (),
            unhide=unhide or (),
            rescore=rescore,
            dataset=dataset,
            export=export,
            mirror=mirror,
            progress=progress,
        )
    if as_json:
        terminal.print_json(rows)
    elif rows:
        lines = [
            [
                r.entry.id,
                r.entry.name,
                "hidden" if r.entry.hidden else r.status,
                *map(shown, (r.rank, r.score, *r.configs.values())),
            ]
            for r in rows
        ]
        terminal.say(terminal.table([["ID", "Name", "Status", "Rank", "Mean F", *rows[0].configs], *lines], left=3))
    else:
        terminal.say("There are no entries.")


@app.command(rich_help_panel=PANEL)
def space(
    out: Annotated[Path, typer.Argument(help="A new folder.")],
    labels: Annotated[
        str, typer.Option(metavar="REPO_ID", help="The private Hub dataset with the manifest and test labels.")
    ],
    entries: Annotated[
        str, typer.Option(metavar="REPO_ID", help="The private Hub dataset that is to keep the entries.")
    ],
    as_json: terminal.AsJson = False,
) -> None:
    """Write a Hugging Face Space that serves the leaderboard."""
    from textrbl_ds.leaderboard.hosting.space import write_space

    write_space(out, labels, entries)
    if as_json:
        terminal.print_json({"out": out})
    else:
        terminal.say(
            f"Wrote {out}. Upload it with: hf upload OWNER/NAME {out} --repo-type space\nThen set its HF_TOKEN secret."
        )
