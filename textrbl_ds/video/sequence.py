"""`ImageSequence`: a folder of numbered frames, or one photograph."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise
from pathlib import Path

from textrbl_ds._util import parallel
from textrbl_ds._util.files import IMAGE_SUFFIXES, natural_key
from textrbl_ds.errors import InputError
from textrbl_ds.video.base import DEFAULT_FPS, MAX_DECODER_THREADS, Video
from textrbl_ds.video.frames import Frame, image_size, read_frame


def image_files(folder: Path) -> list[Path]:
    """Every image directly in `folder`, with `2` before `10`."""
    files = [file for file in folder.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and file.name[0] != "."]
    return sorted(files, key=lambda file: natural_key(file.name))


def _pattern(file: Path) -> str:
    return re.sub(r"\d+", "#", file.stem.lower())


def frame_files(folder: Path) -> list[Path]:
    """The images of `folder` that are its frames: if most names differ only in their numbers, those alone."""
    files = image_files(folder)
    series: dict[str, list[Path]] = {}
    for file in files:
        series.setdefault(_pattern(file), []).append(file)
    longest = max(series.values(), key=len, default=[])
    return longest if len(longest) > 1 and 2 * len(longest) >= len(files) else files


def _steps(files: list[Path]) -> list[int]:
    """How many frame times lie between each file and the next, by the one number that changes in their names."""
    numbers = [[int(digits) for digits in re.findall(r"\d+", file.stem)] for file in files]
    changing = [column for column in zip(*numbers) if len(set(column)) > 1]
    if len(changing) != 1 or len(set(map(_pattern, files))) > 1:
        return [1] * (len(files) - 1)
    differences = [after - before for before, after in pairwise(changing[0])]
    # The lower median, since names may be every fifth number, or the times of filming.
    usual = max(sorted(differences)[(len(differences) - 1) // 2], 1)
    return [max(1, round(difference / usual)) for difference in differences]


class ImageSequence(Video):
    """It runs at `DEFAULT_FPS`, and a gap in the files' numbers is a gap in time."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        self.path, self.threads = path, threads
        self.files = frame_files(path) if path.is_dir() else [path]
        if not self.files:
            raise InputError(f"{path}: there is no image in this folder.")
        for file, following in pairwise(self.files):
            if natural_key(file.stem) == natural_key(following.stem):
                raise InputError(f"{file} and {following.name} have the same frame number. Remove one.")
        self.length, self.size, self.fps = len(self.files), image_size(self.files[0]), DEFAULT_FPS
        steps = _steps(self.files)
        self.timestamps = [ticks / DEFAULT_FPS for ticks in accumulate(steps, initial=0)]
        # The frames before which a file is missing.
        self.gaps = [index for index, step in enumerate(steps, 1) if step > 1]

    def _read(self, index: int) -> Frame:
        frame = read_frame(self.files[index], index, self.timestamps[index])
        if frame.size != self.size:
            sizes = "it is {} x {} but the first frame is {} x {}".format(*frame.size, *self.size)
            raise InputError(f"{self.files[index]}: {sizes}. The frames of a video must have one size.")
        return frame

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        threads = self.threads or min(parallel.cores(), MAX_DECODER_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            yield from parallel.in_order(pool, self._read, range(self.length)[start:stop], threads - 1)
