"""Text lines as distance fields, and regions of a map as rectangles."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Float32s, Floats

MIN_AREA = 10  # map pixels in a region
MAX_REGIONS = 2000


class Line(NamedTuple):
    window: tuple[slice, slice]  # the part of the map near it
    depth: Float32s  # how far each pixel there is inside its outline; negative outside
    thickness: float  # area over perimeter

    def inset(self, ratio: float) -> float:
        """How far shrinking by `ratio` moves the edge in."""
        return self.thickness * (1 - ratio**2)


@dataclass(frozen=True)
class Lines:
    """Convex quads on a map of `shape`."""

    shape: tuple[int, int]
    lines: list[Line]

    @classmethod
    def of(cls, quads: Floats, shape: tuple[int, int]) -> "Lines":
        lines = []
        for quad in quads:
            points, area = quad.reshape(4, 2), float(geometry.signed_area(quad))
            sides = np.roll(points, -1, axis=0) - points
            lengths = np.maximum(np.linalg.norm(sides, axis=1), 1e-6)
            thickness = abs(area) / lengths.sum()
            left, top = np.maximum(points.min(0) - 1.5 * thickness, 0).astype(int)
            right, bottom = np.minimum(points.max(0) + 1.5 * thickness + 1, shape[::-1]).astype(int)
            if area and left < right and top < bottom:
                y, x = np.ogrid[top:bottom, left:right]
                inward = np.sign(area) * sides / lengths[:, None]
                depths = [dx * (y + 0.5 - py) - dy * (x + 0.5 - px) for (px, py), (dx, dy) in zip(points, inward)]
                lines.append(
                    Line((slice(top, bottom), slice(left, right)), np.min(depths, 0).astype(np.float32), thickness)
                )
        return cls(shape, lines)

    def shrunk(self, ratio: float) -> Float32s:
        """1 inside the lines, each shrunk by `ratio`; a ratio of 1 gives the lines themselves."""
        mask = np.zeros(self.shape, np.float32)
        for line in self.lines:
            mask[line.window][line.depth > line.inset(ratio)] = 1
        return mask


class Region(NamedTuple):
    window: tuple[slice, slice]
    mask: Array
    centre: Floats
    length: float
    width: float
    degrees: float

    def mean(self, values: Array) -> float:
        return float(values[self.window][self.mask].mean())

    def quad(self, grown: float = 0.0) -> Floats:
        sides = np.array([self.length, self.width]) + 2 * grown
        return geometry.rotated(np.concatenate([self.centre - sides / 2, sides]), self.degrees)


def components(mask: Array) -> Array:
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1]


def regions(labels: Array) -> Iterator[Region]:
    """The rectangle of each labelled region. Its width is area over length, which a ragged edge does not inflate."""
    ys, xs = np.divmod(np.flatnonzero(labels), labels.shape[1])
    owners = labels[ys, xs]
    points = np.stack([xs, ys], axis=1).astype(np.int32)[np.argsort(owners, kind="stable")]
    counts = np.bincount(owners)
    ends = np.cumsum(counts)
    for label in np.flatnonzero(counts >= MIN_AREA)[:MAX_REGIONS].tolist():
        own = points[ends[label] - counts[label] : ends[label]]
        centre, (length, width), degrees = cv2.minAreaRect(own)
        if length < width:
            length, width, degrees = width, length, degrees + 90
        x, y, w, h = cv2.boundingRect(own)
        window = slice(y, y + h), slice(x, x + w)
        width = min(width + 1, counts[label] / (length + 1))
        yield Region(
            window, labels[window] == label, np.array(centre) + 0.5, length + 1, width, (degrees + 90) % 180 - 90
        )


def sigmoid(logits: Array) -> Array:
    probabilities: Array = 0.5 + 0.5 * np.tanh(logits / 2)
    return probabilities
