"""Tracks as arrays, and one answer for a frame between two keyframes from the tracks that began at each."""

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.tracking import DOUBT

# The columns of a track, which has a row a frame. The quad and confidence are NaN where the instance is gone.
QUAD, CONFIDENCE, UNCONFIRMED, CUT, COLUMNS = slice(8), 8, 9, 10, 11


def _same_corners(quads: Floats, like: Floats) -> Floats:
    """`quads` with their corners in the order that lies nearest to those of `like`."""
    orders = np.array([np.roll(order, turn) for order in ([0, 1, 2, 3], [3, 2, 1, 0]) for turn in range(4)])
    options = quads.reshape(-1, 4, 2)[:, orders].reshape(-1, 8, 8)
    nearest = np.nan_to_num(abs(options - like[:, None]).sum(2)).argmin(1)
    reordered: Floats = options[np.arange(len(quads)), nearest]
    return reordered


def merged(forward: Floats, backward: Floats, along: Floats) -> Floats:
    """One track of two over the same frames. `along` runs from 0 at the first keyframe to 1 at the next.

    Tracks that agree are blended, so that the box meets both keyframes. Otherwise the surer one wins, and if both
    are sure the frame is flagged.
    """
    ahead, behind = forward[:, QUAD], _same_corners(backward[:, QUAD], forward[:, QUAD])
    sure_ahead, sure_behind = (
        np.nan_to_num(forward[:, CONFIDENCE], nan=-1),
        np.nan_to_num(backward[:, CONFIDENCE], nan=-1),
    )
    both_lost = (sure_ahead == 0) & (sure_behind == 0)
    agree = (geometry.iou(geometry.bounds(ahead), geometry.bounds(behind)) > 0.5) | both_lost
    weight_ahead = np.where(sure_ahead < 0, 0, (sure_ahead**8 + 1e-30) * (1 - along))
    weight_behind = np.where(sure_behind < 0, 0, (sure_behind**8 + 1e-30) * along)
    share = (weight_behind / np.maximum(weight_ahead + weight_behind, 1e-300))[:, None]
    quads = np.where(agree[:, None], ahead + share * (behind - ahead), np.where(share > 0.5, behind, ahead))
    confidence = np.where(share[:, 0] > 0.5, backward[:, CONFIDENCE], forward[:, CONFIDENCE])
    confidence = np.where(agree, np.maximum(sure_ahead, sure_behind), confidence)
    disputed = ~agree & (np.minimum(sure_ahead, sure_behind) >= DOUBT)
    # A track from the other keyframe that sees it in the same place confirms it.
    confirmed_ahead = (sure_ahead > 0) & (forward[:, UNCONFIRMED] != 1)
    confirmed_behind = (sure_behind > 0) & (backward[:, UNCONFIRMED] != 1)
    confirmed = np.where(
        agree, confirmed_ahead | confirmed_behind, np.where(share[:, 0] > 0.5, confirmed_behind, confirmed_ahead)
    )
    confidence = np.where(disputed, DOUBT - 0.01, confidence)
    return np.column_stack([quads, confidence, ~confirmed & (confidence > 0), forward[:, CUT]])
