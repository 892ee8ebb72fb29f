"""The loops behind `cpu_layers`. Arrays hold float32, or the bits of bfloat16 as uint16.

Tensors come as rows that hold several pixels' channels in turn, and vectors of one value a channel are repeated to a
row's length. So every inner loop is long and contiguous, however few the channels are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from textrbl_ds._util.arrays import Array, Float32s
from textrbl_ds._util.jit import kernel

LINEAR, RELU, HARDSWISH = range(3)
_ZERO, _HALF, _ONE, _THREE, _THIRD, _SIXTH = map(np.float32, (0, 1 / 2, 1, 3, 1 / 3, 1 / 6))


def _widened(stored: Any) -> np.float32:
    """A stored value as float32. It exists only inside kernels, which compile it for their arrays' type."""
    raise NotImplementedError


def _narrowed(value: np.float32, like: Array) -> Any:
    """A float32 as the array `like` stores it. It too exists only inside kernels."""
    raise NotImplementedError


@overload(_widened, strict=False)  # type: ignore[untyped-decorator]
def _compile_widened(stored: Any) -> Callable[[Any], Any]:
    if stored == types.float32:
        return lambda stored: stored
    return lambda stored: np.uint32(np.uint32(stored) << 16).view(np.float32)


@overload(_narrowed, strict=False)  # type: ignore[untyped-decorator]
def _compile_narrowed(value: Any, like: Any) -> Callable[[Any, Any], Any]:
    if like.dtype == types.float32:
        return lambda value, like: value
    return lambda value, like: np.uint16(np.uint32(np.float32(value).view(np.uint32) + 0x8000) >> 16)


@kernel
def _slope(value: np.float32, activation: int) -> np.float32:
    if activation == LINEAR:
        return _ONE
    if activation == RELU:
        return _ONE if value > _ZERO else _ZERO
    return _ZERO if value < -_THREE else _ONE if value > _THREE else value * _THIRD + _HALF


@kernel
def moments(rows: Array, centre: Float32s) -> Float32s:
    """Each column's sum and sum of squares, about `centre`."""
    sums, squares = np.zeros_like(centre), np.zeros_like(centre)
    for y in range(len(rows)):
        row = rows[y]
        for i in range(len(row)):
            value = _widened(row[i]) - centre[i]
            sums[i] += value
            squares[i] += value * value
    return np.stack((sums, squares))


@kernel
def activate(rows: Array, scale: Float32s, shift: Float32s, activation: int, out: Array) -> None:
    """out = activation(scale x rows + shift)."""
    for y in range(len(rows)):
        row, into = rows[y], out[y]
        for i in range(len(row)):
            value = _widened(row[i]) * scale[i] + shift[i]
            if activation == RELU:
                value = max(value, _ZERO)
            elif activation == HARDSWISH:
                value *= min(max(value * _SIXTH + _HALF, _ZERO), _ONE)
            into[i] = _narrowed(value, out)


@kernel
def gradient_sums(rows: Array, gradient: Array, scale: Float32s, shift: Float32s, activation: int) -> Float32s:
    """Each column's sum of the gradient before the activation, and of that times `rows`."""
    sums, products = np.zeros_like(scale), np.zeros_like(scale)
    for y in range(len(rows)):
        row, after = rows[y], gradient[y]
        for i in range(len(row)):
            value = _widened(row[i])
            before = _widened(after[i]) * _slope(value * scale[i] + shift[i], activation)
            sums[i] += before
            products[i] += before * value
    return np.stack((sums, products))


@kernel
def input_gradient(rows: Array, gradient: Array, vectors: Float32s, activation: int, out: Array) -> None:
    """out = scale x (the gradient before the activation) + slope x rows + offset.

    `vectors` are the scale, the shift, the slope and the offset. The last two act through the batch's statistics.
    """
    scale, shift, slope, offset = vectors[0], vectors[1], vectors[2], vectors[3]
    for y in range(len(rows)):
        row, after, into = rows[y], gradient[y], out[y]
        for i in range(len(row)):
            value = _widened(row[i])
            before = _widened(after[i]) * _slope(value * scale[i] + shift[i], activation)
            into[i] = _narrowed(before * scale[i] + slope[i] * value + offset[i], out)


@kernel
def _padded_phases(image: Array, pad: int, stride: int, out: Float32s) -> None:
    """Write `[row, column, channel]` to `[row, padded column % stride, padded column // stride, channel]`."""
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            pixel, into = image[y, x], out[y + pad, (x + pad) % stride, (x + pad) // stride]
            for c in range(len(pixel)):
                into[c] = _widened(pixel[c])


@kernel
def depthwise_weight_gradient(inputs: Array, gradient: Array, size: int, stride: int) -> Float32s:
    """`[kernel row, kernel column, channel]`, from `[image, row, column, channel]` arrays."""
    _, height, width, channels = inputs.shape
    length = gradient.shape[2] * channels
    phases = np.zeros((height + size, stride, (width + size) // stride + 1, channels), np.float32)
    flat, sums = phases.reshape(height + size, stride, -1), np.zeros((size, size, length), np.float32)
    for image in range(len(inputs)):
        _padded_phases(inputs[image], size // 2, stride, phases)
        rows = gradient[image].reshape(-1, length)
        for i in range(size):
            for j in range(size):
                total, start = sums[i, j], j // stride * channels
                for y in range(len(rows)):
                    row, under = rows[y], flat[y * stride + i, j % stride, start : start + length]
                    for at in range(length):
                        total[at] += _widened(row[at]) * under[at]
    by_channel: Float32s = sums.reshape(size, size, -1, channels).sum(axis=2)
    return by_channel
