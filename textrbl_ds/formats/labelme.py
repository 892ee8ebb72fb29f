"""labelme and X-AnyLabeling: one JSON file an image. The transcript is a shape's description, or else its label."""

from typing import Any

from textrbl_ds.boxes import Boxes
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document

_NOT_OUTLINES = ("point", "points", "line", "linestrip", "circle")


def claims(document: Document) -> bool:
    return "shapes" in document.keys


def _record(shape: dict[str, Any]) -> dict[str, Any]:
    text = shape.get("description") or (None if str(shape.get("label")).lower() == "text" else shape.get("label"))
    described = {"frame": 0, "score": shape.get("score"), "ignore": shape.get("difficult")}
    return {
        **described,
        "instance_id": shape.get("group_id"),
        **shapes.outline(shape["points"]),
        **shapes.transcript(text),
    }


def read(document: Document) -> Labels:
    whole = document.json
    name = shapes.stem_of(whole["imagePath"]) if whole.get("imagePath") else document.stem
    records = [_record(shape) for shape in whole["shapes"] if shape.get("shape_type") not in _NOT_OUTLINES]
    groups = [record["instance_id"] for record in records]
    # A group of several shapes, such as a paragraph, is not an instance.
    if None in groups or len(set(groups)) < len(groups):
        records = [{**record, "instance_id": None} for record in records]
    sizes = {name: (int(whole["imageWidth"]), int(whole["imageHeight"]))} if whole.get("imageWidth") else {}
    return Labels(Boxes.from_records(records, document.name, name), frames={name: [0]}, sizes=sizes)
