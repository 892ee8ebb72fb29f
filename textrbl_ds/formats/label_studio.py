"""Label Studio's JSON and JSON-MIN exports: video rectangles, and rectangles or polygons on images, in percent."""

import re
from base64 import urlsafe_b64decode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from textrbl_ds._util.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from textrbl_ds.formats.icdar_video import frame_from_one
from textrbl_ds.formats.labels import PERCENT, Labels
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import places_of
from textrbl_ds.geometry import Size

Json = dict[str, Any]
_PLACE = ("x", "y", "width", "height", "points", "sequence")
_NOT_OUTLINES = {"radiusX": "ellipse", "rle": "brush", "vertices": "vector", "x": "point"}  # by a key of their value


def claims(document: Document) -> bool:
    """By its first task."""
    keys = document.head
    return ("data" in keys and "annotations" in keys) or ("annotation_id" in keys and "annotator" in keys)


def _file_of(url: str) -> str:
    """A local file and a cloud one are named in the query, and an upload is stored with eight hex digits before it."""
    if stored := re.search(r"[?&]fileuri=([^&]+)", url):
        return urlsafe_b64decode(unquote(stored[1]) + "==").decode()
    if local := re.search(r"local-files/?\?d=([^&]+)", url):
        return unquote(local[1])
    return re.sub(r"(upload/(?:[0-9]+/)?)[0-9a-f]{8}-", r"\1", unquote(url.partition("?")[0]))


def _path(task: Json) -> str:
    files = [_file_of(value) for value in task["data"].values() if isinstance(value, str) and re.search("[./]", value)]
    media = (file for file in files if file.lower().endswith(IMAGE_SUFFIXES + VIDEO_SUFFIXES))
    return next(media, None) or (files[0] if files else str(task["id"]))


def _from_minimal(row: Json, document: Document) -> Json:
    """A JSON-MIN row as a task. It has one list a tool, without IDs, so a region is known by its place."""
    tools = [value for value in row.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    regions: dict[str, Json] = {}
    for value in (value for tool in sorted(tools, key=len, reverse=True) for value in tool):
        regions.setdefault(repr([value.get(name) for name in _PLACE]), value)
    results = [{**value, "id": number, "value": value} for number, value in enumerate(regions.values())]
    if texts := next((row[name] for name in ("transcription", "transcript", "text") if row.get(name)), None):
        texts = texts if isinstance(texts, list) else [texts]
        if len(texts) != len(results):
            problem = "JSON-MIN does not say which boxes its transcripts belong to, and some have none. Export as JSON."
            raise document.error(problem, f"task {row.get('id')}")
        values = (text if isinstance(text, dict) else {"text": [text]} for text in texts)
        results += [{"id": number, "value": {"text": value["text"]}} for number, value in enumerate(values)]
    return {"id": row.get("id"), "data": row, "annotations": [{"result": results}] if row["annotation_id"] else []}


def _tasks(document: Document) -> list[Json]:
    if "annotations" in document.head:
        return document.items
    tasks: dict[object, Json] = {}
    for number, row in enumerate(document.items):
        task = _from_minimal(row, document)
        if (earlier := tasks.setdefault(row.get("id", number), task)) is not task:
            earlier["annotations"] += task["annotations"]
    return list(tasks.values())


def _frame_rate(values: list[Json]) -> float | None:
    """Its player counts frames at a configured rate, 24 unless set, which need not be the video's."""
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


class _Reader:
    """Gathers in percent, since a box can only be turned once its frame's size is known."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.found = Gathered(documents)
        self.sizes: dict[str, Size] = {}
        self.turns: dict[tuple[str, int], float] = {}
        self.rates: set[float | None] = set()

    def _add(self, video: str, value: Json, text: str | None, key: int | None = None) -> None:
        if "points" in value:
            self.found.add([number for point in value["points"] for number in point], text, instance_id=key)
            return
        x, y = float(value["x"]), float(value["y"])
        self.found.add((x, y, x + float(value["width"]), y + float(value["height"])), text, instance_id=key)
        if value.get("rotation"):
            self.turns[video, len(self.found)] = float(value["rotation"])

    def _add_sequence(self, video: str, value: Json, text: str | None, key: int, document: Document) -> None:
        """A keyframe that is not `enabled` is the last of its stretch."""
        keyframes = {frame_from_one(keyframe["frame"], document): keyframe for keyframe in value["sequence"]}
        for frame, keyframe in keyframes.items():
            self.found.at(video, frame)
            self._add(video, keyframe, text, key)
            if not keyframe.get("enabled", True) and frame + 1 not in keyframes:
                self.found.at(video, frame + 1)
                self.found.add((), instance_id=key)
                self.found.mark("outside", True)

    def _regions(self, results: list[Json]) -> Iterator[tuple[Json, str | None]]:
        """A region's shape, labels and transcript are results with one ID."""
        regions: dict[object, Json] = {}
        texts = {}
        for number, result in enumerate(results):
            value = result.get("value", ())
            if "text" in value:
                texts[result.get("id")] = "".join(value["text"])
            if "x" in value or "points" in value or "sequence" in value or "rle" in value or "vertices" in value:
                regions.setdefault(result.get("id", number), result)
        for key, result in regions.items():
            if "height" in (value := result["value"]) or "points" in value or "sequence" in value:
                yield result, texts.get(key) or "".join((result.get("meta") or {}).get("text", ()))
            else:
                self.found.passed_over.append(next(kind for name, kind in _NOT_OUTLINES.items() if name in value))

    def add_task(self, results: list[Json], path: str, place: tuple[str, int], document: Document) -> None:
        video, regions = place[0], list(self._regions(results))
        sequences = [result["value"] for result, _ in regions if "sequence" in result["value"]]
        if sequences or path.lower().endswith(VIDEO_SUFFIXES):
            self.rates.add(_frame_rate(sequences))
        else:
            self.found.picture(place)
        for number, (result, text) in enumerate(regions, 1):
            self.found.sizes[video] = PERCENT
            if result.get("original_width"):
                self.sizes[video] = int(result["original_width"]), int(result["original_height"])
            if sequences:
                self._add_sequence(video, result["value"], text, number, document)
            else:
                self.found.at(*place)
                self._add(video, result["value"], text)


def read(documents: Sequence[Document]) -> Labels:
    """Of a task with several annotations the last counts, and a task with none is passed over."""
    reader, unlabelled, several = _Reader(documents), 0, 0
    for document in reader.found.documents():
        tasks = [(task, _path(task)) for task in _tasks(document)]
        places = places_of(path for _, path in tasks)
        for task, path in tasks:
            done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
            unlabelled, several = unlabelled + (not done), several + (len(done) > 1)
            if done:
                reader.add_task(done[-1]["result"], path, places[path], document)
        if len({round(rate) for rate in reader.rates if rate}) > 1:
            raise document.error("its videos were labelled at different frame rates. Export them one by one.")
    for count, what in (
        (unlabelled, "no annotation, and are passed over"),
        (several, "several annotations; the last is used"),
    ):
        if count:
            reader.found.notes.append(f"{reader.found.source}: {count:,} task(s) have {what}.")
    fps = max(filter(None, reader.rates), default=None)
    return replace(reader.found.labels(), fps=fps, percent=True, turns=reader.turns).sized(reader.sizes)
