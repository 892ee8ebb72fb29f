"""The label files of a folder: those named after their footage, and those that hold many videos' labels."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import name_of
from textrbl_ds.errors import InputError
from textrbl_ds.formats import LABEL_SUFFIXES, Labels, read_labels
from textrbl_ds.formats.parsing import folders
from textrbl_ds.outputs import labelled_name


def label_files_in(folder: Path) -> list[Path]:
    """The files directly in `folder` that may hold labels."""
    names = [file.name for file in folder.iterdir() if folders.holds_labels(file.name, (*LABEL_SUFFIXES, ".zip"))]
    return [folder / name for name in sorted(folders.without_word_lists(set(names))) if (folder / name).is_file()]


def by_footage(files: Iterable[Path], names: Collection[str]) -> dict[str, list[Path]]:
    """Those of `files` that are named after one of `names`."""
    found: dict[str, list[Path]] = {}
    for file in files:
        if (name := stem if (stem := name_of(file.stem)) in names else labelled_name(file)) in names:
            found.setdefault(name, []).append(file)
    return found


@lru_cache(8)
def _parts(file: Path, _stamp: object) -> dict[str, Labels]:
    labels = read_labels(file)
    boxes = labels.boxes
    # A detector's results are not labels, unless someone makes them a clip's own label file.
    if len(boxes) and (~np.isnan(boxes.score) | boxes.model_made).all():
        raise InputError(f"{file}: it holds a model's predictions.")
    found = dict.fromkeys(labels.frames, replace(Boxes.empty(), source=boxes.source)) | dict(boxes.by_video())
    return {
        name: replace(
            labels,
            boxes=own,
            frames={name: labels.frames[name]} if name in labels.frames else {},
            sizes={name: labels.sizes[name]} if name in labels.sizes else {},
            image_ids={},
        )
        for name, own in found.items()
    }


def shared_labels(
    files: Iterable[Path], names: Collection[str], notes: list[str]
) -> dict[str, list[tuple[Path, Labels]]]:
    """For each of `names`, the `files` whose records name it, with its part. A file that cannot be read gets a note."""
    found: dict[str, list[tuple[Path, Labels]]] = {}
    for file in files if names else ():
        try:
            parts = _parts(file, (file.absolute(), file.stat().st_mtime_ns, file.stat().st_size))
        except InputError as error:
            notes.append(f"Not used as labels: {error}")
            continue
        for name in parts.keys() & names:
            found.setdefault(name, []).append((file, parts[name]))
    return found
