"""The routes that change the board. They take forms, so the page, `textrbl submit` and curl use the same ones."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from textrbl_ds.errors import InputError
from textrbl_ds.leaderboard import limits
from textrbl_ds.leaderboard.board import Board
from textrbl_ds.leaderboard.client import describe_check
from textrbl_ds.leaderboard.entry import Declared
from textrbl_ds.web import guard, server

# They mostly wait, for a turn at scoring or for the mirror's commit. They have threads of their own, so that the
# page's requests never wait behind them.
CHANGES_AT_ONCE = 32
_ROOM_FOR_TEXT = 100_000  # bytes of a form, beside its file


class Upload(Declared, frozen=True, forbid_unknown_fields=True):
    """The fields beside a file."""

    config: str | None = None
    name: str = ""
    description: str = ""
    link: str = ""
    training_data: str = ""
    key: str | None = None

    @property
    def declared(self) -> Declared:
        """The fields that say how the file is written."""
        return Declared(*(getattr(self, field) for field in Declared.__struct_fields__))


class _Keyed(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    key: str


class _Edit(_Keyed):
    name: str | None = None
    description: str | None = None
    link: str | None = None
    training_data: str | None = None


def visitor(headers: Mapping[str, str], peer: str, behind_proxy: bool) -> str:
    """The address that a request counts against. Only the last hop is the proxy's word; a client writes the rest."""
    return (headers.get("x-forwarded-for", "").rpartition(",")[2].strip() if behind_proxy else "") or peer


def _texts(form: FormData) -> dict[str, Any]:
    return {name: value for name, value in form.items() if name != "file"}


def _with_upload(form: FormData, action: Callable[[Path, Upload], object]) -> object:
    """`action` on the form's file, under its own name, and on the fields that are not empty."""
    fields = msgspec.convert({name: value for name, value in _texts(form).items() if value}, Upload, strict=False)
    if not isinstance(file := form.get("file"), UploadFile) or not file.filename:
        raise InputError("Choose a prediction file first.")
    # Either kind of slash ends a folder's name, and 60 characters fit any file system's limit.
    name = PureWindowsPath(file.filename.replace("\0", "")).name[-60:].lstrip(".") or "file"
    with tempfile.TemporaryDirectory(prefix="textrbl-") as folder:
        with (path := Path(folder, name)).open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        return action(path, fields)


def form_routes(board: Board, behind_proxy: bool) -> list[Route]:
    """`POST /textrbl/submit`, `check`, `edit` and `withdraw`."""
    threads = ThreadPoolExecutor(CHANGES_AT_ONCE)

    def submit(form: FormData, who: str) -> object:
        def stored(path: Path, given: Upload) -> object:
            texts = given.name, given.description, given.link, given.training_data
            receipt = board.submit(path, *texts, given.config, declared=given.declared, key=given.key, who=who)
            return {**msgspec.structs.asdict(receipt), "message": receipt.describe()}

        return _with_upload(form, stored)

    def check(form: FormData, who: str) -> object:
        def checked(path: Path, given: Upload) -> object:
            notes: list[str] = []
            boxes = board.check(path, given.config, who, declared=given.declared, notes=notes)
            return {"boxes": boxes, "notes": notes, "message": describe_check(boxes)}

        return _with_upload(form, checked)

    def edit(form: FormData, who: str) -> object:
        texts = msgspec.structs.asdict(msgspec.convert(_texts(form), _Edit))
        board.edit(texts.pop("id"), texts.pop("key"), **texts, who=who)
        return {"message": "Saved."}

    def withdraw(form: FormData, who: str) -> object:
        given = msgspec.convert(_texts(form), _Keyed)
        board.withdraw(given.id, given.key, who=who)
        return {"message": "Withdrawn."}

    def route(action: Callable[[FormData, str], object]) -> Route:
        async def endpoint(request: Request) -> Response:
            who = visitor(request.headers, request.client.host if request.client else "", behind_proxy)
            try:
                bounded = guard.limited(request, limits.MAX_BYTES + _ROOM_FOR_TEXT, limits.TOO_LARGE)
                async with bounded.form(max_files=1, max_fields=20) as form:
                    return await asyncio.wrap_future(threads.submit(server.json_response, lambda: action(form, who)))
            except InputError as error:
                return server.error_response(error)
            except (HTTPException, ClientDisconnect, ValueError):
                return server.error_response(InputError("The form is cut off or malformed. Nothing was stored."))

        return Route(f"/textrbl/{action.__name__}", endpoint, methods=["POST"])

    return [*map(route, (submit, check, edit, withdraw))]
