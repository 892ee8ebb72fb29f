"""`Pictures`: a video that is decoded once, ahead of the page's asking.

Each frame is kept as a JPEG, so that stepping shows no wait, and as its brightness, so that a correction is tracked
without decoding.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from threading import BoundedSemaphore, Condition, Lock, Thread

import numpy as np
import simplejpeg

from textrbl_ds.arrays import Pixels
from textrbl_ds.builder.page.spool import Spool
from textrbl_ds.errors import InputError
from textrbl_ds.frames import Frame
from textrbl_ds.video import Video

QUALITY = 85
AHEAD = 1500  # frames that are made from the one asked for
NEAR = 30  # frames ahead of the decoder that are sooner waited for than sought
PATIENCE = 10.0  # seconds
_QUEUED = 8


class _KeptFrame(Frame):
    def __init__(self, video: Video, index: int, grey: Pixels) -> None:
        self._video, self.index, self.timestamp, self.size = video, index, video.timestamps[index], video.size
        self.grey = grey

    @cached_property
    def rgb(self) -> Pixels:
        return self._video.frame(self.index).rgb


@dataclass
class _Errand:
    """The background's run through the video."""

    start: int
    reached: int
    running: bool = True

    def brings(self, index: int) -> bool:
        return self.running and self.start <= index <= self.reached + NEAR


class Pictures(Video):
    def __init__(self, video: Video) -> None:
        self.path, self.length, self.size = video.path, video.length, video.size
        self._video, self.fps, self.timestamps = video, video.fps, video.timestamps
        self._jpegs, self._greys = Spool(), Spool()
        self._room, self._encoder = BoundedSemaphore(_QUEUED), ThreadPoolExecutor(1)
        self._changed, self._seeking = Condition(), Lock()
        self._errand, self._borrowers = _Errand(0, 0, running=False), set[object]()

    def _keep_jpeg(self, frame: Frame) -> bytes:
        from textrbl_ds.builder.degrade import jpeg_planes

        jpeg = bytes(simplejpeg.encode_jpeg_yuv_planes(*jpeg_planes(frame.planes()), quality=QUALITY, fastdct=True))
        with self._changed:
            if not self._jpegs.put(frame.index, np.frombuffer(jpeg, np.uint8)):
                self._jpegs = Spool()
                self.pause()
            self._changed.notify_all()
        return jpeg

    def _decoded(self, frames: range) -> Iterator[Frame]:
        for frame in self._video.frames(frames.start, frames.stop):
            if frame.index not in self._jpegs:
                self._room.acquire()
                self._encoder.submit(self._keep_jpeg, frame).add_done_callback(lambda _: self._room.release())
            if frame.index not in self._greys:
                self._greys.put(frame.index, frame.grey)
            yield frame

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        wanted = range(self.length)[start:stop]
        for index in wanted:
            if (grey := self._greys.get(index)) is None:
                yield from self._decoded(range(index, wanted.stop))
                return
            yield _KeptFrame(self._video, index, grey)

    def stretch_before(self, stop: int) -> int:
        return stop - 1 if stop - 1 in self._greys else self._video.stretch_before(stop)

    def _fill(self, errand: _Errand, frames: range) -> None:
        """These frames; and then, if nothing takes over, the same number from the video's start."""
        # A damaged frame is reported when it is asked for; at the exit the encoder refuses, which ends this too.
        with suppress(InputError, RuntimeError):
            for stretch in (frames, range(min(frames.start, AHEAD))):
                missing = [index for index in stretch if index not in self._jpegs]
                errand.start = errand.reached = stretch.start
                for frame in self._decoded(range(missing[0], missing[-1] + 1) if missing else range(0)):
                    errand.reached = frame.index
                    if not errand.running:
                        return
                self._encoder.submit(lambda: None).result()  # those that are queued are still this errand's
        with self._changed:
            errand.running = False
            self._changed.notify_all()

    def prepare(self, start: int = 0) -> None:
        """In the background, until another call or `pause` takes over."""
        with self._changed:
            self.pause()
            self._errand = _Errand(start, start)
            Thread(target=self._fill, args=(self._errand, range(start, min(start + AHEAD, self.length)))).start()

    def pause(self) -> None:
        with self._changed:
            self._errand.running = False
            self._changed.notify_all()

    def put_aside(self) -> None:
        """Another clip is being worked on, and needs the cores and the disk."""
        self.pause()
        self._greys = Spool()

    @contextmanager
    def lent(self) -> Iterator[Video]:
        """For a tracker, which then has the cores to itself."""
        self._borrowers.add(borrower := object())
        self.pause()
        try:
            yield self
        finally:
            self._borrowers.remove(borrower)
            self.prepare()

    def jpeg(self, index: int) -> bytes:
        if index not in self._jpegs and 0 <= index < self.length:
            with self._seeking, self._changed:
                if not (index in self._jpegs or self._borrowers or self._errand.brings(index)):
                    self.prepare(max(0, index - 1))
                self._changed.wait_for(lambda: index in self._jpegs or not self._errand.brings(index), PATIENCE)
        kept = self._jpegs.get(index)
        return self._keep_jpeg(self._video.frame(index)) if kept is None else kept.tobytes()
