"""`stats`: a dataset in the terms of the paper's Table 1 and Figure 6."""

from collections import Counter
from dataclasses import dataclass

from textrbl_ds.dataset import DEFAULT_FOLDER, Dataset
from textrbl_ds.files import PathLike
from textrbl_ds.manifest import DIFFICULTIES, VideoEntry


@dataclass(frozen=True)
class Counts:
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
    sample: bool
    total: Counts
    splits: dict[str, Counts]
    scenes: dict[str, int]
    lighting: dict[str, int]


def _counts(videos: list[VideoEntry], hidden: list[str]) -> Counts:
    lengths, known = [len(video.frames) for video in videos], not any(video.split in hidden for video in videos)
    boxes, instances, lost = (
        sum(getattr(video, name) for video in videos) if known else None
        for name in ("boxes", "instances", "lost_boxes")
    )
    levels = {level: sum(video.difficulty == level for video in videos) for level in DIFFICULTIES}
    return Counts(len(videos), sum(lengths), boxes, instances, lost, min(lengths), max(lengths), levels)


def stats(dataset: PathLike = DEFAULT_FOLDER) -> Statistics:
    manifest = Dataset(dataset).manifest
    return Statistics(
        sample=manifest.is_sample,
        total=_counts(manifest.videos, manifest.hidden_splits),
        splits={split: _counts(manifest.in_split(split), manifest.hidden_splits) for split in manifest.splits},
        scenes=dict(Counter(video.scene for video in manifest.videos if video.scene)),
        lighting=dict(Counter(video.lighting for video in manifest.videos if video.lighting)),
    )
