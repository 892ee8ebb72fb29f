"""The images in one video's Parquet file, in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from textrbl_ds.errors import InputError

IMAGE_COLUMN = "image.bytes"


class StoredImage(NamedTuple):
    """One row's image, with its frame number and its time in seconds."""

    frame: int
    timestamp: float
    data: bytes  # a JPEG or PNG


@contextmanager
def parquet_file(path: Path) -> Iterator[Any]:
    """One of a dataset's files, open. Whatever Arrow cannot read in it becomes an `InputError`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: this file is damaged ({error}). Delete it and build again.") from None


def images_in(file: Any, start: int, frames: range) -> Iterator[StoredImage]:
    """The images of `frames` in a `parquet_file` whose first row is frame `start`, read a row group at a time."""
    for group in range(file.num_row_groups):
        held = range(start, start := start + file.metadata.row_group(group).num_rows)
        if wanted := [frame for frame in held if frame in frames]:
            table = file.read_row_group(group, [IMAGE_COLUMN, "timestamp"], use_threads=False)
            timestamps, images = table["timestamp"], table["image"].chunk(0).field("bytes")
            for frame in wanted:
                yield StoredImage(frame, timestamps[frame - held.start].as_py(), images[frame - held.start].as_py())


def stored_images(path: Path, start: int, frames: range) -> Iterator[StoredImage]:
    """`images_in` the file at `path`."""
    with parquet_file(path) as file:
        yield from images_in(file, start, frames)


def stored_timestamps(path: Path) -> list[float]:
    """The seconds of every row of a video's file."""
    with parquet_file(path) as file:
        timestamps: list[float] = file.read(["timestamp"], use_threads=False)["timestamp"].to_pylist()
    return timestamps
