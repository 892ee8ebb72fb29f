"""The features of a candidate line. A vertical line is turned first, so that one classifier serves both."""

import numpy as np

from textrbl_ds._util.arrays import Floats, Ints, Pixels
from textrbl_ds._util.jit import kernel
from textrbl_ds.baselines.detectors.stroke import layout
from textrbl_ds.baselines.detectors.stroke.maps import Strokes

PAPER_FEATURES = 24
FEATURES = PAPER_FEATURES + layout.FEATURES
MOMENTS, ILLUMINATION, DIRECTIONS, COLOURS, LENGTHS = 0, 3, 11, 15, 19
_LENGTH_EDGES = (0.12, 0.25, 0.5, 1.1)  # in line heights
_STEP_X, _STEP_Y = (1, 0, 1, -1), (0, 1, 1, 1)  # along each direction


@kernel
def _otsu(histogram: Floats) -> int:
    total = mass = 0.0
    for level in range(256):
        total, mass = total + histogram[level], mass + level * histogram[level]
    below = below_mass = best = 0.0
    threshold = 0
    for level in range(255):
        below, below_mass = below + histogram[level], below_mass + level * histogram[level]
        if 0 < below < total:
            between = (mass * below - below_mass * total) ** 2 / (below * (total - below))
            if between > best:
                best, threshold = between, level
    return threshold


@kernel
def _colour_classes(colours: Floats, out: Floats) -> None:
    """Two classes by Otsu's threshold on brightness: their distance, each one's spread, and the smaller's share."""
    histogram, sums = np.zeros(256), np.zeros((2, 5))
    for i in range(len(colours)):
        histogram[int((colours[i, 0] + colours[i, 1] + colours[i, 2]) / 3)] += 1
    threshold = _otsu(histogram)
    for i in range(len(colours)):
        group = int(int((colours[i, 0] + colours[i, 1] + colours[i, 2]) / 3) > threshold)
        sums[group, 4] += 1
        for c in range(3):
            sums[group, c] += colours[i, c]
            sums[group, 3] += colours[i, c] ** 2
    larger, distance = int(sums[1, 4] > sums[0, 4]), 0.0
    for c in range(3):
        distance += (sums[0, c] / max(sums[0, 4], 1) - sums[1, c] / max(sums[1, 4], 1)) ** 2
    out[0] = np.sqrt(distance / 3) / 255
    for group in range(2):
        count = max(sums[group, 4], 1)
        variance = sums[group, 3] / count - (sums[group, 0] ** 2 + sums[group, 1] ** 2 + sums[group, 2] ** 2) / count**2
        out[1 + (group != larger)] = np.sqrt(max(variance, 0.0) / 3) / 255
    out[3] = sums[1 - larger, 4] / max(sums[larger, 4], 1)


@kernel
def _describe(strokes: Strokes, grey: Pixels, rgb: Pixels, line: Ints, out: Floats) -> None:
    left, top, right, bottom = line[0], line[1], line[2], line[3]
    response, direction = strokes.response[top:bottom, left:right], strokes.direction[top:bottom, left:right]
    height, width = response.shape
    histogram, mean, darkest, brightest = np.zeros(256), 0.0, 255, 0
    for y in range(height):
        for x in range(width):
            histogram[response[y, x]] += 1
            mean += response[y, x] / (255 * response.size)
            darkest, brightest = (
                min(darkest, int(grey[top + y, left + x])),
                max(brightest, int(grey[top + y, left + x])),
            )
    for level in range(256):
        out[MOMENTS + 1] += histogram[level] / response.size * (level / 255 - mean) ** 2
        out[MOMENTS + 2] += histogram[level] / response.size * (level / 255 - mean) ** 3
    out[MOMENTS], out[MOMENTS + 1] = mean, np.sqrt(out[MOMENTS + 1])
    out[MOMENTS + 2] /= out[MOMENTS + 1] ** 3 + 1e-6

    threshold, colours, count = _otsu(histogram), np.empty((response.size, 3)), 0
    zoom_y, zoom_x = rgb.shape[0] / grey.shape[0], rgb.shape[1] / grey.shape[1]
    for y in range(height):
        for x in range(width):
            if response[y, x] <= threshold:
                continue
            way = np.int64(direction[y, x])
            out[ILLUMINATION + 8 * (int(grey[top + y, left + x]) - darkest) // (brightest - darkest + 1)] += 1
            out[DIRECTIONS + (1 - way if way < 2 and height > width else way)] += 1
            for c in range(3):
                colours[count, c] = rgb[int((top + y + 0.5) * zoom_y), int((left + x + 0.5) * zoom_x), c]
            count += 1
            length = 1
            for sign in (-1, 1):
                i, j = y + sign * _STEP_Y[way], x + sign * _STEP_X[way]
                while 0 <= i < height and 0 <= j < width and response[i, j] > threshold and length < 32:
                    i, j, length = i + sign * _STEP_Y[way], j + sign * _STEP_X[way], length + 1
            longer = 0
            for edge in _LENGTH_EDGES:
                longer += length > edge * min(height, width)
            out[LENGTHS + longer] += 1
    for k in range(ILLUMINATION, PAPER_FEATURES):
        out[k] = np.sqrt(out[k] / max(count, 1))
    _colour_classes(colours[:count], out[COLOURS:])


def stroke_features(strokes: Strokes, grey: Pixels, rgb: Pixels, lines: Ints) -> Floats:
    """3 moments, 8 + 4 bins of illumination and direction, 4 of colour, 5 bins of stroke length, and then the layout.

    Bins hold the root of their share. `rgb` is the frame at any size.
    """
    features = np.zeros((len(lines), FEATURES))
    grey, rgb = np.require(grey, requirements=["C", "W"]), np.require(rgb, requirements=["C", "W"])
    for line, out in zip(np.ascontiguousarray(lines), features):
        _describe(strokes, grey, rgb, line, out)
        layout.describe(strokes.response, grey, line, out[PAPER_FEATURES:])
    return features
