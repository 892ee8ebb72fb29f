"""Robust Reading video XML (ICDAR 2013, ICDAR 2015, DSText): `Frames/frame/object/Point`, frames from 1."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np

from textrbl_ds._util import escaping
from textrbl_ds._util.arrays import Ints, dense
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.folders import write_one_or_many
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import file_stem, video_of

_POINTS = "\n".join(['      <Point x="{}" y="{}" />'] * 4)
_AROUND_NAME = re.compile(r"(?<=.)_gt$|^res_(?=.)", re.IGNORECASE)
_RESERVED = r"_(?=gt$)|(?<=^res)_"
_WORD = re.compile(r'^"([0-9]+)","(.*)"\s*$', re.MULTILINE)
_MAX_ID = 2**31 - 1
_xy = itemgetter("x", "y")


def video_name(document: Document) -> str:
    """Of `NAME_GT.xml` or `res_NAME.xml`."""
    return video_of(_AROUND_NAME.sub("", document.stem))


def frame_from_one(number: object, document: Document) -> int:
    """Our number for a frame that `document` counts from 1."""
    if (frame := int(float(str(number)))) < 1:
        raise document.error("frames count from 1 in this format. Add 1 to each.", f"frame {number}")
    return frame - 1


def claims(document: Document) -> bool:
    """By its root."""
    return document.root in ("Frames", "frames")


def _words(document: Document) -> dict[str | None, str]:
    """The transcripts by ID, which an end-to-end result has in a text file of the same name."""
    name = document.name[:-3] + "txt"
    data = document.around.read(name) if document.around and document.stem.startswith("res_") else None
    return dict(_WORD.findall(Document(name, data).text)) if data else {}


def read(documents: Sequence[Document]) -> Labels:
    """Each file is a video."""
    found = Gathered(documents)
    for document in found.documents():
        found.video(video := video_name(document))
        words = _words(document)
        for frame in document.xml.iter("frame"):
            found.at(video, frame_from_one(frame.attrib["ID"], document))
            for item in frame.findall("object"):
                key, points = item.get("ID"), [_xy(point.attrib) for point in item.findall("Point")]
                found.add(points, words.get(key) or item.get("Transcription"), instance_id=key)
    return found.labels(whole_tracks=True)


def _whole_ids(ids: Ints) -> Ints:
    """Every object needs a whole number. Words, and each box without an ID, are numbered after the others."""
    kept = (ids >= 0) & (ids <= _MAX_ID)
    keys = np.where(ids == NO_ID, ids.max(initial=0) + 1 + np.arange(len(ids)), ids)
    whole = ids.copy()
    whole[~kept] = ids[kept].max(initial=0) + 1 + dense(keys[~kept])
    return whole


def _xml(boxes: Boxes) -> bytes:
    columns = _whole_ids(boxes.instance_id), boxes.text, boxes.ignore, shapes.whole_clockwise(boxes.outlines)
    rows = zip(*(column.tolist() for column in columns))
    lines = ['<?xml version="1.0" encoding="utf-8"?>', "<Frames>"]
    # The scripts' schema needs at least one frame.
    for frame, count in (Counter(boxes.frame.tolist()) or {0: 0}).items():
        lines.append(f'  <frame ID="{frame + 1}">')
        for key, text, ignore, quad in islice(rows, count):
            transcript = escaping.xml(shapes.DONT_CARE[1] if ignore else text or "")
            lines += [f'    <object Transcription="{transcript}" ID="{key}">', _POINTS.format(*quad), "    </object>"]
        lines.append("  </frame>")
    return "\n".join([*lines, "</Frames>\n"]).encode()


def write(labels: Labels, path: Path) -> None:
    """One file a video. In a zip, which is what the scripts take, they have the names that those look for."""
    results = len(labels.boxes) and not np.isnan(labels.boxes.score[~labels.boxes.outside]).any()
    name = "{}.xml" if path.suffix.lower() != ".zip" else "res_{}.xml" if results else "{}_GT.xml"
    files = {name.format(file_stem(video, _RESERVED)): _xml(boxes) for video, boxes in labels.visible_by_video()}
    write_one_or_many(files, path)
