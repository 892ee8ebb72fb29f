"""The stroke detector: recall and precision on unseen fonts and on real captions; in full, an ablation and speed too.

TEXTRBL_MODELS=DIR python benchmarks/captions.py [--full]
"""

import shutil
from dataclasses import replace

import av
import burnt_captions
import cv2
import numpy as np
from common import DATA, FULL, PPOCR, call, scratch, show

from textrbl_ds import Boxes, geometry, open_video, read_boxes
from textrbl_ds.baselines import load_detector, predict
from textrbl_ds.baselines.detectors.stroke import maps
from textrbl_ds.baselines.detectors.stroke.svm import SVM
from textrbl_ds.baselines.detectors.stroke.temporal import find_captions
from textrbl_ds.builder import render_sample
from textrbl_ds.builder.sample.captions import LANGUAGES
from textrbl_ds.eval import evaluate
from textrbl_ds.eval.reporting.tables import shown
from textrbl_ds.spotting import detect_and_track

CLIPS, UNSEEN_CLIPS = 36, 48
LOGOS_END = 60  # the row of the news clip above which there are only logos


def scores(predicted, truth):
    counts = (
        evaluate(predicted, truth=truth, frames="all", box_format="xywh", frame_base=0, metrics="detection")
        .configs["raw"]
        .all
    )
    return [f"{100 * counts.recall:.1f}", f"{100 * counts.precision:.1f}"]


def with_spans(videos, detector):
    return Boxes.concat([find_captions(name, video.frames(), detector) for name, video in videos.items()])


def ablation(videos, detector, truth):
    variants = {
        "the searches among strong strokes": replace(detector, strong_searches=()),
        "the SVM": replace(detector, svm=SVM.constant(1)),
        "the pyramid": replace(detector, levels=1),
    }
    for part, variant in variants.items():
        yield [f"without {part}", *scores(with_spans(videos, variant), truth)]
    stills = [
        detect_and_track.detect_only(name, (f for f in video.frames() if f.index % 12 == 0), detector)
        for name, video in videos.items()
    ]
    yield ["without the temporal stage", *scores(Boxes.concat(stills), truth[truth.frame % 12 == 0])]


def accuracy(title, folder, truth, groups):
    """`groups` name the kinds of clip, which take turns."""
    detector = load_detector("stroke")
    videos = {path.stem: open_video(path) for path in sorted(folder.glob("*.mp4"))}
    found, rows = with_spans(videos, detector), []
    for number, group in enumerate(groups):
        names = list(videos)[number :: len(groups)]
        rows.append([group, *scores(found.of_videos(names), truth.of_videos(names))])
    rows += [["all", *scores(found, truth)], *(ablation(videos, detector, truth) if FULL else [])]
    show(f"{len(videos)} clips of {title}", ["", "Recall", "Precision"], rows)


def real_captions():
    """Against model-labelled frames: PP-OCR's boxes that stand still for a second. Logos and the rest are ignored."""
    labeller, truths, found = load_detector(f"onnx:{PPOCR}", side=1280), [], []
    for path, count in zip(sorted((DATA / "captions").glob("*.mp4")), (30, 10)):
        video = open_video(path)
        half = round(video.fps / 2)
        for index in np.linspace(half + 1, video.length - half - 2, count).astype(int).tolist():
            before, now, after = (
                geometry.bounds(labeller(video.frame(index + step)).quads) for step in (-half, 0, half)
            )
            stands = [geometry.iou(now[:, None], other[None]).max(1, initial=0) > 0.7 for other in (before, after)]
            ignore = ~(stands[0] & stands[1]) | (now[:, 1] + now[:, 3] < LOGOS_END)
            truths.append(Boxes.of([path.stem], np.full(len(now), index), bbox=now, ignore=ignore))
        found.append(predict("stroke", input=path, captions=True)["raw"])
    result = evaluate(
        Boxes.concat(found), truth=Boxes.concat(truths), frames="labelled", box_format="xywh", frame_base=0
    )
    parts = {name: part.all for name, part in result.configs["raw"].breakdowns["video"].items()} | {
        "all": result.configs["raw"].all
    }
    show(
        "40 model-labelled frames of real captions",
        ["", "Recall", "Precision"],
        [[name, shown(c.recall), shown(c.precision)] for name, c in parts.items()],
    )


def speed(folder, under):
    stroke, dbnet, rows = load_detector("stroke"), load_detector("dbnet", device="cpu"), []
    render_sample(folder / "long", 1, 1, frames=3000, captions=True, over=under)
    render_sample(folder / "large", 1, 1, frames=50, size=(1920, 1080), captions=True, over=under)
    for name in ("long", "large"):
        frames = list(open_video(folder / name / "captions_000.mp4").frames(0, 300))[::10]
        ours, theirs = (call(lambda: [detect(frame) for frame in frames]) / len(frames) for detect in (stroke, dbnet))  # noqa: B023
        rows.append(
            [
                "A {} x {} frame".format(*frames[0].size),
                f"{1e3 * ours:.1f} ms",
                f"DBNet {1e3 * theirs:.1f} ms",
                f"{ours / theirs:.2f}",
            ]
        )
    path = folder / "long" / "captions_000.mp4"
    ours = call(lambda: predict("stroke", input=path, captions=True))
    theirs = call(lambda: sum(1 for _ in av.open(path).decode(video=0)))
    rows.append(
        [
            f"120 s of video ({120 / ours:.0f}x real time)",
            f"{ours:.2f} s",
            f"decoding {theirs:.2f} s",
            f"{ours / theirs:.2f}",
        ]
    )
    response = np.random.default_rng(0).integers(256, size=(1080, 1920), dtype=np.uint8)
    large, small = (call(lambda: maps.density_map(response, (side, side)), 20) for side in (101, 17))  # noqa: B023
    rows.append(
        ["Density, window 101", f"{1e3 * large:.2f} ms", f"window 17 {1e3 * small:.2f} ms", f"{large / small:.2f}"]
    )
    show(f"Speed, {cv2.getNumThreads()} thread(s)", ["", "Stroke", "Beside", "Ratio"], rows)


def main(seed=107):
    with scratch() as folder:
        under = shutil.copytree(DATA / "odd", folder / "footage") if DATA.is_dir() else None
        if under and all(folder.is_dir() for folder in burnt_captions.FONTS):
            truth = burnt_captions.write_clips(folder / "unseen", DATA, UNSEEN_CLIPS, seed + 2)
            accuracy("captions in unseen fonts", folder / "unseen", truth, burnt_captions.STYLES)
        if PPOCR and under:
            real_captions()
        if FULL:
            render_sample(folder / "clips", CLIPS, seed, captions=True, over=under)
            accuracy("the sample's captions", folder / "clips", read_boxes(folder / "clips" / "reference"), LANGUAGES)
            speed(folder, under and under / "hard_cuts.mp4")


if __name__ == "__main__":
    main()
