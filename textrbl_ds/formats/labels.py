"""`Labels`: a label file's boxes, and what else the file says about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from textrbl_ds.boxes import Boxes
from textrbl_ds.geometry import Size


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
    # The file's own image numbers (COCO), as video and frame.
    image_ids: Mapping[int, tuple[str, int]] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        """Whether the boxes are to be taken as they are, and not tracked."""
        return self.whole_tracks or not self.boxes.keyframe.all()

    def visible_by_video(self) -> list[tuple[str, Boxes]]:
        """Each video's boxes, by frame and ID, without the records that only say `outside`."""
        self.boxes.refuse(self.boxes.frame < 0, "this format needs video_id and frame, not image_id.")
        found = dict(self.boxes[~self.boxes.outside].sorted().by_video())
        return [(video, found.get(video, Boxes.empty())) for video in sorted({*found, *self.frames})]

    @classmethod
    def merge(cls, parts: Sequence["Labels"]) -> "Labels":
        return cls(
            Boxes.concat([part.boxes for part in parts]),
            bool(parts) and all(part.whole_tracks for part in parts),
            {video: frames for part in parts for video, frames in part.frames.items()},
            {video: size for part in parts for video, size in part.sizes.items()},
            None,
            {key: place for part in parts for key, place in part.image_ids.items()},
        )
