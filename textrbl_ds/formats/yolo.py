"""YOLO text: one file an image, and a line `class cx cy width height [score] [id]` in fractions of the image.

The class is not kept. The image's size is that of its file, where YOLO's layouts put it.
"""

import posixpath
from dataclasses import replace
from functools import cache
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util.arrays import Flags, Floats, Ints
from textrbl_ds.formats.labels import PERCENT, Labels
from textrbl_ds.formats.parsing.lines import Lines
from textrbl_ds.formats.parsing.names import Place, place_of
from textrbl_ds.formats.parsing.resemblance import are_fractions
from textrbl_ds.geometry import Size

LINE = "class cx cy width height [score] [id], in fractions of the image"
SIZES_FILE = ".sizes.json"  # by video; written beside the labels, so that they can be read without their images


def has_a_class(lines: Lines) -> Flags:
    """The lines that are numbers alone, the first of them whole."""
    first = lines.numbers.table(1)[:, 0]
    sound: Flags = (first >= 0) & (first == np.floor(first)) & ~lines.numbers.has_rest
    return sound


def fits(lines: Lines) -> Flags:
    """Pixels do not."""
    return has_a_class(lines) & (lines.numbers.counts <= 7) & are_fractions(lines.numbers.table(5)[:, 1:]).all(1)


def _sizes(lines: Lines, places: list[Place]) -> dict[str, Size]:
    if not (around := lines.documents[0].around):
        return {}

    @cache
    def stated_in(folder: str) -> dict[str, Size]:
        return msgspec.json.decode(around.read(posixpath.join(folder, SIZES_FILE)) or b"{}", type=dict[str, Size])

    sizes: dict[str, Size] = {}
    for (video, _), file in zip(places, lines.documents):
        if video in sizes:
            continue
        if size := around.image_size(file.name, file.stem) or stated_in(posixpath.dirname(file.name)).get(video):
            sizes[video] = size
    return sizes


def labels_of(lines: Lines, percentages: dict[str, Floats], used: Ints) -> Labels:
    """Given each line's outline, and how many of its numbers that and the class took."""
    numbers = lines.numbers
    columns: dict[str, Any] = dict(percentages)
    if (spare := numbers.counts - used).any():
        first, last = (numbers.values.take(numbers.starts + at, mode="clip") for at in (used, numbers.counts - 1))
        # One spare number is an ID if some are too large for a score.
        is_id = (spare == 2) | ((spare == 1) & (last[spare == 1] > 1).any())
        columns["score"] = np.where(spare > is_id, first, np.nan)
        columns["instance_id"] = np.where(is_id, last, np.nan)
    places = [place_of(document.stem) for document in lines.documents]
    labels = lines.image_labels(columns, places)
    return replace(labels, sizes=dict.fromkeys(labels.frames, PERCENT), percent=True).sized(_sizes(lines, places))


def read_lines(lines: Lines) -> Labels:
    """Each file is an image."""
    centres, sides = np.split(lines.numbers.table(5)[:, 1:] * 100, 2, axis=1)
    return labels_of(lines, {"bbox": np.hstack([centres - sides / 2, sides])}, np.full(len(lines), 5))
