"""`ImageIndex`: one frame's image out of a video's Parquet file, without the rest of its row group.

Arrow reads no less than a group, some megabytes. But a build stores images uncompressed, each after its length, so
their places are found by stepping from one to the next.
"""

import os
import re
from bisect import bisect_right
from io import FileIO
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Ints
from textrbl_ds.dataset.images import IMAGE_COLUMN, parquet_file, stored_images

_LENGTH_AND_MAGIC = re.compile(rb"(....)(?:\xff\xd8\xff|\x89PNG)", re.DOTALL)  # a JPEG's, or a PNG's
_MAX_PAGE_HEADER = 256  # bytes that may stand before an image's length


class _Group(NamedTuple):
    """The image column of one row group."""

    rows: int
    start: int  # bytes into the file
    stop: int
    is_plain: bool


def _places(file: FileIO, group: _Group) -> Ints | None:
    """Each image's start and length; None unless they fill the group exactly, as a build lays them out."""
    places, position = [], group.start
    for _ in range(group.rows if group.is_plain else 0):
        file.seek(position)
        if not (found := _LENGTH_AND_MAGIC.search(file.read(_MAX_PAGE_HEADER))):
            return None
        start, length = position + found.end(1), int.from_bytes(found[1], "little")
        places.append((start, length))
        position = start + length
    return np.array(places) if position == group.stop else None


class ImageIndex:
    """For a file whose first row is frame `start`. It holds 16 bytes a frame and no open file, so it can be forked."""

    def __init__(self, path: Path, start: int) -> None:
        self._path, self._start = path, start
        self._stamp: tuple[int, ...] = ()

    def _read_footer(self) -> None:
        with parquet_file(self._path) as file:
            footer = file.metadata
        column = [footer.schema.column(n).path for n in range(footer.num_columns)].index(IMAGE_COLUMN)
        self._groups = []
        for chunk in (footer.row_group(n).column(column) for n in range(footer.num_row_groups)):
            start, is_plain = chunk.data_page_offset, chunk.compression == "UNCOMPRESSED"
            self._groups.append(_Group(chunk.num_values, start, start + chunk.total_compressed_size, is_plain))
        self._first_frames = list(accumulate((group.rows for group in self._groups[:-1]), initial=self._start))
        self._places: dict[int, Ints | None] = {}

    def image(self, frame: int) -> bytes:
        """The JPEG or PNG of a frame that the file has."""
        with FileIO(self._path) as file:
            status = os.fstat(file.fileno())
            # A build may replace the file while a training reads it.
            if (stamp := (status.st_ino, status.st_size, status.st_mtime_ns)) != self._stamp:
                self._read_footer()
                self._stamp = stamp
            number = bisect_right(self._first_frames, frame) - 1
            if number not in self._places:
                self._places[number] = _places(file, self._groups[number])
            if (places := self._places[number]) is None:
                return next(stored_images(self._path, self._start, range(frame, frame + 1))).data
            start, length = places[frame - self._first_frames[number]].tolist()
            file.seek(start)
            return file.read(length)
