"""The neural detectors: accuracy on held-out photographs and on the sample, and speed beside PP-OCR.

TEXTRBL_MODELS=DIR python benchmarks/detectors.py
"""

import shutil
from functools import partial

import numpy as np
from common import DATA, PPOCR, TEXTRBL, call, run, scratch, show
from labels import render_hard

from textrbl_ds import open_video, read_boxes, write_boxes
from textrbl_ds.baselines import load_detector, predict
from textrbl_ds.baselines.detectors.heads import HEADS
from textrbl_ds.baselines.detectors.shipped import WEIGHTS
from textrbl_ds.baselines.training.examples import counts_on, find_examples
from textrbl_ds.builder import build, render_sample, track
from textrbl_ds.builder.sample import camera, lettering, scenery
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate
from textrbl_ds.eval.reporting.tables import shown
from textrbl_ds.video.writing import write_video

VIEW = (1920, 1080)


def photographs():
    held_out, rows = find_examples(DATA / "photos", "raw", 6).held_out, []
    for name in (*HEADS, *([f"onnx:{PPOCR}", "ppocr"] if PPOCR else [])):
        detector = load_detector(name)
        counts = counts_on(held_out, [detector(example.frame()) for example in held_out])
        rows.append([name.partition(":")[0], *map(shown, (counts.precision, counts.recall, counts.f))])
    show(f"{len(held_out)} held-out photographs, Robust Reading rules", ["Detector", "P", "R", "F"], rows)


def against_both_truths(title, clips, dataset, baselines):
    """All-frame F against the dataset's tracked labels, and against the renderer's exact truth."""
    source, rows = Dataset(dataset), []
    exact = read_boxes(clips / "reference").of_videos(entry.video_id for entry in source.videos("test"))
    for detector, tracker, options in baselines:
        found = predict(detector, tracker, dataset=dataset, **options)
        declared = {"frames": "all", "frame_base": 0, "box_format": "xywh", "metrics": "detection"}
        labelled = [
            evaluate(boxes, dataset, config=c, coordinates=c, **declared | {"frames": None}).configs[c]
            for c, boxes in found.items()
        ]
        true = [
            evaluate(boxes, truth=source.in_config(exact, c), **declared).configs["raw"] for c, boxes in found.items()
        ]
        name = " ".join(
            filter(
                None,
                [detector, tracker and f"+ {tracker}", *(f"{k}={getattr(v, 'stem', v)}" for k, v in options.items())],
            )
        )
        rows.append([name, *(" / ".join(shown(scores.all.f) for scores in each) for each in (labelled, true))])
    show(f"{title}: all-frame F, raw / blur / lr4x", ["Baseline", "Dataset's labels", "Exact truth"], rows)


def sample(folder):
    render_sample(folder / "sample")
    build(folder / "sample", folder / "built")
    sharp = {"weights": WEIGHTS / "sharp.safetensors"}
    baselines = [(head, None, options) for head in HEADS for options in (sharp, {})]
    baselines += [("dbnet", tracker, {}) for tracker in ("kcf", "samf", "planar")] + [
        ("dbnet", "planar", {"redetect": 10})
    ]
    controls = [("truth", tracker, {}) for tracker in ("still", "kcf", "samf", "planar")]
    against_both_truths("The sample's test split", folder / "sample", folder / "built", baselines + controls)


def favour(folder):
    """Labels that a tracker made favour that tracker. It shows only at a strict IoU."""
    render_sample(folder / "favour", 7, 114)
    truths = {"exact truth": read_boxes(folder / "favour" / "reference")}
    truths |= {name: track(folder / "favour", tracker=name).boxes for name in ("kcf", "samf", "planar")}
    rows = []
    for name in ("kcf", "samf", "planar"):
        scored = [
            evaluate(truths[name], truth=truth, frames="all").configs["raw"].f_by_iou for truth in truths.values()
        ]
        rows.append([name, *(f"{shown(f['0.50'])} / {shown(f['0.90'])}" for f in scored)])
    show("First-frame truth + tracker: F at IoU 0.5 / 0.9, against labels by", ["Tracker", *truths], rows)


def filmed(folder):
    (folder / "stills").mkdir()
    for photo in sorted((DATA / "photos").glob("*.jpg"))[5::6]:
        for name in (photo.name, f"gt_{photo.stem}.txt"):
            shutil.copyfile(photo.with_name(name), folder / "stills" / name)
    render_sample(folder / "filmed", photos=folder / "stills", frames=8)
    build(folder / "filmed", folder / "filmed-built", split="test")
    baselines = [
        ("dbnet", None, {"weights": WEIGHTS / "sharp.safetensors"}),
        ("dbnet", None, {}),
        ("dbnet", "planar", {}),
    ]
    against_both_truths("The held-out photographs, filmed", folder / "filmed", folder / "filmed-built", baselines)


def failure_detection(folder):
    """The sample's test split has no track that fails, so this is on clips with wide occluders and cuts."""
    render_hard(folder / "hard", 113)
    rows = []
    for state in (False, True):
        found = predict("dbnet", "kcf", input=folder / "hard", detect_failure=state)
        counts = evaluate(found, truth=folder / "hard" / "reference", frames="all").configs["raw"].all
        rows.append(["on" if state else "off", *map(shown, (counts.precision, counts.recall, counts.f))])
    show("dbnet + kcf on clips with occluders and cuts", ["Failure detection", "P", "R", "F"], rows)


def four_signs(folder):
    """265 frames of 1080p with four instances: the paper's average clip."""
    random = np.random.default_rng(108)
    scene = scenery.street(random, VIEW, [lettering.sign_phrase(random) for _ in range(4)], night=False)
    path = camera.framed(scene, VIEW, camera.hand_held(random, VIEW, 265))
    write_video(folder / "clip.mp4", camera.film(random, scene, VIEW, path), crf=23)
    truth = camera.truth("clip", scene, VIEW, path)
    write_boxes(truth[truth.keyframe], folder / "clip.json")
    return folder / "clip.mp4"


def one_frame(frame):
    """The shipped weights run through ONNX Runtime, and the same file as `--weights` through torch."""

    def timed(name, weights=None):
        return f"{1e3 * call(partial(load_detector(name, weights, 'cpu'), frame), 10):.0f} ms"

    rows = [[head, timed(head), timed(head, WEIGHTS / f"{head}.safetensors")] for head in HEADS]
    rows += [["PP-OCR", timed(f"onnx:{PPOCR}"), ""]] if PPOCR else []
    show("One 1080p frame at 1312 x 736, decoding included", ["Detector", "ONNX Runtime", "torch"], rows)


def speed(folder):
    from PIL import Image

    video = four_signs(folder / "four")
    frame = open_video(video).frame(0)
    one_frame(frame)

    Image.fromarray(frame.rgb).save(folder / "first.jpg")
    predicting = [*TEXTRBL, "predict", "--detector", "jiang", "--out", folder / "p.json", "--input"]
    tracking = run(
        *TEXTRBL,
        "track",
        video,
        "--out",
        folder / "t.json",
        before=lambda: shutil.rmtree(folder / "t-review", ignore_errors=True),
    )
    once, both = run(*predicting, folder / "first.jpg"), run(*predicting, video, "--tracker", "planar")
    alone = run(*predicting, video, repeats=1)
    rows = [
        ["track", tracking, ""],
        ["one detection", once, ""],
        [
            "jiang + planar",
            both,
            f"{both.seconds / (1.2 * tracking.seconds + once.seconds):.2f} of 1.2 track + one detection",
        ],
        ["jiang alone", alone, f"{alone.seconds / both.seconds:.1f}x jiang + planar"],
    ]
    show("265 frames of 1080p, whole commands", ["Command", "Cost", "Ratio"], rows)


def main():
    with scratch() as folder:
        if DATA.is_dir():
            photographs()
            filmed(folder)
        sample(folder)
        favour(folder)
        failure_detection(folder)
        speed(folder)


if __name__ == "__main__":
    main()
