"""`ClipTracker`: one video's keyframes to a record on every frame."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256

import numpy as np

from textrbl_ds import __version__, geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.boxes import Boxes
from textrbl_ds.defaults import DEFAULT_TRACKER
from textrbl_ds.tracking import tracker_named
from textrbl_ds.tracking.keyframes import Span, spans_of, with_ids, with_transcripts
from textrbl_ds.tracking.merging import COLUMNS, CONFIDENCE, CUT, QUAD, UNCONFIRMED, merged
from textrbl_ds.video.base import Video
from textrbl_ds.video.frames import Frame

MAX_SKIPPED = 60  # over a longer stretch that nothing needs, seeking beats decoding


class _Run:
    """A track from one keyframe over some frames, forwards or backwards."""

    def __init__(self, row: int, frames: range, known: Floats | None) -> None:
        self.row, self.frames = row, frames
        self.done = known is not None and len(known) >= len(frames)
        self.track = known if known is not None and self.done else np.full((len(frames), COLUMNS), np.nan)

    @property
    def origin(self) -> int:
        """The keyframe's frame."""
        return self.frames.start - self.frames.step


def _stretches(runs: Iterable[_Run]) -> list[range]:
    """The frames that unfinished runs need, as ascending ranges."""
    joined: list[range] = []
    for low, high in sorted(sorted((run.origin, run.frames[-1])) for run in runs if not run.done):
        if joined and low <= joined[-1].stop + MAX_SKIPPED:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, high + 1))
        else:
            joined.append(range(low, high + 1))
    return joined


class ClipTracker:
    """Call `run`; or, to share the decoding, `track_backwards` and then pass the frames in order through `feed`.

    Args:
        video: The footage.
        keyframes: Its keyframes and `outside` records, in any order.
        tracker: One of `TRACKERS`.
        stop: The frame after the last that is tracked; by default the video's length.
        detect_failure: Mark an instance as lost when the tracker's evidence fails.
        known: The `runs` of an earlier tracker on the same video. Only what a changed keyframe touches is done again.
    """

    def __init__(
        self,
        video: Video,
        keyframes: Boxes,
        tracker: str = DEFAULT_TRACKER,
        *,
        stop: int | None = None,
        detect_failure: bool = True,
        known: Mapping[str, Floats] | None = None,
    ) -> None:
        self.video, self.tracker, self.detect_failure = video, tracker, detect_failure
        self.stop = video.length if stop is None else stop
        self.keyframes = with_transcripts(with_ids(keyframes).sorted())
        self.spans = spans_of(self.keyframes, self.stop)
        known = known or {}
        self._forward = {
            span: _Run(span.first, span.frames, known.get(self._key(span.first, 1))) for span in self.spans
        }
        self._backward = {
            span: _Run(span.last, span.frames[::-1], known.get(self._key(span.last, -1)))
            for span in self.spans
            if span.last is not None
        }
        self.stretches = _stretches(self._forward.values())
        self.work = sum(map(len, [*self.stretches, *_stretches(self._backward.values())]))

    def _key(self, row: int, direction: int) -> str:
        shape = self.keyframes.bbox[row].tolist(), self.keyframes.quad[row].tolist()
        key_parts = __version__, self.tracker, self.detect_failure, direction, int(self.keyframes.frame[row]), shape
        return sha256(repr(key_parts).encode()).hexdigest()[:24]

    @property
    def runs(self) -> dict[str, Floats]:
        """The finished tracks, each under a hash of all that it depends on."""
        runs = [*self._forward.values(), *self._backward.values()]
        return {self._key(run.row, run.frames.step): run.track for run in runs if run.done}

    def _follow(self, runs: Iterable[_Run], frames: Iterable[Frame]) -> Iterator[Frame]:
        """Each of `frames`, once the unfinished `runs` have taken their step on it."""
        waiting: dict[int, list[_Run]] = {}
        for run in runs:
            if not run.done:
                waiting.setdefault(run.origin, []).append(run)
        if not waiting:
            yield from frames
            return
        from textrbl_ds.tracking.follower import Follower
        from textrbl_ds.tracking.scene import SceneMotion

        active: dict[_Run, Follower] = {}
        previous = None
        for frame in frames:
            scene = SceneMotion(previous or frame, frame)
            for run, follower in list(active.items()):
                row = run.track[run.frames.index(frame.index)]
                if (sighting := follower.step(frame, scene)) is not None:
                    row[QUAD], row[CONFIDENCE], _, row[UNCONFIRMED] = sighting
                row[CUT] = follower.ended_by_cut
                if sighting is None or frame.index == run.frames[-1]:
                    run.done = True
                    del active[run]
            for run in waiting.pop(frame.index, []):
                box, quad = self.keyframes.bbox[run.row], self.keyframes.quad[run.row]
                tracker = tracker_named(self.tracker)(
                    frame, box, None if np.isnan(quad[0]) else quad, self.detect_failure
                )
                active[run] = Follower(tracker, frame, box)
            previous = frame
            yield frame

    def track_backwards(self, advance: Callable[[int], None] = lambda steps: None) -> None:
        """From each keyframe back to its instance's one before. `advance` is told of each frame."""
        for stretch in _stretches(self._backward.values()):
            for _ in self._follow(self._backward.values(), self.video.frames_reversed(stretch.start, stretch.stop)):
                advance(1)

    def feed(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Each frame, once `boxes` knows it."""
        return self._follow(self._forward.values(), frames)

    def run(self, advance: Callable[[int], None] = lambda steps: None) -> Boxes:
        """Track everything, and return `boxes` of all frames. `advance` is told of `work` frames in all."""
        self.track_backwards(advance)
        for stretch in self.stretches:
            with self.video.frames_ahead(stretch.start, stretch.stop) as frames:
                for frame in self.feed(frames):
                    advance(1)
                    if all(run.done for run in self._forward.values() if run.origin < stretch.stop):
                        advance(stretch.stop - 1 - frame.index)
                        break
        return self.boxes(range(self.stop))

    def _tracked(self, span: Span, frames: range) -> Boxes:
        """The records of a span on those of `frames` that it has."""
        # One frame earlier too, to see whether the instance has just left.
        first = max(frames.start - 1, span.frames.start)
        at = np.arange(first, min(frames.stop, span.frames.stop)) - span.frames.start
        track = self._forward[span].track[at]
        if span.last is not None:
            backward = self._backward[span].track[len(span.frames) - 1 - at]
            track = merged(track, backward, (at + 1) / (len(span.frames) + 1))
        gone = np.isnan(track[:, 0])
        keep = ~(gone & np.append(False, gone[:-1])) & (at + span.frames.start >= frames.start)
        track, gone, count = track[keep], gone[keep], int(keep.sum())
        inherited = self.keyframes[np.full(count, span.first)]
        return replace(
            Boxes.of(
                inherited.videos,
                at[keep] + span.frames.start,
                video=inherited.video,
                instance_id=inherited.instance_id,
                text=np.where(gone, np.array(None), inherited.text),
                bbox=geometry.clip(geometry.bounds(track[:, QUAD]), self.video.size).round(2),
                quad=track[:, QUAD].round(2),
                confidence=np.where(gone & (track[:, CUT] == 1), 0, track[:, CONFIDENCE].round(3)),
                ignore=(inherited.ignore | (track[:, CONFIDENCE] == 0) | (track[:, UNCONFIRMED] == 1)) & ~gone,
                model_made=inherited.model_made & ~gone,
                keyframe=np.zeros(count, dtype=bool),
                outside=gone,
            ),
            id_names=inherited.id_names,
        )

    def boxes(self, frames: range) -> Boxes:
        """These frames' keyframes and tracked boxes, and an `outside` record where an instance is gone.

        One that a cut ended has confidence 0.
        """
        spans = [span for span in self.spans if span.frames.start < frames.stop and span.frames.stop > frames.start]
        return Boxes.concat([self.keyframes.between(frames), *(self._tracked(span, frames) for span in spans)]).sorted()
