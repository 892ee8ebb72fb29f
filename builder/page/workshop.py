"""`Workshop`: everything that the page can ask of a source folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Lock, RLock
from typing import Any

import msgspec
import numpy as np

from textrbl_ds import geometry
from textrbl_ds.arrays import Floats
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.clip_labels import read_clip_labels
from textrbl_ds.builder.page import documents
from textrbl_ds.builder.page.documents import Draft, StaleError
from textrbl_ds.builder.page.pictures import Pictures
from textrbl_ds.builder.review import doubts_in
from textrbl_ds.builder.sources import LEAD_IN, Clip, find_clips
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.agreement import miou
from textrbl_ds.frames import Frame
from textrbl_ds.tracking import DEFAULT_TRACKER, DOUBT, tracker_named
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.tracking.follower import Follower
from textrbl_ds.video import open_video

OPEN_CLIPS = 3
MIN_IN_VIEW = 0.6  # of a box that is to become a keyframe
# A loader for each detector, which gives the quads and scores of a frame.
Detectors = Mapping[str, Callable[[], Callable[[Frame], tuple[Floats, Floats]]]]


class Request(msgspec.Struct, frozen=True):
    clip: str = ""
    revision: str = ""
    draft: Draft = Draft()
    frame: int = 0
    detector: str = ""
    keyframe: dict[str, Any] = {}


@dataclass
class _Open:
    pictures: Pictures
    stamp: int
    runs: dict[str, Floats] = field(default_factory=dict)
    progress: float = 0.0
    tracking: Lock = field(default_factory=Lock)


class Workshop:
    def __init__(self, source: Path, detectors: Detectors) -> None:
        self._source, self._detectors = source, {name: cache(load) for name, load in detectors.items()}
        self._open: dict[str, _Open] = {}
        self._lock = RLock()
        find_clips(source)

    def _clip(self, name: str) -> Clip:
        clips = {clip.video_id: clip for clip in find_clips(self._source)[0]}
        if name not in clips:
            raise InputError(f"There is no clip {name!r} in the folder any more. Reload the page.")
        return clips[name]

    def _opened(self, clip: Clip) -> _Open:
        with self._lock:
            state, stamp = self._open.pop(clip.video_id, None), clip.path.stat().st_mtime_ns
            if state is None or state.stamp != stamp:
                state = _Open(Pictures(open_video(clip.path)), stamp)
            self._open[clip.video_id] = state
            for name in list(self._open)[:-OPEN_CLIPS]:
                self._open.pop(name).pictures.pause()
            return state

    def picture(self, name: str, index: int) -> bytes:
        return (self._open.get(name) or self._opened(self._clip(name))).pictures.jpeg(index)

    def clips(self, _: Request) -> object:
        listed = [{"name": clip.video_id, "status": documents.status(clip)} for clip in find_clips(self._source)[0]]
        return {"clips": listed, "detectors": list(self._detectors), "doubt": DOUBT}

    def open(self, request: Request) -> object:
        with self._lock:
            clip = self._clip(request.clip)
            for name in self._open.keys() - {clip.video_id}:
                self._open[name].pictures.put_aside()
            state = self._opened(clip)
            video = state.pictures
            video.prepare()
            return {
                "draft": documents.read_draft(clip, video),
                "locked": None if documents.is_editable(clip) else clip.label_file.name,
                "length": video.length,
                "size": video.size,
                "fps": video.fps,
                "stamp": str(state.stamp),
                "lead_in": LEAD_IN if video.length > 2 * LEAD_IN else 0,
                **self._saved(clip.video_id),
            }

    def _saved(self, name: str) -> dict[str, str]:
        clip = self._clip(name)
        return {"revision": documents.revision(clip), "status": documents.status(clip)}

    def _unchanged(self, request: Request) -> Clip:
        if documents.revision(clip := self._clip(request.clip)) != request.revision:
            raise StaleError(
                "This clip was changed in another tab or program, so your last edit was not saved. Its present"
                " labels are shown."
            )
        return clip

    def save(self, request: Request) -> object:
        with self._lock:
            clip = self._unchanged(request)
            documents.write_draft(clip, self._opened(clip).pictures, request.draft)
            return self._saved(request.clip)

    def approve(self, request: Request) -> object:
        with self._lock:
            documents.approve(self._unchanged(request))
            return self._saved(request.clip)

    def copy(self, request: Request) -> object:
        with self._lock:
            clip = self._unchanged(request)
            documents.edit_a_copy(clip, self._opened(clip).pictures)
            return self._saved(request.clip)

    def _labels(self, clip: Clip) -> tuple[Boxes, range]:
        """Just what `build` would make of the saved file."""
        state = self._opened(clip)
        with state.tracking, state.pictures.lent() as video:
            if not clip.label_files or (labels := read_clip_labels(clip, video)) is None:
                raise InputError("There is no box to track. Drag on the picture to draw one.")
            if labels.complete:
                return labels.boxes.between(labels.frames), labels.frames
            tracker = ClipTracker(video, labels.boxes, stop=labels.frames.stop, known=state.runs)
            state.progress = 0.0

            def advance(frames: int) -> None:
                state.progress += frames / max(tracker.work, 1)

            boxes = tracker.run(advance).between(labels.frames)
            state.runs = tracker.runs
            return boxes, labels.frames

    def track(self, request: Request) -> object:
        boxes, frames = self._labels(self._clip(request.clip))
        shown, names = boxes[~boxes.outside], boxes.id_names
        return {
            "boxes": shown.to_columns() | {"lost": shown.lost.tolist()},
            "doubts": [
                {**vars(doubt), "instance_id": names.get(doubt.instance_id, doubt.instance_id)}
                for doubt in doubts_in(boxes)
            ],
            "last": frames[-1],
        }

    def progress(self, request: Request) -> float:
        return state.progress if (state := self._open.get(request.clip)) else 0.0

    def backwards(self, request: Request) -> object:
        """A model-made keyframe on the earliest frame to which `keyframe` can be followed with confidence."""
        clip = self._clip(request.clip)
        start, found = Boxes.from_records([request.keyframe], "The keyframe", clip.video_id), None
        with self._opened(clip).pictures.lent() as video:
            first, quad = video.frame(int(start.frame[0])), start.quad[0] if start.has_quad[0] else None
            follower = Follower(tracker_named(DEFAULT_TRACKER)(first, start.bbox[0], quad, True), first, start.bbox[0])
            for frame in video.frames_reversed(request.frame, first.index):
                if (sighting := follower.step(frame)) is None or sighting.failed:
                    break
                box = geometry.bounds(sighting.quad)
                in_view = geometry.area(geometry.clip(box, video.size)) > MIN_IN_VIEW * geometry.area(box)
                if sighting.confidence >= DOUBT and in_view:
                    found = {"frame": frame.index, **_model_made(sighting.quad, sighting.confidence, video.size)}
        if found is None:
            raise InputError("It cannot be followed to any earlier frame of the clip.")
        return found

    def suggest(self, request: Request) -> object:
        video = self._opened(self._clip(request.clip)).pictures
        detector = self._detectors[one_of("detector", request.detector, self._detectors)]()
        quads, scores = detector(video.frame(request.frame))
        made = [
            _model_made(quads[row], scores[row], video.size) for row in geometry.reading_order(geometry.bounds(quads))
        ]
        return [record for record in made if min(record["bbox"][2:]) >= 2]

    def agreement(self, request: Request) -> object:
        clip = self._clip(request.clip)
        manual = documents.read_draft(clip, self._opened(clip).pictures).manual
        if not manual:
            raise InputError("Draw the text on at least one of the sampled frames first.")
        labels, frames = self._labels(clip)
        return miou(Boxes.from_records(manual, "The manual subset", clip.video_id).between(frames), labels=labels)


def _model_made(quad: Floats, score: float, size: geometry.Size) -> dict[str, Any]:
    bbox = geometry.clip(geometry.bounds(quad), size)
    return {
        "bbox": bbox.round(2).tolist(),
        "quad": quad.round(2).tolist(),
        "score": round(float(np.nan_to_num(score)), 3),
    }
