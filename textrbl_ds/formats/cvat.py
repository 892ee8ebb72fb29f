"""CVAT's XML 1.1, for video (tracks) and for images."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from textrbl_ds import geometry
from textrbl_ds.arrays import groups
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.files import safe_stem
from textrbl_ds.formats import shapes
from textrbl_ds.formats.document import Document
from textrbl_ds.formats.folders import write_one_or_many
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.markup import add, xml_bytes

_OUTLINED = ("box", "polygon", "polyline")
# Our fields travel as attributes, because CVAT numbers tracks anew and makes every imported shape a keyframe.
_ATTRIBUTES = {"text": "text", "instance_id": "text", "ignore": "checkbox", "tracked": "text"}
_UNMOVED = 0.02  # pixels; CVAT rounds to hundredths


def claims(document: Document) -> bool:
    return document.suffix == ".xml" and document.xml.tag == "annotations"


def _geometry(shape: Element) -> dict[str, Any]:
    if shape.tag != "box":
        return shapes.outline([point.split(",") for point in shape.attrib["points"].split(";")])
    left, top, right, bottom = (float(shape.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
    return shapes.turned_box([left, top, right - left, bottom - top], float(shape.get("rotation", 0)))


def _record(shape: Element) -> dict[str, Any]:
    attributes = {item.attrib["name"]: item.text for item in shape.iter("attribute")}
    record = {
        "ignore": str(attributes.get("ignore")).lower() == "true",
        **_geometry(shape),
        **shapes.transcript(shapes.text_in(attributes)),
    }
    record |= {"instance_id": attributes.get("instance_id"), "keyframe": shape.get("keyframe") != "0"}
    if tracked := attributes.get("tracked"):
        # A tracked shape that nobody moved is still a tracked box; one that was moved is a keyframe, and is not lost.
        confidence, *numbers = map(float, tracked.split())
        now = record.get("quad") or geometry.quads_of(np.array(record["bbox"]))
        if np.allclose(now, numbers[4:], atol=_UNMOVED, rtol=0):
            record |= {"keyframe": False, "confidence": None if confidence < 0 else confidence, "bbox": numbers[:4]}
            record |= {"quad": numbers[4:]} if shape.tag == "polygon" else {}
        elif confidence == 0:
            record["ignore"] = False
    return record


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


def _add_shape(track: Element, boxes: Boxes, row: int, quad: list[float], frame: int, polygon: bool) -> None:
    x, y, width, height = boxes.bbox[row].tolist()
    corners = dict(zip(("xtl", "ytl", "xbr", "ybr"), map(shapes.number, (x, y, x + width, y + height))))
    points = {"points": ";".join(f"{shapes.number(a)},{shapes.number(b)}" for a, b in zip(quad[0::2], quad[1::2]))}
    state = {"frame": frame, "outside": int(frame != boxes.frame[row]), "occluded": 0, "keyframe": 1, "z_order": 0}
    shape = add(track, "polygon" if polygon else "box", **state, **(points if polygon else corners))
    key, confidence = int(boxes.instance_id[row]), float(np.nan_to_num(boxes.confidence[row], nan=-1))
    values = {
        "text": boxes.text[row] or "",
        "instance_id": "" if key == NO_ID else boxes.id_names.get(key, key),
        "ignore": str(bool(boxes.ignore[row])).lower(),
        "tracked": ""
        if boxes.keyframe[row]
        else " ".join(map(shapes.number, (confidence, x, y, width, height, *quad))),
    }
    for name, value in values.items():
        add(shape, "attribute", value, name=name)


def _xml(video: str, boxes: Boxes, labels: Labels) -> bytes:
    root, frames = Element("annotations"), labels.frames_of(video, boxes) or [0]
    add(root, "version", "1.1")
    task = add(add(root, "meta"), "task")
    for name, value in {
        "name": video,
        "mode": "interpolation",
        "start_frame": frames[0],
        "stop_frame": frames[-1],
    }.items():
        add(task, name, value)
    label = add(add(task, "labels"), "label")
    add(label, "name", "text")
    declared = add(label, "attributes")
    for name, kind in _ATTRIBUTES.items():
        attribute, default = add(declared, "attribute"), "false" * (kind == "checkbox")
        for tag, text in {
            "name": name,
            "mutable": "True",
            "input_type": kind,
            "default_value": default,
            "values": default,
        }.items():
            add(attribute, tag, text)
    if video in labels.sizes:
        size = add(task, "original_size")
        for name, side in zip(("width", "height"), labels.sizes[video]):
            add(size, name, side)
    keys = np.where(boxes.instance_id == NO_ID, -2 - np.arange(len(boxes)), boxes.instance_id)
    outlines, has_quad = boxes.outlines.tolist(), boxes.has_quad
    for number, (_, rows) in enumerate(groups(keys)):
        track, shown = add(root, "track", id=number, label="text", source="file"), boxes.frame[rows].tolist()
        polygon = bool(has_quad[rows].any())
        for row, frame, following in zip(rows.tolist(), shown, [*shown[1:], frames[-1] + 1]):
            for at in range(frame, min(following, frame + 2)):
                _add_shape(track, boxes, row, outlines[row], at, polygon)
    return xml_bytes(root)


def write(labels: Labels, path: Path) -> None:
    write_one_or_many(
        {f"{safe_stem(video)}.xml": _xml(video, boxes, labels) for video, boxes in labels.visible_by_video()}, path
    )
