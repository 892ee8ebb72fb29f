"""SAMF (Li and Zhu): KCF on HOG, grey and colour, tried at seven scales. Colour is Lab chroma, not colour names."""

import cv2
import numpy as np

from textrbl_ds._util.arrays import Float32s, Floats
from textrbl_ds.tracking.kernels import hog, patches
from textrbl_ds.tracking.kernels.correlation import CorrelationFilter, Response
from textrbl_ds.tracking.trackers.kcf import KCF
from textrbl_ds.video.frames import Frame

SCALES = (1.0, 0.985, 0.99, 0.995, 1.005, 1.01, 1.015)


class ColourFilter(CorrelationFilter):
    """HOG, brightness, and each cell's a and b of Lab."""

    channels = hog.CHANNELS + 3
    grey_weight = 0.3

    def features(self, frame: Frame, pose: Floats) -> Float32s:
        features = super().features(frame, pose)
        colours = patches.sample(frame.rgb, pose, self.extent, (self.grid[0] * 2, self.grid[1] * 2))
        lab = cv2.cvtColor(cv2.resize(colours, self.grid, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
        centred = (lab.transpose(1, 0, 2)[..., 1:] - np.float32(128)) / np.float32(255)
        features[:, :, hog.CHANNELS + 1 :] = centred * self.window[:, :, None]
        return features


class SAMF(KCF):
    """Follows the position and the size of an upright box."""

    rate = 0.01
    cells = 416
    filter_type = ColourFilter

    def search(self, frame: Frame) -> Response:
        # Peaks half a percent of scale apart compare fairly only once the window is centred.
        centred = super().search(frame).pose
        responses = (self.filter.locate(frame, patches.changed(centred, scale)) for scale in SCALES)
        return max(responses, key=lambda response: response.peak)
