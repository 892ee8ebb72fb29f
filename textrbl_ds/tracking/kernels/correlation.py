"""The kernelised correlation filter of Henriques et al., on a template of bounded size."""

from functools import cache
from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Float32s, Floats
from textrbl_ds._util.jit import kernel
from textrbl_ds.tracking.kernels import fourier, patches
from textrbl_ds.tracking.kernels.hog import CELL, CHANNELS, ENERGY, grey_cells, hog
from textrbl_ds.video.frames import Frame

KERNEL_SIGMA = 0.5
RIDGE = 1e-4
LABEL_SIGMA = 0.1
_F = np.float32


class Response(NamedTuple):
    """Where the filter responds most, and how much."""

    pose: Floats
    peak: float


@kernel
def _gaussian_correlation(a: Float32s, b: Float32s, matrices: fourier.Plan) -> Float32s:
    """The spectrum of the Gaussian kernel between `a` and every circular shift of `b`, both spectra."""
    half, rows, channels = a.shape[0], a.shape[1] // 2, a.shape[2]
    cross = np.empty((half, 2 * rows, 1), _F)
    energy = 0.0
    for u in range(half):
        for v in range(rows):
            real = imaginary = power = _F(0)
            for c in range(channels):
                ar, ai, br, bi = a[u, v, c], a[u, rows + v, c], b[u, v, c], b[u, rows + v, c]
                real += ar * br + ai * bi
                imaginary += ai * br - ar * bi
                power += ar * ar + ai * ai + br * br + bi * bi
            cross[u, v, 0], cross[u, rows + v, 0] = real, imaginary
            energy += float(power) * (1 if u == 0 or u == half - 1 else 2)
    products = fourier.inverse(cross, matrices)
    flat = products.reshape(-1)
    energy /= flat.size
    sharpness = 1 / (KERNEL_SIGMA**2 * flat.size * channels)
    # The kernel is near 1 everywhere, so that is taken out to keep float32's digits and put back in the spectrum.
    for i in range(flat.size):
        flat[i] = np.expm1(_F(-max(energy - 2 * flat[i], 0.0) * sharpness))
    spectrum = fourier.forward(products, matrices)
    spectrum[0, 0, 0] += flat.size
    return spectrum


@kernel
def _learn(
    features: Float32s, label: Float32s, model: Float32s, alpha: Float32s, rate: float, matrices: fourier.Plan
) -> None:
    spectrum = fourier.forward(features, matrices)
    own = _gaussian_correlation(spectrum, spectrum, matrices)
    for u in range(label.shape[0]):
        for v in range(label.shape[1]):
            alpha[u, v] += rate * (label[u, v] / (own[u, v, 0] + RIDGE) - alpha[u, v])
    old, new = model.reshape(-1), spectrum.reshape(-1)
    for i in range(old.size):
        old[i] += _F(rate) * (new[i] - old[i])


@kernel
def _summit(before: float, peak: float, after: float) -> tuple[float, float]:
    """The offset of a Gaussian through three samples, and how much higher its top is than the middle one."""
    low, high = np.log(max(before / peak, 0.02)), np.log(max(after / peak, 0.02))
    if low + high > -1e-4:
        return 0.0, 1.0
    offset = (low - high) / (2 * (low + high))
    return offset, np.exp((high - low) * offset / 4)


@kernel
def _locate(features: Float32s, model: Float32s, alpha: Float32s, matrices: fourier.Plan) -> tuple[float, float, float]:
    """The shift in cells and the height of the response's peak."""
    spectrum = _gaussian_correlation(fourier.forward(features, matrices), model, matrices)
    columns, rows = features.shape[:2]
    for u in range(alpha.shape[0]):
        for v in range(rows):
            spectrum[u, v, 0] *= alpha[u, v]
            spectrum[u, rows + v, 0] *= alpha[u, v]
    response = fourier.inverse(spectrum, matrices)
    x = y = 0
    peak = float(response[0, 0, 0]) + 1e-3
    for i in range(columns):
        for j in range(rows):
            if response[i, j, 0] > peak:
                x, y, peak = i, j, float(response[i, j, 0])
    peak = float(response[x, y, 0])
    if peak < 0.02:
        return 0.0, 0.0, 0.0
    dx, gain_x = _summit(float(response[x - 1, y, 0]), peak, float(response[(x + 1) % columns, y, 0]))
    dy, gain_y = _summit(float(response[x, y - 1, 0]), peak, float(response[x, (y + 1) % rows, 0]))
    return (
        x + dx - (columns if x > columns // 2 else 0),
        y + dy - (rows if y > rows // 2 else 0),
        peak * gain_x * gain_y,
    )


def _grid(extent: tuple[float, float], cells: int) -> tuple[int, int]:
    """At most about `cells` cells, as square as the window allows."""
    cell = max(CELL * 0.75, (extent[0] * extent[1] / cells) ** 0.5)
    columns, rows = (min(max(4 * round(side / cell / 4), 8), 4 * (cells // 32)) for side in extent)
    return columns, rows


@cache
def _hann_window(columns: int, rows: int) -> Float32s:
    return np.outer(np.hanning(columns + 2)[1:-1], np.hanning(rows + 2)[1:-1]).astype(_F)


def _label_spectrum(columns: int, rows: int, sigma: float) -> Float32s:
    """The half spectrum of a Gaussian at shift 0, which is real. `sigma` is in cells."""
    across, down = (np.fft.fft(np.exp(-0.5 * np.fft.fftfreq(n, sigma / n) ** 2)).real for n in (columns, rows))
    return np.outer(across[: columns // 2 + 1], down).astype(_F)


class CorrelationFilter:
    """Finds the shift of the window `extent` around a box of `size`, both in the pose's own units."""

    channels = CHANNELS + 1
    grey_weight = 0.0  # of the brightness channel beside HOG

    def __init__(
        self, frame: Frame, pose: Floats, size: tuple[float, float], extent: tuple[float, float], cells: int = 288
    ) -> None:
        self.extent = extent
        self.grid = columns, rows = _grid(extent, cells)
        self.cell = extent[0] / columns, extent[1] / rows
        self._plan = fourier.plan(columns, rows)
        self.window = _hann_window(columns, rows)
        self._features = np.zeros((columns, rows, self.channels), _F)
        sigma = max(0.6, LABEL_SIGMA * (size[0] / self.cell[0] * size[1] / self.cell[1]) ** 0.5)
        self._label = _label_spectrum(columns, rows, sigma)
        self._model = np.zeros((columns // 2 + 1, 2 * rows, self.channels), _F)
        self._alpha = np.zeros_like(self._label)
        self.learn(frame, pose, 1.0)

    def features(self, frame: Frame, pose: Floats) -> Float32s:
        """`[column, row, channel]` of the window at `pose`. The next call writes over them."""
        width, height = self.grid[0] * CELL + 2, self.grid[1] * CELL + 2
        extent = width * self.cell[0] / CELL, height * self.cell[1] / CELL
        patch = patches.sample(frame.grey, pose, extent, (width, height))
        hog(patch, self.window, self._features)
        if self.grey_weight:
            grey_cells(patch, self.window, self.grey_weight, self._features)
        return self._features

    def learn(self, frame: Frame, pose: Floats, rate: float) -> None:
        """Move the model the share `rate` of the way to what the window at `pose` shows."""
        features = self.features(frame, pose)
        # A blank window has no solution but noise over the ridge.
        if features[:, :, ENERGY].any():
            _learn(features, self._label, self._model, self._alpha, rate, self._plan)

    def locate(self, frame: Frame, pose: Floats) -> Response:
        """`pose` shifted to where the model responds most, and that response: about 1 for a perfect match."""
        x, y, peak = _locate(self.features(frame, pose), self._model, self._alpha, self._plan)
        return Response(patches.shifted(pose, x * self.cell[0], y * self.cell[1]), peak)
