"""Writing one video's rows: a Parquet file a config."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from textrbl_ds import arrow, schema
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.dataset import in_config
from textrbl_ds.manifest import Parameters, VideoEntry, image_ids

# Small groups keep memory flat, and one frame cheap to fetch.
GROUP_BYTES = 4_000_000
GROUP_ROWS = 128


def objects_of(boxes: Boxes, frames: range) -> Any:
    """The `objects` cell of each frame; `boxes` are sorted by frame."""
    columns = {
        "instance_id": arrow.numbers(boxes.instance_id, boxes.instance_id != NO_ID),
        "bbox": arrow.numbers(boxes.bbox),
        "quad": arrow.numbers(boxes.outlines),
        "text": arrow.strings(boxes.text.tolist()),
        "ignore": arrow.numbers(boxes.ignore),
        "keyframe": arrow.numbers(boxes.keyframe),
        "confidence": arrow.numbers(boxes.confidence, ~np.isnan(boxes.confidence)),
    }
    counts = np.bincount(boxes.frame - frames.start, minlength=len(frames))
    return arrow.struct({name: arrow.lists(values, counts) for name, values in columns.items()})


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
) -> list[str]:
    """`images` gives each frame of `entry` in all configs. `labels` is asked only for frames that it has given.

    Returns each file's SHA-256, which is taken as the file grows so that no core idles at the end.
    """
    layout = schema.arrow_schema()
    options = {"compression": "none", "use_dictionary": False, "write_statistics": ["video_id", "frame", "difficulty"]}
    with ExitStack() as stack:
        writers = [stack.enter_context(pq.ParquetWriter(path, layout, **options)) for path in paths]
        tails = [(sha256(), stack.enter_context(path.open("rb"))) for path in paths]
        frames = range(entry.start, entry.start)
        for group in _groups(images):
            frames, count = range(frames.stop, frames.stop + len(group)), len(group)
            boxes = labels(frames)
            boxes = boxes[~boxes.outside]
            described = ("video_id", "difficulty", "scene", "lighting")
            columns = {name: arrow.strings([getattr(entry, name)] * count) for name in described}
            columns["image_id"] = arrow.numbers(image_ids(entry.video_id, np.array(frames)))
            columns["frame"] = arrow.numbers(np.array(frames, np.int32))
            columns["timestamp"] = arrow.numbers(np.array(timestamps[frames.start : frames.stop], np.float64))
            for writer, config, encoded in zip(writers, parameters.configs, zip(*group)):
                size = parameters.size_in(config, entry.size)
                columns["image"] = arrow.struct(
                    {"bytes": arrow.binaries(encoded), "path": pa.nulls(count, pa.string())}
                )
                columns["width"], columns["height"] = (arrow.numbers(np.full(count, side, np.int32)) for side in size)
                columns["objects"] = objects_of(in_config(boxes, parameters.scale_of(config), np.array([size])), frames)
                writer.write_batch(pa.RecordBatch.from_arrays([columns[name] for name in layout.names], schema=layout))
            for digest, file in tails:
                digest.update(file.read())
            advance(count)
        for writer, (digest, file) in zip(writers, tails):
            writer.close()
            digest.update(file.read())
    return [digest.hexdigest() for digest, _ in tails]
