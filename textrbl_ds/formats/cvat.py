"""CVAT's XML 1.1, for video (tracks) and for images, of a job, a task or a project."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import MODEL
from textrbl_ds.formats.cvat_writing import EXPORT_STEM, SIDES, write
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document, source_of
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import Place, places_of, stem_of, video_of
from textrbl_ds.geometry import Size

__all__ = ["FRAME_NAME", "claims", "read", "write"]

FRAME_NAME = re.compile(r"frame_([0-9]{6,8})")  # the stem of a video's frame, in all of CVAT's formats
_OUTLINED = ("box", "polygon", "polyline")
_UNMOVED = 0.02  # pixels; CVAT rounds to hundredths
_MAX_FRAMES = 10**7
_corners = itemgetter(*SIDES)

Attributes = dict[Any, Any]


@dataclass(frozen=True)
class _Task:
    video: str
    is_video: bool
    frames: range  # empty if the file does not say
    size: Size | None
    offset: int  # a project numbers the frames of each subset's tasks on from one another


def claims(document: Document) -> bool:
    """By its root."""
    return document.root == "annotations"


def _tasks(document: Document) -> dict[str | None, _Task]:
    """By their IDs in a project; a single task or job is under None."""
    meta = document.xml.find("meta")
    listed = [] if meta is None else meta.findall("project/tasks/task")
    names = [stem_of(task.findtext("source") or task.findtext("name") or "") for task in listed]
    uses, offsets, tasks = Counter(names), Counter[str](), {}
    for task, name in zip(listed, names) if listed else [(Element("meta") if meta is None else meta, "")]:
        key, source, size = task.findtext("id"), task.findtext(".//source"), task.find(".//original_size")
        if not listed:
            key, name = None, stem_of(source) if source and document.stem == EXPORT_STEM else document.stem
        start, stop = (int(task.findtext(f".//{end}_frame") or -1) for end in ("start", "stop"))
        step = int((task.findtext(".//frame_filter") or "step=1").rpartition("=")[2])
        subset = task.findtext("subset", "")
        tasks[key] = _Task(
            video_of(f"{name}_{key}" if uses[name] > 1 else name),
            bool(source) or size is not None or task.findtext(".//mode") == "interpolation",
            range(start, stop + 1, step) if 0 <= start <= stop < _MAX_FRAMES else range(0, 0, step),
            None if size is None else (int(size.findtext("width", "")), int(size.findtext("height", ""))),
            offsets[subset],
        )
        offsets[subset] += max(start, 0) + step * int(task.findtext("size") or 0) if listed else 0
    return tasks


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document, self.found, self.tasks = document, Gathered([document]), _tasks(document)
        self.used: set[_Task] = set()  # the tasks that are videos
        self._tracked: dict[int, str] = {}  # our attribute, by row
        self._polygons: list[int] = []  # those of its rows that are not boxes

    def _task_of(self, element: Element) -> _Task:
        return self.tasks[None] if None in self.tasks else self.tasks[element.attrib["task_id"]]

    def _add(self, shape: Element, attributes: Attributes, key: Any) -> None:
        found, stated, is_box = self.found, shape.attrib, shape.tag == "box"
        points = _corners(stated) if is_box else stated["points"].replace(";", ",").split(",")
        if tracked := attributes.get("tracked"):
            self._tracked[len(found)] = tracked
            self._polygons += [] if is_box else [len(found)]
        found.add(points, shapes.text_in(attributes), attributes.get("ignore") in ("true", "True"), None, key)
        if is_box and "rotation" in stated:
            found.mark("turn", float(stated["rotation"]))
        if stated.get("keyframe") == "0":
            found.mark("keyframe", False)
        if attributes.get("origin") == MODEL:
            found.mark("origin", MODEL)

    def _frame(self, number: str, task: _Task) -> int:
        frame = int(number) - task.offset
        if task.offset and frame < 0:
            raise self.document.error(f"frame {number} is before the task {task.video!r}. Export each task by itself.")
        return frame

    def _image_place(self, image: Element) -> Place | None:
        task = self._task_of(image) if None in self.tasks or "task_id" in image.attrib else None
        if task is None or not task.is_video or not (match := FRAME_NAME.fullmatch(stem_of(image.attrib["name"]))):
            return None
        self.used.add(task)
        return task.video, self._frame(match[1], task)

    def add_images(self, images: list[Element]) -> None:
        places = list(map(self._image_place, images))
        # Tasks may repeat an image's name, so their subsets stand in for folders.
        paths = [f"{image.get('subset', '')}/{image.attrib['name']}".lstrip("/") for image in images]
        stills = places_of(path for path, place in zip(paths, places) if not place)
        for image, place, path in zip(images, places, paths):
            self.found.picture(place or stills[path], image.get("width"), image.get("height"))
            for shape in image:
                if shape.tag in _OUTLINED:
                    attributes = {item.get("name"): item.text for item in shape}
                    self._add(shape, attributes, attributes.get("instance_id"))
                else:
                    self.found.passed_over.append(shape.tag)

    def add_tracks(self, tracks: list[Element]) -> None:
        described = [[{item.get("name"): item.text for item in shape} for shape in track] for track in tracks]
        names = [next(filter(None, (own.get("instance_id") for own in track)), None) for track in described]
        spare = 1 + max((int(name) for name in names if name and name.isdecimal()), default=0) if any(names) else 0
        ends, shown = [], set()
        for track, name, attributes in zip(tracks, names, described):
            task, key, gone = self._task_of(track), name or spare + int(track.attrib["id"]), True
            frames = [self._frame(shape.attrib["frame"], task) for shape in track]
            for frame, shape, own in sorted(zip(frames, track, attributes), key=itemgetter(0)):
                was_gone, gone = gone, shape.get("outside") == "1"
                if shape.tag not in _OUTLINED:
                    self.found.passed_over += [] if gone else [shape.tag]
                elif not gone:
                    self.found.at(task.video, frame)
                    self._add(shape, own, key)
                    if was_gone:
                        shown.add((task.video, frame, key))
                elif not was_gone:
                    ends.append((task.video, frame, key))
        # A track that was split in two ends on the frame where its second half begins.
        for video, frame, key in (end for end in ends if end not in shown):
            self.found.at(video, frame)
            self.found.add((), instance_id=key)
            self.found.mark("outside", True)

    def with_tracked(self, boxes: Boxes) -> Boxes:
        """A tracked shape that nobody moved stays tracked; a moved one is a person's keyframe, and not lost."""
        if not (rows := np.flatnonzero(np.isin(boxes.record - 1, list(self._tracked)))).size:
            return boxes
        numbers = (boxes.record[rows] - 1).tolist()
        was = np.loadtxt(list(map(self._tracked.__getitem__, numbers)), comments=None, ndmin=2).reshape(len(rows), 13)
        confidence, bbox, quad = was[:, 0], was[:, 1:5], was[:, 5:]
        unmoved = (abs(boxes.outlines[rows] - quad) <= _UNMOVED).all(1) & np.isfinite(was).all(1)
        names = ("bbox", "quad", "keyframe", "confidence", "ignore", "model_made")
        new = {name: getattr(boxes, name).copy() for name in names}
        same, moved, polygon = rows[unmoved], rows[~unmoved], unmoved & np.isin(numbers, self._polygons)
        new["bbox"][same], new["quad"][rows[polygon]], new["keyframe"][same] = bbox[unmoved], quad[polygon], False
        new["confidence"][same] = np.where(confidence < 0, np.nan, confidence)[unmoved]
        new["model_made"][moved] = False
        new["ignore"][moved] &= confidence[~unmoved] != 0
        return replace(boxes, **new)


def _read_one(document: Document) -> Labels:
    reader = _Reader(document)
    images, tracks = document.xml.findall("image"), document.xml.findall("track")
    reader.add_images(images)
    reader.add_tracks(tracks)
    labels = reader.found.labels()
    videos = reader.used if images and not tracks else reader.tasks.values()
    # With a step, the frames between were never shown to anyone, so they are left to the tracker.
    sparse = any(task.frames.step > 1 for task in videos)
    return replace(
        labels,
        boxes=reader.with_tracked(labels.boxes),
        whole_tracks=bool(videos) and not sparse,
        sparse=sparse,
        frames={task.video: task.frames for task in videos if task.frames} | dict(labels.frames),
        sizes={task.video: task.size for task in videos if task.size} | dict(labels.sizes),
    )


def read(documents: Sequence[Document]) -> Labels:
    """Boxes, polygons and polylines. The transcript is the attribute `text`."""
    return Labels.merge(list(map(_read_one, documents)), source_of(documents))
