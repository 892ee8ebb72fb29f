"""Threads. Decoders, encoders and kernels release the GIL, so threads use every core and need no start-up."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event, Lock, local
from typing import Generic, TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")
_worker = local()


class Lazy(Generic[_Out]):
    """A value that the first thread to call for it makes, while the others wait. What made it is then let go."""

    def __init__(self, make: Callable[[], _Out]) -> None:
        self._make: Callable[[], _Out] | None = make
        self._lock = Lock()

    @classmethod
    def of(cls, value: _Out) -> "Lazy[_Out]":
        """One whose value is already made."""
        return cls(lambda: value)

    def __call__(self) -> _Out:
        with self._lock:
            if self._make:
                self._value, self._make = self._make(), None
        return self._value


def branches(items: Iterator[_Out], count: int) -> list[Iterator[_Out]]:
    """Like `itertools.tee`, which holds on to up to 57 items that every branch has passed; this holds none."""
    queues: list[deque[_Out]] = [deque() for _ in range(count)]

    def branch(own: deque[_Out]) -> Iterator[_Out]:
        while True:
            if not own:
                if (item := next(items, None)) is None:
                    return
                for queue in queues:
                    queue.append(item)
            yield own.popleft()

    return [branch(queue) for queue in queues] if count > 1 else [items]


def delayed(items: Iterator[_Out], count: int) -> Iterator[_Out]:
    """`items`, each given only once `count` more have been taken."""
    held: deque[_Out] = deque()
    for item in items:
        held.append(item)
        if len(held) > count:
            yield held.popleft()
    yield from held


def cores() -> int:
    """How many this process may use."""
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


@contextmanager
def read_ahead(items: Iterator[_Out], count: int, at_first: int = 0) -> Iterator[Iterator[_Out]]:
    """`items`, none of them None, which a thread takes from now on and up to `count` before they are asked for.

    It takes `at_first` at once, if that is more.
    """
    pool = ThreadPoolExecutor(1)
    pending = deque(pool.submit(next, items, None) for _ in range(max(count, at_first)))

    def taken() -> Iterator[_Out]:
        while (item := pending.popleft().result()) is not None:
            if len(pending) < count:
                pending.append(pool.submit(next, items, None))
            yield item

    try:
        yield taken()
    finally:
        pool.shutdown(cancel_futures=True)


def each(function: Callable[[_In], _Out], items: Iterable[_In], workers: int | None = None) -> list[_Out]:
    """`function` of every item. The first error drops the items that have not begun."""
    interrupted = Event()
    with ThreadPoolExecutor(workers or cores(), initializer=setattr, initargs=(_worker, "stop", interrupted)) as pool:
        try:
            return list(pool.map(function, items))
        except KeyboardInterrupt:
            interrupted.set()
            raise


def stop_if_interrupted() -> None:
    """Ctrl-C reaches only the main thread, so the long jobs of `each` call this now and then."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise KeyboardInterrupt
