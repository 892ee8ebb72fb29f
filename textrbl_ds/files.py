"""Writing files so that they appear whole or not at all, and naming them safely."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest, sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from textrbl_ds.errors import InputError

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (
    *(".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv", ".y4m"),
)
PathLike = str | os.PathLike[str]
_State = TypeVar("_State")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden path beside `path`, with the same suffix, that takes its place when the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.urandom(6).hex()}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def read_state(path: Path, kind: type[_State], default: _State) -> _State:
    """A JSON file that only saves work or records ownership; `default` if it is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return default


def new_folder(path: PathLike) -> Path:
    """`path`, if writing a folder there could replace nothing."""
    folder = Path(path)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: it is not an empty folder. Name a new one.")
    return folder


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def safe_stem(name: str) -> str:
    """`name` if it is safe as a file name and in a glob or URL; otherwise a safe likeness with a hash of it.

    >>> safe_stem("shop_1"), safe_stem("../x")
    ('shop_1', 'x-d6b96a97')
    """
    if re.fullmatch(r"[^\W_][\w.-]*", name) and len(name.encode()) <= 150:
        return name
    likeness = re.sub(r"[\W_]+", "_", name).strip("_")[:40] or "video"
    return f"{likeness}-{sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def natural_key(name: str) -> list[str | int]:
    """Sorts `frame2` before `frame10`."""
    return [int(part) if index % 2 else part.lower() for index, part in enumerate(re.split(r"(\d+)", name))]
