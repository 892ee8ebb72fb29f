"""Felzenszwalb's 31-channel histograms of oriented gradients, and brightness on the same cells."""

import numpy as np

from textrbl_ds._util.arrays import Float32s, Pixels
from textrbl_ds._util.jit import kernel

CELL = 4
CHANNELS = 31
ENERGY = 27  # the first of the four channels that hold a cell's gradient energy, after 18 signed and 9 unsigned turns
_F = np.float32
# Tangents of the edges between the 20-degree bins of one quadrant.
_T1, _T2, _T3, _T4 = (_F(np.tan(np.radians(degrees))) for degrees in (10, 30, 50, 70))


@kernel
def _histograms(patch: Pixels, rows: int, columns: int) -> Float32s:
    """18 signed orientations a cell, with one cell of padding all round. Pixels vote for the four nearest cells."""
    width = columns * CELL
    cells = np.zeros((rows + 2, columns + 2, 18), _F)
    votes = cells.reshape(-1)
    magnitude, slot = np.empty(width, _F), np.empty(width, np.uint32)
    stride = np.uint64((columns + 2) * 18)
    for y in range(rows * CELL):
        above, line, below = patch[y], patch[y + 1], patch[y + 2]
        for x in range(width):
            dx, dy = _F(line[x + 2]) - _F(line[x]), _F(below[x + 1]) - _F(above[x + 1])
            across, up = abs(dx), abs(dy)
            turn = np.int32(up > _T1 * across) + np.int32(up > _T2 * across)
            turn += np.int32(up > _T3 * across) + np.int32(up > _T4 * across)
            turn = 9 - turn if dx < 0 else turn
            turn = 18 - turn if (dy < 0) & (turn > 0) else turn
            magnitude[x], slot[x] = np.sqrt(dx * dx + dy * dy), ((x + 2) >> 2) * 18 + turn
        upper, down = np.uint64((y + 2) >> 2) * stride, _F((y + 2) & 3) * _F(0.25) + _F(0.125)
        for x in range(width):
            at = upper + np.uint64(slot[x])
            right = magnitude[x] * (_F((x + 2) & 3) * _F(0.25) + _F(0.125))
            left = magnitude[x] - right
            votes[at] += left - left * down
            votes[at + np.uint64(18)] += right - right * down
            votes[at + stride] += left * down
            votes[at + stride + np.uint64(18)] += right * down
    return cells


@kernel
def hog(patch: Pixels, window: Float32s, out: Float32s) -> None:
    """Fill `out[column, row, :31]` from a patch with one pixel of border, each cell times `window[column, row]`."""
    columns, rows = window.shape
    cells = _histograms(patch, rows, columns)
    energy = np.zeros((rows + 2, columns + 2), _F)
    for y in range(rows + 2):
        for x in range(columns + 2):
            for k in range(9):
                energy[y, x] += (cells[y, x, k] + cells[y, x, k + 9]) ** 2
    norms = np.empty((rows + 1, columns + 1), _F)
    for y in range(rows + 1):
        for x in range(columns + 1):
            block = energy[y, x] + energy[y, x + 1] + energy[y + 1, x] + energy[y + 1, x + 1]
            norms[y, x] = _F(1) / np.sqrt(block + _F(1))
    cap = _F(0.2)
    for y in range(rows):
        for x in range(columns):
            n0, n1, n2, n3 = norms[y, x], norms[y, x + 1], norms[y + 1, x], norms[y + 1, x + 1]
            weight = window[x, y] * _F(0.5)
            t0 = t1 = t2 = t3 = _F(0)
            for k in range(18):
                h = cells[y + 1, x + 1, k]
                h0, h1, h2, h3 = min(h * n0, cap), min(h * n1, cap), min(h * n2, cap), min(h * n3, cap)
                out[x, y, k] = (h0 + h1 + h2 + h3) * weight
                t0, t1, t2, t3 = t0 + h0, t1 + h1, t2 + h2, t3 + h3
            for k in range(9):
                h = cells[y + 1, x + 1, k] + cells[y + 1, x + 1, k + 9]
                out[x, y, 18 + k] = (min(h * n0, cap) + min(h * n1, cap) + min(h * n2, cap) + min(h * n3, cap)) * weight
            weight *= _F(0.4714)
            for k, total in enumerate((t0, t1, t2, t3)):
                out[x, y, ENERGY + k] = total * weight


@kernel
def grey_cells(patch: Pixels, window: Float32s, weight: float, out: Float32s) -> None:
    """Fill `out[column, row, 31]` with each cell's brightness, in deviations from the patch's mean."""
    columns, rows = window.shape
    total = squares = 0.0
    for y in range(rows):
        for x in range(columns):
            cell = 0
            for i in range(CELL):
                for j in range(CELL):
                    cell += patch[y * CELL + i + 1, x * CELL + j + 1]
            out[x, y, CHANNELS], total, squares = cell, total + cell, squares + cell * cell
    mean = total / window.size
    gain = weight / (np.sqrt(max(squares / window.size - mean * mean, 0.0)) + 4 * CELL * CELL)
    for y in range(rows):
        for x in range(columns):
            out[x, y, CHANNELS] = (out[x, y, CHANNELS] - mean) * gain * window[x, y]
