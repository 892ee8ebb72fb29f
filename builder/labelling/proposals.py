"""A model's keyframes for the text of a clip that has no label yet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Flags, Floats, Ints, find, groups
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.labelling.reviewed import DeletedText
from textrbl_ds.spotting.whole_clip.spotter import Spotter
from textrbl_ds.spotting.whole_clip.tracks import TextTrack
from textrbl_ds.spotting.whole_clip.voting import letters
from textrbl_ds.spotting.whole_clip.windows import Schedule
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.tracking.keyframes import with_ids
from textrbl_ds.video.base import Video

# To be scored, a track needs all of these. Text in a script that the reader lacks is seldom read surely.
MIN_SCORE, MIN_WEAKEST, MIN_LETTERS, MIN_FRAMES = 0.9, 0.6, 2, 5
MAX_ASTRAY = 0.2  # the share of its frames that `build` may still track wrongly after all rounds
MIN_DOUBTFUL_SCORE = 0.4  # below it, what the detector found only once is not even ignored
# Whatever is missed becomes a false alarm for others, so the detector looks more often than for reading.
LABELLING, IGNORING = Schedule(0.5, first_frame=True), Schedule(0.25, first_frame=True)
MAX_GAP = 5  # frames for which text may be unseen without an `outside` record
MIN_IN_VIEW = 0.5  # of a keyframe
TOUCHING, LABELLED = 0.5, 0.45  # shares: of the smaller of two boxes, and of a track's own, that labels cover
PASSING = 0.1  # the share of a track's frames on which a label may merely pass over it
FAITHFUL, ROUGHLY = 0.7, 0.5  # IoU between a tracked box and the spotted one; the second for an ignored one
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
    return (
        track.score >= MIN_SCORE
        and track.sure_readings > 0
        and (track.transcript.weakest or 1) >= MIN_WEAKEST
        and len(letters(track.transcript.text)) >= MIN_LETTERS
        and len(track.places) >= MIN_FRAMES
    )


def share_in_view(quads: Floats, size: geometry.Size) -> Floats:
    """The share of each quad's upright box that is inside the frame."""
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
    if touched.mean() < PASSING and touched.sum() <= MAX_GAP:
        return track.frames, False
    # People draw tighter boxes than a detector does, so a box is taken to cover a line that it nearly spans.
    whole = np.median(share[touched]) >= LABELLED
    return track.frames[~touched] if whole else track.frames, True


def _runs(track: TextTrack, frames: Ints, size: geometry.Size, shortest: int) -> Iterator[Ints]:
    """Each begins where a keyframe can stand."""
    for run in np.split(frames, np.flatnonzero(np.diff(frames) > MAX_GAP + 1) + 1):
        if len(fit := np.flatnonzero(share_in_view(track.quads(run), size) >= MIN_IN_VIEW)) >= shortest:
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


def _astray(instance: _Instance, tracked: Boxes, size: geometry.Size) -> list[Ints]:
    """The stretches of frames on which `tracked` does not give the instance."""
    frames = np.concatenate(instance.runs)
    quads, rows = instance.track.quads(frames), find(tracked.frame, frames)
    overlap = geometry.iou(geometry.clip(geometry.bounds(quads), size), tracked.bbox[rows])
    right = overlap >= ROUGHLY if instance.ignore else (overlap >= FAITHFUL) & ~tracked.ignore[rows]
    wrong = frames[~(right & (rows >= 0)) & (share_in_view(quads, size) >= MIN_IN_VIEW)]
    stretches = np.split(wrong, np.flatnonzero(np.diff(wrong) > 1) + 1)
    return [each for each in stretches if len(each) > (MAX_GAP if instance.ignore else MAX_WRONG)]


def _add_keyframes(instance: _Instance, astray: list[Ints], size: geometry.Size) -> None:
    """One often mends all of its span, so each span gets only its best frame of those that went astray."""
    frames, track = np.concatenate(astray), instance.track
    merits = np.array([track.places[frame][1] for frame in frames]) * share_in_view(track.quads(frames), size)
    for _, rows in groups(np.searchsorted(sorted(instance.keyframes), frames)):
        instance.keyframes.add(int(frames[rows[merits[rows].argmax()]]))


def _settle(instance: _Instance, astray: list[Ints]) -> None:
    """What still strays is pinned down; or, if that is much of it, it is too unstable to be scored."""
    if sum(map(len, astray)) > MAX_ASTRAY * sum(map(len, instance.runs)):
        instance.ignore = True
    elif not instance.ignore:
        instance.keyframes.update(frame for each in astray for frame in each[:: MAX_WRONG + 1].tolist())


def _fewest_keyframes(video_id: str, instances: list[_Instance], video: Video, stop: int) -> Boxes:
    """Each run's first frame; and then, tracking as `build` does, more wherever a track strays."""
    known: dict[str, Floats] = {}
    unsure = {each.key: each for each in instances}
    for rounds_left in reversed(range(ROUNDS)):
        tracker = ClipTracker(video, _records(video_id, list(unsure.values()), video, stop), stop=stop, known=known)
        tracked, known = tracker.run(), tracker.runs
        tracked = tracked[~tracked.outside]
        for key, rows in groups(tracked.instance_id):
            if not (astray := _astray(unsure[key], tracked[rows], video.size)):
                del unsure[key]
            elif rounds_left:
                _add_keyframes(unsure[key], astray, video.size)
            else:
                _settle(unsure[key], astray)
        if not unsure:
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
    deleted: Boxes | None = None,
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
        deleted: The keyframes of instances that a person has deleted. Their text is not proposed again.
    """
    spotter = replace(spotter, schedule=IGNORING if as_ignore else LABELLING)
    tracks = spotter.tracks(video, frames, lambda done: advance(SPOTTING_SHARE * done))
    if deleted and tracks:
        unwanted = DeletedText(video, deleted, frames.stop)
        tracks = [track for track in tracks if not unwanted.has(track.frames, track.quads(track.frames))]
    keyframes = with_ids(keyframes)
    labels = ClipTracker(video, keyframes, stop=frames.stop).run() if len(keyframes) and tracks else keyframes
    labels, keys, instances = labels[~labels.outside], count(int(keyframes.instance_id.max(initial=0)) + 1), []
    for track in tracks:
        if track.score < MIN_DOUBTFUL_SCORE and len(track.detected) < 2 and not as_ignore:
            continue
        unlabelled, adjoins = _unlabelled_frames(track, labels)
        if runs := list(_runs(track, unlabelled, video.size, MIN_FRAMES if adjoins else 1)):
            ignore = as_ignore or adjoins or not is_reliable(track)
            instances.append(_Instance(next(keys), track, runs, ignore, {int(run[0]) for run in runs}))
    proposed = _fewest_keyframes(video_id, instances, video, frames.stop) if instances else Boxes.empty()
    advance((1 - SPOTTING_SHARE) * len(frames))
    return replace(proposed, source="The model's keyframes")
