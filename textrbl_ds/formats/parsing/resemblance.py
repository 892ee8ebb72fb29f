"""Which formats a file of numbers looks like. Their lines are so alike that most fit several.

`1,1,100,60,80,30,1,1,1` is a well-formed MOT box, and also a quad with the transcript "1". What tells them apart is
whether the corners enclose anything like a line of text, and what the columns hold all down the file.
"""

import re

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Flags, Floats, Ints, run_starts
from textrbl_ds.formats.parsing.lines import Lines, matching
from textrbl_ds.formats.parsing.numbers import Numbers

SCRIPTS = "Arabic|Bangla|Chinese|Devanagari|English|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols|null"
_SCRIPT_COLUMN = re.compile(rf" *(?:{SCRIPTS}) *,")
_DOTA_CLASS = re.compile(r"\S+ [012]$")
_SAMPLE = 1000  # lines that decide what most lines are like
_FEW = 5  # lines, which may all be odd by chance
_FEW_OF_MANY = 0.02  # the share of lines that may be odd by chance
_MOT_CLASSES = 13


def _most(flags: Flags) -> bool:
    return 2 * int(flags.sum()) > len(flags)


def _closure(quads: Floats) -> tuple[Floats, Floats, Floats]:
    """How far each quad is from a parallelogram, its length and its height, all in pixels."""
    corners = np.ascontiguousarray(quads).view(np.complex128)
    sides = np.roll(corners, -1, axis=1) - corners
    first, second = (np.maximum(abs(sides[:, n]), abs(sides[:, n + 2])) for n in (0, 1))
    return np.abs(sides[:, 0] + sides[:, 2]), np.maximum(first, second), np.minimum(first, second)


def are_fractions(values: Floats) -> Flags:
    """Whether they may be shares of a frame's side; a box may reach beyond the frame."""
    return (values >= -0.5) & (values <= 1.5)


def after_a_box(numbers: Numbers) -> tuple[Flags, Flags]:
    """CTW1500's lines, a box's corners and 14 points that span it: from its top left, and from the frame's."""
    rows = np.flatnonzero(numbers.counts == 32)
    box, span = geometry.from_corners(numbers.table(4, rows)), geometry.bounds(numbers.table(32, rows)[:, 4:])
    slack = 2 + 0.25 * abs(box[:, 2:])
    as_large = (abs(span[:, 2:] - box[:, 2:]) <= slack).all(1)
    from_box, from_frame = abs(span[:, :2]), abs(span[:, :2] - box[:, :2])
    offsets, absolute = np.zeros((2, len(numbers.counts)), dtype=bool)
    absolute[rows] = as_large & (from_frame <= 1).all(1) & (from_frame.sum(1) < from_box.sum(1))
    offsets[rows] = as_large & (from_box <= slack).all(1) & ~absolute[rows]
    return offsets, absolute


def after_a_quad(numbers: Numbers) -> tuple[Flags, Flags]:
    """Of the numbers after a line's first eight: where they may be a transcript, and where they may be more points.

    They are a transcript, such as 12,50, if four corners already make a box and the next point would lie away from it.
    """
    text, points = numbers.counts < 10, np.zeros(len(numbers.counts), dtype=bool)
    rows = np.flatnonzero(~text)
    table, extra = numbers.table(10, rows), numbers.counts[rows] // 2 - 4
    gap, length, height = _closure(table[:, :8])
    box, fifth = geometry.bounds(table[:, :8]), table[:, 8:]
    away = np.maximum(box[:, :2] - fifth, fifth - box[:, :2] - box[:, 2:]).max(1)
    closed = (gap < length / 2) & (fifth != table[:, :2]).any(1)
    # The more numbers there are, the farther away they must begin to pass for a transcript.
    reach = np.select([extra > 2, closed & (extra == 1)], [np.inf, height], 4 * length)
    points[rows] = away <= reach
    text[rows] = (away > reach) | (closed & ((extra == 1) | ((away > 1.5 * length) & (height > 4))))
    for row in rows[points[rows] & (extra <= 2)].tolist():
        if re.match(r"0[0-9]", numbers.cell(row, 9)):  # as in 1,000
            text[row], points[row] = True, False
    return text, points


def _mot_or_not(lines: Lines, rows: Ints) -> tuple[bool, bool]:
    """Whether the lines may be MOT's, and whether they may be a Robust Reading format's."""
    table, counts = lines.numbers.table(8, rows), lines.numbers.counts[rows]
    named, worded = lines.begin_with("gt_", "res_", "poly_gt_"), _most(lines.numbers.has_rest[rows])
    if not _most((counts >= 6) & (table[:, :2] % 1 == 0).all(1) & (table[:, 0] >= 0)):
        return False, True
    if _most(counts < 8):
        return not (named and worded), named and len(rows) < _FEW
    # What is a quad's last corner is MOT's flag or score, and then its class or -1.
    unused, plain = _most(table[:, 7] == -1), not named and not worded
    flagged = unused or _most((abs(table[:, 6]) <= 1) & (counts <= 11))
    classed = _most((abs(table[:, 7]) <= _MOT_CLASSES) & (counts <= 11))
    has_class = classed and _most((counts == 9) | ((counts == 8) & flagged))
    at_origin = flagged and _most((abs(table[:, 7]) <= 1) & (counts > 8))  # where no clockwise quad ends
    gap, length, height = _closure(geometry.untangled(np.ascontiguousarray(table)))
    if _most((gap <= 0.6 * height + 2) & (height >= 2)):
        return plain and (unused or at_origin or has_class), not (plain and at_origin)
    unlike_a_quad = _most((gap >= length / 2) | (counts >= 10))
    if flagged and (len(rows) >= _FEW or unused or (at_origin and not worded) or (plain and classed and unlike_a_quad)):
        return True, False
    counting = len(rows) > 1 and _most(np.isin(np.diff(table[:, 0]), (0, 1)))
    return not worded and (flagged or counting or (plain and has_class)), True


def _quads_or_polygons(lines: Lines, rows: Ints) -> tuple[str, ...]:
    numbers = lines.numbers
    rests = [numbers.rests[row] for row in rows.tolist()]
    if _most(np.logical_or(*after_a_box(numbers))):
        return ("ctw1500",)
    if _most(matching(_SCRIPT_COLUMN, rests) & (numbers.counts[rows] == 8)):
        return ("mlt",)
    if "," not in lines.text[0] and matching(_DOTA_CLASS, rests).all():
        return ()
    text, points = after_a_quad(numbers)
    if (~text & (numbers.counts >= 12)).any() or (~text & numbers.has_rest).mean() > _FEW_OF_MANY:
        return ("polygons",)
    if _most(numbers.has_rest):
        # Where boxes have transcripts, a line's last numbers are its transcript.
        points &= numbers.has_rest | (numbers.counts > 10)
    return ("icdar-image", "polygons") if points.any() else ("icdar-image",)


def resembled(lines: Lines) -> tuple[str, ...]:
    """The formats that most of `lines` look like: several if nothing tells them apart, or none."""
    if lines.documents[0].suffix == ".gt":
        return ("td500",)
    numbers = lines.numbers
    rows = np.flatnonzero(numbers.counts >= 4)[:_SAMPLE]
    if not len(rows):
        return ()
    table, counts = numbers.table(7, rows), numbers.counts[rows]
    if _most((table[:, 0] % 1 == 0) & are_fractions(table[:, 1:5]).all(1)) and _spaced(lines):
        tracked = (counts == 7) & (table[:, 6] >= 1) & (table[:, 6] % 1 == 0)
        return ("yolo",) if _most((counts < 7) | tracked) else ("yolo-obb",)
    if _most(are_fractions(table[:, :4]).all(1) & (table[:, :4] % 1 != 0).any(1)):
        return ()
    indexed = (table[run_starts(lines.file[rows]), 0] == 0).all() and np.isin(table[:, 1], (0, 1)).all()
    if indexed and _spaced(lines) and (counts == 7).all() and (abs(table[:, 6]) < 3.2).all():
        return ("td500", "mot-0")
    mot, other = _mot_or_not(lines, rows)
    if not other:
        return ("mot",) if mot else ()
    if _most(counts >= 8):
        return ("mot",) * mot + _quads_or_polygons(lines, rows)
    # Five whole numbers are as often a class and a box as a box and a transcript.
    bare = (counts == 5) & ~numbers.has_rest[rows] & (table[:, 4] > 1)
    known = lines.begin_with("gt_", "res_") or not bare.all()
    if (numbers.counts >= 12).any():
        return ("polygons",)
    return ("mot",) * mot + ("icdar-image",) * known


def _spaced(lines: Lines) -> bool:
    """Whether the first two numbers have no comma between them."""
    return not re.match(r'[\s"]*[-+.0-9]+[\s"]*,', lines.text[0])
