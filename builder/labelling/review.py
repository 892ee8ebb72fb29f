"""Where tracked labels are most likely wrong, and a contact sheet to see it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from textrbl_ds._util.arrays import groups
from textrbl_ds.boxes import Boxes
from textrbl_ds.tracking import DOUBT
from textrbl_ds.video.frames import Frame

SHEET_DOUBTS = 4
_JOINED_GAP = 3  # frames between two doubtful stretches that make them one


@dataclass(frozen=True)
class Doubt:
    """A stretch of one instance's track that someone should look at."""

    video_id: str
    instance_id: int
    start: int
    end: int  # the last frame
    frame: int  # the one to look at
    reason: str  # "found again", "lost", "low confidence", "left the view" or "cut"
    severity: float  # the sum over its frames of how far the confidence is below the threshold


def _doubt(video_id: str, instance_id: int, stretch: Boxes) -> Doubt:
    frames, severity = stretch.frame.tolist(), round(float((DOUBT - stretch.confidence).sum()), 3)
    if (unconfirmed := stretch.ignore & ~stretch.lost).any():
        # A keyframe on the first of these confirms them all.
        return Doubt(
            video_id, instance_id, frames[0], frames[-1], frames[unconfirmed.argmax()], "found again", severity
        )
    worst = np.flatnonzero(stretch.confidence == stretch.confidence.min())
    reason = "lost" if stretch.lost.any() else "low confidence"
    return Doubt(video_id, instance_id, frames[0], frames[-1], frames[worst[len(worst) // 2]], reason, severity)


def doubts_in(labels: Boxes) -> list[Doubt]:
    """Worst first. Instances that were drawn as `ignore` are not scored, so they are not listed."""
    found = []
    for video_id, boxes in labels.by_video():
        ended = boxes[boxes.outside & ~boxes.keyframe]
        for frame, key, at_cut in zip(ended.frame.tolist(), ended.instance_id.tolist(), ended.confidence == 0):
            found.append(Doubt(video_id, key, frame, frame, frame, "cut" if at_cut else "left the view", 0.0))
        drawn_as_ignore = boxes.ignore[boxes.latest_keyframes()] & ~boxes.lost
        weak = boxes[~boxes.keyframe & ~boxes.outside & (boxes.confidence < DOUBT) & ~drawn_as_ignore].sorted()
        for key, rows in groups(weak.instance_id):
            for stretch in np.split(rows, np.flatnonzero(np.diff(weak.frame[rows]) > _JOINED_GAP) + 1):
                found.append(_doubt(video_id, key, weak[stretch]))
    return worst_first(found)


def worst_first(doubts: Iterable[Doubt]) -> list[Doubt]:
    """By severity, and then by video and frame."""
    return sorted(doubts, key=lambda doubt: (-doubt.severity, doubt.video_id, doubt.frame, doubt.instance_id))


def contact_sheet(labels: Boxes, frames: range, doubts: list[Doubt], fetch: Callable[[int], Frame]) -> bytes:
    """A JPEG of one clip's first, last and most doubtful frames with their boxes."""
    from textrbl_ds import drawing

    captions = {frames[0]: "first", frames[-1]: "last"}
    for doubt in [doubt for doubt in doubts if doubt.severity][:SHEET_DOUBTS]:
        captions.setdefault(doubt.frame, f"instance {doubt.instance_id}: {doubt.reason}")
    panels = []
    for index, caption in captions.items():
        boxes, frame = labels[labels.frame == index], fetch(index)
        width = min(640, max(320, 640 * frame.size[0] // max(frame.size)))
        panels.append(
            drawing.panel(frame.rgb, width, [(boxes, drawing.label_colours(boxes))], f"frame {index}, {caption}")
        )
    return drawing.jpeg(drawing.sheet(panels, 2))
