"""HOTA, CLEAR, IDF1 and ATA as TrackEval defines them, for many videos at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Flags, Floats, Ints, chunks, distinct, find, groups, ranges, run_starts
from textrbl_ds._util.assignment import best_matching, is_shared
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.keys import major, minor, pack
from textrbl_ds.eval.matching.hits import MIN_IOU, ROUNDING, Matching
from textrbl_ds.eval.matching.overlaps import Overlaps
from textrbl_ds.eval.results import Tracking

ALPHAS = np.arange(0.05, 0.99, 0.05)
EPSILON = np.finfo(float).eps
# Weights in CLEAR's matching, beside the IoU: of keeping a partner, and under `icdar` of one more hit.
_CONTINUITY, _ICDAR_HIT = 1000.0, 10.0
_TABLE_CELLS_AN_EDGE = 2  # up to so many, a table of all pairs of tracks is faster than sorting
_LOOKUPS = 1 << 20  # at a time


@dataclass(frozen=True)
class Tracks:
    """One side's scored boxes, by track. A track is an ID within a video."""

    number: Ints  # of each box; -1 for one that is not scored
    length: Ints
    video: Ints
    frames: Ints  # sorted: the key of each box's track and frame

    @classmethod
    def of(cls, boxes: Boxes, scored: Flags) -> "Tracks":
        """The tracks of the `scored` ones among `boxes`."""
        ids = boxes.instance_id[scored]
        keys = pack(boxes.video[scored], np.searchsorted(distinct(ids), ids))
        tracks, number = distinct(keys), np.full(len(boxes), -1)
        number[scored] = own = np.searchsorted(tracks, keys)
        return cls(number, np.bincount(own), major(tracks), np.sort(pack(own, boxes.frame[scored])))


@dataclass(frozen=True)
class Clear:
    """The pairs that CLEAR matches, in frame order, and which of them are switches."""

    hits: Overlaps
    switched: Flags


def _eligible(matching: Matching) -> Flags:
    iou = matching.scored.iou
    return iou > MIN_IOU + ROUNDING if matching.protocol == "icdar" else iou >= MIN_IOU - EPSILON


def _steps(matching: Matching) -> Ints:
    """For each truth, its frame's number among the frames that have boxes on both sides."""
    truth, predicted = matching.truth, matching.predicted
    keys = truth.frame_keys
    own, other = distinct(keys[~truth.ignore]), distinct(predicted.frame_keys[~matching.dropped])
    return np.searchsorted(own[find(other, own) >= 0], keys)


def _turns(pairs: Overlaps, step: Ints, video: Ints) -> Ints:
    """For each pair: 2k + 1 if it is a choice in its video's k-th frame with any, and 2k if it comes just before that.

    `step` and `video` are those of each truth.
    """
    choice = is_shared(pairs.truth) | is_shared(pairs.predicted)
    rows = pairs.truth[run_starts(pairs.truth)]
    has_choice = np.bincount(step[pairs.truth], choice) > 0
    before: Ints = (np.cumsum(has_choice) - has_choice)[step[rows]]
    turns = np.zeros_like(step)
    turns[rows] = 2 * (before - np.maximum.accumulate(np.where(run_starts(video[rows]), before, 0)))
    of_pairs: Ints = turns[pairs.truth] + choice
    return of_pairs


def clear(matching: Matching, truth: Tracks, predicted: Tracks) -> Clear:
    """A truth prefers its partner of the previous frame; under `icdar`, its most recent partner however long ago.

    Only frames with a choice depend on the past, so the k-th such frame of every video is solved in one call.
    """
    pairs, icdar, step = matching.scored, matching.protocol == "icdar", _steps(matching)
    pairs = pairs[_eligible(matching)]
    turns = groups(_turns(pairs, step, matching.truth.video))
    last_partner, last_step = np.full((2, len(truth.length)), -2)
    taken = np.zeros(len(pairs), dtype=bool)
    for turn, edges in turns:
        rows, partner = pairs.truth[edges], predicted.number[pairs.predicted[edges]]
        track = truth.number[rows]
        if turn % 2:
            kept = (last_partner[track] == partner) & (icdar | (last_step[track] == step[rows] - 1))
            best = best_matching(track, partner, _CONTINUITY * kept + pairs.iou[edges] + (_ICDAR_HIT if icdar else 0))
            edges, rows, track, partner = edges[best], rows[best], track[best], partner[best]
        taken[edges] = True
        np.maximum.at(last_step, track, step[rows])
        latest = last_step[track] == step[rows]
        last_partner[track[latest]] = partner[latest]
    hits = pairs[taken]
    track, partner = truth.number[hits.truth], predicted.number[hits.predicted]
    order = minor(np.sort(pack(track, np.arange(len(track)))))
    switched = np.zeros(len(track), dtype=bool)
    switched[order] = ~run_starts(track[order]) & run_starts(partner[order])
    return Clear(hits, switched)


class _TrackPairs:
    """The pairs of tracks that ever overlap."""

    def __init__(self, pairs: Overlaps, truth: Tracks, predicted: Tracks) -> None:
        width = max(len(predicted.length), 1)
        keys = truth.number[pairs.truth] * width + predicted.number[pairs.predicted]
        if len(truth.length) * width <= _TABLE_CELLS_AN_EDGE * len(keys):
            occurs = np.zeros(len(truth.length) * width, dtype=bool)
            occurs[keys] = True
            unique, self.of_edge = np.flatnonzero(occurs), np.cumsum(occurs)[keys] - 1
        else:
            unique = distinct(keys)
            self.of_edge = np.searchsorted(unique, keys)
        self.truth, self.predicted = np.divmod(unique, width)
        self.lengths = truth.length[self.truth] + predicted.length[self.predicted]

    def total(self, edges: Flags | slice, weights: Floats | None = None) -> Floats:
        return np.bincount(self.of_edge[edges], weights, len(self.truth)).astype(np.float64, copy=False)


def _alignments(pairs: Overlaps, tracks: _TrackPairs) -> Floats:
    """HOTA's global alignment of each pair of tracks."""
    on_truth, on_predicted = (np.bincount(side, pairs.iou)[side] for side in (pairs.truth, pairs.predicted))
    potential = tracks.total(slice(None), pairs.iou / (on_truth + on_predicted - pairs.iou))
    return potential / (tracks.lengths - potential)


def _hota_sums(pairs: Overlaps, tracks: _TrackPairs) -> Floats:
    """`[(matches, their association scores), alpha]`."""
    taken = best_matching(pairs.truth, pairs.predicted, _alignments(pairs, tracks)[tracks.of_edge] * pairs.iou)
    passed = np.searchsorted(ALPHAS - EPSILON, pairs.iou[taken], "right")
    matched = distinct(tracks.of_edge[taken])
    owners, matches, sums = np.searchsorted(matched, tracks.of_edge[taken]), np.zeros(len(matched)), []
    for level in range(len(ALPHAS), 0, -1):
        matches += np.bincount(owners[passed == level], minlength=len(matches))
        sums.append((matches.sum(), (matches**2 / (tracks.lengths[matched] - matches)).sum()))
    return np.array(sums).T


def _frames_together(a: Tracks, of_a: Ints, b: Tracks, of_b: Ints) -> Ints:
    """For pairs of tracks, the frames in which both have a box; each frame of `a`'s is looked up in `b`'s."""
    counts, starts = a.length[of_a], (np.cumsum(a.length) - a.length)[of_a]
    together = np.zeros(len(of_a), dtype=np.int64)
    for some in chunks(counts, _LOOKUPS):
        frames = minor(a.frames[ranges(starts[some], counts[some])])
        shared = find(b.frames, pack(of_b[some].repeat(counts[some]), frames)) >= 0
        together[some] = np.add.reduceat(shared.astype(np.int64), np.cumsum(counts[some]) - counts[some])
    return together


def _temporal_overlap(truth: Tracks, predicted: Tracks, t: Ints, p: Ints, agreed: Floats) -> float:
    """The greatest sum, over a pairing of tracks, of frames that agree over frames that have either."""
    together, short = np.zeros(len(t), dtype=np.int64), truth.length[t] <= predicted.length[p]
    together[short] = _frames_together(truth, t[short], predicted, p[short])
    together[~short] = _frames_together(predicted, p[~short], truth, t[~short])
    overlap = agreed / (truth.length[t] + predicted.length[p] - together)
    return float(overlap[best_matching(t, p, overlap)].sum())


def tracks_of(matching: Matching) -> tuple[Tracks, Tracks] | None:
    """None unless every scored box on both sides has an ID."""
    sides = (matching.truth, ~matching.truth.ignore), (matching.predicted, ~matching.dropped)
    if any((boxes.instance_id[scored] == NO_ID).any() for boxes, scored in sides):
        return None
    return Tracks.of(*sides[0]), Tracks.of(*sides[1])


class TrackSums(NamedTuple):
    """Sums over some videos, which add to those over others."""

    videos: Floats  # [(truths, predictions, hits, switches, the hits' IoU, hits by identity), video]
    hota: Floats
    temporal_overlap: float
    tracks: int  # of both sides


def track_sums(matching: Matching) -> TrackSums | None:
    """What a matching adds to the tracking metrics; None unless every scored box has an ID."""
    if (sides := tracks_of(matching)) is None:
        return None
    truth, predicted = sides
    found, tracks = clear(matching, truth, predicted), _TrackPairs(matching.scored, truth, predicted)
    hota, agreed = _hota_sums(matching.scored, tracks), tracks.total(_eligible(matching))
    t, p, agreed = tracks.truth[agreed > 0], tracks.predicted[agreed > 0], agreed[agreed > 0]
    del tracks  # in a crowd it is as large as the overlaps
    same, hit_videos = best_matching(t, p, agreed), matching.truth.video[found.hits.truth]
    summed = [
        (truth.video, truth.length),
        (predicted.video, predicted.length),
        (hit_videos, None),
        (hit_videos, found.switched),
        (hit_videos, found.hits.iou),
        (truth.video[t[same]], agreed[same]),
    ]
    return TrackSums(
        videos=np.array([np.bincount(video, weights, len(matching.truth.videos)) for video, weights in summed]),
        hota=hota,
        temporal_overlap=_temporal_overlap(truth, predicted, t, p, agreed),
        tracks=len(truth.length) + len(predicted.length),
    )


def tracking_scores(total: TrackSums, protocol: str) -> Tracking:
    """The figures of the sums over all videos. Without truth they are all None."""
    truths, predictions, hits, switches = total.videos[:4].sum(1).astype(int).tolist()
    if not truths:
        return Tracking()
    # The Robust Reading figures are plain means over videos; TrackEval's add the counts first.
    pooled = total.videos[:, total.videos[0] > 0] if protocol == "icdar" else total.videos.sum(1, keepdims=True)
    n_truth, n_predicted, n_hits, n_switches, overlap, n_same = pooled
    matches, association = total.hota
    return Tracking(
        hota=float(np.sqrt(association / (truths + predictions - matches)).mean()),
        mota=float(np.mean((2 * n_hits - n_predicted - n_switches) / n_truth)),
        motp=float(np.mean(overlap / np.maximum(n_hits, 1))) if hits else None,
        idf1=float(np.mean(2 * n_same / (n_truth + n_predicted))),
        ata=2 * total.temporal_overlap / total.tracks,
        switches=switches,
        false_positives=predictions - hits,
        misses=truths - hits,
    )
