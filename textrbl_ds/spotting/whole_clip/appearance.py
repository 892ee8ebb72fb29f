"""What a line looks like, to tell a smeared view of it from something else in its place."""

from functools import cache

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Floats, Pixels
from textrbl_ds.spotting.crops import crop_size, sampled, sides, widened

HEIGHT, MAX_WIDTH = 12, 160  # of the line in a patch
SURROUND = 12  # patch pixels, from which a smear may draw
RIM = 3  # patch pixels of the surround that are compared too
MAX_GAIN = 2.0  # by which its contrast may be more or less than a blur explains
_SMEARS, _DIRECTIONS, _DEFOCUS = (3, 6, 12, 24), 6, (1.0, 2.0)  # in patch pixels
_UNEXPLAINED_SMEAR = 6  # patch pixels; a longer one needs motion
_LONGEST_EXPOSURE = 4  # in frames


@cache
def _blurs() -> tuple[list[Array], Array]:
    """Kernels for no blur, a lens out of focus, and straight smears in several directions; and each smear's length."""
    kernels = [np.ones((1, 1)), *(np.outer(row := cv2.getGaussianKernel(9, sigma), row) for sigma in _DEFOCUS)]
    lengths = [0] * len(kernels) + [length for length in _SMEARS for _ in range(_DIRECTIONS)]
    for length in _SMEARS:
        along, reach = np.linspace(-length / 2, length / 2, 8 * length), (length + 1) // 2
        edges = np.arange(-reach, reach + 2) - 0.5
        for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
            kernels.append(np.histogram2d(along * np.sin(angle), along * np.cos(angle), [edges, edges])[0] / len(along))
    return kernels, np.array(lengths)


def _detail(patch: Array, sigma: float) -> Array:
    """As one row, without the slow changes of light that any background has."""
    levels = patch.astype(np.float32)
    detail: Array = (levels - cv2.GaussianBlur(levels, (0, 0), sigma)).ravel()
    detail -= detail.mean()
    return detail


def _patch(grey: Pixels, quad: Floats, width: int, margin: int) -> Pixels:
    return sampled(grey, widened(quad, margin / width, margin / HEIGHT), (width + 2 * margin, HEIGHT + 2 * margin))


class Appearance:
    """A small grey picture of a line and its surround."""

    def __init__(self, grey: Pixels, quad: Floats) -> None:
        self.width = int(np.clip(crop_size(quad, HEIGHT)[0], 4, MAX_WIDTH))
        self.patch = _patch(grey, quad, self.width, SURROUND)

    def strokes_match(self, grey: Pixels, quad: Floats) -> float:
        """The correlation of the finest detail alone, which hardly depends on what is behind an overlay."""
        own = _detail(self.patch[SURROUND:-SURROUND, SURROUND:-SURROUND], 1)
        seen = _detail(_patch(grey, quad, self.width, 0), 1)
        return float(own @ seen / ((np.linalg.norm(own) + 1) * (np.linalg.norm(seen) + 1)))

    def resembles(self, other: "Appearance") -> float:
        """The best correlation of two lines with what surrounds them: stretched to one length, or one as a part."""
        short, long = sorted((self.patch, other.patch), key=lambda patch: patch.shape[1])
        stretched = cv2.resize(long, short.shape[::-1], interpolation=cv2.INTER_AREA)
        pairs = (stretched, short[RIM:-RIM, RIM:-RIM]), (long, short[RIM:-RIM, SURROUND:-SURROUND])
        return max(float(cv2.matchTemplate(whole, part, cv2.TM_CCOEFF_NORMED).max()) for whole, part in pairs)


class BlurredViews:
    """A line under many blurs. It takes a hundred times the memory of its `Appearance`."""

    def __init__(self, appearance: Appearance) -> None:
        patch, inner = appearance.patch.astype(np.float32), slice(SURROUND - RIM, RIM - SURROUND)
        views = [_detail(cv2.filter2D(patch, -1, kernel)[inner, inner], HEIGHT / 3) for kernel in _blurs()[0]]
        self._width, self._views = appearance.width, np.array(views)
        self._contrasts = np.linalg.norm(self._views, axis=1) + 1

    def likeness(self, grey: Pixels, quad: Floats, speed: float) -> float:
        """The best correlation with what is in `quad`, under a blur that `speed`, in pixels a frame, allows."""
        seen = _detail(_patch(grey, quad, self._width, RIM), HEIGHT / 3)
        contrast = np.linalg.norm(seen) + 1
        longest = _UNEXPLAINED_SMEAR + _LONGEST_EXPOSURE * speed * HEIGHT / max(sides(quad)[1], 1)
        possible = (_blurs()[1] <= longest) & (abs(np.log(contrast / self._contrasts)) < np.log(MAX_GAIN))
        return float((self._views @ seen / (self._contrasts * contrast)).max(where=possible, initial=0))
