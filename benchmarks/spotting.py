"""`spot` beside RapidOCR with the same two models frame by frame, on filmed photographs.

pip install --no-deps rapidocr && pip install pyclipper shapely omegaconf colorlog six tqdm requests
python benchmarks/spotting.py
"""

import re
import shutil
import sys

import numpy as np
from common import DATA, TEXTRBL, once, scratch, show
from filming import KINDS, film

from textrbl_ds import Boxes, geometry, read_boxes
from textrbl_ds.builder.sources.finding import labelled_photographs

FRAMES = 60
# Which photographs, by sorted name. Those that were tuned on have odd places, or multiples of 7 in icdar2015.
HELD_OUT = {"icdar2015": slice(22, None, 42), "icdar2003": slice(18, None, 32)}
# The peer keeps nothing from frame to frame, so some of its frames tell its accuracy on many clips.
SAMPLED, TIMED = 10, 5  # every so many frames, and every so many clips
# Its own pipeline and defaults, with OpenCV's decoder.
PEER = """
import json, sys, cv2
from pathlib import Path
from rapidocr import RapidOCR
engine, records = RapidOCR(params={"Global.log_level": "error"}), []
for path in sorted(Path(sys.argv[1]).glob("*.mp4")):
    video, frame = cv2.VideoCapture(str(path)), 0
    while (picture := video.read()[1]) is not None:
        found = engine(picture) if frame % int(sys.argv[3]) == int(sys.argv[3]) // 2 else None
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


def compared(clips, truth, step):
    """Both programs' figures on every `step`th frame of the videos in `clips`, and their costs."""
    files = clips.with_suffix(".ours.json"), clips.with_suffix(".peer.json")
    costs = once(*TEXTRBL, "spot", clips, "--out", files[0]), once(sys.executable, "-c", PEER, clips, files[1], step)
    truth = truth[truth.frame % step == step // 2].of_videos(video.stem for video in clips.iterdir())
    return ["{:.3f} / {:.3f}".format(*scores(truth, read_boxes(file))) for file in files], costs


def accuracy(folder):
    rows = [[kind, *compared(folder / kind, truth_of(folder, kind), SAMPLED)[0]] for kind in KINDS]
    show(f"Words read / precision, on every {SAMPLED}th frame", ["Clips", "spot", "RapidOCR"], rows)


def speed(folder):
    (timed := folder / "timed").mkdir(exist_ok=True)
    clips = [shutil.copy(video, timed) for video in sorted((folder / "sharp").iterdir())[::TIMED]]
    figures, costs = compared(timed, truth_of(folder, "sharp"), 1)
    rows = [[name, *cells] for name, *cells in zip(("spot", "RapidOCR"), figures, costs)]
    title = f"Every frame of {len(clips)} sharp clips: {costs[1].seconds / costs[0].seconds:.1f} times as fast"
    show(title, ["", "Words read / precision", "Cost"], rows)


def length_rows(folder, name, photograph):
    for frames in (FRAMES, 10 * FRAMES):
        film(photograph, name, folder / str(frames), frames, 0, kinds=())
        yield [frames, once(*TEXTRBL, "spot", folder / str(frames) / "sharp", "--out", folder / f"{frames}.json")]


def main():
    with scratch() as folder:
        chosen = filmed(folder, HELD_OUT)
        accuracy(folder)
        speed(folder)
        show("One clip", ["Frames", "spot"], list(length_rows(folder, *next(iter(chosen.items())))))


if __name__ == "__main__":
    main()
