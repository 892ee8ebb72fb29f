"""Reading footage: a video file, a folder of numbered frames, or a photograph (a one-frame video)."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from textrbl_ds.errors import InputError
from textrbl_ds.files import PathLike, natural_key
from textrbl_ds.frames import DecodedFrame, Frame, read_image
from textrbl_ds.geometry import Size
from textrbl_ds.validation import name_of

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

VIDEO_SUFFIXES = frozenset(
    [
        ".mp4",
        ".mov",
        ".m4v",
        ".avi",
        ".mkv",
        ".webm",
        ".mpg",
        ".mpeg",
        ".ts",
        ".mts",
        ".m2ts",
        ".wmv",
        ".flv",
        ".ogv",
        ".3gp",
        ".y4m",
    ]
)
IMAGE_SUFFIXES = frozenset([".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"])
FOLDER_FPS = 30.0
REVERSE_BUFFER_BYTES = 200_000_000


class Video(ABC):
    """Frames count from 0 in the order in which they are shown."""

    path: Path
    length: int
    size: Size
    fps: float
    timestamps: Sequence[float]

    @abstractmethod
    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]: ...

    def frame(self, index: int) -> Frame:
        if not 0 <= index < self.length:
            raise InputError(f"{self.path}: there is no frame {index}; its frames are 0 to {self.length - 1}.")
        return next(self.frames(index, index + 1))

    def frames_reversed(self, start: int, stop: int) -> Iterator[Frame]:
        """Frames `stop - 1` down to `start`, decoded a bounded stretch at a time."""
        stretch = max(8, REVERSE_BUFFER_BYTES // (3 * self.size[0] * self.size[1]))
        for end in range(stop, start, -stretch):
            held = list(self.frames(max(start, end - stretch), end))
            while held:
                yield held.pop()


def image_files(folder: Path) -> list[Path]:
    files = [file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and file.name[0] != "."]
    return sorted(files, key=lambda file: natural_key(file.name))


class ImageSequence(Video):
    def __init__(self, path: Path) -> None:
        self.path, self.files = path, image_files(path) if path.is_dir() else [path]
        if not self.files:
            raise InputError(f"{path}: there is no image in this folder.")
        first = Frame(read_image(self.files[0]))
        self.length, self.size, self.fps = len(self.files), first.size, FOLDER_FPS
        self._photograph = first if self.length == 1 else None
        self.timestamps = [index / FOLDER_FPS for index in range(self.length)]

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for index in range(self.length)[start:stop]:
            frame = self._photograph or Frame(read_image(self.files[index]), index, self.timestamps[index])
            if frame.size != self.size:
                sizes = "it is {} x {} but the first frame is {} x {}".format(*frame.size, *self.size)
                raise InputError(f"{self.files[index]}: {sizes}. The frames of a video must have one size.")
            yield frame


class VideoFile(Video):
    """Opening reads every packet's time stamp, without decoding: that gives the true length, and exact seeking."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        self.path, self.threads = path, threads
        with self._open(threads=1) as (container, stream):
            stamps, key_stamps = self._scan(container, stream)
            self.fps = float(stream.average_rate or stream.guessed_rate or FOLDER_FPS)
            tick = float(stream.time_base or 0)
            # These containers store the times of showing, and every packet is one frame.
            indexed = container.format.name.startswith(("mov", "matroska"))
        with self._open(threads=1 if indexed else threads) as (container, stream):
            decoded = container.decode(stream)
            if (first := next(decoded, None)) is None:
                raise InputError(f"{path}: no frame of it can be decoded.")
            self._turns, self._coded_size = round(first.rotation / 90) % 4, (first.width, first.height)
            self._stamps = sorted(stamp for stamp in stamps if stamp is not None and stamp >= (first.pts or 0))
            self._seekable = indexed and None not in stamps and len(set(stamps)) == len(stamps)
            # Some files stamp reordered frames in the order of decoding, so a frame's stamp is another's.
            misstamped = bool(stream.codec_context.has_b_frames) and stamps == sorted(stamp or 0 for stamp in stamps)
            self._stamps_hold = self._seekable and not misstamped
            if not self._seekable:
                found = [first.pts, *(frame.pts for frame in decoded)]
                self._stamps = sorted({stamp for stamp in found if stamp is not None})
                if len(self._stamps) != len(found):
                    self._stamps, tick = list(range(len(found))), 1 / self.fps
        self._key_stamps = sorted(key_stamps)
        self.length, self.size = len(self._stamps), DecodedFrame(first, 0, 0, self._turns).size
        self.timestamps = [round(stamp * tick, 6) for stamp in self._stamps]

    @contextmanager
    def _open(self, threads: int) -> Iterator[tuple["InputContainer", "VideoStream"]]:
        import av

        try:
            with av.open(str(self.path.absolute()), metadata_errors="ignore") as container:
                if not container.streams.video:
                    raise InputError(f"{self.path}: it has no video stream.")
                stream = container.streams.video[0]
                stream.thread_type, stream.thread_count = "AUTO", threads
                yield container, stream
        except av.FFmpegError as error:
            cause = "the file is empty" if not self.path.stat().st_size else error.strerror
            raise InputError(f"{self.path}: this video cannot be read ({cause}). Is it complete?") from None

    def _scan(self, container: "InputContainer", stream: "VideoStream") -> tuple[list[int | None], list[int]]:
        stamps, key_stamps, packets, end, damaged = [], [], 0, 0.0, False
        for packet in container.demux():
            if not packet.size:
                continue
            end = max(end, float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0)))
            if packet.stream.index == stream.index:
                packets, damaged = packets + 1, packet.is_corrupt
                if not packet.is_discard:
                    stamps.append(packet.pts)
                if packet.is_keyframe and packet.pts is not None:
                    key_stamps.append(packet.pts)
        promised = (container.duration or 0) / 1e6
        if container.format.name.startswith("mov"):
            damaged |= packets < stream.frames and end < promised - 0.5 / float(stream.average_rate or FOLDER_FPS)
        if damaged or end < promised - max(0.25, 0.02 * promised):
            raise InputError(
                f"{self.path}: the file is cut off after {end:.2f} s. Copy it again, or encode what is left."
            )
        return stamps, key_stamps

    def _decode_from(self, container: "InputContainer", stream: "VideoStream", start: int) -> Iterator["VideoFrame"]:
        """Frames are counted on from the last key frame before `start`, whose own number is certain."""
        keys = (
            [key for key in self._key_stamps[1:] if self._stamps[0] < key <= self._stamps[start]]
            if self._seekable
            else []
        )
        for key in reversed(keys):
            container.seek(key, stream=stream)
            decoded = container.decode(stream)
            if (
                frame := next((frame for frame in decoded if frame.key_frame and (frame.pts or 0) >= key), None)
            ) and frame.pts == key:
                return islice(chain([frame], decoded), start - bisect_left(self._stamps, key), None)
            container.seek(self._key_stamps[0], stream=stream)
        return islice(container.decode(stream), start, None)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        if not (wanted := range(self.length)[start:stop]):
            return
        with self._open(self.threads) as (container, stream):
            decoded = self._decode_from(container, stream, start)
            for index in wanted:
                frame = next(decoded, None)
                if frame is None or (self._stamps_hold and frame.pts != self._stamps[index]):
                    raise InputError(
                        f"{self.path}: frame {index} of {self.length} cannot be decoded. The file is damaged."
                    )
                if (frame.width, frame.height) != self._coded_size:
                    frame = frame.reformat(*self._coded_size)
                yield DecodedFrame(frame, index, self.timestamps[index], self._turns)


def video_id_of(path: Path) -> str:
    return name_of(path.absolute().name if path.is_dir() else path.stem)


def open_video(path: PathLike, threads: int = 0) -> Video:
    """`threads` is the decoder's share; 0 lets it choose."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: there is no such file.")
    return ImageSequence(path) if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES else VideoFile(path, threads)
