"""What a degradation is: a function from a stream of pictures to a stream of pictures."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from textrbl_ds._util.arrays import Pixels
from textrbl_ds._util.parallel import Lazy
from textrbl_ds.geometry import Size

# Three channels: full-range YCbCr, whose last two may have half the size, or RGB.
Channels = list[Pixels]


@dataclass(frozen=True)
class Picture:
    """One frame on its way through a config. Its pixels are made when first asked for, by whichever thread asks."""

    index: int
    timestamp: float
    shot: int  # the first frame of its shot, as far as that was read
    change: float  # grey levels by which it differs from the frame before, on average, as filmed
    channels: Lazy[Channels]
    jpeg: bytes | None = None  # as in `Frame`, until a degradation changes it

    def with_channels(self, make: Callable[[], Channels]) -> "Picture":
        """The same moment, with the pixels that `make` will give."""
        return Picture(self.index, self.timestamp, self.shot, self.change, Lazy(make))


@dataclass(frozen=True)
class Setting:
    """What a degradation may know of the video."""

    seed: int  # of the footage; a degradation's randomness comes from this alone
    size: Size  # of the pictures that reach this degradation
    timestamps: Sequence[float]  # of every frame in the file
    fps: float
    ycbcr: bool  # otherwise RGB

    @property
    def is_photograph(self) -> bool:
        return len(self.timestamps) == 1


@dataclass(frozen=True)
class Degradation(ABC):
    """A config names it as its kind, its dose and its unit, such as `shake8px`."""

    dose: float
    unit: ClassVar[str] = ""
    doses: ClassVar[tuple[float, float]]  # the least and the most
    whole_doses: ClassVar[bool] = False
    smears: ClassVar[bool] = False

    @property
    def scale(self) -> int:
        """How many times smaller it makes a frame."""
        return 1

    @abstractmethod
    def description(self) -> str:
        """For the dataset's card."""

    @abstractmethod
    def apply(self, pictures: Iterator[Picture], setting: Setting) -> Iterator[Picture]:
        """One picture for each of `pictures`, in order."""

    def reach(self, setting: Setting) -> int:
        """How many frames on each side of its own a picture is made from."""
        return 0

    def exposure(self, setting: Setting) -> float:
        """The seconds of the text's own motion that it smears into one picture."""
        return 0.0

    def added_smear(self, setting: Setting) -> float:
        """The smear that it adds however still the text is, in the pixels that reach it."""
        return 0.0


class StillDegradation(Degradation):
    """One that needs only the frame itself."""

    @abstractmethod
    def degraded(self, picture: Picture, setting: Setting) -> Channels:
        """The new pixels. It may be called from any thread, and must not change the picture's own."""

    def apply(self, pictures: Iterator[Picture], setting: Setting) -> Iterator[Picture]:
        return (picture.with_channels(partial(self.degraded, picture, setting)) for picture in pictures)


def windows(pictures: Iterator[Picture], reach: int) -> Iterator[tuple[list[Picture], int]]:
    """For each picture, those of its shot within `reach` places in the stream, and its own place among them."""
    held: deque[Picture] = deque(maxlen=2 * reach + 1)

    def around(place: int) -> tuple[list[Picture], int]:
        near = [other for other in list(held)[max(0, place - reach) :] if other.shot == held[place].shot]
        return near, [other.index for other in near].index(held[place].index)

    for picture in pictures:
        held.append(picture)
        if len(held) > reach:
            yield around(len(held) - 1 - reach)
    yield from map(around, range(max(0, len(held) - reach), len(held)))
