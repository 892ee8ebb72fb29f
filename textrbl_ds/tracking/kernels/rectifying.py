"""The smoothed patch of an image under a warp, which alignment takes anew at every step.

Each pass runs over the whole patch as one flat array, so that all but the fetching of pixels is SIMD.
"""

import numpy as np

from textrbl_ds._util.arrays import Float32s, Floats, Pixels
from textrbl_ds._util.jit import kernel

_F = np.float32


@kernel
def _bilinear(image: Pixels, warp: Floats, unit: float, width: int, height: int, off: float) -> Float32s:
    """`height * width` samples, row after row."""
    count, stride = width * height, image.shape[1]
    corner, across, down = np.empty(count, np.uint32), np.empty(count, _F), np.empty(count, _F)
    samples = np.empty(count, _F)
    last_x, last_y = _F(stride - 1.001), _F(image.shape[0] - 1.001)
    a, b, c = _F(warp[0, 0] * unit), _F(warp[0, 1] * unit), _F(warp[0, 2])
    d, e, f = _F(warp[1, 0] * unit), _F(warp[1, 1] * unit), _F(warp[1, 2])
    per_row, middle_column, middle_row = _F(1 / width), _F((width - 1) / 2), _F((height - 1) / 2)
    for i in range(count):
        place = _F(np.int32(i))
        row = np.floor((place + _F(0.5)) * per_row)
        own_x, own_y = place - row * _F(width) - middle_column, row - middle_row
        true_x, true_y = a * own_x + b * own_y + c, d * own_x + e * own_y + f
        x, y = min(max(true_x, _F(0)), last_x), min(max(true_y, _F(0)), last_y)
        samples[i] = _F(off) * max(abs(true_x - x) + abs(true_y - y) - _F(0.5), _F(0))
        corner[i], across[i], down[i] = np.int32(y) * stride + np.int32(x), x - np.floor(x), y - np.floor(y)
    # The four pixels around each sample, one in each byte.
    around, pixels, one, below = np.empty(count, np.uint32), image.reshape(-1), np.uint64(1), np.uint64(stride)
    for i in range(count):
        at = np.uint64(corner[i])
        around[i] = pixels[at] | pixels[at + one] << 8 | (pixels[at + below] | pixels[at + below + one] << 8) << 16
    for i in range(count):
        upper_left, upper_right = _F(np.int32(around[i] & 255)), _F(np.int32(around[i] >> 8 & 255))
        lower_left, lower_right = _F(np.int32(around[i] >> 16 & 255)), _F(np.int32(around[i] >> 24))
        upper = upper_left + across[i] * (upper_right - upper_left)
        lower = lower_left + across[i] * (lower_right - lower_left)
        samples[i] += upper + down[i] * (lower - upper)
    return samples


@kernel
def _smoothed(values: Float32s, step: int, count: int) -> Float32s:
    """`count` values: the means of three that lie `step` apart, weighted (1, 2, 1). Those past the end are 0."""
    means, second, third = np.zeros(count, _F), values[step:], values[2 * step :]
    for i in range(min(count, third.size)):
        means[i] = (values[i] + third[i]) * _F(0.25) + second[i] * _F(0.5)
    return means


@kernel
def rectified(image: Pixels, warp: Floats, unit: float, width: int, height: int, off: float) -> Float32s:
    """Bilinear samples of a contiguous image around the warp's centre, smoothed by (1, 2, 1) both ways.

    Args:
        image: Grey, and at least 2 x 2.
        warp: From own coordinates to the image's indices.
        unit: The distance between samples, in own units.
        width: Of the patch.
        height: Of the patch.
        off: Off the image, samples repeat its edge, plus this for each pixel of distance.

    Returns:
        `[height, width + 2]`. The last two columns are padding, and mean nothing.
    """
    stride = width + 2
    samples, count = _bilinear(image, warp, unit, stride, height + 2, off), height * stride
    return _smoothed(_smoothed(samples, stride, count), 1, count).reshape(height, stride)
