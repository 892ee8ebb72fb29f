"""`verify`: whether a dataset folder is what its manifest says."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from textrbl_ds import geometry, parallel, schema
from textrbl_ds.arrays import Array
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.builder.rows import objects_of
from textrbl_ds.dataset import DEFAULT_FOLDER, Dataset
from textrbl_ds.errors import InputError
from textrbl_ds.files import PathLike, file_sha256
from textrbl_ds.frames import EncodedFrame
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


def _row_problems(dataset: Dataset, entry: VideoEntry, labels: Boxes) -> Iterator[str]:
    """Every config must show the same moments, at its size, with the split's labels."""
    labels, moments = labels[~labels.outside].sorted(), set()
    if len(labels.between(entry.frames)) < len(labels):
        yield f"{entry.video_id} has labels outside its frames {entry.start} to {entry.end}."
        return
    scored = labels[~labels.ignore]
    if (
        outside := (geometry.area(geometry.clip(scored.bbox, entry.size)) == 0) & (geometry.area(scored.bbox) > 0)
    ).any():
        yield (
            f"{entry.video_id} has {outside.sum()} box(es) wholly outside the picture, first on frame"
            f" {scored.frame[outside][0]}."
        )
    if entry.tracker and (labels.instance_id == NO_ID).any():
        yield f"{entry.video_id} has tracked boxes without an ID."
    for config, file in entry.files.items():
        rows = pq.ParquetFile(dataset.file(file.path)).read([name for name in schema.ROW if name != "image"])
        size = dataset.parameters.size_in(config, entry.size)
        expected = {"frame": list(entry.frames), "image_id": image_ids(entry.video_id, np.array(entry.frames)).tolist()}
        expected |= {"width": [size[0]] * len(rows), "height": [size[1]] * len(rows)}
        yield from (
            f"{file.path} has the wrong {name}."
            for name, values in expected.items()
            if rows[name].to_pylist() != values
        )
        if not rows["objects"].equals(pa.chunked_array([objects_of(dataset.in_config(labels, config), entry.frames)])):
            yield f"{file.path} has other boxes than labels/{entry.split}.parquet."
        if EncodedFrame(next(dataset.images(entry, config))[2]).size != size:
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


def _leaks(dataset: Dataset, entries: list[VideoEntry]) -> Iterator[str]:
    """The same file, or the same pictures in another encoding, in two splits."""
    if not entries:
        return
    looks: Array = np.array(parallel.each(lambda entry: _thumbnails(dataset, entry), entries))
    splits, hashes = (np.array([getattr(entry, name) for entry in entries]) for name in ("split", "source_sha256"))
    for number, entry in enumerate(entries):
        alike = np.einsum("vad,ad->va", looks[:number], looks[number]).min(1, initial=1) > SAME_PICTURE
        for other in np.flatnonzero(
            (alike | (hashes[:number] == hashes[number])) & (splits[:number] != entry.split)
        ).tolist():
            yield (
                f"{entries[other].video_id} ({entries[other].split}) and {entry.video_id} ({entry.split}) are the"
                " same footage."
            )


def verify(dataset: PathLike = DEFAULT_FOLDER, progress: Progress = silent) -> Verification:
    """Checks hashes, pairing, boxes, IDs, and that no footage is in two splits."""
    source = Dataset(dataset)
    manifest = source.manifest
    advance = stepper(progress, "Checking files", len(files := manifest.stored_files()))

    def check(file: StoredFile) -> str | None:
        advance(1)
        return _file_problem(source, file)

    damaged = {file.path: problem for file, problem in zip(files, parallel.each(check, files)) if problem}
    problems = list(damaged.values())
    whole = [
        entry for entry in manifest.videos if damaged.keys().isdisjoint(file.path for file in entry.files.values())
    ]
    for split in manifest.splits:
        if split in manifest.labels and manifest.labels[split].path in damaged:
            continue
        labels = {} if split in manifest.hidden_splits else dict(source.labels(split).by_video())
        for entry in (entry for entry in whole if entry.split == split):
            problems += _row_problems(source, entry, labels.get(entry.video_id, Boxes.empty()))
    problems += _leaks(source, whole)
    return Verification(not problems, len(files), sum(len(entry.frames) for entry in manifest.videos), problems)
