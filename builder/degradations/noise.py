"""`noise{S}`: sensor noise with a deviation of S levels at mid-grey."""

import cv2
import numpy as np

from textrbl_ds._util.arrays import as_pixels
from textrbl_ds.builder.degradations.base import Channels, Picture, Setting, StillDegradation

READ_NOISE = 0.25  # its share of the variance at mid-grey; the rest is shot noise, which grows with brightness


class Noise(StillDegradation):
    """It is in brightness alone, which a JPEG keeps; colour noise would be mostly lost in storing."""

    doses = (0.5, 100)

    def description(self) -> str:
        return f"sensor noise of {self.dose:g} levels at mid-grey"

    def degraded(self, picture: Picture, setting: Setting) -> Channels:
        channels = picture.channels()
        brightness = channels[0] if setting.ycbcr else cv2.cvtColor(cv2.merge(channels), cv2.COLOR_RGB2GRAY)
        deviations = self.dose * np.sqrt(READ_NOISE + (1 - READ_NOISE) * np.arange(256) / 128)
        noise = np.random.default_rng([setting.seed, 2, picture.index]).standard_normal(brightness.shape, np.float32)
        noise *= cv2.LUT(brightness, deviations.astype(np.float32))
        noisy = 1 if setting.ycbcr else 3
        return [as_pixels(cv2.add(channel, noise, dtype=cv2.CV_8U)) for channel in channels[:noisy]] + channels[noisy:]
