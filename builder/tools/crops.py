"""`export --format crops`: each scored box as an upright picture, the same boxes in every config."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import groups
from textrbl_ds._util.files import safe_stem
from textrbl_ds._util.progress import Progress, stepper
from textrbl_ds.boxes import NO_ID
from textrbl_ds.boxes.fields import MODEL, PERSON
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.label_files import StoredLabels

INDEX = "labels.jsonl"
HEIGHTS = (4, 1024)  # what --height may be


def _paired(dataset: Dataset, labels: StoredLabels, configs: Sequence[str]) -> StoredLabels:
    """The boxes that are scored in every config, by frame."""
    scored = np.all([dataset.in_config(labels.boxes, config).scored for config in configs], axis=0)
    rows = np.flatnonzero(scored)[np.argsort(labels.boxes.frame[scored], kind="stable")]
    return StoredLabels(
        labels.boxes[rows], {name: labels.smears[name][rows] for name in configs if name in labels.smears}
    )


def _names(video: str, labels: StoredLabels) -> list[str]:
    """Each crop's path in a config's folder: its video, its frame, and its place in that frame."""
    frames = labels.boxes.frame
    places = np.arange(len(frames)) - np.searchsorted(frames, frames)
    return [f"{safe_stem(video)}/{frame:06}_{place:03}.png" for frame, place in zip(frames.tolist(), places.tolist())]


def _index_rows(dataset: Dataset, video: str, labels: StoredLabels, configs: Sequence[str]) -> list[dict[str, Any]]:
    boxes, smears = labels.boxes, {config: smear.tolist() for config, smear in labels.smears.items()}
    columns = (column.tolist() for column in (boxes.text, boxes.frame, boxes.instance_id, boxes.model_made))
    return [
        {
            "text": text,
            "images": {config: f"{config}/{name}" for config in configs},
            "split": dataset.video(video).split,
            "video_id": video,
            "frame": frame,
            "instance_id": None if key == NO_ID else boxes.id_names.get(key, key),
            "origin": MODEL if model_made else PERSON,
            "smear": {config: smear[row] for config, smear in smears.items()},
        }
        for row, (name, text, frame, key, model_made) in enumerate(zip(_names(video, labels), *columns))
    ]


def _write_pictures(
    folder: Path, dataset: Dataset, video: str, labels: StoredLabels, config: str, height: int | None
) -> None:
    import cv2

    from textrbl_ds.spotting.crops import rectified

    names, rows_of = _names(video, labels), dict(groups(labels.boxes.frame))
    quads = labels.boxes.outlines / dataset.config(config).scale
    (folder / config / safe_stem(video)).mkdir(parents=True)
    for frame in dataset.frames(dataset.video(video), config, range(min(rows_of), max(rows_of) + 1)):
        for row in rows_of.get(frame.index, ()):
            crop = cv2.cvtColor(rectified(frame.rgb, quads[row], height), cv2.COLOR_RGB2BGR)
            (folder / config / names[row]).write_bytes(cv2.imencode(".png", crop)[1].tobytes())


def write_crops(
    folder: Path,
    dataset: Dataset,
    splits: Sequence[str],
    configs: Sequence[str],
    height: int | None,
    images: bool,
    progress: Progress,
) -> int:
    """Write `CONFIG/VIDEO/*.png`, `INDEX`, and for each config and split a list of `path<TAB>transcript` lines.

    `height` is that of every crop; with None each keeps its size in its config. Returns the number of boxes.
    """
    stored = (pair for split in splits for pair in dataset.labels_with_smear(split).by_video())
    videos = {video: kept for video, labels in stored if len((kept := _paired(dataset, labels, configs)).boxes)}
    rows = [row for video, labels in videos.items() for row in _index_rows(dataset, video, labels, configs)]
    (folder / INDEX).write_bytes(msgspec.json.Encoder().encode_lines(rows))
    for split in splits:
        read = [(row["images"], " ".join(row["text"].split())) for row in rows if row["split"] == split and row["text"]]
        for config in configs:
            lines = "".join(f"{paths[config]}\t{text}\n" for paths, text in read if text)
            (folder / f"{config}-{split}.txt").write_bytes(lines.encode())
    advance = stepper(progress, "Writing crops", len(rows) * len(configs) * images)

    def write(job: tuple[str, str]) -> None:
        video, config = job
        _write_pictures(folder, dataset, video, videos[video], config, height)
        advance(len(videos[video].boxes))

    parallel.each(write, [(video, config) for video in videos for config in configs if images])
    return len(rows)
