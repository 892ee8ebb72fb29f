"""Colour conversion, Eq. 1 and bicubic shrinking, written once over planes: YCbCr for JPEG, RGB for PNG."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Float32s, Floats, Ints, Pixels, as_pixels, contiguous
from textrbl_ds._util.jit import kernel
from textrbl_ds.geometry import Size
from textrbl_ds.video.frames import Planes, yuv_to_rgb

_F = np.float32
_FROM_RGB_TO_JPEG = np.linalg.inv(yuv_to_rgb("ITU601", full_range=True))
_FROM_VIDEO = {False: yuv_to_rgb("ITU601", False), True: _FROM_RGB_TO_JPEG @ yuv_to_rgb("ITU601", False)}


@kernel
def _level(value: np.float32) -> np.uint8:
    return np.uint8(np.int32(min(max(value + _F(0.5), _F(0)), _F(255))))


@kernel
def _mix(a: Pixels, b: Pixels, c: Pixels, weights: Float32s) -> Pixels:
    """A weighted sum of three planes and a constant. `b` and `c` may have half the size of `a`."""
    out, rest = np.empty(a.shape, np.uint8), np.empty(a.shape[1], _F)
    wa, wb, wc, constant = weights[0], weights[1], weights[2], weights[3]
    halved = b.shape[1] < a.shape[1]
    for y in range(a.shape[0]):
        if not halved:
            for x in range(a.shape[1]):
                rest[x] = wb * _F(b[y, x]) + wc * _F(c[y, x]) + constant
        elif y % 2 == 0:
            for x in range(b.shape[1]):
                rest[2 * x] = rest[2 * x + 1] = wb * _F(b[y // 2, x]) + wc * _F(c[y // 2, x]) + constant
        for x in range(a.shape[1]):
            out[y, x] = _level(wa * _F(a[y, x]) + rest[x])
    return out


def _converted(channels: Sequence[Pixels], matrix: Floats) -> list[Pixels]:
    """Halved chroma stays halved: between YUV spaces it does not depend on luma."""
    weights = matrix.astype(_F)
    a, b, c = map(contiguous, channels)
    beside_chroma = a if a.shape == b.shape else b
    return [_mix(a, b, c, weights[0]), _mix(beside_chroma, b, c, weights[1]), _mix(beside_chroma, b, c, weights[2])]


def jpeg_planes(planes: Planes) -> list[Pixels]:
    """Full-range BT.601, as JPEG holds it."""
    return _converted(planes.channels, _FROM_RGB_TO_JPEG @ planes.to_rgb)


def to_video_planes(channels: Sequence[Pixels], ycbcr: bool) -> list[Pixels]:
    """From JPEG's planes, or else from RGB, to the limited range that video encoders are tuned for."""
    return _converted(channels, np.linalg.inv(_FROM_VIDEO[ycbcr]))


def from_video_planes(channels: Sequence[Pixels], ycbcr: bool) -> list[Pixels]:
    """Undoes `to_video_planes`."""
    return _converted(channels, _FROM_VIDEO[ycbcr])


@kernel
def _mean(planes: tuple[Pixels, ...], halve_ends: bool) -> Pixels:
    """Of an odd number of planes, which are added in pairs from both ends to halve the passes over the sum."""
    (height, width), reach = planes[0].shape, len(planes) // 2
    out, halves = np.empty((height, width), np.uint8), np.empty(width, np.uint16)
    share = _F(1 / (2 * (len(planes) - halve_ends)))
    for y in range(height):
        middle = planes[reach][y]
        for x in range(width):
            halves[x] = 2 * middle[x]
        for k in range(reach):
            before, after, weight = planes[k][y], planes[-1 - k][y], np.uint16(1 if halve_ends and k == 0 else 2)
            for x in range(width):
                halves[x] += weight * (before[x] + after[x])
        for x in range(width):
            out[y, x] = np.uint8(np.int32(_F(halves[x]) * share + _F(0.5)))
    return out


def blurred(window: Sequence[Sequence[Pixels]], n: int) -> list[Pixels]:
    """Text-RBL's Eq. 1 over the frames within (n + 1) // 2 of one: the mean of n + 1 samples at i - n/2.

    A half-integer offset is the mean of its two neighbours, which halves the weight of the two end frames.
    """
    return [_mean(planes, n % 2 == 1) for planes in zip(*window)]


def _bicubic(x: Floats) -> Floats:
    x = abs(x)
    return np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, np.where(x < 2, ((-0.5 * x + 2.5) * x - 4) * x + 2, 0))


@cache
def _taps(length: int, scale: int, step: int) -> tuple[Ints, Float32s]:
    """For each of `length` outputs, its input rows and their weights, as Pillow's.

    An input row covers `step` pixels.
    """
    centres = (np.arange(length)[:, None] + 0.5) * scale
    first = np.floor(centres - 2 * scale + 0.5).astype(np.int64) // step
    count = (scale // step + 2) * 4  # enough for the support, in fours
    pixels = first * step + np.arange(count * step)
    weights = _bicubic((pixels + 0.5 - centres) / scale) * ((pixels >= 0) & (pixels < length * scale))
    weights = (weights / weights.sum(1, keepdims=True)).reshape(length, count, step).sum(2)
    return np.clip(first + np.arange(count), 0, (length * scale - 1) // step), weights.astype(_F)


@kernel
def _fewer_rows(plane: Pixels, rows: Ints, weights: Float32s) -> Pixels:
    width = plane.shape[1]
    out, total = np.empty((len(rows), width), np.uint8), np.empty(width, _F)
    for y in range(len(rows)):
        total[:] = 0
        for k in range(0, rows.shape[1], 4):
            a, b, c, d = plane[rows[y, k]], plane[rows[y, k + 1]], plane[rows[y, k + 2]], plane[rows[y, k + 3]]
            wa, wb, wc, wd = weights[y, k], weights[y, k + 1], weights[y, k + 2], weights[y, k + 3]
            if wa or wb or wc or wd:
                for x in range(width):
                    total[x] += wa * _F(a[x]) + wb * _F(b[x]) + wc * _F(c[x]) + wd * _F(d[x])
        for x in range(width):
            out[y, x] = _level(total[x])
    return out


def shrunk(planes: Sequence[Pixels], scale: int) -> list[Pixels]:
    """Antialiased bicubic of the frame cropped to a multiple of `scale`. Halved chroma comes out at full size."""
    size: Size = planes[0].shape[1] // scale, planes[0].shape[0] // scale
    small = []
    for plane in planes:
        step = planes[0].shape[1] // plane.shape[1]
        turned: Array = plane
        # Across first, as Pillow does: the overshoot that is clipped between the passes depends on their order.
        for length in size:
            turned = _fewer_rows(as_pixels(cv2.transpose(turned)), *_taps(length, scale, step))
        small.append(turned)
    return small
