"""Writing one video's rows: a Parquet file a config."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from textrbl_ds import schema
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.dataset import in_config
from textrbl_ds.formats.parquet import arrow_array
from textrbl_ds.manifest import Parameters, VideoEntry, image_ids

# Small groups keep memory flat, and one frame cheap to fetch.
GROUP_BYTES = 8_000_000
GROUP_ROWS = 128


def _objects(boxes: Boxes, frames: range) -> list[dict[str, list[Any]]]:
    """The `objects` cell of each frame; `boxes` are sorted by frame."""
    columns = {
        "instance_id": [None if key == NO_ID else key for key in boxes.instance_id.tolist()],
        "bbox": boxes.bbox.tolist(),
        "quad": boxes.outlines.tolist(),
        "text": boxes.text.tolist(),
        "ignore": boxes.ignore.tolist(),
        "keyframe": boxes.keyframe.tolist(),
        "confidence": [None if value != value else value for value in boxes.confidence.tolist()],
    }
    edges = np.searchsorted(boxes.frame, np.arange(frames.start, frames.stop + 1)).tolist()
    return [{name: values[a:b] for name, values in columns.items()} for a, b in zip(edges, edges[1:])]


def _groups(images: Iterable[Sequence[bytes]]) -> Iterator[list[Sequence[bytes]]]:
    group: list[Sequence[bytes]] = []
    size = 0
    for row in images:
        group.append(row)
        size += len(row[0])
        if size >= GROUP_BYTES or len(group) == GROUP_ROWS:
            yield group
            group, size = [], 0
    if group:
        yield group


def write_rows(
    paths: Sequence[Path],
    entry: VideoEntry,
    parameters: Parameters,
    images: Iterable[Sequence[bytes]],
    timestamps: Sequence[float],
    labels: Callable[[range], Boxes],
    advance: Callable[[int], None],
) -> None:
    """`images` gives each frame of `entry` in all configs. `labels` is asked only for frames that it has given."""
    layout = schema.arrow_schema()
    options = {"compression": "none", "use_dictionary": False, "write_statistics": ["video_id", "frame", "difficulty"]}
    with ExitStack() as stack:
        writers = [stack.enter_context(pq.ParquetWriter(path, layout, **options)) for path in paths]
        frames = range(entry.start, entry.start)
        for group in _groups(images):
            frames, count = range(frames.stop, frames.stop + len(group)), len(group)
            boxes = labels(frames)
            boxes = boxes[~boxes.outside]
            columns: dict[str, list[Any]] = {
                "image_id": image_ids(entry.video_id, np.array(frames)).tolist(),
                "frame": list(frames),
                "timestamp": list(timestamps[frames.start : frames.stop]),
                **{name: [getattr(entry, name)] * count for name in ("video_id", "difficulty", "scene", "lighting")},
            }
            for writer, config, encoded in zip(writers, parameters.configs, zip(*group)):
                size = parameters.size_in(config, entry.size)
                columns["image"] = [{"bytes": image} for image in encoded]
                columns["width"], columns["height"] = [size[0]] * count, [size[1]] * count
                columns["objects"] = _objects(in_config(boxes, parameters.scale_of(config), np.array([size])), frames)
                arrays = [arrow_array(columns[field.name], field.type) for field in layout]
                writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=layout))
            advance(count)
