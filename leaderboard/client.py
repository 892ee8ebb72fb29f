"""`submit`, `edit` and `withdraw`: a submitter's requests to a running leaderboard."""

import logging
import secrets
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from typing import TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import msgspec

from textrbl_ds._util.files import PathLike
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError
from textrbl_ds.leaderboard import limits
from textrbl_ds.leaderboard.entry import Declared, make_key

TIMEOUT = 900  # seconds of silence; a busy board scores its queue first
_Answer = TypeVar("_Answer")
_log = logging.getLogger(__name__)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.2f}"


class Receipt(msgspec.Struct, frozen=True):
    """A board's answer to a submission."""

    id: str
    name: str
    duplicate: bool  # the file was there already, and nothing changed
    rank: int | None
    mean_f: float | None
    f: dict[str, float | None]
    key: str | None  # edits or withdraws the entry; None for a duplicate that has another
    notes: list[str]

    def describe(self) -> str:
        """What to tell the submitter."""
        if self.duplicate:
            return (
                f"Nothing new was stored: this file is already on the board as {self.name} ({self.id}). To change its"
                " name or text, edit that entry with its key."
            )
        scores = ", ".join(f"{config} {_percent(f)}" for config, f in self.f.items())
        place = (
            f"Rank {self.rank}, mean F {_percent(self.mean_f)}" if self.rank else "Ranked in the configs that it has"
        )
        return f"Stored as {self.name} ({self.id}). {place} ({scores})."


class Checked(msgspec.Struct, frozen=True):
    """A board's answer to a check."""

    boxes: dict[str, int]  # by config
    notes: list[str]


def describe_check(boxes: Mapping[str, int]) -> str:
    """What to tell someone whose file passed the check, given its boxes by config."""
    counts = ", ".join(f"{count:,} box{'es' * (count != 1)} in {config}" for config, count in boxes.items())
    return f"The file is fine: {counts}. Nothing was stored."


class _Refusal(msgspec.Struct):
    error: str


def _form(fields: Mapping[str, object], file: Path | None) -> tuple[bytes, str]:
    """A multipart/form-data body, and its content type. A field that is None is left out."""
    parts = {
        f'name="{name}"': str(value).encode(errors="replace") for name, value in fields.items() if value is not None
    }
    if file:
        name = file.name.translate(dict.fromkeys(b'"\\\r\n', "_"))
        parts[f'name="file"; filename="{name}"'] = file.read_bytes()
    boundary, pieces = secrets.token_hex(16), []
    for head, data in parts.items():
        pieces += [
            f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode(errors="replace"),
            data,
            b"\r\n",
        ]
    return b"".join([*pieces, f"--{boundary}--\r\n".encode()]), f"multipart/form-data; boundary={boundary}"


def _post(
    url: str, action: str, fields: Mapping[str, object], answer: type[_Answer], file: Path | None = None
) -> _Answer:
    """`url` may be any address of the board's page, with or without its scheme."""
    body, content_type = _form(fields, file)
    try:
        place = urlsplit(url if "://" in url else f"http://{url}")
        address = f"{place.scheme}://{place.netloc}{place.path.rstrip('/')}/textrbl/{action}"
        try:
            with urlopen(Request(address, body, {"Content-Type": content_type}), timeout=TIMEOUT) as response:
                return msgspec.json.decode(response.read(), type=answer)
        except HTTPError as error:
            if error.code != 400:
                raise
            refusal = msgspec.json.decode(error.read(), type=_Refusal)
    except (OSError, HTTPException, ValueError) as error:
        # A URLError comes while sending, or is a status; a proxy's 5xx may have come after the board did its work.
        was_sent = error.code >= 500 if isinstance(error, HTTPError) else not isinstance(error, URLError | ValueError)
        if was_sent:
            retry = f" with --key {fields['key']}" if action == "submit" else ""
            raise InputError(f"{url}: no answer came ({error}). Send it again{retry}; nothing is done twice.") from None
        raise InputError(
            f"{url}: no leaderboard of textrbl 0.3 or later answers there ({error}). Nothing was stored. Check --url."
        ) from None
    raise InputError(refusal.error)


def submit(
    predictions: PathLike,
    url: str,
    name: str = "",
    *,
    description: str = "",
    link: str = "",
    training_data: str = "",
    config: str = RAW,
    box_format: str | None = None,
    frame_base: int | None = None,
    coordinates: str | None = None,
    format: str | None = None,
    key: str | None = None,
    check: bool = False,
) -> Receipt | dict[str, int]:
    """Send a prediction file to a leaderboard. The board's notes on it are logged.

    Args:
        predictions: Records for the test split, or a zip of them.
        url: The board's address.
        name: The entry's, like the next three.
        description: It keeps its line breaks.
        link: To the paper or code.
        training_data: What the model saw.
        config: For a file that names none.
        box_format: As in `evaluate`, like the next three.
        frame_base: 1 if the file counts frames from 1.
        coordinates: The config whose pixels the boxes are in, `normalized`, or a resized frame.
        format: The file's, where its content does not tell.
        key: One that you already have, to give this entry too. By default it gets a new one.
        check: Only check the file.

    Returns:
        The receipt, with the entry's `id` and its secret `key`. With `check`, the file's boxes by config.
    """
    path = Path(predictions)
    limits.check_kind_and_size(path, str(path))
    fields = {"config": config, **msgspec.structs.asdict(Declared(box_format, frame_base, coordinates, format))}
    texts = {"name": name, "description": description, "link": link, "training_data": training_data}
    answer: Checked | Receipt
    if check:
        answer = _post(url, "check", fields, Checked, path)
    else:  # The key is made here, so that it outlives an answer that is lost.
        answer = _post(url, "submit", {**fields, **texts, "key": key or make_key()}, Receipt, path)
    for note in answer.notes:
        _log.warning(note)
    return answer.boxes if isinstance(answer, Checked) else answer


def edit(
    entry_id: str,
    key: str,
    url: str,
    *,
    name: str | None = None,
    description: str | None = None,
    link: str | None = None,
    training_data: str | None = None,
) -> None:
    """Replace those of an entry's texts that are given. `entry_id` and `key` are from its receipt."""
    texts = {"name": name, "description": description, "link": link, "training_data": training_data}
    if all(text is None for text in texts.values()):
        raise InputError("Say what to change: --name, --description, --link or --training-data.")
    _post(url, "edit", {"id": entry_id, "key": key, **texts}, dict)


def withdraw(entry_id: str, key: str, url: str) -> None:
    """Take an entry off the board at `url`. `entry_id` and `key` are from its receipt. Quota is not given back."""
    _post(url, "withdraw", {"id": entry_id, "key": key}, dict)
