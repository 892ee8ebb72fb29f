"""Serving a Gradio page that calls no outside host and hands out no file."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import gradio as gr
import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from textrbl_ds.defaults import LOOPBACK
from textrbl_ds.errors import InputError
from textrbl_ds.web.guard import POLICY, Guard, limited

MAX_REQUEST_BYTES = 20_000_000
_HERE = Path(__file__).parent


def error_response(error: Exception) -> Response:
    """Bad input, as `ask` in dom.js and the leaderboard's client expect it."""
    body = msgspec.json.encode({"error": str(error), "kind": type(error).__name__})
    return Response(body, 400, media_type="application/json")


def json_response(work: Callable[[], object]) -> Response:
    """What `work` returns, or the bad input that it raises."""
    try:
        return Response(msgspec.json.encode(work()), media_type="application/json")
    except (InputError, OSError, msgspec.DecodeError) as error:
        return error_response(error)


def json_route(
    name: str, function: Callable[[Any], object], argument: type, max_bytes: int = MAX_REQUEST_BYTES
) -> Route:
    """`POST /textrbl/NAME`, whose body is an `argument`. Bad input comes back as `{"error": ...}`."""

    async def endpoint(request: Request) -> Response:
        try:
            body = await limited(request, max_bytes, "The request is too large.").body()
        except InputError as error:
            return error_response(error)
        return await run_in_threadpool(json_response, lambda: function(msgspec.json.decode(body, type=argument)))

    return Route(f"/textrbl/{name}", endpoint, methods=["POST"])


def widget(folder: Path, name: str) -> gr.HTML:
    """`NAME.html` of the page's `folder`, which loads the module `NAME.js` once it is shown."""
    load = f"import(new URL('textrbl/js/{name}.js', document.baseURI))"
    return gr.HTML((folder / f"{name}.html").read_text("utf-8"), js_on_load=load, elem_id=name, apply_default_css=False)


def _script_route(folder: Path) -> Route:
    """A page's modules and the shared ones, side by side. They are read now, so no request names a file."""
    scripts = {path.name: path.read_bytes() for place in (_HERE, folder) for path in place.glob("*.js")}

    def script(request: Request) -> Response:
        if (code := scripts.get(request.path_params["name"])) is None:
            return PlainTextResponse("Not found", 404)
        return Response(code, media_type="text/javascript", headers={"Cache-Control": "no-cache"})

    return Route("/textrbl/js/{name}", script)


@dataclass(frozen=True)
class Server:
    """A page that is being served."""

    url: str
    blocks: gr.Blocks

    def wait(self) -> None:
        """Block until Ctrl-C."""
        self.blocks.block_thread()

    def close(self) -> None:
        """Stop serving, and free the port."""
        self.blocks.close(verbose=False)


def _is_guarded(url: str) -> bool:
    """Whether our own server's file route is answered by `Guard`, as it is if Gradio took the middleware."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("GET", "/gradio_api/file=README.md")
        response = connection.getresponse()
        return response.status == 403 and response.getheader("Content-Security-Policy") == POLICY


def launch(
    blocks: gr.Blocks,
    routes: Sequence[Route],
    folder: Path,
    host: str,
    port: int | None,
    max_file_size: int = 0,
    behind_proxy: bool = False,
) -> Server:
    """Serve `blocks` and `routes`, and return.

    Args:
        blocks: The page.
        routes: Its own, under `/textrbl/`.
        folder: Has its styles and scripts.
        host: The address to listen on.
        port: By default the first free one from 7860.
        max_file_size: The bytes that `gradio_client` may upload.
        behind_proxy: Answer to any name, even on 127.0.0.1.
    """
    theme = gr.themes.Base(
        primary_hue="blue", font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
    )
    # Gradio asks its own server whether it is up, and must not go through a proxy to do so.
    os.environ["no_proxy"] = ",".join(
        filter(None, [os.environ.get("no_proxy", os.environ.get("NO_PROXY")), LOOPBACK, "localhost"])
    )
    # Or Uvicorn would take a visitor's address from X-Forwarded-For whenever the connection is a local one.
    os.environ["FORWARDED_ALLOW_IPS"] = ""
    try:
        _, url, _ = blocks.launch(
            server_name=host,
            server_port=port,
            prevent_thread_lock=True,
            quiet=True,
            share=False,
            ssr_mode=False,
            enable_monitoring=False,
            footer_links=[],
            max_file_size=max_file_size or 1,
            theme=theme,
            css_paths=[*_HERE.glob("*.css"), *folder.glob("*.css")],
            app_kwargs={
                "routes": [*routes, _script_route(folder)],
                "middleware": [Middleware(Guard, local=host == LOOPBACK and not behind_proxy)],
            },
        )
    except OSError:
        raise InputError(f"Port {port or 7860} on {host} cannot be used. Choose another with --port.") from None
    server = Server(url, blocks)
    if not _is_guarded(url):
        server.close()
        raise InputError(f"Gradio {gr.__version__} would serve files past textrbl's guard. Install another version.")
    return server
