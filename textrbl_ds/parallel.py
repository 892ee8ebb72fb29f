"""Threads. Decoders, encoders and kernels release the GIL, so threads use every core and need no start-up."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(pool: Executor, function: Callable[[_In], _Out], items: Iterable[_In], ahead: int) -> Iterator[_Out]:
    """Like `pool.map`, but it takes at most `ahead` items before their results are taken, so memory stays flat."""
    pending: deque[Future[_Out]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def each(function: Callable[[_In], _Out], items: Iterable[_In], workers: int | None = None) -> list[_Out]:
    """`function` of every item. The first error drops the items that have not begun."""
    with ThreadPoolExecutor(workers or cores()) as pool:
        return list(pool.map(function, items))
