"""COCO truth. An image is a one-frame video unless it has `video_id` and `frame`. COCO results are plain records."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util.files import IMAGE_SUFFIXES, write_atomically
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import name_of
from textrbl_ds.dataset.manifest import image_ids
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document

_CARRIED = ("instance_id", "text", "score", "confidence", "keyframe", "origin")


def claims(document: Document) -> bool:
    return {"images", "annotations"} <= set(document.keys)


def _place(image: dict[str, Any], videos: dict[Any, str]) -> tuple[str, int]:
    frame = image.get("frame", image.get("frame_id"))
    if "video_id" in image and frame is not None:
        return name_of(videos.get(image["video_id"], image["video_id"])), int(frame)
    name = str(image.get("file_name", image["id"]))
    return shapes.stem_of(name if name.lower().endswith(IMAGE_SUFFIXES) else f"{name}.jpg"), 0


def _record(annotation: dict[str, Any], place: tuple[str, int]) -> dict[str, Any]:
    polygons, attributes = annotation.get("segmentation"), annotation.get("attributes") or {}
    one_polygon = isinstance(polygons, list) and len(polygons) == 1 and len(polygons[0]) >= 6
    return {
        "video_id": place[0],
        "frame": place[1],
        "instance_id": annotation.get("track_id", attributes.get("track_id")),
        **(shapes.outline(polygons[0]) if one_polygon and polygons else {}),
        **({"bbox": annotation["bbox"]} if annotation.get("bbox") else {}),
        "ignore": annotation.get("ignore") or annotation.get("iscrowd"),
        **shapes.transcript(annotation.get("utf8_string", shapes.text_in({**attributes, **annotation}))),
        **{name: annotation[name] for name in _CARRIED if name in annotation},
    }


def read(document: Document) -> Labels:
    whole = document.json
    videos = {video["id"]: video["name"] for video in whole.get("videos", []) if "name" in video}
    places = {image["id"]: _place(image, videos) for image in whole["images"]}
    if len(set(places.values())) < len(whole["images"]):
        raise document.error("two of its images have one id, or one file stem. Give each its own.")
    for number, annotation in enumerate(whole["annotations"], 1):
        if annotation["image_id"] not in places:
            raise document.error(f"image_id {annotation['image_id']!r} is not among its images.", f"record {number}")
    frames: dict[str, list[int]] = {}
    for video, frame in places.values():
        frames.setdefault(video, []).append(frame)
    sizes = {
        places[i["id"]][0]: (int(i["width"]), int(i["height"]))
        for i in whole["images"]
        if i.get("width") and i.get("height")
    }
    boxes = Boxes.from_records([_record(a, places[a["image_id"]]) for a in whole["annotations"]], document.name)
    return Labels(boxes, frames=frames, sizes=sizes, image_ids={k: v for k, v in places.items() if isinstance(k, int)})


def write(labels: Labels, path: Path) -> None:
    """Image IDs are the dataset's, so that COCO results for them are predictions that `eval` takes as they are."""
    images, annotations = [], []
    for video, boxes in labels.visible_by_video():
        frames, size = labels.frames_of(video, boxes), labels.sizes.get(video)
        ids = dict(zip(frames, image_ids(video, np.array(frames, dtype=np.int64)).tolist()))
        extent = dict(zip(("width", "height"), size or ()))
        for frame, key in ids.items():
            images.append(
                {"id": key, "file_name": labels.image_file(video, frame), **extent, "video_id": video, "frame": frame}
            )
        for record in boxes.to_records():
            box = record["bbox"]
            annotations.append(
                {"image_id": ids[record["frame"]], "category_id": 1, "bbox": box, "area": box[2] * box[3]}
                | {
                    "iscrowd": int(record.get("ignore", False)),
                    "segmentation": [record["quad"]] if "quad" in record else [],
                }
                | {name: record[name] for name in _CARRIED if name in record}
            )
    numbered = [{"id": number, **annotation} for number, annotation in enumerate(annotations, 1)]
    whole = {"info": {}, "images": images, "annotations": numbered, "categories": [{"id": 1, "name": "text"}]}
    write_atomically(path, msgspec.json.encode(whole))
