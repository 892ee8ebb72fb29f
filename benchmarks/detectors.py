"""The neural detectors beside PP-OCR: accuracy on held-out photographs, speed, and the shipped sample predictions.

TEXTRBL_MODELS=DIR python benchmarks/detectors.py
"""

from functools import partial

import cv2
from common import DATA, MODELS, TEXTRBL, call, once, scratch, show

from textrbl_ds import read_boxes
from textrbl_ds._util import parallel
from textrbl_ds.baselines import load_detector, reference_submissions
from textrbl_ds.baselines.detectors.heads import NEURAL_DETECTORS
from textrbl_ds.baselines.training.examples import counts_on, find_examples
from textrbl_ds.builder import render_sample, track
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate
from textrbl_ds.eval.reporting.tables import shown
from textrbl_ds.spotting.models import load_reader
from textrbl_ds.spotting.reading import DetectAndRead
from textrbl_ds.video.frames import Frame

PHOTOGRAPHS = {"line": "photos", "word": "icdar2015"}
HOLD_OUT, SIDE = 6, 1312
TRACKERS = ("kcf", "samf", "planar")


def detector_at(name, level):
    """As `predict --level` runs it. PP-OCR finds lines, which its reader splits into words."""
    if name != "ppocr":
        return load_detector(name, level=level)
    return DetectAndRead(load_detector(name), load_reader(name), True) if level == "word" else load_detector(name)


def accuracy(detector, examples):
    counts = counts_on(examples, parallel.each(lambda example: detector(example.frame()), examples))
    return " / ".join(map(shown, (counts.precision, counts.recall, counts.f)))


def photographs():
    held_out = {level: find_examples(DATA / folder, "raw", HOLD_OUT).held_out for level, folder in PHOTOGRAPHS.items()}
    names = [*NEURAL_DETECTORS, *(["ppocr"] if MODELS else [])]
    frame = Frame(cv2.resize(held_out["word"][0].frame().rgb, (SIDE, 736)))
    timed = {name: partial(load_detector(name, device="cpu", side=SIDE), frame) for name in names}
    turns = [{name: call(detect, 5) for name, detect in timed.items()} for _ in range(4)]
    rows = [
        [
            name,
            *(accuracy(detector_at(name, level), examples) for level, examples in held_out.items()),
            f"{1e3 * min(turn[name] for turn in turns):.0f} ms",
        ]
        for name in names
    ]
    header = [f"{len(examples)} photographs, {level}s" for level, examples in held_out.items()]
    show("Held out, by the Robust Reading rules: P / R / F", ["Detector", *header, f"{SIDE} x 736"], rows)


def sample(folder):
    print(f"\nThe demo: {once(*TEXTRBL, 'demo', cwd=folder)}")
    rows = []
    for name, _, file in reference_submissions(Dataset(folder / "textrbl")):
        scores = [config.all.f for config in evaluate(file, folder / "textrbl", metrics="detection").configs.values()]
        rows.append([name, *map(shown, [*scores, sum(scores) / len(scores)])])
    show("The shipped predictions for the sample: all-frame F", ["Baseline", "raw", "blur", "lr4x", "mean"], rows)


def favour(folder):
    """Labels that a tracker made favour that tracker. It shows most at a strict IoU."""
    render_sample(folder, 7, 114, easy=True)
    truths = {"exact truth": read_boxes(folder / "reference")}
    truths |= {name: track(folder, tracker=name).boxes for name in TRACKERS}
    rows = []
    for name in TRACKERS:
        scored = [
            evaluate(truths[name], truth=truth, frames="all").configs["raw"].f_by_iou for truth in truths.values()
        ]
        rows.append([name, *(f"{shown(f['0.50'])} / {shown(f['0.90'])}" for f in scored)])
    show("First-frame truth + tracker: F at IoU 0.5 / 0.9, against labels by", ["Tracker", *truths], rows)


if __name__ == "__main__":
    with scratch() as folder:
        if DATA.is_dir():
            photographs()
        sample(folder)
        favour(folder / "favour")
