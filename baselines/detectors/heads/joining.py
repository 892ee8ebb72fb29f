"""Words, or pieces of a line, joined into lines. Each quad's first side runs along its text."""

import cv2
import numpy as np

from textrbl_ds._util.arrays import Flags, Floats, Ints, groups
from textrbl_ds.spotting.detection import Detections

MAX_OFFSET = 0.4  # of a piece's middle from its neighbour's axis, in heights of the taller
MAX_HEIGHT_RATIO = 1.7
MAX_BREAK = 0.8  # between two detections of one line, in the same heights


def _neighbours(quads: Floats, max_gap: float) -> Flags:
    """Which pieces follow each other in a line."""
    corners = quads.reshape(-1, 4, 2)
    along = (corners[:, 1] + corners[:, 2] - corners[:, 0] - corners[:, 3]) / 2
    lengths = np.maximum(np.linalg.norm(along, axis=1), 1e-6)
    heights = np.linalg.norm(corners[:, 2] + corners[:, 3] - corners[:, 0] - corners[:, 1], axis=1) / 2
    axes, between = along / lengths[:, None], corners.mean(1)[None] - corners.mean(1)[:, None]
    gaps = abs((between * axes[:, None]).sum(2)) - np.add.outer(lengths, lengths) / 2
    offsets = abs(between[..., 0] * axes[:, None, 1] - between[..., 1] * axes[:, None, 0])
    taller, lower = np.maximum.outer(heights, heights), np.minimum.outer(heights, heights)
    # Only the longer piece's axis counts: that of one as high as it is long may point to the line below.
    longer: Flags = lengths[:, None] > lengths
    near: Flags = (gaps < max_gap * taller) & (offsets < MAX_OFFSET * taller) & (taller < MAX_HEIGHT_RATIO * lower)
    near &= longer | np.triu(lengths[:, None] == lengths, 1)
    return near


def _outline(pieces: Floats) -> Floats:
    """A lone piece's quad, or else the smallest rectangle around all, from the corner that the first starts at."""
    if len(pieces) == 1:
        return pieces.ravel()
    corners = cv2.boxPoints(cv2.minAreaRect(pieces.reshape(-1, 2).astype(np.float32))).astype(float)
    along = (np.roll(corners, -1, axis=0) - corners) @ (pieces[0, 2:4] - pieces[0, :2])
    return np.roll(corners, -int(along.argmax()), axis=0).ravel()


def join(quads: Floats, max_gap: float) -> tuple[Floats, list[Ints]]:
    """The lines that pieces make if they are within `max_gap` heights of each other, and the rows in each line.

    >>> from textrbl_ds.geometry import quads_of
    >>> lines, rows = join(quads_of(np.array([[0, 0, 30, 10], [0, 12, 30, 10], [35, 0, 25, 10]])), 1)
    >>> lines[0].round().astype(int).tolist(), [each.tolist() for each in rows]
    ([0, 0, 60, 0, 60, 10, 0, 10], [[0, 2], [1]])
    """
    line = np.arange(len(quads))
    for first, second in np.argwhere(_neighbours(quads, max_gap)):
        line[line == line[second]] = line[first]
    members = [rows for _, rows in groups(line)]
    return np.array([_outline(quads[rows]) for rows in members], float).reshape(-1, 8), members


def whole_lines(found: Detections) -> Detections:
    """A network that also knows words may break a line at a wide space. The line has its surest piece's score."""
    quads, members = join(found.quads, MAX_BREAK)
    return Detections(quads, np.array([found.scores[rows].max() for rows in members]))
