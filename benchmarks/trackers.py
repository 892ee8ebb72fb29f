"""CPU time a box at 1080p, beside OpenCV's KCF. Decoding is left out for all.

python benchmarks/trackers.py [--full]

`--full` adds more sizes, lone words, and `samf` beside OpenCV's CSRT.
"""

import time

import cv2
import numpy as np
from common import FULL, scratch, show
from labels import PEERS, Held

from textrbl_ds import Boxes, geometry, open_video
from textrbl_ds.builder.sample import camera, lettering, scenery
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.video.writing import write_video

VIEW, CANVAS, FRAMES = (1920, 1080), (2400, 1400), 100
PEER_OF = {"planar": "OpenCV KCF", "kcf": "OpenCV KCF"} | ({"samf": "OpenCV CSRT"} if FULL else {})
# Each word's width and height. Without a width it keeps its own shape.
CASES = {
    "12 words, 25-55 px high": [(None, height) for height in np.linspace(25, 55, 12).round().astype(int).tolist()],
    "23 words, 30 x 12": [(30, 12)] * 23,
}
if FULL:
    CASES |= {"23 words, 150 x 40": [(150, 40)] * 23, "23 words, 360 x 96": [(360, 96)] * 23}
    CASES |= {f"1 word, {width} x {height}": [(width, height)] for width, height in ((30, 12), (150, 40), (360, 96))}


def film(file, sizes, seed=5):
    """Writes a clip of words of these sizes on a grid, and returns their upright boxes on its first frame."""
    random = np.random.default_rng([len(sizes), sizes[0][1], seed])
    picture, boxes = scenery.backdrop(random, CANVAS), []
    for number, (width, height) in enumerate(sizes):
        x, y = 420 + number % 4 * 400, 330 + number // 4 * 130
        word = lettering.ink(lettering.pick(random, lettering.phrases("en"))[:6].strip(), "sans-bold", 40)
        width = width or round(height * word.shape[1] / word.shape[0])
        picture[y - 6 : y + height + 6, x - 6 : x + width + 6] = 235
        lettering.paint(picture, cv2.resize(word, (width, height), interpolation=cv2.INTER_AREA), np.zeros(3), x, y)
        boxes.append([x, y, width, height])
    count, quads = len(sizes), geometry.quads_of(np.array(boxes, float))
    scene = scenery.Scene(picture, quads, [None] * count, np.zeros(count, bool), 1.0, "street")
    moves = camera.hand_held(random, VIEW, 3 * FRAMES)
    # A third of the sample's speed, from rest: the peers keep up with that.
    moves = moves[:FRAMES] @ np.linalg.inv(moves[0]) / 3 + np.eye(3) * 2 / 3
    path = moves @ scenery.similarity(np.array(CANVAS) / 2, np.array(VIEW) / 2)
    write_video(file, camera.film(random, scene, VIEW, path))
    first = camera.truth("clip", scene, VIEW, path).bbox[:count]
    return Boxes.of(["clip"], np.zeros(count, int), bbox=first, instance_id=np.arange(count))


def ours(name, video, keyframes):
    for frame in video.frames():
        vars(frame).pop("thumbnail", None)  # what an earlier run left on a held frame is part of the cost
    start = time.process_time()
    ClipTracker(video, keyframes, name).run()
    return (time.process_time() - start) / len(keyframes) / FRAMES


def peer(name, frames, keyframes):
    trackers, start = [PEERS[name]() for _ in range(len(keyframes))], time.process_time()
    for tracker, box in zip(trackers, keyframes.bbox):
        tracker.init(frames[0], box.round().astype(int).tolist())
    for frame in frames:
        for tracker in trackers:
            tracker.update(frame)
    return (time.process_time() - start) / len(keyframes) / len(frames)


def main():
    cv2.setNumThreads(1)
    rows, peers = [], list(dict.fromkeys(PEER_OF.values()))
    with scratch() as folder:
        for case, sizes in CASES.items():
            keyframes = film(folder / "clip.mp4", sizes)
            video = Held(open_video(folder / "clip.mp4").frames())
            frames = [cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR) for frame in video.frames()]
            times = {name: min(ours(name, video, keyframes) for _ in range(3)) for name in PEER_OF}
            times["OpenCV KCF"] = min(peer("OpenCV KCF", frames, keyframes) for _ in range(3))
            if FULL:
                times["OpenCV CSRT"] = peer("OpenCV CSRT", frames[:15], keyframes)
            cells = [f"{1e3 * times[name]:.3f} ({times[other] / times[name]:.1f}x)" for name, other in PEER_OF.items()]
            rows.append([case, *cells, *(f"{1e3 * times[name]:.2f}" for name in peers)])
    show("CPU ms a box (times faster than its peer)", ["Footage", *PEER_OF, *peers], rows)


if __name__ == "__main__":
    main()
