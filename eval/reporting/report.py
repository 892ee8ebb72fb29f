"""The self-contained HTML report: curves, the worst videos, a timeline for each instance, and the worst frames."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from textrbl_ds import drawing
from textrbl_ds._util.arrays import Flags, Ints, groups, run_starts
from textrbl_ds._util.files import write_atomically
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.keys import major, minor
from textrbl_ds.errors import InputError
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.matching.hits import Matching
from textrbl_ds.eval.matching.judged import Judged
from textrbl_ds.eval.metrics.average_precision import RECALLS, Verdicts, precision_curves, verdicts
from textrbl_ds.eval.metrics.tracking import clear, tracks_of
from textrbl_ds.eval.reporting import tables
from textrbl_ds.eval.results import ConfigScores, Evaluation, Experiment

WORST_VIDEOS = 10
WORST_FRAMES = 6
STRETCH = 16  # frames
_WIDTH, _HEIGHT = 640, 360  # of a frame's picture; the height is that of one without pixels
_GREY, _MARGIN = 60, 1.05  # such a picture's level, and how far it reaches beyond its boxes
STATES = ("hit", "ignored", "miss", "switch")  # later ones are drawn over earlier ones


@dataclass(frozen=True)
class Timeline:
    """One instance's hits, misses and switches along its video."""

    name: str
    paths: dict[str, str]  # SVG path data by state


@dataclass(frozen=True)
class VideoLines:
    """The timelines of one video, and the frames that they span."""

    name: str
    start: int
    length: int
    instances: list[Timeline]


class _Batch(NamedTuple):
    """What the page needs of one matching."""

    first_video: int
    judged: Judged
    verdicts: Verdicts
    timelines: list[VideoLines]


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


def _timelines(matching: Matching, missed: Flags) -> list[VideoLines]:
    truth, states, found = matching.truth, _states(matching, missed), []
    for number, rows in groups(truth.video):
        lines = [_timeline(truth, rows[own], states) for key, own in groups(truth.instance_id[rows]) if key != NO_ID]
        start, end, name = int(truth.frame[rows[0]]), int(truth.frame[rows[-1]]), truth.videos[number]
        found += [VideoLines(name, start, end + 1 - start, lines)] if lines else []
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
        zoom = _WIDTH / max(_MARGIN * float((corners.max(0) * (1, _WIDTH / _HEIGHT)).max()), 1)
        rgb = np.full((_HEIGHT, _WIDTH, 3), _GREY, np.uint8)
        labels, predicted = labels.scaled(zoom, zoom), predicted.scaled(zoom, zoom)
    colours = drawing.verdict_colours(labels, here.missed, here.false)
    picture = drawing.panel(rgb, _WIDTH, list(zip((labels, predicted), colours)), transcripts=True)
    return b64encode(drawing.jpeg(picture, 80)).decode()


def _points(xs: list[float], ys: list[float]) -> str:
    return " ".join(f"{40 + 300 * x:.1f},{210 - 200 * y:.1f}" for x, y in zip(xs, ys))


def _config_section(batches: Sequence[_Batch], truth: Truth, config: str, scores: ConfigScores) -> dict[str, object]:
    """What the page shows of one config."""
    videos = scores.breakdowns["video"]
    _, each, ranked, timelines = zip(*sorted(batches, key=lambda batch: batch.first_video))
    with_f = [(video, videos[video.name].all.f) for video in chain(*timelines)]
    judged, curves = Judged.concat(each), precision_curves(ranked)
    scored = {name: part.all for name, part in videos.items() if any(part.all.counts)}
    return {
        "curve": None if curves is None else _points(RECALLS.tolist(), curves[0].tolist()),
        "point": _points([scores.all.recall or 0], [scores.all.precision or 0]).split(","),
        "by_iou": _points([2 * float(iou) - 1 for iou in scores.f_by_iou], [f or 0 for f in scores.f_by_iou.values()]),
        "videos": sorted(scored.items(), key=lambda item: item[1].f or 0)[:WORST_VIDEOS],
        "timelines": sorted(with_f, key=lambda pair: np.inf if pair[1] is None else pair[1]),
        "frames": [
            (truth.videos[video], frame, errors, _picture(judged, truth, config, video, frame))
            for video, frame, errors in _worst_places(judged)
        ],
    }


class Report:
    """One method's page. It gathers what it shows while `evaluation.score` runs, as its observer."""

    def __init__(self, truth: Truth, protocol: str) -> None:
        self._truth, self._protocol = truth, protocol
        self._batches: dict[str, list[_Batch]] = {}

    def observe(self, config: str, matching: Matching) -> None:
        """Keep what the page needs of some videos."""
        judged = Judged.of(matching, self._protocol)
        batch = _Batch(matching.videos.start, judged, verdicts(matching), _timelines(matching, judged.missed))
        self._batches.setdefault(config, []).append(batch)

    def write(self, path: Path, result: Evaluation) -> None:
        """Write the page, given the result of the scoring that was observed."""
        configs = {
            name: _config_section(self._batches[name], self._truth, name, scores)
            for name, scores in result.configs.items()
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
