"""The work that the page has done for its user: suggesting, reading and tracking backwards."""

from collections.abc import Callable, Mapping
from functools import cache
from itertools import chain, pairwise
from threading import Lock
from typing import Any

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import MODEL
from textrbl_ds.builder.labelling.proposals import share_in_view
from textrbl_ds.builder.labelling.reviewed import DeletedText
from textrbl_ds.defaults import DEFAULT_TRACKER
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.spotting.detection import Detector
from textrbl_ds.spotting.models import one_at_a_time
from textrbl_ds.spotting.reading import DetectAndRead, Reader, read_any_way
from textrbl_ds.tracking import DOUBT, tracker_named
from textrbl_ds.tracking.follower import Follower
from textrbl_ds.tracking.scene import SceneMotion
from textrbl_ds.video.base import Video
from textrbl_ds.video.frames import Frame

MIN_IN_VIEW = 0.6  # of a tracked box that is to become a keyframe
MAX_HIDDEN = 60  # frames for which text is followed backwards without being seen
MIN_SIDE = 2  # pixels
MIN_READING = 0.5  # the reader's confidence from which its text is offered

Detectors = Mapping[str, Callable[[], Detector]]  # a loader for each
Record = dict[str, Any]


class Models:
    """The page's detectors and its reader, each loaded when it is first used."""

    def __init__(self, detectors: Detectors, reader: Callable[[], Reader]) -> None:
        self.names = list(detectors)
        self._detector = cache(lambda name: one_at_a_time(detectors[name]()))
        self._reader = cache(lambda: one_at_a_time(reader()))
        self._loading = Lock()

    def detector(self, name: str) -> Detector:
        """One of `names`. It takes one frame at a time, whichever thread calls."""
        with self._loading:
            return self._detector(one_of("detector", name, self.names))

    def reader(self) -> Reader:
        """Raises `InputError` if its model cannot be had."""
        with self._loading:
            return self._reader()


def _shape(quad: Floats, size: geometry.Size) -> Record:
    return {"bbox": geometry.clip(geometry.bounds(quad), size).round(2).tolist(), "quad": quad.round(2).tolist()}


def suggestions(frame: Frame, detector: Detector, reader: Reader | None, deleted: DeletedText) -> list[Record]:
    """A model's keyframe for each line of `frame` but those that were deleted, in reading order.

    A detector that reads keeps its transcripts.
    """
    found = detector(frame)
    if reader and found.texts is None:
        found = DetectAndRead(lambda _: found, reader)(frame)
    records: list[Record] = [
        {"frame": frame.index, "instance_id": number, **_shape(found.quads[row], frame.size), "origin": MODEL}
        | {"score": round(float(np.nan_to_num(found.scores[row])), 3)}
        | ({"text": text} if (text := found.text(row)) else {})
        for number, row in enumerate(geometry.reading_order(geometry.bounds(found.quads)).tolist(), 1)
        if not deleted.has(np.array([frame.index]), found.quads[[row]])
    ]
    return [record for record in records if min(record["bbox"][2:]) >= MIN_SIDE]


def transcript(frame: Frame, keyframe: Boxes, reader: Reader) -> str | None:
    """What the one box of `keyframe` says on its `frame`; None if the reader is unsure."""
    from textrbl_ds.tracking.trackers.slant import inscribed_quad

    quads = keyframe.outlines
    if not keyframe.has_quad[0]:
        # The line may lie tilted inside its upright box.
        quads = np.vstack([quads, inscribed_quad(frame.grey, keyframe.bbox[0])])
    best = max((reading for _, reading in read_any_way(frame.rgb, quads, reader)), key=lambda each: each.confidence)
    return best.text.strip() or None if best.confidence >= MIN_READING else None


def earliest_sighting(video: Video, keyframe: Boxes, limit: int) -> Record:
    """The earliest frame from `limit` on to which the one box of `keyframe` is surely followed, and its shape."""
    first, box, found = video.frame(int(keyframe.frame[0])), keyframe.bbox[0], None
    tracker = tracker_named(DEFAULT_TRACKER)(first, box, keyframe.quad[0] if keyframe.has_quad[0] else None, True)
    follower, last_seen = Follower(tracker, first, box), first.index
    for later, frame in pairwise(chain([first], video.frames_reversed(limit, first.index))):
        sighting = follower.step(frame, SceneMotion(later, frame))
        if sighting is None or last_seen - frame.index > MAX_HIDDEN:
            break
        last_seen = last_seen if sighting.failed else frame.index
        if sighting.confidence >= DOUBT and share_in_view(sighting.quad, video.size) > MIN_IN_VIEW:
            found = {"frame": frame.index, **_shape(sighting.quad, video.size)}
    if found is None:
        at_cut = follower.ended_by_cut and last_seen == first.index
        reason = "there is a cut" if at_cut else "it is hidden, unclear or mostly out of view"
        raise InputError(f"It cannot be followed backwards: before frame {first.index} {reason}.")
    return found
