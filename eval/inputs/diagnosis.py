"""Telling a wrong convention from a bad model: the first scores far better once it is read another way.

The messages give no score, so that they tell next to nothing of a hidden truth.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats, distinct, ranges, run_starts
from textrbl_ds.boxes import Boxes
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError
from textrbl_ds.eval.inputs.conventions import BOX_FORMATS, CORNER_FORMATS, NORMALIZED, Conventions, as_xywh, converted
from textrbl_ds.eval.inputs.resized import likely_resizings
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.matching.hits import MIN_IOU
from textrbl_ds.eval.matching.overlaps import find_overlaps, in_frame_order

SAMPLE = 1500  # predictions that each reading is tried on
CONVINCING = 0.2  # the share of what could be hit that another reading must hit
AS_GOOD = 0.95  # of the best reading's hits: the plainest reading that has so many is named
THOUSANDTHS = "1000x1000"
_SAMPLED_PAIRS = 1_000_000  # of a sampled prediction and a truth of its frame
_MAX_FRACTION = 1.5  # of a frame's side; a box may reach beyond the frame
_MIN_PIXELS = 4  # a truth with a longer side is in pixels
_FORMAT_CAUSES = {
    "xyxy": "its boxes look like corners (x1, y1, x2, y2). Give x, y, width, height",
    "cxcywh": "its boxes look centred (cx, cy, width, height). Give the top left corner",
    "yxyx": "its boxes look like corners with the axes swapped (y1, x1, y2, x2). Give x, y, width, height",
    "yxhw": "its axes look swapped (y, x, height, width). Give x before y",
}
_UNIT_CAUSES = {
    NORMALIZED: "its coordinates look like fractions of the frame (0 to 1). Give pixels",
    THOUSANDTHS: "its coordinates look like thousandths of the frame (0 to 1000). Give pixels",
}
_RESIZED_CAUSE = "its boxes look like those of a resized frame. Scale them to the frames that are scored"


def _in_frames_of(labels: Boxes, predicted: Boxes) -> Boxes:
    """The `labels`, which are `in_frame_order`, on the frames that have predictions."""
    keys, wanted = labels.frame_keys, distinct(predicted.frame_keys)
    starts, stops = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, "right")
    return labels[ranges(starts, stops - starts)]


def _best_ious(labels: Boxes, predicted: Boxes) -> Floats:
    """Of the truths that any prediction overlaps."""
    overlaps = find_overlaps(_in_frames_of(labels, predicted), in_frame_order(predicted, keep_file_order=True))
    return np.maximum.reduceat(overlaps.iou, np.flatnonzero(run_starts(overlaps.truth)))


def _hits(labels: Boxes, predicted: Boxes) -> int:
    return int((_best_ious(labels, predicted) > MIN_IOU).sum())


def _sample(predicted: Boxes, labels: Boxes) -> Boxes:
    """Chosen by content, so that the order of records cannot change a verdict. Crowded frames make it smaller."""
    fullest = np.diff(np.flatnonzero(run_starts(labels.frame_keys)), append=len(labels)).max(initial=1)
    if len(predicted) <= (size := min(SAMPLE, _SAMPLED_PAIRS // int(fullest) + 1)):
        return predicted
    hashes = predicted.row_hashes() + predicted.frame_keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return predicted[hashes < np.partition(hashes, size)[size]]


def _could_hit(some: Boxes, predicted: Boxes, labels: Boxes) -> float:
    return min(len(some), len(labels) * len(some) / len(predicted))


def fit(predicted: Boxes, labels: Boxes) -> float:
    """About what share of the hits that these boxes could have, they have."""
    some = _sample(predicted, labels)
    return _hits(labels, some) / _could_hit(some, predicted, labels) if len(some) and len(labels) else 0


def check_frames(given: Boxes, labels: Boxes, truth: Truth, config: str, declared: Conventions) -> None:
    """Frames from 1 leave every first frame empty, and either run one past the end or fit better one frame earlier."""
    after_first = given.frame - truth.first[given.video]
    if not len(given) or after_first.min() != 1:
        return
    past_end = given.frame - truth.stop[given.video]
    if past_end.max() < 0:
        some = converted(_sample(given, labels), declared, truth, config)
        as_is, earlier = (_best_ious(labels, replace(some, frame=some.frame - shift)).sum() for shift in (0, 1))
        if earlier <= as_is * (1 + 1e-6) or earlier < CONVINCING * min(len(some), len(labels)):
            return
    if past_end.max() <= 0:
        raise InputError(
            f"{given.source}: its frames look counted from 1: no video has a prediction on its first frame, and they"
            f" fit one frame earlier. Count from 0, or pass {declared.flag('--frame-base', 1)}"
            f" ({declared.flag('--frame-base', 0)} scores them as they are)."
        )


def _other_readings(
    some: Boxes, labels: Boxes, truth: Truth, config: str, declared: Conventions
) -> Iterator[Conventions]:
    """Each way to fill in what is not declared, the plainest first."""
    could_be_corners = (some.bbox[:, 2:] >= some.bbox[:, :2]).all()
    formats = [None, *(name for name in BOX_FORMATS[1:] if could_be_corners or name not in CORNER_FORMATS)]
    if some.has_quad.all():
        formats = [None, "yxhw"]
    for box_format in [declared.box_format] if declared.box_format else formats:
        yield (reading := replace(declared, box_format=box_format))
        if declared.coordinates is None:
            units = [*truth.other_scales(config), *([THOUSANDTHS] if truth.sizes.all() else [])]
            units += likely_resizings(labels, as_xywh(some, box_format), truth, config)
            yield from (replace(reading, coordinates=unit) for unit in units)


def _refusal(given: Boxes, found: Conventions, declared: Conventions, truth: Truth, config: str) -> InputError:
    """Says how `found` differs from what was declared."""
    causes = []
    if found.box_format and not declared.box_format:
        causes.append(f"{_FORMAT_CAUSES[found.box_format]}, or pass {declared.flag('--box-format', found.box_format)}.")
    if (unit := found.coordinates) and not declared.coordinates:
        flag = declared.flag("--coordinates", unit)
        causes.append(
            f"its boxes look like {unit} pixels, but are scored as {config}, where each box is in the pixels of that"
            f" config's own images. Scale them, pass {flag}, or name the right --config."
            if unit in truth.other_scales(config)
            else f"{_UNIT_CAUSES.get(unit, _RESIZED_CAUSE)}, or pass {flag}."
        )
    return InputError(f"{given.source}: {' Also, '.join(causes)}")


def check_boxes(given: Boxes, labels: Boxes, truth: Truth, config: str, declared: Conventions) -> None:
    """Raise if the boxes, which are still as their file spells them, fit far better under another convention."""
    some = _sample(given, labels)
    if not len(some) or not len(labels):
        return
    if (
        declared.coordinates is None
        and 0 < abs(some.bbox).max() <= _MAX_FRACTION
        and labels.bbox[:, 2:].max() > _MIN_PIXELS
    ):
        raise _refusal(given, replace(declared, coordinates=NORMALIZED), declared, truth, config)
    could, labels = _could_hit(some, given, labels), _in_frames_of(labels, some)
    read = converted(some, declared, truth, config)
    if (as_is := _hits(labels, read)) > could / 2:
        return
    hits = {
        reading: _hits(labels, converted(some, reading, truth, config))
        for reading in _other_readings(some, labels, truth, config, declared)
    }
    enough = max(CONVINCING * could, 2 * as_is + 1, AS_GOOD * max(hits.values()))
    if found := next((reading for reading, count in hits.items() if count >= enough), None):
        raise _refusal(given, found, declared, truth, config)
    if declared.coordinates is None and truth.scale_of(config) > 1:
        outside = geometry.lies_outside(read.bbox, truth.sizes_in(config)[read.video])
        if outside.mean() > 0.5:
            raise _refusal(given, replace(declared, coordinates=RAW), declared, truth, config)
