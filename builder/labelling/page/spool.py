"""`Spool`: one array of bytes a frame, in a temporary file."""

import shutil
import tempfile
from threading import Lock
from weakref import finalize

import numpy as np

from textrbl_ds._util.arrays import Pixels

MAX_BYTES = 2_500_000_000
MAX_DISK_SHARE = 0.2  # of what is free


class Spool:
    """It takes arrays until it is full, and its file goes when it does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        finalize(self, self._file.close)
        self._room = min(MAX_BYTES, MAX_DISK_SHARE * shutil.disk_usage(tempfile.gettempdir()).free)
        self._places: dict[int, tuple[int, tuple[int, ...]]] = {}
        self._lock = Lock()

    def __contains__(self, frame: int) -> bool:
        return frame in self._places

    def put(self, frame: int, values: Pixels) -> bool:
        """Keep a frame's array. Returns whether there was room."""
        with self._lock:
            if (offset := self._file.seek(0, 2)) + values.size > self._room:
                return False
            try:
                self._file.write(np.ascontiguousarray(values).data)
                self._file.flush()
            except OSError:
                self._room = 0
                return False
            self._places[frame] = offset, values.shape
            return True

    def get(self, frame: int) -> Pixels | None:
        """A frame's array, if it is kept. It is mapped, so only the part that is looked at is read."""
        if frame not in self._places:
            return None
        offset, shape = self._places[frame]
        with self._lock:
            return np.asarray(np.memmap(self._file, np.uint8, "c", offset, shape))
