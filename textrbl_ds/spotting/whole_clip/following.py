"""Following a track from one of its frames, forwards or backwards, for as long as it is seen."""

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.spotting.whole_clip.tracks import TextTrack
from textrbl_ds.tracking.follower import Follower
from textrbl_ds.tracking.scene import SceneMotion
from textrbl_ds.tracking.trackers.planar import LOCKED, TRUSTED, Planar
from textrbl_ds.video.frames import Frame

ALIKE = 0.7  # the likeness, under any blur, from which a weak match still is the text
MAX_UNSEEN = 15  # frames; text that comes back later is detected again, and merged by its transcript
JOLT = 0.05  # a fall of the match from one frame to the next that, in text that stands still, means new text
STANDING = 0.5  # pixels a frame


def is_whole(quad: Floats, size: geometry.Size) -> bool:
    """Whether nearly all of it is in the frame."""
    box = geometry.bounds(quad)
    return bool(geometry.area(geometry.clip(box, size)) > 0.9 * geometry.area(box))


class Following:
    """It writes each frame on which the text is seen into the track's `places`."""

    def __init__(self, track: TextTrack, frame: Frame) -> None:
        self.track, self.quad, self.match = track, track.places[frame.index][0], 1.0
        box = geometry.bounds(self.quad)
        self._follower = Follower(Planar(frame, box, self.quad), frame, box)
        self.unseen = 0  # frames in a row
        self.jolt: int | None = None  # the frame on which standing text suddenly looked different

    def step(self, frame: Frame, scene: SceneMotion) -> bool:
        """Whether it is worth following further."""
        sighting = self._follower.step(frame, scene) if frame.index >= self.track.earliest else None
        if sighting is not None:
            quad, match = sighting.quad, sighting.confidence
            if self.jolt is None and self.match - match > JOLT and self._stands_still(quad):
                self.jolt = frame.index
            self.quad, self.match = quad, match
            seen = match >= TRUSTED or self.track.anchor.appearance.likeness(frame.grey, quad) >= ALIKE
            self.unseen = 0 if seen else self.unseen + 1
            if seen:
                self.track.places[frame.index] = quad, match
            if self.track.fusion and match >= LOCKED and is_whole(quad, frame.size):
                self.track.fusion.add(frame, quad)
        if ended := sighting is None or self.unseen > MAX_UNSEEN:
            self.track.anchor.appearance.forget_blurs()
        return not ended

    def _stands_still(self, quad: Floats) -> bool:
        return bool(abs(quad - self.quad).max() < STANDING)
