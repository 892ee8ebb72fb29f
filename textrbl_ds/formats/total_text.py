"""Total-Text's `poly_gt_NAME.txt`: `x: [[1 9 5]], y: [[1 1 6]], ornt: [u'c'], transcriptions: [u'OPEN']`.

NumPy printed the points, so a long list goes on over several lines. `#` means don't care.
"""

import ast
import re
import warnings
from dataclasses import replace
from itertools import pairwise

import numpy as np

from textrbl_ds._util.arrays import Flags
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.lines import Lines

LINE = "x: [[...]], y: [[...]], ornt: [...], transcriptions: [...] with as many x as y"
_LIST = r"\[\[([-+.0-9 \t]++)\]\]"
_RECORD = re.compile(rf"\s*x: *{_LIST},\s*y: *{_LIST},\s*ornt: *\[([^\]]*+)\],\s*transcriptions: *(\[.*\])\s*")
_PLAIN = re.compile(r"\[u?'([^'\\]*+)'\]")


def _records(lines: Lines) -> tuple[list[int], list[re.Match[str] | None]]:
    """Each record's first row, and its parts."""
    firsts = [row for row, line in enumerate(lines.text) if "x:" in line[:6] or row == 0]
    if len(firsts) == len(lines):
        return firsts, list(map(_RECORD.fullmatch, lines.text))
    joined = (" ".join(lines.text[start:stop]) for start, stop in pairwise([*firsts, len(lines)]))
    return firsts, list(map(_RECORD.fullmatch, joined))


def fits(lines: Lines) -> Flags:
    """A line fits if the record that it belongs to does."""
    firsts, records = _records(lines)
    sound = [record is not None and len(record[1].split()) == len(record[2].split()) for record in records]
    return np.repeat(sound, np.diff([*firsts, len(lines)]))


def _transcript(printed: str) -> str:
    if plain := _PLAIN.fullmatch(printed):
        return plain[1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return ",".join(ast.literal_eval(printed))
    except (SyntaxError, MemoryError):
        raise ValueError(f"{printed[:40]} is not a list of transcripts") from None


def read_lines(lines: Lines) -> Labels:
    """Each file is an image."""
    firsts, matches = _records(lines)
    records = [match.groups() for match in matches if match]
    counts = np.array([len(record[0].split()) for record in records], dtype=np.int64)
    axes = [" ".join(record[axis] for record in records) for axis in (0, 1)]
    points = np.loadtxt(axes, ndmin=2).T if records else np.empty(0)
    texts = [_transcript(record[3]) for record in records]
    unread = ["#" in record[2] or not text for record, text in zip(records, texts)]
    columns = shapes.outlines(points.ravel(), counts) | shapes.transcripts(texts, unread, (*shapes.DONT_CARE, "#"))
    labels = lines.image_labels(columns, rows=firsts)
    notes = shapes.passed_over(lines.source, ["point"] * int((counts == 1).sum()))
    return replace(labels, boxes=labels.boxes[counts != 1], notes=notes)
