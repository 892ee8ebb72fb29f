"""`Labels`: a label file's boxes, and what else the file says about them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from textrbl_ds._util.files import safe_stem
from textrbl_ds.boxes import Boxes
from textrbl_ds.geometry import Size


def place_of(image_stem: str) -> tuple[str, int]:
    """An image's video and frame: a photograph is frame 0 of its own."""
    match = re.fullmatch(r"(.+)\.frame([0-9]{6,8})", image_stem)
    return (match[1], int(match[2])) if match else (image_stem, 0)


class Shown(NamedTuple):
    """One box, as far as formats that know only images can hold it."""

    quad: list[float]
    text: str | None
    score: float
    ignore: bool


@dataclass(frozen=True)
class Labels:
    boxes: Boxes
    # The format states whole tracks, so a frame without a box has no text.
    whole_tracks: bool = False
    # The frames that the file says were looked at, with or without boxes, by video.
    frames: Mapping[str, Sequence[int]] = field(default_factory=dict)
    # The picture size that the coordinates refer to, by video.
    sizes: Mapping[str, Size] = field(default_factory=dict)
    # The frame rate that the frame numbers refer to, where that need not be the video's own.
    fps: float | None = None
    # The format states whole tracks, but only on every so-many frames.
    sparse: bool = False
    # The file gives no size, so its coordinates are percentages until they meet their video.
    percent: bool = False
    # How an export names its frames' files.
    image_ending: str = ".jpg"
    # The file's own image numbers (COCO), as video and frame.
    image_ids: Mapping[int, tuple[str, int]] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        """Whether the boxes are to be taken as they are, and not tracked."""
        return self.whole_tracks or not (self.sparse or self.boxes.keyframe.all())

    def visible_by_video(self) -> list[tuple[str, Boxes]]:
        """Each video's boxes, by frame and ID, without the records that only say `outside`."""
        self.boxes.refuse(self.boxes.frame < 0, "this format needs video_id and frame, not image_id.")
        found = dict(self.boxes[~self.boxes.outside].sorted().by_video())
        return [(video, found.get(video, Boxes.empty())) for video in sorted({*found, *self.frames})]

    def frames_of(self, video: str, boxes: Boxes) -> list[int]:
        return sorted({*self.frames.get(video, ()), *boxes.frame.tolist()})

    def images(self) -> Iterator[tuple[str, int, list[Shown]]]:
        """Every frame that has boxes or is known to have none."""
        for video, boxes in self.visible_by_video():
            columns = (column.tolist() for column in (boxes.outlines, boxes.text, boxes.score, boxes.ignore))
            rows, counts = map(Shown, *columns), Counter(boxes.frame.tolist())
            for frame in self.frames_of(video, boxes):
                yield video, frame, list(islice(rows, counts[frame]))

    @cached_property
    def _stills(self) -> set[str]:
        moving = {self.boxes.videos[number] for number in set(self.boxes.video[self.boxes.frame > 0].tolist())}
        moving |= {video for video, frames in self.frames.items() if any(frames)}
        return {*self.boxes.videos, *self.frames} - moving

    def image_stem(self, video: str, frame: int) -> str:
        """For formats that know only images. `place_of` reads it back."""
        return safe_stem(video) if video in self._stills else f"{safe_stem(video)}.frame{frame:06}"

    def image_file(self, video: str, frame: int) -> str:
        return f"images/{self.image_stem(video, frame)}{self.image_ending}"

    @classmethod
    def merge(cls, parts: Sequence["Labels"]) -> "Labels":
        frames: dict[str, list[int]] = {}
        for part in parts:
            for video, own in part.frames.items():
                frames.setdefault(video, []).extend(own)
        return cls(
            Boxes.concat([part.boxes for part in parts]),
            whole_tracks=all(part.whole_tracks for part in parts),
            frames=frames,
            sizes={video: size for part in parts for video, size in part.sizes.items()},
            percent=any(part.percent for part in parts),
            image_ids={key: place for part in parts for key, place in part.image_ids.items()},
        )
