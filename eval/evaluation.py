"""`evaluate`: predictions to scores."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds import __version__
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.dataset import DEFAULT_FOLDER, Dataset
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval import detection, intervals
from textrbl_ds.eval.agreement import ious_with, partners_by_overlap
from textrbl_ds.eval.average_precision import precision_curves
from textrbl_ds.eval.conventions import Conventions
from textrbl_ds.eval.matching import PROTOCOLS, Matching, match
from textrbl_ds.eval.predictions import by_config, lined_up
from textrbl_ds.eval.results import ConfigScores, Counts, Evaluation, Tracking
from textrbl_ds.eval.tracking import tracking_scores
from textrbl_ds.eval.truth import Truth, dataset_truth, file_truth
from textrbl_ds.files import PathLike

METRICS = ("detection", "ap", "tracking")


def _manual_miou(matching: Matching, truth: Truth, config: str) -> float | None:
    if truth.manual is None or not len(truth.manual):
        return None
    manual = truth.in_config(truth.manual, config)
    return float(ious_with(manual, matching.predicted, partners_by_overlap(manual, matching.predicted)).mean())


def _config_scores(
    matching: Matching, truth: Truth, config: str, metrics: Collection[str], notes: list[str]
) -> ConfigScores:
    predicted = matching.predicted
    # NumPy releases the GIL, so the metrics share the cores.
    with ThreadPoolExecutor(2) as pool:
        tracking = pool.submit(lambda: tracking_scores(matching) if "tracking" in metrics else Tracking())
        by_iou, read = pool.submit(detection.f_by_iou, matching), pool.submit(detection.end_to_end, matching)
        curves = precision_curves(matching) if "ap" in metrics else None
        tally = detection.Tally(matching, truth.first)
        spreads = intervals.f_intervals(tally.videos[:, :1], tally.videos[:, 1:])
        breakdowns = detection.breakdowns(tally, truth, truth.scale_of(config))
    first, every = (
        Counts.of(tp, fp, fn, spread) for (tp, fp, fn), spread in zip(tally.videos.sum(0).tolist(), spreads)
    )
    lacking = (("ap", "score", np.isnan(predicted.score)), ("tracking", "instance_id", predicted.instance_id == NO_ID))
    for metric, field, missing in lacking:
        if metric in metrics and missing.any() and not missing.all():
            notes.append(
                f"{predicted.source}: {missing.sum():,} predictions have no {field}, which --metrics {metric} needs."
            )
    return ConfigScores(
        first=first,
        all=every,
        ap50=None if curves is None else float(curves[0].mean()),
        ap=None if curves is None else float(curves.mean()),
        tracking=tracking.result(),
        end_to_end=read.result(),
        miou=_manual_miou(matching, truth, config),
        f_by_iou=by_iou.result(),
        dropped=int(matching.dropped.sum()),
        breakdowns=breakdowns,
    )


def score(
    predictions: Mapping[str, Boxes],
    truth: Truth,
    protocol: str = "textrbl",
    metrics: Collection[str] = METRICS,
    declared: Conventions | None = None,
    matchings: dict[str, Matching] | None = None,
) -> Evaluation:
    """Score each config's boxes. `matchings`, if given, is filled with what was matched."""
    notes: list[str] = []
    ready = {
        name: lined_up(boxes, truth, name, declared or Conventions(), notes) for name, boxes in predictions.items()
    }
    configs = {}
    for name, boxes in ready.items():
        matching = match(truth.in_config(truth.boxes, name), boxes, protocol)
        configs[name] = _config_scores(matching, truth, name, metrics, notes)
        if matchings is not None:
            matchings[name] = matching
    raw = configs["raw"].all.f if "raw" in configs else None
    for name, scores in configs.items():
        if name != "raw" and raw is not None and scores.all.f is not None:
            configs[name] = msgspec.structs.replace(scores, drop_from_raw=raw - scores.all.f)
    return Evaluation(
        protocol=protocol,
        split=truth.split,
        fingerprint=truth.fingerprint,
        version=__version__,
        sample=bool(truth.dataset and truth.dataset.manifest.is_sample),
        videos=len(truth.videos),
        boxes=len(truth.boxes),
        ignored_boxes=int(truth.boxes.ignore.sum()),
        lost_boxes=int(truth.boxes.lost.sum()),
        configs=configs,
        notes=notes,
    )


def evaluate(
    predictions: Any,
    dataset: PathLike = DEFAULT_FOLDER,
    *,
    truth: Any = None,
    config: str | None = None,
    split: str = "test",
    protocol: str = "textrbl",
    metrics: str | Collection[str] = METRICS,
    frames: str | None = None,
    frame_base: int | None = None,
    box_format: str | None = None,
    coordinates: str | None = None,
    report: PathLike | None = None,
) -> Evaluation:
    """Score predictions against a dataset's split, or against `truth`. The options are those of `textrbl eval`.

    `predictions` and `truth` are each a path, a list of records, a dict of arrays by field, or `Boxes`. Predictions
    for several configs are a dict of those by config.

    >>> box = {"video_id": "shop", "frame": 0, "bbox": [10, 10, 80, 20]}
    >>> evaluate([box, {**box, "bbox": [200, 10, 80, 20]}], truth=[box]).configs["raw"].all.precision
    0.5
    """
    names = [name.strip() for name in metrics.split(",")] if isinstance(metrics, str) else metrics
    wanted = {one_of("metric", name, METRICS) for name in names}
    one_of("protocol", protocol, PROTOCOLS)
    declared = Conventions(frame_base, box_format, coordinates)
    if frames is not None and truth is None:
        raise InputError("--frames goes with --truth; a dataset says which frames it has.")
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: the report is a web page. End its name with .html.")
    icdar = protocol == "icdar"
    labels = dataset_truth(Dataset(dataset), split, icdar) if truth is None else file_truth(truth, frames, icdar)
    boxes = by_config(predictions, config)
    matchings: dict[str, Matching] = {}
    result = score(boxes, labels, protocol, wanted, declared, matchings if report else None)
    if report is not None:
        from textrbl_ds.eval.report import write_report

        write_report(Path(report), result, matchings, labels)
    return result
