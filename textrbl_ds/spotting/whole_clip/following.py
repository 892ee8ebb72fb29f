"""Following a track from one of its frames, forwards or backwards, for as long as it is seen."""

from functools import cache, cached_property

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.spotting.crops import sides
from textrbl_ds.spotting.whole_clip.appearance import BlurredViews
from textrbl_ds.spotting.whole_clip.tracks import TextTrack
from textrbl_ds.tracking import Sighting
from textrbl_ds.tracking.follower import Follower
from textrbl_ds.tracking.kernels.patches import placed
from textrbl_ds.tracking.scene import SceneMotion
from textrbl_ds.tracking.trackers.planar import LOCKED, TRUSTED, Planar
from textrbl_ds.video.frames import Frame

# The likeness, under a blur, from which a weak match still is the text; and from which a fair one is, partly hidden.
ALIKE, PARTLY_ALIKE = 0.65, 0.4
OVERLAID = 0.6  # the match of its strokes from which text is where it began, whatever is behind it
ASTRAY = 0.5  # IoU with that place below which the tracker is given up
FAST = 0.15  # heights of the text a frame
MIN_HEIGHT = 5  # pixels, to which text may shrink
MAX_UNSEEN = 15  # frames; text that comes back later is detected again, and merged by its transcript
JOLT = 0.05  # a fall of the match from one frame to the next that, in text that stands still, means new text
STANDING = 0.5  # pixels a frame


def is_whole(quad: Floats, size: geometry.Size) -> bool:
    """Whether nearly all of it is in the frame."""
    box = geometry.bounds(quad)
    return bool(geometry.area(geometry.clip(box, size)) > 0.9 * geometry.area(box))


@cache
def load_kernels() -> None:
    """Track something once. That takes half a second, which is better spent while the first frames decode."""
    frame = Frame(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8))
    box = np.array([16.0, 24, 32, 16])
    Planar(frame, box, geometry.quads_of(box)).update(frame)


class Following:
    """It writes each frame on which the text is seen into the track's `places`."""

    def __init__(self, track: TextTrack, frame: Frame) -> None:
        self.track, self.quad, self.match = track, track.places[frame.index][0], 1.0
        self._home, box = self.quad, geometry.bounds(self.quad)
        self._tracker = Planar(frame, box, self.quad)
        self._follower: Follower | None = Follower(self._tracker, frame, box)
        self._speed = 0.0  # pixels a frame, when it was last seen
        self._least_height = min(MIN_HEIGHT, 0.7 * min(sides(self.quad)))
        self.unseen = 0  # frames in a row
        self.jolt: int | None = None  # the frame on which standing text suddenly looked different

    def step(self, frame: Frame, scene: SceneMotion) -> bool:
        """Whether it is worth following further."""
        place = self._place(frame, scene) if frame.index >= self.track.earliest else None
        if place:
            quad, match = self.track.places[frame.index] = place.quad, place.confidence
            self._speed = self._speed_to(quad)
            if self.jolt is None and self.match - match > JOLT and self._speed < STANDING:
                self.jolt = frame.index
            self.quad, self.match = quad, match
            if self.track.fusion and match >= LOCKED and is_whole(quad, frame.size):
                self.track.fusion.add(frame, quad)
        self.unseen = 0 if place else self.unseen + 1
        return self.unseen <= (MAX_UNSEEN if self._follower else 0)

    def _place(self, frame: Frame, scene: SceneMotion) -> Sighting | None:
        """Where it is, if it is seen."""
        sighting = self._follower.step(frame, scene) if self._follower else None
        if sighting is None:
            self._follower = None
        elif min(sides(sighting.quad)) < self._least_height:
            sighting = None
        elif sighting.confidence >= LOCKED:
            return sighting
        if at_home := self._at_home(frame, sighting):
            return at_home
        if sighting is None:
            return None
        return self._carried(scene, sighting) or (sighting if self._is_alike(frame, sighting) else None)

    def _speed_to(self, quad: Floats) -> float:
        return float(abs(quad - self.quad).max()) / (self.unseen + 1)

    def _carried(self, scene: SceneMotion, tracked: Sighting) -> Sighting | None:
        """While the camera is so fast that it smears the text away, the scene tells better where it is."""
        fast = FAST * min(sides(self.quad))
        if self.unseen or tracked.confidence >= TRUSTED or self._speed < fast / 2:
            return None
        quad = placed(self.quad.reshape(4, 2), scene.around(self.quad))
        if self._speed_to(quad) < fast:
            return None
        self._tracker.carry(np.column_stack([np.eye(2), (quad - tracked.quad).reshape(4, 2).mean(0)]))
        return Sighting(quad, tracked.confidence)

    def _at_home(self, frame: Frame, tracked: Sighting | None) -> Sighting | None:
        """An overlay stays where it began, though what moves behind it draws the tracker away, and so does a cut."""
        appearance = self.track.anchor.appearance
        match = appearance.strokes_match(frame.grey, self._home)
        if match < OVERLAID or (tracked and appearance.strokes_match(frame.grey, tracked.quad) > match + 0.1):
            return None
        if tracked and geometry.iou(geometry.bounds(tracked.quad), geometry.bounds(self._home)) < ASTRAY:
            self._follower = None
        return Sighting(self._home, match)

    @cached_property
    def _blurred(self) -> BlurredViews:
        return BlurredViews(self.track.anchor.appearance)

    def _is_alike(self, frame: Frame, sighting: Sighting) -> bool:
        likeness = self._blurred.likeness(frame.grey, sighting.quad, self._speed_to(sighting.quad))
        return likeness >= (PARTLY_ALIKE if sighting.confidence >= TRUSTED else ALIKE)
