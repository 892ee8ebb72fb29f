"""`label`: the page and its routes."""

from pathlib import Path

import gradio as gr
from starlette.requests import Request as HttpRequest
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from textrbl_ds import pages
from textrbl_ds.builder.page.workshop import Detectors, Request, Workshop
from textrbl_ds.errors import InputError
from textrbl_ds.files import PathLike

HERE = Path(__file__).parent
ACTIONS = ("clips", "open", "save", "approve", "copy", "track", "progress", "backwards", "suggest", "agreement")


def label(clips: PathLike, port: int | None = None, detectors: Detectors | None = None) -> pages.Server:
    """Start the page on 127.0.0.1 and return. `detectors` are offered under "Suggest"."""
    workshop = Workshop(Path(clips), detectors or {})

    def picture(request: HttpRequest) -> Response:
        try:
            jpeg = workshop.picture(request.query_params.get("clip", ""), request.path_params["frame"])
        except InputError as error:
            return PlainTextResponse(str(error), 404)
        return Response(
            jpeg,
            media_type="image/jpeg",
            headers={"Cache-Control": "private, max-age=3600", "Cross-Origin-Resource-Policy": "same-origin"},
        )

    routes = [pages.json_route(name, getattr(workshop, name), Request) for name in ACTIONS]
    with gr.Blocks(title="textrbl label", analytics_enabled=False, fill_width=True) as page:
        pages.widget(HERE, "editor", ["state", "stage", "panels", "actions"])
    return pages.launch(
        page, [*routes, Route("/textrbl/frame/{frame:int}", picture)], HERE / "editor.css", pages.LOOPBACK, port
    )
