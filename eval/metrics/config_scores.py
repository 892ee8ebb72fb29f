"""All the scores of one config: its videos are matched and counted in batches, and the counts become figures."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Ints, find
from textrbl_ds.boxes import Boxes
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.matching.batches import added, counted_in_batches
from textrbl_ds.eval.matching.granularity import Cuts, cuts, words_against_lines
from textrbl_ds.eval.matching.hits import CLEVAL, Matching
from textrbl_ds.eval.metrics import detection, reading
from textrbl_ds.eval.metrics.agreement import ious_with, partners_by_overlap
from textrbl_ds.eval.metrics.average_precision import Verdicts, precision_curves, verdicts
from textrbl_ds.eval.metrics.breakdowns import Bins, Outcome, breakdowns, by_video, part_of
from textrbl_ds.eval.metrics.tracking import TrackSums, track_sums, tracking_scores
from textrbl_ds.eval.results import ConfigScores, Tracking

# Is given a config and the matching of some of its videos, from any thread and in any order.
Observer = Callable[[str, Matching], None]


class _Counted(NamedTuple):
    """What one batch of videos adds to a config's scores."""

    tables: dict[str, Ints]  # `[video, bin, count]` under the names of `Part`'s fields
    by_iou: Ints
    dropped: int
    cuts: Cuts
    verdicts: Verdicts | None
    tracks: TrackSums | None


@dataclass(frozen=True)
class ConfigScorer:
    """Scores predictions for one config."""

    truth: Truth
    config: str
    protocol: str
    metrics: Collection[str]
    reads: bool  # both sides have transcripts
    observer: Observer | None = None

    def _outcomes(self, matching: Matching) -> tuple[dict[str, Outcome], int]:
        """Under the names of `Part`'s fields; and how many predictions were dropped in ignored boxes."""
        spellings = reading.Spellings(matching) if self.reads else None
        if self.protocol == CLEVAL:
            from textrbl_ds.eval.matching.characters import match_characters
            from textrbl_ds.eval.metrics import cleval

            characters = match_characters(matching)
            outcomes, dropped = {"all": cleval.detection(characters)}, characters.dropped
            if spellings:
                outcomes["end_to_end"] = cleval.end_to_end(characters)
        else:
            outcomes, dropped = {"all": detection.detection(matching)}, matching.dropped
            if spellings:
                outcomes["end_to_end"] = reading.end_to_end(matching, spellings)
        if spellings:
            outcomes["reading"] = reading.reading(matching, spellings)
        return outcomes, int(dropped.sum())

    def _counted(self, matching: Matching) -> _Counted:
        if self.observer:
            self.observer(self.config, matching)
        bins, (outcomes, dropped) = Bins(matching, self.truth, self.config), self._outcomes(matching)
        totals = {name: bins.totals(outcome) for name, outcome in outcomes.items()}
        return _Counted(
            {"first": totals["all"].first} | {name: total.all for name, total in totals.items()},
            detection.counts_by_iou(matching),
            dropped,
            cuts(matching),
            verdicts(matching) if "ap" in self.metrics else None,
            track_sums(matching) if "tracking" in self.metrics else None,
        )

    def _manual_miou(self, predicted: Boxes) -> float | None:
        if self.truth.manual is None or not len(self.truth.manual):
            return None
        manual = self.truth.in_config(self.truth.manual, self.config)
        predicted = predicted[find(np.sort(manual.places), predicted.frame_keys) >= 0]
        return float(ious_with(manual, predicted, partners_by_overlap(manual, predicted)).mean())

    def scores(self, predicted: Boxes, notes: list[str]) -> ConfigScores:
        """Of predictions that are `lined_up`. What explains a low score is added to `notes`."""
        labels = self.truth.in_config(self.truth.boxes, self.config)
        parts, by_iou, dropped, cut, ranked, tracks = zip(
            *counted_in_batches(labels, predicted, self.protocol, self._counted)
        )
        if self.protocol != CLEVAL and (cause := words_against_lines(added(cut))):
            notes.append(f"{predicted.source}: {cause}")
        tables = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        whole = part_of(by_video(tables), is_bin=False)
        curves = precision_curves(ranked) if all(ranked) else None
        return ConfigScores(
            first=whole.first,
            all=whole.all,
            ap50=None if curves is None else float(curves[0].mean()),
            ap=None if curves is None else float(curves.mean()),
            tracking=tracking_scores(added(tracks), self.protocol) if all(tracks) else Tracking(),
            end_to_end=whole.end_to_end,
            reading=whole.reading,
            miou=self._manual_miou(predicted),
            degradations=self.truth.degradations_of(self.config),
            f_by_iou=detection.f_by_iou(np.sum(by_iou, axis=0)),
            dropped=sum(dropped),
            breakdowns=breakdowns(tables, self.truth),
        )
