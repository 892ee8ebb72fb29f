"""From dense regions to candidate text lines, by projection."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Float32s, Ints, Pixels
from textrbl_ds._util.jit import kernel
from textrbl_ds.baselines.detectors.stroke.maps import CONTRAST, HORIZONTAL, VERTICAL, Strokes

MIN_HEIGHT, MAX_HEIGHT = 7, 26  # of the ink, in one level of the pyramid; with its margin a box is 9 or more
MIN_ELONGATION = 1.5
MAX_GAP = 1.2  # in line heights
MAX_LINES = 400


@dataclass(frozen=True)
class Search:
    """One look for lines, among the strokes of more than some contrast."""

    floor: float  # that contrast, in grey levels
    span: float  # how far above the floor a stroke's weight still grows
    row_share: float  # of the strongest row, down to which rows belong to its line
    column_share: float

    @cached_property
    def weights(self) -> Float32s:
        """What each response weighs in a projection: its contrast, squared so that print outweighs clutter."""
        return (np.clip(CONTRAST - self.floor, 0, self.span) ** 2).astype(np.float32)


FAINT = Search(floor=7, span=90, row_share=0.07, column_share=0.03)
# A busy background joins a caption into one dense region, whose projection never falls off. Without the weaker strokes
# the caption stands alone.
STRONG = (
    Search(floor=34, span=80, row_share=0.1, column_share=0.05),
    Search(floor=62, span=60, row_share=0.1, column_share=0.05),  # over a grid or a fence
)


@kernel
def _band(weights: Float32s, left: int, right: int, top: int, bottom: int, share: float) -> tuple[int, int]:
    """The rows around the strongest, out to where the projection falls off."""
    profile, peak = np.zeros(bottom - top), 0
    for y in range(top, bottom):
        total = np.float32(0)
        line = weights[y, left:right]
        for x in range(len(line)):
            total += line[x]
        profile[y - top] = total
        peak = y - top if total > profile[peak] else peak
    if profile[peak] == 0:
        return top, top
    low = high = peak
    while low > 0 and profile[low - 1] > share * profile[peak]:
        low -= 1
    while high < len(profile) - 1 and profile[high + 1] > share * profile[peak]:
        high += 1
    return top + low, top + high + 1


@kernel
def _run(weights: Float32s, left: int, right: int, top: int, bottom: int, share: float, gap: float) -> tuple[int, int]:
    """The columns around the strongest stretch, bridging gaps no wider than a space."""
    profile, height = np.zeros(right - left, np.float32), bottom - top
    for y in range(top, bottom):
        line = weights[y, left:right]
        for x in range(len(line)):
            profile[x] += line[x]
    window, total, best, peak = min(2 * height, len(profile)), 0.0, 0.0, 0
    for x in range(len(profile)):
        total += profile[x] - (profile[x - window] if x >= window else 0)
        if total > best:
            best, peak = total, max(x - window // 2, 0)
    level, ends = 3 * share * best / window, np.full(2, peak)
    for side in range(2):
        x = peak
        while 0 <= x < len(profile) and abs(x - ends[side]) <= gap * height + 1:
            ends[side] = x if profile[x] > level else ends[side]
            x += 2 * side - 1
    return left + ends[0], left + ends[1] + 1


@kernel
def _cut(weights: Float32s, row_share: float, column_share: float, gap: float) -> Ints:
    """Take out the strongest line, then do the same in what is left on its four sides.

    Rows are left, top, right, bottom.
    """
    found, count = np.empty((MAX_LINES, 4), np.int64), 0
    stack = [(0, 0, weights.shape[1], weights.shape[0])]
    for _ in range(MAX_LINES):
        if not stack:
            break
        left, top, right, bottom = stack.pop()
        if bottom - top < MIN_HEIGHT or right - left < MIN_ELONGATION * MIN_HEIGHT:
            continue
        y0, y1 = _band(weights, left, right, top, bottom, row_share)
        if y0 == y1:
            continue
        x0, x1 = _run(weights, left, right, y0, y1, column_share, gap)
        for _ in range(2):
            y0, y1 = _band(
                weights, x0, x1, max(top, y0 - MAX_HEIGHT // 3), min(bottom, y1 + MAX_HEIGHT // 3), row_share
            )
            if y0 < y1:
                x0, x1 = _run(weights, left, right, y0, y1, column_share, gap)
        if MIN_HEIGHT <= y1 - y0 <= MAX_HEIGHT and x1 - x0 >= MIN_ELONGATION * (y1 - y0):
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = x0, y0, x1, y1
            count += 1
        removed = False
        for y in range(y0, y1):
            for x in range(x0, x1):
                removed |= weights[y, x] > 0
                weights[y, x] = 0
        if x1 - x0 > (right - left) // 2:
            stack.append((left, top, right, y0))
            stack.append((left, y1, right, bottom))
            stack.append((left, y0, x0, y1))
            stack.append((x1, y0, right, y1))
        elif removed:
            # A line beside a short one may be higher, so the rest keeps all its rows.
            stack.append((left, top, right, bottom))
    return found[:count]


@kernel
def _weights(
    strokes: Strokes, table: Float32s, labels: Array, label: int, x: int, y: int, width: int, height: int, along: int
) -> Float32s:
    """A region's strokes, without those that run along the line."""
    weights = np.empty((height, width), np.float32)
    for i in range(height):
        response, direction, owner = strokes.response[y + i, x:], strokes.direction[y + i, x:], labels[y + i, x:]
        for j in range(width):
            weights[i, j] = table[response[j]] if (owner[j] == label) & (direction[j] != along) else np.float32(0)
    return weights


def joined(lines: list[list[float]]) -> list[list[float]]:
    """Words of one line as one. Rows are left, top, right, bottom, and values of which the greatest is kept.

    Words that agree closely in height may stand twice as far apart, as in letter-spaced subtitles.
    """
    whole: list[list[float]] = []
    for line in sorted(lines):
        for other in whole:
            tall = max(line[3] - line[1], other[3] - other[1])
            shared = (min(line[3], other[3]) - max(line[1], other[1])) / tall
            if shared >= 0.6 and line[0] - other[2] <= MAX_GAP * tall * (2 if shared >= 0.85 else 0.75):
                other[1] = min(line[1], other[1])
                other[2:] = map(max, line[2:], other[2:])
                break
        else:
            whole.append(line)
    return whole


@kernel
def _regions(labels: Array, count: int) -> Ints:
    """Left, top, right and bottom of each label but 0. OpenCV's own statistics take longer than its labelling."""
    height, width = labels.shape
    bounds = np.zeros((count, 4), np.int64)
    for y in range(height):
        row, x = labels[y], 0
        while x < width:
            label, start = row[x], x
            while x < width and row[x] == label:
                x += 1
            if bounds[label, 3] == 0:
                bounds[label, 0], bounds[label, 1] = start, y
            bounds[label, 0], bounds[label, 2] = min(bounds[label, 0], start), max(bounds[label, 2], x)
            bounds[label, 3] = y + 1
    return bounds[1:]


def candidate_lines(strokes: Strokes, dense: Pixels, search: Search) -> Ints:
    """Left, top, right and bottom. A region that is wider than high is cut into rows; a higher one into columns too."""
    count, labels = cv2.connectedComponents(dense, connectivity=8)
    rows: list[list[float]] = []
    columns: list[list[float]] = []

    def cut(weights: Float32s, x: int, y: int) -> list[list[float]]:
        found = _cut(weights, search.row_share, search.column_share, MAX_GAP).tolist()
        return [[x + left, y + top, x + right, y + bottom] for left, top, right, bottom in found]

    for label, (x, y, right, bottom) in enumerate(_regions(labels, count).tolist(), 1):
        width, height = right - x, bottom - y
        if height >= MIN_HEIGHT and width >= MIN_ELONGATION * MIN_HEIGHT:
            rows += cut(_weights(strokes, search.weights, labels, label, x, y, width, height, HORIZONTAL), x, y)
        if height > width >= MIN_HEIGHT:
            weights = _weights(strokes, search.weights, labels, label, x, y, width, height, VERTICAL)
            columns += cut(weights.T.copy(), y, x)
    upright = [[left, top, right, bottom] for top, left, bottom, right in joined(columns)]
    return np.array(joined(rows) + upright, np.int64).reshape(-1, 4)
