"""Label files. A format is a module with `claims(document)`, `read(document)` and, if it can, `write(labels, path)`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.formats import records
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import folders
from textrbl_ds.formats.parsing.document import Document, without_gc

__all__ = [
    "FORMATS",
    "LABEL_SUFFIXES",
    "Labels",
    "format_of",
    "in_pixels",
    "read_boxes",
    "read_labels",
    "read_submission",
    "write_boxes",
    "write_labels",
]

# A file is read by the first that claims it.
FORMATS = {
    "td500": "td500",
    "coco": "coco",
    "labelme": "labelme",
    "bovtext": "bovtext",
    "label-studio": "label_studio",
    "paddleocr": "paddleocr",
    "records": "records",
    "cvat": "cvat",
    "icdar-video": "icdar_video",
    "mot": "mot",
    "icdar-image": "icdar_image",
}
LABEL_SUFFIXES = (*records.SUFFIXES, ".gt", ".txt", ".xml")


@cache
def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{FORMATS[one_of('format', name, FORMATS)]}")


def _documents(path: Path) -> Iterator[Document]:
    if not path.exists():
        raise InputError(f"{path}: there is no such file.")
    if folders.is_collection(path):
        yield from folders.members(path, LABEL_SUFFIXES)
    else:
        yield Document(str(path), path.read_bytes())


def _claimant(document: Document) -> str:
    for name in FORMATS:
        if _module(name).claims(document):
            return name
    if document.suffix == ".csv":
        return "records"
    raise document.error(f"this is not a label file of a known format ({', '.join(FORMATS)}).")


def _read(document: Document) -> Labels:
    name = _claimant(document)
    try:
        with np.errstate(all="ignore"):
            labels: Labels = _module(name).read(document)
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise document.error(f"it looks like a {name} file but is malformed: {cause}. Export it again.") from None
    return labels


def _merged(parts: list[Labels], path: Path) -> Labels:
    if len(parts) == 1:
        return parts[0]
    owners: dict[tuple[str, int | None], str] = {}
    for part in parts:
        for video in part.boxes.videos:
            only = part.frames[video][0] if len(part.frames.get(video, ())) == 1 else None
            if (other := owners.setdefault((video, only), part.boxes.source)) != part.boxes.source and video:
                raise InputError(f"{other} and {part.boxes.source} both hold labels of {video!r}. Keep one.")
    labels = Labels.merge(parts)
    labels.boxes.refuse_repeated_ids()
    return replace(labels, boxes=replace(labels.boxes, source=str(path)))


def format_of(path: Path) -> str:
    """The name of the format that claims one file."""
    return _claimant(Document(str(path), path.read_bytes()))


def read_labels(path: PathLike) -> Labels:
    """A label file of any format, or a folder or zip of them."""
    with without_gc():
        return _merged([_read(document) for document in _documents(Path(path))], Path(path))


def read_boxes(path: PathLike) -> Boxes:
    """The records of a label file.

    Args:
        path: A file of any of `FORMATS`, recognised by its content, or a folder or zip of them.

    Raises:
        InputError: Naming the file and the record that cannot be read.
    """
    return in_pixels(read_labels(path)).boxes


def in_pixels(labels: Labels) -> Labels:
    """`labels`, unless they need their video to become pixels."""
    if labels.percent:
        raise InputError(
            f"{labels.boxes.source}: its boxes are percentages and it gives no frame size. Put it beside its video, and"
            " use `textrbl track` or `textrbl build`."
        )
    return labels


def read_submission(path: PathLike, shown_as: str | None = None) -> dict[str | None, Boxes]:
    """A prediction file by config; the key is None where the file names none. Messages call it `shown_as`."""
    with without_gc():
        parts = []
        for document in _documents(Path(path)):
            if shown_as:
                document = Document(document.name.replace(str(path), shown_as), document.data)
            if _claimant(document) == "records" and not folders.is_collection(Path(path)):
                return records.read_configs(document)
            parts.append(_read(document))
        return {None: in_pixels(_merged(parts, Path(shown_as or path))).boxes}


def write_labels(labels: Labels, path: PathLike, format: str = "records") -> None:
    """Like `write_boxes`, with the frame sizes and empty frames that some formats can state."""
    module = _module(format)
    if not hasattr(module, "write"):
        writable = [name for name in FORMATS if hasattr(_module(name), "write")]
        raise InputError(f"The {format} format can be read but not written. Choose from: {', '.join(writable)}.")
    with without_gc():
        module.write(labels, Path(path))


def write_boxes(boxes: Boxes, path: PathLike, format: str = "records") -> None:
    """Write records, replacing whatever is at `path`.

    Args:
        boxes: What to write.
        path: For `records`, a .json, .jsonl, .csv or .parquet file; for formats of many files, a folder or zip.
        format: One of `FORMATS` that can be written.
    """
    write_labels(Labels(boxes), path, format)
