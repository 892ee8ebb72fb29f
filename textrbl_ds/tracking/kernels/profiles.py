"""Projection profiles of a patch's edges, from which the tilt of a text line is read."""

import numpy as np

from textrbl_ds._util.arrays import Float32s, Floats
from textrbl_ds._util.jit import kernel

_BINS_A_PIXEL = 2
_STEP = (1, 4, 7, 8, 5, 0, -5, -8, -7, -4, -1)  # a smoothed derivative


@kernel
def sharpness(edges: Float32s, angles: Floats) -> Floats:
    """For each angle in radians, how abruptly `edges[row, column]` begin and end across lines at that angle.

    The baseline and the x-height of text make such steps.
    """
    rows, columns = edges.shape
    result, margin = np.zeros(angles.size), len(_STEP)
    for number in range(angles.size):
        per_row, per_column = _BINS_A_PIXEL * np.cos(angles[number]), -_BINS_A_PIXEL * np.sin(angles[number])
        first = margin - min(per_column * (columns - 1), 0.0)
        profile = np.zeros(int(per_row * rows + abs(per_column) * columns) + 2 * margin + 2)
        # Down the columns, so that one sum need not wait for the one before it.
        for column in range(columns):
            for row in range(rows):
                place = first + per_column * column + per_row * row
                below = np.uint64(np.int64(place))
                share = edges[row, column] * (place - np.floor(place))
                profile[below] += edges[row, column] - share
                profile[below + np.uint64(1)] += share
        for start in range(profile.size - margin):
            step = 0.0
            for tap in range(margin):
                step += _STEP[tap] * profile[start + tap]
            result[number] += step * step
    return result
