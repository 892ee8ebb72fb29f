"""The leaderboard's page, and its API for `gradio_client`."""

import html
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr
import jinja2
import msgspec

from textrbl_ds import paper
from textrbl_ds._util.files import PathLike
from textrbl_ds.dataset import Dataset
from textrbl_ds.defaults import DAILY_SUBMISSIONS, DEFAULT_FOLDER, DEFAULT_STORE, LOOPBACK, RAW
from textrbl_ds.errors import InputError
from textrbl_ds.eval.reporting import tables
from textrbl_ds.eval.results import model_labelled
from textrbl_ds.leaderboard import limits, ranking
from textrbl_ds.leaderboard.board import Board
from textrbl_ds.leaderboard.client import Receipt, describe_check
from textrbl_ds.leaderboard.ranking import View
from textrbl_ds.web import server

HERE = Path(__file__).parent
AT_ONCE = 2  # submissions scored together; the rest queue, and the board stays quick
# Gives a name, a description and a file for each entry that a dataset's board starts with.
References = Callable[[Dataset], Iterable[tuple[str, str, Path]]]


class _Selection(msgspec.Struct):
    view: View
    ids: list[str]


def _routes(board: Board) -> list[Any]:
    def table(view: View) -> object:
        rows = [
            {
                "id": r.entry.id,
                "name": r.entry.name,
                "reference": r.entry.reference,
                "date": r.entry.submitted[:10],
                "data": r.entry.training_data,
            }
            | {name: getattr(r, name) for name in ("rank", "score", "interval", "configs", "drop", "status")}
            for r in board.rows(view)
        ]
        levels = sorted({str(level) for level in board.truth.groups["difficulty"]})
        origin = "" if (share := board.truth.boxes.model_share()) is None else model_labelled(share)
        choices = {"configs": board.configs, "difficulties": levels, "metrics": ranking.COUNTED, "whole": ranking.WHOLE}
        return {"rows": rows, "fingerprint": board.truth.fingerprint, "origin": origin, **choices}

    def detail(entry_id: str) -> object:
        entry, result = board.result(entry_id)
        shown = [tables.summary(result), tables.breakdown(result, "difficulty")]
        return {
            "entry": entry,
            "tables": [[each.header, *([*map(tables.shown, row)] for row in each.rows)] for each in shown],
            "provenance": f"{tables.provenance(result)} Scored by textrbl {result.version}.",
        }

    def csv(selection: _Selection) -> str:
        rows = {row.entry.id: row for row in board.rows(selection.view)}
        return "\ufeff" + ranking.as_csv(
            [rows[key] for key in dict.fromkeys(selection.ids) if key in rows], board.configs
        )

    def template(_: object) -> str:
        first = [{"video_id": e.video_id, "frame": e.start} for e in board.dataset.videos("test")]
        boxes = [{**place, "bbox": [0, 0, 16, 8], "score": 0.5, "instance_id": 1} for place in first]
        return msgspec.json.format(msgspec.json.encode(dict.fromkeys(board.configs, boxes)), indent=1).decode()

    return [
        server.json_route("table", table, View),
        server.json_route("detail", detail, str),
        server.json_route("compare", lambda pair: board.compare(*pair), tuple[str, str]),
        server.json_route("csv", csv, _Selection),
        server.json_route("template", template, dict),
    ]


def _card(text: str, kind: str = "") -> str:
    return f'<div class="tx"><div class="card {kind}" role="status">{html.escape(text)}</div></div>'


def _upload_box() -> gr.File:
    """Gradio would fetch a URL that is given in place of a file."""
    box = gr.File(label=f"Predictions ({', '.join(limits.SUFFIXES)})", height=150)
    keep = box.async_move_resource_to_block_cache

    async def uploads_only(path: Any) -> Any:
        if "://" in str(path):
            raise gr.Error("Upload the file itself, not a link to it.", print_exception=False)
        return await keep(path)

    box.async_move_resource_to_block_cache = uploads_only  # type: ignore[method-assign,assignment]
    return box


def _submit_tab(board: Board, behind_proxy: bool) -> None:
    def address(request: gr.Request) -> str:
        # Only the last hop is the proxy's own word; a client can write the rest.
        forwarded = request.headers.get("x-forwarded-for", "").rpartition(",")[2].strip() if behind_proxy else ""
        return str(forwarded or request.client.host)

    def given(file: str | None) -> str:
        if not file:
            raise InputError("Choose a prediction file first.")
        return file

    def submit(
        request: gr.Request,
        file: str,
        name: str,
        description: str = "",
        link: str = "",
        training_data: str = "",
        config: str = RAW,
    ) -> Receipt:
        return board.submit(given(file), name, description, link, training_data, config, who=address(request))

    def check(request: gr.Request, file: str, config: str = RAW) -> dict[str, int]:
        return board.check(given(file), config, address(request))

    with gr.Row():
        with gr.Column():
            file = _upload_box()
            config = gr.Dropdown(board.configs, label="Config", info="Only for a file that is one bare list")
            server.widget(HERE, "template")
        with gr.Column():
            name, description = gr.Textbox(label="Name", max_lines=1), gr.Textbox("", label="Description", lines=2)
            link = gr.Textbox("", label="Link", placeholder="https://", max_lines=1)
            training = gr.Textbox("", label="Training data", max_lines=1)
    with gr.Row():
        check_button, submit_button = gr.Button("Check only"), gr.Button("Submit", variant="primary", elem_id="submit")
    outcome, answer = gr.HTML(elem_id="outcome"), gr.JSON(visible=False)

    def connect(
        button: gr.Button, action: Callable[..., Any], inputs: Sequence[Any], say: Callable[[Any], str]
    ) -> None:
        def on_page(request: gr.Request, *values: Any) -> str:
            try:
                return _card(say(action(request, *values)))
            except InputError as error:
                return _card(str(error), "error")

        @wraps(action)
        def on_api(*values: Any) -> Any:
            try:
                return msgspec.to_builtins(action(*values))
            except InputError as error:
                raise gr.Error(str(error), print_exception=False) from None

        shared: dict[str, Any] = {"concurrency_limit": AT_ONCE, "concurrency_id": "scoring"}
        clicked = button.click(on_page, inputs, outcome, api_visibility="private", **shared)
        clicked.then(None, js="() => window.dispatchEvent(new Event('textrbl-changed'))", api_visibility="private")
        gr.Button(visible=False).click(on_api, inputs, answer, api_name=action.__name__, **shared)

    connect(submit_button, submit, [file, name, description, link, training, config], Receipt.describe)
    connect(check_button, check, [file, config], describe_check)


def _page(board: Board, behind_proxy: bool) -> gr.Blocks:
    source = (HERE / "about.jinja").read_text("utf-8")
    parts = (
        jinja2.Environment(autoescape=True)
        .from_string(source)
        .make_module({"board": board, "paper": paper, "limits": limits})
    )
    with gr.Blocks(title="textrbl leaderboard", analytics_enabled=False, delete_cache=(600, 3600)) as page:
        gr.HTML(str(parts.header()), apply_default_css=False)  # type: ignore[attr-defined]
        with gr.Tab("Board"):
            server.widget(HERE, "board")
        with gr.Tab("Submit"):
            _submit_tab(board, behind_proxy)
        with gr.Tab("About"):
            gr.HTML(str(parts.about()), apply_default_css=False)  # type: ignore[attr-defined]
    blocks: gr.Blocks = page
    return blocks


def serve(
    dataset: PathLike = DEFAULT_FOLDER,
    store: PathLike = DEFAULT_STORE,
    *,
    port: int | None = None,
    host: str = LOOPBACK,
    daily_limit: int = DAILY_SUBMISSIONS,
    mirror: str | None = None,
    behind_proxy: bool = False,
    references: References | None = None,
) -> server.Server:
    """Start the leaderboard's page, and return. The other arguments are those of `Board`.

    Args:
        port: By default the first free one from 7860.
        host: The address to listen on.
        behind_proxy: Take visitors' addresses from X-Forwarded-For.
        references: Gives the entries that a board on this dataset starts with.

    Returns:
        The server, with its `url`, `wait()` and `close()`.
    """
    board = Board(dataset, store, daily_limit=daily_limit, mirror=mirror)
    known = {entry.name for entry, _ in board.store.scored("") if entry.reference}
    for name, description, file in references(board.dataset) if references else ():
        if name not in known:
            board.submit(file, name, description, training_data="Rendered text, MSRA-TD500", reference=True)
    board.rescore_in_background()
    return server.launch(_page(board, behind_proxy), _routes(board), HERE, host, port, limits.MAX_BYTES)
