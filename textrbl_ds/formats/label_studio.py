"""Label Studio's JSON export: video rectangles, and rectangles or polygons on images. Coordinates are percentages."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from textrbl_ds.boxes import Boxes
from textrbl_ds.formats.icdar_video import frame_from_one
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.geometry import Size

PERCENT: Size = (100, 100)  # the size of a frame whose size the file does not give
_TASK_KEY = re.compile(rb'"(annotations|data|predictions|drafts)"\s*:')
_HEAD_BYTES = 1 << 16  # a task's other keys are short


def claims(document: Document) -> bool:
    if document.suffix != ".json" or not _TASK_KEY.search(document.data, 0, _HEAD_BYTES):
        return False
    first = document.json[0] if isinstance(document.json, list) else document.json
    return isinstance(first, dict) and {"data", "annotations"} <= first.keys()


def _name(task: dict[str, Any]) -> str:
    """An upload is stored with eight hex digits before its name."""
    paths = [value for value in task["data"].values() if isinstance(value, str) and "." in value]
    return re.sub(r"^[0-9a-f]{8}-", "", shapes.stem_of(paths[0].rpartition("=")[2] if paths else task["id"]))


def _shape(value: dict[str, Any], size: Size) -> dict[str, Any]:
    if "points" in value:
        return shapes.outline(np.array(value["points"], dtype=np.float64) * size / 100)
    x, y, width, height = (
        float(value[name]) * size[n % 2] / 100 for n, name in enumerate(("x", "y", "width", "height"))
    )
    return shapes.turned_box([x, y, width, height], 0 if size == PERCENT else float(value.get("rotation") or 0), (x, y))


def _sequence(value: dict[str, Any], size: Size, document: Document) -> Iterator[dict[str, Any]]:
    """A keyframe that is not `enabled` is the last of its stretch."""
    frames = {frame_from_one(key["frame"], document): key for key in value["sequence"]}
    for frame, key in frames.items():
        yield {"frame": frame, **_shape(key, size)}
        if not key.get("enabled", True) and frame + 1 not in frames:
            yield {"frame": frame + 1, "outside": True}


def _frame_rate(results: list[dict[str, Any]]) -> float | None:
    """Its player counts frames at a configured rate, 24 unless set, which need not be the video's."""
    values = [result["value"] for result in results if "sequence" in result["value"]]
    pairs = [
        (float(value["framesCount"]), float(value["duration"]))
        for value in values
        if value.get("framesCount") and value.get("duration")
    ]
    timed = [
        (float(key["frame"]), moment)
        for value in values
        for key in value["sequence"]
        if (moment := float(key.get("time") or 0))
    ]
    frame, time = max(timed or pairs, default=(0, 1))
    rate = frame / time
    return None if not rate else float(round(rate)) if abs(rate - round(rate)) * time < 0.02 else float(rate)


def read(document: Document) -> Labels:
    records, sizes, frames, rates = [], {}, {}, set()
    for task in document.json if isinstance(document.json, list) else [document.json]:
        done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
        results, name = done[-1]["result"] if done else [], _name(task)
        results = [result for result in results if "value" in result]
        texts = {r.get("id"): "".join(r["value"]["text"]) for r in results if "text" in r["value"]}
        drawn = {
            r.get("id", n): r for n, r in enumerate(results) if r["value"].keys() & {"sequence", "points", "width"}
        }
        for number, (key, result) in enumerate(drawn.items(), 1):
            size = sizes[name] = (
                (int(result["original_width"]), int(result["original_height"]))
                if "original_width" in result
                else PERCENT
            )
            common = {
                "video_id": name,
                **shapes.transcript(texts.get(key) or "".join(result.get("meta", {}).get("text", []))),
            }
            if "sequence" in result["value"]:
                records += [
                    {**common, "instance_id": number, **record} for record in _sequence(result["value"], size, document)
                ]
            else:
                records.append({**common, "frame": 0, **_shape(result["value"], size)})
                frames[name] = [0]
        rates.add(_frame_rate(results))
    if len({round(rate) for rate in rates if rate}) > 1:
        raise document.error("its videos were labelled at different frame rates. Export them one by one.")
    boxes = Boxes.from_records(records, document.name)
    return Labels(
        boxes, frames=frames, sizes=sizes, fps=max(filter(None, rates), default=None), percent=PERCENT in sizes.values()
    )
