"""The default labeller. Text is flat: KCF finds the shift, and alignment to the keyframe gives the exact pose."""

import cv2
import numpy as np

from textrbl_ds.arrays import Floats, Pixels
from textrbl_ds.frames import Frame
from textrbl_ds.tracking import DOUBT, Sighting, patches
from textrbl_ds.tracking.alignment import Fit, Template, prior_of
from textrbl_ds.tracking.correlation import CorrelationFilter
from textrbl_ds.tracking.slant import inscribed_quad

LOCKED = 0.85  # a match from which nothing else is tried
TRUSTED = 0.7
SUPPORTED = 0.3  # with this share of agreeing tiles, the rest may be hidden
FOUND = 0.8  # a match that ends being lost
MIN_PEAK = 0.25
MIN_MATCH = 0.25
BLANK = 1.0  # grey levels of contrast below which a keyframe shows nothing to align


def _own_frame(quad: Floats) -> tuple[Floats, Floats, tuple[float, float]]:
    """The pose along a quad's longer sides, its corners in that pose's coordinates, and its size there."""
    points = quad.reshape(4, 2)
    first, second = points[1] - points[0] + points[2] - points[3], points[2] - points[1] + points[3] - points[0]
    along = max(first, second, key=np.linalg.norm)
    turn = patches.pose_at(0, 0, np.arctan2(along[1], along[0]))[:, :2]
    own = points @ turn
    centre, (width, height) = (own.min(0) + own.max(0)) / 2, np.maximum(np.ptp(own, axis=0), 1).tolist()
    return np.column_stack([turn, turn @ centre]), own - centre, (width, height)


class Planar:
    def __init__(self, frame: Frame, box: Floats, quad: Floats | None = None, detect_failure: bool = True) -> None:
        self.pose, self._corners, size = _own_frame(inscribed_quad(frame.grey, box) if quad is None else quad)
        width, height = size
        margin, context = max(5.0, 0.25 * height), max(48.0, 1.5 * (width * height) ** 0.5)
        self._extent = width + margin, height + margin
        self._key = Template(frame.grey, self.pose, self._extent)
        self._filter = CorrelationFilter(frame, self.pose, size, (width + context, height + context), cells=224)
        self._rigid, self._affine = prior_of(height, 0.04, 0.0005), prior_of(height, 0.04, 0.007)
        self._detect_failure = detect_failure and self._key.levels[0].contrast > BLANK
        self._previous = frame.grey
        self._velocity = np.zeros((2, 3))
        self._lost_for = self._age = 0

    def _fit(self, grey: Pixels, pose: Floats) -> Fit:
        coarse, fine = self._key.pair(pose)
        rough = coarse.align(grey, pose, self._rigid)
        sure = rough.match > TRUSTED or rough.support > 0.5
        exact = fine.align(grey, rough.pose, self._affine if sure else self._rigid)
        # Blur spoils the fine level first, and the pose is still right.
        return exact._replace(match=max(exact.match, (exact.match + rough.match) / 2))

    def update(self, frame: Frame) -> Sighting:
        fit = self._search(frame) if self._lost_for > 1 else self._follow(frame)
        self._previous = frame.grey
        if fit is None:
            self._lost_for += 1
            self._velocity[:] = 0
            return Sighting(patches.placed(self._corners, self.pose), 0.0, failed=True)
        self._velocity[:, 2] = 0 if self._lost_for else 0.8 * (fit.pose[:, 2] - self.pose[:, 2])
        self.pose, self._lost_for, self._age = fit.pose, 0, self._age + 1
        if fit.match < LOCKED or self._age % 6 == 0:
            self._filter.learn(frame, self.pose, 0.03 if fit.match < LOCKED else 0.15)
        confidence = max(fit.match, min(0.5 + fit.support / 2, 0.8) if fit.support >= SUPPORTED else 0)
        return Sighting(patches.placed(self._corners, self.pose), confidence)

    def _follow(self, frame: Frame) -> Fit | None:
        expected = self.pose + self._velocity
        guess, peak = self._filter.locate(frame, expected)
        fit = self._fit(frame.grey, guess)
        if fit.match >= LOCKED:
            return fit
        fit = max(fit, self._fit(frame.grey, expected), key=_quality)
        if _holds(fit):
            return fit
        guess, peak = self._best_nearby(frame, guess)
        fit = max(fit, self._fit(frame.grey, guess), key=_quality)
        if _holds(fit):
            return fit
        match = self._key.pair(guess)[0].align(frame.grey, guess, self._rigid, steps=0).match
        if self._detect_failure and (peak < MIN_PEAK or max(match, fit.match) < MIN_MATCH):
            return None
        return Fit(guess, min(max(match, 0.01), DOUBT - 0.01), 0.0)

    def _best_nearby(self, frame: Frame, pose: Floats) -> tuple[Floats, float]:
        """The correlation filter alone, tried at other scales and turns."""
        changes = [(1.0, 0.0), (1.04, 0.0), (1 / 1.04, 0.0), (1.0, 0.07), (1.0, -0.07)]
        tries = [patches.then(patches.zoomed(patches.pose_at(0, 0, turn), scale), pose) for scale, turn in changes]
        responses = [self._filter.locate(frame, tried) for tried in tries]
        best = max(responses, key=lambda response: response.peak)
        return best if best.peak > 1.01 * responses[0].peak else responses[0]

    def _search(self, frame: Frame) -> Fit | None:
        """While lost: look where the scene has carried it, and further out as time passes."""
        near = self._fit(frame.grey, self._filter.locate(frame, self.pose).pose)
        near = max(near, self._fit(frame.grey, self.pose), key=_quality)
        if near.match >= FOUND or near.support >= 0.45:
            return near
        level = self._key.pair(self.pose)[0]
        reach = min(2 + self._lost_for / 2, 12) * (self._extent[0] * self._extent[1]) ** 0.5
        size = level.patch.shape[1] + 2 * int(reach / level.unit / 2), level.patch.shape[0] + 2 * int(reach / level.unit / 2)
        around = patches.sample(frame.grey, self.pose, (size[0] * level.unit, size[1] * level.unit), size)
        scores = cv2.matchTemplate(around.astype(np.float32), level.patch, cv2.TM_CCOEFF_NORMED)
        x, y = (np.array(cv2.minMaxLoc(scores)[3]) - (np.array(scores.shape[::-1]) - 1) / 2) * level.unit
        far = self._fit(frame.grey, patches.shifted(self.pose, x, y))
        if far.match >= FOUND and self._filter.locate(frame, far.pose).peak > 0.35:
            return far
        return None

    def carry(self, motion: Floats) -> None:
        self.pose = patches.then(self.pose, motion)


def _quality(fit: Fit) -> float:
    return fit.match + fit.support


def _holds(fit: Fit) -> bool:
    return fit.match >= TRUSTED or fit.support >= SUPPORTED
