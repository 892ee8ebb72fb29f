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
_SURELY_A_POLYGON = 14  # numbers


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


def has_offsets(numbers: Numbers) -> Flags:
    """The lines that are CTW1500's: a box's corners, then 14 points from its top left that span it."""
    found: Flags = numbers.counts == 32
    table = numbers.table(32, np.flatnonzero(found))
    size, span = table[:, 2:4] - table[:, :2], geometry.bounds(table[:, 4:])
    slack = 2 + 0.25 * abs(size)
    found[found] = ((abs(span[:, :2]) <= slack) & (abs(span[:, 2:] - size) <= slack)).all(1)
    return found


def after_a_quad(numbers: Numbers) -> tuple[Flags, Flags]:
    """Of the numbers after a line's first eight: where they may be a transcript, and where they may be more points.

    They are a transcript, such as 12,50, if four corners already make a box and the next point would lie away from it.
    """
    text, points = numbers.counts < 10, np.zeros(len(numbers.counts), dtype=bool)
    rows = np.flatnonzero(~text)
    table, long = numbers.table(10, rows), numbers.counts[rows] >= _SURELY_A_POLYGON
    gap, length, height = _closure(table[:, :8])
    box, fifth = geometry.bounds(table[:, :8]), table[:, 8:]
    away = np.maximum(box[:, :2] - fifth, fifth - box[:, :2] - box[:, 2:]).max(1)
    closed, far = gap < length / 2, away > np.where(gap < length / 2, height, 4 * length)
    points[rows] = long | ~far
    text[rows] = np.where(long, closed & far & (height > 4), far | (closed & (fifth != table[:, :2]).any(1)))
    for row in rows[~long & ~far].tolist():
        if re.match(r"0[0-9]", numbers.cell(row, 9)):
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
    unused, many = _most(table[:, 7] == -1), len(rows) >= _FEW
    flagged = unused or _most((abs(table[:, 6]) <= 1) & (counts <= 11))
    # No clockwise quad ends at the frame's top left corner.
    classed = flagged and _most((abs(table[:, 7]) <= 1) & (counts > 8))
    gap, _, height = _closure(geometry.untangled(np.ascontiguousarray(table)))
    if _most((gap <= 0.6 * height + 2) & (height >= 2)):
        return (classed or unused) and not (named or worded), named or worded or not classed
    if flagged and (many or unused or (not worded and (classed or not named))):
        return True, False
    counting = _most(np.isin(np.diff(table[:, 0]), (0, 1))) if len(rows) > 1 else counts[0] == 9 and not named
    return not worded and bool(flagged or counting), True


def _quads_or_polygons(lines: Lines, rows: Ints) -> tuple[str, ...]:
    numbers = lines.numbers
    rests = [numbers.rests[row] for row in rows.tolist()]
    if _most(has_offsets(numbers)):
        return ("ctw1500",)
    if _most(matching(_SCRIPT_COLUMN, rests) & (numbers.counts[rows] == 8)):
        return ("mlt",)
    if "," not in lines.text[0] and matching(_DOTA_CLASS, rests).all():
        return ()
    text, points = after_a_quad(numbers)
    if _most(numbers.has_rest):
        # Where boxes have transcripts, a line's last numbers are its transcript.
        points &= ~text | numbers.has_rest | (numbers.counts > 10)
    sure = ~text
    if (sure & (numbers.counts >= 12)).any() or sure.mean() > 0.02:
        return ("polygons",)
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
