"""`textrbl eval` beside hotcoco, TrackEval and CLEval's package, as whole processes; crowds; and calibration.

python benchmarks/scoring.py [speed] [cleval] [crowds] [calibration] [--full]

`--full` adds other sizes and the largest crowds, and takes some minutes. `cleval` needs that package's
command, which is best installed in an environment of its own: on the PATH, or in CLEVAL.
"""

import json
import os
import shutil
import sys
from dataclasses import replace

import numpy as np
from common import DATA, FULL, TEXTRBL, call, once, race, run, scratch, show

from textrbl_ds import Boxes, geometry, write_boxes
from textrbl_ds.dataset.configs import Config
from textrbl_ds.dataset.manifest import FORMAT_VERSION, Manifest, Parameters, StoredFile, VideoEntry, difficulty_of
from textrbl_ds.eval import evaluate
from textrbl_ds.eval.comparison import Difference
from textrbl_ds.eval.metrics.figures import FIGURES
from textrbl_ds.eval.metrics.intervals import interval

HOTCOCO = """
import sys
from hotcoco import COCO, COCOeval
truth = COCO(sys.argv[1])
scorer = COCOeval(truth, truth.load_res(sys.argv[2]), "bbox")
if sys.argv[3] == "0.5":
    params = scorer.params
    params.iou_thrs = [0.5]
    scorer.params = params
scorer.evaluate()
scorer.accumulate()
"""
TRACKEVAL = """
import json, sys, trackeval
quiet = dict(PRINT_CONFIG=False, PRINT_RESULTS=False, TIME_PROGRESS=False,
    OUTPUT_SUMMARY=False, OUTPUT_DETAILED=False, PLOT_CURVES=False)
data = trackeval.datasets.MotChallenge2DBox(dict(
    GT_FOLDER="gt", TRACKERS_FOLDER="trackers", TRACKER_SUB_FOLDER="",
    SKIP_SPLIT_FOL=True, DO_PREPROC=False, PRINT_CONFIG=False,
    GT_LOC_FORMAT="{gt_folder}/{seq}.txt", SEQ_INFO=json.load(open("lengths.json"))))
metrics = [trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(), trackeval.metrics.Identity()]
trackeval.Evaluator(quiet).evaluate([data], metrics)
"""


def synthetic(videos, seed):
    """Drifting words, some overlapping; predictions with jitter, misses, false alarms, duplicates and switches."""
    random, truths, guesses = np.random.default_rng(seed), [], []
    lengths = random.multinomial(round(videos * (101_019 / 369 - 34)), random.dirichlet(np.full(videos, 2))) + 34
    for number, length in enumerate(lengths):
        count = min(23, random.geometric(0.27))
        start = random.uniform([100, 100, 60, 20], [1500, 900, 320, 90], (count, 4))
        drift = np.pad(random.normal(0, 1, (length, 1, 2)).cumsum(0), ((0, 0), (0, 0), (0, 2)))
        frames, ids = np.arange(length).repeat(count), np.tile(np.arange(1, count + 1), length)
        bbox = (start + drift).reshape(-1, 4).round(2)
        truths.append(Boxes.of([f"v{number:04}"], frames, bbox=bbox, instance_id=ids, keyframe=frames == 0))
        rows = np.flatnonzero(random.random(len(ids)) < 0.92)
        extra = np.flatnonzero(random.random(len(ids)) < 0.07)
        off = random.normal(0, 0.06, (len(rows) + len(extra), 4))
        off[len(rows) :, :2] *= 8
        both = np.concatenate([rows, extra])
        guessed = ids[both] + 100 * (frames[both] > random.integers(4 * length, size=count + 1)[ids[both]])
        guessed[len(rows) :] += 1000
        boxes = (bbox[both] + off * np.tile(bbox[both, 2:], 2)).round(2)
        scores = random.random(len(both)).round(6)
        guesses.append(
            Boxes.of([f"v{number:04}"], frames[both], bbox=boxes, instance_id=guessed, score=scores).sorted()
        )
    return Boxes.concat(truths), Boxes.concat(guesses)


def labels_only_dataset(folder, truth):
    """As a build with `planar` leaves it, quads and all, but without the pixels."""
    stored = replace(
        truth,
        quad=geometry.quads_of(truth.bbox),
        confidence=np.full(len(truth), 0.99),
        text=np.full(len(truth), "OPEN", object),
    )
    write_boxes(stored, folder / "labels" / "test.parquet")
    videos = [
        VideoEntry(
            video_id=name,
            split="test",
            start=0,
            end=int(boxes.frame.max()),
            width=1920,
            height=1080,
            fps=100,
            files={"raw": StoredFile(f"raw/test/{name}.parquet", 0, "")},
            difficulty=difficulty_of(int(boxes.instance_id.max())),
        )
        for name, boxes in truth.by_video()
    ]
    labels = {"test": StoredFile("labels/test.parquet", 0, truth.fingerprint())}
    manifest = Manifest(
        format="textrbl",
        format_version=FORMAT_VERSION,
        package_version="",
        parameters=Parameters(),
        configs=(Config("raw"),),
        videos=videos,
        labels=labels,
    )
    (folder / "manifest.json").write_bytes(manifest.encode())


def peer_files(folder, truth, predicted):
    def image(boxes):
        return (boxes.video * 10_000 + boxes.frame).tolist()

    annotations = [
        {"id": n, "image_id": key, "category_id": 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        for n, (key, box) in enumerate(zip(image(truth), truth.bbox.tolist()), 1)
    ]
    images = [{"id": key, "width": 1920, "height": 1080} for key in sorted(set(image(truth)))]
    (folder / "coco.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "text"}]})
    )
    rows = zip(image(predicted), predicted.bbox.tolist(), predicted.score.tolist())
    (folder / "results.json").write_text(
        json.dumps([{"image_id": i, "category_id": 1, "bbox": b, "score": s} for i, b, s in rows])
    )
    write_boxes(truth, folder / "gt", "mot")
    write_boxes(predicted, folder / "trackers" / "model", "mot")
    (folder / "lengths.json").write_text(
        json.dumps({name: int(boxes.frame.max()) + 1 for name, boxes in truth.by_video()})
    )


def write_case(folder, videos, seed):
    truth, predicted = synthetic(videos, seed)
    labels_only_dataset(folder / "textrbl", truth)
    write_boxes(predicted, folder / "preds.json")
    write_boxes(predicted, folder / "preds.parquet")
    return truth, predicted


def speed(folder):
    truth, predicted = write_case(folder, 369, 233)
    peer_files(folder, truth, predicted)
    ours, hotcoco = [*TEXTRBL, "eval"], [sys.executable, "-c", HOTCOCO, "coco.json", "results.json"]
    with_ap = {
        "detection,ap, JSON": ["preds.json"],
        "detection,ap, Parquet": ["preds.parquet"],
        "detection,ap, both in COCO's JSON": ["results.json", "--truth=coco.json"],
    }
    commands = [[*ours, *arguments, "--metrics=ap"] for arguments in with_ap.values()]
    peer, everything, *costs = race([*hotcoco, "all"], [*ours, "preds.json"], *commands, cwd=folder, repeats=5)
    pairs = {title: ("hotcoco, full AP", cost, peer) for title, cost in zip(with_ap, costs)}
    pairs["All metrics, JSON"] = "TrackEval", everything, once(sys.executable, "-c", TRACKEVAL, cwd=folder)
    if FULL:
        write_case(folder / "large", 3690, 234)
        write_case(folder / "small", 3, 235)
        detection = race([*ours, "preds.parquet", "--metrics=detection"], [*hotcoco, "0.5"], cwd=folder)
        small = race([*ours, "preds.json"], [sys.executable, "-c", "import numpy, pyarrow"], cwd=folder / "small")
        pairs |= {
            "detection, Parquet": ("hotcoco at 0.5", *detection),
            "All metrics, 10x the size": ("ours at 1x", run(*ours, "preds.json", cwd=folder / "large"), everything),
            "All metrics, 3 videos": ("import numpy, pyarrow", *small),
        }
    rows = [
        [title, cost, name, peer, f"{cost.seconds / peer.seconds:.3f}"] for title, (name, cost, peer) in pairs.items()
    ]
    rows.append(["evaluate() on arrays", f"{call(lambda: evaluate(predicted, folder / 'textrbl')):.2f} s", "", "", ""])
    show(
        f"{len(truth):,} truths, {len(predicted):,} predictions",
        ["Run", "textrbl", "Peer", "Its cost", "Time ratio"],
        rows,
    )


def cleval(folder):
    if not (command := os.environ.get("CLEVAL") or shutil.which("cleval")):
        print("\nCLEval's package is not installed.")
        return
    truth, predicted = (DATA / "scores" / f"icdar2015_{name}.zip" for name in ("gt", "pixellink"))
    commands = (
        [*TEXTRBL, "eval", predicted, "--truth", truth, "--protocol=cleval"],
        [command, "-g", truth, "-s", predicted],
    )
    ours, theirs = race(*commands, cwd=folder)
    their_f = json.loads((folder / "output" / "results.json").read_text())["all"]["det"]["hmean"]
    our_f = evaluate(predicted, truth=truth, protocol="cleval").configs["raw"].all.f
    rows = [
        ["textrbl", ours, f"{our_f:.7f}", f"{ours.seconds / theirs.seconds:.3f}"],
        ["cleval", theirs, f"{their_f:.7f}", ""],
    ]
    show("CLEval of PixelLink on ICDAR 2015", ["Scorer", "Cost", "F", "Time ratio"], rows)


def crowds(folder):
    """Boxes that all overlap, or each their neighbours, with scores, IDs and transcripts, so that every metric runs."""
    random, rows = np.random.default_rng(0), []
    cases = [("heap", 2200, 1), ("chain", 20_000, 1), *[("heap", 3162, 1), ("heap", 100, 1000)] * FULL]
    for shape, boxes, frames in cases:
        for name in ("truth", "preds"):
            count = boxes * frames
            columns = {
                "instance_id": np.arange(count),
                "score": random.random(count),
                "text": np.full(count, "OPEN", object),
            }
            bbox = random.normal([100, 100, 200, 50], 3, (count, 4))
            if shape == "chain":
                bbox[:, 0] += 60 * np.arange(count) + 30 * (name == "preds")
            write_boxes(Boxes.of(["v"], np.arange(count) // boxes, bbox=bbox, **columns), folder / f"{name}.json")
        cost = once(*TEXTRBL, "eval", "preds.json", "--truth=truth.json", cwd=folder)
        rows.append([shape, f"{boxes:,}", f"{frames:,}", cost])
    show("Crowded frames", ["Shape", "Boxes a side", "Frames", "Cost"], rows)


def simulated_counts(random, videos, models):
    """Videos differ in size and hardness; each model has its own luck on each video."""
    boxes = (random.gamma(2, 120, videos) + 34).astype(int) * np.minimum(23, random.geometric(0.27, videos))
    skill = 2 + random.normal(0, 0.8, videos) + random.normal(0, 0.7, (models, videos))
    hits = random.binomial(boxes, 1 / (1 + np.exp(-skill)))
    return np.stack([hits, random.poisson(0.7 * (boxes - hits)), boxes - hits], axis=-1)[:, :, None]


def calibration(trials=2000):
    random = np.random.default_rng(106)
    different = np.mean([Difference.of(*simulated_counts(random, 37, 2)).better is not None for _ in range(trials)])
    true_f = FIGURES["f"].mean(simulated_counts(random, 1_000_000, 1)[0].sum(0))
    spans = np.array([interval(simulated_counts(random, 37, 1)[0]) for _ in range(trials)])
    covered = np.mean((spans[:, 0] <= true_f) & (true_f <= spans[:, 1]))
    show(
        f"{trials:,} trials on 37 videos",
        ["Equal models called different", "Intervals that hold the true F"],
        [[f"{different:.1%}", f"{covered:.1%}"]],
    )


PARTS = {"speed": speed, "cleval": cleval, "crowds": crowds, "calibration": lambda _: calibration()}


def main(parts=()):
    for part in parts or PARTS:
        with scratch() as folder:
            PARTS[part](folder)


if __name__ == "__main__":
    main([part for part in sys.argv[1:] if part != "--full"])
