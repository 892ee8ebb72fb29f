"""The shipped predictions for the default sample's test split.

`python -m textrbl_ds.baselines.references` remakes them.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from textrbl_ds._util.files import PathLike
from textrbl_ds.baselines.detectors.registry import DETECTORS
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.degradations import DEFAULT_CONFIGS, config_named
from textrbl_ds.builder.sources.clips import LEAD_IN
from textrbl_ds.dataset import Dataset
from textrbl_ds.defaults import DEFAULT_FOLDER, SAMPLE_FRAMES
from textrbl_ds.formats import read_boxes, records, write_boxes
from textrbl_ds.tracking import TRACKERS

SUBMISSIONS = Path(__file__).with_name("submissions")
KEYFRAMES = Path(__file__).with_name("sample_test_keyframes.csv")
BASELINES = [(detector, tracker) for detector in DETECTORS for tracker in (None, *TRACKERS)]


def file_name(detector: str, tracker: str | None) -> str:
    return f"{detector}-{tracker}.parquet" if tracker else f"{detector}.parquet"


def _keyframes(dataset: Dataset) -> Boxes:
    """Those of the first frames."""
    labels = dataset.labels("test", quads=False)
    return labels[labels.frame == LEAD_IN].sorted()


def is_default_sample(dataset: Dataset) -> bool:
    """Whether its test split shows the frozen scenes, which its keyframes tell."""
    if dataset.manifest.configs != tuple(map(config_named, DEFAULT_CONFIGS)) or any(
        video.origin != "sample" or len(video.frames) != SAMPLE_FRAMES - LEAD_IN for video in dataset.videos("test")
    ):
        return False
    ours, frozen = _keyframes(dataset), read_boxes(KEYFRAMES)
    return (
        set(ours.videos) == set(frozen.videos)
        and len(ours) == len(frozen)
        and np.allclose(ours.bbox, frozen.bbox, atol=2)
    )


def reference_submissions(dataset: Dataset) -> list[tuple[str, str, Path]]:
    """Each one's name, description and file; none for another dataset, or for a baseline that was added since."""
    return [
        (
            f"{detector} + {tracker}" if tracker else detector,
            f"Shipped baseline: textrbl predict --detector {detector}" + (f" --tracker {tracker}" if tracker else ""),
            SUBMISSIONS / file_name(detector, tracker),
        )
        for detector, tracker in (BASELINES if is_default_sample(dataset) else [])
        if (SUBMISSIONS / file_name(detector, tracker)).is_file()
    ]


def write_references(dataset: PathLike = DEFAULT_FOLDER) -> None:
    """Run every baseline on the default sample's `dataset`."""
    from textrbl_ds.baselines.prediction import predict

    write_boxes(_keyframes(Dataset(dataset)), KEYFRAMES)
    for detector, tracker in BASELINES:
        upright = {
            name: replace(boxes, bbox=boxes.bbox.round(1), quad=boxes.quad * np.nan)
            for name, boxes in predict(detector, tracker, dataset=dataset).items()
        }
        records.write_configs(upright, SUBMISSIONS / file_name(detector, tracker))


if __name__ == "__main__":
    write_references(*sys.argv[1:])
