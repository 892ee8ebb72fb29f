"""Every pair of a truth and a prediction that overlap in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Flags, Floats, Ints, chunks, ranges, run_starts
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.keys import minor, pack
from textrbl_ds.errors import InputError

MAX_OVERLAPS = 10_000_000  # in one video; scoring takes up to 180 bytes for each
_CHUNK = 1 << 15  # pairs at a time: few enough to stay in the cache
_WORTH_SORTING = 20_000  # pairs in one frame
Edges = Sequence[Floats]  # the left, top, right and bottom of some boxes


class TooManyOverlaps(InputError):
    """More pairs of boxes overlap than can be scored at once."""


@dataclass(frozen=True)
class Overlaps:
    """Sorted by truth, then by prediction."""

    truth: Ints
    predicted: Ints
    iou: Floats
    inside: Floats  # the share of the prediction's area that lies in the truth

    def __len__(self) -> int:
        return len(self.iou)

    def __getitem__(self, rows: Flags | Ints) -> "Overlaps":
        if rows.dtype == bool and rows.all():
            return self
        at = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Overlaps(self.truth[at], self.predicted[at], self.iou[at], self.inside[at])


def in_frame_order(boxes: Boxes, keep_file_order: bool = False) -> Boxes:
    """By video and frame; within a frame by content, so that ties fall the same way whatever the file's order."""
    if not len(boxes):
        return boxes
    slots = boxes.video * (int(boxes.frame.max()) + 1) + boxes.frame
    if keep_file_order:
        return boxes if (slots[1:] >= slots[:-1]).all() else boxes[np.argsort(slots, kind="stable")]
    spare = 63 - int(slots.max()).bit_length()
    keys = slots << spare | (boxes.row_hashes() >> np.uint64(64 - spare)).view(np.int64)
    order = np.argsort(keys)
    if not run_starts(keys[order]).all():
        order = np.lexsort((boxes.detail_hashes(), keys))
    return boxes[order]


def _edges(boxes: Floats) -> Edges:
    x, y, width, height = boxes.T
    return x.copy(), y.copy(), x + width, y + height


def _windows(true: Edges, predicted: Edges) -> tuple[Ints, Ints, Ints]:
    """An order of one frame's predictions, and for each truth the start and stop of those in it that may overlap it.

    They are sorted along the axis that leaves the fewest pairs.
    """
    found = []
    for low, high in (0, 2), (1, 3):
        order = np.argsort(predicted[low])
        stops = np.searchsorted(predicted[low][order], true[high])
        starts = np.searchsorted(np.maximum.accumulate(predicted[high][order]), true[low], "right")
        found.append((order, np.minimum(starts, stops), stops))
    return min(found, key=lambda windows: int((windows[2] - windows[1]).sum()))


def _candidates(truth: Boxes, predicted: Boxes, a: Edges, b: Edges) -> tuple[Ints | None, Ints, Ints]:
    """An order of the predictions (None for their own), and each truth's start and count of those that may overlap it.

    That is all of its frame's, unless the frame is so full that sorting it pays.
    """
    truth_keys, keys = truth.frame_keys, predicted.frame_keys
    frames = np.flatnonzero(run_starts(truth_keys))
    sizes = np.diff(frames, append=len(truth))
    firsts, ends = (np.searchsorted(keys, truth_keys[frames], side) for side in ("left", "right"))
    order, starts, counts = None, firsts.repeat(sizes), (ends - firsts).repeat(sizes)
    for frame in np.flatnonzero(sizes * (ends - firsts) > _WORTH_SORTING).tolist():
        true, own = slice(frames[frame], frames[frame] + sizes[frame]), slice(firsts[frame], ends[frame])
        inner, lows, highs = _windows([edge[true] for edge in a], [edge[own] for edge in b])
        if 2 * (highs - lows).sum() < counts[true].sum():
            order = np.arange(len(predicted)) if order is None else order
            order[own], starts[true], counts[true] = own.start + inner, own.start + lows, highs - lows
    return order, starts, counts


def find_overlaps(truth: Boxes, predicted: Boxes, quads: bool = False, limit: int = MAX_OVERLAPS) -> Overlaps:
    """Both are `in_frame_order`, under one numbering of videos."""
    outlines = (truth.outlines, predicted.outlines) if quads else None
    a, b = map(geometry.bounds, outlines) if outlines else (truth.bbox, predicted.bbox)
    area_a, area_b = (
        (abs(geometry.signed_area(q)) for q in outlines) if outlines else (geometry.area(a), geometry.area(b))
    )
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = edges = _edges(a), _edges(b)
    order, starts, counts = _candidates(truth, predicted, *edges)
    parts, found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))], 0
    for some in chunks(counts, _CHUNK):
        low, high = some.start, some.stop
        own = counts[low:high]
        p = ranges(starts[low:high], own)
        if order is not None:
            p = minor(np.sort(pack(np.arange(len(own)).repeat(own), order[p])))
        height = np.minimum(ay1[low:high].repeat(own), by1[p]) - np.maximum(ay0[low:high].repeat(own), by0[p])
        near = np.flatnonzero(height > 0)
        t, p = np.arange(low, high).repeat(own)[near], p[near]
        shared = height[near] * (np.minimum(ax1[t], bx1[p]) - np.maximum(ax0[t], bx0[p]))
        if outlines:
            touch = shared > 0
            shared[touch] = geometry.quad_intersection(outlines[0][t[touch]], outlines[1][p[touch]])
        near = np.flatnonzero(shared > 0)
        t, p, shared = t[near], p[near], shared[near]
        parts.append((t, p, shared / (area_a[t] + area_b[p] - shared), shared / area_b[p]))
        if (found := found + len(t)) > limit:
            raise TooManyOverlaps(
                f"{predicted.source}: over {limit:,} pairs of a true and a predicted box overlap in"
                f" {truth.videos[truth.video[low]]!r}. Remove duplicate boxes, or cut the video into several."
            )
    return Overlaps(*map(np.concatenate, zip(*parts)))
