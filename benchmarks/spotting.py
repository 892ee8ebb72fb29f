"""`spot` beside RapidOCR with the same two models on every frame, on filmed photographs.

pip install --no-deps rapidocr && pip install pyclipper shapely omegaconf colorlog six tqdm requests
python benchmarks/spotting.py
"""

import re
import sys

import numpy as np
from common import DATA, TEXTRBL, once, scratch, show
from filming import KINDS, film

from textrbl_ds import Boxes, geometry, read_boxes
from textrbl_ds.builder.sources.finding import labelled_photographs

FRAMES = 60
# Which photographs, by sorted name. Those that were tuned on are 7 modulo 70, and 3 modulo 40.
HELD_OUT = {"icdar2015": slice(22, None, 110), "icdar2003": slice(18, None, 60)}
# Its own pipeline and defaults, with OpenCV's decoder.
PEER = """
import json, sys, cv2
from pathlib import Path
from rapidocr import RapidOCR
engine, records = RapidOCR(params={"Global.log_level": "error"}), []
for path in sorted(Path(sys.argv[1]).glob("*.mp4")):
    video, frame = cv2.VideoCapture(str(path)), 0
    while (picture := video.read()[1]) is not None:
        found = engine(picture)
        for quad, text in zip(found.boxes, found.txts) if getattr(found, "txts", None) else ():
            records.append({"video_id": path.stem, "frame": frame, "quad": quad.ravel().tolist(), "text": text})
        frame += 1
Path(sys.argv[2]).write_text(json.dumps(records))
"""


def plain(text):
    return re.sub(r"[\W_]", "", (text or "").casefold())


def counts(truth, found):
    """Over all frames: words, those read, boxes with text, and those that read a word.

    A word is read if a box that covers half of it has it in its transcript. Other boxes on ignored text are left out.
    """
    total = np.zeros(4)
    for video_id, words in truth.by_video():
        lines = dict(found.of_videos([video_id]).by_frame())
        for frame, own in words.by_frame():
            boxes = lines.get(frame, Boxes.empty())
            boxes = boxes[np.array([bool(plain(text)) for text in boxes.text], dtype=bool)]
            shared = geometry.intersection(own.bbox[:, None], boxes.bbox[None])
            spelt = [[plain(word) in plain(line) for line in boxes.text] for word in own.text]
            read = (shared > geometry.area(own.bbox)[:, None] / 2) & np.array(spelt, dtype=bool) & own.scored[:, None]
            excused = (shared[own.ignore].sum(0) > 0.3 * geometry.area(boxes.bbox)) & ~read.any(0)
            total += own.scored.sum(), read.any(1).sum(), (~excused).sum(), read.any(0).sum()
    return total


def scores(truth, found):
    """The share of words read, and precision."""
    words, read, boxes, right = counts(truth, found)
    return read / words, right / max(boxes, 1)


def filmed(folder, which):
    """The photographs that were filmed, by their clips' names."""
    chosen = {
        f"{name}_{photograph.name}": photograph
        for name, rows in which.items()
        for photograph in labelled_photographs(DATA / name)[0][rows]
        if photograph.labels.scored.any()
    }
    for seed, (name, photograph) in enumerate(chosen.items()):
        film(photograph, name, folder, FRAMES, seed)
    return chosen


def truth_of(folder, kind):
    return Boxes.concat([read_boxes(file) for file in sorted((folder / "truth" / kind).iterdir())])


def reading_row(folder, kind):
    ours, peers = folder / f"{kind}-ours.json", folder / f"{kind}-peer.json"
    costs = once(*TEXTRBL, "spot", folder / kind, "--out", ours), once(sys.executable, "-c", PEER, folder / kind, peers)
    figures = [scores(truth_of(folder, kind), read_boxes(file)) for file in (ours, peers)]
    cells = [f"{read:.3f} / {precision:.3f}" for read, precision in figures]
    return [kind, *cells, *costs, f"{costs[1].seconds / costs[0].seconds:.1f}x"]


def length_rows(folder, name, photograph):
    for frames in (FRAMES, 10 * FRAMES):
        film(photograph, name, folder / str(frames), frames, 0, kinds=())
        yield [frames, once(*TEXTRBL, "spot", folder / str(frames) / "sharp", "--out", folder / f"{frames}.json")]


def main():
    with scratch() as folder:
        chosen = filmed(folder, HELD_OUT)
        once(*TEXTRBL, "spot", folder / "lr", "--out", folder / "compiled.json")
        header = ["Clips", "spot: read / precision", "RapidOCR", "spot's cost", "RapidOCR's", "Speed"]
        show(f"{len(chosen)} clips of {FRAMES} frames", header, [reading_row(folder, kind) for kind in KINDS])
        show("One clip", ["Frames", "spot"], list(length_rows(folder, *next(iter(chosen.items())))))


if __name__ == "__main__":
    main()
