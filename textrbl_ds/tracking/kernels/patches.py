"""Poses, and the patches of a frame under them.

A pose is a 2 x 3 affine transform from an instance's own coordinates (keyframe pixels from its centre) to the frame's.
Frame coordinates are continuous: the first pixel spans 0 to 1.
"""

from math import atan2, ceil, cos, floor, hypot, log2, sin

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Floats, Pixels


def pose_at(x: float, y: float, radians: float = 0.0) -> Floats:
    return np.array([[cos(radians), -sin(radians), x], [sin(radians), cos(radians), y]])


def then(first: Floats, second: Floats) -> Floats:
    """The transform that applies `first`, then `second`."""
    both: Floats = second[:, :2] @ first
    both[:, 2] += second[:, 2]
    return both


def shifted(pose: Floats, x: float, y: float) -> Floats:
    """`pose` moved along its own axes."""
    (a, b, c), (d, e, f) = pose.tolist()
    return np.array([[a, b, c + a * x + b * y], [d, e, f + d * x + e * y]])


def changed(pose: Floats, scale: float, radians: float = 0.0) -> Floats:
    """`pose` enlarged and turned about its centre."""
    (a, b, c), (d, e, f) = pose.tolist()
    p, q = scale * cos(radians), scale * sin(radians)
    return np.array([[a * p + b * q, b * p - a * q, c], [d * p + e * q, e * p - d * q, f]])


def angle_of(pose: Floats) -> float:
    return atan2(pose[1, 0], pose[0, 0])


def scale_of(pose: Floats) -> float:
    (a, b, _), (d, e, _) = pose.tolist()
    return float(abs(a * e - b * d) ** 0.5)


def placed(corners: Floats, pose: Floats) -> Floats:
    """The quad of 4 x 2 own-coordinate corners."""
    quad: Floats = (corners @ pose[:, :2].T + pose[:, 2]).ravel()
    return quad


def reduced_crop(image: Pixels, pose: Floats, width: float, height: float, step: float) -> tuple[Pixels, Floats]:
    """The part of `image` under an extent, halved until a pixel is about `step` frame pixels.

    Also returns the pose in the crop's array indices. Its cost follows the extent, not the frame.
    """
    (a, b, c), (d, e, f) = pose.tolist()
    factor = 1 << max(0, min(floor(log2(step * 1.25)), min(image.shape[:2]).bit_length() - 2))
    spans = []
    for centre, reach, limit in ((c, abs(a) * width + abs(b) * height, 1), (f, abs(d) * width + abs(e) * height, 0)):
        cells = image.shape[limit] // factor
        low = min(max(floor((centre - reach / 2) / factor) - 1, 0), max(cells - 2, 0))
        high = min(max(ceil((centre + reach / 2) / factor) + 1, low + 2), cells)
        spans.append((low * factor, high * factor))
    (left, right), (top, bottom) = spans
    crop: Array = image[top:bottom, left:right]
    for _ in range(factor.bit_length() - 1):
        crop = cv2.resize(crop, (crop.shape[1] // 2, crop.shape[0] // 2), interpolation=cv2.INTER_AREA)
    x, y = (c - left) / factor - 0.5, (f - top) / factor - 0.5
    return crop, np.array([[a / factor, b / factor, x], [d / factor, e / factor, y]])


def sample(image: Pixels, pose: Floats, extent: tuple[float, float], size: tuple[int, int]) -> Pixels:
    """An antialiased patch of `size` pixels that shows `extent` own units around the pose's centre."""
    (a, b, _), (d, e, _) = pose.tolist()
    step_x, step_y = extent[0] / size[0] * hypot(a, d), extent[1] / size[1] * hypot(b, e)
    step = min(step_x, step_y)
    crop, warp = reduced_crop(image, pose, *extent, step)
    # An axis that shrinks much more than the other is sampled finely and then averaged.
    fine = size[0] * max(1, int(step_x / max(step, 1) / 1.5)), size[1] * max(1, int(step_y / max(step, 1) / 1.5))
    unit_x, unit_y = extent[0] / fine[0], extent[1] / fine[1]
    warp = shifted(warp, (unit_x - extent[0]) / 2, (unit_y - extent[1]) / 2) * (unit_x, unit_y, 1.0)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch: Array = cv2.warpAffine(crop, warp, fine, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    if fine != size:
        patch = cv2.resize(patch, size, interpolation=cv2.INTER_AREA)
    return patch
