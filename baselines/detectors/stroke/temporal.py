"""The temporal stage: a caption stands still, so it is what two frames a second agree on."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.baselines.detectors.stroke.appearance import MAX_DISTANCE, Appearance
from textrbl_ds.baselines.detectors.stroke.detector import MAX_OVERLAP
from textrbl_ds.boxes import Boxes
from textrbl_ds.spotting import detect_and_track
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.video.frames import Frame

INTERVAL = 0.5  # seconds between the frames that are searched
MIN_IOU = 0.6  # of two sightings of one region
MIN_SECONDS, MIN_SIGHTINGS = 1.0, 2
# A sign drifts into its place or out of it, but so may a lower third, which then stands for longer than a camera does.
MIN_SECONDS_IF_DRIFTED = 3.0
SETTLED_SIGHTINGS = 3  # after which a caption is only compared, and no longer searched for
# Still clutter gets many tries at the SVM, so a caption that is not long needs one clear sighting.
SHORT, LONG, MIN_SCORE = 2.2, 5.0, 0.85
# Pieces on one row that come and go together are one line, even across a word that was missed.
MAX_GAP, MIN_SHARED_HEIGHT, MIN_SHARED_TIME = 4.0, 0.6, 0.9  # in line heights; of the taller; of both spans
LOOK_BACK = 3  # intervals in which a new caption's first frame is sought
DRIFT_STEP = 3  # frames between two looks for drift
MAX_HELD_BYTES = 300_000_000


def _merit(box: Floats, score: float) -> float:
    """Of two cuts of one line the surer is the better, and of two as sure, the longer."""
    return score * float(max(box[2:]) ** 0.25)


@dataclass(eq=False)
class _Caption:
    box: Floats
    score: float
    appearance: Appearance  # renewed when its colours change
    first_appearance: Appearance
    start: int  # the first frame
    start_time: float
    drifted: bool
    end: int = 0  # the last frame
    sightings: int = 1

    def is_stable(self, now: float) -> bool:
        """Whether it is a caption, given that it has stood until the time `now`."""
        elongation = float(max(self.box[2:]) / min(self.box[2:]))
        clear = elongation >= LONG or (elongation >= SHORT and self.score >= MIN_SCORE)
        seconds = MIN_SECONDS_IF_DRIFTED if self.drifted else MIN_SECONDS
        return clear and self.sightings >= MIN_SIGHTINGS and now - self.start_time >= seconds

    def overlaps(self, other: "_Caption") -> bool:
        smaller = min(geometry.area(self.box), geometry.area(other.box))
        return bool(geometry.intersection(self.box, other.box) > MAX_OVERLAP * smaller)

    def continues(self, other: "_Caption") -> bool:
        """Whether this is a further piece of the row `other`, which starts to its left."""
        (x, y, width, height), (other_x, other_y, other_width, other_height) = self.box, other.box
        taller = max(height, other_height)
        shared_height = min(y + height, other_y + other_height) - max(y, other_y)
        shared_time = min(self.end, other.end) - max(self.start, other.start)
        return bool(
            shared_time >= MIN_SHARED_TIME * (max(self.end, other.end) - min(self.start, other.start))
            and shared_height >= MIN_SHARED_HEIGHT * taller
            and x - other_x - other_width <= MAX_GAP * min(taller, width, other_width)
        )

    def stands_in(self, frame: Frame) -> bool:
        if self.first_appearance.has_drifted(frame):
            return False
        if self.appearance.distance(frame.rgb) < MAX_DISTANCE:
            return True
        if same_shape := self.appearance.same_shape(frame):
            self.appearance = Appearance(frame, self.box)
        return same_shape


class _Captions:
    def __init__(self, detect: Callable[[Frame, Floats], Detections]) -> None:
        self._detect = detect
        self._open: list[_Caption] = []
        self.accepted: list[_Caption] = []

    def close(self, caption: _Caption, since: list[Frame]) -> None:
        """`since` runs from its last sighting to where it is known to be gone, or to the end."""
        last = since[max(bisect_left(since, True, key=lambda frame: not caption.appearance.shows_in(frame)) - 1, 0)]
        if caption.sightings >= MIN_SIGHTINGS:
            caption.drifted |= any(map(caption.first_appearance.has_drifted, since[::-DRIFT_STEP]))
        if caption.is_stable(last.timestamp):
            caption.end = last.index
            self.accepted.append(caption)

    def search(self, held: list[Frame], last_search: int) -> None:
        """`held` ends with the frame to search, and holds the one searched before at `last_search`."""
        frame = held[-1]
        for caption in [caption for caption in self._open if not caption.stands_in(frame)]:
            self._open.remove(caption)
            caption.drifted |= caption.first_appearance.has_drifted(frame)
            self.close(caption, held[last_search:-1])
        settled = [
            caption.box
            for caption in self._open
            if caption.sightings >= SETTLED_SIGHTINGS and caption.is_stable(frame.timestamp)
        ]
        found = self._detect(frame, np.array(settled).reshape(-1, 4))
        for box, score in zip(geometry.bounds(found.quads), found.scores.tolist()):
            self._add(box, score, held)

    def _add(self, box: Floats, score: float, held: list[Frame]) -> None:
        """Count a find as a sighting of the region that stands there, or open a new one."""
        if same := next((caption for caption in self._open if geometry.iou(caption.box, box) > MIN_IOU), None):
            same.sightings += 1
            if _merit(box, score) > _merit(same.box, same.score):
                same.box, same.score = box, score
            return
        appearance = Appearance(held[-1], box)
        first = held[min(bisect_left(held, True, key=appearance.shows_in), len(held) - 1)]
        drifted = any(map(appearance.has_drifted, held[::DRIFT_STEP]))
        new = _Caption(box, score, appearance, appearance, first.index, first.timestamp, drifted)
        rivals = [caption for caption in self._open if caption.overlaps(new)]
        if any(_merit(caption.box, caption.score) >= _merit(box, score) for caption in rivals):
            return
        # This is the whole of a line that was seen in pieces, or a line without the clutter that was seen with it.
        for caption in rivals:
            self._open.remove(caption)
            if new.start <= max(caption.start, held[0].index):
                new.sightings = MIN_SIGHTINGS
                new.start, new.start_time = min(new.start, caption.start), min(new.start_time, caption.start_time)
            elif earlier := [frame for frame in held if frame.index < new.start]:
                self.close(caption, earlier[-1:])
        self._open.append(new)

    def finish(self, since: list[Frame]) -> None:
        for caption in self._open:
            self.close(caption, since)


def _whole_lines(pieces: list[_Caption]) -> list[_Caption]:
    """The captions with the pieces of each line joined, which a font with wide spaces leaves apart."""
    whole: list[_Caption] = []
    current: list[_Caption] = []  # those of `whole` that a later piece may still belong to
    for piece in sorted(pieces, key=lambda caption: (caption.start, caption.box[0])):
        current = [line for line in current if line.end >= piece.start]
        for line in current:
            left, right = sorted((line, piece), key=lambda caption: caption.box[0])
            if right.continues(left):
                line.box = geometry.bounds(geometry.quads_of(np.array([line.box, piece.box])).ravel())
                line.score, line.end = max(line.score, piece.score), max(line.end, piece.end)
                break
        else:
            whole.append(piece)
            current.append(piece)
    return whole


def find_captions(video_id: str, frames: Iterable[Frame], detector: Callable[..., Detections]) -> Boxes:
    """An ID for each caption, and a record on every frame of its span.

    `detector` takes a frame and the boxes to skip.
    """
    captions, size, due = _Captions(detector), (0, 0), -np.inf
    held: list[Frame] = []
    searched = 0
    for frame in frames:
        held.append(frame)
        if frame.timestamp >= due - 1e-6:
            size, due = frame.size, (due if frame.timestamp - due < INTERVAL / 2 else frame.timestamp) + INTERVAL
            captions.search(held, searched)
            most = max(1, MAX_HELD_BYTES // (3 * size[0] * size[1]))
            held = [old for old in held[-most:] if old.timestamp > frame.timestamp - (LOOK_BACK - 1) * INTERVAL]
            searched = len(held) - 1
    captions.finish(held[searched:])
    found = sorted(_whole_lines(captions.accepted), key=lambda caption: (caption.start, caption.box[1], caption.box[0]))
    standing: dict[int, list[int]] = {}
    for number, caption in enumerate(found):
        for index in range(caption.start, caption.end + 1):
            standing.setdefault(index, []).append(number)
    every = Detections.of([(geometry.quads_of(caption.box), caption.score) for caption in found])
    by_frame = {
        index: Detections(every.quads[rows], every.scores[rows], ids=np.array(rows) + 1)
        for index, rows in standing.items()
    }
    return detect_and_track.as_boxes(video_id, by_frame, size).sorted()
