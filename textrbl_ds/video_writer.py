"""Writing H.264 video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from textrbl_ds.arrays import Pixels
from textrbl_ds.files import replacing

_BT709 = 1


def write_video(path: Path, frames: Iterable[Pixels], fps: float = 30, crf: int = 19) -> None:
    """RGB frames with even sides, stored as 4:2:0 and tagged BT.709. The same frames give the same bytes."""
    with replacing(path) as partial, av.open(str(partial.absolute()), "w") as container:
        options = {"crf": str(crf), "preset": "superfast", "threads": "1", "g": "60"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        converter = VideoReformatter()
        for number, rgb in enumerate(frames):
            if number == 0:
                stream.height, stream.width = rgb.shape[:2]
                stream.codec_context.colorspace, stream.codec_context.color_range = _BT709, ColorRange.MPEG
            frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
            yuv = converter.reformat(
                frame, format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, threads=1
            )
            container.mux(stream.encode(yuv))
        container.mux(stream.encode())
