"""`OutputFolder`: a dataset folder that changes only by renames, and only in files that a build wrote."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import msgspec

from textrbl_ds.builder.caches import Hashes
from textrbl_ds.errors import InputError
from textrbl_ds.files import read_state, write_atomically
from textrbl_ds.manifest import MANIFEST, Manifest, StoredFile, read_manifest

STATE = ".textrbl"
CARD = "README.md"


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.state = path, path / STATE
        self.staging = self.state / "staging"
        self.manifest: Manifest | None = read_manifest(path / MANIFEST) if (path / MANIFEST).exists() else None
        self.hashes = Hashes(self.state / "hashes.json")
        self._owned = read_state(self.state / "owned.json", set[str], set())
        if self.manifest:
            self._owned |= {MANIFEST, CARD, *(file.path for file in self.manifest.stored_files())}
        self.check_free([CARD])

    @classmethod
    @contextmanager
    def locked(cls, path: Path) -> Iterator["OutputFolder"]:
        if not (path / STATE).exists():
            cls(path)  # a folder that is refused gets no lock file
        (path / STATE).mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(path / STATE / "lock", timeout=0):
                yield cls(path)
        except filelock.Timeout:
            raise InputError(f"{path}: another build is writing this dataset. Wait for it to end.") from None

    def owns(self, name: str) -> bool:
        return name in self._owned and (self.path / name).is_file()

    def is_intact(self, file: StoredFile) -> bool:
        path = self.path / file.path
        return path.is_file() and path.stat().st_size == file.bytes and self.hashes.of(path) == file.sha256

    def check_free(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._owned and os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name}: no build wrote this file, so it will not be overwritten."
                    " Move it, or choose another folder with --out."
                )

    def _record_owned(self, names: set[str]) -> None:
        self._owned = names
        write_atomically(self.state / "owned.json", msgspec.json.encode(sorted(names)))

    def second_name(self, name: str) -> Path:
        """A staged twin of a file that is about to move, so that its old place holds until the card changes."""
        twin = self.staging / "moving" / name
        twin.parent.mkdir(parents=True, exist_ok=True)
        twin.unlink(missing_ok=True)
        try:
            os.link(self.path / name, twin)
        except OSError:
            shutil.copyfile(self.path / name, twin)
        return twin

    def commit(self, manifest: Manifest, card: str, staged: Mapping[str, Path], kept: set[str]) -> None:
        """Move `staged` files to their names, switch the card and manifest, and delete our files that nothing lists.

        All that needs disk space comes before the first rename, so a full disk leaves the last dataset as it was.
        """
        moves = {**staged, CARD: self.staging / CARD, MANIFEST: self.staging / MANIFEST}
        self.check_free(moves)
        write_atomically(moves[CARD], card.encode())
        write_atomically(moves[MANIFEST], manifest.encode())
        self._record_owned(self._owned | set(moves))
        for folder in {(self.path / name).parent for name in moves}:
            folder.mkdir(parents=True, exist_ok=True)
        for name, source in moves.items():
            source.replace(self.path / name)
        for file in manifest.stored_files():
            if file.path in staged:
                self.hashes.learn(self.path / file.path, file.sha256)
        self.tidy({*kept, *moves, *(file.path for file in manifest.stored_files())})

    def tidy(self, listed: set[str]) -> None:
        listed = {CARD, MANIFEST, *listed}
        for name in self._owned - listed:
            if ".." not in Path(name).parts and not Path(name).is_absolute():
                (self.path / name).unlink(missing_ok=True)
                with suppress(OSError):
                    os.removedirs((self.path / name).parent)
        shutil.rmtree(self.staging, ignore_errors=True)
        if self._owned - listed:
            self._record_owned(self._owned & listed)
        self.hashes.save()
