"""Datasets for `torch.utils.data.DataLoader`: one config or the paper's Mix, and paired frames for restoration."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from textrbl_ds._util.arrays import Array, Ints
from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.image_index import ImageIndex
from textrbl_ds.dataset.manifest import VideoEntry
from textrbl_ds.defaults import DEFAULT_FOLDER, RAW
from textrbl_ds.errors import InputError
from textrbl_ds.video.frames import EncodedFrame

try:
    import torch
except ImportError:
    raise InputError("These datasets need PyTorch. Install it with: pip install torch") from None

Item = dict[str, Any]
Transform = Callable[[Item], Any]


class _Frames(torch.utils.data.Dataset[Any], ABC):
    def __init__(self, split: str, dataset: PathLike, transform: Transform | None) -> None:
        self.source, self._transform, self.epoch = Dataset(dataset), transform, 0
        self._videos = self.source.videos(split)
        self._starts = [0, *accumulate(len(video.frames) for video in self._videos)]
        self._indexes: dict[tuple[str, str], ImageIndex] = {}  # by video and config

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Any:
        return self._transform(self.item(index)) if self._transform else self.item(index)

    @abstractmethod
    def item(self, index: int) -> Item:
        """Before the transform."""

    def set_epoch(self, epoch: int) -> None:
        """Call it before each epoch, so that the configs' turns and the crops differ from the last one's."""
        self.epoch = epoch

    def place(self, index: int) -> tuple[VideoEntry, int]:
        """An item's video and frame number."""
        index = range(len(self))[index]
        number = bisect_right(self._starts, index) - 1
        return self._videos[number], self._videos[number].start + index - self._starts[number]

    def image(self, entry: VideoEntry, frame: int, config: str) -> torch.Tensor:
        """`[RGB, row, column]` bytes."""
        if (key := (entry.video_id, config)) not in self._indexes:
            self._indexes[key] = ImageIndex(self.source.rows_file(entry, config), entry.start)
        rgb = EncodedFrame(self._indexes[key].image(frame)).rgb
        return torch.from_numpy((rgb if rgb.flags.writeable else rgb.copy()).transpose(2, 0, 1))

    def _by_item(self, boxes: Boxes) -> tuple[Boxes, Ints]:
        """A split's boxes in the items' order, and the row at which each item's begin; one more entry ends the last."""
        frame_zero = {video.video_id: first - video.start for video, first in zip(self._videos, self._starts)}
        items = boxes.video_numbers(frame_zero) + boxes.frame
        order = np.argsort(items, kind="stable")
        return boxes[order], np.searchsorted(items[order], np.arange(len(self) + 1))

    def _rows(self, first_rows: Ints, index: int) -> slice:
        index = range(len(self))[index]
        return slice(first_rows[index], first_rows[index + 1])


def _tensor_columns(boxes: Boxes) -> dict[str, Array]:
    return {
        "boxes": boxes.bbox.astype(np.float32),
        "quads": boxes.outlines.astype(np.float32),
        "instance_ids": boxes.instance_id,
        "ignore": boxes.ignore,
    }


class TextFrames(_Frames):
    """One labelled frame an item: `image`, `boxes` (x, y, width, height), `quads`, `instance_ids`, `ignore`, `texts`.

    Args:
        config: With `mix` the configs take turns, so it is as long as each of them; `set_epoch` moves the turns on.
        split: Of the dataset.
        dataset: A folder, or a Hub id.
        transform: Takes each item, with its boxes, and returns what to give in its place.
    """

    def __init__(
        self,
        config: str = RAW,
        split: str = "train",
        dataset: PathLike = DEFAULT_FOLDER,
        transform: Transform | None = None,
    ) -> None:
        super().__init__(split, dataset, transform)
        self._configs = self.source.manifest.config_names if config == "mix" else (self.source.config(config).name,)
        labels = self.source.labels(split)
        labels, self._first_rows = self._by_item(labels[~labels.outside])
        self._texts = labels.text
        self._columns = {name: _tensor_columns(self.source.in_config(labels, name)) for name in self._configs}

    def item(self, index: int) -> Item:
        (entry, frame), config = self.place(index), self._configs[(index + self.epoch) % len(self._configs)]
        rows = self._rows(self._first_rows, index)
        return {
            "image": self.image(entry, frame, config),
            **{name: torch.from_numpy(column[rows].copy()) for name, column in self._columns[config].items()},
            "texts": self._texts[rows].tolist(),
            "video_id": entry.video_id,
            "frame": frame,
            "config": config,
        }


class PairedFrames(_Frames):
    """`input` from a degraded config and `target` from Raw, which is exactly the scale times as large.

    Args:
        config: That of `input`. `split`, `dataset` and `transform` are as for `TextFrames`.
        crop: Give squares of this side in Raw pixels, in place of whole frames, with their `window` there (x, y, width,
            height). Each is around one of its frame's scored boxes, if it has any; `set_epoch` draws them anew.
    """

    def __init__(
        self,
        config: str = "blur",
        split: str = "train",
        dataset: PathLike = DEFAULT_FOLDER,
        transform: Transform | None = None,
        crop: int | None = None,
    ) -> None:
        super().__init__(split, dataset, transform)
        self._config, self._crop = self.source.config(config), crop
        if crop is not None:
            most = min(min(video.size) for video in self._videos)
            if not 0 < crop <= most or crop % self._config.scale:
                raise InputError(f"crop is {crop}; it must be a multiple of {self._config.scale}, and at most {most}.")
            labels = self.source.labels(split, quads=False)
            self._scored, self._first_rows = self._by_item(labels[labels.scored])

    def _corner(self, index: int, crop: int) -> list[int]:
        """The crop's left and top in the pixels of `input`. It holds the whole box, or lies within a larger one."""
        entry, random = self.place(index)[0], np.random.default_rng([self.epoch, index % len(self)])
        boxes = self._scored.bbox[self._rows(self._first_rows, index)]
        box = random.choice(boxes) if len(boxes) else np.array([0, 0, *entry.size])
        corner = (box[:2] + random.random(2) * (box[2:] - crop)) / self._config.scale
        furthest = np.array(self._config.size_of(entry.size)) - crop // self._config.scale
        placed: list[int] = np.clip(corner.round(), 0, furthest).astype(int).tolist()
        return placed

    def item(self, index: int) -> Item:
        (entry, frame), scale = self.place(index), self._config.scale
        left, top = self._corner(index, self._crop) if self._crop else (0, 0)
        width, height = (self._crop // scale,) * 2 if self._crop else self._config.size_of(entry.size)
        degraded = self.image(entry, frame, self._config.name)[:, top : top + height, left : left + width]
        target = self.image(entry, frame, RAW)[
            :, top * scale : (top + height) * scale, left * scale : (left + width) * scale
        ]
        window = {"window": [scale * value for value in (left, top, width, height)]} if self._crop else {}
        return {"input": degraded, "target": target, "video_id": entry.video_id, "frame": frame, **window}


def collate(items: Sequence[Item]) -> dict[str, list[Any]]:
    """A `collate_fn` that gives one list a field, since frames differ in size and in their number of boxes."""
    return {name: [item[name] for item in items] for name in items[0]}
