"""The stroke map and its density."""

from typing import NamedTuple

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Pixels, as_pixels
from textrbl_ds._util.jit import kernel

HORIZONTAL, VERTICAL = 0, 1  # then falling and rising
DEVIATION_FLOOR = 16.0  # grey levels
# The paper's thresholds assume a scale that it does not give. Ours is 255 c / (c + HALF) for a stroke of contrast c:
# faint subtitles reach the thresholds, and strong ones are still told from clutter.
HALF = 36.0
CONTRAST = HALF * np.arange(256) / (256 - np.arange(256))  # in grey levels, of each response
WINDOW = (17, 7)
_F = np.float32


class Strokes(NamedTuple):
    response: Pixels
    direction: Pixels


@kernel
def _respond(a: np.float32, b: np.float32, c: np.float32, side: np.float32, other: np.float32) -> np.float32:
    """From the three pixels of the central bar, and the sums of the bars on either side."""
    total = a + b + c
    contrast = max(total - max(side, other), min(side, other) - total) * _F(1 / 3)
    deviation = (max(a, b, c) - min(a, b, c)) * _F(0.45)
    return _F(DEVIATION_FLOOR) * contrast / max(deviation, _F(DEVIATION_FLOOR))


@kernel
def _filter(grey: Pixels) -> tuple[Pixels, Pixels]:
    """Bars are three pixels long, and the side bars two pixels from the central one."""
    height, width = grey.shape
    response, direction = np.zeros((height, width), np.uint8), np.zeros((height, width), np.uint8)
    for y in range(2, height - 2):
        p, q, r, s, t = grey[y - 2], grey[y - 1], grey[y], grey[y + 1], grey[y + 2]
        strength, way = response[y, 2:], direction[y, 2:]
        for x in range(width - 4):
            centre = _F(r[x + 2])
            above, below = _F(p[x + 1]) + _F(p[x + 2]) + _F(p[x + 3]), _F(t[x + 1]) + _F(t[x + 2]) + _F(t[x + 3])
            left, right = _F(q[x]) + _F(r[x]) + _F(s[x]), _F(q[x + 4]) + _F(r[x + 4]) + _F(s[x + 4])
            north_east, south_west = _F(p[x + 3]) + _F(p[x + 4]) + _F(q[x + 4]), _F(s[x]) + _F(t[x]) + _F(t[x + 1])
            north_west, south_east = _F(q[x]) + _F(p[x]) + _F(p[x + 1]), _F(t[x + 3]) + _F(t[x + 4]) + _F(s[x + 4])
            across = _respond(_F(r[x + 1]), centre, _F(r[x + 3]), above, below)
            down = _respond(_F(q[x + 2]), centre, _F(s[x + 2]), left, right)
            falling = _respond(_F(q[x + 1]), centre, _F(s[x + 3]), north_east, south_west)
            rising = _respond(_F(s[x + 1]), centre, _F(q[x + 3]), north_west, south_east)
            straight, slanted = max(across, down), max(falling, rising)
            contrast = max(straight, slanted, _F(0))
            strength[x] = np.uint8(np.int32(_F(255) * contrast / (contrast + _F(HALF))))
            # A straight bar answers the slanted filters as strongly, so those must win clearly.
            way[x] = np.uint8(
                2 + np.int32(rising > falling) if slanted > _F(1.25) * straight else np.int32(down > across)
            )
    return response, direction


def stroke_map(grey: Pixels) -> Strokes:
    """The greater of the bright and dark responses over four directions, and that direction."""
    return Strokes(*_filter(np.require(grey, requirements=["C", "W"])))


def stronger_than(response: Pixels, contrast: float) -> Pixels:
    """A stroke map without the strokes of this contrast or less."""
    weakest = int(np.searchsorted(CONTRAST, contrast))
    return as_pixels(cv2.threshold(response, weakest, 0, cv2.THRESH_TOZERO)[1])


def dense_pixels(response: Pixels, window: tuple[int, int] = WINDOW) -> Pixels:
    """1 where the density of strokes is over the threshold."""
    density = density_map(response, window)
    return (density > int(density_threshold(density))).view(np.uint8)


def density_map(response: Pixels, window: tuple[int, int] = WINDOW) -> Array:
    """Eq. 1 by running sums (Eq. 2-6), so that its time does not depend on the window."""
    return cv2.blur(response, window)


def density_threshold(density: Array) -> float:
    """Eq. 7."""
    return min(max(30 + 0.35 * (cv2.mean(density)[0] - 30), 20), 40)
