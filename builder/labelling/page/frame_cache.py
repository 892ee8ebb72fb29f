"""`FrameCache`: a video that is decoded once, ahead of the page's asking.

Each frame is kept as a JPEG, so that stepping shows no wait, and as its brightness, so that a correction is tracked
without decoding.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import BoundedSemaphore, Condition, Lock, Thread

import numpy as np
import simplejpeg

from textrbl_ds.builder.labelling.page.spool import Spool
from textrbl_ds.errors import InputError
from textrbl_ds.video.base import GreyFrame, Video, WrappedVideo
from textrbl_ds.video.frames import Frame

QUALITY = 85
AHEAD = 1500  # frames that are made from the one asked for
NEAR = 30  # frames ahead of the decoder that are sooner waited for than sought
MAX_WAIT = 10.0  # seconds for a frame that the prefetch will reach
_QUEUED = 8


@dataclass
class _Prefetch:
    """The background's run through the video."""

    start: int
    reached: int
    running: bool = True

    def will_reach(self, index: int) -> bool:
        return self.running and self.start <= index <= self.reached + NEAR


class FrameCache(WrappedVideo):
    """Reads like the video itself, and has `jpeg` for the page."""

    def __init__(self, video: Video) -> None:
        super().__init__(video)
        self._jpegs, self._greys = Spool(), Spool()
        self._room, self._encoder = BoundedSemaphore(_QUEUED), ThreadPoolExecutor(1)
        self._changed, self._seeking = Condition(), Lock()
        self._prefetch, self._reservations = _Prefetch(0, 0, running=False), set[object]()

    def _keep_jpeg(self, frame: Frame) -> bytes:
        from textrbl_ds.builder.degradations.kernels.planes import jpeg_planes

        jpeg = bytes(simplejpeg.encode_jpeg_yuv_planes(*jpeg_planes(frame.planes()), quality=QUALITY, fastdct=True))
        with self._changed:
            if not self._jpegs.put(frame.index, np.frombuffer(jpeg, np.uint8)):
                self._jpegs = Spool()
                self.pause()
            self._changed.notify_all()
        return jpeg

    def _decoded(self, frames: range) -> Iterator[Frame]:
        for frame in self.source.frames(frames.start, frames.stop):
            if frame.index not in self._jpegs:
                self._room.acquire()
                self._encoder.submit(self._keep_jpeg, frame).add_done_callback(lambda _: self._room.release())
            if frame.index not in self._greys:
                self._greys.put(frame.index, frame.grey)
            yield frame

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Only the stretches that are not kept are decoded."""
        wanted = range(self.length)[start:stop]
        while wanted:
            if (grey := self._greys.get(wanted.start)) is not None:
                yield GreyFrame(self.source, wanted.start, grey)
                wanted = wanted[1:]
            else:
                kept = next((index for index in wanted[1:] if index in self._greys), wanted.stop)
                yield from self._decoded(range(wanted.start, kept))
                wanted = range(kept, wanted.stop)

    def stretch_before(self, stop: int) -> int:
        return stop - 1 if stop - 1 in self._greys else self.source.stretch_before(stop)

    def _fill(self, prefetch: _Prefetch, frames: range) -> None:
        """These frames; and then, if nothing takes over, the same number from the video's start."""
        # A damaged frame is reported when it is asked for; at the exit the encoder refuses, which ends this too.
        with suppress(InputError, RuntimeError):
            for stretch in (frames, range(min(frames.start, AHEAD))):
                missing = [index for index in stretch if index not in self._jpegs]
                prefetch.start = prefetch.reached = stretch.start
                for frame in self._decoded(range(missing[0], missing[-1] + 1) if missing else range(0)):
                    prefetch.reached = frame.index
                    if not prefetch.running:
                        return
                self._encoder.submit(lambda: None).result()  # those that are queued are still this prefetch's
        with self._changed:
            prefetch.running = False
            self._changed.notify_all()

    def prefetch_from(self, start: int) -> None:
        """In the background, until another call or `pause` takes over."""
        with self._changed:
            self.pause()
            self._prefetch = _Prefetch(start, start)
            Thread(target=self._fill, args=(self._prefetch, range(start, min(start + AHEAD, self.length)))).start()

    def pause(self) -> None:
        """End the prefetch."""
        with self._changed:
            self._prefetch.running = False
            self._changed.notify_all()

    def release(self) -> None:
        """Give up the cores, and the disk that the brightness takes, for another clip."""
        self.pause()
        self._greys = Spool()

    @contextmanager
    def reserved(self) -> Iterator[Video]:
        """For a tracker, which then has the cores to itself."""
        self._reservations.add(reservation := object())
        self.pause()
        try:
            yield self
        finally:
            self._reservations.remove(reservation)
            self.prefetch_from(0)

    def jpeg(self, index: int) -> bytes:
        """One frame. If it is not kept yet, the prefetch turns to it."""
        if index not in self._jpegs and 0 <= index < self.length:
            with self._seeking, self._changed:
                if not (index in self._jpegs or self._reservations or self._prefetch.will_reach(index)):
                    self.prefetch_from(max(0, index - 1))
                self._changed.wait_for(lambda: index in self._jpegs or not self._prefetch.will_reach(index), MAX_WAIT)
        kept = self._jpegs.get(index)
        return self._keep_jpeg(self.source.frame(index)) if kept is None else kept.tobytes()
