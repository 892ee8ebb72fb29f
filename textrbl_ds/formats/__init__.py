"""Label files: reading whichever format a file is, and writing. `detection` has the table of formats."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset.configs import CONFIG_NAME, stated_scale
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError
from textrbl_ds.formats import records
from textrbl_ds.formats.detection import FORMATS, Files, declared, detected, having, module_of
from textrbl_ds.formats.labels import Labels, log_notes
from textrbl_ds.formats.parsing.document import Document, source_of, without_gc
from textrbl_ds.formats.parsing.folders import LABEL_SUFFIXES, documents_in, is_collection
from textrbl_ds.formats.parsing.lines import Lines
from textrbl_ds.geometry import Size

__all__ = [
    "FORMATS",
    "LABEL_SUFFIXES",
    "Labels",
    "format_of",
    "in_pixels",
    "labels_of",
    "read_boxes",
    "read_labels",
    "read_submission",
    "write_boxes",
    "write_labels",
]

Sizes = Size | Mapping[str, Size]  # one for all frames, or by video
_MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def _read(name: str, files: Files) -> Labels:
    documents = files.documents if isinstance(files, Lines) else files
    try:
        labels: Labels = module_of(name).read_lines(files) if isinstance(files, Lines) else module_of(name).read(files)
    except _MALFORMED as error:
        # Many files are read as one, so only reading each alone finds the one at fault.
        for document in documents if len(documents) > 1 else ():
            _read(name, Lines([document]) if isinstance(files, Lines) else [document])
        if isinstance(error, InputError):
            raise
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        problem = f"it looks like a {name} file but is malformed: {cause}. Export it again."
        raise InputError(f"{source_of(documents)}: {problem}") from None
    return labels


def _by_format(documents: Sequence[Document], format: str | None) -> list[tuple[str, Files]]:
    with np.errstate(all="ignore"):
        return declared(documents, format) if format else detected(documents)


def _merged(parts: Sequence[tuple[str, Files]], source: str) -> Labels:
    with np.errstate(all="ignore"):
        return Labels.merge([_read(*part) for part in parts], source)


def labels_of(documents: Sequence[Document], format: str | None = None) -> Labels:
    """Like `read_labels`, of files that are in memory."""
    return _merged(_by_format(documents, format), source_of(documents))


def format_of(path: Path) -> str:
    """The name of one file's format."""
    return _by_format([Document(str(path), path.read_bytes())], None)[0][0]


def read_labels(path: PathLike, format: str | None = None) -> Labels:
    """Like `read_boxes`, with all else that the files say. The caller shows its `notes`."""
    with without_gc(), documents_in(Path(path)) as documents:
        return labels_of(documents, format)


def read_boxes(path: PathLike, format: str | None = None, size: Sizes | None = None) -> Boxes:
    """The records of a label file. What is passed over, such as points and circles, is logged.

    Args:
        path: A file of any of `FORMATS`, or a folder or zip of them.
        format: One of `FORMATS`; by default the content tells.
        size: The frames' width and height, or those of each video, for a file that gives only shares of them.

    Raises:
        InputError: Naming the file and the record that cannot be read, or the formats that the file could be.
    """
    labels = in_pixels(read_labels(path, format), size)
    log_notes(labels.notes)
    return labels.boxes


def in_pixels(labels: Labels, sizes: Sizes | None = None) -> Labels:
    """`labels`, with `sizes` where they state none. It raises if they still need a size to become pixels."""
    if sizes is not None:
        videos = (*labels.boxes.videos, *labels.frames)
        labels = labels.sized(sizes if isinstance(sizes, Mapping) else dict.fromkeys(videos, sizes))
    if not labels.percent:
        return labels
    unsized = set(labels.unsized)
    if wanting := [video for video in labels.boxes.videos if video in unsized]:
        raise InputError(
            f"{labels.boxes.source}: its boxes are fractions or percentages, and it gives no frame size for"
            f" {wanting[0]!r}. Pass --size WxH to `textrbl convert`, or put it beside its footage for `textrbl build`."
        )
    return replace(labels, percent=False, sizes={v: size for v, size in labels.sizes.items() if v not in unsized})


def _by_config(documents: Sequence[Document]) -> dict[str | None, list[Document]]:
    """The files of a folder or zip, by the config that each one or its folder is named after, if all are."""
    groups: dict[str | None, list[Document]] = {}
    for document in documents:
        *folders, _ = document.name.removeprefix(f"{document.around.name if document.around else ''}/").split("/")
        config = next((name for name in (*folders[:2], document.stem) if CONFIG_NAME.fullmatch(name)), None)
        if config is None:
            return {None: list(documents)}
        groups.setdefault(config.lower(), []).append(document)
    # Many a video has a name that could be a config's, such as `clip1`.
    is_sure = any(name in (RAW, "blur") or (stated_scale(str(name)) or 1) > 1 for name in groups)
    return groups if is_sure else {None: list(documents)}


def read_submission(
    path: PathLike,
    shown_as: str | None = None,
    format: str | None = None,
    notes: list[str] | None = None,
    sizes: Sizes | None = None,
) -> dict[str | None, Boxes]:
    """A prediction file by config; the key is None where the file names none.

    In a folder or zip, the configs may also be the names of its files (`raw.json`) or of its folders (`raw/`).

    Args:
        path: A file, or a folder or zip of them.
        shown_as: For an upload, what messages call it. Nothing beside it is then opened.
        format: One of `FORMATS`; by default the content tells.
        notes: Is given what was passed over; without it, that is logged.
        sizes: As in `in_pixels`.
    """
    passed_over: list[str] = []

    def read(documents: Sequence[Document]) -> dict[str | None, Boxes]:
        parts = _by_format(documents, format)
        if parts[0][0] == "records" and len(documents) == 1:
            return records.read_configs(documents[0], passed_over)
        labels = in_pixels(_merged(parts, source_of(documents)), sizes)
        passed_over.extend(labels.notes)
        return {None: labels.boxes}

    with without_gc(), documents_in(Path(path), shown_as) as documents:
        groups = _by_config(documents) if is_collection(Path(path)) else {None: documents}
        configs = {own or config: boxes for config, group in groups.items() for own, boxes in read(group).items()}
        if any(boxes.videos == (config,) for config, boxes in configs.items() if config in groups):
            configs = read(documents)  # they were the names of videos after all
    (log_notes if notes is None else notes.extend)(passed_over)
    return configs


def write_labels(labels: Labels, path: PathLike, format: str = "records") -> None:
    """Like `write_boxes`, with the frame sizes and empty frames that some formats can state."""
    if not hasattr(module_of(format), "write"):
        raise InputError(f"The {format} format can be read but not written. Choose from: {', '.join(having('write'))}.")
    with without_gc():
        module_of(format).write(labels, Path(path))


def write_boxes(boxes: Boxes, path: PathLike, format: str = "records", size: Sizes | None = None) -> None:
    """Write records, replacing whatever is at `path`.

    Args:
        boxes: What to write.
        path: For `records`, a .json, .jsonl, .csv or .parquet file; for formats of many files, a folder or zip.
        format: One of `FORMATS` that can be written.
        size: The frames' width and height, or those of each video. `yolo-obb` needs it; others state it if given.
    """
    write_labels(in_pixels(Labels(boxes), size), path, format)
