"""The tilted rectangle of a text line, from the upright box that was drawn around it.

Under roll the upright box of a tilted line changes in a way that its first upright box alone cannot tell.
"""

import cv2
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats, Pixels
from textrbl_ds.tracking.kernels import patches

MIN_ELONGATION = 1.3
MIN_GAIN = 1.01


def _sharpness(edges: Floats, x: Floats, y: Floats, radians: float) -> float:
    """How abruptly edges begin and end across lines at this angle: baselines and x-heights make steps."""
    across = y * np.cos(radians) - x * np.sin(radians)
    across = (across - across.min()) * 2
    below = across.astype(np.int64)
    share, length = across - below, int(below.max()) + 2
    profile = np.bincount(below, edges * (1 - share), length) + np.bincount(below + 1, edges * share, length)
    return float((np.convolve(profile, [1, 4, 7, 8, 5, 0, -5, -8, -7, -4, -1]) ** 2).sum())


def inscribed_quad(grey: Pixels, box: Floats) -> Floats:
    """The rectangle along the text whose upright box is `box`; the box itself where no tilt shows."""
    x, y, width, height = box.tolist()
    long, short = max(width, height), min(width, height)
    if long < MIN_ELONGATION * short or short < 8:
        return geometry.quads_of(box)
    upright = 0.0 if width > height else np.pi / 2
    unit = max(1.0, (long * short / 5000) ** 0.5)
    size = round(1.2 * long / unit), max(8, round(1.5 * short / unit))
    pose = patches.pose_at(x + width / 2, y + height / 2, upright)
    patch = patches.sample(grey, pose, (size[0] * unit, size[1] * unit), size).astype(np.float32)
    ys, xs = np.mgrid[: size[1], : size[0]] - (np.array(size[::-1])[:, None, None] - 1) / 2
    # The weight fades out beyond the box, or its own sides would be the sharpest steps of all.
    fade = np.clip((size[1] / 2 - abs(ys)) / (size[1] / 5), 0, 1)
    fade *= np.clip((size[0] / 2 - abs(xs)) / (size[0] / 10), 0, 1)
    edges = (np.hypot(cv2.Sobel(patch, -1, 1, 0), cv2.Sobel(patch, -1, 0, 1)) * fade).ravel()

    def sharpest(angles: Floats) -> tuple[float, float]:
        return max((_sharpness(edges, xs.ravel(), ys.ravel(), angle), angle) for angle in angles.tolist())

    limit = 0.9 * np.arctan(short / long)
    _, rough = sharpest(np.linspace(-limit, limit, 25))
    best, tilt = sharpest(np.clip(rough + np.linspace(-limit, limit, 11) / 12, -limit, limit))
    if best <= MIN_GAIN * sharpest(np.zeros(1))[0] or abs(tilt) >= limit:
        return geometry.quads_of(box)
    cos, sin = np.cos(tilt), abs(np.sin(tilt))
    length, thickness = np.linalg.solve([[cos, sin], [sin, cos]], [long, short])
    line = np.array([x + (width - length) / 2, y + (height - thickness) / 2, length, thickness])
    return geometry.rotated(line, np.degrees(upright + tilt))
