"""`LabellingApi`: everything that the page can ask of a source folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from threading import Lock, RLock
from typing import Any

import msgspec
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import MODEL
from textrbl_ds.builder.labelling.clip_tracking import ClipTracking, RunsInMemory
from textrbl_ds.builder.labelling.page import documents
from textrbl_ds.builder.labelling.page.documents import Draft, StaleError
from textrbl_ds.builder.labelling.page.frame_cache import FrameCache
from textrbl_ds.builder.labelling.review import doubts_in
from textrbl_ds.builder.sources.clip_labels import read_clip_labels
from textrbl_ds.builder.sources.clips import LEAD_IN, Clip
from textrbl_ds.builder.sources.finding import find_clips
from textrbl_ds.builder.sources.keyframe_files import is_editable
from textrbl_ds.dataset.manifest import Labelling
from textrbl_ds.defaults import DEFAULT_TRACKER
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.metrics.agreement import miou
from textrbl_ds.spotting.detection import Detector
from textrbl_ds.tracking import DOUBT, tracker_named
from textrbl_ds.tracking.follower import Follower
from textrbl_ds.tracking.scene import SceneMotion
from textrbl_ds.video.reading import open_video

OPEN_CLIPS = 3
MIN_IN_VIEW = 0.6  # of a box that is to become a keyframe
Detectors = Mapping[str, Callable[[], Detector]]  # a loader for each


class Request(msgspec.Struct, frozen=True):
    clip: str = ""
    revision: str = ""
    draft: Draft = Draft()
    frame: int = 0
    detector: str = ""
    keyframe: dict[str, Any] = {}


@dataclass
class _OpenClip:
    frames: FrameCache
    stamp: int
    runs: RunsInMemory = field(default_factory=RunsInMemory)
    progress: float = 0.0
    tracking: Lock = field(default_factory=Lock)


class LabellingApi:
    def __init__(self, source: Path, detectors: Detectors) -> None:
        self._source, self._detectors = source, {name: cache(load) for name, load in detectors.items()}
        self._open: dict[str, _OpenClip] = {}
        self._lock = RLock()
        if not self._clips():
            raise InputError(f"{source}: it holds photographs. The page labels videos and folders of frames.")

    def _clips(self) -> list[Clip]:
        return [clip for clip in find_clips(self._source)[0] if not clip.is_photograph]

    def _clip(self, name: str) -> Clip:
        clips = {clip.video_id: clip for clip in self._clips()}
        if name not in clips:
            raise InputError(f"There is no clip {name!r} in the folder any more. Reload the page.")
        return clips[name]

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
        return (self._open.get(name) or self._opened(self._clip(name))).frames.jpeg(index)

    def clips(self, _: Request) -> object:
        listed = [{"name": clip.video_id, "status": documents.status(clip)} for clip in self._clips()]
        return {"clips": listed, "detectors": list(self._detectors), "doubt": DOUBT}

    def open(self, request: Request) -> object:
        with self._lock:
            clip = self._clip(request.clip)
            for name in self._open.keys() - {clip.video_id}:
                self._open[name].frames.release()
            state = self._opened(clip)
            video = state.frames
            video.prefetch_from(0)
            return {
                "draft": documents.read_draft(clip, video),
                "locked": None if is_editable(clip) else clip.label_file.name,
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
            documents.write_draft(clip, self._opened(clip).frames, request.draft)
            return self._saved(request.clip)

    def approve(self, request: Request) -> object:
        with self._lock:
            documents.approve(self._unchanged(request))
            return self._saved(request.clip)

    def copy(self, request: Request) -> object:
        with self._lock:
            clip = self._unchanged(request)
            documents.edit_a_copy(clip, self._opened(clip).frames)
            return self._saved(request.clip)

    def _labels(self, clip: Clip) -> tuple[Boxes, range]:
        """Just what `build` would make of the saved file."""
        state = self._opened(clip)
        with state.tracking, state.frames.reserved() as video:
            if not clip.label_files or (labels := read_clip_labels(clip, video)) is None:
                raise InputError("There is no box to track. Drag on the picture to draw one.")
            state.progress = 0.0

            def advance(share: float) -> None:
                state.progress += share

            return ClipTracking(video, labels, Labelling(), state.runs).run(advance), labels.frames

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
        with self._opened(clip).frames.reserved() as video:
            first, quad = video.frame(int(start.frame[0])), start.quad[0] if start.has_quad[0] else None
            follower = Follower(tracker_named(DEFAULT_TRACKER)(first, start.bbox[0], quad, True), first, start.bbox[0])
            for later, frame in pairwise(chain([first], video.frames_reversed(request.frame, first.index))):
                if (sighting := follower.step(frame, SceneMotion(later, frame))) is None or sighting.failed:
                    break
                box = geometry.bounds(sighting.quad)
                in_view = geometry.area(geometry.clip(box, video.size)) > MIN_IN_VIEW * geometry.area(box)
                if sighting.confidence >= DOUBT and in_view:
                    found = {"frame": frame.index, **_model_made(sighting.quad, sighting.confidence, video.size)}
        if found is None:
            raise InputError("It cannot be followed to any earlier frame of the clip.")
        return found

    def suggest(self, request: Request) -> object:
        video = self._opened(self._clip(request.clip)).frames
        detector = self._detectors[one_of("detector", request.detector, self._detectors)]()
        found = detector(video.frame(request.frame))
        made: list[dict[str, Any]] = [
            _model_made(found.quads[row], found.scores[row], video.size)
            | ({"text": text} if (text := found.text(row)) else {})
            for row in geometry.reading_order(geometry.bounds(found.quads))
        ]
        return [record for record in made if min(record["bbox"][2:]) >= 2]

    def agreement(self, request: Request) -> object:
        clip = self._clip(request.clip)
        manual = documents.read_draft(clip, self._opened(clip).frames).manual
        if not manual:
            raise InputError("Draw the text on at least one of the sampled frames first.")
        labels, frames = self._labels(clip)
        return miou(Boxes.from_records(manual, "The manual subset", clip.video_id).between(frames), labels=labels)


def _model_made(quad: Floats, score: float, size: geometry.Size) -> dict[str, Any]:
    bbox = geometry.clip(geometry.bounds(quad), size)
    return {
        "bbox": bbox.round(2).tolist(),
        "quad": quad.round(2).tolist(),
        "origin": MODEL,
        "score": round(float(np.nan_to_num(score)), 3),
    }
