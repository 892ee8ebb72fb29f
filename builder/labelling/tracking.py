"""`track`: keyframes to a record on every frame, with a list of what to review."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from textrbl_ds._util import parallel
from textrbl_ds._util.files import PathLike, safe_stem, write_atomically
from textrbl_ds._util.ledger import Ledger
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.labelling import review
from textrbl_ds.builder.labelling.clip_tracking import ClipTracking, RunsInMemory, RunsOnDisk
from textrbl_ds.builder.labelling.review import Doubt
from textrbl_ds.builder.sources.clip_labels import ClipLabels, read_clip_labels
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.finding import labelled_clips
from textrbl_ds.builder.sources.hashes import Hashes
from textrbl_ds.dataset.manifest import Labelling
from textrbl_ds.defaults import DEFAULT_TRACKER
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.formats import read_boxes, records, write_boxes
from textrbl_ds.outputs import check_output
from textrbl_ds.tracking import TRACKERS
from textrbl_ds.video.base import Video, WrappedVideo, share_decoders
from textrbl_ds.video.frames import Frame
from textrbl_ds.video.reading import open_video


@dataclass(frozen=True)
class TrackResult:
    """The records of all clips, the stretches to look at, worst first, and why any clip failed."""

    boxes: Boxes
    review: list[Doubt]
    sheets: Path | None  # the folder of contact sheets
    notes: list[str]
    failures: dict[str, str]


class _KeepingEnds(WrappedVideo):
    """Keeps a clip's first and last frames as they pass, so that its contact sheet need not decode them again."""

    def __init__(self, source: Video, clip: range) -> None:
        super().__init__(source)
        self._ends, self._kept = (clip[0], clip[-1]), dict[int, Frame]()

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for frame in self.source.frames(start, stop):
            if frame.index in self._ends:
                self._kept[frame.index] = frame
            yield frame

    def frame(self, index: int) -> Frame:
        return self._kept.pop(index, None) or self.source.frame(index)


class _ReviewFolder:
    """Beside the output: the contact sheets, and the tracks that a rerun need not make again."""

    def __init__(self, path: Path) -> None:
        self.path, self._hashes = path, Hashes(path / ".tracks" / "hashes.json")

    @classmethod
    def beside(cls, out: Path) -> "_ReviewFolder":
        return cls(out.with_name(f"{out.stem}-review"))

    def sheet(self, clip: Clip) -> Path:
        return self.path / f"{safe_stem(clip.video_id)}.jpg"

    def runs(self, clip: Clip) -> RunsOnDisk:
        return RunsOnDisk(self.path / ".tracks" / f"{safe_stem(clip.video_id)}.npz", self._hashes.of(clip.path))

    @contextmanager
    def writing(self, clips: Iterable[Clip]) -> Iterator[None]:
        with Ledger(self.path, "track").writing([self.sheet(clip).name for clip in clips]):
            yield
        self._hashes.save()


def _tracked(
    clip: Clip,
    video: Video,
    labels: ClipLabels,
    options: Labelling,
    folder: _ReviewFolder | None,
    advance: Callable[[float], None],
) -> Boxes:
    video = _KeepingEnds(video, labels.frames)
    tracking = ClipTracking(video, labels, options, folder.runs(clip) if folder else RunsInMemory())
    boxes = tracking.run(lambda share: advance(share * len(labels.frames)))
    if folder and tracking.tracks:
        write_atomically(folder.sheet(clip), tracking.contact_sheet(boxes, video.frame))
    return boxes


def _is_tracked(path: Path) -> bool:
    """Whether an earlier `track` wrote it: a tracker's confidences tell, and so does its review folder."""
    boxes = read_boxes(path)
    return bool((~boxes.keyframe & (boxes.confidence >= 0)).any()) or _ReviewFolder.beside(path).path.is_dir()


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
    """Turn keyframes into a record on every frame.

    Args:
        source: One video with its keyframes beside it, or a source folder.
        out: A records file to write. Contact sheets go to a folder beside it.
        tracker: One of `TRACKERS`.
        retrack: Keep only the keyframes of complete label files, and track them.
        detect_failure: Mark an instance as lost when the tracker's evidence fails.
        workers: Threads; by default every core.
        progress: Told of the frames that are done.

    Returns:
        The records and what to review. A clip that fails is in `failures`, unless all do, which raises.
    """
    options = Labelling(one_of("tracker", tracker, TRACKERS), retrack, detect_failure)
    clips, notes = labelled_clips(Path(source))
    path = None if out is None else Path(out)
    if path:
        records.check_suffix(path)
        check_output(path, "tracked labels", _is_tracked, [file for clip in clips for file in clip.label_files])
    folder, workers = _ReviewFolder.beside(path) if path else None, workers or parallel.cores()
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
            return _tracked(*item, options, folder, advance)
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
