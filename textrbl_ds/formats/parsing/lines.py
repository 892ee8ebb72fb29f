"""`Lines`: the lines of one text file or of thousands, read as one table."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from textrbl_ds._util.arrays import Flags, run_starts
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.validation import Coded
from textrbl_ds.errors import InputError
from textrbl_ds.formats.labels import Labels, frames_by_video, held_twice
from textrbl_ds.formats.parsing.document import Document, source_of
from textrbl_ds.formats.parsing.names import BEFORE_IMAGE_ENDING, Place, place_of
from textrbl_ds.formats.parsing.numbers import Numbers, numbers_of

# How the Robust Reading datasets, and those that follow them, name an image's file: `gt_NAME.txt`, `NAME.jpg.txt`.
_AROUND_NAME = re.compile(rf"^(?:(?:poly_)?gt|res)_(?=.)|{BEFORE_IMAGE_ENDING}\w+", re.IGNORECASE)
_ALL = slice(None)

Rows = list[int] | slice


class Lines:
    """Without those that hold only separators."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents, self.source = documents, source_of(documents)
        by_file = [document.data.removeprefix(BOM_UTF8).splitlines() for document in documents]
        counts = np.fromiter(map(len, by_file), np.int64, len(by_file))
        try:
            text = b"\n".join(chain.from_iterable(by_file)).decode().split("\n")[: counts.sum()]
        except UnicodeDecodeError:
            text = [document.text for document in documents]  # raises, and names the file and the line
        self.text: list[str] = text
        self.file = np.arange(len(documents)).repeat(counts)  # each line's index into `documents`
        self._number = np.arange(1, len(text) + 1) - (np.cumsum(counts) - counts)[self.file]
        if not all(filled := list(map(str.lstrip, text, repeat(' \t,;"')))):
            kept = np.fromiter(map(bool, filled), bool, len(text))
            self.text, self.file, self._number = list(compress(text, filled)), self.file[kept], self._number[kept]

    def __len__(self) -> int:
        return len(self.text)

    @cached_property
    def numbers(self) -> Numbers:
        """The numbers that each line begins with."""
        return numbers_of(self.text, self.file)

    def begin_with(self, *prefixes: str) -> bool:
        """Whether the first file's name does."""
        return self.documents[0].stem.lower().startswith(prefixes)

    def by_file(self) -> Iterator[tuple[Document, slice]]:
        """Each file, with its rows."""
        bounds = np.searchsorted(self.file, np.arange(len(self.documents) + 1)).tolist()
        return zip(self.documents, map(slice, bounds, bounds[1:]))

    def line_number(self, row: int) -> int:
        """In its own file, from 1."""
        return int(self._number[row])

    def error(self, row: int, problem: str) -> InputError:
        """One that names the row's file and line."""
        return self.documents[int(self.file[row])].error(problem, f"line {self.line_number(row)}")

    def image_places(self) -> list[Place]:
        """Of the image that each file is named after."""
        return [place_of(_AROUND_NAME.sub("", document.stem)) for document in self.documents]

    def boxes(self, columns: Mapping[str, Any], videos: Sequence[str], rows: Rows = _ALL) -> Boxes:
        """Validate `columns`, which have a row for each of these lines. `videos` has each file's."""
        if len(videos) == 1:
            return Boxes.from_columns(columns, self.source, videos[0])
        firsts = run_starts(file := self.file[rows])
        named = Coded([videos[number] for number in file[firsts].tolist()], np.cumsum(firsts) - 1)
        return Boxes.from_columns({**columns, "video_id": named}, self.source)

    def refuse_repeats(self, places: Sequence[Place]) -> None:
        """Raise if two files have one of `places`."""
        if len(set(places)) < len(places):
            owners: dict[Place, Document] = {}
            for place, document in zip(places, self.documents):
                if (owner := owners.setdefault(place, document)) is not document:
                    raise held_twice(owner.name, document.name, place[0])

    def image_labels(
        self, columns: Mapping[str, Any], places: Sequence[Place] | None = None, rows: Rows = _ALL
    ) -> Labels:
        """Where a file is an image and a line is a box. The `places` are by default `image_places()`."""
        places = self.image_places() if places is None else places
        self.refuse_repeats(places)
        videos, frames = zip(*places)
        boxes = self.boxes({**columns, "frame": np.array(frames)[self.file[rows]]}, videos, rows)
        return Labels(boxes, frames=frames_by_video(places))


def matching(pattern: re.Pattern[str], texts: Sequence[str]) -> Flags:
    """Which of `texts` begin as `pattern` says."""
    return np.fromiter(map(bool, map(pattern.match, texts)), bool, len(texts))
