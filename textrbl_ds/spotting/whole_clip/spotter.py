"""`Spotter`: all the text of one video, as tracks with one transcript each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from textrbl_ds import geometry
from textrbl_ds.boxes import Boxes
from textrbl_ds.defaults import LEVELS, LINE, WORD
from textrbl_ds.errors import one_of
from textrbl_ds.spotting.detection import Detector
from textrbl_ds.spotting.reading import Reader
from textrbl_ds.spotting.whole_clip import merging, passes
from textrbl_ds.spotting.whole_clip.tracks import TextTrack
from textrbl_ds.spotting.whole_clip.windows import Schedule
from textrbl_ds.video.base import Video

FORWARD_SHARE = 0.85  # of the work
READABLE = 0.8  # the score from which a transcript is given


@dataclass(frozen=True)
class Spotter:
    detector: Detector
    reader: Reader
    level: str = LINE
    schedule: Schedule = field(default_factory=Schedule)

    def __post_init__(self) -> None:
        one_of("level", self.level, LEVELS)

    def tracks(
        self, video: Video, frames: range, advance: Callable[[float], None] = lambda frames: None
    ) -> list[TextTrack]:
        """Whatever may be text on these frames, readable or not, in order of appearance and then from the top left.

        `advance` is told of as many frames as there are.
        """
        video = passes.KeepingTheEnd(video, frames.stop)
        found, looked_at = passes.forwards(
            video, frames, self.detector, self.reader, self.schedule, lambda done: advance(FORWARD_SHARE * done)
        )
        decoded = passes.backwards(video, frames.start, found, lambda done: advance((1 - FORWARD_SHARE) * done))
        for track in found:
            track.read_fused(self.reader, growth=1.2)
        tracks = merging.merged(found, looked_at)
        advance((1 - FORWARD_SHARE) * (len(frames) - decoded))
        return _in_order([word for track in tracks for word in track.words()] if self.level == WORD else tracks)

    def records(
        self, video_id: str, video: Video, frames: range, advance: Callable[[float], None] = lambda frames: None
    ) -> Boxes:
        """The readable `tracks`; and, without a transcript, those that the detector keeps finding."""
        tracks = self.tracks(video, frames, advance)
        return as_records(video_id, [each for each in tracks if each.score >= READABLE or each.is_steady], video.size)


def _in_order(tracks: list[TextTrack]) -> list[TextTrack]:
    by_start: dict[int, list[TextTrack]] = {}
    for track in tracks:
        by_start.setdefault(min(track.places), []).append(track)
    return [
        group[row]
        for start, group in sorted(by_start.items())
        for row in geometry.reading_order(np.concatenate([track.boxes([start]) for track in group]))
    ]


def as_records(video_id: str, tracks: Sequence[TextTrack], size: geometry.Size) -> Boxes:
    """Complete, model-labelled records, with IDs from 1 in the order of `tracks`."""
    frames = [track.frames for track in tracks]
    counts = list(map(len, frames))
    quads = np.concatenate([np.empty((0, 8)), *(track.quads(own) for track, own in zip(tracks, frames))])
    boxes = Boxes.of(
        [video_id],
        np.concatenate([np.empty(0, np.int64), *frames]),
        instance_id=np.arange(1, len(tracks) + 1).repeat(counts),
        quad=quads.round(1),
        bbox=geometry.clip(geometry.bounds(quads), size).round(1),
        text=np.array(
            [track.transcript.text if track.score >= READABLE else None for track in tracks], dtype=object
        ).repeat(counts),
        score=np.array([track.score for track in tracks]).round(3).repeat(counts),
        keyframe=np.zeros(len(quads), dtype=bool),
        model_made=np.ones(len(quads), dtype=bool),
    )
    return boxes[geometry.area(boxes.bbox) > 0].sorted()
