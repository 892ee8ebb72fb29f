"""`serve`: the leaderboard's page and its routes."""

from collections.abc import Callable, Iterable
from pathlib import Path

import gradio as gr
import msgspec

from textrbl_ds._util.files import PathLike
from textrbl_ds.dataset import Dataset
from textrbl_ds.defaults import DAILY_SUBMISSIONS, DEFAULT_FOLDER, DEFAULT_STORE, LOOPBACK
from textrbl_ds.leaderboard import limits, ranking
from textrbl_ds.leaderboard.about import About
from textrbl_ds.leaderboard.board import Board
from textrbl_ds.leaderboard.ranking import View
from textrbl_ds.leaderboard.web.forms import form_routes
from textrbl_ds.leaderboard.web.gradio_api import add_gradio_api
from textrbl_ds.leaderboard.web.snapshot import Query, Snapshots
from textrbl_ds.leaderboard.web.texts import template_file
from textrbl_ds.web import server

HERE = Path(__file__).parent
# Gives a name, a description and a file for each entry that a dataset's board starts with.
References = Callable[[Dataset], Iterable[tuple[str, str, Path]]]


class _Selection(msgspec.Struct):
    view: View
    ids: list[str]


def _csv(board: Board, selection: _Selection) -> str:
    """The rows that the page shows, in its order, with the mark by which Excel knows UTF-8."""
    labels = board.labels
    rows = {row.entry.id: row for row in board.rows(selection.view, labels)}
    chosen = [rows[entry_id] for entry_id in dict.fromkeys(selection.ids) if entry_id in rows]
    return "\ufeff" + ranking.as_csv(chosen, labels.configs, selection.view)


def _add_references(board: Board, references: References) -> None:
    """One that the host has renamed is still known by its description."""
    known = {text for entry in board.store.entries() if entry.reference for text in (entry.name, entry.description)}
    for name, description, file in references(board.labels.dataset):
        if known.isdisjoint((name, description)):
            board.submit(file, name, description, training_data="Rendered text, MSRA-TD500", reference=True)


def serve(
    dataset: PathLike = DEFAULT_FOLDER,
    store: PathLike = DEFAULT_STORE,
    *,
    port: int | None = None,
    host: str = LOOPBACK,
    daily_limit: int = DAILY_SUBMISSIONS,
    mirror: str | None = None,
    behind_proxy: bool = False,
    about: About | None = None,
    references: References | None = None,
) -> server.Server:
    """Start the leaderboard's page, and return. The other arguments are those of `Board`.

    Args:
        port: By default the first free one from 7860.
        host: The address to listen on.
        behind_proxy: Take visitors' addresses from X-Forwarded-For, and answer to any host name.
        about: The title, the dataset's link, the rules and the contact.
        references: Gives the entries that a board on this dataset starts with.

    Returns:
        The server, with its `url`, `wait()` and `close()`.
    """
    board, about = Board(dataset, store, daily_limit=daily_limit, mirror=mirror), about or About()
    if references:
        _add_references(board, references)
    board.rescore_in_background()
    # Only the host is told where the dataset is; strangers put their own copy under the usual name.
    is_the_hosts_own = host == LOOPBACK and not behind_proxy and not about.dataset_link and board.labels.has_frames
    snapshots = Snapshots(board, about, str(dataset) if is_the_hosts_own else DEFAULT_FOLDER)
    routes = [
        server.json_route("board", snapshots.answer, Query),
        server.json_route("csv", lambda selection: _csv(board, selection), _Selection),
        server.json_route("template", lambda _: template_file(board.labels), dict),
        *form_routes(board, behind_proxy),
    ]
    # The page uses none of Gradio's events: when one of those loses its connection, Gradio reloads the page.
    with gr.Blocks(title=about.title, analytics_enabled=False, delete_cache=(600, 3600)) as page:
        server.widget(HERE, "board")
        add_gradio_api(board, behind_proxy)
    return server.launch(page, routes, HERE, host, port, limits.MAX_BYTES, behind_proxy)
