"""How each part of a frame moves toward the frames before and after it, and how far that can be trusted."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array, Float32s
from textrbl_ds._util.parallel import Lazy
from textrbl_ds.builder.degradations.base import Picture

SIDE = 240  # the longer side at which flow is measured; more is no nearer to a true exposure
MIN_SIDE = 32  # the least that DIS works on
# A flow is trusted wholly, and not at all, where it leaves these shares of the difference between the two frames.
TRUSTED, DISTRUSTED = 0.35, 0.8
NOISE = 0.7  # grey levels of difference that no flow removes
_NEIGHBOURHOOD = (9, 9)
_NO_ARRAY: Any = None  # for the arguments that OpenCV's type hints wrongly demand


class Small(NamedTuple):
    """A frame's brightness at the size at which flow is measured."""

    grey: Array
    timestamp: float


@dataclass(frozen=True)
class Motion:
    """A field is `[row, column, (move x, move y, bend x, bend y, trust)]`, in its own pixels.

    A share u of the way to the other frame, a point has moved by u move + (u^2 - u) bend.
    """

    behind: Float32s | None
    ahead: Float32s | None


def small(picture: Picture, ycbcr: bool) -> Small:
    """The picture's brightness at the size for measuring flow."""
    channels = picture.channels()
    grey: Array = channels[0] if ycbcr else cv2.cvtColor(cv2.merge(channels), cv2.COLOR_RGB2GRAY)
    zoom = min(1.0, SIDE / max(grey.shape))
    height, width = (max(MIN_SIDE, round(side * zoom)) for side in grey.shape)
    while grey.shape[1] >= 2 * width and grey.shape[0] >= 2 * height:
        grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return Small(cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA), picture.timestamp)


@cache
def _pixel_grid(height: int, width: int) -> Float32s:
    return np.ascontiguousarray(np.mgrid[:height, :width][::-1].transpose(1, 2, 0), np.float32)


class _Flow(NamedTuple):
    move: Array  # [row, column, (x, y)]
    trust: Array  # from 0 to 1: how much better than no motion it explains the two frames
    seconds: float


def _checked_flow(own: Small, other: Small) -> _Flow:
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0)
    search.setVariationalRefinementIterations(0)
    search.setPatchStride(5)
    search.setGradientDescentIterations(8)
    move = search.calc(own.grey, other.grey, _NO_ARRAY)
    places = move + _pixel_grid(*own.grey.shape)
    moved = cv2.remap(other.grey, places, _NO_ARRAY, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    left, plain = (
        cv2.boxFilter(cv2.absdiff(own.grey, each), cv2.CV_32F, _NEIGHBOURHOOD) + NOISE for each in (moved, other.grey)
    )
    trust = np.clip((DISTRUSTED - left / plain) / (DISTRUSTED - TRUSTED), 0, 1)
    return _Flow(move, trust, abs(other.timestamp - own.timestamp))


def motion(before: Lazy[Small] | None, own: Lazy[Small], after: Lazy[Small] | None) -> Motion:
    """A quadratic path through three frames; a straight one at the end of a shot, or where either flow is doubtful."""
    back, forth = (_checked_flow(own(), other()) if other else None for other in (before, after))
    height, width = own().grey.shape
    curvature: Array = np.zeros((height, width, 2), np.float32)
    if back and forth and back.seconds and forth.seconds:
        weight = np.minimum(back.trust, forth.trust) / (back.seconds + forth.seconds)
        curvature = (back.move / back.seconds + forth.move / forth.seconds) * weight[..., None]

    def field(flow: _Flow) -> Float32s:
        stacked = cv2.merge([flow.move, curvature * flow.seconds**2, flow.trust])
        return np.asarray(stacked, np.float32)

    return Motion(field(back) if back else None, field(forth) if forth else None)
