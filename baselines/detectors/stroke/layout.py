"""How a candidate's strokes lie along it and around it.

The paper's 24 features say whether a region holds text, but not whether it is the whole line and nothing else. These
tell a caption from its pieces, and from a caption with clutter attached.
"""

import numpy as np

from textrbl_ds._util.arrays import Floats, Ints, Pixels
from textrbl_ds._util.jit import kernel
from textrbl_ds.baselines.detectors.stroke.maps import CONTRAST

FEATURES = 16
SHAPE, AROUND, ALONG, TONES = 0, 2, 8, 12  # where each group starts
_ENERGY = (np.minimum(CONTRAST, 120) ** 2).astype(np.float32)


@kernel
def _strength(response: Pixels, left: int, top: int, right: int, bottom: int) -> float:
    """The root mean square of the strokes' contrast in a box; beyond the picture there are none."""
    part, total = response[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)], 0.0
    for y in range(part.shape[0]):
        for x in range(part.shape[1]):
            total += _ENERGY[part[y, x]]
    return float(np.sqrt(total / max((right - left) * (bottom - top), 1)))


@kernel
def _along(response: Pixels, grey: Pixels, strength: float, out: Floats) -> None:
    """Compare the line's squares, each about a letter wide: print is as strong, as dark and as bright in all."""
    height, width = response.shape
    count = max(width // height, 2)
    sums, squares, weakest, weaker_end = np.zeros(3), np.zeros(3), np.inf, np.inf
    for number in range(count):
        left, right = number * width // count, (number + 1) * width // count
        darkest, brightest = 255, 0
        for y in range(height):
            for x in range(left, right):
                darkest, brightest = min(darkest, int(grey[y, x])), max(brightest, int(grey[y, x]))
        share = _strength(response, left, 0, right, height) / strength
        weakest = min(weakest, share)
        if number == 0 or number == count - 1:
            weaker_end = min(weaker_end, share)
        for k, value in enumerate((share, darkest / 255, brightest / 255)):
            sums[k] += value / count
            squares[k] += value**2 / count
    for k in range(3):
        squares[k] = np.sqrt(max(squares[k] - sums[k] ** 2, 0.0))
    contrast = sums[2] - sums[1] + 0.01
    out[ALONG], out[ALONG + 1], out[ALONG + 2], out[ALONG + 3] = weakest, weaker_end, squares[0], np.log(strength)
    out[TONES], out[TONES + 1] = sums[1], sums[2]
    out[TONES + 2] = np.sqrt(min(squares[1], squares[2]) / contrast)
    out[TONES + 3] = np.sqrt(max(squares[1], squares[2]) / contrast)


@kernel
def _describe(response: Pixels, grey: Pixels, left: int, top: int, right: int, bottom: int, out: Floats) -> None:
    height = bottom - top
    strength, half, quarter = _strength(response, left, top, right, bottom) + 1, height // 2, height // 4 + 1
    above = _strength(response, left, top - half, right, top - 1) / strength
    below = _strength(response, left, bottom + 1, right, bottom + half) / strength
    before = _strength(response, left - 2 * height, top, left - 2, bottom) / strength
    after = _strength(response, right + 2, top, right + 2 * height, bottom) / strength
    upper = _strength(response, left, top, right, top + quarter) / strength
    lower = _strength(response, left, bottom - quarter, right, bottom) / strength
    out[SHAPE], out[SHAPE + 1] = np.log(height), np.log((right - left) / height)
    for k, (one, other) in enumerate(((above, below), (before, after), (upper, lower))):
        out[AROUND + 2 * k], out[AROUND + 2 * k + 1] = min(one, other, 1.5), min(max(one, other), 1.5)
    _along(response[top:bottom, left:right], grey[top:bottom, left:right], strength, out)


@kernel
def describe(response: Pixels, grey: Pixels, line: Ints, out: Floats) -> None:
    """Fill `out` with the features of `line`, which is left, top, right and bottom. A column is turned first.

    They are its height and elongation; the strokes beside it, beyond its ends and in its outer rows; their evenness
    along it; and its darkest and brightest tones, with their evenness.
    """
    left, top, right, bottom = line[0], line[1], line[2], line[3]
    if bottom - top > right - left:
        response, grey, left, top, right, bottom = response.T, grey.T, top, left, bottom, right
    _describe(response, grey, left, top, right, bottom, out)
