"""Array types, and the few index operations that NumPy lacks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Float32s = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
Array = NDArray[Any]


def as_pixels(image: Array) -> Pixels:
    """What OpenCV gives for bytes, under its true type."""
    return np.asarray(image, dtype=np.uint8)


def contiguous(pixels: Pixels) -> Pixels:
    """As a kernel takes them, copied only if need be. It would be compiled anew for strided or read-only ones."""
    return np.require(pixels, requirements=["C", "W"])


def reuse_freed_memory() -> None:
    """Keeps the memory of freed arrays for the next ones, which saves a page fault for every 4 KB of them.

    glibc hands a freed block back to the system only if it is larger than any that it has seen freed, up to 32 MB. So
    one such block is freed here. It is never touched, and costs nothing with any allocator.
    """
    np.empty(31 << 20, dtype=np.uint8)


def ranges(starts: Ints, counts: Ints) -> Ints:
    """`range(start, start + count)` for each pair, end to end.

    >>> ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    joined: Ints = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return joined


def run_starts(values: Array) -> Flags:
    """Where each run of equal values begins."""
    starts = np.ones(len(values), dtype=bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def distinct(values: Ints) -> Ints:
    """The values, sorted, once each. `np.unique` hashes, which is many times slower on large keys."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def dense(values: Ints) -> Ints:
    """The values numbered from 0 without gaps, in their order."""
    return np.unique(values, return_inverse=True)[1]


def groups(keys: Array) -> Iterator[tuple[int, Ints]]:
    """Each key in ascending order, with the rows that have it in their own order."""
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(run_starts(keys[order])).tolist()
    for start, stop in zip(starts, [*starts[1:], len(keys)]):
        yield int(keys[order[start]]), order[start:stop]


def find(sorted_keys: Ints, keys: Ints) -> Ints:
    """The position of each key in `sorted_keys`, or -1."""
    if not len(sorted_keys):
        return np.full(len(keys), -1)
    at = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[at] == keys, at, -1)


def scramble(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser: a one-to-one hash of 64-bit integers."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def chunks(costs: Ints, size: int) -> list[slice]:
    """Runs of rows that each cost about `size` in all, to bound the memory of work that is done a run at a time.

    >>> chunks(np.array([2, 1, 2, 9, 1]), 4)
    [slice(0, 3, None), slice(3, 4, None), slice(4, 5, None)]
    """
    starts = np.flatnonzero(run_starts((np.cumsum(costs) - costs) // size)).tolist()
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(costs)])]
