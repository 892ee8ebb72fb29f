"""How the scene moves between two frames. It carries the boxes of lost instances."""

from functools import cached_property

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Floats
from textrbl_ds.video import shots
from textrbl_ds.video.frames import Frame

SIDE = 640  # the flow is measured on frames halved to at most this
CORNERS = 120  # that are followed, at most
MIN_POINTS = 8
MAX_ERROR = 0.7  # pixels of the halved frames: on a corner's way there and back, and from the fitted motion
MIN_SURVIVING = 0.2  # the share of the corners; fewer survive only a cut


class SceneMotion:
    """The motion from `before` to `after`. It is measured when first asked for, once for all instances."""

    def __init__(self, before: Frame, after: Frame) -> None:
        self._before, self._after = before, after

    @cached_property
    def is_cut(self) -> bool:
        """Whether the two frames belong to different shots."""
        return shots.is_cut(self._before, self._after)

    @cached_property
    def _flow(self) -> tuple[Floats, Floats, int]:
        """Corners of the first frame that optical flow can follow there and back, where they go, and the reduction."""
        before: Array = self._before.grey
        after: Array = self._after.grey
        factor = 1
        while max(before.shape) > SIDE and min(before.shape) > 32:
            before, after, factor = cv2.pyrDown(before), cv2.pyrDown(after), factor * 2
        corners = cv2.goodFeaturesToTrack(before, CORNERS, 0.01, max(before.shape) / 40)
        if corners is None:
            return np.empty((0, 2)), np.empty((0, 2)), factor
        moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15))
        back, _, _ = cv2.calcOpticalFlowPyrLK(after, before, moved, moved.copy(), winSize=(15, 15))
        good = (found.ravel() == 1) & (abs(back - corners).reshape(-1, 2).max(1) < MAX_ERROR)
        good &= good.mean() > MIN_SURVIVING
        start, end = (points.reshape(-1, 2)[good].astype(np.float64) * factor + 0.5 for points in (corners, moved))
        return start, end, factor

    def around(self, quad: Floats) -> Floats:
        """The similarity that most points near `quad` follow; no motion where there are too few."""
        start, end, factor = self._flow
        if len(start) >= MIN_POINTS:
            distance = np.linalg.norm(start - quad.reshape(4, 2).mean(0), axis=1)
            near = np.argsort(distance)[: max(40, 2 * len(start) // 3)]
            motion, agree = cv2.estimateAffinePartial2D(
                start[near], end[near], ransacReprojThreshold=MAX_ERROR * factor
            )
            if motion is not None and agree.sum() >= max(MIN_POINTS // 2, len(near) / 4):
                return np.asarray(motion, dtype=np.float64)
        return np.eye(2, 3)
