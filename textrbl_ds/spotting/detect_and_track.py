"""Text-RBL's Algorithm 1: detect on the first frame, track through the rest. Also alone, or detecting again."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds._util.assignment import best_matching
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.spotting.detection import Detections, Detector
from textrbl_ds.tracking import Sighting, tracker_named
from textrbl_ds.video.frames import Frame

if TYPE_CHECKING:
    from textrbl_ds.tracking.follower import Follower

STILL = "still"  # the control: a tracker that never moves
SAME_TEXT = 0.3  # IoU from which a detection continues a track
WELL_TRACKED = 0.7  # IoU from which the tracker goes on undisturbed
MAX_MISSES = 2  # detections in a row that a track may go without
MAX_ABSENCE = 6  # detections after which a stopped track's ID is given up


def as_boxes(video_id: str, found: Mapping[int, Detections], size: geometry.Size) -> Boxes:
    """Each frame's detections as records, clipped to the frame. One that lies outside it is kept as it is."""
    parts = list(found.values())
    outlines = np.concatenate([np.empty((0, 8)), *(part.quads for part in parts)])
    bounds = geometry.bounds(outlines)
    return Boxes.of(
        [video_id],
        np.repeat(np.array(list(found), np.int64), [len(part) for part in parts]),
        quad=outlines.round(1),
        bbox=np.where(geometry.lies_outside(bounds, size)[:, None], bounds, geometry.clip(bounds, size)).round(1),
        score=np.concatenate([np.empty(0), *(part.scores for part in parts)]).round(3),
        instance_id=np.concatenate(
            [np.empty(0, np.int64), *(np.full(len(p), NO_ID) if p.ids is None else p.ids for p in parts)]
        ),
        text=np.array([part.text(row) for part in parts for row in range(len(part))], dtype=object),
    )


def detect_only(video_id: str, frames: Iterable[Frame], detector: Detector) -> Boxes:
    """The detector on every frame."""
    found, size = {}, (0, 0)
    for frame in frames:
        found[frame.index], size = detector(frame), frame.size
    return as_boxes(video_id, found, size)


@dataclass
class _Track:
    quad: Floats
    score: float
    follower: "Follower | None"  # None for one that stands still
    running: bool = True
    confidence: float = 1.0
    misses: int = 0
    trackable: bool = True  # one that is too small, or outside the frame, is reported once
    text: str | None = None


class _Tracks:
    def __init__(self, tracker: str, detect_failure: bool) -> None:
        self._tracker, self._detect_failure = tracker, detect_failure
        self.by_id: dict[int, _Track] = {}
        self._ids = count(1)

    def _started(self, frame: Frame, quad: Floats, score: float) -> _Track:
        box = geometry.bounds(quad)
        if geometry.clip(box, frame.size)[2:].min() < 1:
            return _Track(quad, score, None, trackable=False)
        if self._tracker == STILL:
            return _Track(quad, score, None)
        from textrbl_ds.tracking.follower import Follower

        return _Track(
            quad, score, Follower(tracker_named(self._tracker)(frame, box, quad, self._detect_failure), frame, box)
        )

    def running(self) -> Detections:
        """Where the tracks that have not stopped are now."""
        tracks = {key: track for key, track in self.by_id.items() if track.running}
        found = Detections.of([(track.quad, track.score * track.confidence) for track in tracks.values()])
        return replace(found, texts=[track.text for track in tracks.values()], ids=np.array(list(tracks), np.int64))

    def step(self, frame: Frame) -> None:
        for track in self.by_id.values():
            track.running &= track.trackable
            if track.running and track.follower:
                sighting: Sighting | None = track.follower.step(frame)
                track.running = sighting is not None and not sighting.failed
                if sighting and track.running:
                    track.quad, track.confidence = sighting.quad, sighting.confidence

    def take(self, frame: Frame, found: Detections) -> None:
        """Detections continue the tracks they overlap; the others start new ones, numbered from the top left."""
        boxes, keys = geometry.bounds(found.quads), list(self.by_id)
        held = geometry.bounds(np.array([track.quad for track in self.by_id.values()]).reshape(-1, 8))
        overlap = geometry.iou(boxes[:, None], held[None])
        rows, columns = np.nonzero(overlap > SAME_TEXT)
        taken = best_matching(rows, columns, overlap[rows, columns])
        partners = dict(zip(rows[taken].tolist(), columns[taken].tolist()))
        for track in self.by_id.values():
            track.misses += 1
        for row in geometry.reading_order(boxes).tolist():
            key = keys[partners[row]] if row in partners else next(self._ids)
            old = self.by_id.get(key)
            if old and old.running and old.follower and overlap[row, partners[row]] > WELL_TRACKED:
                old.misses, old.score = 0, float(found.scores[row])
            else:
                self.by_id[key] = self._started(frame, found.quads[row], float(found.scores[row]))
            self.by_id[key].text = found.text(row) or (old.text if old else None)
        for track in self.by_id.values():
            track.running &= track.misses < MAX_MISSES
        self.by_id = {key: track for key, track in self.by_id.items() if track.misses < MAX_ABSENCE}


def detect_and_track(
    video_id: str,
    frames: Iterable[Frame],
    detector: Detector,
    tracker: str,
    detect_failure: bool = True,
    redetect: int | None = None,
) -> Boxes:
    """A track that fails stops for good, as in the paper, unless a later detection takes it up under its ID."""
    tracks, found, size = _Tracks(tracker, detect_failure), {}, (0, 0)
    for number, frame in enumerate(frames):
        tracks.step(frame)
        if number == 0 or (redetect and number % redetect == 0):
            size = frame.size
            tracks.take(frame, detector(frame))
        if not (running := tracks.running()) and not redetect:
            break
        found[frame.index] = running
    return as_boxes(video_id, found, size)
