"""COCO truth, and COCO-Text's. An image is a one-frame video unless it has `video_id` and `frame`.

COCO results are plain records.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util.arrays import Floats
from textrbl_ds._util.files import write_atomically
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import name_of, number_of
from textrbl_ds.boxes.validation import Coded
from textrbl_ds.dataset.manifest import image_ids
from textrbl_ds.formats.labels import Labels, frames_by_video
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document, source_of
from textrbl_ds.formats.parsing.names import Place, places_of

Json = dict[str, Any]
_CARRIED = ("instance_id", "text", "score", "confidence", "keyframe", "origin")
_NO_BOX = [np.nan] * 4


def claims(document: Document) -> bool:
    """By its lists of images and annotations."""
    keys = document.head
    return ("images" in keys and "annotations" in keys) or ("imgs" in keys and "anns" in keys)


def _places(images: list[Json], videos: list[Json], notes: list[str], source: str) -> list[Place]:
    names = {video["id"]: video.get("name", video.get("file_name", video["id"])) for video in videos}
    numbers = [image.get("frame", image.get("frame_id")) if "video_id" in image else None for image in images]
    # MMTracking counts `frame_id` from 0, and the converters from MOT from 1.
    first = int(
        min((image["frame_id"] for image in images if "frame_id" in image and "frame" not in image), default=0) == 1
    )
    if first:
        notes.append(f"{source}: no video has a frame_id 0, so they are taken to count from 1.")
    files = [
        str(image.get("file_name", image["id"])) if number is None else "" for image, number in zip(images, numbers)
    ]
    stills = places_of(files)
    return [
        stills[file]
        if number is None
        else (name_of(names.get(image["video_id"], image["video_id"])), int(number) - first)
        for image, number, file in zip(images, numbers, files)
    ]


def _polygon(annotation: Json) -> Any:
    """Its outline, if that is one polygon."""
    parts = annotation.get("segmentation")
    points = (
        parts[0] if isinstance(parts, list) and len(parts) == 1 else annotation.get("mask") or annotation.get("points")
    )
    return points if isinstance(points, list) and len(points) >= 6 else ()


def _outlines(annotations: list[Json], attributes: list[Json]) -> dict[str, Floats]:
    columns = shapes.outlines(*shapes.flattened(list(map(_polygon, annotations))))
    coordinates, counts = shapes.flattened([annotation.get("bbox") or _NO_BOX for annotation in annotations])
    if (counts != 2).any():
        raise ValueError("a bbox is not x, y, width, height")
    stated, drawn = coordinates.reshape(-1, 4), ~np.isnan(columns["bbox"][:, 0])
    columns["bbox"] = np.where(np.isnan(stated).all(1, keepdims=True), columns["bbox"], stated)
    # CVAT gives a turned box as the upright one and its angle.
    turns = np.array([own.get("rotation") or 0 for own in attributes], dtype=np.float64)
    return shapes.turned(columns, turns * ~drawn)


def _columns(annotations: list[Json]) -> Json:
    keys = set().union(*annotations)

    def column(name: str) -> list[Any]:
        return [annotation.get(name) for annotation in annotations] if name in keys else [None] * len(annotations)

    def either(first: list[Any], second: list[Any]) -> list[Any]:
        return [other if one is None else one for one, other in zip(first, second)]

    attributes = [own or {} for own in column("attributes")]
    texts = [shapes.text_in(own) if own else None for own in attributes]
    for name in sorted(keys):
        if name.lower() in (*shapes.TEXT_NAMES, "utf8_string"):
            texts = either(column(name), texts)
    illegible = [legibility == "illegible" for legibility in column("legibility")]
    ignored = shapes.flags(column("ignore")) | shapes.flags(column("iscrowd")) | np.array(illegible, dtype=bool)
    columns = {name: column(name) for name in _CARRIED if name in keys and name != "text"}
    if "instance_id" not in keys and ("track_id" in keys or "attributes" in keys):
        columns["instance_id"] = either(column("track_id"), [own.get("track_id") for own in attributes])
    return columns | _outlines(annotations, attributes) | shapes.transcripts(texts, ignored)


def _read_one(document: Document) -> Labels:
    whole, notes = document.value, list[str]()
    if "imgs" in whole:
        images, annotations = list(whole["imgs"].values()), list(whole["anns"].values())
    else:
        images, annotations = whole["images"], whole["annotations"]
    places = _places(images, whole.get("videos") or [], notes, document.name)
    rows = {int(number_of(image["id"])): row for row, image in enumerate(images)}
    if min(len(rows), len(set(places))) < len(images):
        raise document.error("two of its images have one id, or one file name. Give each its own.")
    wanted = [annotation["image_id"] for annotation in annotations]
    found = {key: rows.get(int(number_of(key)), -1) for key in set(wanted)}
    image = np.fromiter(map(found.__getitem__, wanted), np.int64, len(wanted))
    if (image < 0).any():
        raise document.error(
            f"image_id {wanted[image.argmin()]!r} is not among its images.", f"record {image.argmin() + 1}"
        )
    used, codes = np.unique(image, return_inverse=True)
    frames = np.array([frame for _, frame in places], dtype=np.int64)
    placed = {"video_id": Coded([places[row][0] for row in used.tolist()], codes), "frame": frames[image]}
    sizes = {
        video: (int(image["width"]), int(image["height"]))
        for (video, _), image in zip(places, images)
        if image.get("width") and image.get("height")
    }
    return Labels(
        Boxes.from_columns(placed | _columns(annotations), document.name),
        frames=frames_by_video(places),
        sizes=sizes,
        image_ids={key: places[row] for key, row in rows.items()},
        notes=tuple(notes),
    )


def read(documents: Sequence[Document]) -> Labels:
    """`iscrowd`, `ignore` and COCO-Text's `illegible` are `ignore`."""
    return Labels.merge(list(map(_read_one, documents)), source_of(documents))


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
