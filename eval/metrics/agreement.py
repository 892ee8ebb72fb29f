"""mIoU: how well tracked labels, or predictions, agree with a manual subset."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Flags, Floats, Ints, distinct, find
from textrbl_ds._util.assignment import best_matching
from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.keys import pack
from textrbl_ds.dataset import Dataset
from textrbl_ds.defaults import DEFAULT_FOLDER
from textrbl_ds.errors import InputError
from textrbl_ds.eval.inputs.predictions import names_no_video
from textrbl_ds.eval.inputs.truth import as_labels, renumbered
from textrbl_ds.eval.matching.overlaps import find_overlaps, in_frame_order
from textrbl_ds.formats import Labels


class Agreement(msgspec.Struct, frozen=True):
    """What `miou` returns: the mean IoU over manual boxes, overall and by video."""

    miou: float
    videos: dict[str, float]
    boxes: int  # manual boxes compared
    missing: int  # those with no box, or an ignored one
    lost_boxes: int  # those of the missing whose instance the labeller had lost
    notes: list[str]


def partners_by_overlap(manual: Boxes, labels: Boxes) -> Ints:
    """For each manual box, the row of `labels` that it gets in the pairing with the most IoU, or -1."""
    a, b = (in_frame_order(replace(boxes, record=np.arange(len(boxes)))) for boxes in (manual, labels))
    pairs = find_overlaps(a, b)
    pairs = pairs[best_matching(pairs.truth, pairs.predicted, pairs.iou)]
    partners = np.full(len(manual), -1)
    partners[a.record[pairs.truth]] = b.record[pairs.predicted]
    return partners


def partners_of(manual: Boxes, labels: Boxes) -> Ints:
    """By ID; a manual box without one is paired by overlap with the labels that no ID took."""
    both = Boxes.concat([manual, labels])
    places, ids = both.frame_keys, both.instance_id
    keys = pack(np.searchsorted(distinct(places), places), np.searchsorted(distinct(ids), ids))
    order = np.argsort(keys[len(manual) :])
    at = find(keys[len(manual) :][order], keys[: len(manual)])
    unnamed = (manual.instance_id == NO_ID) | (labels.instance_id == NO_ID).all()
    partners = np.where(unnamed, -1, np.append(order, -1)[at])
    if unnamed.any():
        free = np.setdiff1d(np.arange(len(labels)), partners)
        partners[unnamed] = np.append(free, -1)[partners_by_overlap(manual[unnamed], labels[free])]
    return partners


def _of_partner(flags: Flags, partners: Ints) -> Flags:
    return np.append(flags, False)[partners]


def ious_with(manual: Boxes, labels: Boxes, partners: Ints) -> Floats:
    """0 for a manual box whose partner is missing or ignored."""
    ious, paired = np.zeros(len(manual)), _of_partner(~labels.ignore, partners)
    ious[paired] = geometry.iou(manual.bbox[paired], labels.bbox[partners[paired]])
    return ious


def _boxes_of(labels: Labels, notes: list[str]) -> Boxes:
    notes += labels.notes
    return labels.boxes


def _against_dataset(manual: Boxes, dataset: Dataset, notes: list[str]) -> tuple[Boxes, Boxes]:
    """The manual boxes inside the dataset's clips, and the labels of their splits."""
    entries = dataset.entries
    manual.refuse(
        manual.video_numbers(dict.fromkeys(entries, 0)) < 0, "the dataset has no video {video}. Give video_id."
    )
    manual = renumbered(manual, tuple(entries))
    start, end, length = np.array([(e.start, e.end, e.source_frames) for e in entries.values()])[manual.video].T
    manual.refuse(manual.frame >= length, "{video} has no frame {frame}. Frames count from 0.")
    if (trimmed := (manual.frame < start) | (manual.frame > end)).any():
        notes.append(f"{trimmed.sum():,} manual boxes are on frames that the dataset's clips leave out.")
    splits = {entries[manual.videos[number]].split for number in distinct(manual.video).tolist()}
    return manual[~trimmed], Boxes.concat([dataset.labels(split) for split in sorted(splits)])


def _against_file(manual: Boxes, labels: Boxes, notes: list[str]) -> Boxes:
    labels.refuse(labels.frame < 0, "labels need video_id and frame.")
    if len(manual.videos) == len(labels.videos) == 1 and (names_no_video(manual) or names_no_video(labels)):
        return replace(labels, videos=manual.videos)
    if absent := [name for name in manual.videos if name not in labels.videos]:
        if len(absent) == len(manual.videos) and len(labels):
            raise InputError(
                f"{labels.source}: it has no video of {manual.source}, such as {absent[0]!r}. Check video_id."
            )
        notes.append(f"{labels.source} has no label for {', '.join(absent[:5])}; those manual boxes count 0.")
    return labels


def miou(
    manual: Any = None, dataset: PathLike = DEFAULT_FOLDER, *, labels: Any = None, format: str | None = None
) -> Agreement:
    """The mean IoU over manual boxes, of `labels` or else of the dataset's. The labeller's own keyframes are left out.

    Args:
        manual: A path, `Boxes` or records. By default the subset that the dataset stores.
        dataset: A folder, or a Hub id.
        labels: A path, `Boxes` or records to check in place of the dataset's.
        format: That of a file of manual labels. By default its content tells.

    Returns:
        The mIoU overall and by video. A manual box whose label is missing or ignored counts 0.
    """
    notes: list[str] = []
    if manual is not None:
        subset = _boxes_of(as_labels(manual, "manual", format), notes)
    elif (stored := Dataset(dataset).manual()) is not None:
        subset = stored.of_videos(Dataset(dataset).entries)
    else:
        raise InputError(f"{Path(dataset)}: it holds no manual subset. Name a file, or build with --manual PATH.")
    subset.refuse(subset.frame < 0, "a manual box needs video_id and frame.")
    subset = subset[~subset.ignore & ~subset.outside]
    if labels is None:
        subset, tracked = _against_dataset(subset, Dataset(dataset), notes)
    else:
        tracked = _against_file(subset, _boxes_of(as_labels(labels, "labels"), notes), notes)
    tracked = renumbered(tracked[~tracked.outside].of_videos(subset.videos), subset.videos)
    partners = partners_of(subset, tracked)
    counted = ~_of_partner(tracked.keyframe, partners)
    if not counted.any():
        raise InputError(
            f"{subset.source}: no manual box is left to compare, since keyframes are left out. Label frames that were"
            ' tracked; in a label file, tracked boxes have "keyframe": false.'
        )
    ious, video, partners = ious_with(subset, tracked, partners)[counted], subset.video[counted], partners[counted]
    totals = zip(subset.videos, np.bincount(video, ious).tolist(), np.bincount(video).tolist())
    on_labelled_frames = find(distinct(tracked.frame_keys), subset.frame_keys[counted]) >= 0
    if labels is not None and len(tracked) and tracked.keyframe.all() and not on_labelled_frames.any():
        notes.append(
            f"{tracked.source} holds only keyframes, and none on the frames that are compared. Make the tracked labels"
            " first, with `textrbl track` or `textrbl build`."
        )
    return Agreement(
        miou=float(ious.mean()),
        videos={name: total / count for name, total, count in sorted(totals) if count},
        boxes=len(ious),
        missing=int((~_of_partner(~tracked.ignore, partners)).sum()),
        lost_boxes=int(_of_partner(tracked.lost, partners).sum()),
        notes=notes,
    )
