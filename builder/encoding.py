"""A stream of frames to their Raw, Blur and low-resolution images."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial

import cv2
import simplejpeg

from textrbl_ds import parallel
from textrbl_ds.arrays import Pixels, as_pixels
from textrbl_ds.builder import degrade
from textrbl_ds.frames import Frame
from textrbl_ds.manifest import Parameters

Images = tuple[bytes, ...]  # one a config
_Window = tuple[list[Pixels], ...]
# A low-resolution frame is all fine detail, and a sixteenth of the bytes.
LOW_RESOLUTION_QUALITY = 98


def _planes(frame: Frame, parameters: Parameters) -> list[Pixels]:
    if parameters.image_format == "jpeg":
        return degrade.jpeg_planes(frame.planes())
    return list(Frame.planes(frame).channels)


def _windows(frames: Iterable[Frame], wanted: range, length: int, parameters: Parameters) -> Iterator[_Window]:
    """The planes around each wanted frame. Past either end of the file the end frame repeats."""
    reach = parameters.blur_reach
    window: deque[list[Pixels]] = deque(maxlen=2 * reach + 1)
    for frame in frames:
        if not wanted.start - reach <= frame.index < wanted.stop + reach:
            continue
        planes = _planes(frame, parameters)
        if window and planes[1].shape != window[-1][1].shape:  # the footage changed its chroma subsampling
            planes[1:] = [as_pixels(cv2.resize(plane, window[-1][1].shape[::-1])) for plane in planes[1:]]
        first = -reach if frame.index == 0 else frame.index
        for position in range(first, frame.index + 1 + (reach if frame.index == length - 1 else 0)):
            window.append(planes)
            if position - reach in wanted:
                yield tuple(window)


def _image(planes: list[Pixels], image_format: str, quality: int) -> bytes:
    if image_format == "jpeg":
        return bytes(simplejpeg.encode_jpeg_yuv_planes(*planes, quality=quality, fastdct=False))
    return cv2.imencode(".png", cv2.merge(planes[::-1]))[1].tobytes()


def _images(parameters: Parameters, window: _Window) -> Images:
    raw, kind, quality = window[len(window) // 2], parameters.image_format, parameters.quality
    return (
        _image(raw, kind, quality),
        _image(degrade.blurred(window, parameters.blur_n), kind, quality),
        _image(degrade.shrunk(raw, parameters.scale), kind, max(quality, LOW_RESOLUTION_QUALITY)),
    )


def encode(
    frames: Iterable[Frame], wanted: range, length: int, parameters: Parameters, pool: Executor, ahead: int
) -> Iterator[Images]:
    """`frames` must include the blur's reach on both sides of `wanted`, as far as the video's `length` allows."""
    return parallel.in_order(pool, partial(_images, parameters), _windows(frames, wanted, length, parameters), ahead)
