"""The self-contained HTML report: curves, the worst videos, a timeline for each instance, and the worst frames."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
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
from textrbl_ds.eval.matching.hits import Matching, match
from textrbl_ds.eval.metrics.average_precision import RECALLS, precision_curves, verdicts
from textrbl_ds.eval.metrics.tracking import clear, tracks_of
from textrbl_ds.eval.reporting import tables
from textrbl_ds.eval.results import Evaluation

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


def _states(matching: Matching) -> Ints:
    states = np.where(
        matching.truth.ignore, STATES.index("ignored"), np.where(matching.missed, STATES.index("miss"), 0)
    )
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


def _timelines(matching: Matching, f_of: dict[str, float | None]) -> list[VideoLines]:
    """Worst video first."""
    truth, states, videos = matching.truth, _states(matching), []
    for number, rows in groups(truth.video):
        lines = [_timeline(truth, rows[own], states) for key, own in groups(truth.instance_id[rows]) if key != NO_ID]
        start, end, name = int(truth.frame[rows[0]]), int(truth.frame[rows[-1]]), truth.videos[number]
        videos += [VideoLines(name, f_of[name], start, end + 1 - start, lines)] if lines else []
    return sorted(videos, key=lambda video: 2 if video.f is None else video.f)


def _worst_places(matching: Matching) -> list[tuple[int, int, int]]:
    """The video, frame and errors of the worst frames; each video's worst comes before any video's second."""
    sides = (matching.truth[matching.missed], matching.predicted[matching.false])
    keys, errors = np.unique(np.concatenate([side.frame_keys for side in sides]), return_counts=True)
    # Neighbouring frames look alike, so each stretch has one.
    order = np.lexsort((-errors, keys // STRETCH))
    order = order[run_starts(keys[order] // STRETCH)]
    keys, errors = keys[order], errors[order]
    order = np.lexsort((keys, -errors, major(keys)))
    videos = major(keys[order])
    rank = np.arange(len(videos)) - np.searchsorted(videos, videos)
    worst = order[np.lexsort((-errors[order], rank))[:WORST_FRAMES]]
    return list(zip(major(keys[worst]).tolist(), minor(keys[worst]).tolist(), errors[worst].tolist()))


def _picture(matching: Matching, truth: Truth, config: str, video: int, frame: int) -> str:
    """Base64 of a JPEG. Where the pixels are not at hand, the boxes are drawn on grey."""

    def here(boxes: Boxes) -> Flags:
        there: Flags = (boxes.video == video) & (boxes.frame == frame)
        return there

    t, p = here(matching.truth), here(matching.predicted)
    labels, predicted = matching.truth[t], matching.predicted[p]
    try:
        if truth.dataset is None:
            raise InputError
        rgb = next(truth.dataset.frames(truth.dataset.video(truth.videos[video]), config, range(frame, frame + 1))).rgb
    except InputError:
        corners = np.vstack([labels.bbox, predicted.bbox]) @ [[1, 0], [0, 1], [1, 0], [0, 1]]
        zoom = 640 / max(1.05 * float((corners.max(0) * (1, 16 / 9)).max()), 1)
        rgb = np.full((360, 640, 3), 60, np.uint8)
        labels, predicted = labels.scaled(zoom, zoom), predicted.scaled(zoom, zoom)
    truth_colours = [
        drawing.RED if m else drawing.GREY if i else drawing.GREEN for m, i in zip(matching.missed[t], labels.ignore)
    ]
    colours = [drawing.AMBER if false else drawing.BLUE for false in matching.false[p]]
    picture = drawing.panel(rgb, 640, [(labels, truth_colours), (predicted, colours)])
    return b64encode(drawing.jpeg(picture, 80)).decode()


def _points(xs: list[float], ys: list[float]) -> str:
    return " ".join(f"{40 + 300 * x:.1f},{210 - 200 * y:.1f}" for x, y in zip(xs, ys))


def write_report(
    path: Path, result: Evaluation, predictions: Mapping[str, Boxes], truth: Truth, declared: Conventions
) -> None:
    configs = {}
    for name in result.configs:
        predicted = lined_up(predictions[name], truth, name, declared, [])
        matching = match(truth.in_config(truth.boxes, name), predicted, result.protocol)
        scores, curves = result.configs[name], precision_curves([verdicts(matching)])
        videos = {video: part.all for video, part in scores.breakdowns["video"].items() if part.all.f is not None}
        configs[name] = {
            "curve": None if curves is None else _points(RECALLS.tolist(), curves[0].tolist()),
            "point": _points([scores.all.recall or 0], [scores.all.precision or 0]).split(","),
            "by_iou": _points(
                [2 * float(iou) - 1 for iou in scores.f_by_iou], [f or 0 for f in scores.f_by_iou.values()]
            ),
            "videos": sorted(videos.items(), key=lambda item: item[1].f or 0)[:WORST_VIDEOS],
            "timelines": _timelines(
                matching, {video: part.all.f for video, part in scores.breakdowns["video"].items()}
            ),
            "frames": [
                (truth.videos[video], frame, errors, _picture(matching, truth, name, video, frame))
                for video, frame, errors in _worst_places(matching)
            ],
        }
    kinds = [kind for kind in next(iter(result.configs.values())).breakdowns if kind != "video"]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["shown"] = tables.shown
    page = environment.from_string(Path(__file__).with_name("report.jinja").read_text("utf-8")).render(
        result=result,
        provenance=tables.provenance(result),
        summary=tables.summary(result),
        breakdowns=[tables.breakdown(result, kind) for kind in kinds],
        configs=configs,
    )
    write_atomically(path, page.encode())
