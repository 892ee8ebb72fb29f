"""`Mirror`: a copy of every entry in a private Hub dataset repository, for hosts whose disk does not last.

The repository is a log. Each commit adds one list of changes, `changes/TIME-RANDOM.json`, and the submitted files
that they need. Nothing is written twice, so a board and its host can both commit without undoing each other.
"""

import re
import secrets
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from threading import Lock
from typing import NamedTuple

import msgspec
from huggingface_hub import CommitOperationAdd, HfApi

from textrbl_ds.dataset import hub
from textrbl_ds.errors import InputError
from textrbl_ds.leaderboard.entry import Change, Entry
from textrbl_ds.leaderboard.limits import SUFFIXES
from textrbl_ds.leaderboard.store import Store

COMMIT_GAP = 1.0  # seconds; the Hub limits commits by the hour, so a burst of changes waits to share one
_DOWNLOADS_AT_ONCE = 8
_FORMAT_1_ENTRY = re.compile(r"entries/[0-9a-f]+\.json")  # one whole entry, from before any change
_CHANGES = re.compile(r"changes/([0-9]{20})-[0-9a-f]+\.json")


def require_private(repository: str, create: bool = False) -> None:
    """Raise unless this Hub dataset is private. With `create`, one that is missing is made."""
    api = HfApi()
    try:
        if create:
            api.create_repo(repository, repo_type="dataset", private=True, exist_ok=True)
        private = api.dataset_info(repository).private
    except (OSError, ValueError) as error:
        raise InputError(f"{repository}: the Hub refused ({hub.cause_of(error)}). Is HF_TOKEN set?") from None
    if not private:
        raise InputError(f"{repository}: this repository is public, and would give its files away. Make it private.")


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the client's network errors are those of its HTTP library
        raise InputError(
            f"The entries' repository did not answer ({type(error).__name__}). Nothing changed; try again."
        ) from error


class _Push(NamedTuple):
    changes: Sequence[Change]
    files: Sequence[Path]
    committed: Future[None]


class Mirror:
    """The log in one repository, which is made if need be."""

    def __init__(self, repository: str) -> None:
        self.repository, self._api = repository, HfApi()
        self._waiting: SimpleQueue[_Push] = SimpleQueue()
        self._committing = Lock()
        self._next_commit = 0.0  # by `time.monotonic`
        self._latest_stamp = 0  # so that a change sorts after all that were seen, even if this machine's clock is slow
        require_private(repository, create=True)

    def push(self, changes: Sequence[Change], files: Sequence[Path] = ()) -> None:
        """Return when the Hub has these. Threads that push at about the same time share a commit."""
        self._waiting.put(push := _Push(changes, files, Future()))
        with self._committing:
            if not push.committed.done():
                time.sleep(max(0.0, self._next_commit - time.monotonic()))
                self._commit([self._waiting.get() for _ in range(self._waiting.qsize())])
                self._next_commit = time.monotonic() + COMMIT_GAP
        with _reachable():
            push.committed.result()

    def _commit(self, batch: Sequence[_Push]) -> None:
        changes = [change for push in batch for change in push.changes]
        self._latest_stamp = max(time.time_ns(), self._latest_stamp + 1)
        name = f"changes/{self._latest_stamp:020}-{secrets.token_hex(4)}.json"
        try:
            operations = [CommitOperationAdd(f"files/{file.name}", file) for push in batch for file in push.files]
            operations.append(CommitOperationAdd(name, msgspec.json.encode(changes)))
            self._api.create_commit(
                self.repository, operations, commit_message=f"{len(changes)} change(s)", repo_type="dataset"
            )
        except Exception as error:
            for push in batch:
                push.committed.set_exception(error)
        else:
            for push in batch:
                push.committed.set_result(None)

    def _entries(self) -> dict[str, Change]:
        """By ID, every field that the log has set."""
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            names = sorted(self._api.list_repo_files(self.repository, repo_type="dataset"))
            logs = [match for match in map(_CHANGES.fullmatch, names) if match]
            files = pool.map(self._download, [*filter(_FORMAT_1_ENTRY.fullmatch, names), *(log[0] for log in logs)])
        self._latest_stamp = max((int(log[1]) for log in logs), default=0)
        merged: dict[str, Change] = {}
        for found in (msgspec.json.decode(data, type=Change | list[Change]) for data in files):
            for change in found if isinstance(found, list) else [found]:
                merged.setdefault(change["id"], {}).update(change)
        # The ID and the suffix become a path. A change to an entry that was never mirrored has no suffix.
        return {
            entry_id: fields
            for entry_id, fields in merged.items()
            if re.fullmatch(r"[0-9a-f]+", entry_id) and fields.get("suffix") in SUFFIXES
        }

    def pull(self, store: Store) -> set[str]:
        """Bring the repository's entries and their files into `store`. Returns their IDs.

        What was changed in them while `store` was used without its mirror is pushed, not undone.
        """

        def fetch(entry: Entry) -> None:
            if not (file := store.file_of(entry)).is_file():
                store.keep_file(entry, self._download(f"files/{file.name}"))

        with _reachable(), ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            mirrored = self._entries()
            list(pool.map(fetch, msgspec.convert(list(mirrored.values()), list[Entry])))
        if own := [change for change in store.unmirrored() if change["id"] in mirrored]:
            self.push(own)
        store.apply([*mirrored.values(), *own], mirrored=True)
        return set(mirrored)

    def synchronise(self, store: Store) -> None:
        """`pull`, and then push the entries that only `store` has."""
        mirrored = self.pull(store)
        if missing := [entry for entry in store.entries() if entry.id not in mirrored]:
            self.push(changes := msgspec.to_builtins(missing), [store.file_of(entry) for entry in missing])
            store.apply(changes, mirrored=True)

    def _download(self, name: str) -> bytes:
        return Path(self._api.hf_hub_download(self.repository, name, repo_type="dataset")).read_bytes()
