"""Serving a Gradio page that calls no outside host and hands out no file."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import gradio as gr
import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from textrbl_ds.defaults import LOOPBACK
from textrbl_ds.errors import InputError

MAX_REQUEST_BYTES = 20_000_000
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
# Gradio's routes for fetching files and URLs. Our pages make their downloads in the browser.
_CLOSED = ("/file=", "/file/", "/proxy=", "/stream/", "/deep_link", "/runs", "/run-history")
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class _Guard:
    app: ASGIApp
    local: bool

    def _refuses(self, scope: Scope) -> bool:
        """A local page answers only to its own name and origin, so that no other site can use it through a browser."""
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        foreign = host.rsplit(":", 1)[0] not in (LOOPBACK, "localhost") or (
            origin is not None and urlsplit(origin).netloc != host
        )
        return (self.local and foreign) or any(part in scope["path"] for part in _CLOSED)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        refused = scope["type"] == "http" and self._refuses(scope)
        await (PlainTextResponse("Forbidden", 403) if refused else self.app)(scope, receive, with_policy)


def json_route(name: str, function: Callable[[Any], object], argument: type) -> Route:
    """`POST /textrbl/NAME`, whose body is an `argument`. Bad input comes back as `{"error": ...}`."""

    def answer(body: bytes) -> Response:
        try:
            result, status = function(msgspec.json.decode(body, type=argument)), 200
        except (InputError, OSError, msgspec.DecodeError) as error:
            result, status = {"error": str(error), "kind": type(error).__name__}, 400
        return Response(msgspec.json.encode(result), status, media_type="application/json")

    async def endpoint(request: Request) -> Response:
        if int(request.headers.get("content-length", MAX_REQUEST_BYTES + 1)) > MAX_REQUEST_BYTES:
            return PlainTextResponse("Too large", 413)
        return await run_in_threadpool(answer, await request.body())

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
    url: str
    blocks: gr.Blocks

    def wait(self) -> None:
        """Until Ctrl-C."""
        self.blocks.block_thread()

    def close(self) -> None:
        self.blocks.close(verbose=False)


def launch(
    blocks: gr.Blocks, routes: Sequence[Route], folder: Path, host: str, port: int | None, max_file_size: int = 0
) -> Server:
    """Serve `blocks` with the styles and scripts in `folder`; without `port`, on the first free one from 7860."""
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
                "middleware": [Middleware(_Guard, local=host == LOOPBACK)],
            },
        )
    except OSError:
        raise InputError(f"Port {port or 7860} on {host} cannot be used. Choose another with --port.") from None
    return Server(url, blocks)
