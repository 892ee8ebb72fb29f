"""`render_sample`: a source folder of rendered clips, their keyframes, and exact truth in `reference/`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from textrbl_ds._util import escaping, parallel
from textrbl_ds._util.arrays import Floats, Pixels
from textrbl_ds._util.files import PathLike, write_atomically
from textrbl_ds._util.ledger import Ledger
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.sample import camera, lettering, scenery
from textrbl_ds.builder.sample import captions as timed
from textrbl_ds.builder.sample.busy_street import busy_street
from textrbl_ds.builder.sources.clips import LEAD_IN
from textrbl_ds.builder.sources.finding import Photograph, find_clips, labelled_photographs, listed
from textrbl_ds.defaults import SAMPLE_FRAMES
from textrbl_ds.errors import InputError, within
from textrbl_ds.formats import write_boxes
from textrbl_ds.geometry import Size
from textrbl_ds.outputs import CLIPS_CSV
from textrbl_ds.video.frames import read_image
from textrbl_ds.video.reading import open_video
from textrbl_ds.video.writing import write_video

VIDEOS, SIZE, FPS = 30, (960, 540), 100
CAPTION_FRAMES, CAPTION_SIZE = 250, (352, 288)
# Fewest and most lines in successive clips: easy, general and hard in about the paper's shares.
_LINES = ((1, 3), (4, 8), (9, 12), (1, 3), (4, 8), (2, 3), (4, 7))
# Of successive clips. The usual tenth for testing would be too few videos to tell two methods apart.
_SPLITS = ("test", "train", "validation", "test", "train", "train", "test", "train", "test", "train")


@dataclass(frozen=True)
class Take:
    """A clip that is ready to be written."""

    frames: Iterable[Pixels]
    labels: Boxes  # what goes beside the video
    truth: Boxes
    scene: str
    lighting: str | None = None
    fps: float = 30
    split: str | None = None


@dataclass(frozen=True)
class Sample:
    folder: Path
    videos: list[str]
    notes: list[str]  # on the photographs that were not filmed


def _filmed(
    name: str, random: Generator, scene: scenery.Scene, size: Size, path: Floats, poles: Sequence[camera.Pole] = ()
) -> Take:
    truth = camera.truth(name, scene, size, path, poles, LEAD_IN)
    return Take(camera.film(random, scene, size, path, poles), truth[truth.keyframe], truth, scene.kind, scene.lighting)


def busy_take(number: int, size: Size, frames: int, name: str, random: Generator) -> Take:
    fewest, most = _LINES[number % len(_LINES)]
    scene, path = busy_street(random, size, frames, int(random.integers(fewest, most + 1)))
    poles = [camera.passing_pole(random, size, frames, random.uniform(0.03, 0.12))] if random.random() < 0.5 else []
    return replace(_filmed(name, random, scene, size, path, poles), fps=FPS, split=_SPLITS[number % len(_SPLITS)])


def street_take(number: int, size: Size, frames: int, name: str, random: Generator) -> Take:
    fewest, most = _LINES[number % len(_LINES)]
    texts = [lettering.sign_phrase(random) for _ in range(random.integers(fewest, most + 1))]
    scene = scenery.street(random, size, texts, night=random.random() < 0.3)
    occluded, path = random.random() < 0.35, camera.framed(scene, size, camera.hand_held(random, size, frames))
    poles = [camera.passing_pole(random, size, frames, random.uniform(0.02, 0.05))] if occluded else []
    return _filmed(name, random, scene, size, path, poles)


def photo_take(photo: Photograph, size: Size, frames: int, name: str, random: Generator) -> Take:
    scene = scenery.photograph(read_image(photo.path), photo.labels, size)
    return _filmed(name, random, scene, size, camera.framed(scene, size, camera.hand_held(random, size, frames)))


def caption_take(number: int, over: list[Path], size: Size, frames: int, name: str, random: Generator) -> Take:
    language = timed.LANGUAGES[number % len(timed.LANGUAGES)]
    shown = timed.schedule(random, language, size, frames)
    if over:
        footage = timed.given_footage(
            random, open_video(over[number // len(timed.LANGUAGES) % len(over)], 1), size, frames
        )
    else:
        footage = timed.own_footage(random, size, frames)
    truth = timed.truth(name, shown)
    return Take(timed.burnt_in(footage, shown), truth, truth, f"captions-{language}", fps=timed.FPS)


def render_sample(
    folder: PathLike,
    videos: int | None = None,
    seed: int = 0,
    *,
    frames: int | None = None,
    size: Size | None = None,
    easy: bool = False,
    photos: PathLike | None = None,
    captions: bool = False,
    over: PathLike | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Sample:
    """Render a source folder of clips with keyframes, and exact truth in its `reference/`.

    Args:
        folder: Where to write. Only an earlier sample's files are replaced.
        videos: How many: by default 30, or one a photograph.
        seed: The same arguments give the same clips.
        frames: In each clip.
        size: Width and height.
        easy: Large, clear signs that stay in view, at 30 fps. The default is a test: 100 fps, with small and faint
            signs that enter and leave, occluders and look-alikes.
        photos: Film the labelled photographs of this folder, in place of street scenes.
        captions: Burn timed captions in, in place of signs.
        over: A video, or a folder of them, to put the captions over.
        workers: Threads; by default every core.
        progress: Told of the clips that are done.
    """
    if (captions and photos is not None) or (over is not None and not captions):
        raise InputError("--over goes with --captions, and --photos without it.")
    if easy and (captions or photos is not None):
        raise InputError("--easy is for street scenes. Leave it out with --photos or --captions.")
    usual_frames, usual_size = (CAPTION_FRAMES, CAPTION_SIZE) if captions else (SAMPLE_FRAMES, SIZE)
    frames, size = usual_frames if frames is None else frames, size or usual_size
    within("--videos", 1 if videos is None else videos, 1, 100_000)
    within("--frames", frames, LEAD_IN + 1, 100_000)
    within("--seed", seed, 0, 2**63)
    if any(side % 2 or not 64 <= side <= 4096 for side in size):
        raise InputError(f"--size is {size[0]}x{size[1]}; each side must be an even number from 64 to 4096.")
    takes: dict[str, Callable[[str, Generator], Take]]
    notes: list[str] = []
    if photos is not None:
        labelled, notes = labelled_photographs(Path(photos))
        usable = [photo for photo in labelled if photo.labels.scored.any()]
        if blank := [photo.name for photo in labelled if not photo.labels.scored.any()]:
            notes.append(f"{len(blank):,} photograph(s) have no box to score, so they are not filmed: {listed(blank)}.")
        takes = {photo.name: partial(photo_take, photo, size, frames) for photo in usable[:videos]}
    elif captions:
        under = [] if over is None else [clip.path for clip in find_clips(Path(over))[0]]
        takes = {f"captions_{n:03}": partial(caption_take, n, under, size, frames) for n in range(videos or VIDEOS)}
    else:
        street = street_take if easy else busy_take
        takes = {f"sample_{n:03}": partial(street, n, size, frames) for n in range(videos or VIDEOS)}
    _write(Path(folder), takes, seed, "photos" if photos else "captions" if captions else "sample", workers, progress)
    return Sample(Path(folder), list(takes), notes)


def _write(
    folder: Path,
    takes: dict[str, Callable[[str, Generator], Take]],
    seed: int,
    origin: str,
    workers: int | None,
    progress: Progress,
) -> None:
    files = {name: [f"{name}.mp4", f"{name}.json", f"reference/{name}.json"] for name in takes}
    advance = stepper(progress, "Rendering clips", len(takes))
    with Ledger(folder, "sample").writing([CLIPS_CSV, *(file for names in files.values() for file in names)]):

        def write(numbered: tuple[int, str]) -> list[object]:
            number, name = numbered
            take = takes[name](name, np.random.default_rng([seed, number]))
            video, labels, reference = (folder / file for file in files[name])
            write_video(video, take.frames, take.fps)
            write_boxes(take.labels, labels)
            write_boxes(take.truth, reference)
            advance(1)
            return [name, take.split, take.scene, take.lighting, origin]

        rows = parallel.each(write, enumerate(takes), workers)
        table = escaping.csv_text([["video_id", "split", "scene", "lighting", "origin"], *rows])
        write_atomically(folder / CLIPS_CSV, table.encode())
