"""Writing CVAT's XML 1.1 for video."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from textrbl_ds._util import escaping
from textrbl_ds._util.arrays import groups
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.fields import MODEL
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.folders import write_one_or_many
from textrbl_ds.formats.parsing.names import file_stem

SIDES = ("xtl", "ytl", "xbr", "ybr")
EXPORT_STEM = "annotations"  # of every file that CVAT exports, whatever its video
# Our fields travel as attributes, because CVAT numbers tracks anew and makes every imported shape a keyframe.
_ATTRIBUTES = {"text": "text", "instance_id": "text", "ignore": "checkbox", "tracked": "text", "origin": "text"}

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
_CORNERS = " ".join(f'{name}="{shapes.NUMBER}"' for name in SIDES)
_POINTS = 'points="{}"'.format(";".join([f"{shapes.NUMBER},{shapes.NUMBER}"] * 4))
_TRACKED = " ".join([shapes.NUMBER] * 13)  # the confidence, box and quad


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
    """One file a video."""
    files = {
        f"{file_stem(video, f'^(?={EXPORT_STEM}$).')}.xml": _xml(video, boxes, labels)
        for video, boxes in labels.visible_by_video()
    }
    write_one_or_many(files, path)
