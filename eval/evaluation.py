"""`evaluate`: predictions to scores."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds import __version__
from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_PROTOCOL, DEFAULT_SPLIT, METRICS, RAW
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.inputs.conventions import UNDECLARED, Conventions
from textrbl_ds.eval.inputs.loading import LabelSource, loaded
from textrbl_ds.eval.inputs.predictions import lined_up
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.matching.hits import CLEVAL
from textrbl_ds.eval.metrics import reading
from textrbl_ds.eval.metrics.config_scores import ConfigScorer, Observer
from textrbl_ds.eval.results import Evaluation
from textrbl_ds.outputs import check_output, starts_with


def _configs_that_read(predictions: Mapping[str, Boxes], truth: Truth) -> set[str]:
    """Those with transcripts on both sides. A method that reads scores 0 where it found or read nothing."""
    if not any(map(reading.has_transcripts, predictions.values())) or not reading.has_transcripts(truth.boxes):
        return set()
    return {
        name for name, boxes in predictions.items() if not len(boxes) or any(text is not None for text in boxes.text)
    }


def _lacking(predicted: Boxes, metrics: Collection[str]) -> Iterator[str]:
    """Notes on metrics that are null because some predictions, but not all, lack a field."""
    needs = [
        ("ap", np.isnan(predicted.score), "no score, so there is no AP"),
        ("tracking", predicted.instance_id == NO_ID, "no instance_id, so there are no tracking metrics"),
    ]
    for metric, missing, lack in needs:
        if metric in metrics and missing.any() and not missing.all():
            yield f"{predicted.source}: {missing.sum():,} predictions have {lack}."


def score(
    predictions: Mapping[str, Boxes],
    truth: Truth,
    protocol: str = DEFAULT_PROTOCOL,
    metrics: Collection[str] = METRICS,
    declared: Conventions = UNDECLARED,
    earlier_notes: Sequence[str] = (),
    observer: Observer | None = None,
) -> Evaluation:
    """Score boxes that are in memory.

    Args:
        predictions: By config, as their file spells them.
        truth: What to score against.
        protocol: As in `evaluate`.
        metrics: Likewise.
        declared: The predictions' conventions.
        earlier_notes: Such as from reading the boxes. They are kept in the result.
        observer: Sees every matching, for more than scores to be made of it.
    """
    notes = [*truth.notes, *earlier_notes]
    places = {name: place for place, name in enumerate(truth.configs or [RAW])}
    order = sorted(predictions, key=lambda name: (places.get(name, len(places)), name))
    ready = {name: lined_up(predictions[name], truth, name, declared, notes) for name in order}
    notes += [note for boxes in ready.values() for note in _lacking(boxes, metrics)]
    reads = _configs_that_read(ready, truth)
    if protocol == CLEVAL and (guessed := sum(not text for text in truth.boxes.text[truth.boxes.scored])):
        notes.append(
            f"{truth.source}: {guessed:,} boxes have no transcript, so their length is guessed from their shape."
        )
    configs = {
        name: ConfigScorer(truth, name, protocol, metrics, name in reads, observer).scores(boxes, notes)
        for name, boxes in ready.items()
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


def wanted_metrics(metrics: str | Collection[str]) -> set[str]:
    """From a list, or names with commas between them."""
    names = [name.strip() for name in metrics.split(",")] if isinstance(metrics, str) else metrics
    return {one_of("metric", name, METRICS) for name in names}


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
    format: str | None = None,
    truth_format: str | None = None,
    report: PathLike | None = None,
) -> Evaluation:
    """Score predictions against a dataset's split, or against `truth`.

    Args:
        predictions: A path, a list of records, a dict of arrays by field, or `Boxes`; or a dict of those by config.
        dataset: A folder, or a Hub id.
        truth: Labels to use in place of a dataset, in any of the same forms.
        config: The one to score. By default all that the predictions name, or Raw.
        split: Of the dataset.
        protocol: `textrbl`; `icdar` for the Robust Reading rules on quads; or `cleval`, which counts characters.
        metrics: Some of `detection`, `ap` and `tracking`.
        frames: With `truth`, whether frames without a record are skipped (`labelled`) or empty (`all`).
        frame_base: 1 if the predictions count frames from 1.
        box_format: What their `bbox` holds: `xywh`, `xyxy`, `cxcywh`, `yxyx` or `yxhw`.
        coordinates: The config whose pixels they are in, `normalized`, or a resized frame such as `1000x1000`.
        format: That of a file of predictions, as `convert --from` names it. By default its content tells.
        truth_format: Likewise for `truth`.
        report: An HTML file to write too.

    Returns:
        Each config's scores, and what they were measured on.

    >>> box = {"video_id": "shop", "frame": 0, "bbox": [10, 10, 80, 20]}
    >>> evaluate([box, {**box, "bbox": [200, 10, 80, 20]}], truth=[box]).configs["raw"].all.precision
    0.5
    """
    wanted, declared = wanted_metrics(metrics), Conventions(frame_base, box_format, coordinates)
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: the report is a web page. End its name with .html.")
    if report is not None:
        check_output(report, "a report of textrbl's", starts_with(b"<title>textrbl"))
    source = LabelSource(dataset, split, truth, truth_format, frames, protocol)
    labels, methods = loaded(source, {"predictions": predictions}, config, {"predictions": format})
    parts, notes = next(methods)
    if report is None:
        return score(parts, labels, protocol, wanted, declared, notes)
    from textrbl_ds.eval.reporting.report import Report

    page = Report(labels, protocol)
    result = score(parts, labels, protocol, wanted, declared, notes, page.observe)
    page.write(Path(report), result)
    return result
