"""`Video`: what every kind of footage offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from math import ceil
from pathlib import Path

from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import Pixels
from textrbl_ds.errors import InputError
from textrbl_ds.geometry import Size
from textrbl_ds.video.frames import Frame

DEFAULT_FPS = 30.0  # of footage that states none
MAX_DECODER_THREADS = 8
REVERSE_BUFFER_BYTES = 250_000_000
MIN_STRETCH = 8
# What is decoded before the first frame is asked for: enough to keep a core busy while the kernels load.
FIRST_FRAMES, FIRST_PIXELS = 24, 50_000_000
AHEAD_FRAMES = 4  # after that: few enough to be still in the processor's cache when they are used


class DamagedVideoError(InputError):
    """The video cannot be trusted from `frame` on. The frames before it are sound."""

    def __init__(self, path: Path, frame: int) -> None:
        super().__init__(path, frame)
        self.path, self.frame = path, frame

    def __str__(self) -> str:
        mend = f", or end the clip at frame {self.frame - 1} in clips.csv" if self.frame else ""
        return f"{self.path}: the file is damaged at frame {self.frame}. Copy it again{mend}."


class Video(ABC):
    """Frames count from 0 in the order in which they are shown."""

    path: Path
    length: int
    size: Size
    fps: float
    timestamps: Sequence[float]  # seconds
    # What is done to the stored pixels, beyond a turn, to show them: "mirrored", "tone-mapped", "deinterlaced".
    corrections: tuple[str, ...] = ()
    threads = 0  # that decode; 0 for every core
    sharers = 1  # videos that are read at once, this one among them

    @abstractmethod
    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """The frames from `start` up to, but without, `stop`."""

    def frame(self, index: int) -> Frame:
        """One frame: the same that reading in order gives."""
        if not 0 <= index < self.length:
            raise InputError(f"{self.path}: there is no frame {index}; its frames are 0 to {self.length - 1}.")
        return next(self.frames(index, index + 1))

    def frames_ahead(self, start: int, stop: int) -> AbstractContextManager[Iterator[Frame]]:
        """`frames`, decoded from now on while the caller works."""
        at_first = max(2, min(FIRST_FRAMES, FIRST_PIXELS // (self.size[0] * self.size[1])) // self.sharers)
        return parallel.read_ahead(self.frames(start, stop), min(AHEAD_FRAMES, at_first), at_first)

    def stretch_before(self, stop: int) -> int:
        """The first of the frames before `stop` that are best decoded and held together."""
        return stop - max(MIN_STRETCH, REVERSE_BUFFER_BYTES // (3 * self.size[0] * self.size[1]))

    def frames_reversed(self, start: int, stop: int) -> Iterator[Frame]:
        """Frames `stop - 1` down to `start`, decoded a bounded stretch at a time."""
        while stop > start:
            held = list(self.frames(max(start, self.stretch_before(stop)), stop))
            stop = held[0].index
            while held:
                yield held.pop()


class GreyFrame(Frame):
    """A frame of which only the brightness is kept, as a tracker needs it. `rgb` decodes it again."""

    def __init__(self, video: Video, index: int, grey: Pixels) -> None:
        self._video, self.index, self.timestamp, self.size = video, index, video.timestamps[index], video.size
        self.grey = grey

    @cached_property
    def rgb(self) -> Pixels:
        return self._video.frame(self.index).rgb


class WrappedVideo(Video):
    """A base for videos that stand in for another, such as to keep its frames."""

    def __init__(self, source: Video) -> None:
        self.source, self.path, self.length, self.size = source, source.path, source.length, source.size
        self.fps, self.timestamps, self.sharers = source.fps, source.timestamps, source.sharers

    def stretch_before(self, stop: int) -> int:
        return self.source.stretch_before(stop)


def share_decoders(readings: Sequence[tuple[Video, range]], workers: int, at_once: int) -> None:
    """Give each video threads for its share of the cores, or of the pixels if that is larger. More only add work."""
    pixels = [len(frames) * video.size[0] * video.size[1] for video, frames in readings]
    total = sum(pixels)
    for (video, _), own in zip(readings, pixels):
        video.threads = min(ceil(workers * max(own / total, 1 / at_once)), MAX_DECODER_THREADS)
        video.sharers = at_once
