"""The tightest quad around each of many polygons at once. A point is a complex number, x + iy.

Two quads are tried on a polygon's convex hull: the rectangle of least area, and what is left when the hull gives up,
one by one, the side whose neighbours add the least area by meeting. The smaller is kept.
"""

import numpy as np
from numpy.typing import NDArray

from textrbl_ds._util.arrays import Floats, Ints, ranges

Points = NDArray[np.complex128]

_MAX_POINTS = 64  # of one polygon that choose its quad's directions; the sides still enclose all
_BATCH = 2048  # polygons at a time, so that the arrays stay in the cache
_CLEARLY_SMALLER = 0.98  # of the rectangle's area; a quad that saves less is only the rounding of its points


def _cross(first: Points, second: Points) -> Floats:
    return first.real * second.imag - first.imag * second.real


def _hulls(points: Points, counts: Ints) -> tuple[Points, Ints]:
    """Each hull's corners, clockwise on the screen, and how many it has: Graham's scan, on all corners at once."""
    owner = np.repeat(np.arange(len(counts)), counts)
    points = points - (np.add.reduceat(points, np.cumsum(counts) - counts) / counts)[owner]
    points = points[np.argsort(owner * 8 + np.angle(points))]
    while True:
        last = (np.cumsum(counts) - 1)[counts > 0]
        first = last + 1 - counts[counts > 0]
        leaving = np.roll(points, -1)
        leaving[last] = points[first]
        leaving -= points
        arriving = np.roll(leaving, 1)
        arriving[first] = leaving[last]
        # Of a repeated point, the first stays until its real neighbour is known.
        kept = (_cross(arriving, leaving) > 1e-9) | ((leaving == 0) & (arriving != 0))
        if kept.all():
            return points, counts
        points, owner = points[kept], owner[kept]
        counts = np.bincount(owner, minlength=len(counts))


def _least_rectangles(corners: Points, sides: Points) -> tuple[Points, Floats]:
    """The direction and area of each hull's least rectangle, which lies along a side. A column is a hull."""
    along = sides / abs(sides)
    turned = corners[:, None] * along.conj()
    areas = np.ptp(turned.real, axis=0) * np.ptp(turned.imag, axis=0)
    best, hull = areas.argmin(0), np.arange(sides.shape[1])
    return along[best, hull], areas[best, hull]


def _without_a_side(sides: Points) -> Points:
    """Convex polygons, a column each, less the side that costs the least area."""
    before = _cross(np.roll(sides, 1, axis=0), sides)
    after = np.roll(before, -1, axis=0)
    across = _cross(np.roll(sides, 1, axis=0), np.roll(sides, -1, axis=0))
    gone = np.where(across > 1e-9, before * after / across, np.inf).argmin(0)
    polygon = np.arange(sides.shape[1])
    rest: Points = sides[(gone + np.arange(1, len(sides))[:, None]) % len(sides), polygon]
    rest[0] *= 1 + before[gone, polygon] / across[gone, polygon]
    rest[-1] *= 1 + after[gone, polygon] / across[gone, polygon]
    return rest


def _directions(corners: Points, counts: Ints) -> Points:
    """Those of each quad's four sides, shape (4, hulls). NaN where a hull has no area."""
    starts, largest = np.cumsum(counts) - counts, int(counts.max())
    directions, areas = np.full((4, len(counts)), np.nan, dtype=complex), np.zeros(len(counts))
    shrinking, owners = np.empty((largest, 0), dtype=complex), np.empty(0, dtype=np.int64)
    for size in range(largest, 2, -1):
        hulls = np.flatnonzero(counts == size)
        own = corners[starts[hulls] + np.arange(size)[:, None]]
        sides = np.roll(own, -1, axis=0) - own
        along, areas[hulls] = _least_rectangles(own, sides)
        directions[:, hulls] = along * np.array([1, 1j, -1, -1j])[:, None]
        if size >= 4:
            shrinking, owners = np.hstack([shrinking, sides]), np.concatenate([owners, hulls])
            shrinking = _without_a_side(shrinking) if size > 4 else shrinking
    if len(owners):
        area = (_cross(shrinking[0], shrinking[1]) + _cross(shrinking[2], shrinking[3])) / 2
        smaller = area < _CLEARLY_SMALLER * areas[owners]
        directions[:, owners[smaller]] = (shrinking / abs(shrinking))[:, smaller]
    return directions


def _quads(points: Points, counts: Ints) -> Floats:
    starts, used = np.cumsum(counts) - counts, np.minimum(counts, _MAX_POINTS)
    some = points
    if (used < counts).any():
        steps = ranges(np.zeros_like(used), used) * np.repeat(counts, used) // np.repeat(used, used)
        some = points[np.repeat(starts, used) + steps]
    along = _directions(*_hulls(some, used))
    offsets = np.minimum.reduceat(_cross(np.repeat(along, counts, axis=1), points), starts, axis=1)
    previous = np.roll(along, 1, axis=0)
    corners = (np.roll(offsets, 1, axis=0) * along - offsets * previous) / _cross(previous, along)
    first = abs(corners - points[starts]).argmin(0)
    ordered = corners[(first[:, None] + np.arange(4)) % 4, np.arange(len(counts))[:, None]]
    return np.ascontiguousarray(ordered).view(np.float64)


def tightest_quads(coordinates: Floats, counts: Ints) -> Floats:
    """A quad that encloses each polygon, clockwise from the corner nearest its first point.

    Args:
        coordinates: x, y, x, y ... of all the polygons, end to end.
        counts: The points of each.

    Returns:
        Shape (polygons, 8); NaN for a polygon with no area.

    >>> tightest_quads(np.array([0.0, 0, 5, 1, 10, 2, 10, 6, 5, 7, 0, 8]), np.array([6])).tolist()
    [[0.0, 0.0, 10.0, 2.0, 10.0, 6.0, 0.0, 8.0]]
    """
    points, ends = np.ascontiguousarray(coordinates).view(np.complex128), np.append(0, np.cumsum(counts))
    with np.errstate(all="ignore"):
        batches = [
            _quads(points[ends[at] : ends[min(at + _BATCH, len(counts))]], counts[at : at + _BATCH])
            for at in range(0, len(counts), _BATCH)
        ]
    return np.concatenate(batches).round(4) + 0.0  # the sum turns -0.0 into 0.0
