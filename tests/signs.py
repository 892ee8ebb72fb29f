"""Scripted footage of signs, with a detector that knows the script and a reader that knows their looks."""

import cv2
import numpy as np
from helpers import Pictures, street, with_word

from textrbl_ds import geometry
from textrbl_ds.spotting.crops import rectified
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.spotting.reading import Reading
from textrbl_ds.spotting.whole_clip.spotter import Spotter

SIZE = (520, 200)
WORDS = ("OPEN", "Taxi", "Bakery", "GATE 17", "GATE 47")


def _look(crop):
    grey = cv2.resize(crop[..., 1], (64, 16), interpolation=cv2.INTER_AREA).astype(float).ravel()
    return (grey - grey.mean()) / (np.linalg.norm(grey - grey.mean()) + 1e-9)


_BOX = np.array([20.0, 20, 96, 24])
_LOOKS = np.array([_look(rectified(with_word(street(), _BOX, word), geometry.quads_of(_BOX))) for word in WORDS])


def read_one(crop):
    """The word that it looks most like, as surely as it does."""
    matches = _LOOKS @ _look(crop)
    return WORDS[matches.argmax()], float(np.clip(matches.max() + 0.04, 0, 1))


def find_boards(rgb):
    """The boxes of the words, from their light boards."""
    mask = cv2.morphologyEx((rgb.min(2) > 205).view(np.uint8), cv2.MORPH_CLOSE, np.ones((25, 25), np.uint8))
    boards = cv2.connectedComponentsWithStats(mask)[2][1:]
    return [[x + 3, y + 3, w - 6, h - 6] for x, y, w, h, area in boards if h > 20 and w > 60 and area > 0.9 * w * h]


class Script(Pictures):
    """`signs(frame)` gives each word's box, and `scene(frame)` the number of the background."""

    def __init__(self, length, signs, scene=lambda frame: 0):
        self.signs, self.detected, pictures = signs, [], []
        backgrounds = {number: street(SIZE, number) // 4 * 3 for number in set(map(scene, range(length)))}
        for frame in range(length):
            picture = backgrounds[scene(frame)]
            for word, box in signs(frame):
                picture = with_word(picture, box, word)
            pictures.append(picture)
        super().__init__(pictures)

    def whole_signs(self, frame):
        return [box for _, box in self.signs(frame) if box[0] >= 0 and box[0] + box[2] <= SIZE[0]]

    def spotter(self, boxes=None, level="line"):
        """`boxes(frame)` are what its detector finds; by default the signs that are wholly in view."""

        def detect(frame):
            self.detected.append(frame.index)
            found = (boxes or self.whole_signs)(frame.index)
            return Detections.of([(geometry.quads_of(np.array(box, float)), 0.9) for box in found])

        return Spotter(detect, lambda crops: [Reading(*read_one(crop)) for crop in crops], level)

    def spotted(self, boxes=None, level="line"):
        return self.spotter(boxes, level).records("v", self, range(self.length))


def spans(boxes):
    """For each ID its transcript, and the first and last frame of each unbroken stretch."""
    found = []
    for key in np.unique(boxes.instance_id):
        own = boxes[(boxes.instance_id == key) & ~boxes.outside]
        runs = np.split(own.frame, np.flatnonzero(np.diff(own.frame) > 1) + 1)
        found.append((*set(own.text), *((int(run[0]), int(run[-1])) for run in runs)))
    return found
