"""The default labeller. Text is flat, so aligning each frame to the keyframe gives its exact pose.

Alignment starts where the motion so far leads. Only if the keyframe does not match there does KCF look for the shift.
"""

from math import pi

import numpy as np

from textrbl_ds._util.arrays import Floats, Pixels
from textrbl_ds.tracking import DOUBTFUL, LEAST_CONFIDENCE, Sighting
from textrbl_ds.tracking.kernels import patches
from textrbl_ds.tracking.kernels.alignment import Fit, Template, prior_of
from textrbl_ds.tracking.kernels.correlation import CorrelationFilter
from textrbl_ds.tracking.trackers.recovery import PROMISING, Recovery, best_place
from textrbl_ds.tracking.trackers.slant import inscribed_quad
from textrbl_ds.video.frames import Frame

LOCKED = 0.85  # a match from which nothing else is tried
MAX_FALL = 0.03  # below the recent best match; after a larger one the box may have slipped by a letter
FORGETTING = 0.004  # by which that best falls a frame
TRUSTED = 0.7  # a match that holds without support
SUPPORTED = 0.3  # with this share of agreeing tiles, the rest may be hidden
WHOLE = 0.7  # the support from which the shape may change
RETURNED = 0.8  # the match that ends being lost where the scene carried it
RETURNED_SUPPORT = 0.45
LEEWAY = 0.05  # of the mean side: how far a partial match may move a box from the filter's peak
MARGIN = 0.05  # of the height, around the aligned patch
CONTEXT = 1.5  # of the mean side, around the correlation filter's window
CELLS = 224  # of that window
# The share of the filter that is renewed a frame: while the keyframe matches only in part, and while it is locked.
RATE, LOCKED_RATE = 0.06, 0.027
FOUND_RATE = 0.5  # and when the instance is found again
LEARNING_STEP = 12  # locked frames that are learnt as one, unless the filter is needed sooner
REGAIN_REACH = 2.0  # mean sides
REGAIN_STEP = 3  # frames, while lost
BESIDE = (1.0, 0.6)  # widths and heights; the next line, which may look alike, is further off
DASH_FRAMES, DASH_REACH = 15, 1.0  # so soon, and within so many mean sides, a find is the instance after a quick move
MOMENTUM, TURN_MOMENTUM = 0.8, 0.5  # the shares of the last frame's shift and turn that are expected again
MIN_PEAK = MIN_MATCH = 0.25  # of the filter and of the keyframe; below either, the instance is lost
MIN_GAIN = 1.02  # in the peak, for the filter alone to change scale or turn
BLANK = 1.0  # grey levels of contrast below which a keyframe shows nothing to align


def _own_frame(quad: Floats) -> tuple[Floats, Floats, tuple[float, float]]:
    """The pose along a quad's longer sides, its corners in that pose's coordinates, and its size there."""
    points = quad.reshape(4, 2)
    first, second = points[1] - points[0] + points[2] - points[3], points[2] - points[1] + points[3] - points[0]
    along = first if first @ first >= second @ second else second
    turn = patches.pose_at(0, 0, np.arctan2(along[1], along[0]))[:, :2]
    own = points @ turn
    low, high = own.min(0), own.max(0)
    centre, (width, height) = (low + high) / 2, np.maximum(high - low, 1.0).tolist()
    return np.column_stack([turn, turn @ centre]), own - centre, (width, height)


class Planar:
    """Follows shift, scale, turn and shear. Its confidence is the correlation with the keyframe."""

    def __init__(self, frame: Frame, box: Floats, quad: Floats | None = None, detect_failure: bool = True) -> None:
        self.pose, self._corners, size = _own_frame(inscribed_quad(frame.grey, box) if quad is None else quad)
        width, height = size
        margin, context = max(3.0, MARGIN * height), max(48.0, CONTEXT * (width * height) ** 0.5)
        self._extent = width + margin, height + margin
        self._key = Template(frame.grey, self.pose, self._extent)
        self._filter = CorrelationFilter(frame, self.pose, size, (width + context, height + context), CELLS)
        self._rigid, self._affine = prior_of(height, 0.04, 0.0005), prior_of(height, 0.04, 0.004)
        self._detect_failure = detect_failure and self._key.levels[0].contrast > BLANK
        self._last_seen = frame, self.pose
        self._recent_best = 0.0  # the match, while it is locked
        self._shape = self.pose[:, :2]  # when the keyframe last matched
        self._recovery: Recovery | None = None
        self._velocity = (0.0, 0.0, 0.0)  # turn, x and y
        self._lost_for = self._unlearnt = 0  # frames
        self._found_again = self._unconfirmed = self._needs_a_person = False

    def _fit(self, grey: Pixels, pose: Floats) -> Fit:
        coarse, fine = self._key.pair(pose)
        rough = coarse.align(grey, pose, self._rigid)
        # Stretch and shear that a part suggests would be carried far beyond it.
        exact = fine.align(grey, rough.pose, self._affine if rough.support > WHOLE else self._rigid)
        # Blur spoils the fine level first, and the pose is still right.
        return Fit(exact.pose, max(exact.match, (exact.match + rough.match) / 2), exact.support)

    def update(self, frame: Frame) -> Sighting:
        """See `Tracker`."""
        fit = self._search(frame) if self._lost_for > 1 else self._follow(frame)
        if fit is None:
            self._lost_for, self._velocity = self._lost_for + 1, (0.0, 0.0, 0.0)
            return Sighting(patches.placed(self._corners, self.pose), 0.0, failed=True)
        if not self._lost_for:
            self._velocity = _velocity(self.pose, fit.pose)
        self.pose, self._lost_for, self._recovery = fit.pose, 0, None
        self._last_seen = frame, self.pose
        if fit.support:
            self._shape = self.pose[:, :2]
        if fit.match < LOCKED:
            self._recent_best = 0.0
            self._filter.learn(frame, self.pose, RATE)
        else:
            self._recent_best = max(fit.match, self._recent_best - FORGETTING)
            self._unlearnt += 1
            if self._unlearnt == LEARNING_STEP:
                self._catch_up()
        confidence = max(fit.match, min(0.5 + fit.support / 2, 0.8) if fit.support >= SUPPORTED else 0)
        self._unconfirmed &= self._needs_a_person or fit.match < RETURNED
        confidence = min(confidence, DOUBTFUL if self._found_again else 1.0)
        return Sighting(patches.placed(self._corners, self.pose), confidence, False, self._unconfirmed)

    def _catch_up(self) -> None:
        """Teach the filter the last locked frame, in place of all that it has not seen."""
        if self._unlearnt:
            self._filter.learn(*self._last_seen, 1 - (1 - LOCKED_RATE) ** self._unlearnt)
            self._unlearnt = 0

    def _follow(self, frame: Frame) -> Fit | None:
        """Each step is dearer than the last, and is taken only if the keyframe does not match yet."""
        expected, unguided = patches.changed(self.pose, 1.0, *self._velocity), None
        if self._recent_best and not self._lost_for:
            unguided = self._fit(frame.grey, expected)
            if unguided.match >= max(LOCKED, self._recent_best - MAX_FALL):
                return unguided
        self._catch_up()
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

        if holds(fit := max(fit, unguided or self._fit(frame.grey, expected), key=merit)):
            return fit
        guess, peak = self._best_nearby(frame, guess)
        if holds(fit := max(fit, self._fit(frame.grey, guess), key=merit)):
            return fit
        if regained := self._regained(frame.grey, guess):
            return regained
        match = self._key.pair(guess)[0].align(frame.grey, guess, self._rigid, steps=0).match
        if self._detect_failure and (peak < MIN_PEAK or max(match, fit.match) < MIN_MATCH):
            return None
        return Fit(guess, min(max(match, LEAST_CONFIDENCE), DOUBTFUL), 0.0)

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
        self._recovery = self._recovery or Recovery(self._key, self._last_seen[0].grey, self._last_seen[1])
        if far := self._recovery.search(frame.grey, self.pose, self._fit):
            # It may be mere texture, which a later good match rules out; or the same word in another place.
            self._found_again = self._unconfirmed = True
            self._needs_a_person |= self._lost_for > DASH_FRAMES or self._distance(far.pose, self.pose) > DASH_REACH
            self._filter.learn(frame, far.pose, FOUND_RATE)
        return far

    def carry(self, motion: Floats) -> None:
        """See `Tracker`."""
        self.pose, self._shape = patches.then(self.pose, motion), motion[:, :2] @ self._shape


def _velocity(before: Floats, after: Floats) -> tuple[float, float, float]:
    """The turn and the shift in x and y that are expected on the frame after these two poses."""
    turn = (patches.angle_of(after) - patches.angle_of(before) + pi) % (2 * pi) - pi
    x, y = after.item(0, 2) - before.item(0, 2), after.item(1, 2) - before.item(1, 2)
    return TURN_MOMENTUM * turn, MOMENTUM * x, MOMENTUM * y


def _quality(fit: Fit) -> float:
    return fit.match + fit.support
