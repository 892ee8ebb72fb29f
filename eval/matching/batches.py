"""Every metric is made of counts that add over videos, so videos are matched and counted in batches, on all cores."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from textrbl_ds._util import parallel
from textrbl_ds.boxes import Boxes
from textrbl_ds.eval.matching.hits import Matching, match

# Boxes of both sides. A batch's arrays stay in the cache, and the next batch uses their memory again.
BATCH = 200_000
_WORTH_A_CORE = 30_000
_Counts = TypeVar("_Counts", bound=tuple[Any, ...])


def counted_in_batches(
    truth: Boxes, predicted: Boxes, protocol: str, count: Callable[[Matching], _Counts]
) -> list[_Counts]:
    """`count` of the `match` of each run of whole videos, in their order."""
    truths, predictions = (np.bincount(side.video, minlength=len(truth.videos)) for side in (truth, predicted))
    before = np.cumsum([np.append(0, truths), np.append(0, predictions)], axis=1)
    boxes = len(truth) + len(predicted)
    batches = max(boxes // BATCH + 1, min(parallel.cores(), boxes // _WORTH_A_CORE))
    cuts = np.searchsorted(before.sum(0), np.arange(1, batches) * boxes / batches).tolist()
    edges = sorted({0, *cuts, len(truth.videos)})
    order = np.argsort(predicted.video.astype(np.min_scalar_type(len(truth.videos))), kind="stable")

    def batch(videos: tuple[int, int]) -> _Counts:
        own_truths, own_predictions = (slice(*side) for side in before[:, videos].tolist())
        return count(match(truth[own_truths], predicted[order[own_predictions]], protocol))

    return parallel.each(batch, pairwise(edges))


def added(parts: Sequence[_Counts]) -> _Counts:
    """The sum of named tuples, field by field."""
    totals: list[Any] = [sum(field) for field in zip(*parts)]
    return type(parts[0])(*totals)
