"""`blur{T}ms`: what a shutter that stays open for T milliseconds would have taken.

The scene at a moment between two frames is a mix of both, each moved there along its optical flow; the picture is the
mean over the exposure. From 100 fps on nothing is moved, and at 100 fps that is the paper's Eq. 1.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from textrbl_ds._util.parallel import Lazy
from textrbl_ds.builder.degradations.base import Channels, Degradation, Picture, Setting, windows
from textrbl_ds.builder.degradations.frame_mean import FrameMean, mean_of
from textrbl_ds.builder.degradations.repeats import MAX_REPEATS, without_repeats
from textrbl_ds.builder.degradations.shake import Shake

if TYPE_CHECKING:
    from textrbl_ds.builder.degradations.kernels.flow import Motion

DENSE = 0.0105  # seconds between frames, up to which nothing is interpolated
PHOTOGRAPH_SHAKE = 0.01 / 60  # of the longer side, a millisecond
_EVEN = 0.01  # of a frame time: how far frames may be from evenly spaced for Eq. 1


def _is_sparse(setting: Setting) -> bool:
    return bool((np.diff(setting.timestamps) > DENSE).any())


def _equation_1(window: list[Picture], seconds: float, setting: Setting) -> int | None:
    """The N for which Eq. 1 is this exposure, if there is one."""
    samples, step = 2 * round(seconds * setting.fps / 2), 1 / setting.fps
    even = all(abs(b.timestamp - a.timestamp - step) < _EVEN * step for a, b in pairwise(window))
    is_whole = 0 < samples <= FrameMean.doses[1] and abs(seconds / step - samples) < _EVEN
    return samples - 1 if even and step < DENSE and is_whole else None


def _exposed(
    window: list[Picture], centre: int, motions: list["Lazy[Motion]"], seconds: float, setting: Setting
) -> Channels:
    if (n := _equation_1(window, seconds, setting)) is not None:
        return mean_of(window, centre, n)
    from textrbl_ds.builder.degradations.kernels.smearing import Sweep, swept

    times = (np.array([picture.timestamp for picture in window]) - window[centre].timestamp) / seconds
    # Before its shot begins and after it ends, the end picture stands still.
    sweeps = [Sweep(0, max(times[0] + 0.5, 0)), Sweep(len(window) - 1, max(0.5 - times[-1], 0))]
    for first, (start, end) in enumerate(pairwise(times.tolist())):
        if start < 0.5 and end > -0.5 and (span := end - start) > 0:
            opens, closes = max((-0.5 - start) / span, 0), min((0.5 - start) / span, 1)
            moves = span * seconds > DENSE
            ahead, behind = (motions[first]().ahead, motions[first + 1]().behind) if moves else (None, None)
            sweeps += [
                Sweep.over(first, opens, closes, span, ahead),
                Sweep.over(first + 1, 1 - closes, 1 - opens, span, behind),
            ]
    return swept([picture.channels for picture in window], [sweep for sweep in sweeps if sweep.weight > 1e-6])


class Exposure(Degradation):
    """The dose is the time for which the shutter is open, in milliseconds."""

    unit, doses, smears = "ms", (1, 1000), True

    def description(self) -> str:
        return (
            f"an exposure of {self.dose:g} ms centred on the frame, interpolated along the motion below 100 fps (for a"
            f" photograph, a shake by {100 * PHOTOGRAPH_SHAKE * self.dose:.2g}% of its longer side)"
        )

    def exposure(self, setting: Setting) -> float:
        return self.dose / 1000

    def added_smear(self, setting: Setting) -> float:
        return PHOTOGRAPH_SHAKE * self.dose * max(setting.size) if setting.is_photograph else 0.0

    def _window_reach(self, setting: Setting) -> int:
        times = np.array(setting.timestamps)
        ahead = np.searchsorted(times, times + self.dose / 2000 - 1e-5) - np.arange(len(times))
        behind = np.arange(len(times)) - np.searchsorted(times, times - self.dose / 2000 + 1e-5, "right") + 1
        return int(max(ahead.max(), behind.max(), 1))

    def reach(self, setting: Setting) -> int:
        # The path of a window's last frame is bent by the frame after it, and each may be held.
        reach = self._window_reach(setting)
        return (reach + 2) * (MAX_REPEATS + 1) if _is_sparse(setting) else reach

    def apply(self, pictures: Iterator[Picture], setting: Setting) -> Iterator[Picture]:
        if setting.is_photograph:
            yield from Shake(self.added_smear(setting)).apply(pictures, setting)
            return
        from textrbl_ds.builder.degradations.kernels import flow

        smalls: dict[int, Lazy[flow.Small]] = {}
        motions: dict[int, Lazy[Motion]] = {}
        reach, sparse = self._window_reach(setting), _is_sparse(setting)
        repeats: dict[int, list[Picture]] = {}
        for wide, centre in windows(without_repeats(pictures, repeats) if sparse else pictures, reach + sparse):
            smalls = {p.index: smalls.get(p.index) or Lazy(partial(flow.small, p, setting.ycbcr)) for p in wide}
            in_order = [None, *smalls.values(), None]
            near = range(len(wide))[max(0, centre - reach) : centre + reach + 1]
            motions = {
                wide[n].index: motions.get(wide[n].index)
                or Lazy(partial(flow.motion, in_order[n], smalls[wide[n].index], in_order[n + 2]))
                for n in near
            }
            window = [wide[n] for n in near]
            make = partial(_exposed, window, near.index(centre), list(motions.values()), self.dose / 1000, setting)
            yield (exposed := wide[centre].with_channels(make))
            yield from (repeat.with_channels(exposed.channels) for repeat in repeats.pop(exposed.index, ()))
