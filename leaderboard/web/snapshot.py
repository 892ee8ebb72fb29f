"""`Snapshots`: all that the page shows, in one answer, so that no two parts of it are from different labels."""

from functools import lru_cache
from typing import Annotated, NamedTuple

import msgspec

from textrbl_ds.errors import InputError
from textrbl_ds.eval.inputs.conventions import BOX_FORMATS
from textrbl_ds.eval.results import model_labelled
from textrbl_ds.formats import FORMATS
from textrbl_ds.leaderboard import limits
from textrbl_ds.leaderboard.about import About
from textrbl_ds.leaderboard.board import Board
from textrbl_ds.leaderboard.labels import ServedLabels
from textrbl_ds.leaderboard.ranking import METRICS, Row, View, percent
from textrbl_ds.leaderboard.web import panels, texts
from textrbl_ds.leaderboard.web.charts import charts_of

_KEPT_TABLES = 16


class Query(msgspec.Struct):
    """What the page asks for."""

    view: View = View()
    ids: Annotated[list[str], msgspec.Meta(max_length=2)] = []  # one entry to show, or two to compare
    seen: str | None = None  # the revision of the answer that the page has to this query
    rows_seen: str | None = None  # the revision of the rows that it has for this view; they are not sent again


def _shown_row(row: Row) -> dict[str, object]:
    """In percent, and with nothing of an entry that is not public."""

    def shown(share: float | None) -> float | None:
        return None if share is None else percent(share)

    entry = row.entry
    return {
        "id": entry.id,
        "name": entry.shown_name,
        "reference": entry.reference,
        "submitted": entry.submitted,
        "training_data": entry.training_data,
        "rank": row.rank,
        "status": row.status,
        "score": shown(row.score),
        "interval": row.interval and [*map(percent, row.interval)],
        "configs": {config: shown(share) for config, share in row.configs.items()},
        "drop": shown(row.drop),
    }


class _Table(NamedTuple):
    """One view's ranking."""

    rows: dict[str, Row]  # by ID
    encoded: msgspec.Raw  # as the page shows them


class Snapshots:
    """`folder` is what visitors give `load_dataset` if the dataset is not on the Hub."""

    def __init__(self, board: Board, about: About, folder: str) -> None:
        self._board, self._about, self._folder = board, about, folder
        self._described: tuple[ServedLabels, dict[str, object]] | None = None
        self._table = lru_cache(_KEPT_TABLES)(self._ranked)

    def _ranked(self, view: View, labels: ServedLabels, revision: str | None) -> _Table:
        """The store's `revision` only tells the kept tables apart."""
        rows = self._board.rows(view, labels)
        return _Table({row.entry.id: row for row in rows}, msgspec.Raw(msgspec.json.encode([*map(_shown_row, rows)])))

    def _description(self, labels: ServedLabels) -> dict[str, object]:
        """What changes only with the labels."""
        if (kept := self._described) and kept[0] is labels:
            return kept[1]
        self._table.cache_clear()  # or it would keep the old labels in memory
        share = labels.truth.boxes.model_share()
        metrics = {
            name: {
                "title": each.title,
                "by_frames": each.by_frames,
                "by_difficulty": bool(each.counted),
                "sign": each.sign,
            }
            for name, each in METRICS.items()
            if labels.has_transcripts or not each.needs_transcripts
        }
        description: dict[str, object] = {
            "fingerprint": labels.truth.fingerprint,
            "origin": "" if share is None else model_labelled(share),
            "configs": labels.configs,
            "difficulties": labels.difficulties,
            "metrics": metrics,
            "charts": charts_of(labels.dataset.manifest.configs),
            "texts": texts.page_texts(labels, self._about, self._folder, self._board.daily_limit),
            "upload": {
                "suffixes": limits.SUFFIXES,
                "max_bytes": limits.MAX_BYTES,
                "too_large": limits.TOO_LARGE,
                "box_formats": BOX_FORMATS,
                "formats": list(FORMATS),
            },
        }
        self._described = labels, description
        return description

    def _panel(self, ids: list[str], listed: dict[str, Row], view: View, labels: ServedLabels) -> panels.Panel | None:
        if missing := [entry_id for entry_id in ids if entry_id not in listed]:
            return panels.Panel(f"Entry {missing[0]} is not on the board.", "It may have been withdrawn.")
        result_of, fingerprint = self._board.store.result, labels.truth.fingerprint
        chosen = [panels.Contender(listed[each], result_of(each, labels.basis, fingerprint)) for each in ids]
        if len(chosen) == 2:
            return panels.comparison_panel(chosen, view, labels)
        return panels.entry_panel(*chosen[0]) if chosen else None

    def answer(self, query: Query) -> dict[str, object] | None:
        """None if nothing has changed since `query.seen`. A view that the board lacks gives way to the default."""
        # The revision is read first, so whatever changes while the rest is read is fetched next time.
        revision, labels = self._board.store.revision(), self._board.labels
        if query.seen == revision:
            return None
        view, problem = query.view, None
        try:
            view.check(labels.configs, labels.difficulties)
            if METRICS[view.metric].needs_transcripts and not labels.has_transcripts:
                raise InputError("These labels have no transcripts.")
        except InputError as error:
            view, problem = View(), f"{error} This is the default view."
        description, table = self._description(labels), self._table(view, labels, revision)
        return description | {
            "revision": revision,
            "view": view,
            "scope": view.scope,
            "problem": problem,
            "rows": None if revision and query.rows_seen == revision else table.encoded,
            "panel": self._panel(query.ids, table.rows, view, labels),
        }
