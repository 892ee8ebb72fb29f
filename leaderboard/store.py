"""`Store`: the submitted files, and in SQLite what is known of them. A score belongs to one label fingerprint."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from filelock import FileLock

from textrbl_ds._util.files import write_atomically
from textrbl_ds.errors import InputError, did_you_mean
from textrbl_ds.eval.results import Evaluation, Interval
from textrbl_ds.leaderboard.entry import Change, Entry

# Format 2 adds a table, and fields of an entry whose defaults are true of format 1. The number keeps out an earlier
# release, which would list withdrawn entries and drop keys.
FORMAT_VERSION = 2
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS entries (id TEXT PRIMARY KEY, entry TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS scores (
    id TEXT, fingerprint TEXT, summary TEXT NOT NULL, result TEXT, PRIMARY KEY (fingerprint, id));
CREATE TABLE IF NOT EXISTS uses (day TEXT, who TEXT, kind TEXT, count INTEGER, PRIMARY KEY (day, who, kind));
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS unmirrored (id TEXT, field TEXT, PRIMARY KEY (id, field));
PRAGMA user_version = {FORMAT_VERSION};
"""


class Summary(msgspec.Struct, frozen=True):
    """What ranking needs of one scoring."""

    fingerprint: str
    version: str
    # By config, then by "frames/difficulty/metric".
    figures: dict[str, dict[str, float]] = {}
    intervals: dict[str, Interval] = {}  # of all-frame F, by config and for "mean"
    error: str | None = None  # why the file does not fit these labels
    basis: str = ""  # as in `ServedLabels`


class Store:
    """A store's folder. Any number of threads and processes may use it at once."""

    def __init__(self, folder: Path, create: bool = True) -> None:
        self.folder, self._path = folder, folder / "board.sqlite"
        if not create and not self._path.is_file():
            raise InputError(f"{folder}: there is no leaderboard store here. Name it with --store.")
        folder.mkdir(parents=True, exist_ok=True)
        self._writing_files = FileLock(folder / "files.lock")
        # What `scored` gave at one revision, by fingerprint.
        self._kept_scores: tuple[str | None, dict[str, list[tuple[Entry, Summary | None]]]] = None, {}
        with self._database() as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise InputError(f"{self._path}: format version {version} needs a newer textrbl. Upgrade it.")
            if version < FORMAT_VERSION:
                database.executescript(f"PRAGMA journal_mode = WAL; {_SCHEMA}")

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on the disk when the block ends."""
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute("PRAGMA synchronous = FULL")
                yield database
        except sqlite3.DatabaseError as error:
            raise InputError(f"The leaderboard's store cannot be used ({error}).") from None

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that no other writer interleaves, and that gives the store a new `revision`."""
        with self._database() as database:
            database.execute("REPLACE INTO settings VALUES ('revision', hex(randomblob(8)))")
            yield database

    def _setting(self, name: str) -> str | None:
        with self._database() as database:
            row = database.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def revision(self) -> str | None:
        """Changes whenever an entry, a score or the labels do."""
        return self._setting("revision")

    def file_of(self, entry: Entry) -> Path:
        """Where an entry's submitted file lies."""
        return self.folder / "files" / f"{entry.id}{entry.suffix}"

    def keep_file(self, entry: Entry, data: bytes) -> None:
        """Write an entry's submitted file."""
        with self._writing_files:
            write_atomically(self.file_of(entry), data)

    def remove_partial_files(self) -> None:
        """Those of a process that was killed while it wrote."""
        with self._writing_files:
            for leftover in self.folder.glob("files/.partial-*"):
                leftover.unlink()

    def apply(
        self, changes: Iterable[Change], scored: tuple[Summary, Evaluation | None] | None = None, mirrored: bool = False
    ) -> None:
        """Make or change entries, all or none. `scored` is stored for each. `mirrored` says that a mirror has them."""
        with self._changing() as database:
            for change in changes:
                row = database.execute("SELECT entry FROM entries WHERE id = ?", (change["id"],)).fetchone()
                entry = msgspec.convert((msgspec.json.decode(row[0]) if row else {}) | change, Entry)
                database.execute("REPLACE INTO entries VALUES (?, ?)", (entry.id, msgspec.json.encode(entry).decode()))
                if scored:
                    self._put_score(database, entry.id, *scored)
                mark = (
                    "DELETE FROM unmirrored WHERE id = ? AND field = ?"
                    if mirrored
                    else "REPLACE INTO unmirrored VALUES (?, ?)"
                )
                database.executemany(mark, ((entry.id, field) for field in change))

    def unmirrored(self) -> list[Change]:
        """The present values of the fields that were last changed with no mirror to tell."""
        query = "SELECT entry, group_concat(field) FROM entries JOIN unmirrored USING (id) GROUP BY id"
        with self._database() as database:
            rows = [(msgspec.json.decode(entry), fields.split(",")) for entry, fields in database.execute(query)]
        return [{field: entry[field] for field in ("id", *fields)} for entry, fields in rows]

    def put_score(self, entry_id: str, summary: Summary, result: Evaluation | None) -> None:
        """Keep an entry's scores under the labels that `summary` names. A file that does not fit has no `result`."""
        with self._changing() as database:
            self._put_score(database, entry_id, summary, result)

    @staticmethod
    def _put_score(database: sqlite3.Connection, entry_id: str, summary: Summary, result: Evaluation | None) -> None:
        encoded = (msgspec.json.encode(part).decode() for part in (summary, result))
        database.execute("REPLACE INTO scores VALUES (?, ?, ?, ?)", (entry_id, summary.fingerprint, *encoded))

    def find(self, entry_id: str) -> Entry | None:
        """The entry with this ID, if there is one."""
        with self._database() as database:
            row = database.execute("SELECT entry FROM entries WHERE id = ?", (entry_id,)).fetchone()
        return msgspec.json.decode(row[0], type=Entry) if row else None

    def get(self, entry_id: str) -> Entry:
        """Like `find`, but an unknown ID raises."""
        if (entry := self.find(entry_id)) is None:
            raise InputError(f"There is no entry {entry_id!r}.{did_you_mean(entry_id, [e.id for e in self.entries()])}")
        return entry

    def entries(self) -> list[Entry]:
        """Every entry, oldest first."""
        return [entry for entry, _ in self.scored("")]

    def scored(self, fingerprint: str) -> list[tuple[Entry, Summary | None]]:
        """Every entry, oldest first, with its summary under these labels if it has one yet."""
        # The revision is read first, so whatever changes meanwhile is read again next time.
        revision, (kept_revision, kept) = self.revision(), self._kept_scores
        if revision is None or revision != kept_revision:
            self._kept_scores = revision, (kept := {})
        if fingerprint not in kept:
            kept[fingerprint] = self._read_scored(fingerprint)
        return list(kept[fingerprint])

    def _read_scored(self, fingerprint: str) -> list[tuple[Entry, Summary | None]]:
        query = "SELECT entry, summary FROM entries LEFT JOIN scores ON scores.id = entries.id AND fingerprint = ?"
        with self._database() as database:
            rows = database.execute(query, (fingerprint,)).fetchall()
        pairs = msgspec.json.decode(
            "[" + ",".join(f"[{entry},{summary or 'null'}]" for entry, summary in rows) + "]",
            type=list[tuple[Entry, Summary | None]],
        )
        return sorted(pairs, key=lambda pair: (pair[0].submitted, pair[0].id))

    def result(self, entry_id: str, basis: str, fingerprint: str) -> Evaluation | None:
        """All of an entry's scores, if it has them on this `basis`."""
        query = "SELECT summary, result FROM scores WHERE id = ? AND fingerprint = ?"
        with self._database() as database:
            row = database.execute(query, (entry_id, fingerprint)).fetchone()
        if row is None or msgspec.json.decode(row[0], type=Summary).basis != basis:
            return None
        result: Evaluation | None = msgspec.json.decode(row[1], type=Evaluation | None)
        return result

    def count_use(self, who: str, kind: str, change: int = 1) -> int:
        """Today's count, after the change. Earlier days are forgotten."""
        today = datetime.now(UTC).date().isoformat()
        with self._database() as database:
            database.execute("DELETE FROM uses WHERE day < ?", (today,))
            query = (
                "INSERT INTO uses VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"
                " RETURNING count"
            )
            return int(database.execute(query, (today, who, kind, change)).fetchall()[0][0])

    def labels(self) -> tuple[str, list[str]]:
        """The fingerprint and configs that the board last served."""
        return msgspec.json.decode(self._setting("labels") or '["", []]', type=tuple[str, list[str]])

    def set_labels(self, fingerprint: str, configs: list[str]) -> None:
        """Record what `labels` is to give."""
        with self._changing() as database:
            database.execute(
                "REPLACE INTO settings VALUES ('labels', ?)", (msgspec.json.encode((fingerprint, configs)).decode(),)
            )
