"""`entries` and `new_key`: what a host does with a store, whether or not its page is running."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from textrbl_ds._util.files import PathLike, replacing, write_atomically
from textrbl_ds._util.progress import Progress, silent
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_STORE
from textrbl_ds.leaderboard import ranking
from textrbl_ds.leaderboard.entry import Change, checked_texts, hash_of_key, make_key
from textrbl_ds.leaderboard.ranking import Row, View
from textrbl_ds.leaderboard.store import Store
from textrbl_ds.outputs import check_output, starts_with


def _changed_store(folder: PathLike, mirror: str | None, changes: Sequence[Change]) -> Store:
    """The store, brought up to date from the mirror, after all of `changes` or none."""
    store, remote = Store(Path(folder), create=mirror is not None), None
    if mirror:
        from textrbl_ds.leaderboard.hosting.mirror import Mirror

        remote = Mirror(mirror)
        remote.pull(store)
    for change in changes:
        store.get(change["id"])
    if changes:
        if remote:
            remote.push(changes)
        store.apply(changes, mirrored=remote is not None)
    return store


def _export(store: Store, rows: Sequence[Row], configs: Sequence[str], out: Path) -> None:
    table = out if out.suffix.lower() == ".csv" else out / "entries.csv"
    check_output(table, "an exported leaderboard", starts_with(b"rank,name,score,"))
    write_atomically(table, ranking.as_csv(rows, configs, View()).encode("utf-8-sig"))
    for file in (store.file_of(row.entry) for row in rows if table != out):
        with replacing(out / file.name) as partial:
            shutil.copyfile(file, partial)


def entries(
    store: PathLike = DEFAULT_STORE,
    *,
    hide: Sequence[str] = (),
    unhide: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    rescore: bool = False,
    dataset: PathLike = DEFAULT_FOLDER,
    export: PathLike | None = None,
    mirror: str | None = None,
    progress: Progress = silent,
) -> list[Row]:
    """Every entry, hidden and withdrawn ones too, after the changes asked for.

    Args:
        store: The board's folder.
        hide: IDs to take off the board; they are kept.
        unhide: IDs to put back.
        rename: New names, by ID.
        rescore: Score every entry again from its file, against `dataset`.
        dataset: A folder, or a Hub id.
        export: A .csv for the table, or a folder for that and the files.
        mirror: The private Hub dataset that keeps a copy of the entries.
        progress: Told of the entries that are scored.
    """
    changes: list[Change] = [{"id": entry_id, "hidden": entry_id in hide} for entry_id in (*hide, *unhide)]
    changes += [{"id": entry_id, **checked_texts(name=name)} for entry_id, name in (rename or {}).items()]
    kept = _changed_store(store, mirror, changes)
    if rescore:
        from textrbl_ds.leaderboard.board import Board

        Board(dataset, store).rescore(everything=True, progress=progress)
    fingerprint, configs = kept.labels()
    rows = ranking.ranked(kept.scored(fingerprint), configs, View())
    if export is not None:
        _export(kept, rows, configs, Path(export))
    return rows


def new_key(entry_id: str, store: PathLike = DEFAULT_STORE, *, mirror: str | None = None) -> str:
    """A key for an entry whose submitter has none, or lost it. Its earlier key no longer works."""
    key = make_key()
    _changed_store(store, mirror, [{"id": entry_id, "key_hash": hash_of_key(key)}])
    return key
