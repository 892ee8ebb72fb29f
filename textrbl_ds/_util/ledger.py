"""`Ledger`: which files of a folder a command wrote, so that running it again replaces those and no others."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from textrbl_ds._util.files import file_sha256, read_state, write_atomically
from textrbl_ds.errors import InputError

_ANY_CONTENT = ""  # in place of a hash


class Ledger:
    """It is kept in `record`, by default a hidden file in the folder. Names are relative to the folder."""

    def __init__(self, folder: Path, command: str, record: Path | None = None) -> None:
        self.folder, self.command = folder, command
        self._record = record or folder / f".textrbl-{command}.json"
        stored: dict[str, str] | list[str] = read_state(self._record, dict[str, str] | list[str], {})
        self._hashes = stored if isinstance(stored, dict) else dict.fromkeys(stored, _ANY_CONTENT)

    def owns(self, name: str) -> bool:
        """Whether the command wrote this file, and nobody has changed it since."""
        path, known = self.folder / name, self._hashes.get(name)
        return known is not None and path.is_file() and (known == _ANY_CONTENT or known == file_sha256(path))

    def adopt(self, names: Iterable[str]) -> None:
        """Count these files as the command's own, whatever they hold."""
        self._hashes |= dict.fromkeys(names, _ANY_CONTENT)

    def _save(self) -> None:
        write_atomically(self._record, msgspec.json.encode(self._hashes, order="sorted"))

    def check(self, names: Iterable[str]) -> None:
        """Raise if writing one of these would replace a file that is not the command's own."""
        for name in names:
            if os.path.lexists(self.folder / name) and not self.owns(name):
                raise InputError(
                    f"{self.folder / name}: `textrbl {self.command}` did not write this file, or it was changed since,"
                    " so it will not be overwritten. Move it, or use another folder."
                )

    def claim(self, names: Collection[str]) -> None:
        """`check`, and record the files before they are written, so that an interrupted run can be repeated."""
        self.check(names)
        self.adopt(names)
        self._save()

    def remove_all_but(self, names: Collection[str]) -> None:
        """Delete the command's other files, and the folders that this leaves empty."""
        others = self._hashes.keys() - set(names)
        for name in others:
            if ".." not in Path(name).parts and not Path(name).is_absolute() and self.owns(name):
                (self.folder / name).unlink()
                with suppress(OSError):
                    for parent in Path(name).parents[:-1]:
                        (self.folder / parent).rmdir()
            del self._hashes[name]
        if others:
            self._save()

    @contextmanager
    def writing(self, names: Collection[str], keep_others: bool = False) -> Iterator[None]:
        """Claim these files, and record their hashes afterwards. What only an earlier run wrote is removed."""
        self.claim(names)
        if not keep_others:
            self.remove_all_but(names)
        try:
            yield
        finally:
            for name in names:
                del self._hashes[name]
                if (self.folder / name).is_file():
                    self._hashes[name] = file_sha256(self.folder / name)
            self._save()
