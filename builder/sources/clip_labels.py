"""A clip's label file, checked against its video."""

from dataclasses import dataclass, replace

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import dense, distinct, find
from textrbl_ds.boxes import NO_ID, Boxes, literal
from textrbl_ds.boxes.keys import pack
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.errors import InputError
from textrbl_ds.formats import Labels
from textrbl_ds.formats.cvat import FRAME_NAME
from textrbl_ds.formats.parsing.names import place_of
from textrbl_ds.tracking.keyframes import with_ids
from textrbl_ds.video.base import Video
from textrbl_ds.video.reading import video_id_of
from textrbl_ds.video.sequence import ImageSequence

MAX_ASPECT_ERROR = 0.02
MIN_INSIDE = 0.25  # the share of a keyframe's box that must be in the picture
MAX_OUTSIDE = 0.2  # the share of a complete file's boxes that may be wholly out of it


@dataclass(frozen=True)
class ClipLabels:
    """A clip's records in its video's own pixels and frame numbers, and the frames that are to be stored."""

    boxes: Boxes
    complete: bool  # otherwise keyframes, all with IDs
    frames: range
    notes: tuple[str, ...] = ()

    @property
    def instances(self) -> int:
        """How many there are to score; without IDs, the most in one frame."""
        scored = self.boxes[self.boxes.scored & (self.boxes.frame < self.frames.stop)]
        if self.complete:
            scored = scored[scored.frame >= self.frames.start]
        if (scored.instance_id == NO_ID).any():
            return int(np.bincount(scored.frame).max())
        return len(distinct(scored.instance_id))


def _check_gap(boxes: Boxes, clip: Clip, video: ImageSequence) -> None:
    """After a missing file, a frame number may count the files or follow their names, and nothing tells which."""
    gap, end = video.gaps[0], clip.settings.end
    if (end is None or end >= gap) and max(boxes.frame.max(initial=0), clip.settings.start or 0, end or 0) >= gap:
        raise InputError(
            f"{video.path}: there is a gap between {video.files[gap - 1].name} and {video.files[gap].name}, so the"
            f" labels from frame {gap} on may belong to other pictures. Restore the missing frames, or number the files"
            " without gaps."
        )


def _by_picture(labels: Labels, clip: Clip, video: Video) -> Labels | None:
    """The labels by frame, if they all name pictures of this footage, as formats that know only images do."""
    boxes, whole = labels.boxes, labels.whole_tracks
    if isinstance(video, ImageSequence):
        frames = {place_of(video_id_of(file)): number for number, file in enumerate(video.files)}
    else:
        matches = filter(None, map(FRAME_NAME.fullmatch, {*labels.frames, *boxes.videos}))
        frames = {(match[0], 0): int(match[1]) for match in matches}
        # CVAT's other formats list every frame of a task, as its own does.
        whole = len(frames) > 1 and len(frames) == 1 + max(frames.values()) - min(frames.values())
    places = zip(map(boxes.videos.__getitem__, boxes.video.tolist()), boxes.frame.tolist())
    if not frames or ((numbers := np.array([frames.get(place, -1) for place in places], dtype=np.int64)) < 0).any():
        return None
    shown = [frames[name, n] for name, own in labels.frames.items() for n in own if (name, n) in frames]
    return replace(labels, boxes=replace(boxes, frame=numbers), frames={clip.video_id: shown}, whole_tracks=whole)


def _of_clip(labels: Labels, clip: Clip, video: Video) -> Labels:
    """With the clip's frame numbers, under its name alone."""
    boxes = labels.boxes
    boxes.refuse(boxes.frame < 0, "a label file needs a frame number; image_id is for predictions.")
    is_named = not {clip.video_id, video_id_of(clip.label_file)}.isdisjoint(boxes.videos)
    if by_picture := (clip.is_photograph or not is_named) and _by_picture(labels, clip, video):
        labels = by_picture
    else:
        _check_names(labels, clip, video)
    size = next((labels.sizes[name] for name in (clip.video_id, *boxes.videos) if name in labels.sizes), None)
    frames = labels.frames.get(next(iter(boxes.videos), clip.video_id), labels.frames.get(clip.video_id))
    return replace(
        labels,
        boxes=replace(labels.boxes, videos=(clip.video_id,), video=np.zeros(len(boxes), dtype=np.int64)),
        frames={clip.video_id: frames} if frames else {},
        sizes={clip.video_id: size} if size else {},
    )


def _check_names(labels: Labels, clip: Clip, video: Video) -> None:
    boxes, implied = labels.boxes, video_id_of(clip.label_file)
    if clip.is_photograph and len(boxes.videos) == 1:
        implied = boxes.videos[0]
    if isinstance(video, ImageSequence) and video.gaps:
        _check_gap(boxes, clip, video)
    # Other tools name the video as it was uploaded, so their file of one video belongs to the one beside it.
    uploaded = boxes.videos if labels.sizes and len(boxes.videos) == 1 else ()
    mine = boxes.video_numbers(dict.fromkeys((clip.video_id, implied, *uploaded), 0)) == 0
    wanted = literal(repr(clip.video_id))
    boxes.refuse(~mine, f"it is of the video {{video}}, but lies beside {wanted}. Correct video_id, or leave it out.")


def _resized(boxes: Boxes, size: geometry.Size, video: Video) -> Boxes:
    x, y = video.size[0] / size[0], video.size[1] / size[1]
    if abs(x / y - 1) > MAX_ASPECT_ERROR:
        sizes = "{} x {} frames, but {} is {} x {}".format(*size, video.path.name, *video.size)
        raise InputError(f"{boxes.source}: it was made on {sizes}: a turned or cropped copy. Label the file itself.")
    return boxes.scaled(x, y)


def _retimed(boxes: Boxes, fps: float, video: Video) -> Boxes:
    """Each record on the video's frame that is nearest in time; of two on one frame, the later."""
    times = np.array(video.timestamps) - video.timestamps[0]
    moments = boxes.frame / fps
    boxes.refuse(
        moments > times[-1] + 1.5 / min(fps, video.fps), f"frame {{frame}} at {fps:g} fps is after the video's end."
    )
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, moments)
    boxes = replace(boxes, frame=nearest)[np.argsort(moments, kind="stable")]
    keys = np.stack([boxes.instance_id, boxes.frame], axis=1)[::-1]
    return boxes[np.sort(len(boxes) - 1 - np.unique(keys, axis=0, return_index=True)[1])]


def _check_against(boxes: Boxes, video: Video, complete: bool) -> None:
    mend = "Frames count from 0; were the labels made on another copy, or at another frame rate?"
    past = (boxes.frame >= video.length) & ~boxes.outside
    boxes.refuse(past, f"frame {{frame}} is past the video's last frame, {video.length - 1}. {mend}")
    drawn = boxes[~boxes.outside]
    frame = "the {} x {} frame".format(*video.size)
    if len(drawn) and (drawn.bbox <= 1).all():
        drawn.refuse(~drawn.outside, "bbox {bbox} looks like fractions of the frame. Give pixels.")
    inside = geometry.area(geometry.clip(drawn.bbox, video.size))
    mend = "Give x, y, width, height in the pixels of this file, not of a resized copy."
    if not complete:
        drawn.refuse(
            drawn.bbox[:, 2:].min(1) < 1, "bbox {bbox} is under a pixel wide or high, so it cannot be tracked."
        )
        drawn.refuse(inside < MIN_INSIDE * geometry.area(drawn.bbox), f"bbox {{bbox}} lies outside {frame}. {mend}")
    elif len(drawn) and (inside == 0).mean() > MAX_OUTSIDE:
        drawn.refuse(inside == 0, f"bbox {{bbox}} lies outside {frame}. {mend}")


def _keyframes_only(boxes: Boxes) -> Boxes:
    """Drawn boxes, and each instance's first. A track that just stops gets an `outside` there."""
    boxes = boxes.sorted()
    boxes.refuse(boxes.instance_id == NO_ID, "it has no instance_id, which --retrack needs.")
    keys = pack(dense(boxes.instance_id), boxes.frame)
    shown = np.sort(keys[~boxes.outside])
    begins = ~boxes.outside & (find(shown, keys - 1) < 0)
    stops = boxes[~boxes.outside & (find(np.sort(keys), keys + 1) < 0)]
    ends = replace(
        Boxes.of(stops.videos, stops.frame + 1, instance_id=stops.instance_id, outside=np.ones(len(stops), dtype=bool)),
        source=boxes.source,
    )
    kept = boxes[boxes.keyframe | begins]
    return Boxes.concat([replace(kept, keyframe=np.ones(len(kept), dtype=bool)), ends])


def read_clip_labels(
    clip: Clip, video: Video, retrack: bool = False, earlier: Boxes | None = None
) -> ClipLabels | None:
    """None if the file holds no box. `earlier` is the last build's labels, whose IDs are kept."""
    labels = clip.read_labels()
    labels = _of_clip(labels.sized(dict.fromkeys(labels.unsized, video.size)), clip, video)
    boxes, complete, notes = labels.boxes, labels.complete, list(labels.notes)
    if clip.is_photograph:
        # Its boxes are all its text, and none at all is an answer too.
        labels, complete, retrack = replace(labels, whole_tracks=True), True, False
    if boxes.outside.all() and not labels.whole_tracks:
        return None
    if (size := labels.sizes.get(clip.video_id, video.size)) != video.size:
        boxes = _resized(boxes, size, video)
        notes.append("boxes scaled from {} x {}".format(*size))
    if labels.fps and abs(labels.fps - video.fps) * video.length / video.fps > 0.5:
        boxes, complete = _retimed(boxes, labels.fps, video), False
        notes.append(f"frames mapped from {labels.fps:g} fps")
    if labels.sparse:
        boxes = replace(boxes, keyframe=np.ones(len(boxes), dtype=bool))
    if complete and retrack:
        boxes, complete = _keyframes_only(boxes), False
    boxes.refuse_repeated_ids()
    _check_against(boxes, video, complete)
    if not complete:
        boxes = with_ids(boxes, earlier)
    start = 0 if labels.whole_tracks and complete else int(boxes.frame.min())
    end = video.length - 1
    if (covered := labels.frames.get(clip.video_id)) and (complete or labels.sparse):
        start, end = max(start, min(covered)), min(end, max(covered))
    return ClipLabels(boxes.sorted(), complete, _trimmed(range(start, end + 1), clip, video), tuple(notes))


def _trimmed(labelled: range, clip: Clip, video: Video) -> range:
    start, end = clip.settings.start or 0, video.length if clip.settings.end is None else clip.settings.end
    frames = range(max(start, labelled.start), min(end + 1, labelled.stop))
    if not frames or end > video.length:
        raise InputError(
            f"{clip.path}: clips.csv asks for frames {start} to {end}, but it has {video.length} frames, and labels"
            f" for {labelled.start} to {labelled.stop - 1}. Correct start and end."
        )
    return frames
