"""How the scene moves between two frames. It carries the boxes of lost instances."""

from functools import cached_property

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Floats
from textrbl_ds.video import shots
from textrbl_ds.video.frames import Frame

SIDE = 640  # the flow is measured on frames halved to at most this
MIN_POINTS = 8


class SceneMotion:
    """Costs nothing until it is asked, and is shared by every instance that asks."""

    def __init__(self, before: Frame, after: Frame) -> None:
        self._before, self._after = before, after

    @cached_property
    def is_cut(self) -> bool:
        return shots.is_cut(self._before, self._after)

    @cached_property
    def _flow(self) -> tuple[Floats, Floats, int]:
        """Corners of the first frame that optical flow can follow there and back, where they go, and the reduction."""
        before: Array = self._before.grey
        after: Array = self._after.grey
        factor = 1
        while max(before.shape) > SIDE and min(before.shape) > 32:
            before, after, factor = cv2.pyrDown(before), cv2.pyrDown(after), factor * 2
        corners = cv2.goodFeaturesToTrack(before, 120, 0.01, max(before.shape) / 40)
        if corners is None:
            return np.empty((0, 2)), np.empty((0, 2)), factor
        moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15))
        back, _, _ = cv2.calcOpticalFlowPyrLK(after, before, moved, moved.copy(), winSize=(15, 15))
        good = (found.ravel() == 1) & (abs(back - corners).reshape(-1, 2).max(1) < 0.7)
        good &= good.mean() > 0.2  # so few survive only a cut
        start, end = (points.reshape(-1, 2)[good].astype(np.float64) * factor + 0.5 for points in (corners, moved))
        return start, end, factor

    def around(self, quad: Floats) -> Floats:
        """The similarity that most points near `quad` follow; no motion where there are too few."""
        start, end, factor = self._flow
        if len(start) >= MIN_POINTS:
            distance = np.linalg.norm(start - quad.reshape(4, 2).mean(0), axis=1)
            near = np.argsort(distance)[: max(40, 2 * len(start) // 3)]
            motion, agree = cv2.estimateAffinePartial2D(start[near], end[near], ransacReprojThreshold=0.7 * factor)
            if motion is not None and agree.sum() >= max(MIN_POINTS // 2, len(near) / 4):
                return np.asarray(motion, dtype=np.float64)
        return np.eye(2, 3)
