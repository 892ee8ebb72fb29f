"""Formats that are many files: in a folder, or in a zip."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from textrbl_ds._util.files import replacing, write_atomically
from textrbl_ds.errors import InputError
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.surroundings import Surroundings
from textrbl_ds.outputs import MARK

MAX_UNPACKED_BYTES = 2**31
LABEL_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".gt", ".txt", ".xml")
# Hidden files, and those that tools put beside their labels.
_NOT_LABELS = re.compile(r"/(?:\.|__macosx|~\$|imagesets/|(?:clips\.csv|dataset_meta\.json)$)")
# Names of lists of classes or images, and of notices; but a file of such a name that begins with a box is labels too.
_SELDOM_LABELS = re.compile(
    r"/(?:(?:labels|labelmap|classes|filestate|rec_gt|license|readme[^/]*|train|trainval|val|valid|validation|test)"
    r"\.txt|notes\.json)$"
)
_BOXES = re.compile(rb'\W*+(?:[0-9.]++[ \t",;-]++){3}[0-9.]|[^\n]*\t\[\s*[\[{\]]|\W*\{[^}]*"(?:bbox|points|shapes)"')
# Where datasets keep their label files, if not at the top.
_LAYOUTS = ("*/gt/gt.txt", "[Ll]abels/**/*", "*/labels/*", "[Aa]nnotations/*", "obj_*_data/**/*", "*/*")


def is_collection(path: Path) -> bool:
    """Whether it is a folder or a zip."""
    return path.is_dir() or path.suffix.lower() == ".zip"


def label_names(names: Collection[str], read: Callable[[str], bytes], suffixes: tuple[str, ...]) -> list[str]:
    """Those of a folder's file `names` that may hold labels, with `2` before `10`. `read` gives a file's content."""
    plain = {name: "/" + name.lower() for name in names}
    found = {name for name, low in plain.items() if low.endswith(suffixes) and not _NOT_LABELS.search(low)}
    seldom = {name: read(name) for name in found if _SELDOM_LABELS.search(plain[name])}
    # An empty one among other label files is a picture without text.
    among_others = len(found) > len(seldom)
    found -= {name for name, data in seldom.items() if not (_BOXES.match(data, 0, 1000) if data else among_others)}
    # A Robust Reading video's XML comes with a text file of its transcripts.
    word_lists = {name[:-3] + "txt" for name in found if name.endswith(".xml") and re.search(r"_GT\.|\bres_", name)}
    return sorted(sorted(found - word_lists), key=len)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (pathlib doubles the cost of a small file)
        return file.readall()


def _in_folder(path: Path, shown_as: str | None) -> list[Document]:
    prefix, around = f"{path}{os.sep}", Surroundings(shown_as or str(path), trusted=not shown_as)

    def labels_among(names: list[str]) -> list[str]:
        return label_names(names, lambda name: _read(prefix + name), LABEL_SUFFIXES)

    with os.scandir(path) as entries:
        names = labels_among([entry.name for entry in entries if entry.is_file()])
    for layout in _LAYOUTS:
        names = names or labels_among(
            [file.relative_to(path).as_posix() for file in path.glob(layout) if file.is_file()]
        )
    return [Document(f"{around.name}/{name}", _read(prefix + name), around) for name in names]


def _in_zip(archive: zipfile.ZipFile, around: Surroundings) -> list[Document]:
    entries = {entry.filename: entry for entry in archive.infolist()}
    if (
        sum(entry.file_size for name, entry in entries.items() if name.lower().endswith(LABEL_SUFFIXES))
        > MAX_UNPACKED_BYTES
    ):
        raise InputError(f"{around.name}: its label files unpack to more than 2 GiB. Unpack it and give the folder.")
    names = label_names(entries, archive.read, LABEL_SUFFIXES)
    return [Document(f"{around.name}/{name}", archive.read(entries[name]), around) for name in names]


def _lent(documents: list[Document], name: str) -> Iterator[list[Document]]:
    """The list is emptied afterwards, or the garbage collector would go through all that was parsed."""
    if not documents:
        raise InputError(f"{name}: there is no label file in it.")
    yield documents
    documents.clear()


@contextmanager
def documents_in(path: Path, shown_as: str | None = None) -> Iterator[list[Document]]:
    """One file, the label files of a folder, or those anywhere in a zip.

    With `shown_as` it is an upload: messages call it that, and nothing beside it is opened.
    """
    name = shown_as or str(path)
    if not path.exists():
        raise InputError(f"{path}: there is no such file.")
    if path.is_dir():
        yield from _lent(_in_folder(path, shown_as), name)
    elif not is_collection(path):
        yield from _lent([Document(name, path.read_bytes(), Surroundings(name, trusted=not shown_as))], name)
    else:
        try:
            with zipfile.ZipFile(path) as archive:
                yield from _lent(_in_zip(archive, Surroundings(name, archive, trusted=not shown_as)), name)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, UnicodeError) as error:
            raise InputError(f"{name}: this is not a readable zip file ({error}).") from None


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


def write_one(name: str, data: bytes, path: Path) -> None:
    """For formats of a single file: `path` is that file, or a zip that holds it under `name`."""
    if path.suffix.lower() == ".zip":
        write_files({name: data}, path)
    else:
        write_atomically(path, data)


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
