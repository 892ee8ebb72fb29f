"""`track`: keyframes to a record on every frame, with a list of what to review."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from textrbl_ds import parallel
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder import caches, review
from textrbl_ds.builder.clip_labels import ClipLabels, read_clip_labels
from textrbl_ds.builder.ledger import Ledger
from textrbl_ds.builder.review import Doubt
from textrbl_ds.builder.sources import Clip, find_clips
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.files import PathLike, safe_stem, write_atomically
from textrbl_ds.formats import records, write_boxes
from textrbl_ds.frames import Frame
from textrbl_ds.progress import Progress, silent, stepper
from textrbl_ds.tracking import DEFAULT_TRACKER, TRACKERS
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.video import Video, open_video, share_decoders


@dataclass(frozen=True)
class TrackResult:
    boxes: Boxes
    review: list[Doubt]
    sheets: Path | None  # the folder of contact sheets
    notes: list[str]
    failures: dict[str, str]


class _Remembering(Video):
    """Keeps a clip's first and last frames as they pass, so that its contact sheet need not decode them again."""

    def __init__(self, video: Video, wanted: range) -> None:
        self.path, self.length, self.size, self.fps = video.path, video.length, video.size, video.fps
        self._video, self._wanted, self.sharers = video, (wanted[0], wanted[-1]), video.sharers
        self._kept: dict[int, Frame] = {}

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for frame in self._video.frames(start, stop):
            if frame.index in self._wanted:
                self._kept[frame.index] = frame
            yield frame

    def stretch_before(self, stop: int) -> int:
        return self._video.stretch_before(stop)

    def frame(self, index: int) -> Frame:
        return self._kept.pop(index, None) or self._video.frame(index)


class _ReviewFolder:
    """Beside the output: the contact sheets, and the tracks that a rerun need not make again."""

    def __init__(self, path: Path) -> None:
        self.path, self._hashes = path, caches.Hashes(path / ".tracks" / "hashes.json")

    def sheet(self, clip: Clip) -> Path:
        return self.path / f"{safe_stem(clip.video_id)}.jpg"

    def runs(self, clip: Clip) -> tuple[Path, str]:
        return self.path / ".tracks" / f"{safe_stem(clip.video_id)}.npz", self._hashes.of(clip.path)

    @contextmanager
    def writing(self, clips: Iterable[Clip]) -> Iterator[None]:
        with Ledger(self.path, "track").writing([self.sheet(clip).name for clip in clips]):
            yield
        self._hashes.save()


@dataclass(frozen=True)
class _Tracking:
    tracker: str
    detect_failure: bool
    folder: _ReviewFolder | None

    def of(self, clip: Clip, video: Video, labels: ClipLabels, advance: Callable[[int], None]) -> Boxes:
        if labels.complete:
            advance(len(labels.frames))
            return labels.boxes.between(labels.frames)
        video = _Remembering(video, labels.frames)
        known = caches.read_runs(*self.folder.runs(clip)) if self.folder else None
        tracker = ClipTracker(
            video, labels.boxes, self.tracker, stop=labels.frames.stop, detect_failure=self.detect_failure, known=known
        )
        boxes = tracker.run(advance).between(labels.frames)
        advance(max(0, len(labels.frames) - tracker.work))
        if self.folder:
            caches.write_runs(*self.folder.runs(clip), tracker.runs)
            sheet = review.contact_sheet(boxes, labels.frames, review.doubts_in(boxes), video.frame)
            write_atomically(self.folder.sheet(clip), sheet)
        return boxes


def track(
    source: PathLike,
    out: PathLike | None = None,
    *,
    tracker: str = DEFAULT_TRACKER,
    retrack: bool = False,
    detect_failure: bool = True,
    workers: int | None = None,
    progress: Progress = silent,
) -> TrackResult:
    """Track one video, or every labelled clip of a source folder.

    With `out`, the records go there and contact sheets to a folder beside it. A clip that fails is in `failures`,
    unless all do, which raises.
    """
    one_of("tracker", tracker, TRACKERS)
    found, notes = find_clips(Path(source))
    clips = [clip for clip in found if clip.label_files] or found[:1]
    notes += [f"{clip.path} has no label file, so it is left out." for clip in found if clip not in clips]
    path = None if out is None else Path(out)
    if path:
        records.check_suffix(path)
        if any(path.resolve() == file.resolve() for clip in found for file in clip.label_files):
            raise InputError(f"{path}: these are the keyframes, and would be overwritten. Give --out another name.")
    folder = _ReviewFolder(path.with_name(f"{path.stem}-review")) if path else None
    tracking, workers = _Tracking(tracker, detect_failure, folder), workers or parallel.cores()
    failures: dict[str, str] = {}
    ready: list[tuple[Clip, Video, ClipLabels]] = []
    for clip in clips:
        try:
            video = open_video(clip.path)
            if (labels := read_clip_labels(clip, video, retrack)) is None:
                raise InputError(f"{clip.label_file}: it holds no box to track. Draw one with `textrbl label`.")
            ready.append((clip, video, labels))
            notes += [f"{clip.video_id}: {note}." for note in labels.notes]
            if labels.complete:
                notes.append(f"{clip.label_file} is complete, so it is taken as it is; --retrack tracks its keyframes.")
        except InputError as error:
            failures[clip.video_id] = str(error)
    share_decoders([(video, labels.frames) for _, video, labels in ready], workers, min(workers, len(ready)))
    advance = stepper(progress, "Tracking frames", sum(len(labels.frames) for _, _, labels in ready))

    def tracked(item: tuple[Clip, Video, ClipLabels]) -> Boxes:
        try:
            return tracking.of(*item, advance)
        except InputError as error:
            failures[item[0].video_id] = str(error)
            return Boxes.empty()

    with folder.writing(clip for clip, _, _ in ready) if folder and ready else nullcontext():
        parts = parallel.each(tracked, ready, workers)
    if len(failures) == len(clips):
        raise InputError("\n".join(failures.values()))
    boxes = replace(Boxes.concat(parts), source=str(out or source))
    if path:
        write_boxes(boxes, path)
    return TrackResult(boxes, review.doubts_in(boxes), folder.path if folder else None, notes, failures)
