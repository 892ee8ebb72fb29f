"""Boxes (x, y, width, height) and quads (x1, y1 ... x4, y4), one a row."""

import numpy as np

from textrbl_ds._util.arrays import Flags, Floats, Ints

Size = tuple[int, int]
_CLOCKWISE = np.array([0, 1, 2, 1, 2, 3, 0, 3])  # of left, top, right, bottom
_MAX_STRIP_SIDES = 1 << 21  # bounds the arrays of `uncovered_intersection`


def area(boxes: Floats) -> Floats:
    """Of each box, in square pixels."""
    return boxes[..., 2] * boxes[..., 3]


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that each box of `a` shares with its counterpart in `b`."""
    width = np.minimum(a[..., 0] + a[..., 2], b[..., 0] + b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 1] + a[..., 3], b[..., 1] + b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return shared


def iou(a: Floats, b: Floats) -> Floats:
    """The intersection over union of each box of `a` with its counterpart in `b`; 0 if both are empty."""
    shared = intersection(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, 1e-300)


def from_corners(corners: Floats) -> Floats:
    """Boxes from left, top, right, bottom."""
    return np.concatenate([corners[..., :2], corners[..., 2:] - corners[..., :2]], axis=-1)


def clip(boxes: Floats, size: Size | Ints) -> Floats:
    """The part of each box inside a frame (one size, or one a box).

    A box that is wholly inside keeps its exact numbers.
    """
    corners = np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1)
    inside = np.clip(corners, 0, np.tile(size, 2))
    return np.where((inside == corners).all(axis=-1, keepdims=True), boxes, from_corners(inside))


def lies_outside(boxes: Floats, size: Size | Ints) -> Flags:
    """Whether each box is wholly beyond an edge of its frame (one size, or one a box)."""
    (x, y, width, height), (right, bottom) = boxes.T, np.transpose(size)
    outside: Flags = (x >= right) | (y >= bottom) | (x + width < 0) | (y + height < 0)
    return outside


def quads_of(boxes: Floats) -> Floats:
    """The corners of each box, clockwise from the top left."""
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1).take(_CLOCKWISE, axis=-1)


def bounds(polygons: Floats) -> Floats:
    """The upright box around each polygon."""
    points = np.ascontiguousarray(np.moveaxis(polygons, -1, 0))
    left, top = points[0::2].min(0), points[1::2].min(0)
    return np.stack([left, top, points[0::2].max(0) - left, points[1::2].max(0) - top], axis=-1)


def signed_area(quads: Floats) -> Floats:
    """Positive where the corners run clockwise on the screen."""
    x1, y1, x2, y2, x3, y3, x4, y4 = np.moveaxis(quads, -1, 0)
    signed: Floats = ((x3 - x1) * (y4 - y2) - (x4 - x2) * (y3 - y1)) / 2
    return signed


def untangled(quads: Floats) -> Floats:
    """Quads whose sides do not cross; those that were already so are unchanged."""
    xs, ys = quads.T[0::2], quads.T[1::2]
    dx, dy = [xs[n - 3] - xs[n] for n in range(4)], [ys[n - 3] - ys[n] for n in range(4)]
    turns = [dx[n - 1] * dy[n] - dy[n - 1] * dx[n] for n in range(4)]
    crossed = np.flatnonzero((turns[0] * turns[2] < 0) & (turns[1] * turns[3] < 0))
    if not len(crossed):
        return quads
    first, second = (
        quads[crossed].reshape(-1, 4, 2)[:, order].reshape(-1, 8) for order in ([0, 1, 3, 2], [0, 2, 1, 3])
    )
    mended = quads.copy()
    mended[crossed] = np.where((abs(signed_area(first)) >= abs(signed_area(second)))[:, None], first, second)
    return mended


def quad_intersection(a: Floats, b: Floats) -> Floats:
    """The area that each quad of `a` shares with its counterpart in `b`, convex or not.

    A polygon is a signed sum of the trapezoids under its sides, so the intersection is a signed sum, over pairs of
    sides, of the area under the lower of the two.
    """
    origin = np.tile(a[:, :2], 4)
    a, b = (a - origin).T.copy(), (b - origin).T.copy()
    total = np.zeros(a.shape[1])
    for i in range(0, 8, 2):
        ax, ay, adx, ady = a[i], a[i + 1], a[i - 6] - a[i], a[i - 5] - a[i + 1]
        for j in range(0, 8, 2):
            bx, by, bdx, bdy = b[j], b[j + 1], b[j - 6] - b[j], b[j - 5] - b[j + 1]
            left = np.maximum(ax + np.minimum(adx, 0), bx + np.minimum(bdx, 0))
            right = np.minimum(ax + np.maximum(adx, 0), bx + np.maximum(bdx, 0))
            with np.errstate(all="ignore"):
                a0, a1 = (ay + (x - ax) / adx * ady for x in (left, right))
                b0, b1 = (by + (x - bx) / bdx * bdy for x in (left, right))
                gap0, gap1 = abs(a0 - b0), abs(a1 - b1)
                crossing = (a0 - b0) * (a1 - b1) < 0
                mean_gap = np.where(crossing, (gap0**2 + gap1**2) / (gap0 + gap1), gap0 + gap1) / 2
                under = ((a0 + a1 + b0 + b1) / 4 - mean_gap / 2) * (right - left)
                total += np.where((right > left) & (adx * bdx != 0), under * np.sign(adx * bdx), 0)
    return np.round(abs(total), 9)


def uncovered_intersection(a: Floats, b: Floats, covers: Floats) -> Floats:
    """The area that each quad of `a` shares with its counterpart in `b`, outside all its quads in `covers[row]`.

    Upright cuts through every corner and crossing leave strips in which that area is made of trapezoids, so a strip's
    part is its width times the length inside on its middle line.
    """
    quads = np.concatenate([a[:, None], b[:, None], covers], axis=1)
    if len(quads) > 1 and len(quads) * (4 * quads.shape[1]) ** 3 > _MAX_STRIP_SIDES:
        halves = zip(*(np.array_split(part, 2) for part in (a, b, covers)))
        return np.concatenate([uncovered_intersection(*half) for half in halves])
    corners = quads.reshape(len(quads), -1, 4, 2)
    (x, y), (dx, dy) = (part.reshape(len(quads), -1, 2).T for part in (corners, np.roll(corners, -1, 2) - corners))
    i, j = np.triu_indices(len(x), 1)
    with np.errstate(all="ignore"):
        along = ((x[j] - x[i]) * dy[j] - (y[j] - y[i]) * dx[j]) / (dx[i] * dy[j] - dy[i] * dx[j])
        crossings = np.where((along > 0) & (along < 1), x[i] + along * dx[i], x[0])
        cuts = np.sort(np.concatenate([x, crossings]), axis=0)
        middles = (cuts[1:] + cuts[:-1])[:, None] / 2  # [strip, 1, row]
        spans = (middles > np.minimum(x, x + dx)) & (middles <= np.maximum(x, x + dx))
        heights = np.where(spans, y + (middles - x) / dx * dy, 0)
    # Going down a strip, the depth rises by 1 inside `a` or `b` and falls by 1 inside a cover: 2 is what is wanted.
    weights = np.sign(signed_area(quads)) * np.where(np.arange(quads.shape[1]) < 2, 1, -1)
    order = np.argsort(heights, axis=1)
    depths = np.take_along_axis(spans * np.sign(dx) * weights.repeat(4, axis=1).T, order, 1).cumsum(1)
    lengths = (np.diff(np.take_along_axis(heights, order, 1), axis=1) * (depths[:, :-1] == 2)).sum(1)
    areas: Floats = np.round((lengths * np.diff(cuts, axis=0)).sum(0), 9)
    return areas


def contains(quads: Floats, points: Floats) -> Flags:
    """Whether each point (x, y) is in its quad. The left and top sides belong to a quad, and the others do not."""
    (x, y), inside = points.T, np.zeros(len(points), dtype=bool)
    for corner in range(0, 8, 2):
        x0, y0, x1, y1 = (quads[:, corner + offset] for offset in (0, 1, -2, -1))
        with np.errstate(all="ignore"):
            inside ^= ((y0 <= y) != (y1 <= y)) & (x < (x1 - x0) * (y - y0) / (y1 - y0) + x0)
    return inside


def rotated(box: Floats, degrees: float, about: tuple[float, float] | None = None) -> Floats:
    """The quad of one box turned clockwise about a point, by default its centre."""
    centre = box[:2] + box[2:] / 2 if about is None else np.array(about)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    points: Floats = (quads_of(box).reshape(4, 2) - centre) @ np.array([[cos, sin], [-sin, cos]]) + centre
    return points.ravel()


def transformed(quads: Floats, matrix: Floats) -> Floats:
    """Quads under a 3 x 3 homography."""
    points = quads.reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
    return (points[:, :2] / points[:, 2:]).reshape(quads.shape)


def reading_order(boxes: Floats) -> Ints:
    """Rows from the top left: line by line, where a line takes the boxes whose middle its highest box spans."""
    line = np.zeros(len(boxes), dtype=np.int64)
    number, bottom = 0, -np.inf
    for row in np.lexsort((boxes[:, 3], boxes[:, 2], boxes[:, 0], boxes[:, 1])):
        if boxes[row, 1] + boxes[row, 3] / 2 > bottom:
            number, bottom = number + 1, boxes[row, 1] + boxes[row, 3]
        line[row] = number
    return np.lexsort((boxes[:, 3], boxes[:, 2], boxes[:, 1], boxes[:, 0], line))
