"""`entries`: what a host does with a store, whether or not its page is running."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from textrbl_ds._util.files import PathLike, replacing, write_atomically
from textrbl_ds._util.progress import Progress, silent
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_STORE
from textrbl_ds.leaderboard import ranking
from textrbl_ds.leaderboard.ranking import Row, View
from textrbl_ds.leaderboard.store import Store
from textrbl_ds.outputs import check_output, starts_with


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

    Args:
        store: The board's folder.
        hide: IDs to take off the board; they are kept.
        unhide: IDs to put back.
        rescore: Score every entry again from its file, against `dataset`.
        dataset: A folder, or a Hub id.
        export: A .csv for the table, or a folder for that and the files.
        mirror: The private Hub dataset that keeps a copy of the entries.
        progress: Told of the entries that are scored.
    """
    kept, remote = Store(Path(store), create=mirror is not None), None
    if mirror:
        from textrbl_ds.leaderboard.hosting.mirror import Mirror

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
        check_output(table, "an exported leaderboard", starts_with(b"rank,name,score,"))
        write_atomically(table, ranking.as_csv(rows, configs).encode("utf-8-sig"))
        for file in (kept.file_of(row.entry) for row in rows if table != Path(export)):
            with replacing(Path(export) / file.name) as partial:
                shutil.copyfile(file, partial)
    return rows
