"""From what each box counts for to totals by video, text height and smear, and from those to scores."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from textrbl_ds._util.arrays import Array, Floats, Ints, distinct, find, groups
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.validation import numbered
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.matching.hits import Matching
from textrbl_ds.eval.metrics.figures import FIGURES
from textrbl_ds.eval.metrics.intervals import equal_rows, interval
from textrbl_ds.eval.results import Counts, Interval, Part, Reading

# Where each bin but the first begins, in Raw pixels.
HEIGHT_EDGES = (16, 32, 64)
SMEAR_EDGES = (1, 2, 4, 8, 16, 32)
UNKNOWN = "unknown"
NO_SMEAR = "no config that was scored has a smear. A dataset stores it for blur and shake configs, when it is built."


def _bin_names(edges: Sequence[int]) -> list[str]:
    return [f"under {edges[0]} px", *(f"{low}-{high} px" for low, high in pairwise(edges)), f"{edges[-1]} px and over"]


HEIGHTS, SMEARS = _bin_names(HEIGHT_EDGES), [*_bin_names(SMEAR_EDGES), UNKNOWN]


class Outcome(NamedTuple):
    """What each box of a matching adds to some counts: those of a `Counts`, or of a `Reading`."""

    truths: Sequence[Array]  # for each count, what each truth adds to it
    false: Array | None = None  # what each prediction that has no truth adds to the second count, `fp`


class Totals(NamedTuple):
    """The counts of an `Outcome`, each `[video, bin, count]`. The bins are `HEIGHTS`, and then `SMEARS` if any."""

    first: Ints  # on first frames
    all: Ints


class Bins:
    """The bins of one matching's boxes.

    A hit or a miss counts where its truth does. A false alarm counts at its own height, and at the mean smear of the
    truths in its frame.
    """

    def __init__(self, matching: Matching, truth: Truth, config: str) -> None:
        self._matching, self._first, self._scale = matching, truth.first, truth.scale_of(config)
        self._smear = truth.smear_of(matching.truth, config)
        self._shape = len(matching.videos), len(HEIGHTS), 1 if self._smear is None else len(SMEARS), 2
        self._truth_cells = self._cells(matching.truth, self._smear)

    def _cells(self, boxes: Boxes, smear: Floats | None) -> Ints:
        """Each box's place in `[video, height, smear, (first frame, later frames)]`."""
        heights = np.ascontiguousarray(boxes.bbox[:, 3])
        cells = (boxes.video - self._matching.videos.start) * len(HEIGHTS)
        cells += sum((heights >= edge / self._scale).view(np.int8) for edge in HEIGHT_EDGES)
        if smear is not None:
            bins = np.where(np.isnan(smear), SMEARS.index(UNKNOWN), np.searchsorted(SMEAR_EDGES, smear, "right"))
            cells = cells * len(SMEARS) + bins
        placed: Ints = cells * 2 + (boxes.frame != self._first[boxes.video])
        return placed

    def _smear_around(self, boxes: Boxes) -> Floats | None:
        if self._smear is None:
            return None
        known = ~np.isnan(self._smear)
        keys = self._matching.truth.frame_keys[known]
        frames = np.searchsorted(places := distinct(keys), keys)
        means = np.bincount(frames, self._smear[known]) / np.bincount(frames)
        return np.append(means.round(6), np.nan)[find(places, boxes.frame_keys)]

    def totals(self, outcome: Outcome) -> Totals:
        """The sums of an outcome over each video's bins."""
        size = int(np.prod(self._shape))
        sums = [np.bincount(self._truth_cells, amounts, size) for amounts in outcome.truths]
        if outcome.false is not None:
            false = self._matching.predicted[rows := np.flatnonzero(outcome.false)]
            sums[1] = sums[1] + np.bincount(self._cells(false, self._smear_around(false)), outcome.false[rows], size)
        cells = np.stack(sums, axis=-1).astype(np.int64).reshape(*self._shape, len(sums))
        bins = cells[:, :, 0] if self._smear is None else np.concatenate([cells.sum(2), cells.sum(1)], axis=1)
        first, later = bins[:, :, 0], bins[:, :, 1]
        return Totals(first.copy(), first + later)


def _interval(videos: Ints, figure: str) -> Interval | None:
    return interval(videos[:, None], FIGURES[figure]) if len(videos) > 1 else None


def _bin_counts(totals: list[int]) -> Counts:
    counts = Counts.of(*totals)
    return replace(counts, precision=None, f=None) if counts.recall is None else counts


def _counts(videos: Ints, totals: list[int], is_bin: bool) -> Counts:
    counts = _bin_counts(totals) if is_bin else Counts.of(*totals)
    return counts if counts.f is None else replace(counts, f_interval=_interval(videos, "f"))


def _reading(videos: Ints, totals: list[int]) -> Reading:
    return replace(
        Reading.of(*totals),
        accuracy_interval=_interval(videos, "accuracy"),
        cer_interval=_interval(videos, "cer"),
        track_accuracy_interval=_interval(videos, "track-accuracy"),
    )


def part_of(tables: Mapping[str, Ints], is_bin: bool = True) -> Part:
    """The scores of counts `[video, count]`, given under the names of `Part`'s fields.

    A bin without truth has no figures, but its false alarms are counted.
    """
    totals = {name: videos.sum(0).tolist() for name, videos in tables.items()}
    counts = {name: _counts(videos, totals[name], is_bin) for name, videos in tables.items() if name != "reading"}
    reading = _reading(tables["reading"], totals["reading"]) if "reading" in tables else None
    return Part(counts["first"], counts["all"], counts.get("end_to_end"), reading)


def by_video(tables: Mapping[str, Ints]) -> dict[str, Ints]:
    """`[video, count]` from `[video, bin, count]`."""
    return {name: np.einsum("vbc->vc", table[:, : len(HEIGHTS)]) for name, table in tables.items()}


def _of_bin(tables: Mapping[str, Ints], number: int) -> Part:
    own = {name: table[:, number] for name, table in tables.items()}
    if "reading" in own:
        # A track passes through many heights and smears, so no bin has it.
        own["reading"] = own["reading"] * (1, 1, 1, 1, 0, 0)
    return part_of(own)


def _each_video(videos: Mapping[str, Ints], names: Sequence[str]) -> dict[str, Part]:
    """What `part_of` gives for each video alone. Photographs are many and their counts few, so equal ones share it."""
    examples, kinds = equal_rows(np.hstack(list(videos.values())))
    columns: list[list[Any]] = [
        [Reading.of(*row) if name == "reading" else _bin_counts(row) for row in videos[name][examples].tolist()]
        for name in Part.__struct_fields__
        if name in videos
    ]
    parts = list(map(Part, *columns))
    return dict(zip(names, map(parts.__getitem__, kinds.tolist())))


def breakdowns(tables: Mapping[str, Ints], truth: Truth) -> dict[str, dict[str, Part]]:
    """Every breakdown that the truth allows, from counts `[video, bin, count]` under the names of `Part`'s fields."""
    videos, found = by_video(tables), {}
    for kind, values in truth.groups.items():
        if any(values):
            labels, codes = numbered([value or UNKNOWN for value in values])
            rows = {labels[code]: own for code, own in groups(codes)}
            found[kind] = {
                label: part_of({name: table.take(rows[label], axis=0) for name, table in videos.items()})
                for label in sorted(labels)
            }
    found["height"] = {name: _of_bin(tables, number) for number, name in enumerate(HEIGHTS)}
    if tables["all"].shape[1] > len(HEIGHTS):
        found["smear"] = {name: _of_bin(tables, number) for number, name in enumerate(SMEARS, len(HEIGHTS))}
    return found | {"video": _each_video(videos, truth.videos)}
