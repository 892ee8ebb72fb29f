"""One instance from frame to frame: seen, lost and carried by the scene, found again, or gone from the view."""

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats
from textrbl_ds.geometry import Size
from textrbl_ds.tracking import LEAST_CONFIDENCE, Sighting, Tracker
from textrbl_ds.tracking.scene import SceneMotion
from textrbl_ds.video.frames import Frame

# An instance has left when less of it is in view than this, relative to its keyframe.
MIN_IN_VIEW = 0.15
# The confidence with which an instance outlasts a cut, as a caption does: near its place, and standing still.
SURE, FAIRLY_SURE = 0.85, 0.7
NEAR = 0.5  # of its width and of its height
STILL = 0.9  # IoU


def _in_view(quad: Floats, size: Size) -> float:
    """The share of the quad's upright box inside the frame; 1 if it fills the frame."""
    coordinates, share = quad.tolist(), 1.0
    for axis in (0, 1):
        low, _, _, high = sorted(coordinates[axis::2])
        if low < 0 or high > size[axis]:
            share *= max(min(high, size[axis]) - max(low, 0), 0) / min(max(high - low, 1e-9), size[axis])
    return share


def _is_near(quad: Floats, before: Floats) -> bool:
    """Whether its centre has moved less than `NEAR`. This is asked of every box, so it does without NumPy."""
    now, then = quad.tolist(), before.tolist()
    for axis in (0, 1):
        earlier = sorted(then[axis::2])
        if abs(sum(now[axis::2]) - sum(earlier)) / 4 > NEAR * (earlier[-1] - earlier[0]):
            return False
    return True


class Follower:
    """Steps a tracker that began on `frame` at `box`, and decides when its instance has ended."""

    def __init__(self, tracker: Tracker, frame: Frame, box: Floats) -> None:
        self._tracker, self._quad = tracker, geometry.quads_of(box)
        self._least = MIN_IN_VIEW * _in_view(self._quad, frame.size)
        self._lost = self.ended_by_cut = False

    def _outlasts_a_cut(self, sighting: Sighting | None) -> bool:
        if sighting is None or sighting.failed or sighting.confidence < FAIRLY_SURE:
            return False
        if sighting.confidence >= SURE and _is_near(sighting.quad, self._quad):
            return True
        return float(geometry.iou(geometry.bounds(sighting.quad), geometry.bounds(self._quad))) > STILL

    def step(self, frame: Frame, scene: SceneMotion | None = None) -> Sighting | None:
        """None once the instance has left the view, or its shot has ended.

        A lost instance has confidence 0, and no other has. Without `scene`, a lost instance stays where it was.
        """
        sighting = None if self._lost else self._tracker.update(frame)
        if scene and not self._outlasts_a_cut(sighting) and scene.is_cut:
            self.ended_by_cut = True
            return None
        if sighting is None or (sighting.failed and scene):
            if scene:
                self._tracker.carry(scene.around(self._quad))
            sighting = self._tracker.update(frame)
        self._quad, self._lost = sighting.quad, sighting.failed
        if not _in_view(sighting.quad, frame.size) > self._least:
            return None
        confidence = 0.0 if sighting.failed else max(sighting.confidence, LEAST_CONFIDENCE)
        return sighting if confidence == sighting.confidence else sighting._replace(confidence=confidence)
