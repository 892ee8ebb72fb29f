"""Which videos show the same footage: copies, re-encodings, other sizes, mirror images and overlapping cuts.

A video's signature is a tiny picture of each frame's edges. Where two cuts of one recording overlap, one begins or ends
inside the other, so only a few frames of each need be looked for among all the frames of the rest.
"""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from textrbl_ds._util.arrays import Array, Float32s, Ints
from textrbl_ds._util.files import replacing
from textrbl_ds.dataset.images import stored_images
from textrbl_ds.dataset.manifest import VideoEntry
from textrbl_ds.video.frames import EncodedFrame, Frame

WIDTH, HEIGHT = 32, 18
SAME_PICTURE = 0.92  # the correlation of two signatures
_ROUGHLY_SAME = 0.8  # the same at half their size, which is tried first
EDGE_LEVELS = 2  # the least difference from its surroundings that is an edge
MIN_EDGES = 0.08  # the share of a frame that must show any, for it to tell footage apart
END_FRAMES, STEP = 3, 25  # the frames that are looked for: so many at each end, and one in so many between
_BLOCK = 2048  # frames compared at a time
Pair = tuple[str, str]


class Stretch(NamedTuple):
    """Some frames of one file."""

    sha256: str
    start: int
    end: int

    @classmethod
    def of(cls, entry: VideoEntry) -> "Stretch":
        return cls(entry.source_sha256, entry.start, entry.end)

    @classmethod
    def named(cls, stem: str) -> "Stretch":
        """The stretch whose `file_name` has this stem."""
        sha256, start, end = stem.split("-")
        return cls(sha256, int(start), int(end))

    @property
    def file_name(self) -> str:
        return f"{self.sha256}-{self.start}-{self.end}.npy"


def signature_of(frame: Frame) -> Array:
    """`HEIGHT * WIDTH` signed bytes, in which strong and faint edges count about alike. Zeros for a blank frame."""
    import cv2

    from textrbl_ds.video.shots import without_bars

    small = cv2.resize(frame.thumbnail.astype(np.float32), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    edges = without_bars(small - cv2.blur(small, (5, 5)))
    shown = np.count_nonzero(abs(edges) > EDGE_LEVELS) >= MIN_EDGES * edges.size
    return np.asarray(127 * np.tanh(edges / (0.5 * edges.std() + 1)) * shown, np.int8).ravel()


def write_signature(path: Path, rows: Iterable[Array]) -> None:
    """`rows` are the `signature_of` each frame."""
    with replacing(path) as partial:
        np.save(partial, np.array(list(rows)))


def read_signature(path: Path) -> Array | None:
    """`[frame, HEIGHT * WIDTH]`; None if the file is missing or damaged."""
    try:
        signature: Array = np.load(path)
    except (OSError, ValueError, EOFError):
        return None
    return signature if signature.shape[1:] == (WIDTH * HEIGHT,) else None


def stored_signature(entry: VideoEntry, raw_file: Path) -> Array:
    """Of a video whose signature was not kept, from its Raw images."""
    return np.array(
        [signature_of(EncodedFrame(image.data)) for image in stored_images(raw_file, entry.start, entry.frames)]
    )


def _unit(rows: Array) -> Float32s:
    vectors = rows.astype(np.float32)
    units: Float32s = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return units


def _rough(rows: Array) -> Float32s:
    cells = rows.reshape(-1, HEIGHT, WIDTH).astype(np.int16)
    halved = cells[:, ::2] + cells[:, 1::2]
    return _unit((halved[:, :, ::2] + halved[:, :, 1::2]).reshape(len(rows), -1))


def _sought(signature: Array) -> Array:
    """The rows to look for in other footage, each also as it is in a mirror."""
    shown = signature[signature.any(1)]
    frames = np.arange(len(shown))
    sought = shown[(frames < END_FRAMES) | (frames >= len(shown) - END_FRAMES) | (frames % STEP == 0)]
    return np.concatenate([sought, sought.reshape(-1, HEIGHT, WIDTH)[..., ::-1].reshape(sought.shape)])


def _joined(signatures: Mapping[int, Array]) -> tuple[Array, Ints]:
    rows = np.concatenate([np.empty((0, WIDTH * HEIGHT), np.int8), *signatures.values()])
    return rows, np.repeat(np.array(list(signatures), np.int64), [len(each) for each in signatures.values()])


def _matches(sought: Mapping[int, Array], among: Mapping[int, Array]) -> set[tuple[int, int]]:
    """The pairs of different keys that have a frame in common."""
    (queries, askers), (frames, owners), found = _joined(sought), _joined(among), set[tuple[int, int]]()
    rough_queries = _rough(queries) if len(queries) else queries
    for first in range(0, len(frames), _BLOCK):
        rough_frames = _rough(frames[first : first + _BLOCK]).T
        for start in range(0, len(queries), _BLOCK):
            near = rough_queries[start : start + _BLOCK] @ rough_frames > _ROUGHLY_SAME
            near &= askers[start : start + _BLOCK, None] != owners[first : first + _BLOCK]
            rows, columns = start + np.flatnonzero(near.any(1)), first + np.flatnonzero(near.any(0))
            row, column = np.nonzero(_unit(queries[rows]) @ _unit(frames[columns]).T > SAME_PICTURE)
            found |= set(zip(askers[rows[row]].tolist(), owners[columns[column]].tolist()))
    return found


def same_footage(signatures: Mapping[Stretch, Array], new: Collection[Stretch]) -> set[Pair]:
    """The hashes of the files that show the same pictures, for the pairs in which at least one stretch is `new`."""
    stretches = list(signatures)
    every = dict(enumerate(signatures.values()))
    fresh = {number: signature for number, signature in every.items() if stretches[number] in new}
    pairs = _matches({number: _sought(signature) for number, signature in fresh.items()}, every)
    pairs |= _matches({number: _sought(signature) for number, signature in every.items() if number not in fresh}, fresh)
    hashes = ((stretches[a].sha256, stretches[b].sha256) for a, b in pairs)
    return {(min(pair), max(pair)) for pair in hashes if pair[0] != pair[1]}


def groups_of(pairs: Iterable[Pair]) -> dict[str, str]:
    """For each hash in `pairs`, one that stands for all that are joined to it, directly or through others."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while leaders.setdefault(name, name) != name:
            leaders[name] = name = leaders[leaders[name]]
        return name

    for a, b in pairs:
        leaders[leader(a)] = leader(b)
    return {name: leader(name) for name in list(leaders)}


def leaks(videos: Iterable[VideoEntry], pairs: Iterable[Pair]) -> list[tuple[VideoEntry, VideoEntry]]:
    """The pairs of videos that show the same footage in different splits."""
    by_hash: dict[str, list[VideoEntry]] = {}
    for video in videos:
        by_hash.setdefault(video.source_sha256, []).append(video)
    found = {
        tuple(sorted((a.video_id, b.video_id))): (a, b) if a.video_id < b.video_id else (b, a)
        for first, second in (*zip(by_hash, by_hash), *pairs)
        for a in by_hash.get(first, ())
        for b in by_hash.get(second, ())
        if a.split != b.split
    }
    return [found[names] for names in sorted(found)]


def describe_leak(a: VideoEntry, b: VideoEntry) -> str:
    """A sentence for one pair of `leaks`."""
    return f"{a.video_id} ({a.split}) and {b.video_id} ({b.split}) are the same footage."
