"""`smear`: how far each box's text moved during a config's exposure, in Raw pixels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats, Ints, groups, run_starts
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.builder.degradations.base import Setting
from textrbl_ds.builder.degradations.chains import stages
from textrbl_ds.builder.degradations.repeats import find_repeats
from textrbl_ds.dataset.configs import Config

MIN_OVERLAP = 0.2  # the IoU from which boxes without IDs on neighbouring frames are the same text


def _identities(boxes: Boxes) -> Ints:
    """The IDs; or if some lack one, numbers that boxes share which overlap each other most."""
    if (boxes.instance_id != NO_ID).all():
        return boxes.instance_id
    numbers = np.arange(len(boxes))
    for (_, before), (_, after) in pairwise(groups(boxes.frame)):
        overlap = geometry.iou(boxes.bbox[after, None], boxes.bbox[None, before])
        best = overlap.argmax(1)
        same = (overlap.argmax(0)[best] == np.arange(len(after))) & (overlap.max(1) > MIN_OVERLAP)
        numbers[after[same]] = numbers[before[best[same]]]
    return numbers


def _travelled(boxes: Boxes, seconds: float, timestamps: Sequence[float], cuts: Sequence[int]) -> Floats:
    """The length of each centre's path, at the speed that its track has there. NaN for a track of one box."""
    identities = _identities(boxes)
    order = np.lexsort((boxes.frame, identities))
    frames, centres = boxes.frame[order], boxes.outlines[order].reshape(-1, 4, 2).mean(1)
    times, shots = np.array([timestamps[frame] for frame in frames.tolist()]), np.searchsorted(cuts, frames, "right")
    begins = run_starts(identities[order]) | run_starts(frames - np.arange(len(frames)))
    begins |= run_starts(shots) | run_starts(boxes.lost[order])
    steps = np.linalg.norm(np.diff(centres, axis=0, prepend=centres[:1]), axis=1)
    own = ~find_repeats(np.where(begins, np.nan, steps))
    distances = np.cumsum(np.where(begins, 0, steps))[own]
    times, shots, begins = times[own], shots[own], begins[own]

    track, firsts = np.cumsum(begins) - 1, np.flatnonzero(begins)
    starts, ends = times[firsts][track], times[np.append(firsts[1:], len(times)) - 1][track]
    opens, closes = np.maximum(times - seconds / 2, starts), np.minimum(times + seconds / 2, ends)
    # Tracks are laid end to end in time, so that one interpolation serves all.
    apart = track * (np.ptp(times) + 1)
    seen = np.interp(closes + apart, times + apart, distances) - np.interp(opens + apart, times + apart, distances)
    # A picture stands still beyond the ends of its shot, but not beyond the ends of a track.
    shot_starts = np.array([timestamps[frame] for frame in (0, *cuts)])[shots]
    shot_ends = np.array([timestamps[frame - 1] for frame in (*cuts, len(timestamps))])[shots]
    exposed = np.minimum(times + seconds / 2, shot_ends) - np.maximum(times - seconds / 2, shot_starts)
    with np.errstate(all="ignore"):
        lengths = np.where(exposed > 0, np.where(closes > opens, seen * exposed / (closes - opens), np.nan), 0)
    travelled = np.empty(len(boxes))
    travelled[order] = lengths[np.cumsum(own) - 1]
    return travelled


def smear_of(boxes: Boxes, config: Config, setting: Setting, cuts: Sequence[int]) -> Floats:
    """One value a row of one video's `boxes`; NaN for `outside` records, and where the labels show no motion.

    The text's own motion comes from its labels. It and each shake add as independent directions do.
    """
    shown, squares, scale = boxes[~boxes.outside], np.zeros(np.count_nonzero(~boxes.outside)), 1
    for degradation, own in stages(config, setting):
        squares += (scale * degradation.added_smear(own)) ** 2
        if len(shown) and not own.is_photograph and (seconds := degradation.exposure(own)):
            squares += _travelled(shown, seconds, own.timestamps, cuts) ** 2
        scale *= degradation.scale
    smear = np.full(len(boxes), np.nan)
    smear[~boxes.outside] = np.sqrt(squares).round(2)
    return smear
