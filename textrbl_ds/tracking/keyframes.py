"""The rules for one video's keyframes: their IDs, and the spans of frames that each one answers for."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import groups
from textrbl_ds.boxes import NO_ID, Boxes

SAME_BOX = 0.3  # the IoU above which a box without an ID is an earlier one that was moved


@dataclass(frozen=True)
class Span:
    """The frames after one keyframe, up to the instance's next record or the end of the clip."""

    first: int  # the keyframe's row
    frames: range
    last: int | None  # the row of the keyframe that follows at once, if one does


def with_ids(keyframes: Boxes, earlier: Boxes | None = None) -> Boxes:
    """Given IDs are kept. Other boxes take the ID of the `earlier` box they overlap, or the next in reading order."""
    missing = keyframes.instance_id == NO_ID
    if not missing.any():
        return keyframes
    keyframes.refuse(
        missing & keyframes.outside, "it is marked outside but has no instance_id. Say which instance left."
    )
    keyframes.refuse(
        missing & (np.ptp(keyframes.frame) > 0),
        "it has no instance_id. Keyframes on several frames need IDs, to say which boxes are the same text.",
    )
    ids = keyframes.instance_id.copy()
    taken = set(ids.tolist())
    if earlier is not None and len(earlier := earlier[earlier.frame == keyframes.frame[0]]):
        overlap = geometry.iou(keyframes.bbox[:, None], earlier.bbox[None])
        pairs = np.argwhere(overlap > SAME_BOX)
        for row, old in pairs[np.argsort(-overlap[tuple(pairs.T)], kind="stable")].tolist():
            if ids[row] == NO_ID and (key := int(earlier.instance_id[old])) not in taken:
                ids[row] = key
                taken.add(key)
        if (ids[missing] != NO_ID).any():
            taken.update(earlier.instance_id.tolist())
    free = (key for key in count(1) if key not in taken)
    for row in geometry.reading_order(keyframes.bbox):
        if ids[row] == NO_ID:
            ids[row] = next(free)
    return replace(keyframes, instance_id=ids)


def with_transcripts(keyframes: Boxes) -> Boxes:
    """A keyframe without `text` takes its instance's latest, or else its first. `keyframes` are sorted by frame."""
    texts = keyframes.text.copy()
    for _, rows in groups(keyframes.instance_id):
        shown = rows[~keyframes.outside[rows]].tolist()
        known = next((texts[row] for row in shown if texts[row] is not None), None)
        for row in shown:
            texts[row] = known = known if texts[row] is None else texts[row]
    return replace(keyframes, text=texts)


def spans_of(keyframes: Boxes, stop: int) -> list[Span]:
    """What is to be tracked. `keyframes` are sorted by frame and have IDs; `stop` is the frame after the last."""
    spans = []
    for _, rows in groups(keyframes.instance_id):
        at, shown = keyframes.frame[rows], ~keyframes.outside[rows]
        until, to_a_keyframe = np.append(at[1:], stop), np.append(shown[1:], False)
        # A keyframe beyond the clip's end is still tracked back from.
        until = np.where(to_a_keyframe, until, np.minimum(until, stop))
        for n in np.flatnonzero(shown & (at < stop) & (until > at + 1)).tolist():
            last = int(rows[n + 1]) if to_a_keyframe[n] else None
            spans.append(Span(int(rows[n]), range(int(at[n]) + 1, int(until[n])), last))
    return spans
