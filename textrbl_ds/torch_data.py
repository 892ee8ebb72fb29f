"""Datasets for `torch.utils.data.DataLoader`: one config or the paper's Mix, and paired frames for restoration."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import DEFAULT_FOLDER, Dataset
from textrbl_ds.errors import InputError
from textrbl_ds.files import PathLike
from textrbl_ds.frames import EncodedFrame
from textrbl_ds.manifest import VideoEntry
from textrbl_ds.stored import RowGroup

try:
    import torch
except ImportError:
    raise InputError("These datasets need PyTorch. Install it with: pip install torch") from None

Item = dict[str, Any]


class _Frames(torch.utils.data.Dataset[Item]):
    def __init__(self, split: str, dataset: PathLike) -> None:
        self.source = Dataset(dataset)
        self._videos = self.source.videos(split)
        self._starts = [0, *accumulate(len(video.frames) for video in self._videos)]
        # The row group last read of each config, since frames are often asked for in order.
        self._held: dict[str, tuple[str, RowGroup]] = {}

    def __len__(self) -> int:
        return self._starts[-1]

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
    """One labelled frame an item; `boxes` are x, y, width, height.

    With `config="mix"` the configs take turns, so it is as long as each of them; `set_epoch` moves the turns on.
    """

    def __init__(self, config: str = "raw", split: str = "train", dataset: PathLike = DEFAULT_FOLDER) -> None:
        super().__init__(split, dataset)
        self._configs = self.source.parameters.configs if config == "mix" else (self.source.config(config),)
        labels = self.source.labels(split)
        self._labels = {
            name: dict(self.source.in_config(labels[~labels.outside], name).by_video()) for name in self._configs
        }
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __getitem__(self, index: int) -> Item:
        (entry, frame), config = self.place(index), self._configs[(index + self._epoch) % len(self._configs)]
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
    """`input` from a degraded config and `target` from Raw, cropped to exactly the scale times the input."""

    def __init__(self, config: str = "blur", split: str = "train", dataset: PathLike = DEFAULT_FOLDER) -> None:
        super().__init__(split, dataset)
        self._config = self.source.config(config)

    def __getitem__(self, index: int) -> Item:
        (entry, frame), scale = self.place(index), self.source.parameters.scale_of(self._config)
        degraded = self.image(entry, frame, self._config)
        target = self.image(entry, frame, "raw")[:, : degraded.shape[1] * scale, : degraded.shape[2] * scale]
        return {"input": degraded, "target": target, "video_id": entry.video_id, "frame": frame}


def collate(items: Sequence[Item]) -> dict[str, list[Any]]:
    """A `collate_fn` that gives one list a field, since frames differ in size and in their number of boxes."""
    return {name: [item[name] for item in items] for name in items[0]}
