"""`Boxes`: keyframes, manual subsets, truth and predictions as one table of arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from hashlib import blake2b
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Flags, Floats, Ints, groups, run_starts, scramble
from textrbl_ds.boxes import keys
from textrbl_ds.boxes.fields import BLANKS, MAX_COORDINATE, MODEL, NO_ID, PERSON, field_name
from textrbl_ds.boxes.validation import columns_of, validated
from textrbl_ds.errors import InputError


def is_blank(column: Array) -> bool:
    """Whether no record gave this column; such a column takes no memory."""
    return column.strides[0] == 0 and not column.flags.writeable


def literal(text: str) -> str:
    """`text` as it must stand in a problem for `Boxes.refuse`."""
    return text.replace("{", "{{").replace("}", "}}")


@lru_cache(256)
def _blank(name: str, length: int) -> Array:
    return np.broadcast_to(BLANKS[name], (length, *BLANKS[name].shape))


def _text_hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())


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
    model_made: Flags  # the record's `origin` is `model`
    image_id: Ints
    record: Ints  # the row's place in its file, from 1, for messages
    id_names: Mapping[int, str] = field(default_factory=dict)  # IDs that were given as words
    source: str = "records"  # what messages call them
    whole_source: str | None = None  # the file, where `source` is one config's part of it
    video_implied: bool = False  # no record named its video, so that name comes from the file

    @classmethod
    def of(cls, videos: Sequence[str], frame: Ints, **columns: Array) -> "Boxes":
        """A table of arrays that are known to be valid. Users' data goes through `from_records` or `from_columns`."""
        given = {"frame": frame, "record": np.arange(1, len(frame) + 1), **columns}
        filled: dict[str, Any] = {name: given[name] if name in given else _blank(name, len(frame)) for name in BLANKS}
        return cls(tuple(videos), **filled)

    @classmethod
    def empty(cls) -> "Boxes":
        """A table with no rows."""
        return cls.of((), np.empty(0, dtype=np.int64))

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any], source: str = "records", video_id: str | None = None) -> "Boxes":
        """Validate one list or array a field. `video_id` stands in where a record names no video."""
        if (given := validated(columns, source, video_id)) is None:
            return replace(cls.empty(), source=source)
        boxes = replace(cls.of(given.videos, **given.arrays), source=source, id_names=given.id_names)
        names = next((values for name, values in columns.items() if field_name(name) == "video_id"), [None])
        if len(given.videos) == 1 and names[0] in (None, ""):
            boxes = replace(boxes, video_implied=True)
        _refuse_invalid(boxes)
        return boxes

    @classmethod
    def from_records(cls, records: Iterable[Any], source: str = "records", video_id: str | None = None) -> "Boxes":
        """Validate one dict a box. Messages call them `source`; `video_id` stands in where a record names no video.

        >>> Boxes.from_records([{"frame": "3", "quad": [0, 0, 9, 0, 9, 5, 0, 5]}], video_id="shop").bbox.tolist()
        [[0.0, 0.0, 9.0, 5.0]]
        """
        return cls.from_columns(columns_of(list(records), source), source, video_id)

    @classmethod
    def concat(cls, parts: Sequence["Boxes"]) -> "Boxes":
        """The rows of all `parts` in order. Videos of the same name become one."""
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
        implied = all(part.video_implied for part in parts if part.videos)
        return replace(cls.of(videos, **columns), id_names=names, source=parts[0].source, video_implied=implied)

    def __getstate__(self) -> dict[str, Any]:
        """For pickling, which would fill in the columns that take no memory."""
        blank = [name for name in BLANKS if name != "frame" and is_blank(getattr(self, name))]
        return {name: value for name, value in vars(self).items() if name not in blank}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: _blank(name, len(state["frame"])) for name in BLANKS} | state)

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
    def file_name(self) -> str:
        """What messages call the whole file, where `source` may be one config of it."""
        return self.whole_source or self.source

    @property
    def has_quad(self) -> Flags:
        """The rows that have a quad of their own."""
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
    def scored(self) -> Flags:
        """The boxes that count as truth: neither ignored nor `outside`."""
        return ~self.ignore & ~self.outside

    @property
    def frame_keys(self) -> Ints:
        """Each row's video and frame as one number; `keys.major` and `keys.minor` give them back."""
        return keys.pack(self.video, self.frame)

    @property
    def places(self) -> Ints:
        """A number for each row's frame, whether it names a video and frame or an `image_id`."""
        placed = self.frame_keys
        return placed if is_blank(self.image_id) else np.where(self.frame < 0, -self.image_id - 1, placed)

    def video_numbers(self, numbers: Mapping[str, int]) -> Ints:
        """Each row's video under another numbering; -1 where `numbers` lacks it."""
        table = np.fromiter(map(numbers.get, self.videos, repeat(-1)), np.int64, len(self.videos))
        same = not is_blank(self.video) and (table == np.arange(len(table))).all()
        return self.video if same else table[self.video]

    def of_videos(self, names: Iterable[str]) -> "Boxes":
        """The rows of these videos."""
        return self[self.video_numbers(dict.fromkeys(names, 0)) == 0]

    def between(self, frames: range) -> "Boxes":
        """The rows on these frames."""
        return self[(self.frame >= frames.start) & (self.frame < frames.stop)]

    def by_video(self) -> Iterator[tuple[str, "Boxes"]]:
        """Each video's name and rows, for those that have any."""
        for number, rows in groups(self.video):
            yield (
                self.videos[number],
                replace(self[rows], videos=(self.videos[number],), video=_blank("video", len(rows))),
            )

    def by_frame(self) -> Iterator[tuple[int, "Boxes"]]:
        """Each frame number in ascending order, with its rows."""
        for frame, rows in groups(self.frame):
            yield frame, self[rows]

    def sorted(self) -> "Boxes":
        """By video name, frame and ID."""
        rank = self.video_numbers({name: index for index, name in enumerate(sorted(self.videos))})
        return self[np.lexsort((self.instance_id, self.frame, rank))]

    def model_share(self) -> float | None:
        """The share of the scored boxes that are model-labelled; None if none is scored."""
        scored = self.scored
        return (
            float(np.count_nonzero(self.model_made & scored) / total) if (total := np.count_nonzero(scored)) else None
        )

    def latest_keyframes(self) -> Ints:
        """For each row, that of its instance's last keyframe up to its frame; its own where there is none."""
        order = np.lexsort((self.frame, self.instance_id, self.video))
        positions = np.arange(len(self))
        begins = run_starts(self.instance_id[order]) | run_starts(self.video[order])
        latest = order[np.maximum.accumulate(np.where(self.keyframe[order] | begins, positions, 0))]
        rows = np.empty_like(order)
        rows[order] = np.where(self.keyframe[latest], latest, order)
        return rows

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

    def detail_hashes(self) -> NDArray[np.uint64]:
        """A number for each row from what `row_hashes` leaves out: its transcript and its quad. 0 if it has neither."""
        mixed = np.zeros(len(self), dtype=np.uint64)
        if not is_blank(self.text):
            texts = self.text.tolist()
            known = {text: _text_hash(text) if text else 0 for text in set(texts)}
            mixed = np.fromiter(map(known.__getitem__, texts), np.uint64, len(texts))
        if (rows := self.has_quad).any():
            mixed[rows] = reduce(
                lambda so_far, column: scramble(so_far ^ column), self.quad[rows].T.view(np.uint64), mixed[rows]
            )
        return mixed

    def fingerprint(self) -> str:
        """The same for the same boxes, quads and transcripts in the same frames, in any order."""
        places = scramble(self.frame_keys.astype(np.uint64))
        return f"{int(scramble(self.row_hashes() ^ self.detail_hashes() ^ places).sum()):016x}"

    def refuse(self, wrong: Flags | np.bool_, problem: str) -> None:
        """Raise for the first row that is `wrong`. `{video}`, `{frame}`, `{bbox}` and `{id}` stand for its values."""
        if not wrong.any():
            return
        row, others = int(wrong.argmax()), int(wrong.sum()) - 1
        key = int(self.instance_id[row])
        message = problem.format(
            video=repr(self.videos[self.video[row]]),
            frame=self.frame[row],
            bbox=self.bbox[row].tolist(),
            id=self.id_names.get(key, key),
        )
        more = f" ({others:,} more like it.)" if others else ""
        raise InputError(f"{self.source}, record {self.record[row]}: {message}{more}")

    def refuse_repeated_ids(self) -> None:
        """Raise if one ID is in a frame twice."""
        if is_blank(self.instance_id):
            return
        place, ids = self.places, self.instance_id
        if ((place[1:] > place[:-1]) | ((place[1:] == place[:-1]) & (ids[1:] > ids[:-1]))).all():
            return
        rows = np.flatnonzero(ids != NO_ID)
        place, ids = place[rows], ids[rows]
        hashes = np.sort(scramble(place.astype(np.uint64)) + ids.astype(np.uint64))
        if (hashes[1:] == hashes[:-1]).any():
            order = np.lexsort((ids, place))
            again = (np.diff(place[order]) == 0) & (np.diff(ids[order]) == 0)
            wrong = np.zeros(len(self), dtype=bool)
            wrong[rows[order[1:][again]]] = True
            self.refuse(wrong, "instance_id {id} is in this frame twice. Give each box of a frame its own ID.")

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
            "origin": (np.array([PERSON, MODEL], dtype=object)[self.model_made.astype(np.intp)], self.model_made),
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
        """One dict a row, without the fields that it lacks. `from_records` reads them back."""
        columns = self.to_columns()
        return [
            {name: value for name, value in zip(columns, row) if value is not None} for row in zip(*columns.values())
        ]


def _in_range(coordinates: Floats) -> bool:
    return bool(coordinates.min() >= -MAX_COORDINATE and coordinates.max() <= MAX_COORDINATE)


def _refuse_invalid(boxes: Boxes) -> None:
    if boxes.frame.min() < 0 or "" in boxes.videos:
        unplaced = boxes.image_id == NO_ID
        boxes.refuse(
            unplaced & (boxes.frame < 0), "it has no frame. Give video_id and frame, or the dataset's image_id."
        )
        boxes.refuse(unplaced & (boxes.video_numbers({"": 0}) == 0), "it has no video_id. Give the video file's stem.")
    if not _in_range(boxes.bbox):
        boxes.refuse(
            np.isnan(boxes.bbox).all(1) & ~boxes.outside,
            "it has no box, or one of NaN. Give bbox (x, y, width, height) or quad (8 numbers).",
        )
        boxes.refuse(
            ~(abs(boxes.bbox) <= MAX_COORDINATE).all(1) & ~np.isnan(boxes.bbox).all(1),
            f"its box is {{bbox}}; every coordinate must be a number (not NaN) within {MAX_COORDINATE:,} pixels.",
        )
    if not is_blank(boxes.quad) and not _in_range(boxes.quad):
        sound = (abs(boxes.quad) <= MAX_COORDINATE).all(1) | np.isnan(boxes.quad).all(1)
        boxes.refuse(~sound, f"its quad must be 8 numbers (not NaN) within {MAX_COORDINATE:,} pixels.")
    boxes.refuse(
        (boxes.bbox[:, 2] < 0) | (boxes.bbox[:, 3] < 0),
        "bbox {bbox} has a negative size. Give x, y, width, height, from the top left corner.",
    )
    boxes.refuse_repeated_ids()
