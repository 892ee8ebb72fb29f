"""The model's instances that a person has reviewed, kept so that none that they deleted is proposed again."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats, Ints, find, groups
from textrbl_ds._util.files import read_state, write_atomically
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.video.base import Video

FOLDER = ".textrbl-reviewed"
SAME_BOX = 0.5  # IoU


def _file(clip: Clip) -> Path:
    return clip.path.parent / FOLDER / f"{clip.video_id}.json"


def read_reviewed(clip: Clip) -> list[dict[str, Any]]:
    """Their keyframes as they were before the review. A clip whose label file was deleted starts afresh."""
    return read_state(_file(clip), list[dict[str, Any]], list[dict[str, Any]]()) if clip.label_files else []


def write_reviewed(clip: Clip, records: list[dict[str, Any]]) -> None:
    """In place of those that were kept. Without any there is no file."""
    if records:
        write_atomically(_file(clip), msgspec.json.encode(records))
    else:
        _file(clip).unlink(missing_ok=True)


def deleted_keyframes(clip: Clip, keyframes: Boxes) -> Boxes:
    """The records of the reviewed instances of which no box is among the clip's `keyframes` any more."""
    reviewed = Boxes.from_records(read_reviewed(clip), str(_file(clip)), clip.video_id)
    near = keyframes[np.isin(keyframes.frame, reviewed.frame) & ~keyframes.outside]
    present = set(zip(near.frame.tolist(), map(tuple, near.bbox.tolist())))
    is_kept = [place in present for place in zip(reviewed.frame.tolist(), map(tuple, reviewed.bbox.tolist()))]
    return reviewed[~np.isin(reviewed.instance_id, reviewed.instance_id[np.array(is_kept, bool)])]


class DeletedText:
    """Where the instances of `deleted_keyframes` are, on the frames before `stop`."""

    def __init__(self, video: Video, keyframes: Boxes, stop: int) -> None:
        keyframes, self._size = keyframes.between(range(stop)), video.size
        boxes = ClipTracker(video, keyframes, stop=stop).run() if len(keyframes) else keyframes
        seen = boxes[~boxes.outside & ~boxes.lost]
        self._instances = [seen[rows] for _, rows in groups(seen.instance_id)]

    def has(self, frames: Ints, quads: Floats) -> bool:
        """Whether these quads, on ascending frames, are one deleted instance for half of their frames or of its."""
        boxes = geometry.clip(geometry.bounds(quads), self._size)
        for instance in self._instances:
            rows = find(frames, instance.frame)
            is_same = (rows >= 0) & (geometry.iou(boxes[rows], instance.bbox) > SAME_BOX)
            if 2 * np.count_nonzero(is_same) >= min(len(frames), len(instance)):
                return True
        return False
