"""Sums of shifted copies of pictures, a tile at a time: along one path for a shake, along the flow for an exposure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Float32s, Floats, Ints, Pixels, contiguous
from textrbl_ds._util.jit import kernel
from textrbl_ds.builder.degradations.base import Channels
from textrbl_ds.builder.degradations.kernels.tiles import TILE, add_tile, borrowed, store_tile, zeroed_tiles

SPACING = 1.5  # pixels between the samples along a path
MAX_SAMPLES = 40  # of one sweep
# Pixels a frame. Over less, the plain mean is the better smear, since sampling between pixels blurs too.
SLOW, FAST = np.float32(1), np.float32(2.5)
# A tile whose corners' paths differ by more pixels than this blends four paths, so that it has no seam.
SEAMLESS = 1.5
_F = np.float32
_Path = tuple[np.float32, np.float32, np.float32, np.float32, np.float32]  # one point of a `flow.Motion` field


@kernel
def _convolve(source: Pixels, offsets: Ints, weights: Float32s, zeros: Float32s, out: Pixels) -> None:
    source, total, out = borrowed(source), borrowed(zeros), borrowed(out)
    for top in range(0, out.shape[0], TILE):
        for left in range(0, out.shape[1], TILE):
            for tap in range(len(weights)):
                add_tile(total, source, left + offsets[tap, 0], top + offsets[tap, 1], weights[tap])
            store_tile(total, out, left, top)


@kernel
def _length(x: np.float32, y: np.float32) -> np.float32:
    return _F(np.sqrt(x * x + y * y))


@kernel
def _add_path(total: Float32s, source: Pixels, left: int, top: int, sweep: Float32s, path: _Path) -> None:
    weight, opens, closes = sweep[1], sweep[2], sweep[3]
    move_x, move_y, bend_x, bend_y, trust = path
    move = _length(move_x, move_y)
    trust *= min(max((move - SLOW) / (FAST - SLOW), _F(0)), _F(1))
    if trust < 1:
        add_tile(total, source, left, top, _F(weight * (1 - trust)))
    if trust <= 0:
        return
    samples = min(int((closes - opens) * (move + _length(bend_x, bend_y) / 2) / SPACING) + 1, MAX_SAMPLES)
    step = (closes - opens) / samples
    for sample in range(samples):
        # A frame counts less the further a moment is from it, so each sample stands at its stretch's centre of weight.
        middle = opens + (sample + 0.5) * step
        u = middle - step * step / (12 * (1 - middle))
        share = weight * trust * (1 - middle) / (samples * (1 - (opens + closes) / 2))
        x, y = left - u * move_x - (u * u - u) * bend_x, top - u * move_y - (u * u - u) * bend_y
        column, row = int(np.floor(x)), int(np.floor(y))
        for down in range(2):
            for across in range(2):
                part = abs(1 - across - (x - column)) * abs(1 - down - (y - row))
                add_tile(total, source, column + across, row + down, _F(share * part))


@kernel
def _over_corners(paths: Float32s, row: int, column: int, k: int) -> tuple[np.float32, np.float32]:
    """The mean and the range of one of a field's values over a tile's four corners."""
    a, b, c, d = (
        paths[row, column, k],
        paths[row, column + 1, k],
        paths[row + 1, column, k],
        paths[row + 1, column + 1, k],
    )
    return _F(0.25) * (a + b + c + d), max(a, b, c, d) - min(a, b, c, d)


@kernel
def _add_sweep(
    sums: Float32s, source: Pixels, row: int, column: int, sweep: Float32s, paths: Float32s, blend: Float32s
) -> None:
    """Into `sums[0]`; `sums[1]` is scratch."""
    left, top = column * TILE, row * TILE
    move_x, range_x = _over_corners(paths, row, column, 0)
    move_y, range_y = _over_corners(paths, row, column, 1)
    bend_x, bend_y = _over_corners(paths, row, column, 2)[0], _over_corners(paths, row, column, 3)[0]
    trust, range_of_trust = _over_corners(paths, row, column, 4)
    if trust <= 0 or max(range_x, range_y, range_of_trust * _length(move_x, move_y)) <= SEAMLESS:
        _add_path(sums[0], source, left, top, sweep, (move_x, move_y, bend_x, bend_y, trust))
        return
    for corner in range(4):
        own = paths[row + corner // 2, column + corner % 2]
        _add_path(sums[1], source, left, top, sweep, (own[0], own[1], own[2], own[3], own[4]))
        flat, weights = sums.reshape(2, TILE * TILE), blend[corner]
        for at in range(len(weights)):
            flat[0, at] += weights[at] * flat[1, at]
        for at in range(len(weights)):
            flat[1, at] = 0


@kernel
def _expose(
    sources: tuple[Pixels, ...], sweeps: Float32s, paths: Float32s, blend: Float32s, zeros: Float32s, out: Pixels
) -> None:
    """`paths` is `[sweep, corner's row, corner's column, field]` in pixels. `zeros` has a row of tiles' sums."""
    sweeps, paths, blend, sums, out = borrowed(sweeps), borrowed(paths), borrowed(blend), borrowed(zeros), borrowed(out)
    for row in range(paths.shape[1] - 1):
        for n in range(len(sweeps)):
            source = borrowed(sources[int(sweeps[n, 0])])
            for column in range(len(sums)):
                _add_sweep(sums[column], source, row, column, sweeps[n], paths[n], blend)
        for column in range(len(sums)):
            store_tile(sums[column, 0], out, column * TILE, row * TILE)


_RAMP = (np.arange(TILE) + 0.5) / TILE
_CORNER_WEIGHTS = np.array([np.outer(y, x).ravel() for y in (1 - _RAMP, _RAMP) for x in (1 - _RAMP, _RAMP)], _F)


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
        _convolve(contiguous(channel), offsets.astype(np.int64), weights.astype(_F), zeroed_tiles(), out)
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
            zoom = width / field.shape[1], height / field.shape[0]
            path[:] = field.take(rows, 0).take(columns, 1) * np.array([*zoom, *zoom, 1], _F)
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
        # Each length of tuple is compiled anew, so there are few.
        sources = tuple(map(contiguous, channels + channels[:1] * (-len(channels) % 4)))
        _expose(sources, table, paths[shape], _CORNER_WEIGHTS, zeroed_tiles(paths[shape].shape[2] - 1, 2), out)
    return exposed
