"""The tilted rectangle of a text line, from the upright box that was drawn around it.

Under roll the upright box of a tilted line changes in a way that its first upright box alone cannot tell.
"""

import cv2
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats, Pixels
from textrbl_ds.tracking.kernels import patches
from textrbl_ds.tracking.kernels.profiles import sharpness

MIN_ELONGATION = 1.3  # of a box that is taken for a line
MIN_THICKNESS = 8  # pixels
MIN_GAIN = 1.01  # in sharpness over the upright box, for a tilt to be believed
PIXELS = 5000  # to which a larger box is reduced
# The tilts that are tried, as shares of the largest that fits the box: first all over, and then around the best.
_ROUGH, _FINE = np.linspace(-1, 1, 25), np.linspace(-1, 1, 11) / 12


def _fade(length: int, share: float) -> Floats:
    """Weights that fall to 0 over this share of the length at each end."""
    from_an_end = length / 2 - abs(np.arange(length) - (length - 1) / 2)
    return np.minimum(from_an_end / (share * length), 1)


def inscribed_quad(grey: Pixels, box: Floats) -> Floats:
    """The rectangle along the text whose upright box is `box`; the box itself where no tilt shows."""
    x, y, width, height = box.tolist()
    long, short = max(width, height), min(width, height)
    if long < MIN_ELONGATION * short or short < MIN_THICKNESS:
        return geometry.quads_of(box)
    upright = 0.0 if width > height else np.pi / 2
    unit = max(1.0, (long * short / PIXELS) ** 0.5)
    size = round(1.2 * long / unit), max(MIN_THICKNESS, round(1.5 * short / unit))
    pose = patches.pose_at(x + width / 2, y + height / 2, upright)
    patch = patches.sample(grey, pose, (size[0] * unit, size[1] * unit), size).astype(np.float32)
    edges = np.hypot(cv2.Sobel(patch, -1, 1, 0), cv2.Sobel(patch, -1, 0, 1)).astype(np.float32, copy=False)
    # The weight fades out beyond the box, or its own sides would be the sharpest steps of all.
    edges *= np.outer(_fade(size[1], 0.2), _fade(size[0], 0.1))
    limit = 0.9 * np.arctan(short / long)
    rough = sharpness(edges, limit * _ROUGH)
    tilts = limit * np.clip(_ROUGH[rough.argmax()] + _FINE, -1, 1)
    fine = sharpness(edges, tilts)
    tilt, untilted = tilts[fine.argmax()], rough[len(_ROUGH) // 2]
    if fine.max() <= MIN_GAIN * untilted or abs(tilt) >= limit:
        return geometry.quads_of(box)
    cos, sin = np.cos(tilt), abs(np.sin(tilt))
    length, thickness = np.linalg.solve([[cos, sin], [sin, cos]], [long, short])
    line = np.array([x + (width - length) / 2, y + (height - thickness) / 2, length, thickness])
    return geometry.rotated(line, np.degrees(upright + tilt))
