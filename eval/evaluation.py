"""`evaluate`: predictions to scores."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from textrbl_ds import __version__
from textrbl_ds._util.arrays import Ints, find
from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.dataset import Dataset
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_PROTOCOL, DEFAULT_SPLIT, METRICS, RAW
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.inputs.conventions import UNDECLARED, Conventions
from textrbl_ds.eval.inputs.predictions import by_config, lined_up
from textrbl_ds.eval.inputs.truth import Truth, dataset_truth, file_truth
from textrbl_ds.eval.matching.batches import added, counted_in_batches
from textrbl_ds.eval.matching.hits import PROTOCOLS, Matching
from textrbl_ds.eval.metrics import detection, reading
from textrbl_ds.eval.metrics.agreement import ious_with, partners_by_overlap
from textrbl_ds.eval.metrics.average_precision import Verdicts, precision_curves, verdicts
from textrbl_ds.eval.metrics.breakdowns import Bins, breakdowns, by_video, part_of
from textrbl_ds.eval.metrics.tracking import TrackSums, track_sums, tracking_scores
from textrbl_ds.eval.results import ConfigScores, Evaluation, Tracking
from textrbl_ds.outputs import check_output, starts_with


class _Counted(NamedTuple):
    """What one batch of videos adds to a config's scores."""

    tables: dict[str, Ints]  # `[video, bin, count]` under the names of `Part`'s fields
    by_iou: Ints
    dropped: int
    verdicts: Verdicts | None
    tracks: TrackSums | None


def _counted(matching: Matching, truth: Truth, config: str, metrics: Collection[str], reads: bool) -> _Counted:
    bins = Bins(matching, truth, config)
    tables = bins.totals(detection.detection(matching))._asdict()
    if reads:
        spellings = reading.Spellings(matching)
        tables["end_to_end"] = bins.totals(reading.end_to_end(matching, spellings)).all
        tables["reading"] = bins.totals(reading.reading(matching, spellings)).all
    return _Counted(
        tables,
        detection.counts_by_iou(matching),
        int(matching.dropped.sum()),
        verdicts(matching) if "ap" in metrics else None,
        track_sums(matching) if "tracking" in metrics else None,
    )


def _manual_miou(predicted: Boxes, truth: Truth, config: str) -> float | None:
    if truth.manual is None or not len(truth.manual):
        return None
    manual = truth.in_config(truth.manual, config)
    predicted = predicted[find(np.sort(manual.places), predicted.frame_keys) >= 0]
    return float(ious_with(manual, predicted, partners_by_overlap(manual, predicted)).mean())


def _config_scores(
    predicted: Boxes, truth: Truth, config: str, protocol: str, metrics: Collection[str], reads: bool
) -> ConfigScores:
    count = partial(_counted, truth=truth, config=config, metrics=metrics, reads=reads)
    batches = counted_in_batches(truth.in_config(truth.boxes, config), predicted, protocol, count)
    parts, by_iou, dropped, ranked, tracks = zip(*batches)
    tables = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    whole = part_of(by_video(tables), is_bin=False)
    curves = precision_curves(ranked) if all(ranked) else None
    return ConfigScores(
        first=whole.first,
        all=whole.all,
        ap50=None if curves is None else float(curves[0].mean()),
        ap=None if curves is None else float(curves.mean()),
        tracking=tracking_scores(added(tracks), protocol) if all(tracks) else Tracking(),
        end_to_end=whole.end_to_end,
        reading=whole.reading,
        miou=_manual_miou(predicted, truth, config),
        f_by_iou=detection.f_by_iou(np.sum(by_iou, axis=0)),
        dropped=sum(dropped),
        breakdowns=breakdowns(tables, truth),
    )


def _configs_that_read(predictions: Mapping[str, Boxes], truth: Truth) -> set[str]:
    """Those with transcripts on both sides. A method that reads, but found nothing in a config, scores 0 there."""
    transcribed = {name for name, boxes in predictions.items() if reading.has_transcripts(boxes)}
    if not transcribed or not reading.has_transcripts(truth.boxes):
        return set()
    return transcribed | {name for name, boxes in predictions.items() if not len(boxes)}


def _lacking(predicted: Boxes, metrics: Collection[str]) -> Iterator[str]:
    """Notes on metrics that are null because some predictions, but not all, lack a field."""
    needs = (("ap", "score", np.isnan(predicted.score)), ("tracking", "instance_id", predicted.instance_id == NO_ID))
    for metric, field, missing in needs:
        if metric in metrics and missing.any() and not missing.all():
            yield f"{predicted.source}: {missing.sum():,} predictions have no {field}, which --metrics {metric} needs."


def score(
    predictions: Mapping[str, Boxes],
    truth: Truth,
    protocol: str = DEFAULT_PROTOCOL,
    metrics: Collection[str] = METRICS,
    declared: Conventions = UNDECLARED,
) -> Evaluation:
    """Score each config's boxes."""
    notes: list[str] = []
    places = {name: place for place, name in enumerate(truth.configs or [RAW])}
    order = sorted(predictions, key=lambda name: (places.get(name, len(places)), name))
    ready = {name: lined_up(predictions[name], truth, name, declared, notes) for name in order}
    notes += [note for boxes in ready.values() for note in _lacking(boxes, metrics)]
    reads = _configs_that_read(ready, truth)
    configs = {
        name: _config_scores(boxes, truth, name, protocol, metrics, name in reads) for name, boxes in ready.items()
    }
    raw = configs[RAW].all.f if RAW in configs else None
    for name, scores in configs.items():
        if name != RAW and raw is not None and scores.all.f is not None:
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
        model_labelled=truth.boxes.model_share(),
        configs=configs,
        notes=notes,
    )


def evaluate(
    predictions: Any,
    dataset: PathLike = DEFAULT_FOLDER,
    *,
    truth: Any = None,
    config: str | None = None,
    split: str = DEFAULT_SPLIT,
    protocol: str = DEFAULT_PROTOCOL,
    metrics: str | Collection[str] = METRICS,
    frames: str | None = None,
    frame_base: int | None = None,
    box_format: str | None = None,
    coordinates: str | None = None,
    report: PathLike | None = None,
) -> Evaluation:
    """Score predictions against a dataset's split, or against `truth`.

    Args:
        predictions: A path, a list of records, a dict of arrays by field, or `Boxes`; or a dict of those by config.
        dataset: A folder, or a Hub id.
        truth: Labels to use in place of a dataset, in any of the same forms.
        config: The one to score. By default all that the predictions name, or Raw.
        split: Of the dataset.
        protocol: `textrbl`, or `icdar` for the Robust Reading rules on quads.
        metrics: Some of `detection`, `ap` and `tracking`.
        frames: With `truth`, whether frames without a record are skipped (`labelled`) or empty (`all`).
        frame_base: 1 if the predictions count frames from 1.
        box_format: What their `bbox` holds: `xywh`, `xyxy` or `cxcywh`.
        coordinates: The config whose pixels they are in, or `normalized`.
        report: An HTML file to write too.

    Returns:
        Each config's scores, and what they were measured on.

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
    if report is not None:
        check_output(report, "a report of textrbl's", starts_with(b"<title>textrbl"))
    icdar = protocol == "icdar"
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(by_config, predictions, config)
        labels = dataset_truth(Dataset(dataset), split, icdar) if truth is None else file_truth(truth, frames, icdar)
    result = score(loading.result(), labels, protocol, wanted, declared)
    if report is not None:
        from textrbl_ds.eval.reporting.report import write_report

        write_report(Path(report), result, loading.result(), labels, declared)
    return result
