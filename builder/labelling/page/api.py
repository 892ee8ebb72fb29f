"""`LabellingApi`: everything that the page can ask of a source folder."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock, RLock

import msgspec

from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.labelling.clip_tracking import ClipTracking, RunsInMemory
from textrbl_ds.builder.labelling.page import assistance, documents
from textrbl_ds.builder.labelling.page.assistance import Models, Record
from textrbl_ds.builder.labelling.page.copies import is_locked
from textrbl_ds.builder.labelling.page.documents import Draft, StaleError
from textrbl_ds.builder.labelling.page.frame_cache import FrameCache
from textrbl_ds.builder.labelling.proposals import proposed_keyframes
from textrbl_ds.builder.labelling.review import MODEL_LABELLED, doubts_in
from textrbl_ds.builder.sources.clip_labels import read_clip_labels
from textrbl_ds.builder.sources.clips import LEAD_IN, Clip
from textrbl_ds.builder.sources.finding import find_clips
from textrbl_ds.builder.sources.keyframe_files import own_records, set_aside
from textrbl_ds.dataset.manifest import Labelling
from textrbl_ds.errors import InputError
from textrbl_ds.eval.metrics.agreement import miou
from textrbl_ds.outputs import MANUAL
from textrbl_ds.spotting.reading import Reader
from textrbl_ds.spotting.whole_clip.spotter import Spotter
from textrbl_ds.tracking import DOUBT
from textrbl_ds.video.reading import open_video
from textrbl_ds.web.server import MAX_REQUEST_BYTES

OPEN_CLIPS = 3
MAX_DRAFT_BYTES = 0.9 * MAX_REQUEST_BYTES  # the rest is room for edits


class Request(msgspec.Struct, frozen=True):
    """The argument of every action; each reads the fields that it needs."""

    folder: str = ""  # the one that the page was opened on
    clip: str = ""
    revision: str = ""  # of the files, as the page last saw them
    draft: Draft = Draft()
    frame: int = 0
    detector: str = ""
    keyframe: Record = {}


class OtherFolderError(InputError):
    """The server was started again on the page's port, for another folder."""


@dataclass
class _OpenClip:
    frames: FrameCache
    stamp: int
    runs: RunsInMemory = field(default_factory=RunsInMemory)
    progress: dict[str, float] = field(default_factory=dict)  # the share that is done, by action
    tracking: Lock = field(default_factory=Lock)

    @contextmanager
    def working(self, action: str) -> Iterator[Callable[[float], None]]:
        """Gives a function to call with each further share of the work that is done."""

        def advance(share: float) -> None:
            self.progress[action] = self.progress.get(action, 0.0) + share

        try:
            yield advance
        finally:
            self.progress.pop(action, None)


class LabellingApi:
    """Each public method but `picture` is an action of the page, from a `Request` to what becomes JSON."""

    def __init__(self, source: Path, models: Models) -> None:
        self._source, self._folder, self._models = source, str(source.resolve()), models
        self._open: dict[str, _OpenClip] = {}
        self._lock = RLock()
        if not self._clips():
            raise InputError(f"{source}: it holds photographs. The page labels videos and folders of frames.")

    def _clips(self) -> list[Clip]:
        return [clip for clip in find_clips(self._source)[0] if not clip.is_photograph]

    def _named(self, name: str) -> Clip:
        clips = {clip.video_id: clip for clip in self._clips()}
        if name not in clips:
            raise InputError(f"There is no clip {name!r} in {self._source} any more.")
        return clips[name]

    def _clip(self, request: Request) -> Clip:
        if request.folder not in ("", self._folder):
            raise OtherFolderError(f"This page is of {request.folder}, but the server now has {self._folder}.")
        return self._named(request.clip)

    def _unchanged(self, request: Request) -> Clip:
        if documents.revision(clip := self._clip(request)) != request.revision:
            raise StaleError("Not done: another tab or program changed this clip. Look at its labels, and try again.")
        return clip

    def _opened(self, clip: Clip) -> _OpenClip:
        with self._lock:
            state, stamp = self._open.pop(clip.video_id, None), clip.path.stat().st_mtime_ns
            if state is None or state.stamp != stamp:
                state = _OpenClip(FrameCache(open_video(clip.path)), stamp)
            self._open[clip.video_id] = state
            for name in list(self._open)[:-OPEN_CLIPS]:
                self._open.pop(name).frames.pause()
            return state

    def picture(self, name: str, index: int) -> bytes:
        return (self._open.get(name) or self._opened(self._named(name))).frames.jpeg(index)

    def clips(self, _: Request) -> object:
        clips = self._clips()
        build = ["textrbl", "build", str(self._source)]
        return {
            "path": self._folder,
            "clips": [{"name": clip.video_id, "status": documents.status(clip)} for clip in clips],
            "detectors": self._models.names,
            "doubt": DOUBT,
            "build": shlex.join(build),
            "build_with_manual": shlex.join([*build, "--manual", str(clips[0].path.parent / MANUAL)] if clips else []),
        }

    def footage(self, request: Request) -> object:
        """Describe the clip's video, and turn the decoder to it."""
        with self._lock:
            state = self._opened(self._clip(request))
            for other in self._open.values():
                if other is not state:
                    other.frames.release()
            video = state.frames
            video.prefetch_from(0)
            return {
                "length": video.length,
                "size": video.size,
                "fps": video.fps,
                "stamp": str(state.stamp),
                "lead_in": LEAD_IN if video.length > 2 * LEAD_IN else 0,
            }

    def _files(self, clip: Clip) -> dict[str, object]:
        return {
            "revision": documents.revision(clip),
            "status": documents.status(clip),
            "locked": clip.label_file.name if is_locked(clip) else None,
            "labelled_end": documents.labelled_end(clip, self._opened(clip).frames),
        }

    def labels(self, request: Request) -> object:
        with self._lock:
            # The revision first: should another program write meanwhile, the page is outdated and not misled.
            files = self._files(clip := self._clip(request))
            return files | {"draft": documents.read_draft(clip, self._opened(clip).frames)}

    def save(self, request: Request) -> object:
        with self._lock:
            clip = self._unchanged(request)
            documents.write_draft(clip, self._opened(clip).frames, request.draft)
            return self._files(self._clip(request))

    def approve(self, request: Request) -> object:
        with self._lock:
            clip = self._unchanged(request)
            documents.approve(clip, self._opened(clip).frames)
            return self._files(clip)

    def copy(self, request: Request) -> object:
        with self._lock:
            clip = self._unchanged(request)
            if len(msgspec.json.encode(documents.read_draft(clip, self._opened(clip).frames))) > MAX_DRAFT_BYTES:
                problem = f"its boxes are too many to edit here, over {MAX_DRAFT_BYTES / 1e6:g} MB as JSON"
                raise InputError(f"{clip.label_file.name}: {problem}. Cut the video into shorter clips.")
            set_aside(clip.label_file)
            return self._files(clip)

    def _tracked(self, request: Request) -> tuple[Boxes, range]:
        """Just what `build` would make of the saved file."""
        with self._lock:
            state = self._opened(clip := self._unchanged(request))
            if not clip.label_files or (labels := read_clip_labels(clip, state.frames)) is None:
                raise InputError("There is no box to track. Drag on the picture to draw one.")
        with state.tracking, state.working("track") as advance, state.frames.reserved() as video:
            return ClipTracking(video, labels, Labelling(), state.runs).run(advance), labels.frames

    def track(self, request: Request) -> object:
        boxes, _ = self._tracked(request)
        shown, names = boxes[~boxes.outside], boxes.id_names
        return {
            "boxes": shown.to_columns() | {"lost": shown.lost.tolist()},
            "doubts": [
                {**vars(doubt), "instance_id": names.get(doubt.instance_id, doubt.instance_id)}
                for doubt in doubts_in(boxes)
                if doubt.reason != MODEL_LABELLED  # those are in the review list
            ],
        }

    def progress(self, request: Request) -> object:
        return dict(state.progress) if (state := self._open.get(request.clip)) else {}

    def agreement(self, request: Request) -> object:
        clip = self._clip(request)
        if not len(manual := documents.read_manual(clip)):
            raise InputError("Draw the text on at least one of the sampled frames first.")
        labels, frames = self._tracked(request)
        return miou(manual.between(frames), labels=labels)

    def _keyframe(self, request: Request) -> tuple[FrameCache, Boxes]:
        clip = self._clip(request)
        return self._opened(clip).frames, Boxes.from_records([request.keyframe], "The keyframe", clip.video_id)

    def backwards(self, request: Request) -> object:
        frames, keyframe = self._keyframe(request)
        with frames.reserved() as video:
            return assistance.earliest_sighting(video, keyframe, request.frame)

    def _reader(self) -> tuple[Reader | None, str | None]:
        """The reader, or why there is none. Drawing and suggesting do without it."""
        try:
            return self._models.reader(), None
        except InputError as error:
            return None, str(error)

    def read(self, request: Request) -> object:
        reader, unread = self._reader()
        return {"text": reader and assistance.transcript(*self._keyframe(request), reader), "unread": unread}

    def suggest(self, request: Request) -> object:
        frame = self._opened(self._clip(request)).frames.frame(request.frame)
        detector, (reader, unread) = self._models.detector(request.detector), self._reader()
        return {"keyframes": assistance.suggestions(frame, detector, reader), "unread": unread}

    def autolabel(self, request: Request) -> object:
        """The model's keyframes, from `request.frame` to the clip's end, for the text that the draft lacks."""
        clip, draft = self._clip(request), request.draft
        spotter, state = Spotter(self._models.detector(request.detector), self._models.reader()), self._opened(clip)
        keyframes = Boxes.from_records(draft.keyframes or [], "The keyframes", clip.video_id)
        # The cache keeps only brightness, and the models need colour.
        video = open_video(clip.path)
        frames = range(request.frame, video.length if draft.end is None else draft.end + 1)
        with state.working("autolabel") as advance:
            proposed = proposed_keyframes(
                clip.video_id, video, keyframes, frames, spotter, advance=lambda done: advance(done / len(frames))
            )
        return {"keyframes": own_records(proposed)}
