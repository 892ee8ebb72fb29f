"""A model's keyframes for the text of a clip that has no label yet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Flags, Floats, Ints, find, groups
from textrbl_ds.boxes import Boxes
from textrbl_ds.spotting.whole_clip.spotter import Spotter
from textrbl_ds.spotting.whole_clip.tracks import TextTrack
from textrbl_ds.spotting.whole_clip.voting import letters
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.tracking.keyframes import with_ids
from textrbl_ds.video.base import Video

# To be scored, a track needs all of these. A script that the reader lacks fails the second or the third.
MIN_SCORE, MIN_WEAKEST, MIN_AGREEING, MIN_LETTERS, MIN_FRAMES = 0.9, 0.6, 0.6, 2, 5
MIN_DOUBTFUL_SCORE = 0.4  # below it, what the detector found only once is not even ignored
MAX_GAP = 5  # frames for which text may be unseen without an `outside` record
MIN_IN_VIEW = 0.5  # of a keyframe
TOUCHING, LABELLED = 0.5, 0.6  # shares: of the smaller of two boxes, and of a track's own, that labels cover
FAITHFUL = 0.7  # IoU between a tracked box and the spotted one
MAX_WRONG = 2  # frames in a row that need no further keyframe
ROUNDS = 4  # of tracking and adding keyframes
SPOTTING_SHARE = 0.7  # of the work


@dataclass
class _Instance:
    """What `build` should give again, and the frames that are keyframes so far."""

    key: int
    track: TextTrack
    runs: list[Ints]  # its frames, in stretches between which it is `outside`
    ignore: bool
    keyframes: set[int]


def is_reliable(track: TextTrack) -> bool:
    """Whether its box and its transcript are fit to be scored against."""
    text = letters(track.transcript.text)
    weights = np.array([reading.confidence for reading in track.readings]) ** 12
    agreeing = np.array([letters(reading.text) in text for reading in track.readings])
    return (
        track.score >= MIN_SCORE
        and (track.transcript.weakest or 1) >= MIN_WEAKEST
        and weights[agreeing].sum() >= MIN_AGREEING * weights.sum()
        and len(text) >= MIN_LETTERS
        and len(track.places) >= MIN_FRAMES
    )


def _in_view(quads: Floats, size: geometry.Size) -> Floats:
    boxes = geometry.bounds(quads)
    return geometry.area(geometry.clip(boxes, size)) / np.maximum(geometry.area(boxes), 1e-9)


def _cover(track: TextTrack, labels: Boxes) -> tuple[Flags, Floats]:
    """For each of the track's frames: whether a label is on it, and the share of it that labels cover."""
    frames = track.frames
    near = labels[(at := find(frames, labels.frame)) >= 0]
    at, quads = at[at >= 0], track.quads(frames)
    shared = geometry.quad_intersection(quads[at], near.outlines)
    own = abs(geometry.signed_area(quads))
    touching = shared > TOUCHING * np.minimum(own[at], abs(geometry.signed_area(near.outlines)))
    return np.bincount(at, touching, len(frames)) > 0, np.bincount(at, shared * touching, len(frames)) / own


def _unlabelled_frames(track: TextTrack, labels: Boxes) -> tuple[Ints, bool]:
    """The frames on which a track still needs a label, and whether it shares its text with labels that exist."""
    touched, share = _cover(track, labels)
    if touched.mean() < 0.1 and touched.sum() <= MAX_GAP:
        return track.frames, False
    # People draw tighter boxes than a detector does, so a box is taken to cover a line that it nearly spans.
    whole = np.median(share[touched]) >= LABELLED * 0.75
    return track.frames[~touched] if whole else track.frames, True


def _runs(track: TextTrack, frames: Ints, size: geometry.Size, shortest: int) -> Iterator[Ints]:
    """Each begins where a keyframe can stand."""
    for run in np.split(frames, np.flatnonzero(np.diff(frames) > MAX_GAP + 1) + 1):
        if len(fit := np.flatnonzero(_in_view(track.quads(run), size) >= MIN_IN_VIEW)) >= shortest:
            yield run[fit[0] :]


def _records(video_id: str, instances: list[_Instance], video: Video, stop: int) -> Boxes:
    records = []
    for each in instances:
        track, common = each.track, {"instance_id": each.key, "origin": "model"}
        text = track.transcript.text if is_reliable(track) else None
        for frame in sorted(each.keyframes):
            quad = track.places[frame][0].round(1)
            shape = {"bbox": geometry.clip(geometry.bounds(quad), video.size).round(1).tolist(), "quad": quad.tolist()}
            records.append(
                {"frame": frame, **shape, "text": text, "score": round(track.score, 3), "ignore": each.ignore, **common}
            )
        records += [{"frame": int(run[-1]) + 1, "outside": True, **common} for run in each.runs if run[-1] + 1 < stop]
    return Boxes.from_records(records, "The model's keyframes", video_id).sorted()


def _corrections(instance: _Instance, tracked: Boxes, size: geometry.Size) -> Iterator[int]:
    """For each stretch in which `tracked` strays from the instance, the frame that makes the best keyframe."""
    frames = np.concatenate(instance.runs)
    quads, matches = instance.track.quads(frames), np.array([instance.track.places[each][1] for each in frames])
    rows = find(tracked.frame, frames)
    overlap = geometry.iou(geometry.clip(geometry.bounds(quads), size), tracked.bbox[rows])
    right = (rows >= 0) & (overlap >= FAITHFUL) & (instance.ignore | ~tracked.ignore[rows])
    wrong = np.flatnonzero(~right & (_in_view(quads, size) >= MIN_IN_VIEW))
    stretches = [each for each in np.split(wrong, np.flatnonzero(np.diff(wrong) > 1) + 1) if len(each) > MAX_WRONG]
    # One keyframe often mends all of its span, so a span gets one a round.
    spans = np.searchsorted(sorted(instance.keyframes), [frames[each[0]] for each in stretches])
    for _, own in groups(spans):
        rows = np.concatenate([stretches[at] for at in own])
        yield int(frames[rows[(matches[rows] * _in_view(quads[rows], size)).argmax()]])


def _fewest_keyframes(video_id: str, instances: list[_Instance], video: Video, stop: int) -> Boxes:
    """Each run's first frame; and then, as `build` would track them, one more wherever a track strays."""
    known: dict[str, Floats] = {}
    by_key = {each.key: each for each in instances}
    for _ in range(ROUNDS):
        tracker = ClipTracker(video, _records(video_id, instances, video, stop), stop=stop, known=known)
        tracked, known = tracker.run(), known | tracker.runs
        tracked = tracked[~tracked.outside]
        added = [
            (by_key[key], frame)
            for key, rows in groups(tracked.instance_id)
            for frame in _corrections(by_key[key], tracked[rows], video.size)
        ]
        for instance, frame in added:
            instance.keyframes.add(frame)
        if not added:
            break
    return _records(video_id, instances, video, stop)


def proposed_keyframes(
    video_id: str,
    video: Video,
    keyframes: Boxes,
    frames: range,
    spotter: Spotter,
    as_ignore: bool = False,
    advance: Callable[[float], None] = lambda frames: None,
) -> Boxes:
    """New instances, with `origin: model` and a `score`, for the text that `keyframes` do not cover.

    Args:
        video_id: The name that the records get.
        video: The footage.
        keyframes: The clip's present ones, which may be none. New IDs follow theirs.
        frames: The clip; nothing is added outside it.
        spotter: Finds and reads the text.
        as_ignore: Make all of them `ignore`, not only the doubtful ones and those that adjoin a present label.
        advance: Told of as many frames as the clip has.
    """
    tracks = spotter.tracks(video, frames, lambda done: advance(SPOTTING_SHARE * done))
    keyframes = with_ids(keyframes)
    labels = ClipTracker(video, keyframes, stop=frames.stop).run() if len(keyframes) and tracks else keyframes
    labels, keys, instances = labels[~labels.outside], count(int(keyframes.instance_id.max(initial=0)) + 1), []
    for track in tracks:
        if track.score < MIN_DOUBTFUL_SCORE and len(track.detected) < 2:
            continue
        unlabelled, adjoins = _unlabelled_frames(track, labels)
        if runs := list(_runs(track, unlabelled, video.size, MIN_FRAMES if adjoins else 1)):
            ignore = as_ignore or adjoins or not is_reliable(track)
            instances.append(_Instance(next(keys), track, runs, ignore, {int(run[0]) for run in runs}))
    proposed = _fewest_keyframes(video_id, instances, video, frames.stop) if instances else Boxes.empty()
    advance((1 - SPOTTING_SHARE) * len(frames))
    return replace(proposed, source="The model's keyframes")
