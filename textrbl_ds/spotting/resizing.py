"""The size at which a network sees a frame."""

import cv2
import numpy as np

from textrbl_ds._util.arrays import Floats, Pixels, as_pixels
from textrbl_ds.defaults import LINE

SIDE = 768
LARGE_SIDE = 1312


def working_side(size: tuple[int, int], level: str = LINE) -> int:
    """The longer side, from `SIDE` to `LARGE_SIDE`: two thirds of the frame's for lines, and all of it for words."""
    share = LARGE_SIDE / 1920 if level == LINE else 1
    return min(max(SIDE, round(max(size) * share)), LARGE_SIDE)


def fitted(rgb: Pixels, side: int | None, multiple: int) -> tuple[Pixels, Floats]:
    """The image resized to sides that are multiples of `multiple`, and the factors from its pixels back to `rgb`'s."""
    size = rgb.shape[1], rgb.shape[0]
    zoom = (side or working_side(size)) / max(size)
    width, height = (max(1, round(length * zoom / multiple)) * multiple for length in size)
    method = cv2.INTER_AREA if zoom < 0.6 else cv2.INTER_LINEAR
    image = as_pixels(cv2.resize(rgb, (width, height), interpolation=method))
    return image, np.array(size) / (width, height)
