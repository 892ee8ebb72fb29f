"""Datasets for `torch.utils.data.DataLoader`: one config or the paper's Mix, and paired frames for restoration."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.images import RowGroup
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
        # The row group last read of each config, since frames are often asked for in order.
        self._held: dict[str, tuple[str, RowGroup]] = {}

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Any:
        return self._transform(self.item(index)) if self._transform else self.item(index)

    @abstractmethod
    def item(self, index: int) -> Item:
        """Before the transform."""

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def place(self, index: int) -> tuple[VideoEntry, int]:
        index = range(len(self))[index]
        number = bisect_right(self._starts, index) - 1
        return self._videos[number], self._videos[number].start + index - self._starts[number]

    def image(self, entry: VideoEntry, frame: int, config: str) -> torch.Tensor:
        """`[RGB, row, column]` bytes."""
        video, group = self._held.get(config, ("", None))
        if group is None or video != entry.video_id or frame not in group.frames:
            group = next(self.source.row_groups(entry, config, range(frame, frame + 1)))
            self._held[config] = entry.video_id, group
        rgb = EncodedFrame(group.image(frame).data).rgb
        return torch.from_numpy(rgb if rgb.flags.writeable else rgb.copy()).permute(2, 0, 1)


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
        self._labels = {
            name: dict(self.source.in_config(labels[~labels.outside], name).by_video()) for name in self._configs
        }

    def item(self, index: int) -> Item:
        (entry, frame), config = self.place(index), self._configs[(index + self.epoch) % len(self._configs)]
        boxes = self._labels[config].get(entry.video_id, Boxes.empty()).between(range(frame, frame + 1))
        return {
            "image": self.image(entry, frame, config),
            "boxes": torch.tensor(boxes.bbox, dtype=torch.float32),
            "quads": torch.tensor(boxes.outlines, dtype=torch.float32),
            "instance_ids": torch.tensor(boxes.instance_id),
            "ignore": torch.tensor(boxes.ignore),
            "texts": boxes.text.tolist(),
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
            self._labels = dict(labels[labels.scored].by_video())

    def _corner(self, index: int, crop: int) -> list[int]:
        """The crop's left and top in the pixels of `input`. It holds the whole box, or lies within a larger one."""
        (entry, frame), random = self.place(index), np.random.default_rng([self.epoch, index % len(self)])
        boxes = self._labels.get(entry.video_id, Boxes.empty()).between(range(frame, frame + 1)).bbox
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
