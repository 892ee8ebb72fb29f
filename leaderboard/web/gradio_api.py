"""`/submit` and `/check` for `gradio_client`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr
import msgspec

from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError
from textrbl_ds.leaderboard.board import Board
from textrbl_ds.leaderboard.entry import Declared
from textrbl_ds.leaderboard.web.forms import CHANGES_AT_ONCE, visitor


@contextmanager
def _told_to_the_client(file: str | None) -> Iterator[None]:
    try:
        if not file:
            raise InputError("Give a prediction file, with `handle_file`.")
        yield
    except (InputError, msgspec.ValidationError) as error:
        raise gr.Error(str(error), print_exception=False) from None


def add_gradio_api(board: Board, behind_proxy: bool) -> None:
    """Call it inside the page's `Blocks`. The components are never shown; they only give the calls their arguments."""

    def who(request: gr.Request) -> str:
        return visitor(request.headers, request.client.host, behind_proxy)

    def declared(*values: object) -> Declared:
        return msgspec.convert(dict(zip(Declared.__struct_fields__, values)), Declared, strict=False)

    def submit(
        request: gr.Request,
        file: str,
        name: str,
        description: str = "",
        link: str = "",
        training_data: str = "",
        config: str = RAW,
        box_format: str | None = None,
        frame_base: str | None = None,
        coordinates: str | None = None,
        format: str | None = None,
    ) -> Any:
        with _told_to_the_client(file):
            how = declared(box_format, frame_base, coordinates, format)
            receipt = board.submit(
                file, name or "", description, link, training_data, config, declared=how, who=who(request)
            )
            return msgspec.to_builtins(receipt)

    def check(
        request: gr.Request,
        file: str,
        config: str = RAW,
        box_format: str | None = None,
        frame_base: str | None = None,
        coordinates: str | None = None,
        format: str | None = None,
    ) -> Any:
        with _told_to_the_client(file):
            return board.check(
                file, config, who(request), declared=declared(box_format, frame_base, coordinates, format)
            )

    upload, answer = gr.File(visible=False), gr.JSON(visible=False)
    texts = [gr.Textbox("", visible=False) for _ in ("name", "description", "link", "training_data")]
    reading = [gr.Textbox(RAW, visible=False), *(gr.Textbox(None, visible=False) for _ in Declared.__struct_fields__)]
    for call, inputs in ((submit, [upload, *texts, *reading]), (check, [upload, *reading])):
        gr.Button(visible=False).click(
            call, inputs, answer, api_name=call.__name__, concurrency_limit=CHANGES_AT_ONCE // 2
        )
