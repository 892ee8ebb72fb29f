"""`verify`: whether a dataset folder is what its manifest says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from textrbl_ds import geometry
from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import Array
from textrbl_ds._util.files import PathLike, file_sha256
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.builder.pipeline import footage
from textrbl_ds.builder.pipeline.output_folder import SIGNATURES
from textrbl_ds.builder.pipeline.rows import objects_of
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.images import images_in, parquet_file
from textrbl_ds.dataset.label_files import StoredLabels
from textrbl_ds.dataset.manifest import StoredFile, VideoEntry, image_ids
from textrbl_ds.defaults import DEFAULT_FOLDER, RAW
from textrbl_ds.errors import InputError
from textrbl_ds.video.frames import EncodedFrame


@dataclass(frozen=True)
class Verification:
    """How much `verify` checked, and a sentence for each problem."""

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


def _row_problems(dataset: Dataset, entry: VideoEntry, stored_labels: StoredLabels) -> Iterator[str]:
    """Every config must show the same moments, at its size, with the split's labels."""
    shown = ~stored_labels.boxes.outside
    labels, moments = stored_labels.boxes[shown], set()
    if len(labels.between(entry.frames)) < len(labels):
        yield f"{entry.video_id} has labels outside its frames {entry.start} to {entry.end}."
        return
    yield from _label_problems(entry, labels)
    expected = {"frame": list(entry.frames), "image_id": image_ids(entry.video_id, np.array(entry.frames)).tolist()}
    for config, file in entry.files.items():
        with parquet_file(dataset.file(file.path)) as stored:
            rows = stored.read([*expected, "width", "height", "timestamp", "objects"], use_threads=False)
            first_image = next(images_in(stored, entry.start, entry.frames)).data
        size = dataset.configs[config].size_of(entry.size)
        for name, values in (expected | {"width": [size[0]] * len(rows), "height": [size[1]] * len(rows)}).items():
            if rows[name].to_pylist() != values:
                yield f"{file.path} has the wrong {name}."
        smear, version = stored_labels.smear(config)[shown], dataset.manifest.format_version
        objects = objects_of(dataset.in_config(labels, config), smear, entry.frames, version)
        if not rows["objects"].equals(pa.chunked_array([objects])):
            yield f"{file.path} has other boxes than labels/{entry.split}.parquet."
        if EncodedFrame(first_image).size != size:
            yield f"{file.path} has images of another size than its rows say."
        moments.add(tuple(rows["timestamp"].to_pylist()))
    if len(moments) > 1:
        yield f"The configs of {entry.video_id} have different timestamps."


def find_same_footage(dataset: Dataset, entries: Sequence[VideoEntry]) -> set[footage.Pair]:
    """From the signatures that the build kept, or else from the Raw images."""

    def signature(entry: VideoEntry) -> Array:
        kept = footage.read_signature(dataset.folder / SIGNATURES / footage.Stretch.of(entry).file_name)
        return footage.stored_signature(entry, dataset.rows_file(entry, RAW)) if kept is None else kept

    signatures = dict(zip(map(footage.Stretch.of, entries), parallel.each(signature, entries)))
    return footage.same_footage(signatures, signatures)


def verify(dataset: PathLike = DEFAULT_FOLDER, progress: Progress = silent) -> Verification:
    """Check a dataset's hashes, pairing, boxes and IDs, and that no footage is in two splits.

    Args:
        dataset: A folder, or a Hub id.
        progress: Told of the videos that are checked.

    Returns:
        Whether all is well, and one sentence for each problem.
    """
    source = Dataset(dataset)
    manifest, advance = source.manifest, stepper(progress, "Checking videos", len(source.entries))
    damaged = {name: problem for name, file in manifest.labels.items() if (problem := _file_problem(source, file))}
    readable = [split for split in manifest.open_splits if split not in damaged]
    labels = {name: own for split in readable for name, own in source.labels_with_smear(split).by_video()}
    whole: list[VideoEntry] = []

    def check(entry: VideoEntry) -> list[str]:
        if not (problems := [problem for file in entry.files.values() if (problem := _file_problem(source, file))]):
            whole.append(entry)
            if entry.split not in damaged:
                problems += _row_problems(source, entry, labels.get(entry.video_id, StoredLabels(Boxes.empty())))
        advance(1)
        return problems

    problems = [*damaged.values(), *chain.from_iterable(parallel.each(check, manifest.videos))]
    pairs = find_same_footage(source, whole) if len(manifest.splits) > 1 else ()
    problems += [footage.describe_leak(*pair) for pair in footage.leaks(manifest.videos, pairs)]
    frames = sum(len(entry.frames) for entry in manifest.videos)
    return Verification(not problems, len(manifest.stored_files()), frames, problems)
