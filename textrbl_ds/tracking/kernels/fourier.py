"""Two-dimensional real DFTs of small many-channel arrays, as matrix products.

At these sizes a product that is SIMD over the channels beats an FFT call. Signals are `[column, row, channel]` and
spectra `[column frequency, real rows then imaginary rows, channel]`. Both sides must be multiples of 4.
"""

from functools import cache

import numpy as np

from textrbl_ds._util.arrays import Float32s
from textrbl_ds._util.jit import kernel

# Along columns, along rows, and their inverses.
Plan = tuple[Float32s, Float32s, Float32s, Float32s]


@cache
def plan(columns: int, rows: int) -> Plan:
    """The matrices that `forward` and `inverse` need for signals of this size."""
    across = np.fft.rfft(np.eye(columns), axis=0)
    down = np.fft.fft(np.eye(rows), axis=0)
    forward_x = np.stack([across.real, across.imag], axis=1).reshape(-1, columns)
    forward_y = np.block([[down.real, -down.imag], [down.imag, down.real]])
    counted = np.repeat([1, *[2] * (columns // 2 - 1), 1], 2)
    a, b, c, d = (
        np.ascontiguousarray(matrix, dtype=np.float32)
        for matrix in (forward_x, forward_y.T, forward_x.T * counted / columns, forward_y / rows)
    )
    return a, b, c, d


@kernel
def _product(a: Float32s, b: Float32s, out: Float32s) -> None:
    """`out = a @ b`, without the BLAS library that numba would need for that."""
    inner = a.shape[1]
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            out[i, j] = 0
        for k in range(0, inner - 3, 4):
            a0, a1, a2, a3 = a[i, k], a[i, k + 1], a[i, k + 2], a[i, k + 3]
            for j in range(b.shape[1]):
                out[i, j] += a0 * b[k, j] + a1 * b[k + 1, j] + a2 * b[k + 2, j] + a3 * b[k + 3, j]
        for k in range(inner - inner % 4, inner):
            for j in range(b.shape[1]):
                out[i, j] += a[i, k] * b[k, j]


@kernel
def forward(signal: Float32s, matrices: Plan) -> Float32s:
    """The half spectrum of each channel of a real signal."""
    columns, rows, channels = signal.shape
    half = columns // 2 + 1
    across = np.empty((2 * half, rows * channels), np.float32)
    _product(matrices[0], signal.reshape(columns, rows * channels), across)
    spectrum = np.empty((half, 2 * rows, channels), np.float32)
    if channels == 1:
        _product(across.reshape(half, 2 * rows), matrices[1], spectrum.reshape(half, 2 * rows))
    else:
        along, stacked = matrices[1].T.copy(), across.reshape(half, 2 * rows, channels)
        for u in range(half):
            _product(along, stacked[u], spectrum[u])
    return spectrum


@kernel
def inverse(spectrum: Float32s, matrices: Plan) -> Float32s:
    """The real signal `[column, row, 1]` of one channel's half spectrum, as `forward` lays it out."""
    half, rows = spectrum.shape[0], spectrum.shape[1] // 2
    down = np.empty((half, 2 * rows), np.float32)
    _product(spectrum.reshape(half, 2 * rows), matrices[3], down)
    signal = np.empty((2 * half - 2, rows, 1), np.float32)
    _product(matrices[2], down.reshape(2 * half, rows), signal.reshape(2 * half - 2, rows))
    return signal
