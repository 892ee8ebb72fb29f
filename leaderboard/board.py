"""`Board`: takes submissions, and keeps every entry scored on the dataset's present labels."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from threading import Lock, Thread

from textrbl_ds import __version__
from textrbl_ds._util.files import PathLike
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.manifest import MANIFEST
from textrbl_ds.defaults import DAILY_SUBMISSIONS, DEFAULT_FOLDER, DEFAULT_STORE, RAW
from textrbl_ds.errors import InputError
from textrbl_ds.eval.comparison import Comparison, compare_results
from textrbl_ds.eval.evaluation import score
from textrbl_ds.eval.inputs.conventions import UNDECLARED
from textrbl_ds.eval.inputs.predictions import chosen_configs, lined_up
from textrbl_ds.eval.inputs.truth import Truth, dataset_truth
from textrbl_ds.eval.results import Evaluation
from textrbl_ds.formats import read_submission
from textrbl_ds.leaderboard import limits, ranking
from textrbl_ds.leaderboard.client import Receipt
from textrbl_ds.leaderboard.ranking import Row, View
from textrbl_ds.leaderboard.store import Entry, Store, Summary


class Board:
    """A leaderboard without its page.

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
        self._writing, self._reloading, self._rescoring = Lock(), Lock(), Lock()
        self._load()
        self.store, self._mirror = Store(Path(store)), None
        self.store.set_labels(self._truth.fingerprint, self.configs)
        if mirror:
            from textrbl_ds.leaderboard.hosting.mirror import Mirror

            self._mirror = Mirror(mirror)
            self._mirror.pull(self.store)

    def _manifest_stamp(self) -> object:
        path = Path(self._location) / MANIFEST
        return (status.st_mtime_ns, status.st_ino) if path.is_file() and (status := path.stat()) else None

    def _load(self) -> None:
        stamp, dataset = self._manifest_stamp(), Dataset(self._location)
        # Messages go to strangers, so they do not say where the labels are.
        self._truth = replace(dataset_truth(dataset, "test"), source="the test split")
        self._truth.manual  # noqa: B018  (read now, while it belongs to this manifest)
        self.dataset, self.configs, self._stamp = dataset, list(dataset.manifest.config_names), stamp

    @property
    def truth(self) -> Truth:
        """If the dataset was built again, its new labels; the entries are then scored again in the background."""
        with self._reloading:
            if self._manifest_stamp() not in (self._stamp, None):
                try:
                    self._load()
                except InputError:
                    raise InputError("The labels are being replaced. Try again shortly.") from None
                self.store.set_labels(self._truth.fingerprint, self.configs)
                self.rescore_in_background()
            return self._truth

    @contextmanager
    def _allowance(self, who: str | None, kind: str, most: int, refund: bool) -> Iterator[None]:
        """One of today's uses. With `refund`, it is given back if the block fails."""
        key = sha256((who or "").encode()).hexdigest()[:16]
        try:
            if who is not None and self.store.count_use(key, kind) > most:
                raise InputError(
                    f"This address has used its {most:,} {kind} for today. The count restarts at 00:00 UTC."
                )
            yield
        except BaseException:
            if who is not None and refund:
                self.store.count_use(key, kind, -1)
            raise

    def _one_check(self, who: str | None) -> AbstractContextManager[None]:
        return self._allowance(who, "checks", limits.CHECKS_A_SUBMISSION * self.daily_limit, refund=False)

    def _predictions(self, path: Path, config: str | None) -> dict[str, Boxes]:
        parts = read_submission(path, shown_as=path.name)
        for boxes in parts.values():
            limits.check_crowding(boxes)
        return chosen_configs(parts, config if None in parts else None)

    def check(self, file: PathLike, config: str | None = None, who: str | None = None) -> dict[str, int]:
        """Raise what `submit` would, and score nothing. Returns the boxes by config."""
        path, truth = Path(file), self.truth
        with self._one_check(who):
            limits.checked_bytes(path, path.name)
            parts = self._predictions(path, config)
            return {name: len(lined_up(boxes, truth, name, UNDECLARED, [])) for name, boxes in parts.items()}

    def submit(
        self,
        file: PathLike,
        name: str,
        description: str = "",
        link: str = "",
        training_data: str = "",
        config: str | None = None,
        *,
        who: str | None = None,
        reference: bool = False,
    ) -> Receipt:
        """The entry is on the disk, and in the mirror, when this returns.

        `who` is an address to hold to the daily limit.
        """
        path, truth, config = Path(file), self.truth, None if config in (None, "", RAW) else config
        fields = {"name": name, "description": description, "link": link, "training data": training_data}
        name, description, link, training_data = (limits.checked_text(field, text) for field, text in fields.items())
        data = limits.checked_bytes(path, path.name)
        entry_id = sha256(data).hexdigest()[:16]
        if earlier := self.store.find(entry_id):
            return self._receipt(earlier, duplicate=True)
        with (
            self._one_check(who),
            self._allowance(who, "submissions", self.daily_limit, refund=True),
        ):
            result = score(self._predictions(path, config), truth)
            entry = Entry(
                id=entry_id,
                name=name,
                description=description,
                link=link,
                training_data=training_data,
                submitted=datetime.now(UTC).isoformat(timespec="milliseconds"),
                suffix=path.suffix.lower(),
                config=config,
                reference=reference,
            )
            with self._writing:
                if not (earlier := self.store.find(entry_id)):
                    self.store.keep_file(entry, data)
                    if self._mirror:
                        self._mirror.push(entry, self.store.file_of(entry))
                    self.store.put(entry, (ranking.summarise(result), result))
        if truth is not self.truth:
            self.rescore()
        return self._receipt(earlier or entry, duplicate=earlier is not None)

    def _receipt(self, entry: Entry, duplicate: bool) -> Receipt:
        row = next((row for row in self.rows() if row.entry.id == entry.id), None)
        if row is None:
            raise InputError("This file was submitted before, and the host has hidden it.")
        return Receipt(entry.id, entry.name, duplicate, row.rank, row.score, row.configs)

    def rows(self, view: View | None = None) -> list[Row]:
        """The entries that are not hidden, best first."""
        scored = self.store.scored(self.truth.fingerprint)
        return ranking.ranked([pair for pair in scored if not pair[0].hidden], self.configs, view or View())

    def result(self, entry_id: str) -> tuple[Entry, Evaluation]:
        """An entry with all its scores on the present labels."""
        entry, result = self.store.find(entry_id), self.store.result(entry_id, self.truth.fingerprint)
        if entry is None or entry.hidden or result is None:
            raise InputError("That entry has no scores on the present labels.")
        return entry, result

    def compare(self, a: str, b: str) -> Comparison:
        """Two entries, by their IDs."""
        (first, first_result), (second, second_result) = self.result(a), self.result(b)
        return compare_results(first_result, second_result, (first.name, second.name))

    def rescore(self, everything: bool = False, progress: Progress = silent) -> None:
        """Score from their files the entries that these labels, or this release, have not scored."""
        with self._rescoring:
            truth = self._truth
            due = [
                e
                for e, summary in self.store.scored(truth.fingerprint)
                if everything or not summary or summary.version != __version__
            ]
            advance = stepper(progress, "Scoring entries", len(due))
            for entry in due:
                try:
                    result = score(self._predictions(self.store.file_of(entry), entry.config), truth)
                    self.store.put_score(entry.id, ranking.summarise(result), result)
                except InputError:
                    # The message could quote the file, which is not for others to see.
                    self.store.put_score(
                        entry.id, Summary(truth.fingerprint, __version__, error="does not fit the present labels"), None
                    )
                advance(1)

    def rescore_in_background(self) -> None:
        Thread(target=self.rescore, daemon=True).start()
