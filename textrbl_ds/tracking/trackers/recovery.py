"""Finding a lost instance again when it is not where the scene carried it."""

from collections.abc import Callable, Iterator
from itertools import cycle, product

import cv2
import numpy as np

from textrbl_ds._util.arrays import Floats, Pixels
from textrbl_ds.tracking.kernels import patches
from textrbl_ds.tracking.kernels.alignment import Fit, Template

FOUND = 0.7  # the match that a find needs
PROMISING = 0.55  # the plain correlation from which a place is aligned
MAX_REACH = 200  # template pixels
EAGER_FRAMES = 90  # after so many, one frame in `LAZY_STEP` is searched
LAZY_STEP = 5
_TRIES = 3  # turns and sizes a frame, beside the last known
_CHANGES = list(product((1.0, 1.35, 0.74), np.radians(sorted(range(-160, 181, 20), key=abs)).tolist()))[1:]
Align = Callable[[Pixels, Floats], Fit]


def best_place(key: Template, grey: Pixels, pose: Floats, sides: float) -> tuple[float, Floats]:
    """The highest plain correlation within so many mean sides of `pose`, and where it is."""
    level = key.pair(pose)[0]
    height, width = level.patch.shape
    reach = int(min(sides * (width * height) ** 0.5, MAX_REACH))
    size = width + 2 * reach, height + 2 * reach
    around = patches.sample(grey, pose, (size[0] * level.unit, size[1] * level.unit), size)
    smooth = cv2.GaussianBlur(around.astype(np.float32), (3, 3), 0)
    scores = cv2.matchTemplate(smooth, level.patch, cv2.TM_CCOEFF_NORMED)
    offsets = np.arange(-reach, reach + 1) * level.unit
    for (across, down, centre), side in zip(pose.tolist(), grey.shape[::-1]):
        scores[abs(across * offsets + (down * offsets + centre - side / 2)[:, None]) > side / 2] = 0
    _, score, _, (x, y) = cv2.minMaxLoc(scores)
    return score, patches.shifted(pose, (x - reach) * level.unit, (y - reach) * level.unit)


class Recovery:
    """The search of one lost stretch. It widens as time passes, and works through other turns and sizes."""

    def __init__(self, key: Template, last_seen: Pixels, last_pose: Floats) -> None:
        self._key, self._last_seen, self._last_pose = key, last_seen, last_pose
        self._changes: Iterator[tuple[float, float]] = cycle(_CHANGES)
        self._frames = 0

    def _is_rival(self, found: Floats, carried: Floats, align: Align) -> bool:
        """Whether it stood there already while ours was still in sight: then it is a look-alike."""
        earlier = patches.then(patches.then(found, np.linalg.inv(np.vstack([carried, [0, 0, 1]]))[:2]), self._last_pose)
        rival = align(self._last_seen, earlier)
        apart = np.linalg.norm(rival.pose[:, 2] - self._last_pose[:, 2]) / patches.scale_of(self._last_pose)
        return rival.match >= FOUND and bool(apart > min(self._key.levels[0].extent) / 2)

    def search(self, grey: Pixels, carried: Floats, align: Align) -> Fit | None:
        """The instance on one more frame, if it is found around `carried`, the pose that the scene has led to.

        `align` is the tracker's own. It is not stored, or the two would keep each other and a frame alive.
        """
        self._frames += 1
        if self._frames > EAGER_FRAMES and self._frames % LAZY_STEP:
            return None
        changes = [(1.0, 0.0), *(next(self._changes) for _ in range(_TRIES))]
        sides = min(1 + self._frames / 4, 4)
        places = [best_place(self._key, grey, patches.changed(carried, *change), sides) for change in changes]
        for score, pose in sorted(places, key=lambda place: -place[0])[:2]:
            fit = align(grey, pose) if score >= PROMISING else None
            if fit and fit.match >= FOUND and not self._is_rival(fit.pose, carried, align):
                return fit
        return None
