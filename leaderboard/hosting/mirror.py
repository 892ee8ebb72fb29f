"""`Mirror`: a copy of every entry in a private Hub dataset repository, for hosts whose disk does not last."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from huggingface_hub import CommitOperationAdd, HfApi

from textrbl_ds.dataset import hub
from textrbl_ds.errors import InputError
from textrbl_ds.leaderboard.limits import SUFFIXES
from textrbl_ds.leaderboard.store import Entry, Store


def require_private(repository: str, create: bool = False) -> None:
    api = HfApi()
    try:
        if create:
            api.create_repo(repository, repo_type="dataset", private=True, exist_ok=True)
        private = api.dataset_info(repository).private
    except (OSError, ValueError) as error:
        raise InputError(f"{repository}: the Hub refused ({hub.cause_of(error)}). Is HF_TOKEN set?") from None
    if not private:
        raise InputError(f"{repository}: this repository is public, and would give its files away. Make it private.")


class Mirror:
    def __init__(self, repository: str) -> None:
        self.repository, self._api = repository, HfApi()
        require_private(repository, create=True)

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the client's network errors are those of its HTTP library
            raise InputError(
                f"The entries' repository did not answer ({type(error).__name__}). Nothing changed; try again."
            ) from error

    def push(self, entry: Entry, file: Path | None = None) -> None:
        """The entry and its file in one commit."""
        operations = [CommitOperationAdd(f"entries/{entry.id}.json", msgspec.json.encode(entry))]
        operations += [CommitOperationAdd(f"files/{file.name}", file)] if file else []
        with self._reachable():
            self._api.create_commit(
                self.repository, operations, commit_message=f"Entry {entry.id}", repo_type="dataset"
            )

    def pull(self, store: Store) -> None:
        with self._reachable():
            names = self._api.list_repo_files(self.repository, repo_type="dataset")
            for name in filter(re.compile(r"entries/[0-9a-f]+\.json").fullmatch, names):
                entry = msgspec.json.decode(self._download(name), type=Entry)
                if name != f"entries/{entry.id}.json" or entry.suffix not in SUFFIXES:
                    continue
                if not store.file_of(entry).is_file():
                    store.keep_file(entry, self._download(f"files/{entry.id}{entry.suffix}"))
                store.put(entry)

    def _download(self, name: str) -> bytes:
        return Path(self._api.hf_hub_download(self.repository, name, repo_type="dataset")).read_bytes()
