"""Tracks as arrays, and one answer for a frame between two keyframes from the tracks that began at each."""

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.tracking import DOUBT, DOUBTFUL

# The columns of a track, which has a row a frame. The quad and confidence are NaN where the instance is gone.
QUAD, CONFIDENCE, UNCONFIRMED, CUT, COLUMNS = slice(8), 8, 9, 10, 11
SAME_PLACE = 0.5  # the IoU above which two tracks agree
_GONE = -1.0  # stands for the confidence of a track that has ended
_PREFERENCE = 8  # the power of the confidence by which a track counts; so high that a sure one outweighs a fair one
_TURNS = np.array([np.roll(np.arange(8), -2 * corners) for corners in range(4)])
_OTHER_WAY_ROUND = [6, 7, 4, 5, 2, 3, 0, 1]


def starting_like(quads: Floats, others: Floats) -> Floats:
    """Each quad from the corner at which it best matches its counterpart in `others`.

    >>> starting_like(np.array([9.0, 0, 9, 5, 0, 5, 0, 0]), np.array([1.0, 1, 8, 1, 8, 4, 1, 4])).tolist()
    [0.0, 0.0, 9.0, 0.0, 9.0, 5.0, 0.0, 5.0]
    """
    distances = np.nan_to_num(abs(quads[..., _TURNS] - others[..., None, :]).sum(-1))
    return np.take_along_axis(quads, _TURNS[distances.argmin(-1)], axis=-1)


def _same_corners(quads: Floats, others: Floats) -> Floats:
    """`starting_like`, for quads that may have been drawn the other way round."""
    is_reversed = geometry.signed_area(quads) * geometry.signed_area(others) < 0
    return starting_like(np.where(is_reversed[:, None], quads[:, _OTHER_WAY_ROUND], quads), others)


def _weight(confidence: Floats, nearness: Floats) -> Floats:
    """How much a track counts. Of two that are lost, the one with the nearer keyframe still counts more."""
    return np.where(confidence == _GONE, 0, (confidence**_PREFERENCE + 1e-30) * nearness)


def merged(forward: Floats, backward: Floats, along: Floats) -> Floats:
    """One track of two over the same frames. `along` runs from 0 at the first keyframe to 1 at the next.

    Tracks that agree are blended, so that the box meets both keyframes. Otherwise the surer one wins, and if both
    are sure the frame is flagged.
    """
    ahead, behind = forward[:, QUAD], _same_corners(backward[:, QUAD], forward[:, QUAD])
    sure_ahead = np.nan_to_num(forward[:, CONFIDENCE], nan=_GONE)
    sure_behind = np.nan_to_num(backward[:, CONFIDENCE], nan=_GONE)
    both_lost = (sure_ahead == 0) & (sure_behind == 0)
    agree = (geometry.iou(geometry.bounds(ahead), geometry.bounds(behind)) > SAME_PLACE) | both_lost
    weight_ahead, weight_behind = _weight(sure_ahead, 1 - along), _weight(sure_behind, along)
    share_behind = weight_behind / np.maximum(weight_ahead + weight_behind, 1e-300)
    behind_wins = share_behind > 0.5

    blended = ahead + share_behind[:, None] * (behind - ahead)
    quads = np.where(agree[:, None], blended, np.where(behind_wins[:, None], behind, ahead))

    confidence = np.where(behind_wins, backward[:, CONFIDENCE], forward[:, CONFIDENCE])
    confidence = np.where(agree, np.maximum(sure_ahead, sure_behind), confidence)
    disputed = ~agree & (np.minimum(sure_ahead, sure_behind) >= DOUBT)
    confidence = np.where(disputed, DOUBTFUL, confidence)

    # A track from the other keyframe that sees it in the same place confirms it.
    confirmed_ahead = (sure_ahead > 0) & (forward[:, UNCONFIRMED] != 1)
    confirmed_behind = (sure_behind > 0) & (backward[:, UNCONFIRMED] != 1)
    winner_confirmed = np.where(behind_wins, confirmed_behind, confirmed_ahead)
    confirmed = np.where(agree, confirmed_ahead | confirmed_behind, winner_confirmed)
    return np.column_stack([quads, confidence, ~confirmed & (confidence > 0), forward[:, CUT]])
