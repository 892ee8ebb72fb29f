"""What a rerun need not do again: hashes of unchanged files, and tracks from unchanged keyframes."""

import zipfile
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from textrbl_ds.arrays import Floats
from textrbl_ds.files import file_sha256, read_state, replacing, write_atomically
from textrbl_ds.video import image_files

_Stamp = tuple[int, int, int, int]


def _stamp(path: Path) -> _Stamp:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


class Hashes:
    """SHA-256 of files, read again only when the file system says that they changed."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._known = read_state(store, dict[str, tuple[_Stamp, str]], {})
        self._used: dict[str, tuple[_Stamp, str]] = {}

    def of(self, path: Path) -> str:
        """For a folder of frames, a hash of its images' hashes."""
        if path.is_dir():
            return sha256("".join(map(self.of, image_files(path))).encode()).hexdigest()
        key, stamp = sha256(bytes(path.absolute())).hexdigest()[:20], _stamp(path)
        known = self._used.get(key) or self._known.get(key)
        self._used[key] = known if known and known[0] == stamp else (stamp, file_sha256(path))
        return self._used[key][1]

    def learn(self, path: Path, digest: str) -> None:
        self._used[sha256(bytes(path.absolute())).hexdigest()[:20]] = _stamp(path), digest

    def save(self) -> None:
        if self._used != self._known:
            write_atomically(self._store, msgspec.json.encode(self._used))


def read_runs(path: Path, footage: str) -> dict[str, Floats]:
    """Stored `ClipTracker.runs`, if they are of the footage with this hash."""
    try:
        with np.load(path) as stored:
            return {key: stored[key] for key in stored.files if key != footage} if footage in stored.files else {}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return {}


def write_runs(path: Path, footage: str, runs: dict[str, Floats]) -> None:
    with replacing(path) as partial:
        np.savez(partial, allow_pickle=False, **{footage: np.empty(0), **runs})
