"""What a video stream's packets say without decoding: its frames' times, and whether it is cut off or damaged."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

from textrbl_ds.video.base import DEFAULT_FPS

if TYPE_CHECKING:
    from av import Packet, VideoStream
    from av.container import InputContainer

# A failed disk or download leaves zeros, which these decoders may turn into pictures without complaint.
_SILENT_DECODERS = ("h264", "hevc", "vp8", "vp9", "av1")
_ZEROS = bytes(256)
_PADDING = re.compile(rb"\x00*(\x01|\Z)")  # zeros may stand before a start code, or end a packet
_MAX_HEADER_BYTES = 256  # between two packets of a Matroska or AVI file
_MAX_PACKET_BYTES = 4_000_000
_MAX_REORDERING = 16
_USUAL_REORDERING = 4


def _is_zeroed(data: bytes) -> bool:
    start = data.find(_ZEROS)
    return start == 0 or (start > 0 and not _PADDING.match(data, start))


@dataclass
class Packets:
    """Filled by reading `noted` to its end."""

    stamps: list[int | None] = field(default_factory=list)  # in the order of decoding
    key_stamps: list[int] = field(default_factory=list)
    count: int = 0
    end: float = 0.0  # seconds, of any stream
    last_is_corrupt: bool = False
    last_position: int = 0  # in the file, of any stream's last packet
    # Positions in `stamps`: of damaged packets, and of those before which the demuxer passed over some bytes.
    _damaged: list[int] = field(default_factory=list)
    _after_skips: list[int] = field(default_factory=list)

    def noted(self, container: "InputContainer", stream: "VideoStream") -> Iterator["Packet[Any]"]:
        """The stream's packets, each noted as it passes."""
        may_hide_zeros = stream.codec_context.codec.canonical_name in _SILENT_DECODERS
        may_skip, read_to = container.format.name.startswith(("matroska", "avi")), 0
        for packet in container.demux():
            own = packet.stream is not None and packet.stream.index == stream.index
            if packet.size:
                self.end = max(self.end, float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0)))
                if may_skip and self.stamps and (packet.pos or 0) - read_to > _MAX_HEADER_BYTES:
                    self._after_skips.append(len(self.stamps))
                self.last_position = packet.pos or self.last_position
                read_to = max(read_to, (packet.pos or 0) + packet.size)
            if own and packet.size:
                self._note(packet, may_hide_zeros and _is_zeroed(bytes(packet)))
            if own:
                yield packet

    def _note(self, packet: "Packet[Any]", zeroed: bool) -> None:
        self.count, self.last_is_corrupt = self.count + 1, packet.is_corrupt
        if packet.is_corrupt or zeroed:
            # Damage at a packet's start has reached the end of the one before it.
            self._damaged.append(max(0, len(self.stamps) - 1))
        if not packet.is_discard:
            self.stamps.append(packet.pts)
        if packet.is_keyframe and packet.pts is not None:
            self.key_stamps.append(packet.pts)

    def is_cut_off(self, container: "InputContainer", stream: "VideoStream") -> bool:
        """Whether the file ends before its header says."""
        missing = (container.duration or 0) / 1e6 - self.end
        fewer = container.format.name.startswith("mov") and self.count < stream.frames
        half_frame = 0.5 / float(stream.average_rate or DEFAULT_FPS)
        much = missing > max(0.25, 0.02 * (self.end + missing))
        return self.last_is_corrupt or (fewer and missing > half_frame) or much

    def ends_in_damage(self, path: Path) -> bool:
        """Whether the demuxer gave up at a zeroed stretch with more of the file behind it. If so, that is noted."""
        with path.open("rb") as file:
            file.seek(self.last_position)
            _, zeros, rest = file.read(_MAX_PACKET_BYTES).partition(_ZEROS)
        if found := bool(zeros and rest.strip(b"\0")):
            self._damaged.append(len(self.stamps) - 1)
        return found

    def _shown_at(self) -> list[int]:
        """The frame number of each packet."""
        order = sorted(range(len(self.stamps)), key=lambda position: self.stamps[position] or 0)
        return sorted(range(len(order)), key=order.__getitem__)

    def is_misstamped(self, stream: "VideoStream") -> bool:
        """Whether reordered frames are stamped in the order of decoding, so that a frame's stamp is another's."""
        return bool(stream.codec_context.has_b_frames) and self.stamps == sorted(stamp or 0 for stamp in self.stamps)

    def reordering(self, stream: "VideoStream") -> int:
        """How many frames before a picture may be shown that are decoded from it."""
        if not stream.codec_context.has_b_frames:
            return 0
        if None in self.stamps or self.is_misstamped(stream):
            return _USUAL_REORDERING
        return min(max(shown - position for position, shown in enumerate(self._shown_at())), _MAX_REORDERING)

    def first_damaged(self, reordering: int) -> int | None:
        """The first frame that damage to the packets may have reached, or renumbered; None if there is none."""
        positions = list(self._damaged)
        if self._after_skips and len(times := sorted(stamp or 0 for stamp in self.stamps)) > 1:
            steps = [after - before for before, after in pairwise(times)]
            usual = median(steps)
            # Skipped bytes alone may be an index; with a hole in time beside them they were frames.
            for position in self._after_skips:
                if max(steps[max(0, position - 1 - reordering) : position + reordering], default=0) > 1.5 * usual:
                    positions.append(position - 1)
        return max(0, min(positions) - reordering) if positions else None
