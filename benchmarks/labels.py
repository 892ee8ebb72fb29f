"""How tight the labels are, beside OpenCV's KCF and CSRT, and whether the wrong ones are flagged.

python benchmarks/labels.py [--full] [SEED]

`--full` takes many minutes, and adds more clips of more kinds, and a corrector that mends what is flagged.
"""

import shutil
import sys
from contextlib import nullcontext
from dataclasses import replace

import cv2
import numpy as np
from common import DATA, FULL, scratch, show

from textrbl_ds import Boxes, geometry, open_video, read_boxes, write_boxes
from textrbl_ds._util import parallel
from textrbl_ds.builder import build, render_sample
from textrbl_ds.builder.labelling.review import doubts_in
from textrbl_ds.builder.sample import camera, lettering, scenery
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import miou
from textrbl_ds.eval.metrics.agreement import partners_of
from textrbl_ds.tracking import DOUBT, TRACKERS
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.video.base import Video
from textrbl_ds.video.writing import write_video

PEERS = {"OpenCV KCF": cv2.TrackerKCF.create, "OpenCV CSRT": cv2.TrackerCSRT.create}
VIEW = (960, 540)
LOOK_ALIKES = ["CLOSED", "CLOSET", "CLOSED", "Gate B12", "Gate B13", "Gate B12"]


class Held(Video):
    """Decoded once for all trackers."""

    def __init__(self, frames):
        self.held = {frame.index: frame for frame in frames}
        self.length, self.size = max(self.held) + 1, self.held[max(self.held)].size

    def frames(self, start=0, stop=None):
        return (self.held[index] for index in range(self.length)[start:stop])

    def frames_ahead(self, start, stop):
        return nullcontext(self.frames(start, stop))


def peer_labels(create, video, keyframes):
    """A peer keeps its last box when it reports failure. OpenCV's KCF learns at its first update, so it is primed."""

    def followed(record):
        tracker, box, first, records = create(), record["bbox"], video.frame(record["frame"]), [record]
        tracker.init(first.rgb[..., ::-1].copy(), [max(2 * (n > 1), round(value)) for n, value in enumerate(box)])
        if create is PEERS["OpenCV KCF"]:
            tracker.update(first.rgb[..., ::-1].copy())
        for frame in video.frames(first.index + 1):
            found, moved = tracker.update(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR))
            box = moved if found else box
            records.append({**record, "frame": frame.index, "bbox": box, "quad": None, "keyframe": False})
        return records

    return Boxes.from_records(record for own in parallel.each(followed, keyframes.to_records()) for record in own)


def labels_by(name, video, keyframes):
    return peer_labels(PEERS[name], video, keyframes) if name in PEERS else ClipTracker(video, keyframes, name).run()


def from_folder(folder, only=None, boxes_only=False):
    for path in sorted(folder.glob(f"{only or '*'}.mp4")):
        keyframes, truth = read_boxes(path.with_suffix(".json")), read_boxes(folder / "reference" / f"{path.stem}.json")
        keyframes = replace(keyframes, quad=keyframes.quad * np.nan) if boxes_only else keyframes
        yield Held(open_video(path).frames(0, truth.frame.max() + 1)), keyframes, truth


def from_config(folder, config):
    dataset = Dataset(folder / "dataset")
    for entry in dataset.manifest.videos:
        truth = dataset.in_config(read_boxes(folder / "reference" / f"{entry.video_id}.json"), config)
        yield Held(dataset.frames(entry, config)), truth[truth.keyframe], truth


def save(folder, name, frames, truth):
    write_video(folder / f"{name}.mp4", frames)
    write_boxes(truth[truth.keyframe], folder / f"{name}.json")
    write_boxes(truth, folder / "reference" / f"{name}.json")


def render_zooms(folder, seed):
    """Text that grows threefold, and text that shrinks so."""
    for number in range(4):
        random, middle = np.random.default_rng([seed, number, 3]), np.array(VIEW) / 2
        scene = scenery.street(random, (1920, 1080), [lettering.sign_phrase(random) for _ in range(2)], False, 0.4)
        zooms = np.geomspace(1 / 3, 1, 90)[:: 1 if number % 2 else -1]
        moves = camera.hand_held(random, VIEW, 90) @ [scenery.similarity(middle, middle, zoom) for zoom in zooms]
        path = camera.framed(scene, VIEW, moves)
        save(
            folder,
            f"zoom{number}",
            camera.film(random, scene, VIEW, path),
            camera.truth(f"zoom{number}", scene, VIEW, path),
        )


def render_hard(folder, seed, clips=8, frames=90):
    """Wide occluders and look-alike words; every other clip cuts to another street with the same words."""
    for number in range(clips):
        random, name, cut = np.random.default_rng([seed, number, 4]), f"hard{number}", frames * 2 // 3
        scene, other = (scenery.street(random, VIEW, LOOK_ALIKES, number % 4 == 3) for _ in range(2))
        path = camera.framed(scene, VIEW, camera.hand_held(random, VIEW, frames))
        poles = [camera.passing_pole(random, VIEW, frames, random.uniform(0.05, 0.25))]
        pictures, truth = (
            list(camera.film(random, scene, VIEW, path, poles)),
            camera.truth(name, scene, VIEW, path, poles),
        )
        if number % 2:
            pictures[cut:], truth = camera.film(random, other, VIEW, path[cut:]), truth.between(range(cut))
        save(folder, name, pictures, truth)


def render_slow(folder, seed, clips=6, frames=400):
    """A pole that takes the whole clip to cross it, so that a word is hidden for long enough to be forgotten."""
    for number in range(clips):
        random, name = np.random.default_rng([seed, number, 6]), f"slow{number}"
        scene = scenery.street(random, VIEW, [lettering.sign_phrase(random) for _ in range(6)], number % 3 == 2)
        path = camera.framed(scene, VIEW, camera.hand_held(random, VIEW, frames))
        poles = [camera.passing_pole(random, VIEW, frames, random.uniform(0.04, 0.12))]
        save(folder, name, camera.film(random, scene, VIEW, path, poles), camera.truth(name, scene, VIEW, path, poles))


def accuracy(clips, names):
    labels, truths = {name: [] for name in names}, []
    for video, keyframes, truth in clips:
        truths.append(truth)
        for name in names:
            labels[name].append(labels_by(name, video, keyframes))
    return [f"{miou(Boxes.concat(truths), labels=Boxes.concat(labels[name])).miou:.3f}" for name in names]


def flagging(folder, name):
    """A box with no truth, as after a cut, has IoU 0. Boxes whose truth is hidden count only if they are wrong."""
    wrong, right = [], []
    for path in sorted(folder.glob("*.mp4")):
        truth = read_boxes(folder / "reference" / f"{path.stem}.json")
        boxes = labels_by(name, open_video(path), truth[truth.keyframe])
        boxes = boxes[~boxes.keyframe & ~boxes.outside]
        partners, flagged = partners_of(boxes, truth), boxes.ignore | (boxes.confidence < DOUBT)
        iou = np.where(partners >= 0, geometry.iou(boxes.bbox, truth.bbox[partners]), 0)
        wrong += flagged[iou < 0.5].tolist()
        right += flagged[(iou > 0.8) & ~truth.ignore[partners]].tolist()
    return [name, f"{sum(wrong):,} of {len(wrong):,}", f"{sum(right):,} of {len(right):,}"]


def corrected(video, truth, name):
    """Look at the frame of each doubt, once. Draw the box if the text shows there and the label is wrong."""
    drawn, seen, runs = [truth[truth.keyframe]], set(), {}
    while True:
        tracker, before = ClipTracker(video, Boxes.concat(drawn), name, known=runs), len(drawn)
        boxes, runs = tracker.run(), tracker.runs
        for key, frame in {(doubt.instance_id, doubt.frame) for doubt in doubts_in(boxes)} - seen:
            seen.add((key, frame))
            right, ours = (side[(side.instance_id == key) & (side.frame == frame)] for side in (truth, boxes))
            right = right[~right.ignore & ~right.keyframe & ~right.outside]
            if len(right) and (ours.ignore[0] or not geometry.iou(ours.bbox, right.bbox)[0] > 0.8):
                drawn.append(replace(right, keyframe=np.ones(1, bool)))
        if len(drawn) == before:
            return boxes, len(drawn) - 1


def correcting(folder, name):
    paths = sorted(folder.glob("*.mp4"))
    truths = [read_boxes(folder / "reference" / f"{path.stem}.json") for path in paths]
    first = [labels_by(name, open_video(path), truth[truth.keyframe]) for path, truth in zip(paths, truths)]
    mended, counts = zip(*(corrected(open_video(path), truth, name) for path, truth in zip(paths, truths)))
    before, after = (miou(Boxes.concat(truths), labels=Boxes.concat(labels)) for labels in (first, mended))
    return [name, f"{before.miou:.3f}", f"{after.miou:.3f}", sum(counts), after.boxes]


def film_photographs(folder, seed, step):
    (folder / "stills").mkdir()
    for photo in sorted((DATA / "photos").glob("*.jpg"))[seed % step :: step]:
        shutil.copy(photo, folder / "stills")
        shutil.copy(photo.with_name(f"gt_{photo.stem}.txt"), folder / "stills")
    render_sample(folder / "photos", seed=seed, photos=folder / "stills")


def make_sets(folder, seed):
    """Each set's clips, by its title. They are decoded as they are asked for."""
    sets = {}
    render_hard(folder / "hard", seed, 8 if FULL else 4)
    if FULL:
        render_sample(folder / "street", 7, seed, easy=True)
        build(folder / "street", folder / "street" / "dataset")
        render_zooms(folder / "zoom", seed)
        render_slow(folder / "slow", seed)
        sets = {
            "Rendered": from_folder(folder / "street"),
            "Rendered, keyframes without quads": from_folder(folder / "street", boxes_only=True),
            "Rendered, Blur": from_config(folder / "street", "blur"),
            "Rendered, 4x LR": from_config(folder / "street", "lr4x"),
            "Threefold zoom": from_folder(folder / "zoom"),
            "Occluders and look-alikes": from_folder(folder / "hard"),
            "Slow occluders": from_folder(folder / "slow"),
        }
    if DATA.is_dir():
        film_photographs(folder, seed, 25 if FULL else 60)
        sets["Filmed photographs"] = from_folder(folder / "photos")
        sets["Filmed, keyframes without quads"] = from_folder(folder / "photos", boxes_only=True)
        sets["Camera clips"] = from_folder(DATA / "clips")
        sets |= {path.stem: from_folder(path.parent, path.stem) for path in sorted(DATA.glob("sequences/*.mp4"))}
    return sets or {"Occluders and look-alikes": from_folder(folder / "hard")}


def report(folder, sets, names):
    def row(title, clips):
        # The others read no quad, so their figures are those of the row above.
        tried = ["planar"] if title.endswith("without quads") else names
        return [title, *accuracy(clips, tried), *[""] * (len(names) - len(tried))]

    show(
        "mIoU with one keyframe an instance",
        ["Footage", *names],
        [row(title, clips) for title, clips in sets.items()],
    )
    rows = [flagging(folder / "hard", name) for name in names if name in TRACKERS]
    show(
        "Flagged or ignored, with occluders, cuts and look-alikes", ["Tracker", "IoU under 0.5", "IoU above 0.8"], rows
    )


def main(seed):
    cv2.setNumThreads(1)  # each instance has a thread of its own
    with scratch() as folder:
        report(folder, make_sets(folder, seed), [*TRACKERS, *PEERS])
        if FULL:
            rows = [["Slow occluders", *correcting(folder / "slow", name)] for name in TRACKERS]
            header = ["Footage", "Tracker", "mIoU before", "After", "Corrections", "Boxes"]
            show("A corrector that mends only what is flagged", header, rows)


if __name__ == "__main__":
    main(next((int(argument) for argument in sys.argv[1:] if argument != "--full"), 101))
