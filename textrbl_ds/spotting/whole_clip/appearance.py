"""What a line looks like, to tell a smeared view of it from something else in its place."""

from functools import cache, cached_property

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Floats, Pixels
from textrbl_ds.spotting.crops import crop_size, sampled, widened

HEIGHT, MAX_WIDTH = 12, 160  # of the line in a patch
SURROUND = 12  # patch pixels, from which a smear may draw
RIM = 3  # patch pixels of the surround that are compared too
_SMEARS, _DIRECTIONS, _DEFOCUS = (3, 6, 12, 24), 6, (1.0, 2.0)


@cache
def _blurs() -> list[Array]:
    """Kernels for straight smears of several lengths and directions, and for a lens out of focus."""
    kernels = [np.outer(row := cv2.getGaussianKernel(9, sigma), row) for sigma in _DEFOCUS]
    for length in _SMEARS:
        along = np.linspace(-length / 2, length / 2, 8 * length)
        edges = np.arange(-(reach := (length + 1) // 2), reach + 2) - 0.5
        for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
            kernels.append(np.histogram2d(along * np.sin(angle), along * np.cos(angle), [edges, edges])[0] / len(along))
    return kernels


def _unit(patches: Array) -> Array:
    """Each patch as a row with mean 0 and length 1, so that products are correlations."""
    rows = patches.reshape(len(patches), -1).astype(np.float32)
    rows -= rows.mean(1, keepdims=True)
    unit: Array = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1)
    return unit


def _patch(grey: Pixels, quad: Floats, width: int, margin: int) -> Pixels:
    return sampled(grey, widened(quad, margin / width, margin / HEIGHT), (width + 2 * margin, HEIGHT + 2 * margin))


class Appearance:
    def __init__(self, grey: Pixels, quad: Floats) -> None:
        self._width = int(np.clip(crop_size(quad, HEIGHT)[0], 4, MAX_WIDTH))
        self._patch = _patch(grey, quad, self._width, SURROUND)

    @cached_property
    def _blurred(self) -> Array:
        patch, inner = self._patch.astype(np.float32), slice(SURROUND - RIM, RIM - SURROUND)
        return _unit(np.array([patch, *(cv2.filter2D(patch, -1, kernel) for kernel in _blurs())])[:, inner, inner])

    def likeness(self, grey: Pixels, quad: Floats) -> float:
        """The best correlation of what is in `quad` with this line under any blur."""
        return float((self._blurred @ _unit(_patch(grey, quad, self._width, RIM)[None])[0]).max())

    def forget_blurs(self) -> None:
        """They take most of its memory, and are made again if they are needed."""
        self.__dict__.pop("_blurred", None)

    def resembles(self, other: "Appearance") -> float:
        """The best correlation of two lines with what surrounds them, a little shifted."""
        mine = self._patch[RIM:-RIM, RIM:-RIM]
        theirs = cv2.resize(other._patch, self._patch.shape[::-1], interpolation=cv2.INTER_AREA)
        return float(cv2.matchTemplate(theirs, mine, cv2.TM_CCOEFF_NORMED).max())
