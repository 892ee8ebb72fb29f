"""Robust Reading image files: one `gt_NAME.txt` or `res_NAME.txt` an image, one box a line.

ICDAR 2015 lines are `x1,y1,...,x4,y4[,score][,text]`; ICDAR 2013 lines are `left, top, right, bottom[, "text"]`.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Flags
from textrbl_ds.formats.labels import Labels, Shown, log_notes
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.folders import write_files
from textrbl_ds.formats.parsing.lines import Lines
from textrbl_ds.formats.parsing.names import BEFORE_IMAGE_ENDING
from textrbl_ds.formats.parsing.resemblance import SCRIPTS

LINE = "x1,y1,x2,y2,x3,y3,x4,y4,text (ICDAR 2015) or left,top,right,bottom,text (ICDAR 2013) all through the file"
_SCORE = re.compile(r" *((?:[01](?:\.[0-9]*)?|\.[0-9]+)|[1-9](?:\.[0-9]+)?[eE]-[0-9]+|[01]\.0+[eE]\+0+) *(?:,(.*))?")
_DIFFICULT = re.compile(r'([01]),(".*")\s*')  # RCTW's column before the transcript
_CELL = re.compile(r'(?:[^"]|"")*+')
# Transcripts that would be read as something else unless quoted.
_NEEDS_QUOTES = re.compile(
    rf'^(?:["\s]|####|[-+.0-9][-+.0-9eE ]*,|[01]?\.[0-9]*$|[0-9.]+[eE][-+]|(?:{SCRIPTS}) *,)|[,\s]$'
)


def _are_quads(lines: Lines) -> bool:
    return bool(np.median(lines.numbers.counts) >= 6.5) if len(lines) else True


def fits(lines: Lines) -> Flags:
    """A file has quads or boxes, not both, so that a quad that has lost a number is no box."""
    if _are_quads(lines):
        return lines.numbers.counts >= 8
    corners = lines.numbers.table(4)
    return (corners[:, 2:] >= corners[:, :2]).all(1) & (lines.numbers.counts < 8)


def _unquoted(text: str) -> str:
    """Quotes are those of Robust Reading, with backslashes, or a spreadsheet's, which doubles those inside."""
    text = text.strip()
    if len(text) < 2 or not text.startswith('"') or not (quoted := text.rstrip(", ")).endswith('"') or len(quoted) < 2:
        return text
    inner = quoted[1:-1]
    if '""' in inner and _CELL.fullmatch(inner):
        return _unquoted(inner.replace('""', '"'))
    return re.sub(r'\\(["\\])', r"\1", inner)


def described(lines: Lines, tails: list[str]) -> dict[str, Any]:
    """The `score`, `text` and `ignore` columns, from what follows each line's coordinates.

    A column is only taken for scores or marks if every line has one.
    """
    columns: dict[str, Any] = {}
    difficult = [False] * len(tails)
    if tails and all(map(_DIFFICULT.fullmatch, tails)):
        difficult, tails = [tail[0] == "1" for tail in tails], [tail[2:] for tail in tails]
    elif tails and not lines.begin_with("gt_", "poly_gt_") and _SCORE.fullmatch(tails[0]):
        scored = [match.groups("") for match in map(_SCORE.fullmatch, tails) if match]
        scores = np.array([float(score) for score, _ in scored])
        if len(scored) == len(tails) and scores.max() <= 1 and any(len(score) > 1 for score, _ in scored):
            columns, tails = {"score": scores}, [text for _, text in scored]
    if not any(tails):
        return columns
    if all(tail.startswith("####") for tail in tails):  # as CTW1500 and the scripts for curved text mark transcripts
        tails = [tail[4:] for tail in tails]
    meanings = {tail: _unquoted(tail) for tail in set(tails)}
    return columns | shapes.transcripts(list(map(meanings.__getitem__, tails)), difficult)


def read_lines(lines: Lines) -> Labels:
    """Each file is an image."""
    numbers = lines.numbers
    if _are_quads(lines):
        return lines.image_labels({"quad": numbers.table(8), **described(lines, numbers.after(8))})
    return lines.image_labels({"bbox": geometry.from_corners(numbers.table(4)), **described(lines, numbers.after(4))})


def _transcript(box: Shown) -> str:
    text = shapes.DONT_CARE[0] if box.ignore else re.sub(r"[\r\n]+", " ", box.text or "")
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", text)) if _NEEDS_QUOTES.search(text) else text


def write(labels: Labels, path: Path) -> None:
    """A folder or zip of ICDAR 2015 files: `res_` if every box has a score, otherwise `gt_`.

    The scripts take results with transcripts or, for AP, with scores from 0 to 1.
    """
    boxes = labels.boxes[~labels.boxes.outside]
    results = len(boxes) and not np.isnan(boxes.score).any()
    worded = not results or boxes.ignore.any() or any(boxes.text)
    scored = not worded and boxes.score.min() >= 0 and boxes.score.max() <= 1
    if results and not scored:
        log_notes(
            [f"The scores are left out: an ICDAR result has {'a transcript instead' if worded else 'one from 0 to 1'}."]
        )
    files = {}
    for video, frame, shown in labels.images(whole_clockwise=True):
        ends = (f",{_transcript(box)}" if worded else f",{box.score:.6f}" if scored else "" for box in shown)
        lines = "".join(f"{','.join(map(str, box.quad))}{end}\n" for box, end in zip(shown, ends))
        files[f"{'res' if results else 'gt'}_{labels.image_stem(video, frame, BEFORE_IMAGE_ENDING)}.txt"] = (
            lines.encode()
        )
    write_files(files, path)
