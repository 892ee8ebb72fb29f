"""Every pair of a truth and a prediction that overlap in one frame."""

from dataclasses import dataclass

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Flags, Floats, Ints, chunks, ranges, run_starts
from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError

MAX_OVERLAPS = 10_000_000  # in one video; scoring takes up to 180 bytes for each
_CHUNK = 1 << 15  # pairs at a time: few enough to stay in the cache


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


def _edges(boxes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    x, y, width, height = boxes.T
    return x.copy(), y.copy(), x + width, y + height


def find_overlaps(truth: Boxes, predicted: Boxes, quads: bool = False, limit: int = MAX_OVERLAPS) -> Overlaps:
    """Both are `in_frame_order`, under one numbering of videos."""
    truth_keys, keys = truth.frame_keys, predicted.frame_keys
    frames = np.flatnonzero(run_starts(truth_keys))
    sizes = np.diff(frames, append=len(truth))
    starts, stops = (np.searchsorted(keys, truth_keys[frames], side).repeat(sizes) for side in ("left", "right"))
    outlines = (truth.outlines, predicted.outlines) if quads else None
    a, b = map(geometry.bounds, outlines) if outlines else (truth.bbox, predicted.bbox)
    area_a, area_b = (
        (abs(geometry.signed_area(q)) for q in outlines) if outlines else (geometry.area(a), geometry.area(b))
    )
    (ax0, ay0, ax1, ay1), (bx0, by0, bx1, by1) = _edges(a), _edges(b)
    counts = stops - starts
    parts, found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))], 0
    for some in chunks(counts, _CHUNK):
        low, high = some.start, some.stop
        own = counts[low:high]
        p = ranges(starts[low:high], own)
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
