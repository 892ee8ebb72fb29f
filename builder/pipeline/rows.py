"""Writing one video's rows: a Parquet file a config."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from textrbl_ds._util import arrow
from textrbl_ds._util.arrays import Floats
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.fields import MODEL, PERSON
from textrbl_ds.dataset import in_config, schema
from textrbl_ds.dataset.configs import Config
from textrbl_ds.dataset.label_files import StoredLabels
from textrbl_ds.dataset.manifest import FORMAT_VERSION, StoredFile, VideoEntry, image_ids

# Small groups keep memory flat, and one frame cheap to fetch.
GROUP_BYTES = 4_000_000
GROUP_ROWS = 128


def objects_of(boxes: Boxes, smear: Floats, frames: range, format_version: int = FORMAT_VERSION) -> Any:
    """The `objects` cell of each frame. `boxes` are sorted by frame, and `smear` has a value for each."""
    columns = {
        "instance_id": arrow.numbers(boxes.instance_id, boxes.instance_id != NO_ID),
        "bbox": arrow.numbers(boxes.bbox),
        "quad": arrow.numbers(boxes.outlines),
        "text": arrow.strings(boxes.text.tolist()),
        "ignore": arrow.numbers(boxes.ignore),
        "keyframe": arrow.numbers(boxes.keyframe),
        "confidence": arrow.numbers(boxes.confidence, ~np.isnan(boxes.confidence)),
        "origin": arrow.strings([MODEL if by_model else PERSON for by_model in boxes.model_made.tolist()]),
        "smear": arrow.numbers(smear, ~np.isnan(smear)),
    }
    counts = np.bincount(boxes.frame - frames.start, minlength=len(frames))
    return arrow.struct({name: arrow.lists(columns[name], counts) for name in schema.row_in(format_version)["objects"]})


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
    paths: Mapping[Config, Path],
    entry: VideoEntry,
    images: Iterable[Sequence[bytes]],
    timestamps: Sequence[float],
    labels: Callable[[range], StoredLabels],
    advance: Callable[[int], None],
    format_version: int = FORMAT_VERSION,
) -> dict[str, StoredFile]:
    """`images` gives each frame of `entry` in the configs of `paths`; `labels` is asked only for frames given so far.

    Returns the files by config, under their bare names. Each is hashed as it grows, so no core idles at the end.
    """
    layout = schema.arrow_schema(format_version)
    options = {"compression": "none", "use_dictionary": False, "write_statistics": ["video_id", "frame", "difficulty"]}
    with ExitStack() as stack:
        writers = [stack.enter_context(pq.ParquetWriter(path, layout, **options)) for path in paths.values()]
        tails = [(sha256(), stack.enter_context(path.open("rb"))) for path in paths.values()]
        frames = range(entry.start, entry.start)
        for group in _groups(images):
            frames, count = range(frames.stop, frames.stop + len(group)), len(group)
            stored = labels(frames)
            shown = ~stored.boxes.outside
            described = ("video_id", "difficulty", "scene", "lighting")
            columns = {name: arrow.strings([getattr(entry, name)] * count) for name in described}
            columns["image_id"] = arrow.numbers(image_ids(entry.video_id, np.array(frames)))
            columns["frame"] = arrow.numbers(np.array(frames, np.int32))
            columns["timestamp"] = arrow.numbers(np.array(timestamps[frames.start : frames.stop], np.float64))
            for writer, config, encoded in zip(writers, paths, zip(*group)):
                size = config.size_of(entry.size)
                columns["image"] = arrow.struct(
                    {"bytes": arrow.binaries(encoded), "path": pa.nulls(count, pa.string())}
                )
                columns["width"], columns["height"] = (arrow.numbers(np.full(count, side, np.int32)) for side in size)
                boxes = in_config(stored.boxes[shown], config.scale, np.array([size]))
                columns["objects"] = objects_of(boxes, stored.smear(config.name)[shown], frames, format_version)
                writer.write_batch(pa.RecordBatch.from_arrays([columns[name] for name in layout.names], schema=layout))
            for digest, file in tails:
                digest.update(file.read())
            advance(count)
        for writer, (digest, file) in zip(writers, tails):
            writer.close()
            digest.update(file.read())
    return {
        config.name: StoredFile(path.name, path.stat().st_size, digest.hexdigest())
        for (config, path), (digest, _) in zip(paths.items(), tails)
    }
