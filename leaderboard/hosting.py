"""`entries`: what a host does with a store, whether or not its page is running."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from textrbl_ds.dataset import DEFAULT_FOLDER
from textrbl_ds.files import PathLike, replacing, write_atomically
from textrbl_ds.leaderboard import ranking
from textrbl_ds.leaderboard.ranking import Row, View
from textrbl_ds.leaderboard.store import DEFAULT_STORE, Store
from textrbl_ds.progress import Progress, silent


def entries(
    store: PathLike = DEFAULT_STORE,
    *,
    hide: Sequence[str] = (),
    unhide: Sequence[str] = (),
    rescore: bool = False,
    dataset: PathLike = DEFAULT_FOLDER,
    export: PathLike | None = None,
    mirror: str | None = None,
    progress: Progress = silent,
) -> list[Row]:
    """Every entry, hidden ones too, after the changes asked for.

    `export` is a .csv, or a folder for that and the files.
    """
    kept, remote = Store(Path(store), create=mirror is not None), None
    if mirror:
        from textrbl_ds.leaderboard.mirror import Mirror

        remote = Mirror(mirror)
        remote.pull(kept)
    for entry in [msgspec.structs.replace(kept.get(key), hidden=key in hide) for key in (*hide, *unhide)]:
        if remote:
            remote.push(entry)
        kept.put(entry)
    if rescore:
        from textrbl_ds.leaderboard.board import Board

        Board(dataset, store).rescore(everything=True, progress=progress)
    fingerprint, configs = kept.labels()
    rows = ranking.ranked(kept.scored(fingerprint), configs, View())
    if export is not None:
        table = Path(export) if Path(export).suffix.lower() == ".csv" else Path(export) / "entries.csv"
        write_atomically(table, ranking.as_csv(rows, configs).encode("utf-8-sig"))
        for file in (kept.file_of(row.entry) for row in rows if table != Path(export)):
            with replacing(Path(export) / file.name) as partial:
                shutil.copyfile(file, partial)
    return rows
