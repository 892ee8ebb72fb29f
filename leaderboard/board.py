"""`Board`: takes submissions and their corrections, and keeps every entry scored on the dataset's present labels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock, Semaphore, Thread

import msgspec

from textrbl_ds import __version__
from textrbl_ds._util.files import PathLike
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.defaults import DAILY_SUBMISSIONS, DEFAULT_FOLDER, DEFAULT_STORE, RAW
from textrbl_ds.errors import InputError
from textrbl_ds.eval.results import Evaluation
from textrbl_ds.leaderboard import limits, ranking
from textrbl_ds.leaderboard.client import Receipt
from textrbl_ds.leaderboard.entry import Change, Declared, Entry, checked_texts, hash_of_key, make_key, short_hash
from textrbl_ds.leaderboard.labels import ServedLabels, manifest_stamp
from textrbl_ds.leaderboard.ranking import Row, View
from textrbl_ds.leaderboard.store import Store, Summary
from textrbl_ds.leaderboard.submission import Scored, Submission

SCORED_AT_ONCE = 2  # the rest wait, so that memory is bounded and the page stays quick
_UNDECLARED = Declared()


def _receipt(entry: Entry, duplicate: bool, key: str, notes: list[str], rows: Sequence[Row]) -> Receipt:
    notes = notes + [
        f"The same file is also listed as {other.shown_name} ({other.id}), read as {other.config or RAW}"
        f"{'' if other.declared == entry.declared else ' by other conventions'}. If that is wrong, withdraw it."
        for other in (row.entry for row in rows)
        if other.content == entry.content and other.id != entry.id
    ]
    row = next((row for row in rows if row.entry.id == entry.id), None)  # None if it was taken off meanwhile
    rank, mean, by_config = (row.rank, row.score, row.configs) if row else (None, None, {})
    own_key = key if entry.is_opened_by(key) else None
    return Receipt(entry.id, entry.shown_name, duplicate, rank, mean, by_config, own_key, notes)


class Board:
    """A leaderboard without its page. A change is on the disk, and in the mirror, when its method returns.

    Several methods take `who`, an address to hold to the daily limits.

    Args:
        dataset: A folder or Hub id; only its manifest and test labels are read.
        store: The folder for entries and their files. It is made if need be.
        daily_limit: Submissions a day from one address.
        mirror: A private Hub dataset that keeps a copy of the entries.
    """

    def __init__(
        self,
        dataset: PathLike = DEFAULT_FOLDER,
        store: PathLike = DEFAULT_STORE,
        *,
        daily_limit: int = DAILY_SUBMISSIONS,
        mirror: str | None = None,
    ) -> None:
        self._location, self.daily_limit = dataset, daily_limit
        self._reloading, self._rescoring, self._scoring = Lock(), Lock(), Semaphore(SCORED_AT_ONCE)
        self._entry_locks: dict[str, Lock] = {}
        self._labels = ServedLabels.load(dataset)
        self.store, self._mirror = Store(Path(store)), None
        self.store.remove_partial_files()
        self.store.set_labels(self._labels.truth.fingerprint, self._labels.configs)
        if mirror:
            from textrbl_ds.leaderboard.hosting.mirror import Mirror

            self._mirror = Mirror(mirror)
            self._mirror.synchronise(self.store)

    @property
    def labels(self) -> ServedLabels:
        """If the dataset was built again, its new labels; the entries are then scored again in the background."""
        with self._reloading:
            if manifest_stamp(self._location) not in (self._labels.stamp, None):
                try:
                    self._labels = ServedLabels.load(self._location)
                except InputError:
                    raise InputError("The labels are being replaced. Try again shortly.") from None
                self.store.set_labels(self._labels.truth.fingerprint, self._labels.configs)
                self.rescore_in_background()
            return self._labels

    @contextmanager
    def _allowance(self, who: str | None, kind: str) -> Iterator[None]:
        """One of today's "submissions", "checks" or "edits". Only a submission is given back if the block fails."""
        address = short_hash((who or "").encode())
        most = self.daily_limit * (1 if kind == "submissions" else limits.CHECKS_A_SUBMISSION)
        try:
            if who is not None and self.store.count_use(address, kind) > most:
                raise InputError(
                    f"This address has used its {most:,} {kind} for today. The count restarts at 00:00 UTC."
                )
            yield
        except BaseException:
            if who is not None and kind == "submissions":
                self.store.count_use(address, kind, -1)
            raise

    def _lock_of(self, entry_id: str) -> Lock:
        """Changes to one entry reach the mirror and the store in the same order."""
        return self._entry_locks.setdefault(entry_id, Lock())

    def _commit(
        self, change: Change, files: Sequence[Path] = (), scored: tuple[Summary, Evaluation] | None = None
    ) -> None:
        """The mirror is first, so nothing is shown that a restart on an empty disk would take back."""
        if self._mirror:
            self._mirror.push([change], files)
        self.store.apply([change], scored, mirrored=self._mirror is not None)

    def _score_new(self, submission: Submission, labels: ServedLabels, who: str | None) -> Scored:
        with self._allowance(who, "checks"), self._scoring:
            return submission.score_new(labels)

    def check(
        self,
        file: PathLike,
        config: str | None = None,
        who: str | None = None,
        *,
        declared: Declared = _UNDECLARED,
        notes: list[str] | None = None,
    ) -> dict[str, int]:
        """Raise what `submit` would, and store nothing. Returns the boxes by config; `notes` gets the receipt's."""
        scored = self._score_new(Submission(Path(file), Path(file).name, config, declared), self.labels, who)
        if notes is not None:
            notes += scored.result.notes
        return scored.boxes

    def submit(
        self,
        file: PathLike,
        name: str,
        description: str = "",
        link: str = "",
        training_data: str = "",
        config: str | None = None,
        *,
        declared: Declared = _UNDECLARED,
        key: str | None = None,
        who: str | None = None,
        reference: bool = False,
    ) -> Receipt:
        """Score a file and list it, unless the same file, read the same way, is listed already.

        Args:
            file: Predictions for the test split.
            name: The entry's, like the next three.
            description: It keeps its line breaks.
            link: To the paper or code.
            training_data: What the model saw.
            config: For a file that names none.
            declared: The file's conventions.
            key: The one to give the entry; by default a new one. A sender who chooses it can safely send again.
            who: An address.
            reference: It is a shipped baseline.
        """
        path, labels, key = Path(file), self.labels, key or make_key()
        texts = checked_texts(name=name, description=description, link=link, training_data=training_data)
        key_hash, scored = hash_of_key(key), self._score_new(Submission(path, path.name, config, declared), labels, who)
        entry = Entry(
            id="",
            **texts,
            submitted=datetime.now(UTC).isoformat(timespec="milliseconds"),
            suffix=path.suffix.lower(),
            file_name=path.name,
            file_hash=scored.file_hash,
            config=scored.config,
            declared=declared,
            key_hash="" if reference else key_hash,
            reference=reference,
        )
        entry = msgspec.structs.replace(entry, id=short_hash(repr(entry.identity).encode()))
        with self._lock_of(entry.id):
            if not (twin := self._twin_of(entry)):
                with self._allowance(who, "submissions"):
                    self.store.keep_file(entry, path.read_bytes())
                    change = {field: value for field, value in msgspec.to_builtins(entry).items() if field != "hidden"}
                    summary = ranking.summarise(scored.result, labels.basis)
                    self._commit(change, [self.store.file_of(entry)], (summary, scored.result))
        if labels is not self._labels:
            self.rescore_in_background()
        return _receipt(twin or entry, twin is not None, key, scored.result.notes, self.rows(labels=labels))

    def _twin_of(self, entry: Entry) -> Entry | None:
        """The listed entry with the same identity. A withdrawn one may be submitted anew."""
        twins = [other for other in self.store.entries() if other.identity == entry.identity]
        if any(twin.hidden for twin in twins):
            raise InputError("This file was submitted before, and the host has hidden it.")
        return next((twin for twin in twins if not twin.withdrawn), None)

    def _change(self, entry_id: str, key: str, fields: Change, who: str | None) -> None:
        with self._allowance(who, "edits"):
            if (found := self.store.find(entry_id)) is None:
                raise InputError(f"There is no entry {entry_id!r}. Copy its ID from its page.")
            with self._lock_of(found.id):
                if not (entry := self.store.get(entry_id)).is_opened_by(key):
                    raise InputError("That is not this entry's key. If it is lost, ask the host for a new one.")
                if entry.withdrawn and "withdrawn" not in fields:
                    raise InputError("This entry was withdrawn. Submit its file again to list it anew.")
                self._commit({"id": entry_id, **fields})

    def edit(
        self,
        entry_id: str,
        key: str,
        *,
        name: str | None = None,
        description: str | None = None,
        link: str | None = None,
        training_data: str | None = None,
        who: str | None = None,
    ) -> None:
        """Replace those of an entry's texts that are given."""
        texts = checked_texts(name=name, description=description, link=link, training_data=training_data)
        self._change(entry_id, key, texts, who)

    def withdraw(self, entry_id: str, key: str, *, who: str | None = None) -> None:
        """Take an entry off the board. The host keeps it, and its quota is not given back."""
        self._change(entry_id, key, {"withdrawn": True}, who)

    def rows(self, view: View | None = None, labels: ServedLabels | None = None) -> list[Row]:
        """The listed entries, best first, by `labels` or else the present ones."""
        labels = labels or self.labels
        listed = [pair for pair in self.store.scored(labels.truth.fingerprint) if pair[0].is_listed]
        return ranking.ranked(listed, labels.configs, view or View())

    def rescore(self, everything: bool = False, progress: Progress = silent) -> None:
        """Score from their files the entries that these labels, or this release, have not scored."""
        with self._rescoring:
            labels = self._labels
            due = [
                entry
                for entry, summary in self.store.scored(labels.truth.fingerprint)
                if not entry.withdrawn and (everything or not summary or summary.basis != labels.basis)
            ]
            advance = stepper(progress, "Scoring entries", len(due))
            for entry in due:
                self._rescore_one(entry, labels)
                advance(1)

    def _rescore_one(self, entry: Entry, labels: ServedLabels) -> None:
        file = self.store.file_of(entry)
        try:
            result = Submission(file, entry.file_name or file.name, entry.config, entry.declared).score(labels).result
        except InputError:
            # The message could quote the file, which is not for others to see.
            unfit = Summary(labels.truth.fingerprint, __version__, error=ranking.UNFIT, basis=labels.basis)
            self.store.put_score(entry.id, unfit, None)
        else:
            self.store.put_score(entry.id, ranking.summarise(result, labels.basis), result)

    def rescore_in_background(self) -> None:
        """Start `rescore` in a thread, and return."""
        Thread(target=self.rescore, daemon=True).start()
