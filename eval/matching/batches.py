"""Every metric is made of counts that add over videos, so videos are matched and counted in batches, on all cores."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from textrbl_ds._util import parallel
from textrbl_ds.boxes import Boxes
from textrbl_ds.eval.matching.hits import Matching, match
from textrbl_ds.eval.matching.overlaps import MAX_OVERLAPS, TooManyOverlaps

# Boxes of both sides. A batch's arrays stay in the cache, and the next batch uses their memory again.
BATCH = 100_000
_WORTH_A_CORE = 30_000
_MAX_WORKERS = 8  # more would add memory, and only wait for the interpreter
_Counts = TypeVar("_Counts")
_Sums = TypeVar("_Sums", bound=tuple[Any, ...])


def counted_in_batches(
    truth: Boxes, predicted: Boxes, protocol: str, count: Callable[[Matching], _Counts]
) -> list[_Counts]:
    """`count` of the `match` of each run of whole videos, in their order.

    At most `MAX_OVERLAPS` pairs of boxes are in memory at a time, so a video with more is refused.
    """
    truths, predictions = (np.bincount(side.video, minlength=len(truth.videos)) for side in (truth, predicted))
    before = np.cumsum([np.append(0, truths), np.append(0, predictions)], axis=1)
    boxes = len(truth) + len(predicted)
    wanted = max(boxes // BATCH + 1, min(parallel.cores(), boxes // _WORTH_A_CORE))
    cuts = np.searchsorted(before.sum(0), np.arange(1, wanted) * boxes / wanted).tolist()
    batches = [range(*ends) for ends in pairwise(sorted({0, *cuts, len(truth.videos)}))]
    order = np.argsort(predicted.video.astype(np.min_scalar_type(len(truth.videos))), kind="stable")
    workers = min(parallel.cores(), len(batches), _MAX_WORKERS)

    def counted(videos: range, limit: int) -> list[_Counts]:
        """Empty if the videos have over `limit` overlaps."""
        own_truths, own_predictions = (slice(*side) for side in before[:, [videos.start, videos.stop]].tolist())
        try:
            return [count(match(truth[own_truths], predicted[order[own_predictions]], protocol, videos, limit))]
        except TooManyOverlaps:
            if len(videos) == 1 and limit == MAX_OVERLAPS:
                raise
            return []

    def alone(videos: range) -> list[_Counts]:
        half = len(videos) // 2
        return counted(videos, MAX_OVERLAPS) or alone(videos[:half]) + alone(videos[half:])

    # A batch that is too crowded to share the memory waits until the others are done.
    together = parallel.each(lambda videos: counted(videos, MAX_OVERLAPS // workers), batches, workers)
    return [part for videos, parts in zip(batches, together) for part in parts or alone(videos)]


def added(parts: Sequence[_Sums]) -> _Sums:
    """The sum of named tuples, field by field."""
    totals: list[Any] = [sum(field) for field in zip(*parts)]
    return type(parts[0])(*totals)
