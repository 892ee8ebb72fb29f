"""HDR video (HLG or PQ, BT.2100) as ordinary 8-bit RGB.

Reference white, 203 nits, stays near white; what is brighter is rolled off, with its hue kept.
"""

from functools import cache

import numpy as np

from textrbl_ds._util.arrays import Array, Float32s, Floats, Pixels
from textrbl_ds._util.jit import kernel
from textrbl_ds.geometry import Size
from textrbl_ds.video.frames import yuv_to_rgb

REFERENCE_WHITE, PEAK = 203.0, 1000.0  # nits
KNEE = 0.65  # of reference white; below it light is unchanged
GAMMA = 2.4  # BT.1886, the display that ordinary video is made for
_HLG_SYSTEM_GAMMA = 1.2
_STEPS = 4096  # in each table
_F = np.float32
_BT2020_LUMA = (0.2627, 0.6780, 0.0593)
_BT2020_TO_BT709 = ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187))


def _pq_light(signal: Floats) -> Floats:
    root = signal ** (1 / 78.84375)
    nits: Floats = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return np.minimum(nits / PEAK, 1)


def _hlg_light(signal: Floats) -> Floats:
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)


@cache
def _tables(transfer: str) -> tuple[Float32s, Float32s, Pixels]:
    """Light, as a share of the peak, by signal; and by the square root of light, the display's gain and the level."""
    steps = np.linspace(0, 1, _STEPS)
    light = _pq_light(steps) if transfer == "pq" else _hlg_light(steps)
    gain = (steps**2) ** (_HLG_SYSTEM_GAMMA - 1 if transfer == "hlg" else 0) * PEAK / REFERENCE_WHITE
    return light.astype(_F), gain.astype(_F), np.round(255 * steps ** (2 / GAMMA)).astype(np.uint8)


@kernel
def _step(share: np.float32) -> np.uint32:
    return np.uint32(np.int32(min(max(share, _F(0)), _F(1)) * _F(_STEPS - 1) + _F(0.5)))


@kernel
def _map(
    y: Array, u: Array, v: Array, matrices: Float32s, light: Float32s, gain: Float32s, levels: Pixels, out: Pixels
) -> None:
    to_rgb, gamut, knee = matrices[0], matrices[1], _F(KNEE)
    width = out.shape[1]
    steps, rgb, luma = np.empty((3, width), np.uint32), np.empty((3, width), _F), np.empty(width, _F)
    chroma, scale = np.empty((2, width), _F), np.empty(width, _F)
    # Arithmetic and look-ups are separate loops, so that the arithmetic uses SIMD.
    for row in range(len(out)):
        for x in range(width if row % 2 == 0 else 0):
            chroma[0, x], chroma[1, x] = u[row >> 1, x >> 1], v[row >> 1, x >> 1]
        for c in range(3):
            wy, wu, wv, constant = to_rgb[c, 0], to_rgb[c, 1], to_rgb[c, 2], to_rgb[c, 3]
            for x in range(width):
                steps[c, x] = _step(wy * _F(y[row, x]) + wu * chroma[0, x] + wv * chroma[1, x] + constant)
            for x in range(width):
                rgb[c, x] = light[steps[c, x]]
        for x in range(width):
            luma[x] = (
                _F(_BT2020_LUMA[0]) * rgb[0, x] + _F(_BT2020_LUMA[1]) * rgb[1, x] + _F(_BT2020_LUMA[2]) * rgb[2, x]
            )
            steps[0, x] = _step(np.sqrt(luma[x]))
        for x in range(width):
            scale[x] = gain[steps[0, x]]
        for x in range(width):
            brightest = max(scale[x] * max(rgb[0, x], rgb[1, x], rgb[2, x]), knee)
            over = (brightest - knee) / (_F(1) - knee)
            scale[x] *= (knee + (_F(1) - knee) * over / (_F(1) + over)) / brightest
        for c in range(3):
            wr, wg, wb = gamut[c, 0], gamut[c, 1], gamut[c, 2]
            for x in range(width):
                steps[c, x] = _step(np.sqrt(max(scale[x] * (wr * rgb[0, x] + wg * rgb[1, x] + wb * rgb[2, x]), _F(0))))
            for x in range(width):
                out[row, x, c] = levels[steps[c, x]]


def tone_mapped(
    planes: tuple[Array, Array, Array], size: Size, matrix: str, full_range: bool, transfer: str, wide_gamut: bool
) -> Pixels:
    """`[row, column, RGB]` bytes from 10-bit 4:2:0 planes, whose rows may be longer than the frame is wide."""
    matrices = np.zeros((2, 3, 4), _F)
    matrices[0] = yuv_to_rgb(matrix, full_range)[:3] / 255 / (4, 4, 4, 1)
    matrices[1, :, :3] = _BT2020_TO_BT709 if wide_gamut else np.eye(3)
    out = np.empty((size[1], size[0], 3), np.uint8)
    _map(*planes, matrices, *_tables(transfer), out)
    return out
