"""`Gathered`: the shapes of one file or of thousands, kept as they come and made into arrays once."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.validation import Coded
from textrbl_ds.formats.labels import Labels, frames_by_video, held_twice
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document, source_of
from textrbl_ds.formats.parsing.names import Place
from textrbl_ds.geometry import Size


class Gathered:
    """A reader goes through `documents()`, says where it is with `picture` or `at`, and `add`s the shapes there."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.source = source_of(documents)
        self.sizes: dict[str, Size] = {}
        self.passed_over: list[str] = []  # the kind of each shape that gives no box
        self.notes: list[str] = []
        self._documents, self._document = documents, documents[0]
        self._rows: list[tuple[Any, ...]] = []
        self._runs: list[tuple[str, int, int]] = []  # a video, a frame, and its first row
        self._pictures: dict[Place, Document] = {}
        self._videos: dict[str, Document] = {}
        self._marked: dict[str, dict[int, Any]] = defaultdict(dict)

    def __len__(self) -> int:
        return len(self._rows)

    def documents(self) -> Iterator[Document]:
        """Each file in turn."""
        for document in self._documents:
            self._document = document
            yield document

    def video(self, name: str) -> None:
        """The current file holds all the labels of this video."""
        if (owner := self._videos.setdefault(name, self._document)) is not self._document:
            raise held_twice(owner.name, self._document.name, name)

    def at(self, video: str, frame: int) -> None:
        """The next shapes are on this frame."""
        self._runs.append((video, frame, len(self._rows)))

    def picture(self, place: Place, width: Any = None, height: Any = None) -> None:
        """Like `at`, where the file states all the text of the frame, be it none."""
        if place in self._pictures:
            raise held_twice(self._pictures[place].name, self._document.name, place[0])
        self._pictures[place] = self._document
        self._runs.append((*place, len(self._rows)))
        if width and height and place[0] not in self.sizes and min(size := (int(float(width)), int(float(height)))) > 0:
            self.sizes[place[0]] = size

    def add(
        self, points: Any, text: Any = None, ignore: Any = False, score: Any = None, instance_id: Any = None
    ) -> None:
        """One shape: a polygon, or two opposite corners of a box. All of one reader's are pairs, or all are flat."""
        self._rows.append((points, text, ignore, score, instance_id))

    def mark(self, name: str, value: Any) -> None:
        """Give the last shape a record field that few have, or a `turn` in degrees, clockwise about its centre."""
        self._marked[name][len(self._rows) - 1] = value

    def _boxes(self, marks: Collection[str]) -> Boxes:
        if not self._rows:
            return Boxes.from_columns({}, self.source)
        polygons, texts, ignored, scores, ids = zip(*self._rows)
        coordinates, counts = shapes.flattened(polygons)
        columns: dict[str, Any] = shapes.outlines(coordinates, counts)
        sparse = {name: list(map(cells.get, range(len(counts)))) for name, cells in self._marked.items()}
        if turns := sparse.pop("turn", None):
            columns = shapes.turned(columns, np.array([turn or 0 for turn in turns], dtype=np.float64))
        columns["bbox"][list(self._marked.get("outside", ()))] = np.nan
        columns |= sparse | shapes.transcripts(texts, shapes.flags(ignored), marks)
        for name, cells in (("score", scores), ("instance_id", ids)):
            if cells.count(None) < len(cells):
                columns[name] = list(cells)
        videos, frames, firsts = zip(*self._runs)
        lengths = np.diff([*firsts, len(counts)])
        if set(videos) != {self._document.stem}:  # or else the name is merely the file's
            used = np.flatnonzero(lengths)
            names = [videos[run] for run in used.tolist()]
            columns["video_id"] = Coded(names, np.arange(len(used)).repeat(lengths[used]))
        boxes = Boxes.from_columns(columns | {"frame": np.repeat(frames, lengths)}, self.source, self._document.stem)
        self.passed_over += ["point"] * int((counts == 1).sum())
        return boxes[counts != 1]

    def labels(self, marks: Collection[str] = shapes.DONT_CARE, whole_tracks: bool = False) -> Labels:
        """All that was gathered. A transcript that is one of `marks` means `ignore`."""
        boxes = self._boxes(marks)
        notes = (*shapes.passed_over(self.source, self.passed_over), *dict.fromkeys(self.notes))
        return Labels(boxes, whole_tracks, frames_by_video(self._pictures), self.sizes, notes=notes)
