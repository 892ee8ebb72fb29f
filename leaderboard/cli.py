"""The commands that serve, feed and keep a leaderboard."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textrbl_ds._util import terminal
from textrbl_ds.defaults import DAILY_SUBMISSIONS, DEFAULT_FOLDER, DEFAULT_STORE, LOOPBACK, RAW
from textrbl_ds.errors import InputError

if TYPE_CHECKING:
    from textrbl_ds.leaderboard.about import About

app = typer.Typer()
PANEL = "Leaderboard"
_NO_LINK = "Visitors are not told where to get the dataset. Say it with --dataset-link."

Store = Annotated[Path, typer.Option(metavar="DIR", help="Where entries and their files are kept.")]
Mirror = Annotated[
    str | None, typer.Option(metavar="REPO_ID", help="A private Hub dataset that keeps a copy of the entries.")
]
STORE = Path(DEFAULT_STORE)
Url = Annotated[str, typer.Option(help="The leaderboard's address.")]
EntryId = Annotated[str, typer.Argument(metavar="ID", help="From the answer to the submission, or the entry's panel.")]
Key = Annotated[str, typer.Option(help="From the answer to the submission.")]
_DECLARE = "If the predictions follow another convention, as in `textrbl eval`"
_VISITORS = "For visitors"
Title = Annotated[str | None, typer.Option(help="The page's heading.", rich_help_panel=_VISITORS)]
DatasetLink = Annotated[
    str, typer.Option(metavar="REPO_ID|URL", help="Where visitors get the frames.", rich_help_panel=_VISITORS)
]
Rules = Annotated[Path | None, typer.Option(metavar="FILE", help="A text file of rules.", rich_help_panel=_VISITORS)]
Contact = Annotated[str, typer.Option(help="An e-mail or web address, or any text.", rich_help_panel=_VISITORS)]


def _about(title: str | None, dataset_link: str, rules: Path | None, contact: str) -> "About":
    from textrbl_ds.leaderboard.about import DEFAULT_TITLE, About

    try:
        text = rules.read_text("utf-8-sig").strip() if rules else ""
    except UnicodeError:
        raise InputError(f"{rules}: this is not UTF-8 text. Save the file as UTF-8.") from None
    return About(title or DEFAULT_TITLE, dataset_link, text, contact)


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
    title: Title = None,
    dataset_link: DatasetLink = "",
    rules: Rules = None,
    contact: Contact = "",
) -> None:
    """Serve the leaderboard. It needs only the dataset's manifest and labels."""
    about = _about(title, dataset_link, rules, contact)
    if (host != LOOPBACK or behind_proxy) and not dataset_link:
        terminal.note(_NO_LINK)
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
        about=about,
        references=context.obj.reference_submissions,
    )
    terminal.say(f"The leaderboard is at {server.url} (Ctrl-C stops it).")
    server.wait()


@app.command(rich_help_panel=PANEL)
def submit(
    predictions: Annotated[Path, typer.Argument(metavar="PREDS")],
    url: Url,
    name: Annotated[str, typer.Option(help="The entry's name on the board.")] = "",
    description: str = "",
    link: Annotated[str, typer.Option(help="To the paper or code.")] = "",
    training_data: str = "",
    config: Annotated[str, typer.Option(metavar="NAME", help="For a file that is one bare list.")] = RAW,
    check: Annotated[bool, typer.Option("--check", help="Only check the file; this uses no quota.")] = False,
    key: Annotated[
        str | None, typer.Option(help="A key that you have, for this entry too.", show_default="a new one")
    ] = None,
    frame_base: Annotated[int | None, typer.Option(metavar="0|1", rich_help_panel=_DECLARE)] = None,
    box_format: Annotated[str | None, typer.Option(metavar="ORDER", rich_help_panel=_DECLARE)] = None,
    coordinates: Annotated[str | None, typer.Option(metavar="UNITS", rich_help_panel=_DECLARE)] = None,
    format: Annotated[str | None, typer.Option("--from", metavar="FORMAT", rich_help_panel=_DECLARE)] = None,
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
        box_format=box_format,
        frame_base=frame_base,
        coordinates=coordinates,
        format=format,
        key=key,
        check=check,
    )
    if as_json:
        terminal.print_json(answer)
    elif isinstance(answer, dict):
        terminal.say(client.describe_check(answer))
    else:
        terminal.say(answer.describe())
        if answer.key:
            terminal.say(
                f"Keep its secret key, {answer.key}. It is for `textrbl edit`, and for:\n"
                f"textrbl withdraw {answer.id} --key {answer.key} --url {shlex.quote(url)}"
            )


@app.command(rich_help_panel=PANEL)
def edit(
    entry_id: EntryId,
    key: Key,
    url: Url,
    name: str | None = None,
    description: str | None = None,
    link: str | None = None,
    training_data: str | None = None,
    as_json: terminal.AsJson = False,
) -> None:
    """Change the text of an entry that you submitted."""
    from textrbl_ds.leaderboard import client

    client.edit(entry_id, key, url, name=name, description=description, link=link, training_data=training_data)
    if as_json:
        terminal.print_json({"id": entry_id, "edited": True})
    else:
        terminal.say(f"Entry {entry_id} is changed.")


@app.command(rich_help_panel=PANEL)
def withdraw(entry_id: EntryId, key: Key, url: Url, as_json: terminal.AsJson = False) -> None:
    """Take an entry that you submitted off the leaderboard. Its quota is not given back."""
    from textrbl_ds.leaderboard import client

    client.withdraw(entry_id, key, url)
    if as_json:
        terminal.print_json({"id": entry_id, "withdrawn": True})
    else:
        terminal.say(f"Entry {entry_id} is withdrawn.")


@app.command(rich_help_panel=PANEL)
def entries(
    store: Store = STORE,
    hide: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Take an entry off the board; it is kept.")
    ] = None,
    unhide: Annotated[list[str] | None, typer.Option(metavar="ID")] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="ID NAME", help="Give an entry another name.")
    ] = None,
    new_key: Annotated[
        str | None, typer.Option(metavar="ID", help="Make a key for a submitter who has none, and print it.")
    ] = None,
    rescore: Annotated[bool, typer.Option("--rescore", help="Score every entry again from its file.")] = False,
    dataset: terminal.DatasetOption = DEFAULT_FOLDER,
    export: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A .csv, or a folder for that and the files.")
    ] = None,
    mirror: Mirror = None,
    as_json: terminal.AsJson = False,
) -> None:
    """List a store's entries; hide, rename, export or rescore them."""
    from textrbl_ds.eval.reporting.tables import shown
    from textrbl_ds.leaderboard.hosting import maintenance

    with terminal.progress_bars() as progress:
        rows = maintenance.entries(
            store,
            hide=hide or (),
            unhide=unhide or (),
            rename=dict([rename] if rename else []),
            rescore=rescore,
            dataset=dataset,
            export=export,
            mirror=mirror,
            progress=progress,
        )
    if new_key:
        key = maintenance.new_key(new_key, store, mirror=mirror)
        if as_json:
            terminal.print_json({"id": new_key, "key": key})
        else:
            terminal.say(f"The key of {new_key} is now {key}. Give it to the submitter; it is not shown again.")
    elif as_json:
        terminal.print_json(rows)
    elif rows:
        lines = [
            [row.entry.id, row.entry.shown_name, row.status, *map(shown, (row.rank, row.score, *row.configs.values()))]
            for row in rows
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
    title: Title = None,
    dataset_link: DatasetLink = "",
    rules: Rules = None,
    contact: Contact = "",
    as_json: terminal.AsJson = False,
) -> None:
    """Write a Hugging Face Space that serves the leaderboard."""
    from textrbl_ds.leaderboard.hosting.space import write_space

    write_space(out, labels, entries, _about(title, dataset_link, rules, contact))
    if not dataset_link:
        terminal.note(_NO_LINK)
    if as_json:
        terminal.print_json({"out": out})
    else:
        terminal.say(
            f"Wrote {out}. Upload it with: hf upload OWNER/NAME {out} --repo-type space\nThen set its HF_TOKEN secret."
        )
