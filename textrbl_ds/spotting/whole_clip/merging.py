"""One track for each piece of text: duplicates, fragments and nested boxes are merged, and so is text that returns."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np
from rapidfuzz.fuzz import partial_ratio
from rapidfuzz.process import extract

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Ints
from textrbl_ds.spotting.crops import sides
from textrbl_ds.spotting.whole_clip.tracks import SURE, TextTrack, reshaped
from textrbl_ds.spotting.whole_clip.voting import is_part, letters, similarity
from textrbl_ds.tracking.trackers.planar import LOCKED

COVERED = 0.5  # the share of the smaller quad from which two tracks are on the same text
TWICE_READ = 0.7  # the least support of a line that was found and surely read twice
SAME_SHAPE = 0.5  # IoU
SAME_TEXT = 0.75  # similarity of transcripts
SAME_LOOK = 0.6  # correlation with the surroundings, for text that returns
BRIEF_GAP = 30  # frames: so soon and in the same place, the same transcript is enough


def _support(track: TextTrack, looked_at: Sequence[int], match: float = LOCKED) -> float:
    """How often the detector found it, of the times that it looked while the track had this `match`; both plus one."""
    during = looked_at[bisect_left(looked_at, min(track.places)) : bisect_right(looked_at, max(track.places))]
    clear = {frame for frame in during if frame in track.places and track.places[frame][1] >= match}
    return (len(track.detected) + 1) / (len(clear | track.detected) + 1)


def _merit(track: TextTrack, looked_at: Sequence[int]) -> float:
    """A whole line goes before its words, unless it is read worse or the detector seldom sees it as one."""
    text, found = track.transcript, _support(track, looked_at, 0)
    found = max(found, TWICE_READ) if len(track.detected) >= 2 and track.sure_readings >= 2 else found
    return (len(letters(text.text)) + 0.5) * (text.confidence + 0.01) ** 4 * found


def _shared_frames(track: TextTrack, other: TextTrack) -> tuple[Ints, float]:
    """The frames on which the two cover each other, and their usual IoU there."""
    frames = np.array(sorted(track.places.keys() & other.places.keys()), np.int64)
    ours, theirs = track.quads(frames), other.quads(frames)
    if not len(frames) or not geometry.intersection(geometry.bounds(ours), geometry.bounds(theirs)).any():
        return frames[:0], 0.0
    shared, areas = geometry.quad_intersection(ours, theirs), abs(geometry.signed_area(np.array([ours, theirs])))
    covered = shared > COVERED * areas.min(0)
    return frames[covered], float(np.median((shared / (areas.sum(0) - shared))[covered])) if covered.any() else 0.0


def _absorb(winner: TextTrack, loser: TextTrack, shared: Ints | None = None) -> None:
    """The winner takes the other's frames; in its own shape, if they share some."""
    extra = sorted(loser.places.keys() - winner.places.keys())
    quads = loser.quads(extra)
    if shared is not None:
        middle = max(shared.tolist(), key=lambda frame: winner.places[frame][1] + loser.places[frame][1])
        quads = reshaped(quads, loser.places[middle][0], winner.places[middle][0])
    winner.places |= {frame: (quad, loser.places[frame][1]) for frame, quad in zip(extra, quads)}
    winner.detected |= loser.detected
    winner.vote(*loser.readings)


def _stands_beside(track: TextTrack, winner: TextTrack, frame: int) -> bool:
    """Whether both are real though one lies in the other's box, as small print between large letters does."""
    small, large = sorted(min(sides(each.places[frame][0])) for each in (track, winner))
    a, b = sorted((letters(each.transcript.text) for each in (track, winner)), key=len)
    return small < 0.4 * large and a not in b and track.transcript.confidence >= SURE and len(a) > 1


def _yield_to(track: TextTrack, winner: TextTrack) -> None:
    """Take from `track` what `winner` explains."""
    shared, overlap = _shared_frames(track, winner)
    if not len(shared) or _stands_beside(track, winner, int(shared[0])):
        return
    seen_together = bool((track.detected | winner.detected) & set(shared.tolist()))
    alike = similarity(track.transcript.text, winner.transcript.text) >= SAME_TEXT
    if overlap >= SAME_SHAPE and (alike or (seen_together and track.transcript.confidence < SURE)):
        _absorb(winner, track, shared)
        track.places = {}
        return
    sizes = abs(geometry.signed_area(np.concatenate([each.quads(shared[:1]) for each in (track, winner)])))
    if seen_together and COVERED * sizes[0] > sizes[1] and len(shared) > len(track.places) / 2:
        track.is_rival = True
        return
    for frame in shared.tolist():
        del track.places[frame]
    track.detected &= track.places.keys()
    is_a_part = seen_together and letters(track.transcript.text) in letters(winner.transcript.text)
    if is_a_part or not track.detected:
        track.places = {}


def _without_duplicates(tracks: list[TextTrack], looked_at: Sequence[int]) -> list[TextTrack]:
    """Tracks are taken by merit, and each gives way to those before it."""
    kept: list[TextTrack] = []
    spans = np.zeros((len(tracks), 2), np.int64)
    for track in sorted(tracks, key=lambda track: -_merit(track, looked_at)):
        first, last = min(track.places), max(track.places)
        for at in np.flatnonzero((spans[: len(kept), 0] <= last) & (spans[: len(kept), 1] >= first)).tolist():
            _yield_to(track, kept[at])
            if not track.places:
                spans[at] = min(kept[at].places), max(kept[at].places)
            if not track.places or track.is_rival:
                break
        else:
            spans[len(kept)] = min(track.places), max(track.places)
            kept.append(track)
    return kept


def _return_merit(earlier: TextTrack, later: TextTrack) -> float:
    """Above 0 if `later` is `earlier` again."""
    if not earlier.places.keys().isdisjoint(later.places.keys()):
        return 0
    first = min(later.places)
    last = max(frame for frame in earlier.places if frame < first)
    before, after = earlier.boxes([last])[0], later.boxes([first])[0]
    smaller = min(geometry.area(before), geometry.area(after))
    near = first - last <= BRIEF_GAP and geometry.intersection(before, after) > COVERED * smaller
    short, long = sorted((earlier.transcript.text, later.transcript.text), key=lambda text: len(letters(text)))
    # Two sure readings that differ are two texts, as one caption after another is; unless one was partly hidden.
    misread = min(earlier.transcript.confidence, later.transcript.confidence) < SURE
    if not (letters(short) == letters(long) or (misread and similarity(short, long) >= SAME_TEXT)):
        interrupted = near and first - last > 1 and is_part(short, long)
        return 1 if interrupted and earlier.anchor.appearance.resembles(later.anchor.appearance) >= SAME_LOOK else 0
    look = earlier.anchor.appearance.resembles(later.anchor.appearance)
    return look + 2 if near else look if look >= SAME_LOOK else 0


def _with_returns(tracks: list[TextTrack]) -> list[TextTrack]:
    """Text that was hidden or out of view, and is back with the same transcript and look, is one track."""
    kept: list[TextTrack] = []
    texts: list[str] = []
    for track in sorted(tracks, key=lambda track: min(track.places)):
        text = letters(track.transcript.text)
        alike = extract(text, texts, scorer=partial_ratio, score_cutoff=100 * SAME_TEXT, limit=None)
        merit, at = max(((_return_merit(kept[at], track), at) for _, _, at in alike if text), default=(0, 0))
        if merit > 0:
            _absorb(kept[at], track)
        else:
            kept.append(track)
            texts.append(text)
    return kept


def merged(tracks: list[TextTrack], looked_at: Sequence[int]) -> list[TextTrack]:
    """`looked_at` are the frames that the detector saw, in order."""
    # A track that takes over another's frames may meet a third there.
    kept = _with_returns(_without_duplicates(_without_duplicates(tracks, looked_at), looked_at))
    for track in kept:
        track.support = _support(track, looked_at)
    return kept + [track for track in tracks if track.is_rival]
