"""The default labeller. Text is flat: KCF finds the shift, and alignment to the keyframe gives the exact pose."""

from math import pi

import numpy as np

from textrbl_ds._util.arrays import Floats, Pixels
from textrbl_ds.tracking import DOUBT, Sighting
from textrbl_ds.tracking.kernels import patches
from textrbl_ds.tracking.kernels.alignment import Fit, Template, prior_of
from textrbl_ds.tracking.kernels.correlation import CorrelationFilter
from textrbl_ds.tracking.trackers.recovery import PROMISING, Recovery, best_place
from textrbl_ds.tracking.trackers.slant import inscribed_quad
from textrbl_ds.video.frames import Frame

LOCKED = 0.85  # a match from which nothing else is tried
TRUSTED = 0.7
SUPPORTED = 0.3  # with this share of agreeing tiles, the rest may be hidden
WHOLE = 0.7  # the support from which the shape may change
RETURNED = 0.8  # the match that ends being lost where the scene carried it
RETURNED_SUPPORT = 0.45
LEEWAY = 0.05  # of the mean side: how far a partial match may move a box from the filter's peak
MARGIN = 0.05  # of the height, around the aligned patch
CONTEXT = 1.5  # of the mean side, around the correlation filter's window
RATE = 0.06  # at which the filter learns while the keyframe matches only in part
REGAIN_REACH = 2.0  # mean sides
REGAIN_STEP = 3  # frames, while lost
BESIDE = (1.0, 0.6)  # widths and heights; the next line, which may look alike, is further off
DASH_FRAMES, DASH_REACH = 15, 1.0  # so soon, and within so many mean sides, a find is the instance after a quick move
MOMENTUM = 0.8
MIN_PEAK = 0.25
MIN_MATCH = 0.25
MIN_GAIN = 1.02  # in the peak, for the filter alone to change scale or turn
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
        margin, context = max(3.0, MARGIN * height), max(48.0, CONTEXT * (width * height) ** 0.5)
        self._extent = width + margin, height + margin
        self._key = Template(frame.grey, self.pose, self._extent)
        self._filter = CorrelationFilter(frame, self.pose, size, (width + context, height + context), cells=224)
        self._rigid, self._affine = prior_of(height, 0.04, 0.0005), prior_of(height, 0.04, 0.004)
        self._detect_failure = detect_failure and self._key.levels[0].contrast > BLANK
        self._last_seen = frame.grey, self.pose
        self._shape = self.pose[:, :2]  # when the keyframe last matched
        self._recovery: Recovery | None = None
        self._velocity = (0.0, 0.0, 0.0)  # x, y and turn
        self._lost_for = self._age = 0
        self._found_again = self._unconfirmed = self._needs_a_person = False

    def _fit(self, grey: Pixels, pose: Floats) -> Fit:
        coarse, fine = self._key.pair(pose)
        rough = coarse.align(grey, pose, self._rigid)
        # Stretch and shear that a part suggests would be carried far beyond it.
        exact = fine.align(grey, rough.pose, self._affine if rough.support > WHOLE else self._rigid)
        # Blur spoils the fine level first, and the pose is still right.
        return exact._replace(match=max(exact.match, (exact.match + rough.match) / 2))

    def update(self, frame: Frame) -> Sighting:
        fit = self._search(frame) if self._lost_for > 1 else self._follow(frame)
        if fit is None:
            self._lost_for, self._velocity = self._lost_for + 1, (0.0, 0.0, 0.0)
            return Sighting(patches.placed(self._corners, self.pose), 0.0, failed=True)
        if not self._lost_for:
            dx, dy = (MOMENTUM * (fit.pose[:, 2] - self.pose[:, 2])).tolist()
            turn = (patches.angle_of(fit.pose) - patches.angle_of(self.pose) + pi) % (2 * pi) - pi
            self._velocity = dx, dy, turn / 2
        self.pose, self._lost_for, self._age, self._recovery = fit.pose, 0, self._age + 1, None
        self._last_seen = frame.grey, self.pose
        if fit.support:
            self._shape = self.pose[:, :2]
        if fit.match < LOCKED or self._age % 6 == 0:
            self._filter.learn(frame, self.pose, RATE if fit.match < LOCKED else 0.15)
        confidence = max(fit.match, min(0.5 + fit.support / 2, 0.8) if fit.support >= SUPPORTED else 0)
        self._unconfirmed &= self._needs_a_person or fit.match < RETURNED
        confidence = min(confidence, DOUBT - 0.01 if self._found_again else 1.0)
        return Sighting(patches.placed(self._corners, self.pose), confidence, unconfirmed=self._unconfirmed)

    def _follow(self, frame: Frame) -> Fit | None:
        """Each step is dearer than the last, and is taken only if the keyframe does not match yet."""
        expected = patches.changed(self.pose, 1.0, self._velocity[2])
        expected[:, 2] += self._velocity[:2]
        guess, peak = self._filter.locate(frame, expected)
        fit = self._fit(frame.grey, guess)
        if fit.match >= LOCKED:
            return fit

        def merit(fit: Fit) -> float:
            return _quality(fit) - self._distance(fit.pose, expected)

        def holds(fit: Fit) -> bool:
            # A partial match that pulls away from the filter, and from the motion so far, has caught on something else.
            pulled = self._distance(fit.pose, guess) > LEEWAY
            further = self._distance(fit.pose, expected) > self._distance(guess, expected)
            if pulled and further and peak > MIN_PEAK and fit.match < LOCKED:
                return False
            return fit.match >= TRUSTED or fit.support >= SUPPORTED

        if holds(fit := max(fit, self._fit(frame.grey, expected), key=merit)):
            return fit
        guess, peak = self._best_nearby(frame, guess)
        if holds(fit := max(fit, self._fit(frame.grey, guess), key=merit)):
            return fit
        if regained := self._regained(frame.grey, guess):
            return regained
        match = self._key.pair(guess)[0].align(frame.grey, guess, self._rigid, steps=0).match
        if self._detect_failure and (peak < MIN_PEAK or max(match, fit.match) < MIN_MATCH):
            return None
        return Fit(guess, min(max(match, 0.01), DOUBT - 0.01), 0.0)

    def _regained(self, grey: Pixels, pose: Floats) -> Fit | None:
        """A slow occluder draws the filter after it; the text is then just beside the box, in its last known shape."""
        score, place = best_place(self._key, grey, np.column_stack([self._shape, pose[:, 2]]), REGAIN_REACH)
        if score < PROMISING or (fit := self._fit(grey, place)).match < RETURNED:
            return None
        offset = np.linalg.solve(fit.pose[:, :2], pose[:, 2] - fit.pose[:, 2])
        return fit if (abs(offset) < np.multiply(self._extent, BESIDE)).all() else None

    def _distance(self, a: Floats, b: Floats) -> float:
        """In mean sides of the instance."""
        side = patches.scale_of(b) * (self._extent[0] * self._extent[1]) ** 0.5
        return float(np.linalg.norm(a[:, 2] - b[:, 2]) / side)

    def _best_nearby(self, frame: Frame, pose: Floats) -> tuple[Floats, float]:
        """The correlation filter alone, tried at other scales and turns."""
        changes = [(1.0, 0.0), (1.04, 0.0), (1 / 1.04, 0.0), (1.0, 0.1), (1.0, -0.1)]
        responses = [self._filter.locate(frame, patches.changed(pose, scale, turn)) for scale, turn in changes]
        best = max(responses, key=lambda response: response.peak)
        return best if best.peak > MIN_GAIN * responses[0].peak else responses[0]

    def _search(self, frame: Frame) -> Fit | None:
        """While lost: look where the scene has carried it, then elsewhere."""
        near = self._fit(frame.grey, self._filter.locate(frame, self.pose).pose)
        near = max(near, self._fit(frame.grey, self.pose), key=_quality)
        if near.match >= RETURNED or near.support >= RETURNED_SUPPORT:
            return near
        if self._lost_for % REGAIN_STEP == 0 and (regained := self._regained(frame.grey, self.pose)):
            return regained
        self._recovery = self._recovery or Recovery(self._key, *self._last_seen)
        if far := self._recovery.search(frame.grey, self.pose, self._fit):
            # It may be mere texture, which a later good match rules out; or the same word in another place.
            self._found_again = self._unconfirmed = True
            self._needs_a_person |= self._lost_for > DASH_FRAMES or self._distance(far.pose, self.pose) > DASH_REACH
            self._filter.learn(frame, far.pose, 0.5)
        return far

    def carry(self, motion: Floats) -> None:
        self.pose, self._shape = patches.then(self.pose, motion), motion[:, :2] @ self._shape


def _quality(fit: Fit) -> float:
    return fit.match + fit.support
