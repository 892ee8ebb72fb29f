"""`evaluate`: predictions to scores."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from textrbl_ds import __version__
from textrbl_ds.arrays import find
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.dataset import DEFAULT_FOLDER, Dataset
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval import detection, intervals
from textrbl_ds.eval.agreement import ious_with, partners_by_overlap
from textrbl_ds.eval.average_precision import Verdicts, precision_curves, verdicts
from textrbl_ds.eval.batches import added, counted_in_batches
from textrbl_ds.eval.conventions import UNDECLARED, Conventions
from textrbl_ds.eval.detection import Tally
from textrbl_ds.eval.matching import PROTOCOLS, Matching
from textrbl_ds.eval.predictions import by_config, lined_up
from textrbl_ds.eval.results import ConfigScores, Counts, Evaluation, Tracking
from textrbl_ds.eval.tracking import TrackSums, track_sums, tracking_scores
from textrbl_ds.eval.truth import Truth, dataset_truth, file_truth, frame_keys
from textrbl_ds.files import PathLike

METRICS = ("detection", "ap", "tracking")


class _Counted(NamedTuple):
    tally: Tally
    verdicts: Verdicts | None
    tracks: TrackSums | None


def _manual_miou(predicted: Boxes, truth: Truth, config: str) -> float | None:
    if truth.manual is None or not len(truth.manual):
        return None
    manual = truth.in_config(truth.manual, config)
    predicted = predicted[find(np.sort(manual.places), frame_keys(predicted.video, predicted.frame)) >= 0]
    return float(ious_with(manual, predicted, partners_by_overlap(manual, predicted)).mean())


def _config_scores(
    predicted: Boxes, truth: Truth, config: str, protocol: str, metrics: Collection[str]
) -> ConfigScores:
    def count(matching: Matching) -> _Counted:
        return _Counted(
            detection.tally(matching, truth.first, truth.scale_of(config)),
            verdicts(matching) if "ap" in metrics else None,
            track_sums(matching) if "tracking" in metrics else None,
        )

    batches = counted_in_batches(truth.in_config(truth.boxes, config), predicted, protocol, count)
    tallies, ranked, tracks = zip(*batches)
    total = added(tallies)
    curves = precision_curves(ranked) if all(ranked) else None
    spreads = intervals.f_intervals(total.videos[:, :1], total.videos[:, 1:])
    first, every = (Counts.of(tp, fp, fn, span) for (tp, fp, fn), span in zip(total.videos.sum(0).tolist(), spreads))
    return ConfigScores(
        first=first,
        all=every,
        ap50=None if curves is None else float(curves[0].mean()),
        ap=None if curves is None else float(curves.mean()),
        tracking=tracking_scores(added(tracks), protocol) if all(tracks) else Tracking(),
        end_to_end=detection.end_to_end(total),
        miou=_manual_miou(predicted, truth, config),
        f_by_iou=detection.f_by_iou(total),
        dropped=total.dropped,
        breakdowns=detection.breakdowns(total, truth),
    )


def _lacking(predicted: Boxes, metrics: Collection[str]) -> Iterator[str]:
    """Notes on metrics that are null because some predictions, but not all, lack a field."""
    needs = (("ap", "score", np.isnan(predicted.score)), ("tracking", "instance_id", predicted.instance_id == NO_ID))
    for metric, field, missing in needs:
        if metric in metrics and missing.any() and not missing.all():
            yield f"{predicted.source}: {missing.sum():,} predictions have no {field}, which --metrics {metric} needs."


def score(
    predictions: Mapping[str, Boxes],
    truth: Truth,
    protocol: str = "textrbl",
    metrics: Collection[str] = METRICS,
    declared: Conventions = UNDECLARED,
) -> Evaluation:
    """Score each config's boxes."""
    notes: list[str] = []
    ready = {name: lined_up(boxes, truth, name, declared, notes) for name, boxes in predictions.items()}
    notes += [note for boxes in ready.values() for note in _lacking(boxes, metrics)]
    configs = {name: _config_scores(boxes, truth, name, protocol, metrics) for name, boxes in ready.items()}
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
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(by_config, predictions, config)
        labels = dataset_truth(Dataset(dataset), split, icdar) if truth is None else file_truth(truth, frames, icdar)
    result = score(reading.result(), labels, protocol, wanted, declared)
    if report is not None:
        from textrbl_ds.eval.report import write_report

        write_report(Path(report), result, reading.result(), labels, declared)
    return result
