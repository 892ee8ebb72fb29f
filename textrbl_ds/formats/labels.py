"""`Labels`: a label file's boxes, and what else the file says about them."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Floats, Ints
from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.names import Place, file_stem
from textrbl_ds.geometry import Size

PERCENT: Size = (100, 100)  # the size of a frame whose size the file does not give


def log_notes(notes: Iterable[str]) -> None:
    """For callers that have no list of notes to add to. The commands print them."""
    for note in notes:
        logging.getLogger(__name__).warning(note)


def frames_by_video(places: Iterable[Place]) -> dict[str, list[int]]:
    """`Labels.frames`, from each frame's place."""
    frames: dict[str, list[int]] = {}
    for video, frame in places:
        frames.setdefault(video, []).append(frame)
    return frames


def held_twice(first: str, second: str, video: str) -> InputError:
    """The error for two files, or two parts of one, that label the same picture or video."""
    if first == second:
        return InputError(f"{first}: two of its images would both be named {video!r}. Rename one.")
    return InputError(f"{first} and {second} both hold labels of {video!r}. Keep one.")


class ImageIds(NamedTuple):
    """A file's own image numbers, as COCO has them, with each one's video and frame."""

    ids: Ints
    videos: Sequence[str]
    frames: Ints

    @classmethod
    def concat(cls, parts: Sequence["ImageIds"]) -> "ImageIds":
        """Those of several files."""
        ids, videos, frames = zip(*parts)
        return cls(np.concatenate(ids), list(chain.from_iterable(videos)), np.concatenate(frames))


class Shown(NamedTuple):
    """One box, as far as formats that know only images can hold it."""

    quad: list[float]  # or whole numbers, where the format needs them
    text: str | None
    score: float
    ignore: bool


@dataclass(frozen=True)
class Labels:
    """What every format's reader gives, and every writer takes."""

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
    # The file gives some videos no size, so theirs is `PERCENT` until `sized` gives them one.
    percent: bool = False
    # How an export names its frames' files.
    image_ending: str = ".jpg"
    image_ids: ImageIds | None = None
    # What the reader passed over or assumed, for the user.
    notes: tuple[str, ...] = ()
    # Degrees about the top left corner, by video and record number. A box cannot be turned while it is in percent.
    turns: Mapping[tuple[str, int], float] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        """Whether the boxes are to be taken as they are, and not tracked."""
        return self.whole_tracks or not (self.sparse or self.boxes.keyframe.all())

    @property
    def unsized(self) -> list[str]:
        """The videos whose boxes are still in percent."""
        return [video for video, size in self.sizes.items() if size == PERCENT] if self.percent else []

    def sized(self, sizes: Mapping[str, Size]) -> "Labels":
        """With these frame sizes where the file gives none, and the boxes of those videos in pixels."""
        unsized = set(self.unsized)
        wanting = unsized | ({*self.boxes.videos, *self.frames} - self.sizes.keys())
        new = {video: size for video, size in sizes.items() if video in wanting}
        boxes = self.boxes
        if unsized & new.keys() and len(boxes):
            factors = np.array([new.get(video, PERCENT) if video in unsized else PERCENT for video in boxes.videos])
            boxes = boxes.scaled(*(factors / 100)[boxes.video].T)
            outlines = {"bbox": boxes.bbox.round(6), "quad": boxes.quad.round(6)}
            if turns := {key: degrees for key, degrees in self.turns.items() if key[0] in new}:
                keys = zip(map(boxes.videos.__getitem__, boxes.video.tolist()), boxes.record.tolist())
                outlines = shapes.turned(outlines, np.array([turns.get(key, 0) for key in keys]), about_corner=True)
            boxes = replace(boxes, bbox=outlines["bbox"], quad=outlines["quad"])
        turns = {key: degrees for key, degrees in self.turns.items() if key[0] not in new}
        return replace(self, boxes=boxes, sizes={**self.sizes, **new}, percent=bool(unsized - new.keys()), turns=turns)

    def visible_by_video(self) -> list[tuple[str, Boxes]]:
        """Each video's boxes, by frame and ID, without the records that only say `outside`."""
        self.boxes.refuse(self.boxes.frame < 0, "this format needs video_id and frame, not image_id.")
        found = dict(self.boxes[~self.boxes.outside].sorted().by_video())
        return [(video, found.get(video, Boxes.empty())) for video in sorted({*found, *self.frames})]

    def frames_of(self, video: str, boxes: Boxes) -> list[int]:
        """Those that have one of the video's `boxes`, or are known to have none."""
        return sorted({*self.frames.get(video, ()), *boxes.frame.tolist()})

    def images(self, whole_clockwise: bool = False) -> Iterator[tuple[str, int, list[Shown]]]:
        """Every frame that has boxes or is known to have none."""
        for video, boxes in self.visible_by_video():
            quads: Floats | Ints = shapes.whole_clockwise(boxes.outlines) if whole_clockwise else boxes.outlines
            columns = (column.tolist() for column in (quads, boxes.text, boxes.score, boxes.ignore))
            rows, counts = map(Shown, *columns), Counter(boxes.frame.tolist())
            for frame in self.frames_of(video, boxes):
                yield video, frame, list(islice(rows, counts[frame]))

    @cached_property
    def _stills(self) -> set[str]:
        moving = {self.boxes.videos[number] for number in set(self.boxes.video[self.boxes.frame > 0].tolist())}
        moving |= {video for video, frames in self.frames.items() if any(frames)}
        return {*self.boxes.videos, *self.frames} - moving

    def image_stem(self, video: str, frame: int, reserved: str = "") -> str:
        """For formats that know only images. `names.place_of` reads it back; `reserved` is as in `names.file_stem`."""
        stem = file_stem(video, reserved)
        return stem if video in self._stills else f"{stem}.frame{frame:06}"

    def image_file(self, video: str, frame: int) -> str:
        """Its path in an export."""
        return f"images/{self.image_stem(video, frame)}{self.image_ending}"

    @classmethod
    def merge(cls, parts: Sequence["Labels"], source: str) -> "Labels":
        """Those of the files of the folder or zip `source`. Only files of single frames may share a video."""
        if len(parts) == 1:
            return parts[0]
        owners: dict[tuple[str, int | None], Labels] = {}
        for part in parts:
            for video in part.boxes.videos:
                only = part.frames[video][0] if len(part.frames.get(video, ())) == 1 else None
                if (other := owners.setdefault((video, only), part)) is not part and video:
                    raise held_twice(other.boxes.source, part.boxes.source, video)
        rates = {part.fps for part in parts if len(part.boxes)}
        if len({rate and round(rate) for rate in rates}) > 1:
            raise InputError(f"{source}: its files count frames at different frame rates. Give them one by one.")
        boxes = replace(Boxes.concat([part.boxes for part in parts]), source=source)
        boxes.refuse_repeated_ids()
        frames: dict[str, list[int]] = {}
        for part in parts:
            for video, own in part.frames.items():
                frames.setdefault(video, []).extend(own)
        numberings = [part.image_ids for part in parts if part.image_ids]
        return cls(
            boxes,
            whole_tracks=all(part.whole_tracks for part in parts),
            frames=frames,
            sizes={video: size for part in parts for video, size in part.sizes.items()},
            fps=max(filter(None, rates), default=None),
            sparse=any(part.sparse for part in parts),
            percent=any(part.percent for part in parts),
            image_ids=ImageIds.concat(numberings) if numberings else None,
            notes=tuple(note for part in parts for note in part.notes),
            turns={key: degrees for part in parts for key, degrees in part.turns.items()},
        )
