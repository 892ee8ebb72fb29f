"""KCF (Henriques et al.) with Text-RBL's failure rule: the paper's labeller."""

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.tracking import Sighting
from textrbl_ds.tracking.kernels import patches
from textrbl_ds.tracking.kernels.correlation import CorrelationFilter, Response
from textrbl_ds.video.frames import Frame

WINDOW = 2.5  # times the box
MIN_WINDOW = 40.0  # pixels; a smaller window loses a tiny box at the first shake
MIN_PEAK = 0.25
MAX_DROP = -0.2
# From one frame to the next: the share of the peak that is kept, and the correlation of the box's insides.
MIN_KEPT, MIN_LIKENESS = 0.8, 0.3
LOOK = (24, 10)  # pixels at which those insides are compared
RETURNING = 0.7  # of the peak, while lost; otherwise the background would pass now and then
SURE_PEAK = 0.75  # the one that is given confidence 1


def has_failed(peak: float, first_peak: float) -> bool:
    """Whether the response is both weak and far below where it began (Text-RBL, Eq. 6).

    >>> has_failed(0.2, 0.9), has_failed(0.2, 0.3), has_failed(0.3, 0.9)
    (True, False, False)
    """
    return peak < MIN_PEAK and peak - first_peak < MAX_DROP


class GreyFilter(CorrelationFilter):
    """With a fixed box, HOG alone loses blurred or turning print that plain brightness still follows."""

    grey_weight = 1.5


class KCF:
    """Follows the position of an upright box of fixed size. It reads no quad."""

    rate = 0.02
    cells = 288
    filter_type: type[CorrelationFilter] = GreyFilter

    def __init__(self, frame: Frame, box: Floats, quad: Floats | None = None, detect_failure: bool = True) -> None:
        x, y, width, height = box.tolist()
        self._corners = geometry.quads_of(np.array([-width / 2, -height / 2, width, height])).reshape(4, 2)
        self.pose = patches.pose_at(x + width / 2, y + height / 2)
        extent = max(WINDOW * width, MIN_WINDOW), max(WINDOW * height, MIN_WINDOW)
        self.filter = self.filter_type(frame, self.pose, (width, height), extent, self.cells)
        self._detect_failure = detect_failure
        self._first_peak: float | None = None
        self._failed = False
        self._size = width, height
        self._last_look, self._last_peak = self._look(frame, self.pose), 1.0

    def _look(self, frame: Frame, pose: Floats) -> Floats:
        """The inside of the box as a unit vector; zeros if it is blank."""
        size = LOOK if self._size[0] > self._size[1] else LOOK[::-1]
        pixels = patches.sample(frame.grey, pose, self._size, size).ravel()
        centred: Floats = pixels - pixels.mean()
        norm = float(centred @ centred) ** 0.5
        return centred / norm if norm > len(pixels) ** 0.5 else centred * 0

    def search(self, frame: Frame) -> Response:
        """The best pose near the present one."""
        return self.filter.locate(frame, self.pose)

    def update(self, frame: Frame) -> Sighting:
        """See `Tracker`."""
        pose, peak = self.search(frame)
        if self._first_peak is None:
            self._first_peak = peak
        self._failed = self._detect_failure and has_failed(peak * (RETURNING if self._failed else 1), self._first_peak)
        look = self._look(frame, pose)
        # The window is mostly surroundings, whose peak can outlast the text.
        vanished = peak < MIN_KEPT * self._last_peak and self._last_look.any() and look @ self._last_look < MIN_LIKENESS
        self._failed |= self._detect_failure and bool(vanished)
        if not self._failed:
            self.pose, self._last_look, self._last_peak = pose, look, peak
            self.filter.learn(frame, pose, self.rate)
        return Sighting(patches.placed(self._corners, self.pose), min(peak / SURE_PEAK, 1.0), self._failed)

    def carry(self, motion: Floats) -> None:
        """See `Tracker`. Only the position changes."""
        self.pose = np.column_stack([self.pose[:, :2], patches.then(self.pose, motion)[:, 2]])
