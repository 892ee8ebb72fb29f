"""COCO truth, and COCO-Text's. An image is a one-frame video unless it has `video_id` and `frame`.

COCO results are plain records.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util.arrays import Floats, Ints, distinct, find
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import MAX_FRAME, name_of, number_of
from textrbl_ds.boxes.validation import numbered
from textrbl_ds.dataset.manifest import image_ids
from textrbl_ds.formats.labels import ImageIds, Labels, frames_by_video
from textrbl_ds.formats.parsing import json_stream, shapes
from textrbl_ds.formats.parsing.document import Document, source_of
from textrbl_ds.formats.parsing.folders import write_one
from textrbl_ds.formats.parsing.names import Place, places_in_order, places_of

Columns = dict[str, Any]  # of annotations, by their keys: lists, and in a large file arrays for `_NUMBERS`
_CARRIED = ("instance_id", "text", "score", "confidence", "keyframe", "origin")
_NUMBERS = ("id", "image_id", "category_id", "bbox", "area", "iscrowd")
_ID_RANGE = 2.0**63  # some tools use hashes as IDs, which may be larger
_NO_BOX = [np.nan] * 4


class _Image(msgspec.Struct, gc=False):
    id: Any
    file_name: Any = None
    width: Any = None
    height: Any = None
    video_id: Any = None
    frame: Any = None
    frame_id: Any = None


def claims(document: Document) -> bool:
    """By its lists of images and annotations."""
    keys = document.head
    return ("images" in keys and "annotations" in keys) or ("imgs" in keys and "anns" in keys)


def _places(images: list[_Image], videos: list[dict[str, Any]], notes: list[str], source: str) -> list[Place]:
    names = {video["id"]: video.get("name", video.get("file_name", video["id"])) for video in videos}
    frames = {
        row: image
        for row, image in enumerate(images)
        if image.video_id is not None and (image.frame is not None or image.frame_id is not None)
    }
    # MMTracking counts `frame_id` from 0, and the converters from MOT from 1.
    first = int(min((image.frame_id for image in frames.values() if image.frame is None), default=0) == 1)
    if first:
        notes.append(f"{source}: no video has a frame_id 0, so they are taken to count from 1.")
    stills = [image for row, image in enumerate(images) if row not in frames] if frames else images
    files = [str(image.id if image.file_name is None else image.file_name) for image in stills]
    if not frames:
        return places_in_order(files)
    of_stills = map(places_of(files).__getitem__, files)
    video_names = {key: name_of(names.get(key, key)) for key in {image.video_id for image in frames.values()}}
    return [
        (video_names[image.video_id], int(image.frame_id) - first if image.frame is None else int(image.frame))
        if row in frames
        else next(of_stills)
        for row, image in enumerate(images)
    ]


def _id_numbers(ids: list[Any] | Floats) -> Ints:
    """Of image IDs, which may be words."""
    try:
        numbers = np.asarray(ids, dtype=np.float64)
    except ValueError:
        numbers = np.array(list(map(number_of, ids)), dtype=np.float64)
    if numbers.ndim != 1 or not np.isfinite(numbers).all():
        raise ValueError("an image's id, or an image_id, is missing")
    return np.fmod(numbers, _ID_RANGE).astype(np.int64)


def _polygon(parts: Any, mask: Any, points: Any) -> Any:
    """An annotation's outline, if that is one polygon."""
    points = parts[0] if isinstance(parts, list) and len(parts) == 1 else mask or points
    return points if isinstance(points, list) and len(points) >= 6 else ()


def _stated_boxes(boxes: list[Any] | Floats) -> Floats:
    if isinstance(boxes, np.ndarray):
        return boxes
    coordinates, counts = shapes.flattened([box or _NO_BOX for box in boxes])
    if (counts != 2).any():
        raise ValueError("a bbox is not x, y, width, height")
    return coordinates.reshape(-1, 4)


def _outlines(annotations: Columns, count: int) -> dict[str, Floats]:
    absent = [None] * count
    stated, drawn = _stated_boxes(annotations.get("bbox", absent)), np.zeros(count, dtype=bool)
    columns = {"bbox": stated}
    polygons = [annotations.get(key, absent) for key in ("segmentation", "mask", "points")]
    if any(any(column) for column in polygons if column is not absent):
        columns = shapes.outlines(*shapes.flattened(list(map(_polygon, *polygons))))
        drawn = ~np.isnan(columns["bbox"][:, 0])
        columns["bbox"] = np.where(np.isnan(stated).all(1, keepdims=True), columns["bbox"], stated)
    if "attributes" not in annotations:
        return columns
    # CVAT gives a turned box as the upright one and its angle.
    turns = np.array([(own or {}).get("rotation") or 0 for own in annotations["attributes"]], dtype=np.float64)
    return shapes.turned(columns, turns * ~drawn)


def _first_given(columns: list[list[Any]]) -> list[Any]:
    """For each row, its first value that is not None."""
    values, *others = columns
    for column in others:
        values = [other if value is None else value for value, other in zip(values, column)]
    return values


def _record_columns(annotations: Columns, count: int) -> dict[str, Any]:
    text_keys = [key for key in sorted(annotations, reverse=True) if key.lower() in (*shapes.TEXT_NAMES, "utf8_string")]
    texts, ids = [annotations[key] for key in text_keys], [annotations["track_id"]] if "track_id" in annotations else []
    if attributes := annotations.get("attributes"):
        texts.append([shapes.text_in(own) if own else None for own in attributes])
        ids.append([own.get("track_id") if own else None for own in attributes])
    ignored = np.zeros(count, dtype=bool)
    for flags in (annotations[key] for key in ("ignore", "iscrowd") if key in annotations):
        ignored |= flags > 0 if isinstance(flags, np.ndarray) else shapes.flags(flags)
    if "legibility" in annotations:
        ignored |= np.array([legibility == "illegible" for legibility in annotations["legibility"]], dtype=bool)
    columns: dict[str, Any] = {"instance_id": _first_given(ids)} if ids else {}
    columns |= {name: annotations[name] for name in _CARRIED if name in annotations and name != "text"}
    columns |= {"ignore": ignored} if ignored.any() else {}
    return columns | _outlines(annotations, count) | (shapes.transcripts(_first_given(texts), ignored) if texts else {})


def _boxes_by_image(pieces: Iterable[Columns], ids: Ints, document: Document) -> Boxes:
    """The annotations, with each one's row among the images, whose `ids` are given, in place of its frame."""
    order, parts = np.argsort(ids), []
    sorted_ids = ids[order]
    for annotations in filter(None, pieces):
        wanted = annotations["image_id"]
        if ((at := find(sorted_ids, _id_numbers(wanted))) < 0).any():
            problem = f"image_id {wanted[at.argmin()]!r} is not among its images."
            raise document.error(problem, f"record {at.argmin() + 1}")
        columns = {"frame": order[at]} | _record_columns(annotations, len(wanted))
        parts.append(Boxes.from_columns(columns, document.name, document.stem or "images"))
    boxes = Boxes.concat(parts)
    boxes = replace(boxes, record=np.arange(1, len(boxes) + 1), source=document.name, video_implied=False)
    boxes.refuse_repeated_ids()
    return boxes


def _labels(document: Document, images: list[_Image], videos: Any, annotations: Iterable[Columns]) -> Labels:
    notes: list[str] = []
    places = _places(images, videos or [], notes, document.name)
    ids, frames = _id_numbers([image.id for image in images]), frames_by_video(places)
    if len(distinct(ids)) < len(images) or (len(frames) < len(images) and len(set(places)) < len(images)):
        raise document.error("two of its images have one id, or one file name. Give each its own.")
    boxes = _boxes_by_image(annotations, ids, document)
    names = [video for video, _ in places]
    used = distinct(boxes.frame)
    used_names = list(map(names.__getitem__, used.tolist()))
    video_of_image = np.zeros(len(images), dtype=np.int64)
    video_names, video_of_image[used] = numbered(used_names)
    frame_of_image = np.array([frame for _, frame in places], dtype=np.int64)
    boxes = replace(boxes, videos=video_names, video=video_of_image[boxes.frame], frame=frame_of_image[boxes.frame])
    boxes.refuse((boxes.frame < 0) | (boxes.frame > MAX_FRAME), f"its image's frame must be from 0 to {MAX_FRAME:,}.")
    if "" in frames:
        raise document.error("one of its images has an empty name.")
    sizes = {
        video: (int(image.width), int(image.height))
        for video, image in zip(names, images)
        if image.width and image.height
    }
    return Labels(boxes, frames=frames, sizes=sizes, image_ids=ImageIds(ids, names, frame_of_image), notes=tuple(notes))


def _read_one(document: Document) -> Labels:
    parts = document.head
    if isinstance(parts.get("annotations"), msgspec.Raw):
        # A large file. If anything in it is odd, reading it whole gives the result or the message.
        with suppress(ValueError):
            images = msgspec.json.decode(parts["images"], type=list[_Image])
            videos = msgspec.json.decode(parts.get("videos", b"[]"))
            return _labels(document, images, videos, json_stream.object_pieces(parts["annotations"], _NUMBERS))
    whole = document.value
    if "imgs" in whole:
        listed, annotations = list(whole["imgs"].values()), list(whole["anns"].values())
    else:
        listed, annotations = whole["images"], whole["annotations"]
    images = msgspec.convert(listed, list[_Image])
    return _labels(document, images, whole.get("videos"), [json_stream.columns_by_key(annotations)])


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
    annotations = [{"id": number, **annotation} for number, annotation in enumerate(annotations, 1)]
    whole = {"info": {}, "images": images, "annotations": annotations, "categories": [{"id": 1, "name": "text"}]}
    write_one("annotations.json", msgspec.json.encode(whole), path)
