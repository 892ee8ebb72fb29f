"""Writing files so that they appear whole or not at all, and naming them safely."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from textrbl_ds.errors import InputError

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (
    *(".3g2", ".3gp", ".apng", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".hevc"),
    *(".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv"),
    *(".qt", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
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
        if error.filename in (None, str(partial), str(partial.absolute())):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """`path` holds either all of `data`, on the disk, or what it held before."""
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def read_state(path: Path, kind: Any, default: _State) -> _State:
    """A JSON file that only saves work or records ownership; `default` if it is missing or damaged."""
    try:
        state: _State = msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return default
    return state


@contextmanager
def creating_folder(path: Path) -> Iterator[Path]:
    """A hidden folder whose contents move into `path`, a new or empty one, when the block ends without error."""
    leftovers = list(path.glob(".partial-*"))  # of a run that was killed
    if path.exists() and (not path.is_dir() or set(path.iterdir()) - set(leftovers)):
        raise InputError(f"{path}: it is not an empty folder. Name a new one.")
    for leftover in leftovers:
        shutil.rmtree(leftover, ignore_errors=True)
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path) as partial:
        yield Path(partial)
        for written in Path(partial).iterdir():
            written.rename(path / written.name)


def file_sha256(path: Path) -> str:
    """In hexadecimal. The file is read a part at a time."""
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
