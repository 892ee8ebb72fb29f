"""Robust Reading image files: one `gt_NAME.txt` or `res_NAME.txt` an image, one box a line.

ICDAR 2015 lines are `x1,y1,...,x4,y4[,text]`; ICDAR 2013 lines are `left, top, right, bottom[, "text"]`.
"""

import re

from textrbl_ds.boxes import Boxes
from textrbl_ds.formats.document import Document
from textrbl_ds.formats.labels import Labels

DONT_CARE = "###"
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_SCORE = re.compile(r"0?\.\d+|1\.0+")
_QUAD = re.compile(rf"\s*((?:{_NUMBER}\s*[,;\t]\s*){{7}}{_NUMBER}) *(?:[,;\t](.*))?")
_BOX = re.compile(rf'\s*((?:{_NUMBER}[,;\s]+){{3}}{_NUMBER})\s*(?:[,;]?\s*"(.*)"\s*|[,;\t](?!\s*{_NUMBER}\s*[,;\t])(.*))?')


def claims(document: Document) -> bool:
    return document.suffix == ".txt"


def read(document: Document) -> Labels:
    video = re.sub(r"^(gt|res)_", "", document.stem, flags=re.IGNORECASE)
    records: list[dict[str, object]] = []
    for number, line in document.lines:
        if not (match := _QUAD.fullmatch(line) or _BOX.fullmatch(line)):
            problem = "expected x1,y1,x2,y2,x3,y3,x4,y4,text (ICDAR 2015) or left,top,right,bottom,text (ICDAR 2013)."
            raise document.error(problem, f"line {number}")
        numbers = [float(part) for part in re.findall(_NUMBER, match[1])]
        text = next((group for group in match.groups()[1:] if group is not None), "").strip()
        record: dict[str, object] = {"frame": 0, "ignore": text == DONT_CARE}
        if len(numbers) == 8:
            record["quad"] = numbers
        else:
            left, top, right, bottom = numbers
            record["bbox"] = [left, top, right - left, bottom - top]
            text = re.sub(r'\\(["\\])', r"\1", text)
        if text and text != DONT_CARE:
            record["text"] = text
        records.append(record)
    # In a result file, a fraction after every box is its confidence.
    if video != document.stem and document.stem[0] in "rR" and all(_SCORE.fullmatch(str(r.get("text"))) for r in records):
        records = [{**record, "text": None, "score": record["text"]} for record in records]
    return Labels(Boxes.from_records(records, document.name, video), frames={video: [0]})
