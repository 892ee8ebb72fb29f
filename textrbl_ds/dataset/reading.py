"""`Dataset`: a built dataset's manifest, labels and frames, in a folder or on the Hugging Face Hub."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Ints
from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import hub
from textrbl_ds.dataset.configs import Config
from textrbl_ds.dataset.images import StoredImage, stored_images
from textrbl_ds.dataset.label_files import StoredLabels, read_stored_boxes, read_stored_labels
from textrbl_ds.dataset.manifest import MANIFEST, MANUAL_SUBSET, SPLITS, VideoEntry, read_manifest
from textrbl_ds.defaults import DEFAULT_FOLDER
from textrbl_ds.errors import InputError, did_you_mean, one_of
from textrbl_ds.formats import read_boxes
from textrbl_ds.video.frames import EncodedFrame, Frame


def in_config(boxes: Boxes, scale: int, sizes: Ints) -> Boxes:
    """Raw labels in a config's pixels. `sizes` is that config's frame size for each of `boxes.videos`."""
    if scale > 1:
        quad = boxes.quad / scale if boxes.has_quad.any() else boxes.quad
        boxes = replace(boxes, bbox=geometry.clip(boxes.bbox / scale, sizes[boxes.video]), quad=quad)
    # Cropping can leave nothing of a box, and nothing can hit that.
    empty = geometry.area(boxes.bbox) == 0
    return replace(boxes, ignore=boxes.ignore | empty) if empty.any() else boxes


class Dataset:
    """`location` is a folder, or a Hub id whose files are downloaded as they are needed."""

    def __init__(self, location: PathLike = DEFAULT_FOLDER) -> None:
        self.location = str(location)
        self.folder = Path(location)
        self.on_hub = hub.is_repository(self.location) and not self.folder.parent.is_dir()
        if not self.on_hub and not (self.folder / MANIFEST).is_file():
            raise InputError(
                f"{self.folder / MANIFEST}: there is no dataset here. Name one with --dataset, or make one with"
                " `textrbl build CLIPS` or `textrbl demo`."
            )
        self.manifest = read_manifest(self.file(MANIFEST))
        self.configs = {config.name: config for config in self.manifest.configs}
        self.entries = {entry.video_id: entry for entry in self.manifest.videos}

    def file(self, name: str) -> Path:
        """The local path of one of the dataset's files, downloaded if need be."""
        if not self.on_hub:
            if not (self.folder / name).is_file():
                raise InputError(f"{self.folder / name}: the manifest lists this file but it is missing. Build again.")
            return self.folder / name
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.location, name, repo_type="dataset"))
        except OSError as error:
            cause = hub.cause_of(error)
            raise InputError(f"{self.location}: no such folder, and the Hub did not give {name} ({cause}).") from None

    def config(self, name: str) -> Config:
        """The config of this name; an `InputError` lists the others."""
        return self.configs[one_of("config", name, self.configs)]

    def videos(self, split: str) -> list[VideoEntry]:
        """Those of a split; an `InputError` if it has none."""
        if not (videos := self.manifest.in_split(one_of("split", split, SPLITS))):
            others = " or ".join(self.manifest.splits)
            raise InputError(f"{self.location}: its {split} split has no video. Use --split {others}.")
        return videos

    def video(self, video_id: str) -> VideoEntry:
        """The manifest's entry for one video."""
        if video_id not in self.entries:
            raise InputError(f"{self.location}: it has no video {video_id!r}.{did_you_mean(video_id, self.entries)}")
        return self.entries[video_id]

    def _label_file(self, split: str) -> Path:
        self.videos(split)
        if split in self.manifest.hidden_splits:
            raise InputError(f"{self.location}: the labels of its {split} split are hidden. Submit to its leaderboard.")
        return self.file(self.manifest.labels[split].path)

    def labels(self, split: str, quads: bool = True) -> Boxes:
        """A split's labels in Raw pixels. Without their quads they load in a third of the time."""
        return read_stored_boxes(self._label_file(split), self.manifest.format_version, quads)

    def labels_with_smear(self, split: str, quads: bool = True) -> StoredLabels:
        """`labels`, and each box's smear in every config that has one."""
        return read_stored_labels(self._label_file(split), self.manifest.format_version, quads)

    def manual(self) -> Boxes | None:
        """The manual subset that `build --manual` stored, if any."""
        stored = self.manifest.labels.get(MANUAL_SUBSET)
        return None if stored is None else read_boxes(self.file(stored.path))

    def in_config(self, boxes: Boxes, config: str) -> Boxes:
        """Raw `boxes` of this dataset's videos, in the pixels of `config`."""
        chosen = self.config(config)
        sizes = [chosen.size_of(self.entries[name].size) if name in self.entries else (0, 0) for name in boxes.videos]
        return in_config(boxes, chosen.scale, np.array(sizes, dtype=np.int64).reshape(-1, 2))

    def rows_file(self, entry: VideoEntry, config: str) -> Path:
        """The Parquet file that has a video's rows in one config."""
        return self.file(entry.files[self.config(config).name].path)

    def images(self, entry: VideoEntry, config: str, frames: range | None = None) -> Iterator[StoredImage]:
        """The stored JPEG or PNG of each of `frames`, by default all."""
        return stored_images(self.rows_file(entry, config), entry.start, frames or entry.frames)

    def frames(self, entry: VideoEntry, config: str, frames: range | None = None) -> Iterator[Frame]:
        """`images`, each decoded when its pixels are asked for."""
        for index, timestamp, image in self.images(entry, config, frames):
            yield EncodedFrame(image, index, timestamp)
