"""CVAT's XML 1.1, for video (tracks) and for images."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util import escaping
from textrbl_ds._util.arrays import groups
from textrbl_ds._util.files import safe_stem
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.fields import MODEL
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.folders import write_one_or_many

_SIDES = ("xtl", "ytl", "xbr", "ybr")
_OUTLINED = ("box", "polygon", "polyline")
# Our fields travel as attributes, because CVAT numbers tracks anew and makes every imported shape a keyframe.
_ATTRIBUTES = {"text": "text", "instance_id": "text", "ignore": "checkbox", "tracked": "text", "origin": "text"}
_UNMOVED = 0.02  # pixels; CVAT rounds to hundredths

_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta><task>
    <name>{}</name><mode>interpolation</mode><start_frame>{}</start_frame><stop_frame>{}</stop_frame>
    <labels><label><name>text</name><attributes>
{}
    </attributes></label></labels>{}
  </task></meta>"""
_DECLARATION = (
    "      <attribute><name>{0}</name><mutable>True</mutable><input_type>{1}</input_type>"
    "<default_value>{2}</default_value><values>{2}</values></attribute>"
)
_SIZE = "\n    <original_size><width>{}</width><height>{}</height></original_size>"
_VALUES = "".join(f'      <attribute name="{name}">{{}}</attribute>\n' for name in _ATTRIBUTES)
_CORNERS = " ".join(f'{name}="{shapes.NUMBER}"' for name in _SIDES)
_POINTS = 'points="{}"'.format(";".join([f"{shapes.NUMBER},{shapes.NUMBER}"] * 4))
_TRACKED = " ".join([shapes.NUMBER] * 13)  # the confidence, box and quad


def claims(document: Document) -> bool:
    return document.suffix == ".xml" and document.xml.tag == "annotations"


def _geometry(shape: Element) -> dict[str, Any]:
    if shape.tag != "box":
        return shapes.outline([point.split(",") for point in shape.attrib["points"].split(";")])
    left, top, right, bottom = (float(shape.attrib[name]) for name in _SIDES)
    return shapes.turned_box([left, top, right - left, bottom - top], float(shape.get("rotation", 0)))


def _record(shape: Element) -> dict[str, Any]:
    attributes = {item.attrib["name"]: item.text for item in shape.iter("attribute")}
    record = {
        "ignore": str(attributes.get("ignore")).lower() == "true",
        **_geometry(shape),
        **shapes.transcript(shapes.text_in(attributes)),
    }
    record |= {"instance_id": attributes.get("instance_id"), "keyframe": shape.get("keyframe") != "0"}
    by_model = attributes.get("origin") == MODEL
    if tracked := attributes.get("tracked"):
        # A tracked shape that nobody moved is still a tracked box; a moved one is a person's keyframe, and not lost.
        confidence, *numbers = map(float, tracked.split())
        now = record.get("quad") or geometry.quads_of(np.array(record["bbox"])).tolist()
        if all(abs(a - b) <= _UNMOVED for a, b in zip(now, numbers[4:], strict=True)):
            record |= {"keyframe": False, "confidence": None if confidence < 0 else confidence, "bbox": numbers[:4]}
            record |= {"quad": numbers[4:]} if shape.tag == "polygon" else {}
        else:
            by_model, record["ignore"] = False, record["ignore"] and confidence != 0
    return record | {"origin": MODEL} if by_model else record


def _track_records(root: Element) -> Iterator[dict[str, Any]]:
    def placed(shape: Element) -> dict[str, Any]:
        return _record(shape) | {"frame": int(shape.attrib["frame"]), "outside": shape.get("outside") == "1"}

    tracks = [(track, [placed(shape) for shape in track if shape.tag in _OUTLINED]) for track in root.iter("track")]
    named = {record["instance_id"] for _, records in tracks for record in records} - {None}
    spare = 1 + max((int(name) for name in named if name.isdecimal()), default=0) if named else 0
    for track, records in tracks:
        key = next((r["instance_id"] for r in records if r["instance_id"]), None) or spare + int(track.attrib["id"])
        gone = True
        for record in sorted(records, key=lambda record: record["frame"]):
            if not record["outside"]:
                yield {**record, "instance_id": key}
            elif not gone:
                yield {"frame": record["frame"], "instance_id": key, "outside": True}
            gone = record["outside"]


def _without_needless_ends(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A track that was split in two ends on the frame where its second half begins."""
    shown = {(str(record["instance_id"]), record["frame"]) for record in records if not record["outside"]}
    return [r for r in records if not (r["outside"] and (str(r["instance_id"]), r["frame"]) in shown)]


def read(document: Document) -> Labels:
    root = document.xml
    if images := root.findall("image"):
        names = [shapes.stem_of(image.attrib["name"]) for image in images]
        records = [
            {**_record(s), "video_id": name, "frame": 0}
            for name, image in zip(names, images)
            for s in image
            if s.tag in _OUTLINED
        ]
        sizes = {name: (int(image.attrib["width"]), int(image.attrib["height"])) for name, image in zip(names, images)}
        return Labels(Boxes.from_records(records, document.name), frames={name: [0] for name in names}, sizes=sizes)
    source = root.findtext("meta//source")
    video = shapes.stem_of(source) if source and document.stem == "annotations" else document.stem
    size = root.find("meta//original_size")
    sizes = {} if size is None else {video: (int(size.findtext("width", "")), int(size.findtext("height", "")))}
    start, stop = (int(root.findtext(f"meta//{name}") or -1) for name in ("start_frame", "stop_frame"))
    step = int((root.findtext("meta//frame_filter") or "step=1").rpartition("=")[2])
    frames = {video: range(start, stop + 1, step)} if 0 <= start <= stop < 10**7 else {}
    boxes = Boxes.from_records(_without_needless_ends(list(_track_records(root))), document.name, video)
    # With a step, the frames between were never shown to anyone, so they are left to the tracker.
    return Labels(boxes, whole_tracks=step == 1, frames=frames, sizes=sizes, sparse=step > 1)


def _shapes(boxes: Boxes, end: int) -> Iterator[str]:
    """One track's, each followed by an `outside` shape if the next frame has none."""
    polygon, frames, key = boxes.has_quad.any(), boxes.frame.tolist(), int(boxes.instance_id[0])
    tag = "polygon" if polygon else "box"
    name = "" if key == NO_ID else escaping.xml(boxes.id_names.get(key, key))
    confidences = np.nan_to_num(boxes.confidence, nan=-1)
    columns = boxes.bbox, boxes.outlines, boxes.text, boxes.ignore, boxes.keyframe, confidences, boxes.model_made
    for frame, following, row in zip(frames, [*frames[1:], end + 1], zip(*(column.tolist() for column in columns))):
        (x, y, width, height), quad, text, ignore, keyframe, confidence, by_model = row
        place = _POINTS.format(*quad) if polygon else _CORNERS.format(x, y, x + width, y + height)
        tracked = "" if keyframe else _TRACKED.format(confidence, x, y, width, height, *quad)
        attributes = _VALUES.format(
            escaping.xml(text or ""), name, str(ignore).lower(), tracked, MODEL if by_model else ""
        )
        for at in range(frame, min(following, frame + 2)):
            state = f'frame="{at}" outside="{at - frame}" occluded="0" keyframe="1" z_order="0"'
            yield f"    <{tag} {state} {place}>\n{attributes}    </{tag}>"


def _xml(video: str, boxes: Boxes, labels: Labels) -> bytes:
    frames, size = labels.frames_of(video, boxes) or [0], labels.sizes.get(video)
    declared = [_DECLARATION.format(name, kind, "false" * (kind == "checkbox")) for name, kind in _ATTRIBUTES.items()]
    extent = _SIZE.format(*size) if size else ""
    lines = [_HEAD.format(escaping.xml(video), frames[0], frames[-1], "\n".join(declared), extent)]
    keys = np.where(boxes.instance_id == NO_ID, -2 - np.arange(len(boxes)), boxes.instance_id)
    for number, (_, rows) in enumerate(groups(keys)):
        shown = _shapes(boxes[rows], frames[-1])
        lines += [f'  <track id="{number}" label="text" source="file">', *shown, "  </track>"]
    return "\n".join([*lines, "</annotations>\n"]).encode()


def write(labels: Labels, path: Path) -> None:
    write_one_or_many(
        {f"{safe_stem(video)}.xml": _xml(video, boxes, labels) for video, boxes in labels.visible_by_video()}, path
    )
