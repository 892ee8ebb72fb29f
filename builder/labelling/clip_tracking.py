"""A clip's labels on every frame. `build`, `track` and the labelling page all get them here."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from textrbl_ds._util.arrays import Floats
from textrbl_ds._util.files import replacing
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.labelling import review
from textrbl_ds.builder.sources.clip_labels import ClipLabels
from textrbl_ds.dataset.manifest import Labelling
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.video.base import Video
from textrbl_ds.video.frames import Frame


class RunStore(Protocol):
    """Keeps `ClipTracker.runs`, so that after a correction only the spans beside it are tracked again."""

    def read(self) -> dict[str, Floats]: ...

    def write(self, runs: dict[str, Floats]) -> None: ...


class RunsInMemory:
    def __init__(self) -> None:
        self._runs: dict[str, Floats] = {}

    def read(self) -> dict[str, Floats]:
        return self._runs

    def write(self, runs: dict[str, Floats]) -> None:
        self._runs = runs


@dataclass(frozen=True)
class RunsOnDisk:
    path: Path
    footage: str  # its hash; the runs of other footage are not used

    def read(self) -> dict[str, Floats]:
        try:
            with np.load(self.path) as stored:
                return (
                    {key: stored[key] for key in stored.files if key != self.footage} if self.footage in stored else {}
                )
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return {}

    def write(self, runs: dict[str, Floats]) -> None:
        with replacing(self.path) as partial:
            np.savez(partial, allow_pickle=False, **{self.footage: np.empty(0), **runs})


class ClipTracking:
    """Complete labels pass through as they are, and keyframes are tracked.

    Call `run`; or, to share one decoding, call `begin`, pass the frames from there through `feed`, and call `finish`.
    """

    def __init__(self, video: Video | None, labels: ClipLabels, options: Labelling, store: RunStore) -> None:
        self._labels, self._store, self._tracker = labels, store, None
        if video and not labels.complete:
            stop, known = labels.frames.stop, store.read()
            self._tracker = ClipTracker(
                video, labels.boxes, options.tracker, stop=stop, detect_failure=options.detect_failure, known=known
            )

    @property
    def tracks(self) -> bool:
        return self._tracker is not None

    def begin(self) -> range:
        """Track backwards, which cannot share a decoding. Returns the frames that `feed` must be given."""
        frames = self._labels.frames
        if self._tracker is None:
            return frames
        self._tracker.track_backwards()
        needed = [frames, *self._tracker.stretches]
        return range(min(each.start for each in needed), max(each.stop for each in needed))

    def feed(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Each frame, once `boxes` knows it."""
        return self._tracker.feed(frames) if self._tracker else iter(frames)

    def boxes(self, frames: range) -> Boxes:
        """The records of those of `frames` that are in the clip."""
        own = range(max(frames.start, self._labels.frames.start), min(frames.stop, self._labels.frames.stop))
        return self._tracker.boxes(own) if self._tracker else self._labels.boxes.between(own)

    def finish(self) -> Boxes:
        """All the clip's records."""
        if self._tracker:
            self._store.write(self._tracker.runs)
        return self.boxes(self._labels.frames)

    def run(self, advance: Callable[[float], None] = lambda share: None) -> Boxes:
        """All the clip's records. `advance` is told each further share of the work that is done."""
        if (tracker := self._tracker) and tracker.work:
            tracker.run(lambda frames: advance(frames / tracker.work))
        else:
            advance(1)
        return self.finish()

    def contact_sheet(self, boxes: Boxes, fetch: Callable[[int], Frame]) -> bytes:
        """A JPEG to review `boxes` by; `fetch` gives a frame by its number."""
        return review.contact_sheet(boxes, self._labels.frames, review.doubts_in(boxes), fetch)
