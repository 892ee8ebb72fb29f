"""`Store`: the submitted files, and in SQLite what is known of them. A score belongs to one label fingerprint."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from textrbl_ds._util.files import write_atomically
from textrbl_ds.errors import InputError, did_you_mean
from textrbl_ds.eval.results import Evaluation, Interval

FORMAT_VERSION = 1
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS entries (id TEXT PRIMARY KEY, entry TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS scores (
    id TEXT, fingerprint TEXT, summary TEXT NOT NULL, result TEXT, PRIMARY KEY (fingerprint, id));
CREATE TABLE IF NOT EXISTS uses (day TEXT, who TEXT, kind TEXT, count INTEGER, PRIMARY KEY (day, who, kind));
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
"""


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    id: str  # from the file's content, so the same file is the same entry
    name: str
    description: str = ""
    link: str = ""
    training_data: str = ""
    submitted: str  # UTC
    suffix: str
    config: str | None = None  # that of a file which names none
    reference: bool = False
    hidden: bool = False


class Summary(msgspec.Struct, frozen=True):
    """What ranking needs of one scoring."""

    fingerprint: str
    version: str
    # By config, then by "frames/difficulty/metric".
    figures: dict[str, dict[str, float]] = {}
    intervals: dict[str, Interval] = {}  # of all-frame F, by config and for "mean"
    error: str | None = None  # why the file does not fit these labels


class Store:
    def __init__(self, folder: Path, create: bool = True) -> None:
        self.folder, self._path = folder, folder / "board.sqlite"
        if not create and not self._path.is_file():
            raise InputError(f"{folder}: there is no leaderboard store here. Name it with --store.")
        folder.mkdir(parents=True, exist_ok=True)
        with self._database() as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise InputError(f"{self._path}: format version {version} needs a newer textrbl. Upgrade it.")
            if not version:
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

    def file_of(self, entry: Entry) -> Path:
        return self.folder / "files" / f"{entry.id}{entry.suffix}"

    def keep_file(self, entry: Entry, data: bytes) -> None:
        write_atomically(self.file_of(entry), data)

    def put(self, entry: Entry, scored: tuple[Summary, Evaluation | None] | None = None) -> None:
        with self._database() as database:
            database.execute("REPLACE INTO entries VALUES (?, ?)", (entry.id, msgspec.json.encode(entry).decode()))
            if scored:
                self._put_score(database, entry.id, *scored)

    def put_score(self, entry_id: str, summary: Summary, result: Evaluation | None) -> None:
        with self._database() as database:
            self._put_score(database, entry_id, summary, result)

    @staticmethod
    def _put_score(database: sqlite3.Connection, entry_id: str, summary: Summary, result: Evaluation | None) -> None:
        encoded = (msgspec.json.encode(part).decode() for part in (summary, result))
        database.execute("REPLACE INTO scores VALUES (?, ?, ?, ?)", (entry_id, summary.fingerprint, *encoded))

    def find(self, entry_id: str) -> Entry | None:
        with self._database() as database:
            row = database.execute("SELECT entry FROM entries WHERE id = ?", (entry_id,)).fetchone()
        return msgspec.json.decode(row[0], type=Entry) if row else None

    def get(self, entry_id: str) -> Entry:
        if (entry := self.find(entry_id)) is None:
            raise InputError(
                f"There is no entry {entry_id!r}.{did_you_mean(entry_id, [e.id for e, _ in self.scored('')])}"
            )
        return entry

    def scored(self, fingerprint: str) -> list[tuple[Entry, Summary | None]]:
        """Every entry, oldest first, with its summary under these labels if it has one yet."""
        query = "SELECT entry, summary FROM entries LEFT JOIN scores ON scores.id = entries.id AND fingerprint = ?"
        with self._database() as database:
            rows = database.execute(query, (fingerprint,)).fetchall()
        pairs = msgspec.json.decode(
            "[" + ",".join(f"[{entry},{summary or 'null'}]" for entry, summary in rows) + "]",
            type=list[tuple[Entry, Summary | None]],
        )
        return sorted(pairs, key=lambda pair: (pair[0].submitted, pair[0].id))

    def result(self, entry_id: str, fingerprint: str) -> Evaluation | None:
        with self._database() as database:
            row = database.execute(
                "SELECT result FROM scores WHERE id = ? AND fingerprint = ?", (entry_id, fingerprint)
            ).fetchone()
        result: Evaluation | None = msgspec.json.decode(row[0], type=Evaluation | None) if row else None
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
        with self._database() as database:
            row = database.execute("SELECT value FROM settings WHERE name = 'labels'").fetchone()
        return msgspec.json.decode(row[0], type=tuple[str, list[str]]) if row else ("", [])

    def set_labels(self, fingerprint: str, configs: list[str]) -> None:
        with self._database() as database:
            database.execute(
                "REPLACE INTO settings VALUES ('labels', ?)", (msgspec.json.encode((fingerprint, configs)).decode(),)
            )
