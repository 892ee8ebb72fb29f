"""`Ledger`: which files of a folder a command wrote, so that running it again replaces those and no others."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from textrbl_ds.errors import InputError
from textrbl_ds.files import file_sha256, read_state, write_atomically

_UNFINISHED = ""


class Ledger:
    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self.command = folder, command
        self._path = folder / f".textrbl-{command}.json"
        self._hashes = read_state(self._path, dict[str, str], {})

    def _is_ours(self, name: str) -> bool:
        path = self.folder / name
        return name in self._hashes and path.is_file() and self._hashes[name] in (_UNFINISHED, file_sha256(path))

    def _save(self, hashes: dict[str, str]) -> None:
        self._hashes = hashes
        write_atomically(self._path, msgspec.json.encode(hashes))

    def check(self, names: Collection[str]) -> None:
        for name in names:
            if (self.folder / name).exists() and not self._is_ours(name):
                raise InputError(
                    f"{self.folder / name}: `textrbl {self.command}` did not write this file, or it was changed since,"
                    " so it will not be overwritten. Move it, or use another folder."
                )

    @contextmanager
    def writing(self, names: Collection[str]) -> Iterator[None]:
        """Claim these files. What an earlier run wrote and this one does not is removed, unless it was changed."""
        self.check(names)
        for name in self._hashes.keys() - set(names):
            if ".." not in Path(name).parts and not Path(name).is_absolute() and self._is_ours(name):
                (self.folder / name).unlink()
        self._save(dict.fromkeys(names, _UNFINISHED))
        try:
            yield
        finally:
            self._save({name: file_sha256(self.folder / name) for name in names if (self.folder / name).is_file()})
