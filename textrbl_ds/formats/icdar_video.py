"""Robust Reading video XML (ICDAR 2013, ICDAR 2015, DSText): `Frames/frame/object/Point`, frames from 1."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

from textrbl_ds._util import escaping
from textrbl_ds._util.files import safe_stem
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.folders import write_one_or_many

_POINTS = "\n".join([f'      <Point x="{shapes.NUMBER}" y="{shapes.NUMBER}" />'] * 4)


def video_name(document: Document) -> str:
    return re.sub(r"_gt$|^res_", "", document.stem, flags=re.IGNORECASE)


def frame_from_one(number: object, document: Document) -> int:
    if (frame := int(float(str(number)))) < 1:
        raise document.error("frames count from 1 in this format. Add 1 to each.", f"frame {number}")
    return frame - 1


def claims(document: Document) -> bool:
    return document.suffix == ".xml" and document.xml.tag.lower() == "frames"


def read(document: Document) -> Labels:
    records = [
        {
            "frame": frame_from_one(frame.attrib["ID"], document),
            "instance_id": item.get("ID"),
            **shapes.outline([(point.attrib["x"], point.attrib["y"]) for point in item.iter("Point")]),
            **shapes.transcript(item.get("Transcription")),
        }
        for frame in document.xml.iter("frame")
        for item in frame.iter("object")
    ]
    return Labels(Boxes.from_records(records, document.name, video_name(document)), whole_tracks=True)


def _xml(boxes: Boxes) -> bytes:
    rows = zip(boxes.instance_id.tolist(), boxes.text, boxes.ignore.tolist(), boxes.outlines.tolist())
    lines = ['<?xml version="1.0" encoding="utf-8"?>', "<Frames>"]
    for frame, count in Counter(boxes.frame.tolist()).items():
        lines.append(f'  <frame ID="{frame + 1}">')
        for key, text, ignore, quad in islice(rows, count):
            transcript = escaping.xml(shapes.DONT_CARE[1] if ignore else text or "")
            named = "" if key == NO_ID else f' ID="{escaping.xml(boxes.id_names.get(key, key))}"'
            lines += [f'    <object Transcription="{transcript}"{named}>', _POINTS.format(*quad), "    </object>"]
        lines.append("  </frame>")
    return "\n".join([*lines, "</Frames>\n"]).encode()


def write(labels: Labels, path: Path) -> None:
    write_one_or_many({f"{safe_stem(video)}.xml": _xml(boxes) for video, boxes in labels.visible_by_video()}, path)
