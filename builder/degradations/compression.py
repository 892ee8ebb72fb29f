"""`crf{Q}`: a round trip through H.264."""

from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import groupby
from operator import attrgetter

import av
import cv2
import numpy as np

from textrbl_ds._util.arrays import as_pixels
from textrbl_ds.builder.degradations.base import Channels, Degradation, Picture, Setting
from textrbl_ds.builder.degradations.kernels.planes import from_video_planes, to_video_planes
from textrbl_ds.video.frames import pixels_of


def _video_frame(picture: Picture, setting: Setting) -> av.VideoFrame:
    """4:2:0 in video range, with an odd side made even."""
    luma, *chroma = to_video_planes(picture.channels(), setting.ycbcr)
    luma = as_pixels(cv2.copyMakeBorder(luma, 0, len(luma) % 2, 0, luma.shape[1] % 2, cv2.BORDER_REPLICATE))
    half = luma.shape[1] // 2, len(luma) // 2
    planes = [luma, *(cv2.resize(plane, half, interpolation=cv2.INTER_AREA) for plane in chroma)]
    packed = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, luma.shape[1])
    frame = av.VideoFrame.from_ndarray(as_pixels(packed), format="yuv420p")
    frame.pts = picture.index
    return frame


def _channels(frame: av.VideoFrame, setting: Setting) -> Channels:
    planes = [pixels_of(plane) for plane in frame.planes]
    width, height = setting.size
    if not setting.ycbcr or width % 2 or height % 2:
        planes = [as_pixels(cv2.resize(plane, (frame.width, frame.height)))[:height, :width] for plane in planes]
    return from_video_planes(planes, setting.ycbcr)


class Compression(Degradation):
    """The dose is x264's constant rate factor. Each shot is encoded by itself."""

    doses, whole_doses = (1, 51), True

    def description(self) -> str:
        return f"H.264 at CRF {self.dose:g} (x264, veryfast)"

    def _round_trip(self, shot: Iterator[Picture], setting: Setting) -> Iterator[Picture]:
        encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
        assert isinstance(encoder, av.VideoCodecContext)
        encoder.width, encoder.height = (side + side % 2 for side in setting.size)
        encoder.framerate = Fraction(setting.fps).limit_denominator(1001)
        encoder.pix_fmt, encoder.time_base = "yuv420p", 1 / encoder.framerate
        # With more threads, the pixels would depend on the machine's cores.
        encoder.thread_count = decoder.thread_count = 1
        encoder.options = {"crf": f"{self.dose:g}", "preset": "veryfast"}
        inside: deque[Picture] = deque()

        def returned(frames: list[av.VideoFrame]) -> Iterator[Picture]:
            for frame in frames:
                yield inside.popleft().with_channels(partial(_channels, frame, setting))

        for picture in shot:
            inside.append(picture)
            for packet in encoder.encode(_video_frame(picture, setting)):
                yield from returned(decoder.decode(packet))
        for packet in encoder.encode():
            yield from returned(decoder.decode(packet))
        yield from returned(decoder.decode())

    def apply(self, pictures: Iterator[Picture], setting: Setting) -> Iterator[Picture]:
        for _, shot in groupby(pictures, attrgetter("shot")):
            yield from self._round_trip(shot, setting)
