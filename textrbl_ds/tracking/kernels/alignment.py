"""Robust inverse-compositional affine alignment of a frame to a template.

The template is cut into tiles. Each has its own gain and offset, and a weight that grows with its correlation, so a
tile that is hidden, bent or out of view has next to no say. A step has six parts: shift in x and y, scale, turn,
stretch and shear.
"""

from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Float32s, Floats, Pixels
from textrbl_ds._util.jit import kernel
from textrbl_ds.tracking.kernels import patches
from textrbl_ds.tracking.kernels.rectifying import rectified

PIXELS = 3200  # in the finest level
TILE = 18  # pixels a side, about
MAX_STEPS = 10
AGREEING = 0.8  # the correlation from which a tile counts as support
MAX_LEVELS = 4
MAX_LENGTH, MIN_THICKNESS = 600, 14  # pixels: of the finest level, however long and thin the text is
MIN_COARSE_THICKNESS = 5  # pixels
RESOLVED = 0.6  # frame pixels that a pixel of a level must span for it to be used
SETTLED = 0.12  # pixels of a level: a step that moves no corner further is the last
_MIN_SEEN = 0.7  # tiles' worth of contrast; with less in view, the match falls in proportion
_PIXELS_A_SAMPLE = 8  # neighbouring pixels are not independent
_MAX_GROWTH = 1.6  # of the area in one step; a larger change, either way, has gone astray
_SLACK = 16  # pixels of a level by which its crop is larger, for the steps to move in
_OFF_IMAGE = -1e9  # makes any smoothed pixel that touches the outside negative
_F = np.float32


class Fit(NamedTuple):
    """Where alignment ended, and how well the template matches there."""

    pose: Floats
    match: float  # the mean correlation of the tiles in view, by their contrast
    support: float  # the share of those that agree


@kernel
def _copy_tile(patch: Float32s, top: int, left: int, width: int, values: Float32s) -> bool:
    """Fill `values` with a tile's rows. Returns whether any of its pixels is off the image."""
    # Unsigned indices spare the check for negative ones.
    for i in range(values.size // width):
        row, start, into = np.uint64(top + i), np.uint64(left), np.uint64(i * width)
        for j in range(width):
            values[into + np.uint64(j)] = patch[row, start + np.uint64(j)]
    negative = 0
    for i in range(values.size):
        negative += values[i] < 0
    return negative > 0


@kernel
def _dot(a: Float32s, b: Float32s) -> float:
    total = _F(0)
    for i in range(a.size):
        total += a[i] * b[i]
    return float(total)


@kernel
def _centre(values: Float32s) -> None:
    mean = _F(0)
    for i in range(values.size):
        mean += values[i]
    mean /= _F(values.size)
    for i in range(values.size):
        values[i] -= mean


@kernel
def _tiles(patch: Float32s, unit: float, shape: tuple[int, int, int, int]) -> tuple[Float32s, Floats, Floats]:
    """Each tile's unit template and its six derivatives, their Hessian, and its contrast. `patch` has a border."""
    columns, rows, width, height = shape
    basis = np.empty((rows * columns, 7, width * height), _F)
    hessians, contrast = np.empty((rows * columns, 6, 6)), np.empty(rows * columns)
    for tile in range(rows * columns):
        own = basis[tile]
        for i in range(height):
            for j in range(width):
                row, column, at = tile // columns * height + i, tile % columns * width + j, i * width + j
                dx = (patch[row + 1, column + 2] - patch[row + 1, column]) / _F(2 * unit)
                dy = (patch[row + 2, column + 1] - patch[row, column + 1]) / _F(2 * unit)
                x, y = _F((column - (columns * width - 1) / 2) * unit), _F((row - (rows * height - 1) / 2) * unit)
                own[0, at], own[1, at], own[2, at] = patch[row + 1, column + 1], dx, dy
                own[3, at], own[4, at] = dx * x + dy * y, dy * x - dx * y
                own[5, at], own[6, at] = dx * x - dy * y, dy * x + dx * y
        _centre(own[0])
        norm = np.sqrt(_dot(own[0], own[0])) + 1e-6
        contrast[tile] = norm / np.sqrt(width * height)
        for k in range(7):
            _centre(own[k])
            along = _F(_dot(own[k], own[0]) if k else 0.0)
            for at in range(width * height):
                own[k, at] = (own[k, at] - along * own[0, at]) / _F(norm)
        for k in range(6):
            for m in range(k + 1):
                hessians[tile, k, m] = hessians[tile, m, k] = _dot(own[k + 1], own[m + 1])
    return basis, hessians, contrast


@kernel
def _solve(system: Floats) -> None:
    """Gauss-Jordan on a positive definite 6 x 7 system; the solution is left in the last column."""
    for k in range(6):
        for m in range(6, k - 1, -1):
            system[k, m] /= system[k, k]
        for row in range(6):
            if row != k:
                for m in range(6, k - 1, -1):
                    system[row, m] -= system[row, k] * system[k, m]


@kernel
def _completed(values: Float32s, template: Float32s) -> tuple[float, float]:
    """Fill a tile's pixels that are off the image with what the template predicts, so that they pull no way.

    Returns the share that is on the image, and its correlation.
    """
    count = sum_v = sum_t = vv = tt = vt = 0.0
    for i in range(values.size):
        if values[i] >= 0:
            v, t = float(values[i]), float(template[i])
            count, sum_v, sum_t, vv, tt, vt = count + 1, sum_v + v, sum_t + t, vv + v * v, tt + t * t, vt + v * t
    if count < values.size / 5:
        return 0.0, 0.0
    vv, tt, vt = vv - sum_v * sum_v / count, tt - sum_t * sum_t / count + 1e-9, vt - sum_v * sum_t / count
    for i in range(values.size):
        if values[i] < 0:
            values[i] = sum_v / count + vt / tt * (template[i] - sum_t / count)
    return min(count / values.size, tt), vt / np.sqrt(max(vv * tt, 1e-6))


@kernel
def _align(
    image: Pixels,
    warp: Floats,
    pose: Floats,
    unit: float,
    shape: tuple[int, int, int, int],
    basis: Float32s,
    hessians: Floats,
    importance: Floats,
    prior: Floats,
    steps: int,
) -> tuple[float, float]:
    """Move `warp` (into `image`) and `pose` (into the frame) together. Returns the match and the support."""
    columns, rows, width, height = shape
    values, moved, system = np.empty(width * height, _F), np.zeros(6), np.empty((6, 7))
    match = support = 0.0
    for step in range(steps + 1):
        patch = rectified(image, warp, unit, columns * width, rows * height, _OFF_IMAGE)
        for k in range(6):
            for m in range(6):
                system[k, m] = prior[k] if k == m else 0.0
            system[k, 6] = -prior[k] * moved[k]
        match = support = seen = 0.0
        for tile in range(rows * columns):
            is_cut = _copy_tile(patch, tile // columns * height, tile % columns * width, width, values)
            in_view, correlation = _completed(values, basis[tile, 0]) if is_cut else (1.0, 1.0)
            if not in_view:
                continue
            _centre(values)
            norm, share = np.sqrt(_dot(values, values)) + 1e-3, importance[tile] * in_view
            correlation = max(min(correlation, _dot(values, basis[tile, 0]) / norm), 0.0)
            seen, match = seen + share, match + share * correlation
            support += share if correlation > AGREEING else 0.0
            # A tile counts by its ratio of signal to noise, which is kept finite for a perfect one.
            weight = share * width * height / _PIXELS_A_SAMPLE * correlation**2 / (1.02 - correlation**2)
            for k in range(6):
                system[k, 6] += weight * _dot(values, basis[tile, k + 1]) / (norm * max(correlation, 0.6))
                for m in range(6):
                    system[k, m] += weight * hessians[tile, k, m]
        match, support = match / max(seen, _MIN_SEEN), support / max(seen, _MIN_SEEN)
        if step == steps:
            break
        _solve(system)
        dx, dy, scale, turn, stretch, shear = system[:, 6]
        a, b, c, d = 1 + scale + stretch, shear - turn, shear + turn, 1 + scale - stretch
        determinant = a * d - b * c
        if not 1 / _MAX_GROWTH < determinant < _MAX_GROWTH:
            break
        for k in range(6):
            moved[k] += system[k, 6]
        for matrix in (warp, pose):
            for axis in range(2):
                p = (matrix[axis, 0] * d - matrix[axis, 1] * c) / determinant
                q = (matrix[axis, 1] * a - matrix[axis, 0] * b) / determinant
                matrix[axis, 0], matrix[axis, 1] = p, q
                matrix[axis, 2] -= p * dx + q * dy
        reach_x, reach_y = columns * width / 2, rows * height / 2
        shift_x = abs(dx) / unit + abs(a - 1) * reach_x + abs(b) * reach_y
        shift_y = abs(dy) / unit + abs(c) * reach_x + abs(d - 1) * reach_y
        if max(shift_x, shift_y) < SETTLED:
            break
    return match, support


def prior_of(shift: float, similarity: float, distortion: float) -> Floats:
    """The precision of each of a step's six parts.

    The arguments say how far a pose may be off: in own units, in scale and turn, and in stretch and shear.
    """
    return np.array([deviation**-2 for deviation in (shift, shift, similarity, similarity, distortion, distortion)])


class Level:
    """A template whose pixels are `unit` own units apart."""

    def __init__(self, grey: Pixels, pose: Floats, extent: tuple[float, float], unit: float) -> None:
        across, down = max(extent[0] / unit, 4), max(extent[1] / unit, 4)
        columns, rows = max(1, round(across / TILE)), max(1, round(down / TILE))
        self.shape = columns, rows, round(across / columns), round(down / rows)
        self.unit, self.extent = unit, extent
        self._crop_extent = extent[0] * 1.1 + _SLACK * unit, extent[1] * 1.1 + _SLACK * unit
        width, height = columns * self.shape[2] + 2, rows * self.shape[3] + 2
        self.patch = rectified(*self._crop(grey, pose), unit, width, height, 0.0)[:, :width].copy()
        self.basis, self.hessians, contrast = _tiles(self.patch, unit, self.shape)
        self.contrast = float(contrast.max())
        self.importance: Floats = np.minimum(contrast / (0.5 * self.contrast), 1) ** 2

    def _crop(self, grey: Pixels, pose: Floats) -> tuple[Pixels, Floats]:
        crop, warp = patches.reduced_crop(grey, pose, *self._crop_extent, self.unit * patches.scale_of(pose))
        return crop if crop.base is None else crop.copy(), warp

    def align(self, grey: Pixels, pose: Floats, prior: Floats, steps: int = MAX_STEPS) -> Fit:
        """Up to `steps` steps from `pose`, which is left as it is. With none, it only measures the match there."""
        pose = pose.copy()
        crop, warp = self._crop(grey, pose)
        match, support = _align(
            crop, warp, pose, self.unit, self.shape, self.basis, self.hessians, self.importance, prior, steps
        )
        return Fit(pose, match, support)


class Template:
    """A pyramid of what `extent` own units around `pose` look like."""

    def __init__(self, grey: Pixels, pose: Floats, extent: tuple[float, float]) -> None:
        unit = min((extent[0] * extent[1] / PIXELS) ** 0.5, min(extent) / MIN_THICKNESS)
        unit = max(unit, 1 / patches.scale_of(pose), max(extent) / MAX_LENGTH)
        self.levels = [Level(grey, pose, extent, unit)]
        while min(extent) / (unit := unit * 2) >= MIN_COARSE_THICKNESS and len(self.levels) < MAX_LEVELS:
            self.levels.append(Level(grey, pose, extent, unit))

    def pair(self, pose: Floats) -> tuple[Level, Level]:
        """The finest level that the frame can still resolve at `pose`, after the next coarser one."""
        scale, fine, last = patches.scale_of(pose), 0, len(self.levels) - 1
        while fine < last and self.levels[fine].unit * scale <= RESOLVED:
            fine += 1
        return self.levels[min(fine + 1, last)], self.levels[fine]
