"""Scalabel's JSON, as in RoadText-1K and BDD100K: a list of frames, each with its `labels`."""

import re
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from textrbl_ds.boxes.fields import name_of
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import Place, places_of, stem_of

_corners: Callable[[Any], Sequence[Any]] = itemgetter("x1", "y1", "x2", "y2")
_FRAME_NAME = re.compile(r"-([0-9]{7})\.\w+$")  # as Scalabel names the frames that it cuts from a video, from 1


def _frames(document: Document) -> list[Any]:
    frames: list[Any] = document.value["frames"] if "frames" in document.head else document.items
    return frames


def claims(document: Document) -> bool:
    """A list of frames, or an object that holds one."""
    keys = document.head
    if "frames" in keys and isinstance(document.value, dict) and isinstance(frames := document.value["frames"], list):
        keys = frames[0] if frames and isinstance(frames[0], dict) else {}
    return "name" in keys and ("labels" in keys or "videoName" in keys) and "frame" not in keys


def add_labels(found: Gathered, labels: list[dict[str, Any]] | None, tracked: bool) -> None:
    """Those of one frame. RoadText's `Illegible` is `ignore`, and its text in other scripts is scored."""
    for label in labels or ():
        if box := label.get("box2d"):
            points = _corners(box)
        elif len(polygons := label.get("poly2d") or []) == 1 and polygons[0].get("closed", True):
            points = [number for vertex in polygons[0]["vertices"] for number in vertex]
        else:
            found.passed_over.append(
                next((kind for kind in ("poly2d", "box3d", "rle", "graph") if label.get(kind)), "tag")
            )
            continue
        attributes = label.get("attributes") or {}
        ignore = label.get("category") == "Illegible" or attributes.get("ignored") or attributes.get("crowd")
        text = label["ocr"] if "ocr" in label else shapes.text_in(attributes)
        found.add(points, text, ignore, label.get("score"), label.get("id") if tracked else None)


def _video_place(frame: dict[str, Any]) -> Place | None:
    number = frame.get("frameIndex")
    if number is None:
        number = int(named[1]) - 1 if (named := _FRAME_NAME.search(frame["name"])) else frame.get("index")
    if number is None or frame.get("videoName") in (None, ""):
        return None
    return stem_of(name_of(frame["videoName"])), int(number)


def read(documents: Sequence[Document]) -> Labels:
    """A frame without a `videoName` is a photograph."""
    found = Gathered(documents)
    for document in found.documents():
        frames = [(frame, _video_place(frame)) for frame in _frames(document)]
        stills = places_of(frame["name"] for frame, place in frames if not place)
        for frame, place in frames:
            size = frame.get("size") or {}
            found.picture(place or stills[frame["name"]], size.get("width"), size.get("height"))
            add_labels(found, frame.get("labels"), tracked=place is not None)
    return found.labels(whole_tracks=True)
