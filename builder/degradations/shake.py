"""`shake{L}px`: a camera shake that smears every point over L pixels."""

import numpy as np

from textrbl_ds._util.arrays import Floats
from textrbl_ds.builder.degradations.base import Channels, Picture, Setting, StillDegradation

_FREQUENCIES = (0.2, 1.2)  # Hz, of the waves that turn and bend the path
MAX_BEND = 0.9  # radians from the path's start to its end


def path_at(seed: int, timestamp: float, length: float) -> Floats:
    """Points (x, y) evenly along an arc of `length` whose mean is the origin, so that boxes stay where they are."""
    random = np.random.default_rng([seed, 1])
    frequencies, phases = random.uniform(*_FREQUENCIES, (2, 3)), random.uniform(0, 2 * np.pi, (2, 3))
    turn, bend = np.sin(2 * np.pi * frequencies * timestamp + phases).mean(1)
    count = max(8, round(4 * length))
    headings = random.uniform(0, 2 * np.pi) + turn + MAX_BEND * bend * np.linspace(-0.5, 0.5, count)
    points: Floats = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0) * length / count
    points -= points.mean(0)
    return points


class Shake(StillDegradation):
    """The dose is the length of the camera's path, in pixels."""

    unit, doses, smears = "px", (1, 400), True

    def description(self) -> str:
        return f"a camera shake that smears {self.dose:g} pixels"

    def added_smear(self, setting: Setting) -> float:
        return self.dose

    def degraded(self, picture: Picture, setting: Setting) -> Channels:
        from textrbl_ds.builder.degradations.kernels.smearing import spread

        return spread(picture.channels(), path_at(setting.seed, picture.timestamp, self.dose))
