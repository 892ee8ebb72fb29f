"""`stats`: a dataset in the terms of the paper's Table 1 and Figure 6."""

from collections import Counter
from dataclasses import dataclass

from textrbl_ds._util.files import PathLike
from textrbl_ds.builder.pipeline.label_summary import LabelSummary, SmearSummary
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.manifest import DIFFICULTIES, VideoEntry
from textrbl_ds.defaults import DEFAULT_FOLDER


@dataclass(frozen=True)
class Totals:
    """The counts of one split, or of all. `shortest` and `longest` are videos' lengths in frames."""

    videos: int
    frames: int
    boxes: int | None  # what the paper's Table 1 calls instances; None where labels are hidden
    instances: int | None
    lost_boxes: int | None
    shortest: int
    longest: int
    difficulty: dict[str, int]  # videos


@dataclass(frozen=True)
class Statistics:
    """What `stats` finds. `scenes` and `lighting` count videos, by their values in `clips.csv`."""

    sample: bool
    total: Totals
    splits: dict[str, Totals]
    scenes: dict[str, int]
    lighting: dict[str, int]
    configs: tuple[str, ...]
    # Of the scored boxes whose labels are not hidden.
    model_labelled: float | None
    smear: dict[str, SmearSummary]


def _totals(videos: list[VideoEntry], hidden: list[str]) -> Totals:
    lengths, known = [len(video.frames) for video in videos], not any(video.split in hidden for video in videos)
    boxes, instances, lost = (
        sum(getattr(video, name) for video in videos) if known else None
        for name in ("boxes", "instances", "lost_boxes")
    )
    levels = {level: sum(video.difficulty == level for video in videos) for level in DIFFICULTIES}
    return Totals(len(videos), sum(lengths), boxes, instances, lost, min(lengths), max(lengths), levels)


def stats(dataset: PathLike = DEFAULT_FOLDER) -> Statistics:
    """Count a dataset's videos, frames and boxes by split, who made its labels, and how smeared they are.

    Args:
        dataset: A folder, or a Hub id. Only its manifest and label files are read.
    """
    source = Dataset(dataset)
    manifest = source.manifest
    summary = LabelSummary.of([source.labels_with_smear(split, quads=False) for split in manifest.open_splits])
    return Statistics(
        sample=manifest.is_sample,
        total=_totals(manifest.videos, manifest.hidden_splits),
        splits={split: _totals(manifest.in_split(split), manifest.hidden_splits) for split in manifest.splits},
        scenes=dict(Counter(video.scene for video in manifest.videos if video.scene)),
        lighting=dict(Counter(video.lighting for video in manifest.videos if video.lighting)),
        configs=manifest.config_names,
        model_labelled=summary.model_labelled,
        smear=summary.smear,
    )
