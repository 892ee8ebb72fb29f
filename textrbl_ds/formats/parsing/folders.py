"""Formats that are many files: in a folder, or in a zip."""

import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from textrbl_ds._util.files import natural_key, replacing, write_atomically
from textrbl_ds.errors import InputError
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.outputs import MARK

MAX_UNPACKED_BYTES = 2**31
# Files that tools put beside their labels.
_NOT_LABELS = {"clips.csv", "labels.txt", "classes.txt", "filestate.txt", "readme.txt", "license.txt", "rec_gt.txt"}


def is_collection(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip"


def holds_labels(name: str, suffixes: Collection[str]) -> bool:
    """Whether a file of this name may be a label file."""
    path = PurePosixPath(name.lower())
    hidden = any(part.startswith((".", "__macosx", "~$")) for part in path.parts)
    return path.suffix in suffixes and path.name not in _NOT_LABELS and not hidden


def members(path: Path, suffixes: Collection[str]) -> Iterator[Document]:
    """The label files directly in a folder (or laid out as MOTChallenge's), or anywhere in a zip."""
    if path.is_dir():
        names = [file.name for file in path.iterdir() if holds_labels(file.name, suffixes) and file.is_file()]
        names = names or [str(file.relative_to(path)) for file in path.glob("*/gt/gt.txt")]
        for name in _at_least_one(names, path):
            yield Document(str(path / name), (path / name).read_bytes())
        return
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {
                info.filename: info.file_size for info in archive.infolist() if holds_labels(info.filename, suffixes)
            }
            if sum(sizes.values()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path}: its label files unpack to more than 2 GiB. Unpack it and give the folder.")
            for name in _at_least_one(sizes, path):
                yield Document(f"{path}/{name}", archive.read(name))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, UnicodeError) as error:
        raise InputError(f"{path}: this is not a readable zip file ({error}).") from None


def _at_least_one(names: Collection[str], path: Path) -> list[str]:
    if not names:
        raise InputError(f"{path}: there is no label file in it.")
    return sorted(without_word_lists(names), key=natural_key)


def without_word_lists(names: Collection[str]) -> list[str]:
    """ICDAR video truth comes with a `_GT.txt` of transcripts, which its XML repeats."""
    return [name for name in names if not (name.endswith("_GT.txt") and name[:-3] + "xml" in names)]


def write_files(files: Mapping[str, bytes], path: Path) -> None:
    """Into a zip if `path` ends so, otherwise into a folder."""
    if path.suffix.lower() != ".zip":
        for name, data in files.items():
            write_atomically(path / name, data)
        return
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
        archive.comment = MARK.encode()


def write_one_or_many(files: Mapping[str, bytes], path: Path) -> None:
    """For formats with one file a video: `path` is that file if it has their ending, else a folder or zip."""
    if not any(name.endswith(path.suffix.lower() or "/") for name in files):
        write_files(files, path)
    elif len(files) > 1:
        raise InputError(
            f"{path}: this format has one file a video, and there are {len(files)}. Name a folder or a zip."
        )
    else:
        write_atomically(path, *files.values())
