"""One instance from frame to frame: seen, lost and carried by the scene, found again, or gone from the view."""

from textrbl_ds import geometry
from textrbl_ds.arrays import Floats
from textrbl_ds.frames import Frame
from textrbl_ds.geometry import Size
from textrbl_ds.tracking import Sighting, Tracker
from textrbl_ds.tracking.scene import SceneMotion

# An instance has left when less of it is in view than this, relative to its keyframe.
MIN_IN_VIEW = 0.15


def _in_view(quad: Floats, size: Size) -> float:
    """The share of the quad's upright box inside the frame; 1 if it fills the frame."""
    coordinates, share = quad.tolist(), 1.0
    for axis in (0, 1):
        low, high = min(coordinates[axis::2]), max(coordinates[axis::2])
        share *= max(min(high, size[axis]) - max(low, 0), 0) / max(min(high - low, size[axis]), 1e-9)
    return share


class Follower:
    def __init__(self, tracker: Tracker, frame: Frame, box: Floats) -> None:
        self._tracker, self._quad = tracker, geometry.quads_of(box)
        self._least = MIN_IN_VIEW * _in_view(self._quad, frame.size)
        self._lost = False

    def step(self, frame: Frame, scene: SceneMotion | None = None) -> Sighting | None:
        """None once the instance has left the view. A lost instance has confidence 0, and no other has.

        Without `scene`, a lost instance stays where it was.
        """
        sighting = None if self._lost else self._tracker.update(frame)
        if sighting is None or (sighting.failed and scene):
            if scene:
                self._tracker.carry(scene.around(self._quad))
            sighting = self._tracker.update(frame)
        self._quad, self._lost = sighting.quad, sighting.failed
        if not _in_view(sighting.quad, frame.size) > self._least:
            return None
        return Sighting(sighting.quad, 0.0 if sighting.failed else max(sighting.confidence, 0.01), sighting.failed)
