"""`verify`: whether a dataset folder is what its manifest says."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from textrbl_ds import geometry, parallel
from textrbl_ds.arrays import Array
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.builder.rows import objects_of
from textrbl_ds.dataset import DEFAULT_FOLDER, Dataset
from textrbl_ds.errors import InputError
from textrbl_ds.files import PathLike, file_sha256
from textrbl_ds.manifest import StoredFile, VideoEntry, image_ids
from textrbl_ds.progress import Progress, silent, stepper

LOOKS = 3  # frames a video that are compared between splits
SAME_PICTURE = 0.95  # the correlation of two thumbnails


@dataclass(frozen=True)
class Verification:
    ok: bool
    files: int
    frames: int
    problems: list[str]


def _file_problem(dataset: Dataset, file: StoredFile) -> str | None:
    try:
        intact = file_sha256(dataset.file(file.path)) == file.sha256
    except InputError:
        return f"{file.path} is missing."
    return None if intact else f"{file.path} differs from the manifest's hash."


def _label_problems(entry: VideoEntry, labels: Boxes) -> Iterator[str]:
    scored = labels[~labels.ignore]
    outside = (geometry.area(geometry.clip(scored.bbox, entry.size)) == 0) & (geometry.area(scored.bbox) > 0)
    if outside.any():
        first = scored.frame[outside][0]
        yield f"{entry.video_id} has {outside.sum()} box(es) wholly outside the picture, first on frame {first}."
    if entry.tracker and (labels.instance_id == NO_ID).any():
        yield f"{entry.video_id} has tracked boxes without an ID."


def _row_problems(dataset: Dataset, entry: VideoEntry, labels: Boxes) -> Iterator[str]:
    """Every config must show the same moments, at its size, with the split's labels."""
    labels, moments = labels[~labels.outside].sorted(), set()
    if len(labels.between(entry.frames)) < len(labels):
        yield f"{entry.video_id} has labels outside its frames {entry.start} to {entry.end}."
        return
    yield from _label_problems(entry, labels)
    expected = {"frame": list(entry.frames), "image_id": image_ids(entry.video_id, np.array(entry.frames)).tolist()}
    for config, file in entry.files.items():
        with pq.ParquetFile(dataset.file(file.path)) as stored:
            rows = stored.read([*expected, "width", "height", "timestamp", "objects"], use_threads=False)
        size = dataset.parameters.size_in(config, entry.size)
        for name, values in (expected | {"width": [size[0]] * len(rows), "height": [size[1]] * len(rows)}).items():
            if rows[name].to_pylist() != values:
                yield f"{file.path} has the wrong {name}."
        if not rows["objects"].equals(pa.chunked_array([objects_of(dataset.in_config(labels, config), entry.frames)])):
            yield f"{file.path} has other boxes than labels/{entry.split}.parquet."
        if next(dataset.frames(entry, config)).size != size:
            yield f"{file.path} has images of another size than its rows say."
        moments.add(tuple(rows["timestamp"].to_pylist()))
    if len(moments) > 1:
        yield f"The configs of {entry.video_id} have different timestamps."


def _thumbnails(dataset: Dataset, entry: VideoEntry) -> list[Array]:
    """Unit vectors of a few frames' fine structure; zero for a blank frame."""
    import cv2

    looks = []
    for index in np.linspace(entry.start, entry.end, LOOKS).astype(int).tolist():
        frame = next(dataset.frames(entry, dataset.parameters.configs[2], range(index, index + 1)))
        small = cv2.resize(frame.grey, (32, 24), interpolation=cv2.INTER_AREA).astype(np.float32)
        detail = (small - cv2.blur(small, (5, 5))).ravel()
        looks.append(detail / norm if (norm := np.linalg.norm(detail)) > 30 else detail * 0)
    return looks


def _leaks(entries: list[VideoEntry], looks: Array) -> Iterator[str]:
    """The same file, or the same pictures in another encoding, in two splits."""
    splits, hashes = (np.array([getattr(entry, name) for entry in entries]) for name in ("split", "source_sha256"))
    for number, entry in enumerate(entries):
        alike = np.einsum("vad,ad->va", looks[:number], looks[number]).min(1, initial=1) > SAME_PICTURE
        leaked = (alike | (hashes[:number] == hashes[number])) & (splits[:number] != entry.split)
        for other in compress(entries, leaked):
            yield f"{other.video_id} ({other.split}) and {entry.video_id} ({entry.split}) are the same footage."


def verify(dataset: PathLike = DEFAULT_FOLDER, progress: Progress = silent) -> Verification:
    """Checks hashes, pairing, boxes, IDs, and that no footage is in two splits."""
    source = Dataset(dataset)
    manifest, advance = source.manifest, stepper(progress, "Checking videos", len(source.entries))
    damaged = {name: problem for name, file in manifest.labels.items() if (problem := _file_problem(source, file))}
    readable = [split for split in manifest.open_splits if split not in damaged]
    labels = {name: boxes for split in readable for name, boxes in source.labels(split).by_video()}
    looks: dict[str, list[Array]] = {}

    def check(entry: VideoEntry) -> list[str]:
        problems = [problem for file in entry.files.values() if (problem := _file_problem(source, file))]
        if not problems:
            looks[entry.video_id] = _thumbnails(source, entry)
            if entry.split not in damaged:
                problems += _row_problems(source, entry, labels.get(entry.video_id, Boxes.empty()))
        advance(1)
        return problems

    problems = [*damaged.values(), *chain.from_iterable(parallel.each(check, manifest.videos))]
    whole = [entry for entry in manifest.videos if entry.video_id in looks]
    problems += _leaks(whole, np.array([looks[entry.video_id] for entry in whole]))
    frames = sum(len(entry.frames) for entry in manifest.videos)
    return Verification(not problems, len(manifest.stored_files()), frames, problems)
