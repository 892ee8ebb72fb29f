"""The self-contained HTML report: curves, the worst videos, a timeline for each instance, and the worst frames."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import jinja2
import numpy as np

from textrbl_ds import drawing
from textrbl_ds._util.arrays import Flags, Ints, groups, run_starts
from textrbl_ds._util.files import write_atomically
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.keys import major, minor
from textrbl_ds.errors import InputError
from textrbl_ds.eval.inputs.conventions import Conventions
from textrbl_ds.eval.inputs.predictions import lined_up
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.matching.batches import counted_in_batches
from textrbl_ds.eval.matching.hits import Matching
from textrbl_ds.eval.matching.judged import Judged
from textrbl_ds.eval.metrics.average_precision import RECALLS, Verdicts, precision_curves, verdicts
from textrbl_ds.eval.metrics.tracking import clear, tracks_of
from textrbl_ds.eval.reporting import tables
from textrbl_ds.eval.results import Evaluation, Experiment, Part

WORST_VIDEOS = 10
WORST_FRAMES = 6
STRETCH = 16  # frames
STATES = ("hit", "ignored", "miss", "switch")  # later ones are drawn over earlier ones


@dataclass(frozen=True)
class Timeline:
    name: str
    paths: dict[str, str]  # SVG path data by state


@dataclass(frozen=True)
class VideoLines:
    name: str
    f: float | None
    start: int
    length: int
    instances: list[Timeline]


def _states(matching: Matching, missed: Flags) -> Ints:
    states = np.where(matching.truth.ignore, STATES.index("ignored"), np.where(missed, STATES.index("miss"), 0))
    if sides := tracks_of(matching):
        found = clear(matching, *sides)
        states[found.hits.truth[found.switched]] = STATES.index("switch")
    return states


def _timeline(boxes: Boxes, rows: Ints, states: Ints) -> Timeline:
    frames, states = boxes.frame[rows], states[rows]
    starts = np.flatnonzero(run_starts(states) | run_starts(frames - np.arange(len(rows))))
    paths = dict.fromkeys(STATES, "")
    for frame, length, state in zip(
        frames[starts].tolist(), np.diff(starts, append=len(rows)).tolist(), states[starts]
    ):
        paths[STATES[state]] += f"M{frame} 0h{length}v1h-{length}z"
    key = int(boxes.instance_id[rows[0]])
    name = f"{boxes.id_names.get(key, key)} {boxes.text[rows[0]] or ''}"
    return Timeline(name, {state: path for state, path in paths.items() if path})


def _timelines(matching: Matching, missed: Flags, videos: Mapping[str, Part]) -> list[VideoLines]:
    truth, states, found = matching.truth, _states(matching, missed), []
    for number, rows in groups(truth.video):
        lines = [_timeline(truth, rows[own], states) for key, own in groups(truth.instance_id[rows]) if key != NO_ID]
        start, end, name = int(truth.frame[rows[0]]), int(truth.frame[rows[-1]]), truth.videos[number]
        found += [VideoLines(name, videos[name].all.f, start, end + 1 - start, lines)] if lines else []
    return found


def _worst_places(judged: Judged) -> list[tuple[int, int, int]]:
    """The video, frame and errors of the worst frames; each video's worst comes before any video's second."""
    sides = (judged.truth.frame_keys[judged.missed], judged.predicted.frame_keys[judged.false])
    keys, errors = np.unique(np.concatenate(sides), return_counts=True)
    # Neighbouring frames look alike, so each stretch has one.
    order = np.lexsort((-errors, keys // STRETCH))
    order = order[run_starts(keys[order] // STRETCH)]
    keys, errors = keys[order], errors[order]
    order = np.lexsort((keys, -errors, major(keys)))
    videos = major(keys[order])
    rank = np.arange(len(videos)) - np.searchsorted(videos, videos)
    worst = order[np.lexsort((-errors[order], rank))[:WORST_FRAMES]]
    return list(zip(major(keys[worst]).tolist(), minor(keys[worst]).tolist(), errors[worst].tolist()))


def _picture(judged: Judged, truth: Truth, config: str, video: int, frame: int) -> str:
    """Base64 of a JPEG. Where the pixels are not at hand, the boxes are drawn on grey."""
    here = judged.on(video, frame)
    labels, predicted = here.truth, here.predicted
    try:
        if truth.dataset is None:
            raise InputError
        rgb = next(truth.dataset.frames(truth.dataset.video(truth.videos[video]), config, range(frame, frame + 1))).rgb
    except InputError:
        corners = np.vstack([labels.bbox, predicted.bbox]) @ [[1, 0], [0, 1], [1, 0], [0, 1]]
        zoom = 640 / max(1.05 * float((corners.max(0) * (1, 16 / 9)).max()), 1)
        rgb = np.full((360, 640, 3), 60, np.uint8)
        labels, predicted = labels.scaled(zoom, zoom), predicted.scaled(zoom, zoom)
    colours = drawing.verdict_colours(labels, here.missed, here.false)
    picture = drawing.panel(rgb, 640, list(zip((labels, predicted), colours)), transcripts=True)
    return b64encode(drawing.jpeg(picture, 80)).decode()


def _points(xs: list[float], ys: list[float]) -> str:
    return " ".join(f"{40 + 300 * x:.1f},{210 - 200 * y:.1f}" for x, y in zip(xs, ys))


def _config_section(predicted: Boxes, truth: Truth, config: str, result: Evaluation) -> dict[str, object]:
    """What the page shows of one config."""
    scores = result.configs[config]
    videos = scores.breakdowns["video"]

    def parts(matching: Matching) -> tuple[Judged, Verdicts, list[VideoLines]]:
        judged = Judged.of(matching, result.protocol)
        return judged, verdicts(matching), _timelines(matching, judged.missed, videos)

    labels = truth.in_config(truth.boxes, config)
    each, ranked, timelines = zip(*counted_in_batches(labels, predicted, result.protocol, parts))
    judged, curves = Judged.concat(each), precision_curves(ranked)
    scored = {name: part.all for name, part in videos.items() if any(part.all.counts)}
    return {
        "curve": None if curves is None else _points(RECALLS.tolist(), curves[0].tolist()),
        "point": _points([scores.all.recall or 0], [scores.all.precision or 0]).split(","),
        "by_iou": _points([2 * float(iou) - 1 for iou in scores.f_by_iou], [f or 0 for f in scores.f_by_iou.values()]),
        "videos": sorted(scored.items(), key=lambda item: item[1].f or 0)[:WORST_VIDEOS],
        "timelines": sorted(chain(*timelines), key=lambda video: 2 if video.f is None else video.f),
        "frames": [
            (truth.videos[video], frame, errors, _picture(judged, truth, config, video, frame))
            for video, frame, errors in _worst_places(judged)
        ],
    }


def write_report(
    path: Path, result: Evaluation, predictions: Mapping[str, Boxes], truth: Truth, declared: Conventions
) -> None:
    """The page for a result, and for the predictions and truth that it is of."""
    configs = {
        name: _config_section(lined_up(predictions[name], truth, name, declared, []), truth, name, result)
        for name in result.configs
    }
    kinds = {kind: None for scores in result.configs.values() for kind in scores.breakdowns if kind != "video"}
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["shown"] = tables.shown
    page = environment.from_string(Path(__file__).with_name("report.jinja").read_text("utf-8")).render(
        result=result,
        provenance=tables.provenance(result),
        summary=tables.summary(result),
        breakdowns=tables.breakdown_tables(Experiment({"": result}), list(kinds)),
        configs=configs,
    )
    write_atomically(path, page.encode())
