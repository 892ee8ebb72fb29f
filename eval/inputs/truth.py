"""`Truth`: the labels to score against, and which frames they speak for."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from itertools import chain, filterfalse, repeat
from typing import Any

import numpy as np

from textrbl_ds._util.arrays import Floats, Ints, distinct, run_starts
from textrbl_ds.boxes import Boxes, is_blank
from textrbl_ds.boxes.keys import major, minor, pack
from textrbl_ds.dataset import Dataset, in_config
from textrbl_ds.dataset.configs import PAPER_LOW_RESOLUTION, Step, stated_scale
from textrbl_ds.dataset.manifest import difficulty_of, image_ids
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.matching.overlaps import in_frame_order
from textrbl_ds.formats import Labels, in_pixels, read_labels, records
from textrbl_ds.formats.parsing.document import without_gc
from textrbl_ds.geometry import Size

ENDLESS = 2**31


def _numbering(videos: Sequence[str]) -> dict[str, int]:
    return dict(zip(videos, range(len(videos))))


def _numbers_of(videos: Collection[str], numbers: Mapping[str, int]) -> Ints:
    return np.fromiter(map(numbers.__getitem__, videos), np.int64, len(videos))


def renumbered(boxes: Boxes, videos: tuple[str, ...]) -> Boxes:
    """With `video` as an index into `videos`, or -1."""
    if boxes.videos == videos and not is_blank(boxes.video):
        return boxes
    return replace(boxes, videos=videos, video=boxes.video_numbers(_numbering(videos)))


def as_labels(given: Any, name: str, format: str | None = None) -> Labels:
    """From a path, `Boxes`, records or columns. `format` is that of a file, if its content is not to tell."""
    if isinstance(given, str | os.PathLike):
        return in_pixels(read_labels(given, format))
    return Labels(records.only(records.by_config(given, name), name))


@dataclass(frozen=True, kw_only=True)
class Truth:
    """What `dataset_truth` or `file_truth` gives. Its arrays have one row for each of `videos`."""

    source: str
    videos: tuple[str, ...]  # sorted
    boxes: Boxes  # in Raw pixels, numbered by `videos`, `in_frame_order`
    first: Ints  # each video's first frame, for the first-frame protocol
    # Predictions outside these frames are refused.
    start: Ints
    stop: Ints
    sizes: Ints  # zero where unknown
    fingerprint: str
    # Where only some frames are scored, their sorted `frame_keys`.
    labelled: Ints | None = None
    groups: Mapping[str, list[str | None]] = field(default_factory=dict)  # each video's difficulty, scene ...
    own_images: tuple[Ints, Ints] | None = None  # the label file's own image IDs, and their `frame_keys`
    smears: Mapping[str, Floats] = field(default_factory=dict)  # by config; one value a record of the label file
    dataset: Dataset | None = None
    split: str | None = None
    fixed_split: bool = False  # the scorer cannot choose another, as on a leaderboard
    notes: tuple[str, ...] = ()  # what the label file's reader passed over

    @property
    def configs(self) -> tuple[str, ...]:
        """The dataset's; a label file has none of its own."""
        return self.dataset.manifest.config_names if self.dataset else ()

    def scale_of(self, config: str) -> int:
        """A label file is in Raw pixels, and serves any config whose name states its scale."""
        if self.dataset:
            return self.dataset.config(config).scale
        if (scale := stated_scale(config)) is None:
            raise InputError(f"There is no config {config!r}. Name it as `build` does, such as raw, blur or lr4x.")
        return scale

    def degradations_of(self, config: str) -> tuple[Step, ...]:
        """Without a dataset, those whose doses the config's name states; none if it leaves any out."""
        if self.dataset:
            return self.dataset.config(config).degradations
        terms = [re.match(r"([a-z]+)([0-9.]+)", term) for term in config.split("+")]
        return tuple(Step(term[1], float(term[2])) for term in terms if term) if all(terms) else ()

    def other_scales(self, config: str) -> list[str]:
        """One config for each other size of pixel that predictions for `config` might be in by mistake."""
        by_scale = {self.scale_of(name): name for name in reversed(self.configs or (RAW, PAPER_LOW_RESOLUTION))}
        return [name for scale, name in sorted(by_scale.items()) if scale != self.scale_of(config)]

    def sizes_in(self, config: str) -> Ints:
        """Each video's frame size; endless where it is unknown."""
        return np.where(self.sizes > 0, self.sizes // self.scale_of(config), ENDLESS)

    def sizes_by_video(self, config: str) -> dict[str, Size] | None:
        """`sizes_in` by name, for a file that gives fractions of the frame; None unless all are known."""
        return dict(zip(self.videos, zip(*self.sizes_in(config).T.tolist()))) if self.sizes.all() else None

    def in_config(self, boxes: Boxes, config: str) -> Boxes:
        """Raw `boxes`, numbered by `videos`, in the pixels of `config`."""
        return in_config(boxes, self.scale_of(config), self.sizes_in(config))

    def smear_of(self, boxes: Boxes, config: str) -> Floats | None:
        """In Raw pixels, for some of `self.boxes`; None for a config that has no smear."""
        return self.smears[config][boxes.record - 1] if config in self.smears else None

    @cached_property
    def images(self) -> tuple[Ints, tuple[str, ...], Ints]:
        """The sorted image IDs that predictions may use, all their videos' names, and their `frame_keys`."""
        if self.own_images:
            names, (ids, keys) = self.videos, self.own_images
        else:
            ends = np.zeros(len(self.videos), dtype=np.int64)
            np.maximum.at(ends, self.boxes.video, np.minimum(self.boxes.frame, 10**6) + 1)
            spans = {name: range(end) for name, end in zip(self.videos, ends.tolist())}
            spans |= {entry.video_id: entry.frames for entry in self.dataset.manifest.videos} if self.dataset else {}
            names, frames = tuple(spans), [np.arange(span.start, span.stop) for span in spans.values()]
            ids = np.concatenate([image_ids(name, own) for name, own in zip(names, frames)])
            keys = np.concatenate([pack(index, own) for index, own in enumerate(frames)])
        order = np.argsort(ids)
        return ids[order], names, keys[order]

    @cached_property
    def manual(self) -> Boxes | None:
        """The dataset's manual boxes on the scored frames, numbered by `videos`; None if it has none."""
        if self.dataset is None or (manual := self.dataset.manual()) is None:
            return None
        manual = renumbered(manual.of_videos(self.videos), self.videos)
        inside = (manual.frame >= self.start[manual.video]) & (manual.frame < self.stop[manual.video])
        return manual[inside & ~manual.outside & ~manual.ignore]


def dataset_truth(dataset: Dataset, split: str, quads: bool = False) -> Truth:
    """One split's labels. The default protocol does not need their `quads`."""
    entries = sorted(dataset.videos(split), key=lambda entry: entry.video_id)
    videos, stored = tuple(entry.video_id for entry in entries), dataset.labels_with_smear(split, quads)
    boxes = stored.boxes
    boxes.refuse(boxes.video_numbers(dict.fromkeys(videos, 0)) < 0, "the manifest does not list {video}. Build again.")
    start = np.array([entry.start for entry in entries])
    described = [(e.video_id, e.start, e.end, e.size, e.source_sha256, e.difficulty) for e in entries]
    scales = (config.scale for config in dataset.manifest.configs if config.scale > 1)
    key_parts = dataset.manifest.labels[split].sha256, described, dataset.manifest.parameters.blur_n, *scales
    return Truth(
        source=f"the {split} split of {dataset.location}",
        videos=videos,
        boxes=in_frame_order(renumbered(boxes[~boxes.outside], videos), keep_file_order=True),
        first=start,
        start=start,
        stop=np.array([entry.end + 1 for entry in entries]),
        sizes=np.array([entry.size for entry in entries]),
        fingerprint=sha256(repr(key_parts).encode()).hexdigest()[:16],
        groups={name: [getattr(entry, name) for entry in entries] for name in ("difficulty", "scene", "lighting")},
        smears=stored.smears,
        dataset=dataset,
        split=split,
    )


def _difficulties(boxes: Boxes, videos: int) -> list[str | None]:
    """By distinct IDs, or by the fullest frame where there are none. `boxes` are `in_frame_order`."""
    boxes = boxes[~boxes.ignore]
    ids = np.searchsorted(distinct(boxes.instance_id), boxes.instance_id)
    instances = np.bincount(major(distinct(pack(boxes.video, ids))), minlength=videos)
    starts = np.flatnonzero(run_starts(boxes.frame_keys))
    np.maximum.at(instances, boxes.video[starts], np.diff(starts, append=len(boxes)))
    levels = {count: difficulty_of(count) for count in distinct(instances).tolist()}
    return list(map(levels.__getitem__, instances.tolist()))


def _stated_keys(labels: Labels, numbers: Mapping[str, int]) -> tuple[Ints, tuple[Ints, Ints] | None]:
    """The `frame_keys` of the frames that a file lists, and its `Truth.own_images`."""
    frames, images = labels.frames, labels.image_ids
    own_images = (images.ids, pack(_numbers_of(images.videos, numbers), images.frames)) if images else None
    counts = np.fromiter(map(len, frames.values()), np.int64, len(frames))
    if own_images and len(own_images[1]) == counts.sum():  # every listed frame has an ID
        return own_images[1], own_images
    videos = _numbers_of(frames, numbers).repeat(counts)
    return pack(videos, np.fromiter(chain.from_iterable(frames.values()), np.int64, len(videos))), own_images


@without_gc()
def file_truth(given: Any, frames: str | None = None, format: str | None = None) -> Truth:
    """`frames` says what a frame without records means: not looked at ("labelled"), or no text ("all")."""
    labels = as_labels(given, "truth", format)
    boxes, source = labels.boxes, labels.boxes.source
    boxes.refuse(boxes.frame < 0, "truth needs video_id and frame; image_id is for predictions.")
    used = np.flatnonzero(np.bincount(boxes.video)).tolist()
    unlisted = filterfalse(labels.frames.__contains__, map(boxes.videos.__getitem__, used))
    videos = tuple(sorted(chain(labels.frames, unlisted)))
    if not videos:
        raise InputError(f"{source}: there is no label in it to score against.")
    numbers = _numbering(videos)
    boxes = replace(boxes, videos=videos, video=boxes.video_numbers(numbers))
    stated, own_images = _stated_keys(labels, numbers)
    keys = distinct(np.concatenate([boxes.frame_keys, stated]))
    starts = np.searchsorted(keys, pack(np.arange(len(videos) + 1), 0))
    padded = np.append(minor(keys), 0)
    first, stop = padded[starts[:-1]], padded[starts[1:] - 1] + 1
    if frames is not None:
        one_of("--frames choice", frames, ("labelled", "all"))
    elif labels.whole_tracks and not labels.frames:
        frames, first = "all", np.zeros_like(first)
    elif len(gaps := np.flatnonzero((np.diff(keys) > 1) & (np.diff(major(keys)) == 0))):
        if not labels.frames:
            video, frame = videos[major(keys)[gaps[0]]], minor(keys)[gaps[0]] + 1
            raise InputError(
                f"{source}: it has no record for frame {frame} of {video!r}, between labelled frames. Say what such"
                " gaps mean: --frames labelled (those frames were not labelled; skip them) or --frames all (they have"
                " no text)."
            )
        frames = "labelled"
    boxes = in_frame_order(boxes[~boxes.outside], keep_file_order=True)
    sizes = list(map(labels.sizes.get, videos, repeat((0, 0))))
    # A file can also state frames that have no text, and sizes, and both change scores.
    stated_too = [sha256(keys.tobytes()).hexdigest(), sizes] if labels.frames or labels.sizes else []
    return Truth(
        source=source,
        videos=videos,
        boxes=boxes,
        first=first,
        start=np.zeros_like(first) if frames else first,
        stop=np.full_like(first, ENDLESS) if frames else stop,
        sizes=np.fromiter(chain.from_iterable(sizes), np.int64, 2 * len(sizes)).reshape(-1, 2),
        fingerprint=sha256(repr((videos, frames, boxes.fingerprint(), *stated_too)).encode()).hexdigest()[:16],
        labelled=keys if frames == "labelled" else None,
        groups={"difficulty": _difficulties(boxes, len(videos))},
        own_images=own_images,
        notes=tuple(labels.notes),
    )
