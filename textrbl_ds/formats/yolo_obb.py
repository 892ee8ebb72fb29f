"""YOLO's oriented boxes and segments: `class x1 y1 ... xn yn [score] [id]`, in fractions of the image."""

from pathlib import Path

import msgspec
import numpy as np

from textrbl_ds._util.arrays import Flags, Ints
from textrbl_ds.errors import InputError
from textrbl_ds.formats import yolo
from textrbl_ds.formats.labels import Labels, log_notes
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.folders import write_files
from textrbl_ds.formats.parsing.lines import Lines
from textrbl_ds.formats.parsing.numbers import Numbers
from textrbl_ds.formats.parsing.resemblance import are_fractions

LINE = "class x1 y1 x2 y2 x3 y3 ... [score] [id], in fractions of the image"
_CORNERS = "0 " + " ".join(["{:.8g}"] * 8)


def _used(numbers: Numbers) -> Ints:
    """How many of each line's numbers are its class and points. A score and an ID would pass for a point."""
    last = numbers.values.take(numbers.starts + numbers.counts - 1) if len(numbers.values) else numbers.counts
    tracked = ((last >= 1) & (last % 1 == 0)).all() and (last > 1).any()
    used: Ints = numbers.counts - np.where(numbers.counts % 2, 2 * tracked, 1)
    return used


def fits(lines: Lines) -> Flags:
    """Pixels do not."""
    used = _used(lines.numbers)
    if not (sound := yolo.has_a_class(lines) & (used >= 7)).all():
        return sound
    inside = are_fractions(lines.numbers.between(1, used))
    return np.logical_and.reduceat(inside, np.cumsum(used - 1) - (used - 1))


def read_lines(lines: Lines) -> Labels:
    """Each file is an image."""
    used = _used(lines.numbers)
    return yolo.labels_of(lines, shapes.outlines(lines.numbers.between(1, used) * 100, used // 2), used)


def write(labels: Labels, path: Path) -> None:
    """A folder or zip with one file an image. Corners are moved into the frame, since Ultralytics refuses others."""
    boxes = labels.boxes[~labels.boxes.outside]
    scored, files = len(boxes) and not np.isnan(boxes.score).any(), {}
    for video, frame, shown in labels.images():
        if video not in labels.sizes:
            raise InputError(
                f"yolo-obb is in fractions of the frame, and the size of {video!r} is not known. Pass --size WxH."
            )
        kept = [box for box in shown if not box.ignore]
        quads = (np.reshape([box.quad for box in kept], (-1, 8)) / np.tile(labels.sizes[video], 4)).clip(0, 1).tolist()
        lines = (_CORNERS.format(*quad) + (f" {box.score:.6f}\n" if scored else "\n") for quad, box in zip(quads, kept))
        files[f"{labels.image_stem(video, frame)}.txt"] = "".join(lines).encode()
    if boxes.ignore.any():
        log_notes([f"{boxes.ignore.sum():,} ignored boxes are left out: YOLO has no mark for them."])
    write_files(files | {yolo.SIZES_FILE: msgspec.json.encode(labels.sizes)}, path)
