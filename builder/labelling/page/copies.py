"""Editing a label file that is complete, or in another format.

"Edit a copy" only keeps the file in `originals/`, so `build` goes on reading the file itself. The first edit replaces
it with keyframes that give the same boxes.
"""

from dataclasses import replace

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import dense, groups
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.keys import pack
from textrbl_ds.builder.sources.clip_labels import ClipLabels
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.keyframe_files import kept_copy

MIN_IN_VIEW = 0.25  # of a keyframe's box, as `build` demands


def is_locked(clip: Clip, editable: bool) -> bool:
    """Whether saving keyframes would replace a label file of which `originals/` has no copy."""
    return not editable and kept_copy(clip.label_file) is None


def _next_id(boxes: Boxes) -> int:
    numbered = boxes.instance_id[~np.isin(boxes.instance_id, list(boxes.id_names))]
    return int(numbered.max(initial=0)) + 1


def _outside(like: Boxes, frames: list[int], ids: list[int]) -> Boxes:
    return Boxes.of(
        like.videos, np.array(frames, np.int64), instance_id=np.array(ids, np.int64), outside=np.ones(len(ids), bool)
    )


def _fit_to_be_keyframes(boxes: Boxes, size: geometry.Size) -> Boxes:
    """Each with an ID, mostly inside the frame, and inheriting no transcript. Less than a pixel cannot be one."""
    unnamed = boxes.instance_id == NO_ID
    ids = np.where(unnamed, _next_id(boxes) - 1 + np.cumsum(unnamed), boxes.instance_id)
    inside = geometry.clip(boxes.bbox, size)
    bbox = np.where((geometry.area(inside) < MIN_IN_VIEW * geometry.area(boxes.bbox))[:, None], inside, boxes.bbox)
    texts, has_text = boxes.text.copy(), np.not_equal(boxes.text, np.array(None))
    for _, rows in groups(ids):
        if has_text[rows].any():
            texts[rows[~has_text[rows] & ~boxes.outside[rows]]] = ""
    fit = replace(boxes, instance_id=ids, bbox=bbox, text=texts, keyframe=np.ones(len(boxes), bool))
    return fit[fit.outside | (bbox[:, 2:].min(1) >= 1)]


def as_keyframes(labels: ClipLabels, size: geometry.Size) -> Boxes:
    """Keyframes from which `build` makes `labels` again, up to their last frame.

    Of complete labels every box becomes one, and each track gets an `outside` record where it stops.
    """
    if not labels.complete:
        return labels.boxes
    boxes = _fit_to_be_keyframes(labels.boxes.between(labels.frames), size)
    keys = pack(dense(boxes.instance_id), boxes.frame)
    stops = boxes[~boxes.outside & ~np.isin(keys + 1, keys) & (boxes.frame < labels.frames[-1])]
    parts = [boxes, _outside(boxes, (stops.frame + 1).tolist(), stops.instance_id.tolist())]
    if len(boxes) and boxes.frame.min() > labels.frames.start:
        # A clip starts at its first record, and its opening frames were seen to have no text.
        parts.append(_outside(boxes, [labels.frames.start], [_next_id(boxes)]))
    return Boxes.concat(parts).sorted()
