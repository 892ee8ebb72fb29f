"""`Submission`: one prediction file, from its bytes to its scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from textrbl_ds.boxes import Boxes
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError
from textrbl_ds.eval.evaluation import score
from textrbl_ds.eval.inputs.conventions import Conventions
from textrbl_ds.eval.inputs.predictions import chosen_configs
from textrbl_ds.eval.results import Evaluation
from textrbl_ds.formats import read_submission
from textrbl_ds.leaderboard import limits
from textrbl_ds.leaderboard.entry import Declared, short_hash
from textrbl_ds.leaderboard.labels import ServedLabels


class Scored(NamedTuple):
    """What scoring one file tells about it."""

    file_hash: str
    config: str | None  # what the file was scored as, if it names no config and that is not Raw
    boxes: dict[str, int]  # by config
    result: Evaluation  # its notes say what the entry will lack


def _refuse_crowded_frames(boxes: Boxes) -> None:
    places, most = boxes.places, limits.MAX_BOXES_A_FRAME
    order = np.argsort(places)
    crowded = np.zeros(len(boxes), dtype=bool)
    crowded[order[most:]] = places[order[most:]] == places[order[:-most]]
    boxes.refuse(crowded, f"its frame has more than the limit of {most:,} boxes. Drop the lowest scores.")


def _gaps(boxes: dict[str, int], result: Evaluation, labels: ServedLabels) -> Iterator[str]:
    """Notes on the figures that the board will show as gaps."""
    if missing := [config for config in labels.configs if config not in boxes]:
        yield f"The file has nothing for {', '.join(missing)}, so it has no rank by the mean of all configs."
    if empty := [config for config, count in boxes.items() if not count]:
        yield f"The list for {', '.join(empty)} is empty, and scores 0."
    scores = [result.configs[config] for config, count in boxes.items() if count]
    if all(each.ap is None for each in scores):
        yield "There is no AP: that needs a score on every record."
    if all(each.tracking.hota is None for each in scores):
        yield "There are no tracking metrics: they need an instance_id on every record."
    if labels.has_transcripts and all(each.end_to_end is None for each in scores):
        yield "There is no end-to-end F or reading: they need the text of each record."


@dataclass(frozen=True)
class Submission:
    """A prediction file, with all that its sender says about how to read it."""

    path: Path
    file_name: str  # what its sender calls it
    config: str | None  # for a file that names none
    declared: Declared

    def score(self, labels: ServedLabels) -> Scored:
        """What `textrbl eval` gives, or raises, for a file that is within the board's limits."""
        how, truth = self.declared, labels.truth
        conventions = Conventions(how.frame_base, how.box_format, how.coordinates)
        file_hash = short_hash(limits.checked_bytes(self.path, self.file_name))
        sizes = truth.sizes_by_video(self.config or RAW)
        passed_over: list[str] = []
        parts = read_submission(self.path, self.file_name, how.format, passed_over, sizes)
        for boxes in parts.values():
            _refuse_crowded_frames(boxes)
        config = self.config if None in parts and self.config not in ("", RAW) else None
        predictions = chosen_configs(parts, config)
        result = score(predictions, truth, declared=conventions, earlier_notes=passed_over)
        counts = {name: each.all.tp + each.all.fp + each.dropped for name, each in result.configs.items()}
        notes = [*result.notes, *_gaps(counts, result, labels)]
        return Scored(file_hash, config, counts, msgspec.structs.replace(result, notes=notes))

    def score_new(self, labels: ServedLabels) -> Scored:
        """`score`, but an empty file is refused: it is a mistake, not a model."""
        if not any((scored := self.score(labels)).boxes.values()):
            raise InputError(f"{self.file_name}: it holds no prediction. Is it the right file?")
        return scored
