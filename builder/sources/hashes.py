"""`Hashes`: what tells a rerun that footage or a label file has changed, without reading it again."""

from hashlib import sha256
from pathlib import Path

import msgspec

from textrbl_ds._util.files import file_sha256, read_state, write_atomically
from textrbl_ds.video.sequence import frame_files

_Stamp = tuple[int, int, int, int]


def _stamp(path: Path) -> _Stamp:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


class Hashes:
    """SHA-256 of files, read again only when the file system says that they changed."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._known = read_state(store, dict[str, tuple[_Stamp, str]], dict[str, tuple[_Stamp, str]]())
        self._used: dict[str, tuple[_Stamp, str]] = {}

    def of(self, path: Path) -> str:
        """For a folder of frames, a hash of its frames' hashes."""
        if path.is_dir():
            return sha256("".join(map(self.of, frame_files(path))).encode()).hexdigest()
        key, stamp = sha256(bytes(path.absolute())).hexdigest()[:20], _stamp(path)
        known = self._used.get(key) or self._known.get(key)
        self._used[key] = known if known and known[0] == stamp else (stamp, file_sha256(path))
        return self._used[key][1]

    def learn(self, path: Path, digest: str) -> None:
        """Take a hash that is already known, so that the file need not be read."""
        self._used[sha256(bytes(path.absolute())).hexdigest()[:20]] = _stamp(path), digest

    def save(self) -> None:
        """Store the hashes that were used, and forget the others."""
        if self._used != self._known:
            write_atomically(self._store, msgspec.json.encode(self._used))
