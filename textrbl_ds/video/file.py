"""`VideoFile`: a video's frames by number, as a player shows them, and never a damaged one."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textrbl_ds.errors import InputError
from textrbl_ds.video import base
from textrbl_ds.video.base import DEFAULT_FPS, MIN_STRETCH, DamagedVideoError, Video
from textrbl_ds.video.display import Display, deinterlaced
from textrbl_ds.video.frames import Frame
from textrbl_ds.video.packets import Packets

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer


class VideoFile(Video):
    """Opening reads every packet's time stamp: that gives the true length, and exact seeking."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        self.path, self.threads, packets = path, threads, Packets()
        with self._open(threads=1) as (container, stream):
            passing = packets.noted(container, stream)
            first = next((frame for packet in passing for frame in stream.decode(packet)), None)
            deque(passing, maxlen=0)
            if packets.is_cut_off(container, stream) and not packets.ends_in_damage(path):
                problem = f"the file is cut off after {packets.end:.2f} s"
                raise InputError(f"{path}: {problem}. Copy it again, or encode what is left.")
            if first is None:
                raise InputError(f"{path}: no frame of it can be decoded.")
            self.fps = float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)
            tick, stamps = float(stream.time_base or 0), packets.stamps
            # These containers store the times of showing, and every packet is one frame.
            indexed = container.format.name.startswith(("mov", "matroska"))
            self._seekable = indexed and None not in stamps and len(set(stamps)) == len(stamps)
            self._stamps_hold = self._seekable and not packets.is_misstamped(stream)
            self._reordering, self._display = packets.reordering(stream), Display.of(first, stream)
        self._damaged_from = packets.first_damaged(self._reordering)
        self._coded_size, self._frame_bytes = (first.width, first.height), sum(p.buffer_size for p in first.planes)
        self._stamps = sorted(stamp for stamp in stamps if stamp is not None and stamp >= (first.pts or 0))
        if not self._seekable:
            found = self._decoded_stamps(len(stamps))
            self._stamps = sorted({stamp for stamp in found if stamp is not None})
            if len(self._stamps) != len(found):
                self._stamps, tick = list(range(len(found))), 1 / self.fps
        self._key_stamps = sorted(packets.key_stamps)
        self.length, self.size = len(self._stamps), self._display.frame(first, 0, 0).size
        self.timestamps = [round(stamp * tick, 6) for stamp in self._stamps]
        self.corrections = self._display.corrections

    @contextmanager
    def _open(self, threads: int) -> Iterator[tuple["InputContainer", "VideoStream"]]:
        import av

        # Before 19, PyAV raises on a title or tag that is not UTF-8.
        options: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
        try:
            with av.open(str(self.path.absolute()), "r", **options) as container:
                if not container.streams.video:
                    raise InputError(f"{self.path}: it has no video stream.")
                stream = container.streams.video[0]
                decoder = stream.codec_context
                decoder.thread_type, decoder.thread_count = "AUTO", threads
                if decoder.name == "mjpeg":  # it marks no frame as corrupt
                    decoder.options = {"err_detect": "explode"}
                yield container, stream
        except av.FFmpegError as error:
            cause = "the file is empty" if not self.path.stat().st_size else error.strerror
            raise InputError(f"{self.path}: this video cannot be read ({cause}). Is it complete?") from None

    def _decoded_stamps(self, packets: int) -> list[int | None]:
        """Each frame's stamp, for a container in which only decoding tells the frames; None from any damage on."""
        found: list[int | None] = []
        with self._open(self.threads) as (container, stream):
            for frame in _until_damage(container.decode(stream)):
                if frame is None:
                    trusted = max(0, len(found) - self._reordering)
                    self._damaged_from = trusted if self._damaged_from is None else min(trusted, self._damaged_from)
                    return found + [None] * max(1, packets - len(found))
                found.append(frame.pts)
        return found

    def stretch_before(self, stop: int) -> int:
        """From a key frame if one is within reach, since decoding has to start at one anyway."""
        earliest = stop - max(MIN_STRETCH, base.REVERSE_BUFFER_BYTES // self._frame_bytes)
        keys = (bisect_left(self._stamps, key) for key in self._key_stamps if self._seekable)
        return next((key for key in keys if earliest <= key < stop), earliest)

    def _seek(
        self, container: "InputContainer", stream: "VideoStream", start: int
    ) -> tuple[int, Iterator["VideoFrame"]]:
        """The number of the last key frame up to `start`, which is certain, and the frames from there."""
        import av

        keys = [key for key in self._key_stamps[1:] if self._stamps[0] < key <= self._stamps[start]]
        for key in reversed(keys if self._seekable else []):
            container.seek(key, stream=stream)
            decoded = container.decode(stream)
            with suppress(av.FFmpegError):  # decoding from an earlier key frame names the damage
                frame = next((frame for frame in decoded if frame.key_frame and (frame.pts or 0) >= key), None)
                if frame and frame.pts == key:
                    return bisect_left(self._stamps, key), chain([frame], decoded)
            container.seek(self._key_stamps[0], stream=stream)
        return 0, container.decode(stream)

    def _sound_frames(self, start: int, stop: int) -> Iterator["VideoFrame"]:
        """A frame is held back until the later ones that it may be decoded from have proved sound."""
        limit = self.length if self._damaged_from is None else self._damaged_from
        if start >= limit:
            raise DamagedVideoError(self.path, limit)
        held: deque[VideoFrame] = deque()
        with self._open(self.threads) as (container, stream):
            first, decoded = self._seek(container, stream, start)
            decoded_frames = _until_damage(decoded)
            for index in range(first, min(stop + self._reordering, limit)):
                frame = next(decoded_frames, None)
                if frame is None or (self._stamps_hold and frame.pts != self._stamps[index]):
                    raise DamagedVideoError(self.path, max(0, index - self._reordering))
                if index >= start:
                    same_size = (frame.width, frame.height) == self._coded_size
                    held.append(frame if same_size else frame.reformat(*self._coded_size))
                    if len(held) > self._reordering:
                        yield held.popleft()
        yield from held
        if stop > limit:
            raise DamagedVideoError(self.path, limit)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        if not (wanted := range(self.length)[start:stop]):
            return
        if self._display.interlaced:
            # A frame's missing lines come from its neighbours too.
            first = max(0, wanted.start - 1)
            woven = self._sound_frames(first, min(wanted.stop + 1, self.length))
            decoded: Iterator[VideoFrame] = islice(deinterlaced(woven), wanted.start - first, None)
        else:
            decoded = self._sound_frames(wanted.start, wanted.stop)
        for index, frame in zip(wanted, decoded):
            yield self._display.frame(frame, index, self.timestamps[index])


def _until_damage(decoded: Iterator["VideoFrame"]) -> Iterator["VideoFrame | None"]:
    """The decoder's frames; and None, as the last, for one that fails or that it had to patch up."""
    import av

    try:
        for frame in decoded:
            if frame.is_corrupt:
                break
            yield frame
        else:
            return
    except av.FFmpegError:
        pass
    yield None
