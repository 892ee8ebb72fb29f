"""`label`: the page and its routes."""

from collections.abc import Callable
from pathlib import Path

import gradio as gr
from starlette.requests import Request as HttpRequest
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from textrbl_ds._util.files import PathLike
from textrbl_ds.builder.labelling.page.api import LabellingApi, Request
from textrbl_ds.builder.labelling.page.assistance import Detectors, Models
from textrbl_ds.defaults import LOOPBACK, PPOCR
from textrbl_ds.errors import InputError
from textrbl_ds.spotting.models import load_detector, load_reader
from textrbl_ds.spotting.reading import Reader
from textrbl_ds.web import server

HERE = Path(__file__).parent
MAX_REQUEST_BYTES = 500_000_000  # one edit may change every box of a clip, and only this machine can send one
ACTIONS = (
    *("clips", "footage", "labels", "save", "approve", "copy"),
    *("track", "progress", "agreement", "backwards", "read", "suggest", "autolabel"),
)


def label(
    clips: PathLike,
    port: int | None = None,
    detectors: Detectors | None = None,
    reader: Callable[[], Reader] = load_reader,
) -> server.Server:
    """Start the labelling page on 127.0.0.1, and return.

    Args:
        clips: A source folder.
        port: By default the first free one from 7860.
        detectors: A loader for each detector to offer, by name. `ppocr` is offered too, and first.
        reader: A loader for the reader; by default `ppocr`'s. Models are loaded when they are first used.

    Returns:
        The server, with its `url`, `wait()` and `close()`.
    """
    api = LabellingApi(Path(clips), Models({PPOCR: load_detector, **(detectors or {})}, reader))

    def picture(request: HttpRequest) -> Response:
        try:
            jpeg = api.picture(request.query_params.get("clip", ""), request.path_params["frame"])
        except (InputError, OSError) as error:
            return PlainTextResponse(str(error), 404)
        return Response(
            jpeg,
            media_type="image/jpeg",
            headers={"Cache-Control": "private, max-age=3600", "Cross-Origin-Resource-Policy": "same-origin"},
        )

    routes = [server.json_route(name, getattr(api, name), Request, MAX_REQUEST_BYTES) for name in ACTIONS]
    with gr.Blocks(title="textrbl label", analytics_enabled=False, fill_width=True) as page:
        server.widget(HERE, "editor")
    return server.launch(page, [*routes, Route("/textrbl/frame/{frame:int}", picture)], HERE, LOOPBACK, port)
