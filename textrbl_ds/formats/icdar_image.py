"""Robust Reading image files: one `gt_NAME.txt` or `res_NAME.txt` an image, one box a line.

ICDAR 2015 lines are `x1,y1,...,x4,y4[,text]`; ICDAR 2013 lines are `left, top, right, bottom[, "text"]`.
"""

import csv
import re
from pathlib import Path

import numpy as np

from textrbl_ds.boxes import Boxes
from textrbl_ds.formats.labels import Labels, place_of
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.folders import write_files

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_CORNERS = ",".join([shapes.NUMBER] * 8)
_REQUOTED = re.compile(r'(?="|.*"""[,;\t]*$)[^,;\t]*(?P<mark>[,;\t])')
_SCORE = re.compile(r"0?\.\d+|1\.0+")
_QUADS = [re.compile(rf"\s*((?:{_NUMBER} *{mark} *){{7}}{_NUMBER}) *(?:{mark}(.*))?") for mark in ",;\t"]
_BOX = re.compile(
    rf'\s*((?:{_NUMBER}[,;\s]+){{3}}{_NUMBER})\s*(?:[,;]?\s*"(.*)"\s*|[,;\t](?!\s*{_NUMBER}\s*[,;\t])(.*))?'
)


def claims(document: Document) -> bool:
    return document.suffix == ".txt"


def _unquoted(line: str) -> str:
    """A line as it was before a spreadsheet quoted every cell, or a cell that holds quotes. Other quotes are text."""
    if not (match := _REQUOTED.match(line)):
        return line
    return match["mark"].join(next(csv.reader([line.rstrip(match["mark"])], delimiter=match["mark"])))


def read(document: Document) -> Labels:
    video, frame = place_of(re.sub(r"^(gt|res)_", "", document.stem, flags=re.IGNORECASE))
    records: list[dict[str, object]] = []
    for number, saved in document.lines:
        line = _unquoted(saved)
        if not (match := next(filter(None, (pattern.fullmatch(line) for pattern in (*_QUADS, _BOX))), None)):
            problem = "expected x1,y1,x2,y2,x3,y3,x4,y4,text (ICDAR 2015) or left,top,right,bottom,text (ICDAR 2013)."
            raise document.error(problem, f"line {number}")
        numbers = list(map(float, match[1].replace(",", " ").replace(";", " ").split()))
        text = next((group for group in match.groups()[1:] if group is not None), "").strip()
        record: dict[str, object] = {"frame": frame}
        if len(numbers) == 8:
            record["quad"] = numbers
        else:
            left, top, right, bottom = numbers
            record["bbox"] = [left, top, right - left, bottom - top]
            text = re.sub(r'\\(["\\])', r"\1", text)
        records.append(record | shapes.transcript(text))
    # In a result file, a fraction after every box is its confidence.
    if document.stem.lower().startswith("res_") and all(_SCORE.fullmatch(str(r.get("text"))) for r in records):
        records = [{**record, "text": None, "score": record["text"]} for record in records]
    return Labels(Boxes.from_records(records, document.name, video), frames={video: [frame]})


def write(labels: Labels, path: Path) -> None:
    """A folder or zip of ICDAR 2015 files: `res_` with a confidence if every box has a score, otherwise `gt_`."""
    files, scored = {}, len(labels.boxes) and not np.isnan(labels.boxes.score).any()
    for video, frame, shown in labels.images():
        lines = []
        for quad, text, score, ignore in shown:
            last_field = f"{score:.6f}" if scored and not text else " ".join((text or "").splitlines())
            lines.append(f"{_CORNERS.format(*quad)},{shapes.DONT_CARE[0] if ignore else last_field}\n")
        files[f"{'res' if scored else 'gt'}_{labels.image_stem(video, frame)}.txt"] = "".join(lines).encode()
    write_files(files, path)
