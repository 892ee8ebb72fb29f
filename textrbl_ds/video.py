"""Reading footage: a video file, a folder of numbered frames, or a photograph (a one-frame video)."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textrbl_ds import parallel
from textrbl_ds.errors import InputError
from textrbl_ds.files import IMAGE_SUFFIXES, PathLike, natural_key
from textrbl_ds.frames import DecodedFrame, Frame, read_frame, read_image
from textrbl_ds.geometry import Size
from textrbl_ds.validation import name_of

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

FOLDER_FPS = 30.0
MAX_DECODER_THREADS = 8
REVERSE_BUFFER_BYTES = 250_000_000
_LEAST_STRETCH = 8
# What is decoded before it is asked for: enough to keep a core busy while the kernels load.
AHEAD_FRAMES, AHEAD_PIXELS = 24, 50_000_000


class Video(ABC):
    """Frames count from 0 in the order in which they are shown."""

    path: Path
    length: int
    size: Size
    fps: float
    timestamps: Sequence[float]
    threads = 0  # that decode; 0 for every core
    sharers = 1  # videos that are read at once, this one among them

    @abstractmethod
    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]: ...

    def frame(self, index: int) -> Frame:
        if not 0 <= index < self.length:
            raise InputError(f"{self.path}: there is no frame {index}; its frames are 0 to {self.length - 1}.")
        return next(self.frames(index, index + 1))

    def frames_ahead(self, start: int, stop: int) -> AbstractContextManager[Iterator[Frame]]:
        """`frames`, decoded from now on while the caller works."""
        count = min(AHEAD_FRAMES, AHEAD_PIXELS // (self.size[0] * self.size[1])) // self.sharers
        return parallel.read_ahead(self.frames(start, stop), max(2, count))

    def stretch_before(self, stop: int) -> int:
        """The first of the frames before `stop` that are best decoded and held together."""
        return stop - max(_LEAST_STRETCH, REVERSE_BUFFER_BYTES // (3 * self.size[0] * self.size[1]))

    def frames_reversed(self, start: int, stop: int) -> Iterator[Frame]:
        """Frames `stop - 1` down to `start`, decoded a bounded stretch at a time."""
        while stop > start:
            held = list(self.frames(max(start, self.stretch_before(stop)), stop))
            stop = held[0].index
            while held:
                yield held.pop()


def image_files(folder: Path) -> list[Path]:
    files = [file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and file.name[0] != "."]
    return sorted(files, key=lambda file: natural_key(file.name))


class ImageSequence(Video):
    def __init__(self, path: Path, threads: int = 0) -> None:
        self.path, self.threads = path, threads
        self.files = image_files(path) if path.is_dir() else [path]
        if not self.files:
            raise InputError(f"{path}: there is no image in this folder.")
        first = Frame(read_image(self.files[0]))
        self.length, self.size, self.fps = len(self.files), first.size, FOLDER_FPS
        self._photograph = first if self.length == 1 else None
        self.timestamps = [index / FOLDER_FPS for index in range(self.length)]

    def _read(self, index: int) -> Frame:
        frame = self._photograph or read_frame(self.files[index], index, self.timestamps[index])
        if frame.size != self.size:
            sizes = "it is {} x {} but the first frame is {} x {}".format(*frame.size, *self.size)
            raise InputError(f"{self.files[index]}: {sizes}. The frames of a video must have one size.")
        return frame

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        threads = self.threads or min(parallel.cores(), MAX_DECODER_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            yield from parallel.in_order(pool, self._read, range(self.length)[start:stop], threads - 1)


@dataclass
class _Packets:
    """What a video stream's packets say, without decoding."""

    stamps: list[int | None] = field(default_factory=list)
    key_stamps: list[int] = field(default_factory=list)
    count: int = 0
    end: float = 0.0  # seconds, of any stream
    damaged: bool = False  # the last one is

    def noted(self, container: "InputContainer", stream: "VideoStream") -> Iterator["Packet[Any]"]:
        """The stream's packets, each noted as it passes."""
        for packet in container.demux():
            own = packet.stream.index == stream.index
            if packet.size:
                self.end = max(self.end, float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0)))
            if own and packet.size:
                self.count, self.damaged = self.count + 1, packet.is_corrupt
                if not packet.is_discard:
                    self.stamps.append(packet.pts)
                if packet.is_keyframe and packet.pts is not None:
                    self.key_stamps.append(packet.pts)
            if own:
                yield packet

    def cut_off(self, container: "InputContainer", stream: "VideoStream") -> bool:
        missing = (container.duration or 0) / 1e6 - self.end
        fewer = container.format.name.startswith("mov") and self.count < stream.frames
        half_frame = 0.5 / float(stream.average_rate or FOLDER_FPS)
        return self.damaged or (fewer and missing > half_frame) or missing > max(0.25, 0.02 * (self.end + missing))


class VideoFile(Video):
    """Opening reads every packet's time stamp: that gives the true length, and exact seeking."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        self.path, self.threads, packets = path, threads, _Packets()
        with self._open(threads=1) as (container, stream):
            passing = packets.noted(container, stream)
            first = next((frame for packet in passing for frame in stream.decode(packet)), None)
            deque(passing, maxlen=0)
            if packets.cut_off(container, stream):
                problem = f"the file is cut off after {packets.end:.2f} s"
                raise InputError(f"{path}: {problem}. Copy it again, or encode what is left.")
            if first is None:
                raise InputError(f"{path}: no frame of it can be decoded.")
            self.fps = float(stream.average_rate or stream.guessed_rate or FOLDER_FPS)
            tick, stamps = float(stream.time_base or 0), packets.stamps
            # These containers store the times of showing, and every packet is one frame.
            indexed = container.format.name.startswith(("mov", "matroska"))
            # Some files stamp reordered frames in the order of decoding, so a frame's stamp is another's.
            misstamped = bool(stream.codec_context.has_b_frames) and stamps == sorted(stamp or 0 for stamp in stamps)
        self._turns, self._coded_size = round(first.rotation / 90) % 4, (first.width, first.height)
        self._frame_bytes = sum(plane.buffer_size for plane in first.planes)
        self._stamps = sorted(stamp for stamp in stamps if stamp is not None and stamp >= (first.pts or 0))
        self._seekable = indexed and None not in stamps and len(set(stamps)) == len(stamps)
        self._stamps_hold = self._seekable and not misstamped
        if not self._seekable:
            with self._open(threads) as (container, stream):
                found = [frame.pts for frame in container.decode(stream)]
            self._stamps = sorted({stamp for stamp in found if stamp is not None})
            if len(self._stamps) != len(found):
                self._stamps, tick = list(range(len(found))), 1 / self.fps
        self._key_stamps = sorted(packets.key_stamps)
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

    def stretch_before(self, stop: int) -> int:
        """From a key frame if one is within reach, since decoding has to start at one anyway."""
        earliest = stop - max(_LEAST_STRETCH, REVERSE_BUFFER_BYTES // self._frame_bytes)
        keys = (bisect_left(self._stamps, key) for key in self._key_stamps if self._seekable)
        return next((key for key in keys if earliest <= key < stop), earliest)

    def _decode_from(self, container: "InputContainer", stream: "VideoStream", start: int) -> Iterator["VideoFrame"]:
        """Frames are counted on from the last key frame before `start`, whose own number is certain."""
        keys = [key for key in self._key_stamps[1:] if self._stamps[0] < key <= self._stamps[start]]
        for key in reversed(keys if self._seekable else []):
            container.seek(key, stream=stream)
            decoded = container.decode(stream)
            frame = next((frame for frame in decoded if frame.key_frame and (frame.pts or 0) >= key), None)
            if frame and frame.pts == key:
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


def share_decoders(readings: Sequence[tuple[Video, range]], workers: int, at_once: int) -> None:
    """Give each video threads for its share of the cores, or of the pixels if that is larger. More only add work."""
    pixels = [len(frames) * video.size[0] * video.size[1] for video, frames in readings]
    total = sum(pixels)
    for (video, _), own in zip(readings, pixels):
        video.threads = min(ceil(workers * max(own / total, 1 / at_once)), MAX_DECODER_THREADS)
        video.sharers = at_once


def video_id_of(path: Path) -> str:
    return name_of(path.absolute().name if path.is_dir() else path.stem)


def open_video(path: PathLike, threads: int = 0) -> Video:
    """`threads` is the decoder's share; 0 lets it choose."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: there is no such file.")
    kind = ImageSequence if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES else VideoFile
    return kind(path, threads)
