"""Hard cuts. A cut is judged from its two frames alone, so reading forwards, backwards or in part finds the same."""

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Float32s
from textrbl_ds.video.frames import Frame

MIN_CHANGE = 2.0  # grey levels, on average
SAME_LAYOUT = 0.88  # the correlation of light and dark areas from which two frames are of one shot
# The sum of two correlations of detail: of the whole under its best shift, and of tiles under theirs. Across a cut it
# is about 0.5, or 0.8 where a caption stays; within a shot it is over 1.
SAME_DETAIL = 0.86
_BLANK_DETAIL = 0.2  # the deviation of `_detail` under which a frame shows nothing
_LAYOUT_SIZE = (16, 9)
_WHOLE_REACH, _TILE, _TILE_REACH = (40, 24), (32, 24), (16, 12)  # thumbnail pixels, across and down


def without_bars(picture: Array) -> Float32s:
    """Less each row's and each column's mean, which removes black bars and the like."""
    centred: Float32s = picture.astype(np.float32)
    centred -= centred.mean(0)
    centred -= centred.mean(1, keepdims=True)
    return centred


def _correlation(a: Array, b: Array) -> float:
    return float((a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) + 1e-6))


def _detail(frame: Frame) -> Array:
    """Edges, with strong and faint ones counting about alike."""
    grey = frame.thumbnail.astype(np.float32)
    edges = without_bars(cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 4))
    detail: Array = np.tanh(edges / (0.7 * edges.std() + 0.5))
    return detail


def _padded(picture: Array, reach: tuple[int, int]) -> Array:
    return np.pad(picture, ((reach[1], reach[1]), (reach[0], reach[0])))


def _shared_detail(a: Array, b: Array) -> float:
    shifted = cv2.matchTemplate(_padded(b, _WHOLE_REACH), a, cv2.TM_CCORR).max()
    whole = shifted / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6)
    around, (width, height), (across, down) = _padded(b, _TILE_REACH), _TILE, _TILE_REACH
    tiles = [
        cv2.matchTemplate(
            around[y : y + height + 2 * down, x : x + width + 2 * across],
            a[y : y + height, x : x + width],
            cv2.TM_CCORR_NORMED,
        ).max()
        for y in range(0, a.shape[0], height)
        for x in range(0, a.shape[1], width)
    ]
    return float(whole + np.mean(tiles))


def is_cut(a: Frame, b: Frame) -> bool:
    """Whether two neighbouring frames, in either order, belong to different shots. A dissolve is not a cut."""
    before, after = sorted((a, b), key=lambda frame: frame.index)
    layouts = [cv2.resize(frame.thumbnail, _LAYOUT_SIZE, interpolation=cv2.INTER_AREA) for frame in (before, after)]
    if cv2.absdiff(*layouts).mean() < MIN_CHANGE or _correlation(*map(without_bars, layouts)) >= SAME_LAYOUT:
        return False
    details = _detail(before), _detail(after)
    both_blank = max(detail.std() for detail in details) < _BLANK_DETAIL
    return not both_blank and _shared_detail(*details) < SAME_DETAIL
