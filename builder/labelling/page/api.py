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
from textrbl_ds.builder.labelling.page.documents import Edit, StaleError, Stored
from textrbl_ds.builder.labelling.page.frame_cache import FrameCache
from textrbl_ds.builder.labelling.page.listing import ClipListing
from textrbl_ds.builder.labelling.proposals import proposed_keyframes
from textrbl_ds.builder.labelling.review import MODEL_LABELLED, doubts_in
from textrbl_ds.builder.labelling.reviewed import DeletedText, deleted_keyframes
from textrbl_ds.builder.sources.clip_labels import ClipLabels
from textrbl_ds.builder.sources.clips import LEAD_IN, Clip
from textrbl_ds.builder.sources.keyframe_files import own_records, set_aside
from textrbl_ds.dataset.manifest import Labelling
from textrbl_ds.errors import InputError
from textrbl_ds.eval.metrics.agreement import miou
from textrbl_ds.outputs import MANUAL
from textrbl_ds.spotting.reading import Reader
from textrbl_ds.spotting.whole_clip.spotter import Spotter
from textrbl_ds.tracking import DOUBT
from textrbl_ds.video.frames import EncodedFrame
from textrbl_ds.video.reading import open_video

OPEN_CLIPS = 3


class Request(msgspec.Struct, frozen=True):
    """The argument of every action; each reads the fields that it needs."""

    folder: str = ""  # the one that the page was opened on
    clip: str = ""
    revision: str = ""  # of the files, as the page last saw them
    edit: Edit = Edit()
    frame: int = 0
    last: int = 0  # frame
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
    revision: str | None = None  # that `stored` is of
    stored: Stored = field(default_factory=lambda: Stored(Boxes.empty()))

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
        self._listing, self._folder, self._models = ClipListing(source), str(source.resolve()), models
        self._open: dict[str, _OpenClip] = {}
        self._lock = RLock()
        if not self._listing.all():
            raise InputError(f"{source}: it holds photographs. The page labels videos and folders of frames.")

    def _clip(self, request: Request) -> Clip:
        if request.folder not in ("", self._folder):
            raise OtherFolderError(f"This page is of {request.folder}, but the server now has {self._folder}.")
        return self._listing.named(request.clip)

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

    def _read(self, clip: Clip, revision: str) -> _OpenClip:
        """With the `stored` of the clip's present revision. A large file takes seconds, so each is read only once."""
        with self._lock:
            if (state := self._opened(clip)).revision != revision:
                state.stored, state.revision = documents.read_stored(clip, state.frames), revision
            return state

    def picture(self, name: str, index: int) -> bytes:
        """One frame of a clip, as a JPEG."""
        return (self._open.get(name) or self._opened(self._listing.named(name))).frames.jpeg(index)

    def clips(self, _: Request) -> object:
        """The folder's clips with their status, and what the page needs to know of the server."""
        clips = list(self._listing.all().values())
        build = ["textrbl", "build", str(self._listing.source)]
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

    def _files(self, clip: Clip, revision: str) -> dict[str, object]:
        stored = self._read(clip, revision).stored
        return {
            "revision": revision,
            "status": documents.status(clip),
            "locked": clip.label_file.name if is_locked(clip, stored.editable) else None,
            "labelled_end": None if stored.editable else stored.early_end,
        }

    def labels(self, request: Request) -> object:
        """The state of the clip's files; with their draft, unless the page has that revision already."""
        with self._lock:
            # The revision first: should another program write meanwhile, the page is outdated and not misled.
            revision = documents.revision(clip := self._clip(request))
            files, state = self._files(clip, revision), self._read(clip, revision)
            if revision != request.revision:
                files["draft"] = documents.draft_of(clip, state.frames, state.stored)
            return files

    def save(self, request: Request) -> object:
        """Write an edit of the page's revision. Like the next two, it answers with the state of the files."""
        with self._lock:
            state = self._read(clip := self._unchanged(request), request.revision)
            stored = documents.write_edit(clip, state.frames, state.stored, request.edit)
            revision = documents.revision(clip := self._clip(request))
            state.stored, state.revision = stored, revision
            return self._files(clip, revision)

    def approve(self, request: Request) -> object:
        """Approve the page's revision."""
        with self._lock:
            clip = self._unchanged(request)
            documents.approve(clip, self._opened(clip).frames)
            return self._files(clip, request.revision)

    def copy(self, request: Request) -> object:
        """Keep the label file in `originals/`, so that it may be edited."""
        with self._lock:
            clip = self._unchanged(request)
            set_aside(clip.label_file)
            return self._files(clip, request.revision)

    def _tracked(self, request: Request) -> tuple[Boxes, ClipLabels]:
        """Just what `build` would make of the saved file, and what it reads there."""
        with self._lock:
            state = self._read(clip := self._unchanged(request), request.revision)
            if (labels := documents.labels_to_track(clip, state.frames, state.stored)) is None:
                raise InputError("There is no box to track. Drag on the picture to draw one.")
        with state.tracking, state.working("track") as advance, state.frames.reserved() as video:
            return ClipTracking(video, labels, Labelling(), state.runs).run(advance), labels

    def track(self, request: Request) -> object:
        """The tracked boxes, as columns, and the doubts. The page has the keyframes."""
        boxes, labels = self._tracked(request)
        tracked, names = boxes[~boxes.outside & ~boxes.keyframe & (not labels.complete)], boxes.id_names
        return {
            "boxes": tracked.to_columns() | {"lost": tracked.lost.tolist()},
            "doubts": [
                {**vars(doubt), "instance_id": names.get(doubt.instance_id, doubt.instance_id)}
                for doubt in doubts_in(boxes)
                if doubt.reason != MODEL_LABELLED  # those are in the review list
            ],
        }

    def progress(self, request: Request) -> object:
        """The share that is done of each slow action on the clip."""
        return dict(state.progress) if (state := self._open.get(request.clip)) else {}

    def agreement(self, request: Request) -> object:
        """The mIoU of the tracked boxes with the manual subset."""
        clip = self._clip(request)
        if not len(manual := documents.read_manual(clip)):
            raise InputError("Draw the text on at least one of the sampled frames first.")
        boxes, labels = self._tracked(request)
        return miou(manual.between(labels.frames), labels=boxes)

    def _keyframe(self, request: Request) -> tuple[FrameCache, Boxes]:
        clip = self._clip(request)
        return self._opened(clip).frames, Boxes.from_records([request.keyframe], "The keyframe", clip.video_id)

    def backwards(self, request: Request) -> object:
        """Where `request.keyframe` is on the earliest frame, from `request.frame` on, to which it can be followed."""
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
        """The transcript of `request.keyframe`, or why there is no reader."""
        (reader, unread), (frames, keyframe) = self._reader(), self._keyframe(request)
        # The picture that the page shows is at hand, while the video might have to be decoded from far back.
        frame = EncodedFrame(frames.jpeg(int(keyframe.frame[0])))
        return {"text": reader and assistance.transcript(frame, keyframe, reader), "unread": unread}

    def _saved(self, request: Request) -> tuple[Clip, _OpenClip, Boxes]:
        """With the keyframes on the disk, whichever revision the page has."""
        with self._lock:
            state = self._read(clip := self._clip(request), documents.revision(clip))
            return clip, state, state.stored.keyframes

    def suggest(self, request: Request) -> object:
        """The model's keyframes for `request.frame`."""
        clip, state, keyframes = self._saved(request)
        frame = state.frames.frame(request.frame)
        detector, (reader, unread) = self._models.detector(request.detector), self._reader()
        deleted = DeletedText(state.frames, deleted_keyframes(clip, keyframes), request.frame + 1)
        return {"keyframes": assistance.suggestions(frame, detector, reader, deleted), "unread": unread}

    def autolabel(self, request: Request) -> object:
        """The model's keyframes, from `request.frame` to `request.last`, for the text that has no label."""
        clip, state, keyframes = self._saved(request)
        spotter = Spotter(self._models.detector(request.detector), self._models.reader())
        # The cache keeps only brightness, and the models need colour.
        video, frames = open_video(clip.path), range(state.frames.length)[request.frame : request.last + 1]
        with state.working("autolabel") as advance:
            proposed = proposed_keyframes(
                clip.video_id,
                video,
                keyframes,
                frames,
                spotter,
                advance=lambda done: advance(done / len(frames)),
                deleted=deleted_keyframes(clip, keyframes),
            )
        return {"keyframes": own_records(proposed)}
