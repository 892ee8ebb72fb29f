"""Sums of shifted 16 x 16 tiles. Numba would not vectorise so short a row, so the two inner steps spell out vectors."""

from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from textrbl_ds._util.arrays import Float32s, Pixels
from textrbl_ds._util.jit import kernel

TILE = 16
_FLOATS, _BYTES, _INTS = (ir.VectorType(kind, TILE) for kind in (ir.FloatType(), ir.IntType(8), ir.IntType(32)))


def zeroed_tiles(*counts: int) -> Float32s:
    """`[*counts, row, column]`, placed so that each row is one cache line."""
    size = prod(counts) * TILE * TILE
    spare = np.zeros(size + TILE, np.float32)
    return spare[-spare.ctypes.data // spare.itemsize % TILE :][:size].reshape(*counts, TILE, TILE)


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """To a row of sums and to as many pixels, for the arguments `total, row, picture, start`."""
    sums, pixels = (context.make_array(signature.args[n])(context, builder, arguments[n]).data for n in (0, 2))
    row = builder.gep(builder.bitcast(sums, _FLOATS.as_pointer()), [arguments[1]])
    return row, builder.bitcast(builder.gep(pixels, [arguments[3]]), _BYTES.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def _add_row(_: Any, total: Any, row: Any, picture: Any, start: Any, weight: Any) -> Any:
    """Add `weight` times the pixels from byte `start` on, which must all lie inside `picture`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, pixels = _pointers(context, builder, signature, arguments)
        one_weight = builder.insert_element(_FLOATS(ir.Undefined), arguments[4], ir.IntType(32)(0))
        weights = builder.shuffle_vector(one_weight, one_weight, _INTS(None))
        scaled = builder.fmul(builder.uitofp(builder.load(pixels, align=1), _FLOATS), weights, flags=["fast"])
        builder.store(builder.fadd(builder.load(sums, align=4), scaled, flags=["fast"]), sums, align=4)

    return types.void(total, types.int64, picture, types.int64, types.float32), generate


@intrinsic  # type: ignore[untyped-decorator]
def _round_row(_: Any, total: Any, row: Any, picture: Any, start: Any) -> Any:
    """Store sums of at most 255 as the pixels from byte `start` on, which must all lie inside `picture`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, pixels = _pointers(context, builder, signature, arguments)
        levels = builder.fptosi(builder.fadd(builder.load(sums, align=4), _FLOATS([0.5] * TILE)), _INTS)
        builder.store(builder.trunc(levels, _BYTES), pixels, align=1)

    return types.void(total, types.int64, picture, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def borrowed(_: Any, array: Any) -> Any:
    """A kernel's argument as a view that counts no references, which would cost more than a tile's arithmetic."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        owner = builder.extract_value(arguments[0], 0)
        return builder.insert_value(arguments[0], owner.type(None), 0)

    return array(array), generate


@kernel
def _add_at_a_side(total: Float32s, picture: Pixels, left: int, top: int, weight: np.float32) -> None:
    height, width = picture.shape
    for y in range(TILE):
        row = np.uint64(min(max(top + y, 0), height - 1))
        for x in range(TILE):
            total[y, x] += weight * np.float32(picture[row, np.uint64(min(max(left + x, 0), width - 1))])


@kernel
def add_tile(total: Float32s, picture: Pixels, left: int, top: int, weight: np.float32) -> None:
    """Add `weight` times a tile of a contiguous `picture`, whose edge pixels repeat."""
    height, width = picture.shape
    if 0 <= left <= width - TILE and 0 <= top <= height - TILE:
        for y in range(TILE):
            _add_row(total, y, picture, (top + y) * width + left, weight)
    elif 0 <= left <= width - TILE:
        for y in range(TILE):
            _add_row(total, y, picture, min(max(top + y, 0), height - 1) * width + left, weight)
    else:
        _add_at_a_side(total, picture, left, top, weight)


@kernel
def store_tile(total: Float32s, out: Pixels, left: int, top: int) -> None:
    """Round a weighted mean into `out`, as far as that reaches, and clear `total`."""
    height, width = out.shape
    for y in range(min(TILE, height - top)):
        if left <= width - TILE:
            _round_row(total, y, out, (top + y) * width + left)
        else:
            for x in range(width - left):
                out[top + y, left + x] = np.uint8(np.int32(total[y, x] + np.float32(0.5)))
    for y in range(TILE):
        for x in range(TILE):
            total[y, x] = 0
