"""`TextTrack`: where one line is on each frame, and what was read there."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats, Ints
from textrbl_ds.spotting.crops import sides
from textrbl_ds.spotting.reading import Reader, Reading, part_of, word_spans
from textrbl_ds.spotting.whole_clip.appearance import Appearance
from textrbl_ds.spotting.whole_clip.fusion import FEWEST_VIEWS, MAX_HEIGHT, MOST_VIEWS, Fusion
from textrbl_ds.spotting.whole_clip.voting import letters, voted
from textrbl_ds.video.frames import Frame

MAX_READINGS = 12  # the surest are kept
STEADY_DETECTIONS, STEADY_SUPPORT = 2, 0.8
LONE_CHARACTER = 0.85  # a factor for the score
CERTAIN = 0.99  # the confidence from which one view is enough
SURE = 0.95  # the confidence from which two agreeing readings settle a transcript


def reshaped(quads: Floats, old: Floats, new: Floats) -> Floats:
    """`quads` changed as `old` is changed to `new`: each new corner keeps its place relative to the old four."""
    corners = np.column_stack([old.reshape(4, 2), np.ones(4)])
    weights = np.column_stack([new.reshape(4, 2), np.ones(4)]) @ np.linalg.pinv(corners)
    changed: Floats = (weights @ quads.reshape(-1, 4, 2)).reshape(quads.shape)
    return changed


@dataclass(frozen=True)
class Anchor:
    """The view that shows a line best, and gives the track its shape."""

    frame: int
    reading: Reading
    appearance: Appearance


@dataclass(eq=False)
class TextTrack:
    anchor: Anchor
    # By frame, where it is seen: its quad, from the text's top left, and how well it matches there.
    places: dict[int, tuple[Floats, float]] = field(default_factory=dict)
    readings: list[Reading] = field(default_factory=list)
    transcript: Reading = field(default_factory=lambda: Reading("", 0.0))
    detected: set[int] = field(default_factory=set)  # the frames on which the detector found it
    earliest: int = 0  # before this frame, other text stood in its place
    fusion: Fusion | None = None  # of small text, while it is in doubt
    # A larger box that gave way to smaller ones. It is no result, but what they leave of it may be text too.
    is_rival: bool = False
    support: float = 1.0  # the share of the detector's looks at it in which it was found

    @classmethod
    def begun(cls, frame: Frame, quad: Floats, reading: Reading) -> "TextTrack":
        """From its first detection."""
        track = cls(Anchor(frame.index, reading, Appearance(frame.grey, quad)), detected={frame.index})
        track.vote(reading)
        track.anchor_at(frame, quad, reading)
        return track

    @property
    def frames(self) -> Ints:
        return np.array(sorted(self.places), np.int64)

    def quads(self, frames: Iterable[int]) -> Floats:
        return np.array([self.places[frame][0] for frame in frames]).reshape(-1, 8)

    def boxes(self, frames: Iterable[int]) -> Floats:
        return geometry.bounds(self.quads(frames))

    @property
    def sure_readings(self) -> int:
        """How many sure ones have the transcript's letters."""
        text = letters(self.transcript.text)
        return sum(letters(reading.text) == text and reading.confidence >= SURE for reading in self.readings)

    @property
    def is_settled(self) -> bool:
        """Whether reading it again is unlikely to change its transcript."""
        return self.sure_readings >= 2 and self.transcript.confidence >= SURE

    @property
    def is_steady(self) -> bool:
        """Whether the detector keeps finding it, which makes it text even if it cannot be read."""
        return not self.is_rival and len(self.detected) >= STEADY_DETECTIONS and self.support >= STEADY_SUPPORT

    @property
    def score(self) -> float:
        """The transcript's confidence, lowered for what may be texture: short, seldom found and not read twice."""
        if self.is_rival:
            return 0.0
        length = max(len(letters(self.transcript.text)), 1)
        confirmed = self.sure_readings >= 2 and len(self.detected) >= 2
        if length == 1:
            return self.transcript.confidence * self.support * LONE_CHARACTER ** (1 if confirmed else 2)
        confirmed |= length > 2 and len(self.readings) >= 2 and self.transcript.confidence >= CERTAIN
        return self.transcript.confidence * (1 if confirmed else float(self.support ** (1 / length)))

    def vote(self, *readings: Reading) -> None:
        self.readings = sorted([*self.readings, *readings], key=lambda reading: -reading.confidence)[:MAX_READINGS]
        self.transcript = voted(self.readings)

    def anchor_at(self, frame: Frame, quad: Floats, reading: Reading) -> None:
        """Take this detection as its best view, and its shape on every frame."""
        if frame.index in self.places:
            quads = reshaped(self.quads(self.places), self.places[frame.index][0], quad)
            self.places = {index: (each, match) for (index, (_, match)), each in zip(self.places.items(), quads)}
        self.places[frame.index] = quad, 1.0
        self.anchor = Anchor(frame.index, reading, Appearance(frame.grey, quad))
        self.fusion = Fusion(frame, quad) if sides(quad)[1] <= MAX_HEIGHT and reading.confidence < CERTAIN else None

    def read_fused(self, reader: Reader, growth: float = 2.0) -> None:
        """Vote with all its views fused, if they are `growth` times as many as when that was last done."""
        if (fusion := self.fusion) and fusion.views >= max(FEWEST_VIEWS, min(growth * fusion.views_read, MOST_VIEWS)):
            self.vote(*reader([fusion.crop()]))
            self.fusion = None if self.is_settled or fusion.views >= MOST_VIEWS else fusion

    def words(self) -> list["TextTrack"]:
        """A track for each word of its transcript."""
        quads, matches = self.quads(self.places), [match for _, match in self.places.values()]
        return [
            replace(
                self,
                places=dict(zip(self.places, zip(part_of(quads, start, end), matches))),
                transcript=replace(self.transcript, text=word, places=None),
            )
            for word, start, end in word_spans(self.transcript)
            if letters(word)
        ] or [self]
