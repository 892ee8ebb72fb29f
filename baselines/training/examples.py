"""Labelled pictures to train and validate on, from a built dataset or a folder of photographs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Floats
from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.degradations import DEFAULT_CONFIGS, config_named
from textrbl_ds.builder.sources.finding import labelled_photographs
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.manifest import MANIFEST
from textrbl_ds.defaults import LINE, RAW
from textrbl_ds.errors import InputError, one_of, within
from textrbl_ds.eval.matching.hits import match
from textrbl_ds.eval.results import Counts
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.video.frames import EncodedFrame, Frame, read_image

MAX_FRAMES = 2000  # evenly spaced; neighbouring frames teach the same
MAX_VALIDATION_FRAMES = 40
VALIDATION_EVERY = 12  # of the photographs that are not held out


@dataclass(frozen=True)
class Example:
    frame: Callable[[], Frame]
    boxes: Boxes
    level: str = LINE  # whether the boxes hold lines or words


@dataclass(frozen=True)
class Examples:
    train: list[Example]
    validation: list[Example]
    name: str  # the config, or "mix"
    # How crops are still to be degraded, one choice a crop. A dataset's frames are so already.
    degrade: tuple[str, ...] = (RAW,)
    held_out: Sequence[Example] = ()

    def at_level(self, level: str) -> "Examples":
        """The same examples, declared to be labelled by line or by word."""
        train, validation, held_out = (
            [replace(example, level=level) for example in part] for part in (self.train, self.validation, self.held_out)
        )
        return replace(self, train=train, validation=validation, held_out=held_out)

    def with_more(self, other: "Examples") -> "Examples":
        """These and the other's. Crops of both are degraded as these are."""
        return replace(self, train=self.train + other.train, validation=self.validation + other.validation)


def has_text(examples: Sequence[Example]) -> bool:
    """Whether any has a box that is not ignored."""
    return any(not example.boxes.ignore.all() for example in examples)


def is_photographs(source: PathLike) -> bool:
    """Whether it is a folder that is not a built dataset."""
    return Path(source).is_dir() and not (Path(source) / MANIFEST).exists()


def split_examples(dataset: Dataset, split: str, configs: tuple[str, ...], most: int) -> list[Example]:
    """The configs take turns, so a mix has as many frames as each of its parts."""
    labels, entries = dataset.labels(split), dataset.videos(split)
    step = -(-sum(len(entry.frames) for entry in entries) // most)
    by_video = dict(labels[~labels.outside].by_video())
    examples: list[Example] = []
    for entry in entries:
        for index in entry.frames[::step]:
            config, only = configs[len(examples) % len(configs)], range(index, index + 1)
            image = next(dataset.images(entry, config, only)).data
            boxes = dataset.in_config(by_video.get(entry.video_id, Boxes.empty()).between(only), config)
            examples.append(Example(partial(EncodedFrame, image), boxes))
    return examples


def _photo(path: Path) -> Frame:
    return Frame(read_image(path))


def _configs_of(data: str, configs: tuple[str, ...]) -> tuple[str, ...]:
    return configs if one_of("--data", data, (*configs, "mix")) == "mix" else (data,)


def _photo_examples(folder: Path, data: str, hold_out: int) -> Examples:
    examples = [Example(partial(_photo, photo.path), photo.labels) for photo in labelled_photographs(folder)[0]]
    held_out = []
    if hold_out:
        held_out = examples[hold_out - 1 :: hold_out]
        del examples[hold_out - 1 :: hold_out]
    if not examples:
        raise InputError(f"{folder}: --hold-out {hold_out} leaves no photograph to train on.")
    train = [example for number, example in enumerate(examples, 1) if number % VALIDATION_EVERY]
    validation = examples[VALIDATION_EVERY - 1 :: VALIDATION_EVERY][:MAX_VALIDATION_FRAMES]
    return Examples(train, validation, data, DEFAULT_CONFIGS if data == "mix" else (config_named(data).name,), held_out)


def find_examples(source: PathLike, data: str, hold_out: int = 0) -> Examples:
    """`data` is a config or "mix". Of photographs, every `hold_out`th by sorted name is set aside."""
    within("--hold-out", hold_out, 0, 10**9)
    if is_photographs(source):
        return _photo_examples(Path(source), data, hold_out)
    dataset, validation = Dataset(source), []
    configs = _configs_of(data, dataset.manifest.config_names)
    if "validation" in dataset.manifest.open_splits:
        validation = split_examples(dataset, "validation", configs, MAX_VALIDATION_FRAMES)
    return Examples(split_examples(dataset, "train", configs, MAX_FRAMES), validation, data)


def counts_on(examples: Sequence[Example], found: Sequence[Detections]) -> Counts:
    """By the Robust Reading rules, each example being one image."""
    if not examples:
        return Counts.of(0, 0, 0)
    names = tuple(map(str, range(len(examples))))

    def table(quads: list[Floats], **columns: Array) -> Boxes:
        video, outlines = np.repeat(np.arange(len(names)), list(map(len, quads))), np.concatenate(quads)
        return Boxes.of(
            names, np.zeros_like(video), video=video, quad=outlines, bbox=geometry.bounds(outlines), **columns
        )

    truth = table([e.boxes.outlines for e in examples], ignore=np.concatenate([e.boxes.ignore for e in examples]))
    matching = match(truth, table([each.quads for each in found]), "icdar")
    return Counts.of(len(matching.hits), int(matching.false.sum()), int(matching.missed.sum()))
