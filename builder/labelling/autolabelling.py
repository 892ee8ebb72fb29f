"""`autolabel`: a model's keyframes, added to a source folder's label files."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock

import msgspec
import numpy as np

from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import distinct
from textrbl_ds._util.files import PathLike, read_state, write_atomically
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.labelling.proposals import proposed_keyframes
from textrbl_ds.builder.labelling.reviewed import deleted_keyframes, write_reviewed
from textrbl_ds.builder.sources.clip_labels import read_clip_labels
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.finding import find_clips, listed
from textrbl_ds.builder.sources.keyframe_files import replace_label_file
from textrbl_ds.builder.sources.settings import Settings
from textrbl_ds.defaults import LEVELS, LINE, PPOCR
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.spotting.models import ModelChoice, load_detector, load_reader, one_at_a_time
from textrbl_ds.spotting.whole_clip.spotter import Spotter
from textrbl_ds.video.base import Video, share_decoders
from textrbl_ds.video.reading import open_video

# Which clips were done, and how. A second run then brings back nothing that a person has deleted since.
HISTORY = ".textrbl-autolabel.json"


@dataclass(frozen=True)
class LabelledClip:
    """What `autolabel` did to one clip."""

    video_id: str
    file: Path | None  # None where nothing was added
    earlier: int  # instances that it had
    scored: int  # instances that were added, like `ignored`
    ignored: int
    keyframes: int  # that were added


@dataclass
class AutolabelResult:
    """The clips that were labelled, notes on those that were left, and why any failed."""

    clips: list[LabelledClip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by video


@dataclass(frozen=True)
class _Job:
    clip: Clip
    video: Video
    keyframes: Boxes
    frames: range
    contents: list[bytes]  # of its label files when they were read


class _Done(msgspec.Struct, frozen=True):
    how: str
    labelled: bool  # whether the clip had a label file afterwards


class _History:
    def __init__(self, folder: Path, method: str) -> None:
        self._path, self._method, self._lock = folder / HISTORY, method, Lock()
        self._done = read_state(self._path, dict[str, _Done], dict[str, _Done]())

    def _how(self, job: _Job) -> str:
        return f"{self._method}; frames {job.frames.start}-{job.frames.stop - 1} of {job.video.length}"

    def has(self, job: _Job) -> bool:
        """Deleting a clip's label file asks for it to be labelled again."""
        done = self._done.get(job.clip.video_id)
        return done is not None and done.how == self._how(job) and (bool(job.clip.label_files) or not done.labelled)

    def add(self, job: _Job, labelled: bool) -> None:
        with self._lock:
            self._done[job.clip.video_id] = _Done(self._how(job), labelled)
            write_atomically(self._path, msgspec.json.encode(self._done, order="sorted"))


def _contents(clip: Clip) -> list[bytes]:
    files = {*clip.label_files, clip.path.parent / f"{clip.video_id}.json"}
    return [file.read_bytes() for file in sorted(files) if file.is_file()]


def _job(clip: Clip, notes: list[str]) -> _Job | None:
    """None, with a note, for a clip whose labels are not keyframes that go on to its end."""
    video, contents = open_video(clip.path), _contents(clip)
    start, end = clip.settings.start or 0, video.length if clip.settings.end is None else clip.settings.end
    labels = read_clip_labels(replace(clip, settings=Settings()), video) if clip.label_files else None
    if labels and (labels.complete or labels.frames.stop < video.length):
        mend = "To add to it, edit a copy in `textrbl label` and press L."
        notes.append(f"{clip.label_file} is complete, so it is left. {mend}")
        return None
    frames = range(max(start, labels.frames.start if labels else 0), min(end + 1, video.length))
    if not frames:
        raise InputError(f"{clip.path}: clips.csv asks for frames {start} to {end}, which leaves none to label.")
    return _Job(clip, video, labels.boxes if labels else Boxes.empty(), frames, contents)


def _labelled(job: _Job, spotter: Spotter, as_ignore: bool, advance: Callable[[float], None]) -> LabelledClip:
    clip, file = job.clip, None
    deleted = deleted_keyframes(clip, job.keyframes)
    added = proposed_keyframes(
        clip.video_id, job.video, job.keyframes, job.frames, spotter, as_ignore, advance, deleted
    )
    if len(added):
        if _contents(clip) != job.contents:
            raise InputError(f"{clip.path}: its labels were edited meanwhile, so nothing was added. Run this again.")
        if not clip.label_files:
            write_reviewed(clip, [])
        file = replace_label_file(clip, Boxes.concat([job.keyframes, added]))
    parts = job.keyframes, added[added.scored], added[added.ignore]
    earlier, scored, ignored = (len(distinct(part.instance_id)) for part in parts)
    return LabelledClip(clip.video_id, file, earlier, scored, ignored, int(np.count_nonzero(~added.outside)))


def _name_of(model: ModelChoice) -> str:
    return model if isinstance(model, str) else getattr(model, "__qualname__", type(model).__qualname__)


def autolabel(
    source: PathLike,
    *,
    level: str = LINE,
    as_ignore: bool = False,
    detector: ModelChoice = PPOCR,
    reader: ModelChoice = PPOCR,
    side: int | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> AutolabelResult:
    """Add model-labelled keyframes, with transcripts, for all the text that has no label yet.

    Args:
        source: A source folder, or one video. A clip's `NAME.json` is written; what it replaces goes to `originals/`.
        level: `line`, or `word` to split each line at its spaces.
        as_ignore: Make all that is added `ignore`, so that a partly labelled clip is fair to score.
        detector: `ppocr`, `onnx:MODEL`, `module:function` or such a function.
        reader: `ppocr`, `module:function` or such a function.
        side: The longer side at which a network sees frames.
        device: `cpu`, `cuda` or `cuda:N`.
        progress: Told of the frames that are done.

    Returns:
        What each clip got. One that fails is in `failures`, and the others are labelled.
    """
    one_of("level", level, LEVELS)
    (clips, notes), failures = find_clips(Path(source)), dict[str, str]()
    result, jobs = AutolabelResult([], notes, failures), list[_Job]()
    if photographs := [clip.path for clip in clips if clip.is_photograph]:
        notes.append(f"Photographs have no keyframes, so these are left: {listed(photographs)}. Use `textrbl spot`.")
    history = _History(clips[0].path.parent, f"{level}s by {_name_of(detector)} at side {side} and {_name_of(reader)}")
    for clip in (clip for clip in clips if not clip.is_photograph):
        try:
            if (job := _job(clip, notes)) and history.has(job):
                notes.append(f"{clip.video_id} was labelled so before, and is left as it is.")
            elif job:
                jobs.append(job)
        except InputError as error:
            failures[clip.video_id] = str(error)
    if not jobs:
        return result
    spotter = Spotter(
        one_at_a_time(load_detector(detector, side, device)), one_at_a_time(load_reader(reader, device)), level
    )
    share_decoders([(job.video, job.frames) for job in jobs], parallel.cores(), min(parallel.cores(), len(jobs)))
    advance = stepper(progress, "Labelling frames", sum(len(job.frames) for job in jobs))

    def labelled(job: _Job) -> LabelledClip | None:
        try:
            made = _labelled(job, spotter, as_ignore, advance)
        except InputError as error:
            failures[job.clip.video_id] = str(error)
            return None
        history.add(job, bool(made.file or job.clip.label_files))
        return made

    result.clips = [made for made in parallel.each(labelled, jobs) if made]
    return result
