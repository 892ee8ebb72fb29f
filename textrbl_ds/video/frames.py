"""`Frame`: one upright picture of a video, converted only as far as its user needs."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from textrbl_ds._util.arrays import Floats, Pixels, as_pixels
from textrbl_ds.errors import InputError
from textrbl_ds.geometry import Size

if TYPE_CHECKING:
    from av import VideoFrame
    from av.video.plane import VideoPlane
    from PIL.Image import Image as PillowImage

# Red and blue luma weights, by swscale's name for the matrix and by FFmpeg's tag.
_WEIGHTS = {
    "ITU709": (0.2126, 0.0722),
    "ITU601": (0.299, 0.114),
    "FCC": (0.30, 0.11),
    "SMPTE240M": (0.212, 0.087),
    "BT2020": (0.2627, 0.0593),
}
_TAGS = {1: "ITU709", 4: "FCC", 5: "ITU601", 6: "ITU601", 7: "SMPTE240M", 9: "BT2020", 10: "BT2020"}
_FULL_RANGE_TAG = 2
_HD_WIDTH, _SD_HEIGHT = 1280, 576
THUMBNAIL_SIZE = (128, 72)
_UNREADABLE = (OSError, ValueError, SyntaxError)  # what Pillow raises


@cache
def yuv_to_rgb(matrix: str, full_range: bool) -> Floats:
    """The 4 x 4 matrix from (Y, U, V, 1) to (R, G, B, 1)."""
    red, blue = _WEIGHTS[matrix]
    green = 1 - red - blue
    luma, chroma, black = (1.0, 1.0, 0) if full_range else (255 / 219, 255 / 224, 16)
    u, v = 2 * (1 - blue) * chroma, 2 * (1 - red) * chroma
    out = np.eye(4)
    out[:3, :3] = [[luma, 0, v], [luma, -u * blue / green, -v * red / green], [luma, u, 0]]
    out[:3, 3] = -out[:3, :3] @ [black, 128, 128]
    return out


@dataclass(frozen=True)
class Planes:
    """Three channels, of which the last two may have half the size, and the matrix that makes RGB of them."""

    channels: tuple[Pixels, Pixels, Pixels]
    to_rgb: Floats


@dataclass(frozen=True)
class Orientation:
    """Quarter turns anticlockwise, and then perhaps a swap of left and right."""

    turns: int = 0
    mirrored: bool = False

    def apply(self, pixels: Pixels) -> Pixels:
        """`[row, column, ...]`, turned and mirrored; the same array if it needs neither."""
        if not (self.turns or self.mirrored):
            return pixels
        import cv2

        if self.turns:
            turn = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)[self.turns - 1]
            pixels = as_pixels(cv2.rotate(pixels, turn))
        return as_pixels(cv2.flip(pixels, 1)) if self.mirrored else pixels


class Frame:
    """A frame held as RGB."""

    jpeg: bytes | None = None  # the file that it was read from, if every reader takes that the same way

    def __init__(self, rgb: Pixels, index: int = 0, timestamp: float = 0.0) -> None:
        self._rgb, self.index, self.timestamp = rgb, index, timestamp
        self.size: Size = (rgb.shape[1], rgb.shape[0])

    @cached_property
    def rgb(self) -> Pixels:
        return self._rgb

    @cached_property
    def grey(self) -> Pixels:
        """Brightness, up to gain and offset."""
        import cv2

        return as_pixels(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))

    @cached_property
    def thumbnail(self) -> Pixels:
        """`grey` at `THUMBNAIL_SIZE` whatever its shape. Each pixel is a mean of 16 samples, so it costs little."""
        import cv2

        samples = cv2.resize(
            self.grey, (4 * THUMBNAIL_SIZE[0], 4 * THUMBNAIL_SIZE[1]), interpolation=cv2.INTER_NEAREST_EXACT
        )
        return as_pixels(cv2.resize(samples, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA))

    def planes(self) -> Planes:
        """Its three channels as they are held, with no conversion."""
        import cv2

        red, green, blue = map(as_pixels, cv2.split(self.rgb))
        return Planes((red, green, blue), np.eye(4))


@contextmanager
def _opened(file: Path | IO[bytes]) -> Iterator["PillowImage"]:
    from PIL import Image

    try:
        with Image.open(file) as image:
            yield image
    except (*_UNREADABLE, Image.DecompressionBombError) as error:
        raise InputError(f"{file}: this image cannot be read ({error}).") from None


def read_image(file: Path | IO[bytes]) -> Pixels:
    """An image as upright RGB."""
    from PIL import ImageOps

    with _opened(file) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):
            return np.repeat((np.asarray(image) >> 8).astype(np.uint8)[..., None], 3, axis=2)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


class EncodedFrame(Frame):
    """A dataset's JPEG or PNG. A tracker needs only its brightness, which decodes in half the time."""

    def __init__(self, image: bytes, index: int = 0, timestamp: float = 0.0) -> None:
        self._image, self.index, self.timestamp = image, index, timestamp
        self._is_jpeg = image.startswith(b"\xff\xd8")

    def _decoded_jpeg(self, colorspace: str) -> Pixels:
        import simplejpeg

        # A photograph keeps its bytes, and with them the harmless oddities that cameras write.
        return np.asarray(simplejpeg.decode_jpeg(self._image, colorspace, strict=False))

    @cached_property
    def size(self) -> Size:  # type: ignore[override]
        import simplejpeg

        height, width, *_ = (
            simplejpeg.decode_jpeg_header(self._image, strict=False) if self._is_jpeg else self.rgb.shape
        )
        return width, height

    @cached_property
    def rgb(self) -> Pixels:
        return self._decoded_jpeg("RGB") if self._is_jpeg else read_image(io.BytesIO(self._image))

    @cached_property
    def grey(self) -> Pixels:
        return self._decoded_jpeg("GRAY")[..., 0] if self._is_jpeg else super().grey


def pixels_of(plane: "VideoPlane") -> Pixels:
    """A decoder's 8-bit plane as `[row, column]`, with no copy."""
    rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size).reshape(plane.height, -1)
    return rows[:, : plane.width]


class DecodedFrame(Frame):
    """A frame as the decoder gave it: usually YUV, and on its side if the file is tagged with a turn."""

    def __init__(self, frame: "VideoFrame", index: int, timestamp: float, orientation: Orientation) -> None:
        self._frame, self.index, self.timestamp, self._orientation = frame, index, timestamp, orientation
        self.size = (frame.height, frame.width) if orientation.turns % 2 else (frame.width, frame.height)
        # Players read untagged HD as BT.709.
        untagged = "ITU709" if max(self.size) >= _HD_WIDTH or min(self.size) > _SD_HEIGHT else "ITU601"
        name = frame.format.name
        self._matrix = _TAGS.get(frame.colorspace, "ITU601" if name.startswith("yuvj") else untagged)
        self._full_range = frame.color_range == _FULL_RANGE_TAG or name.startswith(("yuvj", "gray"))
        self._is_yuv = name.startswith(("yuv", "nv"))

    def _converted(self, format: str, full_range: bool) -> "VideoFrame":
        from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

        ranges = {True: ColorRange.JPEG, False: ColorRange.MPEG}
        return VideoReformatter().reformat(
            self._frame,
            format=format,
            src_colorspace=Colorspace[self._matrix],
            dst_colorspace=Colorspace[self._matrix],
            src_color_range=ranges[self._full_range],
            dst_color_range=ranges[full_range],
            threads=1,
        )

    def _channel(self, frame: "VideoFrame", number: int) -> Pixels:
        return self._orientation.apply(pixels_of(frame.planes[number]))

    @cached_property
    def rgb(self) -> Pixels:
        rgb = as_pixels(self._converted("rgb24", True).to_ndarray())
        return np.ascontiguousarray(self._orientation.apply(rgb))

    @cached_property
    def grey(self) -> Pixels:
        has_luma = self._is_yuv and self._frame.format.name.endswith("p")
        return self._channel(self._frame if has_luma else self._converted("gray", True), 0)

    def planes(self) -> Planes:
        frame, name = self._frame, self._frame.format.name
        if not self._is_yuv or frame.width % 2 or frame.height % 2:
            return super().planes()
        if name not in ("yuv420p", "yuvj420p", "yuv444p", "yuvj444p"):
            frame = self._converted("yuv420p" if "420" in name or name == "nv12" else "yuv444p", self._full_range)
        y = self.grey if frame is self._frame else self._channel(frame, 0)
        return Planes((y, self._channel(frame, 1), self._channel(frame, 2)), yuv_to_rgb(self._matrix, self._full_range))


class _JpegFrame(DecodedFrame):
    """A JPEG file as its own planes, which is all that tracking and JPEG output need, at half the cost of RGB."""

    def __init__(self, path: Path, jpeg: bytes, index: int, timestamp: float) -> None:
        import av

        decoder = av.CodecContext.create("mjpeg", "r")
        decoder.thread_count, decoder.options = 1, {"err_detect": "explode"}
        (frame,) = decoder.decode(av.Packet(jpeg))
        super().__init__(frame, index, timestamp, Orientation())
        self._path = path

    @cached_property
    def rgb(self) -> Pixels:
        return read_image(self._path)


def _is_plain_jpeg(path: Path) -> bool:
    """Whether its bytes can go into a dataset as they are.

    That is a colour or grey JPEG with no EXIF turn, which every reader takes the same way, and with no GPS position.
    """
    from PIL import ExifTags, Image

    # Whatever is wrong with a file, `read_image` names it.
    with suppress(*_UNREADABLE, Image.DecompressionBombError), Image.open(path) as image:
        exif = image.getexif()
        upright = exif.get(ExifTags.Base.Orientation, 1) in (0, 1)
        located = ExifTags.GPS.GPSLatitude in exif.get_ifd(ExifTags.IFD.GPSInfo) or b"GPSLatitude" in image.info.get(
            "xmp", b""
        )
        return image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L") and upright and not located
    return False


def image_size(path: Path) -> Size:
    """Of the upright image, from its header."""
    from PIL import ExifTags

    with _opened(path) as image:
        width, height = image.size
        # Pillow has turned a TIFF already.
        on_its_side = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (height, width) if on_its_side else (width, height)


def read_frame(path: Path, index: int, timestamp: float) -> Frame:
    """One image file of a video."""
    from av import FFmpegError

    if not _is_plain_jpeg(path):
        return Frame(read_image(path), index, timestamp)
    jpeg = path.read_bytes()
    try:
        frame: Frame = _JpegFrame(path, jpeg, index, timestamp)
    except (FFmpegError, ValueError):  # Pillow forgives more, and names what it does not
        frame = Frame(read_image(path), index, timestamp)
    frame.jpeg = jpeg
    return frame
