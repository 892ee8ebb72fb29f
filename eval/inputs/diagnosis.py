"""Telling a wrong convention from a bad model: the first scores far better once it is read another way.

The messages give no figure, so that they tell nothing of a hidden truth.
"""

from dataclasses import replace

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats, distinct, ranges, run_starts
from textrbl_ds.boxes import Boxes
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError
from textrbl_ds.eval.inputs.conventions import Conventions, as_xywh, in_pixels
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.matching.overlaps import find_overlaps, in_frame_order

SAMPLE = 1500  # predictions that each reading is tried on
CONVINCING = 0.2  # the share of what could be hit that another reading must hit
_MENDS = {
    "xyxy": "its boxes look like corners (x1, y1, x2, y2). Give x, y, width, height, or pass --box-format xyxy.",
    "cxcywh": "its boxes look centred (cx, cy, width, height). Give the top left corner, or pass --box-format cxcywh.",
    "normalized": (
        "its coordinates look like fractions of the frame (0 to 1). Give pixels, or pass --coordinates normalized."
    ),
}


def _best_ious(truth: Boxes, predicted: Boxes) -> Floats:
    """Of the truths that any prediction overlaps. `truth` is `in_frame_order`."""
    predicted = in_frame_order(predicted, keep_file_order=True)
    keys, wanted = truth.frame_keys, distinct(predicted.frame_keys)
    starts, stops = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, "right")
    overlaps = find_overlaps(truth[ranges(starts, stops - starts)], predicted)
    return np.maximum.reduceat(overlaps.iou, np.flatnonzero(run_starts(overlaps.truth)))


def _sample(predicted: Boxes) -> Boxes:
    """Chosen by content, so that the order of records cannot change a verdict."""
    if len(predicted) <= SAMPLE:
        return predicted
    places = predicted.frame_keys.view(np.uint64)
    hashes = predicted.row_hashes() + places * np.uint64(0x9E3779B97F4A7C15)
    return predicted[hashes <= np.uint64(2**64 * SAMPLE // len(predicted))]


def check_frames(predicted: Boxes, labels: Boxes, truth: Truth) -> None:
    """Frames from 1 leave every first frame empty, and either run one past the end or fit better one frame earlier."""
    after_first = predicted.frame - truth.first[predicted.video]
    if not len(predicted) or after_first.min() != 1:
        return
    past_end = predicted.frame - truth.stop[predicted.video]
    if past_end.max() < 0:
        some = _sample(predicted)
        given, earlier = (_best_ious(labels, replace(some, frame=some.frame - shift)).sum() for shift in (0, 1))
        if earlier <= given * (1 + 1e-6) or earlier < CONVINCING * min(len(some), len(labels)):
            return
    if past_end.max() <= 0:
        raise InputError(
            f"{predicted.source}: its frames look counted from 1: no video has a prediction on its first frame,"
            " and they fit one frame earlier. Count from 0, or pass --frame-base 1 (--frame-base 0 scores them as"
            " they are)."
        )


def _pixels_mend(own: str, config: str) -> str:
    return (
        f"its boxes look like {own} pixels, but are scored as {config}, where each box is in the pixels of that"
        f" config's own images. Scale them, pass --coordinates {own}, or name the right --config."
    )


def check_boxes(predicted: Boxes, labels: Boxes, truth: Truth, config: str, declared: Conventions) -> None:
    some = _sample(predicted)
    if not len(some) or not len(labels):
        return
    if declared.coordinates is None and 0 < abs(some.bbox).max() <= 1.5 and labels.bbox[:, 2:].max() > 4:
        raise InputError(f"{predicted.source}: {_MENDS['normalized']}")

    def hits(boxes: Boxes) -> int:
        return int((_best_ious(labels, boxes) > 0.5).sum())

    could = min(len(some), len(labels) * len(some) / len(predicted))
    if (given := hits(some)) > could / 2:
        return
    formats = ["xywh"]
    if declared.box_format is None and not some.has_quad.all():
        formats += ["cxcywh", *(["xyxy"] if (some.bbox[:, 2:] >= some.bbox[:, :2]).all() else [])]
    units = [config]
    if declared.coordinates is None:
        units += truth.other_scales(config)
    readings = {
        (name, unit): hits(in_pixels(as_xywh(some, name), unit, truth, config)) for name in formats for unit in units
    }
    name, unit = max(readings, key=readings.__getitem__)
    if readings[name, unit] >= max(CONVINCING * could, 2 * given + 1):
        causes = [
            *([_MENDS[name]] if name != "xywh" else []),
            *([_pixels_mend(unit, config)] if unit != config else []),
        ]
        raise InputError(f"{predicted.source}: {' Also, '.join(causes)}")
    if RAW in units[1:]:
        outside = geometry.area(geometry.clip(some.bbox, truth.sizes_in(config)[some.video])) == 0
        if (outside & (geometry.area(some.bbox) > 0)).mean() > 0.5:
            raise InputError(f"{predicted.source}: {_pixels_mend(RAW, config)}")
