"""Poses, and the patches of a frame under them.

A pose is a 2 x 3 affine transform from an instance's own coordinates (keyframe pixels from its centre) to the frame's.
Frame coordinates are continuous: the first pixel spans 0 to 1.
"""

from math import atan2, ceil, cos, floor, hypot, sin

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Floats, Pixels
from textrbl_ds._util.jit import kernel


def pose_at(x: float, y: float, radians: float = 0.0) -> Floats:
    """The pose of scale 1 that is centred on a point of the frame, and turned clockwise."""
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


def changed(pose: Floats, scale: float, radians: float = 0.0, x: float = 0.0, y: float = 0.0) -> Floats:
    """`pose` enlarged and turned about its centre, and then moved along the frame's axes."""
    (a, b, c), (d, e, f) = pose.tolist()
    p, q = scale * cos(radians), scale * sin(radians)
    return np.array([[a * p + b * q, b * p - a * q, c + x], [d * p + e * q, e * p - d * q, f + y]])


def angle_of(pose: Floats) -> float:
    """Of its own x axis in the frame, in radians."""
    return atan2(pose[1, 0], pose[0, 0])


def scale_of(pose: Floats) -> float:
    """Frame pixels an own unit: the root of the change in area."""
    (a, b, _), (d, e, _) = pose.tolist()
    return float(abs(a * e - b * d) ** 0.5)


def placed(corners: Floats, pose: Floats) -> Floats:
    """The quad of 4 x 2 own-coordinate corners."""
    (a, b, c), (d, e, f) = pose.tolist()
    return np.array([value for x, y in corners.tolist() for value in (a * x + b * y + c, d * x + e * y + f)])


@kernel
def _span(centre: float, length: float, limit: int, factor: int) -> tuple[int, int]:
    """A start and a stop in multiples of `factor`, two or more apart, that cover `length` and lie within `limit`."""
    cells = limit // factor
    low = min(max(floor((centre - length / 2) / factor) - 1, 0), max(cells - 2, 0))
    high = min(max(ceil((centre + length / 2) / factor) + 1, low + 2), cells)
    return low * factor, high * factor


@kernel
def _crop_under(
    pose: Floats, width: float, height: float, step: float, rows: int, columns: int
) -> tuple[int, int, int, int, int, Floats]:
    """For `reduced_crop`: the left, right, top and bottom, how often it is halved, and the pose in it."""
    halvings, factor = 0, 1
    while 2 * factor <= 1.25 * step and 4 * factor <= min(rows, columns):
        halvings, factor = halvings + 1, 2 * factor
    left, right = _span(pose[0, 2], abs(pose[0, 0]) * width + abs(pose[0, 1]) * height, columns, factor)
    top, bottom = _span(pose[1, 2], abs(pose[1, 0]) * width + abs(pose[1, 1]) * height, rows, factor)
    warp = np.empty((2, 3))
    for axis, start in enumerate((left, top)):
        warp[axis, 0], warp[axis, 1] = pose[axis, 0] / factor, pose[axis, 1] / factor
        warp[axis, 2] = (pose[axis, 2] - start) / factor - 0.5
    return left, right, top, bottom, halvings, warp


def reduced_crop(image: Pixels, pose: Floats, width: float, height: float, step: float) -> tuple[Pixels, Floats]:
    """The part of `image` under an extent, halved until a pixel is about `step` frame pixels.

    Also returns the pose in the crop's array indices. Its cost follows the extent, not the frame.
    """
    left, right, top, bottom, halvings, warp = _crop_under(pose, width, height, step, image.shape[0], image.shape[1])
    crop: Array = image[top:bottom, left:right]
    for _ in range(halvings):
        crop = cv2.resize(crop, (crop.shape[1] // 2, crop.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return crop, warp


def sample(image: Pixels, pose: Floats, extent: tuple[float, float], size: tuple[int, int]) -> Pixels:
    """An antialiased patch of `size` pixels that shows `extent` own units around the pose's centre."""
    (a, b, _), (d, e, _) = pose.tolist()
    step_x, step_y = extent[0] / size[0] * hypot(a, d), extent[1] / size[1] * hypot(b, e)
    step = min(step_x, step_y)
    crop, warp = reduced_crop(image, pose, float(extent[0]), float(extent[1]), step)
    # An axis that shrinks much more than the other is sampled finely and then averaged.
    fine = size[0] * max(1, int(step_x / max(step, 1) / 1.5)), size[1] * max(1, int(step_y / max(step, 1) / 1.5))
    unit_x, unit_y = extent[0] / fine[0], extent[1] / fine[1]
    warp = shifted(warp, (unit_x - extent[0]) / 2, (unit_y - extent[1]) / 2) * (unit_x, unit_y, 1.0)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch: Array = cv2.warpAffine(crop, warp, fine, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    if fine != size:
        patch = cv2.resize(patch, size, interpolation=cv2.INTER_AREA)
    return patch
