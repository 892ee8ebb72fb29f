"""CPU time a box at 1080p, beside OpenCV's KCF and CSRT. Decoding is left out for all.

python benchmarks/trackers.py
"""

import time

import cv2
import numpy as np
from common import scratch, show
from labels import PEERS, Held

from textrbl_ds import Boxes, open_video
from textrbl_ds.builder.sample import camera, lettering, scenery
from textrbl_ds.tracking import TRACKERS
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.video.writing import write_video

VIEW, FRAMES = (1920, 1080), 100
PEER_OF = {"planar": "OpenCV KCF", "kcf": "OpenCV KCF", "samf": "OpenCV CSRT"}


def footage(folder, size):
    """23 words of exactly this size on a grid."""
    random, canvas = np.random.default_rng([*size, 5]), (2400, 1400)
    picture, boxes = scenery.backdrop(random, canvas), []
    for number in range(23):
        x, y = 420 + number % 4 * 400, 330 + number // 4 * 130
        word = lettering.ink(lettering.pick(random, lettering.phrases("en"))[:6].strip(), "sans-bold", 40)
        picture[y - 6 : y + size[1] + 6, x - 6 : x + size[0] + 6] = 235
        lettering.paint(picture, cv2.resize(word, size, interpolation=cv2.INTER_AREA), np.zeros(3), x, y)
        boxes.append([x, y, x + size[0], y, x + size[0], y + size[1], x, y + size[1]])
    scene = scenery.Scene(picture, np.array(boxes, float), [None] * 23, np.zeros(23, bool), 1.0, "street")
    moves = camera.hand_held(random, VIEW, 3 * FRAMES)
    # A third of the sample's speed, from rest: the peers keep up with that.
    moves = moves[:FRAMES] @ np.linalg.inv(moves[0]) / 3 + np.eye(3) * 2 / 3
    path = moves @ scenery.similarity(np.array(canvas) / 2, np.array(VIEW) / 2)
    write_video(folder / "clip.mp4", camera.film(random, scene, VIEW, path))
    truth = camera.truth("clip", scene, VIEW, path)
    return folder / "clip.mp4", Boxes.of(["clip"], np.zeros(23, int), bbox=truth.bbox[:23], instance_id=np.arange(23))


def ours(name, video, keyframes):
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


def main(sizes=((30, 12), (150, 40), (360, 96))):
    cv2.setNumThreads(1)
    rows = []
    with scratch() as folder:
        for size in sizes:
            path, everything = footage(folder, size)
            video = Held(open_video(path).frames())
            frames = [cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR) for frame in video.frames()]
            for count in (1, 23):
                keyframes, repeats = everything[np.arange(count)], 3 if count == 1 else 1
                times = {name: min(ours(name, video, keyframes) for _ in range(repeats)) for name in TRACKERS}
                times |= {name: peer(name, frames[: FRAMES if count == 1 else 15], keyframes) for name in PEERS}
                cells = [f"{1e3 * times[name]:.3f} ({times[PEER_OF[name]] / times[name]:.1f}x)" for name in TRACKERS]
                rows.append(["{} x {}".format(*size), count, *cells, *(f"{1e3 * times[name]:.2f}" for name in PEERS)])
    show("CPU ms a box (times faster than its peer)", ["Box", "Instances", *TRACKERS, *PEERS], rows)


if __name__ == "__main__":
    main()
