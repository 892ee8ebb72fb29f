"""Sums of shifted copies of pictures, a tile at a time: along one path for a shake, along the flow for an exposure."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from textrbl_ds._util.arrays import Float32s, Floats, Ints, Pixels
from textrbl_ds._util.jit import kernel
from textrbl_ds.builder.degradations.base import Channels

TILE = 16
MARGIN = TILE + 1  # of repeated edge pixels; a tile that lies further out sees the same
SPACING = 1.5  # pixels between the samples along a path
MAX_SAMPLES = 40  # of one sweep
# Pixels a frame. Over less, the plain mean is the better smear, since sampling between pixels blurs too.
SLOW, FAST = np.float32(1), np.float32(2.5)
# A tile whose corners' paths differ by more pixels than this blends four paths, so that it has no seam.
SEAMLESS = 1.5
_F = np.float32


@intrinsic  # type: ignore[untyped-decorator]
def _add_tile(_: Any, total: Any, source: Any, start: Any, stride: Any, weight: Any) -> Any:
    """Add `weight` times the tile of `source` whose first byte is `start`. Numba would not vectorise so short a row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, pixels = (context.make_array(signature.args[n])(context, builder, arguments[n]).data for n in (0, 1))
        floats, octets, lanes = (ir.VectorType(kind, TILE) for kind in (ir.FloatType(), ir.IntType(8), ir.IntType(32)))
        one_weight = builder.insert_element(floats(ir.Undefined), arguments[4], ir.IntType(32)(0))
        weights, offset = builder.shuffle_vector(one_weight, one_weight, lanes(None)), arguments[2]
        for row in range(TILE):
            into = builder.bitcast(builder.gep(sums, [ir.IntType(64)(row * TILE)]), floats.as_pointer())
            read = builder.load(builder.bitcast(builder.gep(pixels, [offset]), octets.as_pointer()), align=1)
            scaled = builder.fmul(builder.uitofp(read, floats), weights, flags=["fast"])
            builder.store(builder.fadd(builder.load(into, align=4), scaled, flags=["fast"]), into, align=4)
            offset = builder.add(offset, arguments[3])

    return types.void(total, source, types.int64, types.int64, types.float32), generate


@kernel
def _add_shifted(total: Float32s, sources: Pixels, source: int, left: int, top: int, weight: np.float32) -> None:
    _, height, width = sources.shape
    x, y = min(max(left + MARGIN, 0), width - TILE), min(max(top + MARGIN, 0), height - TILE)
    _add_tile(total, sources, (source * height + y) * width + x, width, weight)


@kernel
def _store(total: Float32s, out: Pixels, left: int, top: int) -> None:
    for y in range(min(TILE, out.shape[0] - top)):
        for x in range(min(TILE, out.shape[1] - left)):
            out[np.uint64(top + y), np.uint64(left + x)] = np.uint8(np.int32(min(total[y, x] + _F(0.5), _F(255))))


@kernel
def _convolve(sources: Pixels, offsets: Ints, weights: Float32s, out: Pixels) -> None:
    total = np.empty((TILE, TILE), _F)
    for top in range(0, out.shape[0], TILE):
        for left in range(0, out.shape[1], TILE):
            total[:] = 0
            for tap in range(len(weights)):
                _add_shifted(total, sources, 0, left + offsets[tap, 0], top + offsets[tap, 1], weights[tap])
            _store(total, out, left, top)


@kernel
def _add_path(total: Float32s, sources: Pixels, left: int, top: int, sweep: Float32s, path: Float32s) -> None:
    source, weight, opens, closes, trust = int(sweep[0]), sweep[1], sweep[2], sweep[3], path[4]
    length = (closes - opens) * (np.hypot(path[0], path[1]) + np.hypot(path[2], path[3]) / 2)
    trust *= min(max((np.hypot(path[0], path[1]) - SLOW) / (FAST - SLOW), _F(0)), _F(1))
    if trust < 1:
        _add_shifted(total, sources, source, left, top, weight * (_F(1) - trust))
    samples = min(int(length / SPACING) + 1, MAX_SAMPLES) if trust > 0 else 0
    for sample in range(samples):
        # A frame counts less the further a moment is from it, so each sample stands at its stretch's centre of weight.
        step = (closes - opens) / samples
        middle = opens + (sample + 0.5) * step
        u = middle - step * step / (12 * (1 - middle))
        share = weight * trust * (1 - middle) / (samples * (1 - (opens + closes) / 2))
        x, y = left - u * path[0] - (u * u - u) * path[2], top - u * path[1] - (u * u - u) * path[3]
        column, row = int(np.floor(x)), int(np.floor(y))
        for down in range(2):
            for across in range(2):
                part = abs(1 - across - (x - column)) * abs(1 - down - (y - row))
                _add_shifted(total, sources, source, column + across, row + down, _F(share * part))


@kernel
def _expose(sources: Pixels, sweeps: Float32s, paths: Float32s, corner_weights: Float32s, out: Pixels) -> None:
    """`paths` is `[sweep, corner's row, corner's column, field]` in pixels."""
    total, part, mean = np.empty((TILE, TILE), _F), np.empty((TILE, TILE), _F), np.empty(5, _F)
    for row in range(paths.shape[1] - 1):
        for column in range(paths.shape[2] - 1):
            left, top = column * TILE, row * TILE
            total[:] = 0
            for n in range(len(sweeps)):
                spread = _F(0)
                for k in range(5):
                    a, b = paths[n, row, column, k], paths[n, row, column + 1, k]
                    c, d = paths[n, row + 1, column, k], paths[n, row + 1, column + 1, k]
                    mean[k], difference = (a + b + c + d) / 4, max(a, b, c, d) - min(a, b, c, d)
                    spread = max(
                        spread, difference * (np.hypot(mean[0], mean[1]) if k == 4 else _F(1 if k < 2 else 0.25))
                    )
                if spread <= SEAMLESS:
                    _add_path(total, sources, left, top, sweeps[n], mean)
                    continue
                for corner in range(4):
                    part[:] = 0
                    _add_path(part, sources, left, top, sweeps[n], paths[n, row + corner // 2, column + corner % 2])
                    flat_total, flat_part, weights = total.ravel(), part.ravel(), corner_weights[corner]
                    for at in range(TILE * TILE):
                        flat_total[at] += weights[at] * flat_part[at]
            _store(total, out, left, top)


_RAMP = (np.arange(TILE) + 0.5) / TILE
_CORNER_WEIGHTS = np.array([np.outer(y, x).ravel() for y in (1 - _RAMP, _RAMP) for x in (1 - _RAMP, _RAMP)], _F)


def _with_margins(channels: Sequence[Pixels]) -> Pixels:
    height, width = channels[0].shape
    sources = np.empty((len(channels), height + 2 * MARGIN, width + 2 * MARGIN), np.uint8)
    for channel, padded in zip(channels, sources):
        cv2.copyMakeBorder(channel, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE, padded)
    return sources


def _taps(channel: Pixels, full: Pixels, points: Floats) -> tuple[Floats, Floats]:
    """Equal weights at `points` (x, y), as whole-pixel offsets and their weights in a channel that may be halved."""
    points = points * channel.shape[1] / full.shape[1]
    low = np.floor(points)
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])[:, None]
    weights = (1 - abs(points - low - corners)).prod(2).ravel() / len(points)
    offsets, which = np.unique((low + corners).reshape(-1, 2) @ [1, 1j], return_inverse=True)
    return np.column_stack([offsets.real, offsets.imag]), np.asarray(np.bincount(which, weights), np.float64)


def spread(channels: Channels, points: Floats) -> Channels:
    """The mean of a picture shifted to each of `points` (x, y). Its edge pixels repeat."""
    spread_out = [np.empty(channel.shape, np.uint8) for channel in channels]
    for channel, out in zip(channels, spread_out):
        offsets, weights = _taps(channel, channels[0], points)
        _convolve(_with_margins([channel]), offsets.astype(np.int64), weights.astype(_F), out)
    return spread_out


class Sweep(NamedTuple):
    """One frame's part in an exposure, over the stretch from `opens` to `closes` of the way to its neighbour."""

    source: int
    weight: float
    opens: float = 0.0
    closes: float = 0.0
    field: Float32s | None = None  # as in `flow.Motion`; None where the frame stands still

    @classmethod
    def over(cls, source: int, opens: float, closes: float, span: float, field: Float32s | None) -> "Sweep":
        """`span` is the time between the two frames, as a share of the exposure."""
        return cls(source, span * (closes - opens) * (1 - (opens + closes) / 2), opens, closes, field)


def _at_corners(sweeps: Sequence[Sweep], height: int, width: int) -> Float32s:
    """Each sweep's field at the corners of a channel's tiles, in that channel's pixels."""
    paths = np.zeros((len(sweeps), -(-height // TILE) + 1, -(-width // TILE) + 1, 5), _F)
    for sweep, path in zip(sweeps, paths):
        if (field := sweep.field) is not None:
            rows = np.minimum(np.arange(path.shape[0]) * TILE * field.shape[0] // height, field.shape[0] - 1)
            columns = np.minimum(np.arange(path.shape[1]) * TILE * field.shape[1] // width, field.shape[1] - 1)
            path[:] = field.take(rows, 0).take(columns, 1) * np.array([width, height, width, height, 1], _F)
    return paths


def swept(pictures: Sequence[Callable[[], Channels]], sweeps: Sequence[Sweep]) -> Channels:
    """The weighted sum of `sweeps`, whose sources are places in `pictures`."""
    used = sorted({sweep.source for sweep in sweeps})
    table = np.array([(used.index(sweep.source), sweep.weight, sweep.opens, sweep.closes) for sweep in sweeps], _F)
    exposed, paths = [], {}
    for channels in zip(*(pictures[source]() for source in used)):
        exposed.append(out := np.empty(shape := channels[0].shape, np.uint8))
        if shape not in paths:
            paths[shape] = _at_corners(sweeps, *shape)
        _expose(_with_margins(channels), table, paths[shape], _CORNER_WEIGHTS, out)
    return exposed
