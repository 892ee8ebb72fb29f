"""Where tracked labels are most likely wrong, and a contact sheet to see it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import groups
from textrbl_ds.boxes import Boxes
from textrbl_ds.tracking import DOUBT
from textrbl_ds.video.frames import Frame

if TYPE_CHECKING:
    from PIL.Image import Image

SHEET_DOUBTS = 4
_CROP_WIDTH, _CROP_HEIGHT = 318, 40
SHEET_CROPS = 48
MODEL_LABELLED = "model-labelled"
UNCERTAIN = 0.03  # the severity from which a model's instance comes before all doubts of tracking
_JOINED_GAP = 3  # frames between two doubtful stretches that make them one


@dataclass(frozen=True)
class Doubt:
    """A stretch of one instance's track that someone should look at."""

    video_id: str
    instance_id: int
    start: int
    end: int  # the last frame
    frame: int  # the one to look at
    reason: str  # "found again", "lost", "low confidence", "left the view", "cut" or `MODEL_LABELLED`
    # The sum over its frames of how far the confidence is below the threshold; for a model's instance, 1 - its score.
    severity: float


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


def _model_doubts(video_id: str, boxes: Boxes) -> Iterator[Doubt]:
    """One for each scored instance that has a model's score, at the frame where it is largest and matches well."""
    made = boxes[boxes.model_made & boxes.scored]
    for key, rows in groups(made.instance_id):
        own = made[rows]
        if len(scores := own.score[own.score >= 0]):
            in_view = geometry.area(own.bbox) / np.maximum(geometry.area(geometry.bounds(own.outlines)), 1e-9)
            best = (geometry.area(own.bbox) * (in_view**2 * np.nan_to_num(own.confidence, nan=DOUBT)) ** 3).argmax()
            frames = int(own.frame.min()), int(own.frame.max()), int(own.frame[best])
            yield Doubt(video_id, key, *frames, MODEL_LABELLED, round(max(1 - float(scores.min()), 0.001), 3))


def doubts_in(labels: Boxes) -> list[Doubt]:
    """Worst first. Instances that were drawn as `ignore` are not scored, so they are not listed."""
    found: list[Doubt] = []
    for video_id, boxes in labels.by_video():
        found += _model_doubts(video_id, boxes)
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
    """A model's uncertain instances first. Otherwise by severity, and then by video and frame."""

    def place(doubt: Doubt) -> tuple[bool, float, str, int, int]:
        first = doubt.reason == MODEL_LABELLED and doubt.severity >= UNCERTAIN
        return not first, -doubt.severity, doubt.video_id, doubt.frame, doubt.instance_id

    return sorted(doubts, key=place)


def _crops(labels: Boxes, doubts: list[Doubt], fetch: Callable[[int], Frame]) -> "list[Image]":
    """Each instance's picture under its ID, score and transcript."""
    from textrbl_ds import drawing
    from textrbl_ds.spotting.crops import rectified

    crops = {}
    for index, own in groupby(sorted(doubts, key=lambda doubt: doubt.frame), lambda doubt: doubt.frame):
        rgb = fetch(index).rgb
        for doubt in own:
            box = labels[(labels.frame == index) & (labels.instance_id == doubt.instance_id)]
            crop = rectified(rgb, box.outlines[0], _CROP_HEIGHT)
            crop = np.pad(crop, ((0, 0), (0, max(_CROP_WIDTH - crop.shape[1], 0)), (0, 0)))
            caption = f"{doubt.instance_id} ({1 - doubt.severity:.2f}): {box.text[0] or ''}"
            crops[doubt] = drawing.panel(crop, _CROP_WIDTH, caption=caption)
    return [crops[doubt] for doubt in doubts]


def contact_sheet(labels: Boxes, frames: range, doubts: list[Doubt], fetch: Callable[[int], Frame]) -> bytes:
    """A JPEG of one clip's first, last and most doubtful frames with their boxes.

    Above them stand a model's instances with their transcripts, the least certain first.
    """
    from textrbl_ds import drawing

    captions = {frames[0]: "first", frames[-1]: "last"}
    for doubt in [doubt for doubt in doubts if doubt.severity and doubt.reason != MODEL_LABELLED][:SHEET_DOUBTS]:
        captions.setdefault(doubt.frame, f"instance {doubt.instance_id}: {doubt.reason}")
    panels = []
    for index, caption in captions.items():
        boxes, frame = labels[labels.frame == index], fetch(index)
        width = min(640, max(320, 640 * frame.size[0] // max(frame.size)))
        panels.append(
            drawing.panel(frame.rgb, width, [(boxes, drawing.label_colours(boxes))], f"frame {index}, {caption}")
        )
    whole = drawing.sheet(panels, 2)
    if crops := _crops(labels, [doubt for doubt in doubts if doubt.reason == MODEL_LABELLED][:SHEET_CROPS], fetch):
        whole = _stacked(drawing.sheet(crops, max(whole.width // _CROP_WIDTH, 1)), whole)
    return drawing.jpeg(whole)


def _stacked(upper: "Image", lower: "Image") -> "Image":
    both = upper.crop((0, 0, max(upper.width, lower.width), upper.height + lower.height))
    both.paste(lower, (0, upper.height))
    return both
