"""From what a user hands in to predictions that line up with the truth."""

import os
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from textrbl_ds._util.arrays import find
from textrbl_ds.boxes import Boxes, literal
from textrbl_ds.boxes.fields import name_of
from textrbl_ds.boxes.keys import major, minor
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError, did_you_mean
from textrbl_ds.eval.inputs import conventions, diagnosis
from textrbl_ds.eval.inputs.conventions import Conventions
from textrbl_ds.eval.inputs.truth import Truth, renumbered
from textrbl_ds.formats import read_submission, records


def by_config(given: Any, config: str | None) -> dict[str, Boxes]:
    """From a path, `Boxes`, records or columns, or a dict of those by config."""
    parts = read_submission(given) if isinstance(given, str | os.PathLike) else records.by_config(given, "predictions")
    return chosen_configs(parts, config)


def chosen_configs(parts: dict[str | None, Boxes], config: str | None) -> dict[str, Boxes]:
    """All of `parts`, or only `config`. One that names no config is `config`, or else Raw."""
    named = {name or config or RAW: boxes for name, boxes in parts.items()}
    if config is not None and config not in named:
        source = next(iter(named.values())).file_name
        raise InputError(f"{source}: it has no predictions for {config}, only for {', '.join(named)}.")
    return {name: boxes for name, boxes in named.items() if config in (None, name)}


def names_no_video(boxes: Boxes) -> bool:
    """Whether its one video's name is only that of the file."""
    return boxes.videos == (name_of(PurePath(boxes.file_name).stem),)


def _by_image_id(boxes: Boxes, truth: Truth) -> Boxes:
    if (placed := boxes.frame >= 0).all():
        return boxes
    ids, names, keys = truth.images
    at = find(ids, boxes.image_id)
    boxes.refuse(
        ~placed & (at < 0), f"its image_id is not one of {literal(truth.source)}. Copy it from the dataset's rows."
    )
    videos = tuple(dict.fromkeys((*names, *boxes.videos)))
    video = np.where(placed, renumbered(boxes, videos).video, major(keys[at]))
    boxes = replace(boxes, videos=videos, video=video, frame=np.where(placed, boxes.frame, minor(keys[at])))
    boxes.refuse_repeated_ids()
    return boxes


def _in_truth(boxes: Boxes, truth: Truth, notes: list[str]) -> Boxes:
    """Numbered by the truth's videos, without those of the dataset's other splits."""
    if names_no_video(boxes) and boxes.videos[0] not in truth.videos:
        if len(truth.videos) == 1 and not truth.dataset:
            return replace(boxes, videos=truth.videos)
        boxes.refuse(boxes.frame >= 0, f"it names no video of {literal(truth.source)}. Give each record a video_id.")
    if len(boxes.videos) == 1 and truth.videos == (PurePath(truth.source).stem,):
        return replace(boxes, videos=truth.videos)
    split_of = {entry.video_id: entry.split for entry in truth.dataset.manifest.videos} if truth.dataset else {}
    unknown = boxes.video_numbers(dict.fromkeys((*truth.videos, *split_of), 0)) < 0
    if unknown.any():
        hint = did_you_mean(boxes.videos[boxes.video[unknown.argmax()]], truth.videos)
        boxes.refuse(
            unknown, f"{literal(truth.source)} has no video {{video}}.{literal(hint)} video_id is the file's stem."
        )
    scored = renumbered(boxes, truth.videos)
    if (elsewhere := scored.video < 0).any():
        if elsewhere.all():
            split = split_of[boxes.videos[boxes.video[0]]]
            boxes.refuse(
                elsewhere,
                f"{{video}} is in the {split} split, and no prediction is in {truth.split}. Pass --split {split}.",
            )
        notes.append(f"{boxes.source}: {elsewhere.sum():,} predictions are for other splits, and were not scored.")
    return scored[~elsewhere]


def lined_up(boxes: Boxes, truth: Truth, config: str, declared: Conventions, notes: list[str]) -> Boxes:
    """The predictions to score: under the truth's numbering, in its frames and pixels. Others raise `InputError`."""
    numbered = bool((boxes.frame >= 0).all())
    boxes = boxes[~boxes.ignore & ~boxes.outside]
    boxes = _in_truth(_by_image_id(conventions.from_zero(boxes) if declared.frame_base else boxes, truth), truth, notes)
    if declared.box_format:
        read = conventions.as_xywh(boxes, declared.box_format)
        boxes.refuse((read.bbox[:, 2:] < 0).any(1), "bbox {bbox} is not x1, y1, x2, y2, as --box-format xyxy says.")
        boxes = read
    if declared.coordinates:
        boxes = conventions.in_pixels(boxes, declared.coordinates, truth, config)
    labels = truth.in_config(truth.boxes, config)
    if declared.frame_base is None and numbered:
        diagnosis.check_frames(boxes, labels, truth)
    unknown = (boxes.frame < truth.start[boxes.video]) | (boxes.frame >= truth.stop[boxes.video])
    if unknown.any():
        video = boxes.video[unknown.argmax()]
        mend = (
            "Use the rows' frame numbers."
            if truth.dataset
            else "Pass --frames all to count it as false, or --frames labelled to skip it."
        )
        span = f"{truth.start[video]} to {truth.stop[video] - 1}"
        boxes.refuse(unknown, f"{{video}} has no frame {{frame}} in {literal(truth.source)}, only {span}. {mend}")
    if truth.labelled is not None:
        boxes = boxes[find(truth.labelled, boxes.frame_keys) >= 0]
    diagnosis.check_boxes(boxes, labels, truth, config, declared)
    return boxes
