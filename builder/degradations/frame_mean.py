"""`mean{N}`: the paper's Eq. 1 at any frame rate. `--blur-n N` makes `blur` this."""

from collections.abc import Iterator
from functools import partial

from textrbl_ds.builder.degradations.base import Channels, Degradation, Picture, Setting, windows


def mean_of(window: list[Picture], centre: int, n: int) -> Channels:
    """Eq. 1 around `window[centre]`. Past the window's ends its end pictures repeat."""
    from textrbl_ds.builder.degradations.kernels.planes import blurred

    reach = (n + 1) // 2
    places = (min(max(place, 0), len(window) - 1) for place in range(centre - reach, centre + reach + 1))
    return blurred([window[place].channels() for place in places], n)


class FrameMean(Degradation):
    """The dose is Eq. 1's N."""

    doses, whole_doses, smears = (0, 60), True, True

    def description(self) -> str:
        return f"the mean of {self.dose + 1:g} samples one frame apart, centred on the frame (N = {self.dose:g})"

    def reach(self, setting: Setting) -> int:
        return (int(self.dose) + 1) // 2

    def exposure(self, setting: Setting) -> float:
        return (self.dose + 1) / setting.fps if self.dose else 0.0

    def apply(self, pictures: Iterator[Picture], setting: Setting) -> Iterator[Picture]:
        for window, centre in windows(pictures, self.reach(setting)):
            yield window[centre].with_channels(partial(mean_of, window, centre, int(self.dose)))
