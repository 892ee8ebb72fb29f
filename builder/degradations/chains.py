"""Frames through whole configs: one stream in, one stream a config out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2

from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import as_pixels
from textrbl_ds._util.parallel import Lazy
from textrbl_ds.builder.degradations import degradation_of
from textrbl_ds.builder.degradations.base import Channels, Degradation, Picture, Setting
from textrbl_ds.dataset.configs import Config, Step
from textrbl_ds.video import shots
from textrbl_ds.video.frames import Frame


def _after(degradation: Degradation, setting: Setting) -> Setting:
    return replace(setting, size=(setting.size[0] // degradation.scale, setting.size[1] // degradation.scale))


def stages(config: Config, setting: Setting) -> Iterator[tuple[Degradation, Setting]]:
    """Each degradation of `config`, with the setting in which pictures reach it."""
    for degradation in map(degradation_of, config.degradations):
        yield degradation, setting
        setting = _after(degradation, setting)


def reach_of(configs: Iterable[Config], setting: Setting) -> int:
    """How many frames on each side of its own a picture of any of `configs` is made from."""
    return max((sum(each.reach(own) for each, own in stages(config, setting)) for config in configs), default=0)


def _channels(frame: Frame, ycbcr: bool) -> Channels:
    from textrbl_ds.builder.degradations.kernels.planes import jpeg_planes

    return jpeg_planes(frame.planes()) if ycbcr else list(Frame.planes(frame).channels)


def pictures_of(frames: Iterable[Frame], ycbcr: bool, cuts: list[int]) -> Iterator[Picture]:
    """Consecutive frames as pictures that know their shot. The first frame after each cut is added to `cuts`."""
    previous, shot, chroma_size = None, 0, None
    for frame in frames:
        channels = _channels(frame, ycbcr)
        if previous is None:
            shot = frame.index
        elif shots.is_cut(previous, frame):
            cuts.append(shot := frame.index)
        change = cv2.absdiff(frame.thumbnail, (previous or frame).thumbnail).mean()
        previous, chroma_size = frame, chroma_size or channels[1].shape[::-1]
        if channels[1].shape[::-1] != chroma_size:  # the footage changed its chroma subsampling
            channels[1:] = [as_pixels(cv2.resize(channel, chroma_size)) for channel in channels[1:]]
        yield Picture(frame.index, frame.timestamp, shot, float(change), Lazy.of(channels), frame.jpeg)


def through(
    pictures: Iterator[Picture], chains: Sequence[tuple[Step, ...]], setting: Setting
) -> list[Iterator[Picture]]:
    """A stream for each chain of steps. Chains that begin alike share that work, so read the streams side by side."""
    branches = list(dict.fromkeys(chain[:1] for chain in chains))
    streams: dict[int, Iterator[Picture]] = {}
    for first, source in zip(branches, parallel.branches(pictures, len(branches))):
        members = [number for number, chain in enumerate(chains) if chain[:1] == first]
        if first:
            degradation, rests = degradation_of(first[0]), [chains[number][1:] for number in members]
            outputs = through(degradation.apply(source, setting), rests, _after(degradation, setting))
        else:
            outputs = parallel.branches(source, len(members))
        streams |= zip(members, outputs)
    return [streams[number] for number in range(len(chains))]
