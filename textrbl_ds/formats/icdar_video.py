"""Robust Reading video XML, (ICDAR 2013, ICDAR 2015, DSText): `Frames/frame/object/Point`, frames from 1."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.files import safe_stem
from textrbl_ds.formats import shapes
from textrbl_ds.formats.document import Document
from textrbl_ds.formats.folders import write_one_or_many
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.markup import add, xml_bytes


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
    root = Element("Frames")
    for frame, own in boxes.by_frame():
        parent = add(root, "frame", ID=frame + 1)
        for key, quad, text, ignore in zip(own.instance_id.tolist(), own.outlines.tolist(), own.text, own.ignore):
            named = {} if key == NO_ID else {"ID": own.id_names.get(key, key)}
            item = add(parent, "object", Transcription=shapes.DONT_CARE[1] if ignore else text or "", **named)
            for x, y in zip(quad[0::2], quad[1::2]):
                add(item, "Point", x=shapes.number(x), y=shapes.number(y))
    return xml_bytes(root)


def write(labels: Labels, path: Path) -> None:
    write_one_or_many({f"{safe_stem(video)}.xml": _xml(boxes) for video, boxes in labels.visible_by_video()}, path)
