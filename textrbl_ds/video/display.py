"""What a player does between decoding a frame and showing it: turn, mirror, deinterlace and tone-map."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import atan2, degrees
from typing import TYPE_CHECKING

import numpy as np

from textrbl_ds._util.arrays import Pixels, as_pixels
from textrbl_ds.video.base import DamagedVideoError
from textrbl_ds.video.frames import DecodedFrame, Frame, Orientation, Planes

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream

_HDR_TRANSFERS = {16: "pq", 18: "hlg"}  # by FFmpeg's tag
_BT709_PRIMARIES = 1
_INTERLACED_FIELD_ORDERS = (2, 3, 4, 5)


def _orientation(frame: "VideoFrame") -> Orientation:
    from av.sidedata.sidedata import Type

    if (stored := frame.side_data.get(Type.DISPLAYMATRIX)) is None:
        return Orientation()
    # The matrix takes (x, y) to (a x + c y, b x + d y).
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(stored), np.int32).reshape(3, 3).tolist()
    mirrored = a * d - b * c < 0
    return Orientation(round(-degrees(atan2(b, -a if mirrored else a)) / 90) % 4, mirrored)


class _HdrFrame(DecodedFrame):
    def __init__(self, frame: "VideoFrame", index: int, timestamp: float, display: "Display") -> None:
        super().__init__(frame, index, timestamp, display.orientation)
        self._display = display

    @cached_property
    def rgb(self) -> Pixels:
        from textrbl_ds.video.tone_mapping import tone_mapped

        frame = self._frame
        if frame.format.name != "yuv420p10le":
            frame = self._converted("yuv420p10le", self._full_range)
        y, u, v = (
            np.frombuffer(memoryview(plane), np.uint16).reshape(-1, plane.line_size // 2) for plane in frame.planes
        )
        size, transfer, wide = (frame.width, frame.height), str(self._display.transfer), self._display.wide_gamut
        return self._orientation.apply(tone_mapped((y, u, v), size, self._matrix, self._full_range, transfer, wide))

    @cached_property
    def grey(self) -> Pixels:
        import cv2

        return as_pixels(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))

    def planes(self) -> Planes:
        return Frame.planes(self)


@dataclass(frozen=True)
class Display:
    """How one file's frames are to be shown, as its tags say."""

    orientation: Orientation
    interlaced: bool
    transfer: str | None  # "pq" or "hlg" for HDR
    wide_gamut: bool

    @classmethod
    def of(cls, first: "VideoFrame", stream: "VideoStream") -> "Display":
        """From a stream and its first frame."""
        field_order = getattr(stream.codec_context, "field_order", 0)
        return cls(
            _orientation(first),
            interlaced=bool(first.interlaced_frame) or field_order in _INTERLACED_FIELD_ORDERS,
            transfer=_HDR_TRANSFERS.get(first.color_trc),
            wide_gamut=first.color_primaries != _BT709_PRIMARIES,
        )

    @property
    def corrections(self) -> tuple[str, ...]:
        done = {"mirrored": self.orientation.mirrored, "tone-mapped": self.transfer, "deinterlaced": self.interlaced}
        return tuple(name for name, applies in done.items() if applies)

    def frame(self, decoded: "VideoFrame", index: int, timestamp: float) -> Frame:
        """`decoded`, which is already deinterlaced, as it is shown."""
        if self.transfer:
            return _HdrFrame(decoded, index, timestamp, self)
        return DecodedFrame(decoded, index, timestamp, self.orientation)


def deinterlaced(frames: Iterator["VideoFrame"]) -> Iterator["VideoFrame"]:
    """One whole picture for each frame, at the time of its first field, by FFmpeg's `bwdif`."""
    import av
    from av.filter import Graph

    graph = Graph()

    def pushed(frame: "VideoFrame | None") -> Iterator["VideoFrame"]:
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()

    first = next(frames)
    source = graph.add_buffer(width=first.width, height=first.height, format=first.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    yield from pushed(first)
    try:
        for frame in frames:
            yield from pushed(frame)
    except DamagedVideoError:
        yield from pushed(None)  # the last sound frame is still inside
        raise
    yield from pushed(None)
