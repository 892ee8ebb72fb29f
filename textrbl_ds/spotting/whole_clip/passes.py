"""The two passes over a video: forwards to detect, read and follow; then backwards from each track's best frame."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import Floats
from textrbl_ds.spotting.crops import sides
from textrbl_ds.spotting.detection import Detections, Detector
from textrbl_ds.spotting.reading import Reader, Reading, read_any_way, read_as_given
from textrbl_ds.spotting.whole_clip import fusion
from textrbl_ds.spotting.whole_clip.following import Following, is_whole, load_kernels
from textrbl_ds.spotting.whole_clip.tracks import SURE, TextTrack
from textrbl_ds.spotting.whole_clip.voting import is_part, letters
from textrbl_ds.spotting.whole_clip.windows import Schedule, Window, windows_of, with_scenes
from textrbl_ds.tracking.merging import starting_like
from textrbl_ds.tracking.trackers.planar import LOCKED
from textrbl_ds.video.base import GreyFrame, Video, WrappedVideo
from textrbl_ds.video.frames import Frame

SAME_LINE = 0.6  # IoU from which a detection is of a track's line
INSIDE = 0.7  # the share of a detection within a track from which it is a part of that line
BETTER = 0.03  # in confidence, for a view to replace a track's best
LARGER = 1.4  # or in height
CUT_OFF = 0.93  # a factor for the confidence
MAX_MISSES = 3  # detections in a row that an unreadable track may go without
MAX_FUSIONS = 200  # the latest are kept for the backward pass
MIN_SIDE = 2  # pixels
HELD = 64  # frames, while going backwards: no more than the two windows of the forward pass


def _doubted_at_a_side(reading: Reading, quad: Floats, size: geometry.Size) -> Reading:
    """A line that ends at a side of the frame may go on beyond it."""
    ends = quad.reshape(4, 2)[[0, 1]] / 2 + quad.reshape(4, 2)[[3, 2]] / 2
    is_cut = min(ends.min(), (size - ends).min()) < 0.3 * sides(quad)[1]
    return replace(reading, confidence=CUT_OFF * reading.confidence) if is_cut else reading


class _ForwardPass:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.tracks: list[TextTrack] = []
        self.looked_at: list[int] = []
        self._active: list[Following] = []
        self._fusing: list[TextTrack] = []

    def take(self, window: Window, found: Detections) -> None:
        for frame, scene in zip(window.frames, window.scenes):
            self._active = [each for each in self._active if each.step(frame, scene)]
            if frame is window.sharpest:
                self.looked_at.append(frame.index)
                self._meet(frame, found)
        for each in self._active:
            each.track.read_fused(self._reader)
        known = dict.fromkeys([*self._fusing, *(each.track for each in self._active)])
        self._fusing = [track for track in known if track.fusion]
        for track in self._fusing[:-MAX_FUSIONS]:
            track.fusion = None
        recent = set(self.looked_at[-MAX_MISSES:])
        self._active = [each for each in self._active if each.track.is_settled or each.track.detected & recent]

    def _meet(self, frame: Frame, found: Detections) -> None:
        """Each detection confirms a track, is a part of one, or starts one."""
        seen = [each for each in self._active if not each.unseen]
        held = np.array([each.quad for each in seen]).reshape(-1, 8)
        shared = _shared_areas(found.quads, held)
        own, theirs = abs(geometry.signed_area(found.quads)), abs(geometry.signed_area(held))
        overlap = shared / (own[:, None] + theirs - shared + 1e-9)
        for row, quad in enumerate(found.quads):
            if min(sides(quad)) < MIN_SIDE:
                continue
            given = Reading(text, float(np.nan_to_num(found.scores[row], nan=1))) if (text := found.text(row)) else None
            best = int(overlap[row].argmax()) if seen else 0
            if seen and overlap[row, best] >= SAME_LINE and overlap[:, best].argmax() == row:
                self._confirm(seen[best], frame, starting_like(quad, held[best]), given)
            elif not any(_holds(seen[at], quad) for at in np.flatnonzero(shared[row] > INSIDE * own[row])):
                self._start(frame, *((quad, given) if given else read_any_way(frame.rgb, quad[None], self._reader)[0]))

    def _start(self, frame: Frame, quad: Floats, reading: Reading, earliest: int = 0) -> None:
        track = TextTrack.begun(frame, quad, _doubted_at_a_side(reading, quad, frame.size))
        track.earliest = earliest
        self.tracks.append(track)
        self._active.append(Following(track, frame))

    def _confirm(self, following: Following, frame: Frame, quad: Floats, given: Reading | None) -> None:
        track, jolt = following.track, following.jolt
        larger = sides(quad)[1] > LARGER * sides(track.places[track.anchor.frame][0])[1]
        wider = sides(quad)[0] - sides(following.quad)[0] > 0.5 * sides(quad)[1]  # by a letter
        if track.is_settled and following.match >= LOCKED and jolt is None and not (larger or wider):
            track.detected.add(frame.index)
            return
        reading, following.jolt = given or read_as_given(frame.rgb, [quad], self._reader)[0], None
        reading = _doubted_at_a_side(reading, quad, frame.size)
        differs = letters(reading.text) != letters(track.transcript.text)
        both_sure = min(reading.confidence, track.transcript.confidence) >= SURE
        # Text that is partly hidden has not changed.
        if jolt is not None and differs and both_sure and not is_part(reading.text, track.transcript.text):
            self._active.remove(following)
            track.places = {index: place for index, place in track.places.items() if index < jolt}
            self._start(frame, quad, reading, earliest=jolt)
            return
        track.detected.add(frame.index)
        if not is_whole(following.quad, frame.size):
            return
        track.vote(reading)
        gain = reading.confidence - track.anchor.reading.confidence
        longer = is_part(track.anchor.reading.text, reading.text)
        if gain > BETTER or ((larger or longer) and gain > -BETTER):
            track.anchor_at(frame, quad, reading)
        elif following.match >= LOCKED or differs:
            return
        else:  # its look has changed, as with the light or the angle, so it is followed from this one
            track.places[frame.index], track.fusion = (quad, 1.0), None
        self._active[self._active.index(following)] = Following(track, frame)


def _shared_areas(a: Floats, b: Floats) -> Floats:
    """Of each quad of `a` with each of `b`."""
    shared = geometry.intersection(geometry.bounds(a)[:, None], geometry.bounds(b)[None])
    rows, columns = np.nonzero(shared)
    shared[rows, columns] = geometry.quad_intersection(a[rows], b[columns])
    return shared


def _holds(following: Following, part: Floats) -> bool:
    """Whether a quad inside this track is only a piece of a line that is known already."""
    alike_in_size = min(sides(part)) > 0.5 * min(sides(following.quad))
    return alike_in_size and following.track.is_settled and following.jolt is None and following.match >= LOCKED


class KeepingTheEnd(WrappedVideo):
    """The backward pass begins with the frames on which the forward pass ended, so those are not decoded again.

    It is given copies of their brightness: one decoded frame would keep all of its decoder's buffers.
    """

    def __init__(self, source: Video, stop: int) -> None:
        super().__init__(source)
        self._first_kept, self._kept = stop - HELD, list[Frame]()

    def _grey(self, frame: Frame) -> Frame:
        return GreyFrame(self.source, frame.index, frame.grey.copy())

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for frame in self.source.frames(start, stop):
            if frame.index >= self._first_kept:
                self._kept.append(self._grey(frame))
            yield frame

    def frames_reversed(self, start: int, stop: int) -> Iterator[Frame]:
        while stop > start:
            if not self._kept:
                first = max(start, self.stretch_before(stop), stop - HELD)
                self._kept = list(map(self._grey, self.source.frames(first, stop)))
            if (frame := self._kept.pop()).index < stop:
                stop = frame.index
                yield frame


def _detected(window: Window, detector: Detector) -> Detections:
    frame = window.sharpest
    if max(frame.size) > fusion.MAX_FRAME_SIDE or len(window.frames) < fusion.FEWEST_VIEWS:
        return detector(frame)
    enlarged = Frame(fusion.fused_frame(frame, window.frames), frame.index, frame.timestamp)
    return detector(enlarged).scaled(np.full(2, 1 / fusion.FRAME_ZOOM))


def forwards(
    video: Video,
    frames: range,
    detector: Detector,
    reader: Reader,
    schedule: Schedule,
    advance: Callable[[float], None],
) -> tuple[list[TextTrack], list[int]]:
    """Every track from where it was first detected on, and the frames that the detector saw."""
    state = _ForwardPass(reader)
    windows = windows_of(video.frames(frames.start, frames.stop), len(frames), video.fps, schedule)
    # The next window is decoded and detected while this one is followed and read.
    with parallel.read_ahead(((window, _detected(window, detector)) for window in windows), 1) as detected:
        load_kernels()
        for window, found in detected:
            state.take(window, found)
            advance(len(window.frames))
    return state.tracks, state.looked_at


def backwards(video: Video, start: int, tracks: Iterable[TextTrack], advance: Callable[[float], None]) -> int:
    """Follow each track from its best frame toward `start`, on only the frames that some need. Returns how many."""
    waiting, taken = sorted(tracks, key=lambda track: track.anchor.frame), 0
    while waiting:
        active: list[Following] = []
        for frame, scene in with_scenes(video.frames_reversed(start, waiting[-1].anchor.frame + 1)):
            active = [each for each in active if each.step(frame, scene)]
            taken += 1
            advance(1)
            while waiting and waiting[-1].anchor.frame == frame.index:
                active.append(Following(waiting.pop(), frame))
            if not active and (not waiting or waiting[-1].anchor.frame < frame.index - HELD):
                break
    return taken
