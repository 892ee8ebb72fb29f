"""`Pictures`: a video's frames as JPEGs, made ahead of the page's asking so that stepping shows no wait."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import BoundedSemaphore, Lock, Thread

import simplejpeg

from textrbl_ds.builder import degrade
from textrbl_ds.errors import InputError
from textrbl_ds.frames import Frame
from textrbl_ds.video import Video

QUALITY = 85
AHEAD = 1500  # frames that are made from the one asked for
MAX_BYTES = 2_000_000_000  # on disk; past that it starts afresh
_QUEUED = 8


class Pictures(Video):
    """It is the video too: frames that a tracker reads through it are kept as they pass."""

    def __init__(self, video: Video) -> None:
        self.path, self.length, self.size, self.fps, self.timestamps = (
            video.path,
            video.length,
            video.size,
            video.fps,
            video.timestamps,
        )
        self._video, self._file = video, tempfile.TemporaryFile()  # noqa: SIM115  (it lives as long as this object)
        self._places: dict[int, tuple[int, int]] = {}
        self._lock, self._room, self._encoder = Lock(), BoundedSemaphore(_QUEUED), ThreadPoolExecutor(1)
        self._errand: object = None

    def _keep(self, frame: Frame) -> bytes:
        jpeg = bytes(
            simplejpeg.encode_jpeg_yuv_planes(*degrade.jpeg_planes(frame.planes()), quality=QUALITY, fastdct=True)
        )
        with self._lock:
            if self._file.seek(0, 2) > MAX_BYTES:
                self._places.clear()
                self._file.truncate(self._file.seek(0))
            self._places[frame.index] = self._file.tell(), self._file.write(jpeg)
        return jpeg

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for frame in self._video.frames(start, stop):
            if frame.index not in self._places:
                self._room.acquire()
                self._encoder.submit(self._keep, frame).add_done_callback(lambda _: self._room.release())
            yield frame

    def prepare(self, start: int = 0) -> None:
        """In the background, until another call or `pause` takes over."""
        errand = self._errand = object()

        def fill() -> None:
            missing = [index for index in range(start, min(start + AHEAD, self.length)) if index not in self._places]
            # A damaged frame is reported when it is asked for; at the exit the encoder refuses, which ends this too.
            with suppress(InputError, RuntimeError):
                for _ in self.frames(missing[0], missing[-1] + 1) if missing else ():
                    if self._errand is not errand:
                        return

        Thread(target=fill).start()

    def pause(self) -> None:
        self._errand = None

    @contextmanager
    def lent(self) -> Iterator[Video]:
        """For a tracker, which then has the cores to itself."""
        self.pause()
        try:
            yield self
        finally:
            self.prepare()

    def jpeg(self, index: int) -> bytes:
        with self._lock:
            if place := self._places.get(index):
                self._file.seek(place[0])
                return self._file.read(place[1])
        if index > AHEAD:
            self.prepare(max(0, index - AHEAD // 10))
        return self._keep(self._video.frame(index))
