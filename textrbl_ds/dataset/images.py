"""The images in one video's Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from textrbl_ds.errors import InputError


class StoredImage(NamedTuple):
    frame: int
    timestamp: float
    data: bytes  # a JPEG or PNG


class RowGroup(NamedTuple):
    """The least that can be read: some frames in a row. An image is copied out only when it is asked for."""

    frames: range
    timestamps: Any
    images: Any

    def image(self, frame: int) -> StoredImage:
        row = self.frames.index(frame)
        return StoredImage(frame, self.timestamps[row].as_py(), self.images[row].as_py())


def row_groups(path: Path, start: int, frames: range) -> Iterator[RowGroup]:
    """Those that hold any of `frames`. The file's first row is frame `start`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            for group in range(file.num_row_groups):
                held = range(start, start := start + file.metadata.row_group(group).num_rows)
                if any(frame in frames for frame in held):
                    table = file.read_row_group(group, ["image.bytes", "timestamp"], use_threads=False)
                    yield RowGroup(held, table["timestamp"], table["image"].chunk(0).field("bytes"))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: this file is damaged ({error}). Delete it and build again.") from None


def images_in(groups: Iterator[RowGroup], frames: range) -> Iterator[StoredImage]:
    """Those of `frames`, in order."""
    return (group.image(frame) for group in groups for frame in group.frames if frame in frames)


def stored_images(path: Path, start: int, frames: range) -> Iterator[StoredImage]:
    """The images of `frames` in a file whose first row is frame `start`."""
    return images_in(row_groups(path, start, frames), frames)


def stored_timestamps(path: Path) -> list[float]:
    """Of every row."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        timestamps: list[float] = file.read(["timestamp"], use_threads=False)["timestamp"].to_pylist()
    return timestamps
