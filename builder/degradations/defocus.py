"""`defocus{R}px`: a lens out of focus."""

from functools import cache

import cv2
import numpy as np

from textrbl_ds._util.arrays import Float32s, as_pixels
from textrbl_ds.builder.degradations.base import Channels, Picture, Setting, StillDegradation

_SAMPLES = 16  # a side, of each pixel


@cache
def disc(radius: float) -> Float32s:
    """The share of a disc that falls on each pixel."""
    side = 2 * int(radius + 0.5) + 1
    along = (np.arange(side * _SAMPLES) + 0.5) / _SAMPLES - side / 2
    covered = (np.hypot(along, along[:, None]) <= radius).reshape(side, _SAMPLES, side, _SAMPLES).sum((1, 3))
    return np.asarray(covered / covered.sum(), np.float32)


class Defocus(StillDegradation):
    """The dose is the radius of the disc over which a point spreads."""

    unit, doses = "px", (0.5, 64)

    def description(self) -> str:
        return f"defocus by a disc of radius {self.dose:g} pixels"

    def degraded(self, picture: Picture, setting: Setting) -> Channels:
        channels = picture.channels()
        radii = (self.dose * channel.shape[1] / channels[0].shape[1] for channel in channels)
        return [as_pixels(cv2.filter2D(channel, -1, disc(radius))) for channel, radius in zip(channels, radii)]
