"""`OutputFolder`: a dataset folder that changes only by renames, and only in files that a build wrote."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import filelock
import msgspec

from textrbl_ds._util.files import read_state, safe_stem, write_atomically
from textrbl_ds._util.ledger import Ledger
from textrbl_ds.builder.pipeline.card import CARD, pattern_root, read_card
from textrbl_ds.builder.sources.hashes import Hashes
from textrbl_ds.dataset.label_files import StoredLabels, read_stored_labels
from textrbl_ds.dataset.manifest import MANIFEST, SPLITS, Manifest, StoredFile, read_manifest
from textrbl_ds.errors import InputError

STATE = ".textrbl"
SIGNATURES = f"{STATE}/signatures"


def sheet_name(video_id: str) -> str:
    """The path of a video's contact sheet, in a dataset folder."""
    return f"review/{safe_stem(video_id)}.jpg"


class OutputFolder:
    """`manifest`, `entries` and `labels` are the last build's."""

    def __init__(self, path: Path) -> None:
        self.path, self.state = path, path / STATE
        self.staging, self.tracks = self.state / "staging", self.state / "tracks"
        self.manifest = read_manifest(path / MANIFEST) if (path / MANIFEST).exists() else None
        self.entries = {entry.video_id: entry for entry in self.manifest.videos} if self.manifest else {}
        self.hashes = Hashes(self.state / "hashes.json")
        self.ledger = Ledger(path, "build", self.state / "owned.json")
        if self.manifest:
            self.ledger.adopt([MANIFEST, CARD, *(file.path for file in self.manifest.stored_files())])
        self.ledger.check([CARD])
        # Where each video's footage was last seen. It is not in the manifest, which gets published.
        self.sources = read_state(self.state / "sources.json", dict[str, str], dict[str, str]())

    @classmethod
    @contextmanager
    def locked(cls, path: Path) -> Iterator["OutputFolder"]:
        """The folder, which no other build can write meanwhile."""
        if not (path / STATE).exists():
            cls(path)  # a folder that is refused gets no lock file
        (path / STATE).mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(path / STATE / "lock", timeout=0):
                yield cls(path)
        except filelock.Timeout:
            raise InputError(f"{path}: another build is writing this dataset. Wait for it to end.") from None

    def has_card(self) -> bool:
        """Whether the card is there, and finds the files where the folder now is."""
        first = pattern_root(self.path) + self.manifest.stored_files()[0].path if self.manifest else None
        return first in {line.strip(" -'") for line in read_card(self.path).splitlines()}

    def is_intact(self, file: StoredFile) -> bool:
        """Whether the file is there, with the size and hash that the manifest states."""
        path = self.path / file.path
        return path.is_file() and path.stat().st_size == file.bytes and self.hashes.of(path) == file.sha256

    @cached_property
    def label_files(self) -> dict[str, StoredFile]:
        """Those that are undamaged."""
        files = self.manifest.labels if self.manifest else {}
        return {name: file for name, file in files.items() if self.is_intact(file)}

    @cached_property
    def labels(self) -> dict[str, StoredLabels]:
        """By video, for those that have any in an undamaged file."""
        version = self.manifest.format_version if self.manifest else 0
        paths = (self.path / file.path for name, file in self.label_files.items() if name in SPLITS)
        return {video: own for path in paths for video, own in read_stored_labels(path, version).by_video()}

    def footage_of(self, video_id: str, perhaps: Path | None = None) -> Path | None:
        """The footage that a video was built from, if it is at `perhaps`, or unchanged where it was last seen."""
        places = (Path(place) for place in (perhaps, self.sources.get(video_id)) if place)
        wanted = self.entries[video_id].source_sha256
        return next((path for path in places if path.exists() and self.hashes.of(path) == wanted), None)

    def remember_sources(self, sources: Mapping[str, Path]) -> None:
        """Note where each video's footage is, for `footage_of`."""
        updated = self.sources | {name: os.fsdecode(path.absolute()) for name, path in sources.items()}
        if updated != self.sources:
            write_atomically(self.state / "sources.json", msgspec.json.encode(updated))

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

    def switch_to(self, manifest: Manifest, card: str, staged: Mapping[str, Path]) -> None:
        """Move `staged` files to their names, and then the card and the manifest.

        All that needs disk space comes before the first rename, so a full disk leaves the last dataset as it was.
        """
        moves = {**staged, CARD: self.staging / CARD, MANIFEST: self.staging / MANIFEST}
        write_atomically(moves[CARD], card.encode())
        write_atomically(moves[MANIFEST], manifest.encode())
        self.ledger.claim(moves)
        for folder in {(self.path / name).parent for name in moves}:
            folder.mkdir(parents=True, exist_ok=True)
        for name, source in moves.items():
            source.replace(self.path / name)
        for file in manifest.stored_files():
            if file.path in staged:
                self.hashes.learn(self.path / file.path, file.sha256)

    def tidy(self, manifest: Manifest) -> None:
        """Delete what a build wrote and `manifest` has no use for."""
        tracked = [entry.video_id for entry in manifest.videos if entry.tracker]
        self.ledger.remove_all_but(
            {CARD, MANIFEST, *map(sheet_name, tracked), *(f.path for f in manifest.stored_files())}
        )
        for runs in set(self.tracks.glob("*.npz")) - {self.tracks / f"{safe_stem(name)}.npz" for name in tracked}:
            runs.unlink()
        shutil.rmtree(self.staging, ignore_errors=True)
        self.hashes.save()
