"""`Guard`: what stands between a visitor and Gradio, whose own routes would serve files and fetch URLs.

It is plain ASGI middleware with a list of what may pass, so a route that a later Gradio adds is closed.
"""

import json
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from textrbl_ds.defaults import LOOPBACK
from textrbl_ds.errors import InputError

POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_MAX_CALL_BYTES = 100_000
_CALL = "/gradio_api/queue/join"
# Our routes; what a browser needs to draw Gradio's frame; and what `gradio_client` needs to make a call.
_OPEN = re.compile(
    r"/textrbl/.*"
    r"|/|/(assets|static|svelte)/.*|/(config|theme\.css|favicon\.ico|manifest\.json|robots\.txt)"
    r"|/gradio_api/(startup-events|info|upload|queue/join|queue/data|heartbeat/[\w-]+)"
)


def limited(request: Request, most: int, too_large: str) -> Request:
    """`request`, but reading more than `most` bytes of its body raises `InputError(too_large)`."""
    if int(request.headers.get("content-length", 0)) > most:
        raise InputError(too_large)
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        if (received := received + len(message.get("body", b""))) > most:
            raise InputError(too_large)
        return message

    return Request(request.scope, receive)


def _only_an_upload(value: dict[str, Any]) -> dict[str, Any]:
    """Gradio takes any object with a `path` for a file, and downloads it if that is a URL."""
    uploads = Path(os.environ.get("GRADIO_TEMP_DIR") or Path(tempfile.gettempdir(), "gradio")).resolve()
    if "path" in value:
        path = Path(str(value["path"]))
        if not path.is_absolute() or not path.resolve().is_relative_to(uploads):
            raise InputError("Upload the file itself, not a path or a link to it.")
    return value


async def _checked_call(request: Request) -> Receive:
    """Reads a call of Gradio's API, and gives it again to whoever reads next."""
    body = await limited(request, _MAX_CALL_BYTES, "The call is too large.").body()
    json.loads(body, object_hook=_only_an_upload)
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


def _is_foreign(headers: Headers) -> bool:
    """Whether a request to a local page came by another name, or from another site's page."""
    host, origin = headers.get("host", ""), headers.get("origin")
    return host.rsplit(":", 1)[0] not in (LOOPBACK, "localhost") or (
        origin is not None and urlsplit(origin).netloc != host
    )


@dataclass(frozen=True)
class Guard:
    """Answers 403 to whatever is not listed, and gives every answer the content security `POLICY`."""

    app: ASGIApp
    local: bool  # the page is for this machine alone, so no other site may use it through a browser

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = POLICY
            await send(message)

        app = self.app
        if scope["type"] == "lifespan":
            pass
        elif not _OPEN.fullmatch(scope["path"]) or (self.local and _is_foreign(Headers(scope=scope))):
            app = PlainTextResponse("Forbidden", 403)
        elif scope["path"] == _CALL:
            try:
                receive = await _checked_call(Request(scope, receive))
            except (ValueError, OSError, RecursionError) as error:
                app = PlainTextResponse(str(error), 403)
        await app(scope, receive, with_policy)
