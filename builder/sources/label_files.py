"""The label files of a folder: those named after their footage, and those that hold many videos' labels."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import name_of
from textrbl_ds.errors import InputError
from textrbl_ds.formats import LABEL_SUFFIXES, Labels, read_labels
from textrbl_ds.formats.parsing.folders import label_names
from textrbl_ds.outputs import labelled_name

_SUFFIXES = (*LABEL_SUFFIXES, ".zip")


def label_files_in(folder: Path) -> list[Path]:
    """The files directly in `folder` that may hold labels."""
    names = [file.name for file in folder.iterdir() if file.suffix.lower() in _SUFFIXES and file.is_file()]
    return [folder / name for name in sorted(label_names(names, lambda name: (folder / name).read_bytes(), _SUFFIXES))]


def by_footage(files: Iterable[Path], names: Collection[str]) -> dict[str, list[Path]]:
    """Those of `files` that are named after one of `names`."""
    found: dict[str, list[Path]] = {}
    for file in files:
        spellings = [name_of(file.stem), labelled_name(file)]
        # CTW1500 has 0001001.txt for 1001.jpg.
        spellings += [file.stem[3:]] if re.fullmatch(r"000[0-9]{4}", file.stem) else []
        if name := next((name for name in spellings if name in names), None):
            found.setdefault(name, []).append(file)
    return found


@lru_cache(8)
def _parts(file: Path, _stamp: object) -> tuple[dict[str, Labels], tuple[str, ...]]:
    """The labels of each video, and the notes on the whole file."""
    labels = read_labels(file)
    boxes = labels.boxes
    # A detector's results are not labels, unless someone makes them a clip's own label file.
    if len(boxes) and (~np.isnan(boxes.score) | boxes.model_made).all():
        raise InputError(f"{file}: it holds a model's predictions.")
    found = dict.fromkeys(labels.frames, replace(Boxes.empty(), source=boxes.source)) | dict(boxes.by_video())
    parts = {
        name: replace(
            labels,
            boxes=own,
            frames={name: labels.frames[name]} if name in labels.frames else {},
            sizes={name: labels.sizes[name]} if name in labels.sizes else {},
            image_ids=None,
            notes=(),
        )
        for name, own in found.items()
    }
    return parts, labels.notes


def shared_labels(
    files: Iterable[Path], names: Collection[str], notes: list[str]
) -> dict[str, list[tuple[Path, Labels]]]:
    """For each of `names`, the `files` whose records name it, with its part. A file that cannot be read gets a note."""
    found: dict[str, list[tuple[Path, Labels]]] = {}
    for file in files if names else ():
        try:
            parts, remarks = _parts(file, (file.absolute(), file.stat().st_mtime_ns, file.stat().st_size))
        except InputError as error:
            notes.append(f"Not used as labels: {error}")
            continue
        notes += remarks if parts.keys() & names else ()
        for name in parts.keys() & names:
            found.setdefault(name, []).append((file, parts[name]))
    return found
