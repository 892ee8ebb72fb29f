"""Trackers, and the rules that turn keyframes into a box on every frame."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple, Protocol

from textrbl_ds._util.arrays import Floats
from textrbl_ds.errors import one_of
from textrbl_ds.video.frames import Frame

TRACKERS = {
    "planar": "textrbl_ds.tracking.trackers.planar:Planar",
    "kcf": "textrbl_ds.tracking.trackers.kcf:KCF",
    "samf": "textrbl_ds.tracking.trackers.samf:SAMF",
}
# A tracked box with a lower confidence is listed for review.
DOUBT = 0.6
DOUBTFUL = DOUBT - 0.01  # the highest confidence that a box is given if it must be listed
LEAST_CONFIDENCE = 0.01  # of a box that is seen, since 0 means lost


class Sighting(NamedTuple):
    """A tracker's answer for one frame."""

    quad: Floats  # x and y of its four corners
    confidence: float  # 0 to 1
    failed: bool = False
    unconfirmed: bool = False  # it was lost, and found again where another copy of the text might stand


class Tracker(Protocol):
    """Follows one instance through the frames that it is given, in either direction."""

    def update(self, frame: Frame) -> Sighting:
        """Find the instance. After a failure the tracker is where it was, and has learnt nothing."""

    def carry(self, motion: Floats) -> None:
        """Move by a 2 x 3 transform of the frame without looking."""


# Called with the first frame, the box, its quad if one was drawn, and whether failures are to be detected.
TrackerFactory = Callable[[Frame, Floats, Floats | None, bool], Tracker]


def tracker_named(name: str) -> TrackerFactory:
    """The class that `TRACKERS` lists under `name`."""
    factory: TrackerFactory = resolve_name(TRACKERS[one_of("tracker", name, TRACKERS)])
    return factory
