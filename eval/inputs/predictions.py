"""From what a user hands in to predictions that line up with the truth."""

import glob
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Flags, find
from textrbl_ds._util.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from textrbl_ds.boxes import Boxes, literal
from textrbl_ds.boxes.fields import name_of
from textrbl_ds.boxes.keys import major, minor
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError, did_you_mean
from textrbl_ds.eval.inputs import conventions, diagnosis
from textrbl_ds.eval.inputs.conventions import Conventions
from textrbl_ds.eval.inputs.truth import Truth, renumbered
from textrbl_ds.formats import read_submission, records
from textrbl_ds.outputs import MANUAL, ORIGINALS, REFERENCE, is_marked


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
    """Whether its one video is only called after its file, as in `preds.json`, and no footage there has that name."""
    path = Path(boxes.file_name)
    if not boxes.video_implied or boxes.videos != (name_of(path.stem),):
        return False
    folders = path.absolute().parents[: 2 if path.parent.name in (MANUAL, ORIGINALS, REFERENCE) else 1]
    beside = (file for folder in folders for file in folder.glob(f"{glob.escape(path.stem)}.*"))
    # What `show` drew of a file may share its name.
    return all(is_marked(file) for file in beside if file.suffix.lower() in (*VIDEO_SUFFIXES, *IMAGE_SUFFIXES))


def _by_image_id(boxes: Boxes, truth: Truth) -> Boxes:
    if (placed := boxes.frame >= 0).all():
        return boxes
    ids, names, keys = truth.images
    at = find(ids, boxes.image_id)
    boxes.refuse(
        ~placed & (at < 0), f"its image_id is not one of {literal(truth.source)}. Copy it from the dataset's rows."
    )
    videos, video = names, major(keys[at])
    if placed.any():
        videos = tuple(dict.fromkeys((*names, *boxes.videos)))
        video = np.where(placed, renumbered(boxes, videos).video, video)
    boxes = replace(boxes, videos=videos, video=video, frame=np.where(placed, boxes.frame, minor(keys[at])))
    boxes.refuse_repeated_ids()
    return boxes


def _in_truth(boxes: Boxes, truth: Truth, notes: list[str]) -> Boxes:
    """Numbered by the truth's videos, without those of the dataset's other splits."""
    if boxes.videos == truth.videos:
        return renumbered(boxes, truth.videos)
    if len(boxes.videos) == 1 and boxes.videos[0] not in truth.videos:
        nameless = names_no_video(boxes)
        if len(truth.videos) == 1 and not truth.dataset and (nameless or names_no_video(truth.boxes)):
            return replace(boxes, videos=truth.videos)
        if nameless:
            boxes.refuse(
                boxes.frame >= 0, f"it names no video of {literal(truth.source)}. Give each record a video_id."
            )
    split_of = {entry.video_id: entry.split for entry in truth.dataset.manifest.videos} if truth.dataset else {}
    unknown = boxes.video_numbers(dict.fromkeys((*truth.videos, *split_of), 0)) < 0
    if unknown.any():
        hint = did_you_mean(boxes.videos[boxes.video[unknown.argmax()]], truth.videos)
        boxes.refuse(
            unknown, f"{literal(truth.source)} has no video {{video}}.{literal(hint)} video_id is the file's stem."
        )
    scored = renumbered(boxes, truth.videos)
    if (elsewhere := scored.video < 0).any() and elsewhere.all():
        split = split_of[boxes.videos[boxes.video[0]]]
        mend = f"Predict on the {truth.split} split." if truth.fixed_split else f"Pass --split {split}."
        boxes.refuse(elsewhere, f"{{video}} is in the {split} split, and no prediction is in {truth.split}. {mend}")
    return _without(scored, elsewhere, "are for other splits", notes)


def _refuse_unknown_frames(boxes: Boxes, truth: Truth) -> None:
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


def _without(boxes: Boxes, discarded: Flags, reason: str, notes: list[str]) -> Boxes:
    if count := np.count_nonzero(discarded):
        notes.append(f"{boxes.source}: {count:,} predictions {reason}, and were not scored.")
    return boxes[~discarded]


def lined_up(boxes: Boxes, truth: Truth, config: str, declared: Conventions, notes: list[str]) -> Boxes:
    """The predictions to score: under the truth's numbering, in its frames and pixels.

    Those that are left out get a line in `notes`. Those that do not fit the truth raise `InputError`.
    """
    numbered = bool((boxes.frame >= 0).all())
    # An `outside` record without a box only ends a track.
    boxes = boxes[~np.isnan(boxes.bbox[:, 0])]
    boxes = _without(boxes, ~boxes.scored, "are marked ignore or outside", notes)
    boxes = _in_truth(_by_image_id(conventions.from_zero(boxes) if declared.frame_base else boxes, truth), truth, notes)
    if declared.box_format in conventions.CORNER_FORMATS:
        backwards = (boxes.bbox[:, 2:] < boxes.bbox[:, :2]).any(1) & ~boxes.has_quad
        boxes.refuse(backwards, f"bbox {{bbox}} is not two corners, as --box-format {declared.box_format} says.")
    labels = truth.in_config(truth.boxes, config)
    if declared.frame_base is None and numbered:
        diagnosis.check_frames(boxes, labels, truth, config, declared)
    _refuse_unknown_frames(boxes, truth)
    if truth.labelled is not None:
        boxes = _without(boxes, find(truth.labelled, boxes.frame_keys) < 0, "are on frames without labels", notes)
    diagnosis.check_boxes(boxes, labels, truth, config, declared)
    boxes = conventions.converted(boxes, declared, truth, config)
    if truth.sizes.any() and (count := geometry.lies_outside(boxes.bbox, truth.sizes_in(config)[boxes.video]).sum()):
        notes.append(
            f"{boxes.source}: {count:,} of {len(boxes):,} predictions lie outside their frame. Check their scale."
        )
    return boxes
