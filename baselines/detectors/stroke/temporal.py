"""The temporal stage: a caption stands still, so it is what two frames a second agree on."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Float32s, Floats, Pixels
from textrbl_ds.baselines.detectors.stroke.maps import stroke_map
from textrbl_ds.boxes import Boxes
from textrbl_ds.spotting import detect_and_track
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.video.frames import Frame

INTERVAL = 0.5  # seconds between the frames that are searched
MIN_OVERLAP = 0.8  # of each region's area
MAX_DISTANCE = 15.0
MIN_LIKENESS = 0.55  # the correlation of two stroke maps
SIGHTINGS = 2  # a caption needs more than this
# Still clutter gets many tries at the SVM, so a caption that is not long needs one clear sighting.
SHORT, LONG, MIN_SCORE = 2.2, 5.0, 0.85
LOOK_BACK = 3  # intervals in which a new caption's first frame is sought
MAX_HELD_BYTES = 300_000_000


class _Appearance:
    """A region's strongest strokes and their colours in one frame."""

    def __init__(self, frame: Frame, box: Floats) -> None:
        left, top, right, bottom = np.concatenate([box[:2], box[:2] + box[2:]]).round().astype(int).tolist()
        step = max(1, round(min(right - left, bottom - top) / 22))
        self._window = slice(top, bottom, step), slice(left, right, step)
        self._strokes = response = stroke_map(frame.grey[self._window]).response
        # Weak responses are the background between the letters, which moves.
        ys, xs = np.nonzero(response >= 0.85 * response.max())
        self._weights: Float32s = response[ys, xs] + np.float32(1)
        self._weights /= self._weights.sum()
        self._at = top + ys * step, left + xs * step
        self._rgb, self._grey = frame.rgb[self._at].astype(np.float32), frame.grey[self._at].astype(np.float32)

    def distance(self, rgb: Pixels) -> float:
        """Eq. 9: the stroke-weighted mean of Eq. 8's colour distance."""
        return float(np.sqrt(np.square(rgb[self._at] - self._rgb).sum(1) / 3) @ self._weights)

    def same_shape(self, frame: Frame) -> bool:
        """Whether the strokes stay though their colours change, as after a cut behind a translucent caption."""
        strokes = stroke_map(frame.grey[self._window]).response
        return bool(
            strokes.any() and cv2.matchTemplate(strokes, self._strokes, cv2.TM_CCOEFF_NORMED)[0, 0] > MIN_LIKENESS
        )

    def shows_in(self, frame: Frame) -> bool:
        """By brightness alone, which needs no conversion; for the frames between two searches."""
        return bool(abs(frame.grey[self._at] - self._grey) @ self._weights < MAX_DISTANCE)


@dataclass(eq=False)
class _Caption:
    box: Floats
    score: float
    appearance: _Appearance
    start: int
    end: int = 0  # the last frame
    sightings: int = 1

    @property
    def stable(self) -> bool:
        elongation = float(max(self.box[2:]) / min(self.box[2:]))
        return self.sightings > SIGHTINGS and (elongation >= LONG or (elongation >= SHORT and self.score >= MIN_SCORE))


class _Captions:
    def __init__(self, detect: Callable[[Frame, Floats], Detections]) -> None:
        self._detect = detect
        self._open: list[_Caption] = []
        self.accepted: list[_Caption] = []

    def close(self, caption: _Caption, since: list[Frame]) -> None:
        """`since` runs from its last sighting to where it is known to be gone, or to the end."""
        if caption.stable:
            caption.end = since[
                max(bisect_left(since, True, key=lambda frame: not caption.appearance.shows_in(frame)) - 1, 0)
            ].index
            self.accepted.append(caption)

    def search(self, held: list[Frame], last_search: int) -> None:
        """`held` ends with the frame to search, and holds the one searched before at `last_search`."""
        frame, standing = held[-1], []
        for caption in self._open:
            if caption.appearance.distance(frame.rgb) < MAX_DISTANCE:
                standing.append(caption)
            elif caption.appearance.same_shape(frame):
                standing.append(caption)
                caption.appearance = _Appearance(frame, caption.box)
            else:
                self.close(caption, held[last_search:-1])
        self._open = [caption for caption in standing if caption.stable]
        waiting = [caption for caption in standing if not caption.stable]
        found = self._detect(frame, np.array([caption.box for caption in self._open]).reshape(-1, 4))
        for box, score in zip(geometry.bounds(found.quads), found.scores.tolist()):
            same = (
                c
                for c in waiting
                if geometry.intersection(c.box, box) > MIN_OVERLAP * max(geometry.area(c.box), geometry.area(box))
            )
            if seen := next(same, None):
                waiting.remove(caption := seen)
                caption.sightings += 1
                caption.box, caption.score = (box, score) if score > caption.score else (caption.box, caption.score)
            else:
                appearance = _Appearance(frame, box)
                caption = _Caption(
                    box,
                    score,
                    appearance,
                    held[min(bisect_left(held, True, key=appearance.shows_in), len(held) - 1)].index,
                )
            self._open.append(caption)
        # One that still stands but was not found this time keeps its count, unless a new find took its place.
        taken = np.array([caption.box for caption in self._open]).reshape(-1, 4)
        self._open += [
            c for c in waiting if not (geometry.intersection(taken, c.box) > 0.3 * geometry.area(c.box)).any()
        ]

    def finish(self, since: list[Frame]) -> None:
        for caption in self._open:
            self.close(caption, since)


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
    found = sorted(captions.accepted, key=lambda caption: (caption.start, caption.box[1], caption.box[0]))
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
