"""A stream of frames to their JPEG or PNG images in several configs."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor

import cv2
import simplejpeg

from textrbl_ds._util import parallel
from textrbl_ds.builder.degradations import chains
from textrbl_ds.builder.degradations.base import Picture, Setting
from textrbl_ds.dataset.configs import Config

# A low-resolution frame is all fine detail, and a small part of the bytes.
LOW_RESOLUTION_QUALITY = 98


def _image(picture: Picture, config: Config, setting: Setting, quality: int) -> bytes:
    if not setting.ycbcr:
        return cv2.imencode(".png", cv2.merge(picture.channels()[::-1]))[1].tobytes()
    if picture.jpeg:
        return picture.jpeg
    quality = max(quality, LOW_RESOLUTION_QUALITY) if config.scale > 1 else quality
    return bytes(simplejpeg.encode_jpeg_yuv_planes(*picture.channels(), quality=quality, fastdct=False))


def encode(
    pictures: Iterator[Picture],
    wanted: range,
    configs: Sequence[Config],
    setting: Setting,
    quality: int,
    pool: Executor,
    ahead: int,
) -> Iterator[list[bytes]]:
    """For each wanted frame, an image a config. `pictures` must reach as far beyond `wanted` as the configs do."""

    def images(moment: Iterable[Picture]) -> list[bytes]:
        return [_image(picture, config, setting, quality) for picture, config in zip(moment, configs)]

    streams = chains.through(pictures, [config.degradations for config in configs], setting)
    return parallel.in_order(pool, images, (moment for moment in zip(*streams) if moment[0].index in wanted), ahead)
