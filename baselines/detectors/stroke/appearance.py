"""Whether a region looks in one frame as it did in another."""

import cv2
import numpy as np

from textrbl_ds._util.arrays import Float32s, Floats, Pixels
from textrbl_ds.baselines.detectors.stroke.maps import stroke_map
from textrbl_ds.video.frames import Frame

MAX_DISTANCE = 15.0  # grey levels
MIN_LIKENESS = 0.55  # the correlation of two stroke maps
MAX_DRIFT_DISTANCE = 0.75  # at the best of the shifts, as a share of the mean over all
_SHIFTS = np.array([(y, x) for y in range(-2, 3) for x in range(-2, 3) if y or x]).T


class Appearance:
    """A region's strongest strokes and their colours in one frame."""

    def __init__(self, frame: Frame, box: Floats) -> None:
        left, top, right, bottom = np.concatenate([box[:2], box[:2] + box[2:]]).round().astype(int).tolist()
        step = max(1, round(min(right - left, bottom - top) / 22))
        self._window = slice(top, bottom, step), slice(left, right, step)
        self._strokes = response = stroke_map(frame.grey[self._window]).response
        # Weak responses are the background between the letters, which moves.
        ys, xs = np.nonzero(response >= 0.85 * response.max())
        self._weights: Float32s = response[ys, xs] + np.float32(1)
        self._weights /= self._weights.sum()
        self._at = top + ys * step, left + xs * step
        self._rgb, self._grey = frame.rgb[self._at].astype(np.float32), frame.grey[self._at].astype(np.float32)
        shifts = step * _SHIFTS[..., None]
        self._around = tuple(np.clip(self._at[axis] + shifts[axis], 0, frame.grey.shape[axis] - 1) for axis in (0, 1))

    def distance(self, rgb: Pixels) -> float:
        """Eq. 9: the stroke-weighted mean of Eq. 8's colour distance."""
        return float(np.sqrt(np.square(rgb[self._at] - self._rgb).sum(1) / 3) @ self._weights)

    def same_shape(self, frame: Frame) -> bool:
        """Whether the strokes stay though their colours change, as after a cut behind a translucent caption."""
        strokes = stroke_map(frame.grey[self._window]).response
        return bool(
            strokes.any() and cv2.matchTemplate(strokes, self._strokes, cv2.TM_CCOEFF_NORMED)[0, 0] > MIN_LIKENESS
        )

    def shows_in(self, frame: Frame) -> bool:
        """By brightness alone, which needs no conversion; for the frames between two searches."""
        return self._grey_distance(frame) < MAX_DISTANCE

    def has_drifted(self, frame: Frame) -> bool:
        """Whether the same strokes lie a pixel or two away, as those of a sign do when the camera is nearly still."""
        distances = abs(frame.grey[self._around] - self._grey) @ self._weights
        return bool(distances.min() < min(self._grey_distance(frame), MAX_DRIFT_DISTANCE * distances.mean()))

    def _grey_distance(self, frame: Frame) -> float:
        return float(abs(frame.grey[self._at] - self._grey) @ self._weights)
