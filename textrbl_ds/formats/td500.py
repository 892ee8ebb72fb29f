"""MSRA-TD500's `NAME.gt`: a line is an index, a difficult flag, an upright box, and its turn about its centre."""

from math import degrees

from textrbl_ds.boxes import Boxes
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document


def claims(document: Document) -> bool:
    return document.suffix == ".gt"


def read(document: Document) -> Labels:
    records = []
    for number, line in document.lines:
        try:
            _, difficult, x, y, width, height, radians = map(float, line.split())
        except ValueError:
            raise document.error("expected index, difficult, x, y, width, height, angle.", f"line {number}") from None
        records.append(
            {"frame": 0, "ignore": difficult != 0, **shapes.turned_box([x, y, width, height], degrees(radians))}
        )
    return Labels(Boxes.from_records(records, document.name, document.stem), frames={document.stem: [0]})
