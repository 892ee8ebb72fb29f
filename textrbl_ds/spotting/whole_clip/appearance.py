"""What a line looks like, to tell a smeared view of it from something else in its place."""

from functools import cache, cached_property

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
    def __init__(self, grey: Pixels, quad: Floats) -> None:
        self._width = int(np.clip(crop_size(quad, HEIGHT)[0], 4, MAX_WIDTH))
        self._patch = _patch(grey, quad, self._width, SURROUND)

    @cached_property
    def _blurred(self) -> Array:
        patch, inner = self._patch.astype(np.float32), slice(SURROUND - RIM, RIM - SURROUND)
        return np.array([_detail(cv2.filter2D(patch, -1, kernel)[inner, inner], HEIGHT / 3) for kernel in _blurs()[0]])

    def likeness(self, grey: Pixels, quad: Floats, speed: float) -> float:
        """The best correlation of what is in `quad` with this line, under a blur that `speed` allows.

        `speed` is in pixels a frame.
        """
        seen = _detail(_patch(grey, quad, self._width, RIM), HEIGHT / 3)
        contrasts, own = np.linalg.norm(self._blurred, axis=1) + 1, np.linalg.norm(seen) + 1
        longest = _UNEXPLAINED_SMEAR + _LONGEST_EXPOSURE * speed * HEIGHT / max(sides(quad)[1], 1)
        possible = (_blurs()[1] <= longest) & (own < MAX_GAIN * contrasts) & (contrasts < MAX_GAIN * own)
        return float((self._blurred @ seen / (contrasts * own)).max(where=possible, initial=0))

    def strokes_match(self, grey: Pixels, quad: Floats) -> float:
        """The correlation of the finest detail alone, which hardly depends on what is behind an overlay."""
        own = _detail(self._patch[SURROUND:-SURROUND, SURROUND:-SURROUND], 1)
        seen = _detail(_patch(grey, quad, self._width, 0), 1)
        return float(own @ seen / ((np.linalg.norm(own) + 1) * (np.linalg.norm(seen) + 1)))

    def forget_blurs(self) -> None:
        """They take most of its memory, and are made again if they are needed."""
        self.__dict__.pop("_blurred", None)

    def resembles(self, other: "Appearance") -> float:
        """The best correlation of two lines with what surrounds them: stretched to one length, or one as a part."""
        short, long = sorted((self._patch, other._patch), key=lambda patch: patch.shape[1])
        stretched = cv2.resize(long, short.shape[::-1], interpolation=cv2.INTER_AREA)
        pairs = (stretched, short[RIM:-RIM, RIM:-RIM]), (long, short[RIM:-RIM, SURROUND:-SURROUND])
        return max(float(cv2.matchTemplate(whole, part, cv2.TM_CCOEFF_NORMED).max()) for whole, part in pairs)
