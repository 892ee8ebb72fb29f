"""`Boxes`: keyframes, manual subsets, truth and predictions as one table of arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textrbl_ds import geometry
from textrbl_ds.arrays import Array, Flags, Floats, Ints, groups, scramble
from textrbl_ds.errors import InputError

NO_ID = -1

# What each column holds where a record is silent.
BLANKS: dict[str, Array] = {
    "video": np.array(0),
    "frame": np.array(-1),
    "bbox": np.full(4, np.nan),
    "quad": np.full(8, np.nan),
    "instance_id": np.array(NO_ID),
    "text": np.array(None, dtype=object),
    "score": np.array(np.nan),
    "confidence": np.array(np.nan),
    "ignore": np.array(False),
    "keyframe": np.array(True),
    "outside": np.array(False),
    "image_id": np.array(NO_ID),
    "record": np.array(0),
}


def is_blank(column: Array) -> bool:
    """Whether no record gave this column; such a column takes no memory."""
    return column.strides[0] == 0 and not column.flags.writeable


def literal(text: str) -> str:
    """`text` as it must stand in a problem for `Boxes.refuse`."""
    return text.replace("{", "{{").replace("}", "}}")


@lru_cache(256)
def _blank(name: str, length: int) -> Array:
    return np.broadcast_to(BLANKS[name], (length, *BLANKS[name].shape))


@dataclass(frozen=True, eq=False, repr=False)
class Boxes:
    """One row a record. A missing number is NaN, a missing ID is `NO_ID` and a missing text is None."""

    videos: tuple[str, ...]
    video: Ints  # index into `videos`
    frame: Ints
    bbox: Floats
    quad: Floats
    instance_id: Ints
    text: Array
    score: Floats
    confidence: Floats
    ignore: Flags
    keyframe: Flags
    outside: Flags
    image_id: Ints
    record: Ints  # the row's place in its file, from 1, for messages
    id_names: Mapping[int, str] = field(default_factory=dict)  # IDs that were given as words
    source: str = "records"

    @classmethod
    def of(cls, videos: Sequence[str], frame: Ints, **columns: Array) -> "Boxes":
        """A table of arrays that are known to be valid. Users' data goes through `from_records` or `from_columns`."""
        given = {"frame": frame, "record": np.arange(1, len(frame) + 1), **columns}
        filled: dict[str, Any] = {name: given[name] if name in given else _blank(name, len(frame)) for name in BLANKS}
        return cls(tuple(videos), **filled)

    @classmethod
    def empty(cls) -> "Boxes":
        return cls.of((), np.empty(0, dtype=np.int64))

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any], source: str = "records", video_id: str | None = None) -> "Boxes":
        """Validate one list or array a field. `video_id` stands in where a record names no video."""
        from textrbl_ds.validation import validated

        return validated(columns, source, video_id)

    @classmethod
    def from_records(cls, records: Iterable[Any], source: str = "records", video_id: str | None = None) -> "Boxes":
        from textrbl_ds.validation import columns_of

        return cls.from_columns(columns_of(list(records), source), source, video_id)

    @classmethod
    def concat(cls, parts: Sequence["Boxes"]) -> "Boxes":
        if not parts:
            return cls.empty()
        videos = tuple(dict.fromkeys(name for part in parts for name in part.videos))
        number = {name: index for index, name in enumerate(videos)}
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in BLANKS
            if name == "frame" or not all(is_blank(getattr(part, name)) for part in parts)
        }
        columns["video"] = np.concatenate([part.video_numbers(number) for part in parts])
        names = {key: name for part in parts for key, name in part.id_names.items()}
        return replace(cls.of(videos, **columns), id_names=names, source=parts[0].source)

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<Boxes: {len(self)} records from {self.source}>"

    def __getitem__(self, rows: Array | slice) -> "Boxes":
        """The rows that a slice, a mask or a list of indices picks."""
        if isinstance(rows, slice):
            return replace(self, **{name: getattr(self, name)[rows] for name in BLANKS})
        if rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        picked: dict[str, Any] = {
            name: _blank(name, len(rows)) if is_blank(column := getattr(self, name)) else column.take(rows, axis=0)
            for name in BLANKS
        }
        return replace(self, **picked)

    @property
    def has_quad(self) -> Flags:
        return ~np.isnan(self.quad[:, 0])

    @property
    def outlines(self) -> Floats:
        """Each record's quad, or the corners of its box where it has none."""
        return np.where(self.has_quad[:, None], self.quad, geometry.quads_of(self.bbox))

    @property
    def lost(self) -> Flags:
        """The boxes that a tracker wrote while it could not see their instance."""
        return self.ignore if is_blank(self.ignore) else self.ignore & (self.confidence == 0)

    @property
    def places(self) -> Ints:
        """A number for each row's frame, whether it names a video and frame or an `image_id`."""
        keys = self.video << 32 | self.frame
        return keys if is_blank(self.image_id) else np.where(self.frame < 0, -self.image_id - 1, keys)

    def video_numbers(self, numbers: Mapping[str, int]) -> Ints:
        """Each row's video under another numbering; -1 where `numbers` lacks it."""
        table = [numbers.get(name, -1) for name in self.videos]
        same = table == list(range(len(table))) and not is_blank(self.video)
        return self.video if same else np.array(table, dtype=np.int64)[self.video]

    def of_videos(self, names: Iterable[str]) -> "Boxes":
        return self[self.video_numbers(dict.fromkeys(names, 0)) == 0]

    def between(self, frames: range) -> "Boxes":
        return self[(self.frame >= frames.start) & (self.frame < frames.stop)]

    def by_video(self) -> Iterator[tuple[str, "Boxes"]]:
        for number, rows in groups(self.video):
            yield (
                self.videos[number],
                replace(self[rows], videos=(self.videos[number],), video=_blank("video", len(rows))),
            )

    def by_frame(self) -> Iterator[tuple[int, "Boxes"]]:
        for frame, rows in groups(self.frame):
            yield frame, self[rows]

    def sorted(self) -> "Boxes":
        """By video name, frame and ID."""
        rank = self.video_numbers({name: index for index, name in enumerate(sorted(self.videos))})
        return self[np.lexsort((self.instance_id, self.frame, rank))]

    def scaled(self, x: float | Floats, y: float | Floats) -> "Boxes":
        """Every box and quad times a factor an axis: one for all rows, or one a row."""
        factors = np.stack([x, y], axis=-1)
        quad = self.quad if is_blank(self.quad) else self.quad * np.tile(factors, 4)
        return replace(self, bbox=self.bbox * np.tile(factors, 2), quad=quad)

    def row_hashes(self) -> NDArray[np.uint64]:
        """A number for each row from its box, ID and score. It gives rows an order that no file's order changes."""
        mixed = self.instance_id.astype(np.uint64)
        for column in (self.ignore, *self.bbox.T.view(np.uint64), self.score.view(np.uint64)):
            mixed ^= column
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        return mixed

    def fingerprint(self) -> str:
        """The same for the same boxes in the same frames, in any order."""
        places = scramble((self.video << 32 | self.frame).astype(np.uint64))
        return f"{int(scramble(self.row_hashes() ^ places).sum()):016x}"

    def refuse(self, wrong: Flags | np.bool_, problem: str) -> None:
        """Raise for the first row that is `wrong`. `{video}`, `{frame}`, `{bbox}` and `{id}` stand for its values."""
        if not wrong.any():
            return
        row, others = int(wrong.argmax()), int(wrong.sum()) - 1
        key = int(self.instance_id[row])
        said = problem.format(
            video=repr(self.videos[self.video[row]]),
            frame=self.frame[row],
            bbox=self.bbox[row].tolist(),
            id=self.id_names.get(key, key),
        )
        more = f" ({others:,} more like it.)" if others else ""
        raise InputError(f"{self.source}, record {self.record[row]}: {said}{more}")

    def fields(self) -> dict[str, tuple[Array, Flags]]:
        """Each record field that any row has: its values, and the rows that have it."""
        placed, ids = self.frame >= 0, self.instance_id
        fields = {
            "video_id": (np.array(self.videos, dtype=object)[self.video], placed),
            "frame": (self.frame, placed),
            "image_id": (self.image_id, ~placed),
            "instance_id": (
                np.array([self.id_names.get(k, k) for k in ids.tolist()], object) if self.id_names else ids,
                ids != NO_ID,
            ),
            "bbox": (self.bbox, ~np.isnan(self.bbox[:, 0])),
            "quad": (self.quad, self.has_quad),
            "text": (self.text, np.not_equal(self.text, np.array(None))),
            "score": (self.score, ~np.isnan(self.score)),
            "confidence": (self.confidence, ~np.isnan(self.confidence)),
            "ignore": (self.ignore, self.ignore),
            "keyframe": (self.keyframe, np.full(len(self), not self.keyframe.all())),
            "outside": (self.outside, self.outside),
        }
        needed = () if len(self) else ("video_id", "frame", "bbox")
        return {name: (values, has) for name, (values, has) in fields.items() if has.any() or name in needed}

    def to_columns(self) -> dict[str, list[Any]]:
        """`fields` as lists, with None where a row lacks one."""
        return {
            name: values.tolist() if has.all() else [v if h else None for v, h in zip(values.tolist(), has.tolist())]
            for name, (values, has) in self.fields().items()
        }

    def to_records(self) -> list[dict[str, Any]]:
        columns = self.to_columns()
        return [
            {name: value for name, value in zip(columns, row) if value is not None} for row in zip(*columns.values())
        ]
