"""MMOCR: 1.x datasets (`data_list`), 0.x lines of images with `annotations`, and what its inferencers save."""

from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import msgspec

from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.folders import write_one
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import place_of, places_of


def claims(document: Document) -> bool:
    """Any of the three."""
    keys = document.head
    results = "det_polygons" in keys or ("polygons" in keys and "scores" in keys)
    return "data_list" in keys or ("file_name" in keys and "annotations" in keys) or results


def _add_dataset(found: Gathered, images: list[dict[str, Any]]) -> None:
    places = places_of(image["img_path"] for image in images)
    for image in images:
        found.picture(places[image["img_path"]], image.get("width"), image.get("height"))
        for item in image["instances"]:
            found.add(
                item.get("polygon") or item["bbox"], item.get("text"), item.get("ignore", False), item.get("score")
            )


def _add_lines(found: Gathered, images: list[dict[str, Any]]) -> None:
    places = places_of(image["file_name"] for image in images)
    for image in images:
        found.picture(places[image["file_name"]], image.get("width"), image.get("height"))
        for item in image["annotations"]:
            points = item["box"] if "box" in item else item["segmentation"][0]
            found.add(points, item.get("text"), item.get("iscrowd"))


def _add_results(found: Gathered, document: Document) -> None:
    (result,) = document.items
    found.picture(place_of(document.stem))
    polygons, scores = (result.get(f"det_{name}", result.get(name)) for name in ("polygons", "scores"))
    for (polygon, score), text in zip(zip(polygons, scores, strict=True), result.get("rec_texts") or repeat(None)):
        found.add(polygon, text, score=score)


def read(documents: Sequence[Document]) -> Labels:
    """A result names no image, so its file does."""
    found = Gathered(documents)
    for document in found.documents():
        if "data_list" in document.head:
            _add_dataset(found, document.value["data_list"])
        elif "file_name" in document.head:
            _add_lines(found, document.items)
        else:
            _add_results(found, document)
    return found.labels()


def write(labels: Labels, path: Path) -> None:
    """A 1.x dataset: for spotting if there are transcripts, otherwise for detection."""
    spotting, images = any(labels.boxes.text), []
    for video, frame, shown in labels.images():
        instances = [
            {"polygon": quad, "bbox": [min(quad[::2]), min(quad[1::2]), max(quad[::2]), max(quad[1::2])]}
            | {"bbox_label": 0, "ignore": ignore}
            | ({"text": text or ""} if spotting else {})
            | ({"score": score} if score == score else {})
            for quad, text, score, ignore in shown
        ]
        extent = dict(zip(("width", "height"), labels.sizes.get(video, ())))
        images.append({"img_path": labels.image_file(video, frame), **extent, "instances": instances})
    kind, task = ("TextSpottingDataset", "textspotting") if spotting else ("TextDetDataset", "textdet")
    about = {"dataset_type": kind, "task_name": task, "category": [{"id": 0, "name": "text"}]}
    write_one("annotations.json", msgspec.json.encode({"metainfo": about, "data_list": images}), path)
