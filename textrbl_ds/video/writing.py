"""Writing H.264 video."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import IO

import av
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from textrbl_ds._util.arrays import Pixels
from textrbl_ds._util.files import replacing

_BT709 = 1


@contextmanager
def _muxer(file: IO[bytes]) -> Iterator["OutputContainer"]:
    container = av.open(file, "w")
    try:
        yield container
    except BaseException:
        with suppress(OSError, av.FFmpegError):  # closing fails too, and would hide the cause
            container.close()
        raise
    container.close()


def write_video(path: Path, frames: Iterable[Pixels], fps: float = 30, crf: int = 19, comment: str = "") -> None:
    """RGB frames with even sides, stored as 4:2:0 and tagged BT.709. The same frames give the same bytes."""
    # Through a Python file, a full disk raises Python's own error.
    with replacing(path) as partial, partial.open("wb", buffering=0) as file, _muxer(file) as container:
        container.metadata.update({"comment": comment} if comment else {})
        options = {"crf": str(crf), "preset": "superfast", "threads": "1", "g": "60"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        converter = VideoReformatter()
        for number, rgb in enumerate(frames):
            if number == 0:
                encoder = stream.codec_context
                encoder.height, encoder.width = rgb.shape[:2]
                encoder.colorspace, encoder.color_range = _BT709, ColorRange.MPEG
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
            yuv = converter.reformat(
                frame, format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, threads=1
            )
            container.mux(stream.encode(yuv))
        container.mux(stream.encode())
