"""The picture inside a quad, made upright."""

import cv2
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Floats, Pixels, as_pixels

MAX_ELONGATION = 64  # a crop is squeezed to at most so many times its height


def sides(quad: Floats) -> tuple[float, float]:
    """A quad's width, from its first corner to its second, and its height: the means of opposite sides."""
    points = quad.reshape(4, 2)
    top, right, bottom, left = np.hypot(*(points[[1, 2, 3, 0]] - points).T).tolist()
    return (top + bottom) / 2, (left + right) / 2


def widened(quad: Floats, across: float, down: float) -> Floats:
    """The quad with a margin on each side, of these shares of its width and its height."""
    top_left, top_right, bottom_right, bottom_left = points = quad.reshape(4, 2)
    right = across * (top_right - top_left + bottom_right - bottom_left) / 2
    below = down * (bottom_left - top_left + bottom_right - top_right) / 2
    grown: Floats = (points + np.array([-right - below, right - below, right + below, below - right])).ravel()
    return grown


def to_image(quad: Floats, size: geometry.Size) -> Array:
    """The homography from the pixel indices of a crop of this size to those of the image."""
    corners = geometry.quads_of(np.array([0.0, 0.0, *size]))
    in_crop, in_image = ((each.reshape(4, 2) - 0.5).astype(np.float32) for each in (corners, quad))
    return cv2.getPerspectiveTransform(in_crop, in_image)


def crop_size(quad: Floats, height: int | None = None) -> geometry.Size:
    """The size of a crop that keeps the quad's proportions: at `height`, or at the quad's own."""
    own_width, own_height = sides(quad)
    height = height or max(1, round(own_height))
    return max(1, round(height * min(own_width / max(own_height, 1e-6), MAX_ELONGATION))), height


def rectified(image: Pixels, quad: Floats, height: int | None = None) -> Pixels:
    """The part of an RGB or grey `image` in `quad`, with the quad's first corner at the top left.

    >>> rectified(np.zeros((90, 160, 3), np.uint8), np.array([10.0, 10, 70, 10, 70, 30, 10, 30]), 32).shape
    (32, 96, 3)
    """
    return sampled(image, quad, crop_size(quad, height))


def sampled(image: Pixels, quad: Floats, size: geometry.Size) -> Pixels:
    """`rectified`, to a given width and height."""
    # A crop that shrinks is sampled finely and then averaged, or thin strokes would alias.
    fine = min(max(1, round(sides(quad)[1] / size[1])), 8)
    grid = size[0] * fine, size[1] * fine
    flags = (cv2.INTER_CUBIC if fine == 1 else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP
    crop = cv2.warpPerspective(image, to_image(quad, grid), grid, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return as_pixels(crop if fine == 1 else cv2.resize(crop, size, interpolation=cv2.INTER_AREA))
