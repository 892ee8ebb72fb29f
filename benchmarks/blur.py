"""How near 30 fps Blur is to a true 60 ms exposure, and the whole build's speed beside ffmpeg's `minterpolate`.

FFMPEG=/path/to/ffmpeg python benchmarks/blur.py [--full]
"""

import shutil
from copy import copy
from itertools import chain, islice, pairwise

import cv2
import numpy as np
from building import FULL, ffmpeg_reading, repeated
from common import DATA, TEXTRBL, once, run, scratch, show

from textrbl_ds import open_video
from textrbl_ds._util import parallel
from textrbl_ds.builder import degrade_frames, render_sample
from textrbl_ds.builder.degradations.repeats import find_repeats
from textrbl_ds.builder.sample import camera, scenery
from textrbl_ds.builder.sources.finding import labelled_photographs
from textrbl_ds.video.frames import read_image
from textrbl_ds.video.shots import is_cut
from textrbl_ds.video.writing import write_video

FPS, EXPOSURE, KEPT = 30, 0.06, 5  # the middle of so many frames is measured
VIEW = (960, 540)
PACES = (1, 3, 8)  # the sample's camera moves about 1.5 pixels a frame
PEER_FRAMES = 12 if FULL else 4
STRETCHES, STEP = 10, 4  # of a real clip; every fourth frame of each is taken
MOSTLY_REPEATS = 0.5  # the share of a clip's frames from which its truth is a double image, not an exposure


def mean_of(frames, fps):
    """The exposure around the middle frame, with straight fades between frames."""
    moments = np.linspace(-EXPOSURE / 2, EXPOSURE / 2, 6001) * fps + len(frames) // 2
    weights = np.array([np.maximum(0, 1 - abs(moments - index)).mean() for index in range(len(frames))])
    mean = np.zeros(frames[0].shape, np.float32)
    for weight, frame in zip(weights / weights.sum(), frames):
        if weight:
            cv2.addWeighted(mean, 1, frame, weight, 0, mean, cv2.CV_32F)
    return mean


def errors(dense, step):
    """The squared error of the weighted mean and of Blur, from every `step`th of the `dense` frames."""
    truth, frames = mean_of(dense, FPS * step), dense[::step]
    ours = next(islice(degrade_frames(frames, "blur", FPS), KEPT // 2, None))
    both = mean_of(frames, FPS).round(), ours.astype(np.float32)
    return [cv2.norm(made, truth, cv2.NORM_L2SQR) / truth.size for made in both]


def row(name, moments):
    plain, ours = 10 * np.log10(255**2 / np.mean(moments, axis=0))
    return [name, len(moments), f"{plain:.1f}", f"{ours:.1f}", f"{ours - plain:+.1f}"]


def filmed(photograph, seed, pace):
    """By the sample's camera at `pace` times its speed and 16 times the frame rate, without sensor noise."""
    scene = scenery.photograph(read_image(photograph.path), photograph.labels, VIEW)
    path = camera.framed(scene, VIEW, camera.hand_held(np.random.default_rng([seed, 77]), VIEW, KEPT))
    curve = np.polynomial.polynomial.polyfit(np.arange(KEPT), (path / path[:, 2:, 2:]).reshape(KEPT, 9), KEPT - 1)
    dense = np.polynomial.polynomial.polyval(np.arange(16 * KEPT - 15) / 16, curve).T.reshape(-1, 3, 3)
    middle = dense[len(dense) // 2]
    dense = middle + pace * (dense - middle)
    return [cv2.warpPerspective(scene.picture, scenery.between_pixels(matrix), VIEW) for matrix in dense]


def real_rows(path):
    """Evenly spaced stretches with no cut. A clip that is mostly repeats is also measured without them."""
    frames, length = list(open_video(path, threads=1).frames()), STEP * (KEPT - 1) + 1
    changes = [cv2.absdiff(a.thumbnail, b.thumbnail).mean() for a, b in pairwise(frames)]
    repeats, versions = find_repeats(np.array([np.inf, *changes])), {path.stem: frames}
    if repeats.mean() > MOSTLY_REPEATS:
        versions[f"{path.stem}, without its repeats"] = [frame for frame, again in zip(frames, repeats) if not again]
    rows = []
    for name, own in versions.items():
        starts = np.unique(np.linspace(0, len(own) - length, STRETCHES).astype(int))
        stretches = (list(map(copy, own[start : start + length])) for start in starts)
        uncut = (stretch for stretch in stretches if not any(is_cut(*pair) for pair in pairwise(stretch)))
        rows.append(row(name, [errors([frame.rgb for frame in stretch], STEP) for stretch in uncut]))
    return rows


def quality():
    cv2.setNumThreads(1)
    photographs = [each for each in labelled_photographs(DATA / "photos")[0][::20] if each.labels.scored.any()]

    def filmed_row(pace):
        moments = parallel.each(lambda n: errors(filmed(photographs[n], n, pace), 16), range(len(photographs)))
        return row(f"Filmed photographs, pace {pace}", moments)

    real = parallel.each(real_rows, sorted(DATA.glob("*/*.mp4")))
    means = np.mean([[float(cell) for cell in rows[0][2:]] for rows in real], axis=0)
    mean = [
        f"Mean of the {len(real)} real clips, as they are",
        "",
        *map("{:.1f}".format, means[:2]),
        f"{means[2]:+.1f}",
    ]
    header = ["Footage", "Moments", "Weighted mean", "Blur", "Gain"]
    show("PSNR against a true 60 ms exposure, in dB", header, [*map(filmed_row, PACES), *chain(*real), mean])


def minterpolate_seconds(video):
    """A frame's. The last of its few frames has no successor to be interpolated toward, which favours it."""
    graph = f"trim=end_frame={PEER_FRAMES},minterpolate=fps=240,tmix=frames=15,framestep=8"
    return once(*ffmpeg_reading(video), "-vf", graph, "-f", "null", "-").seconds / PEER_FRAMES


def speed(folder):
    sources, rows = {}, []
    if DATA.is_dir():
        phone = open_video(DATA / "odd" / "phone_variable_rate.mp4")
        there_and_back = [*phone.frames(), *phone.frames_reversed(1, phone.length - 1)]
        write_video(folder / "phone.mp4", (frame.rgb for frame in there_and_back))
        sources["Phone footage"] = folder / "phone.mp4", 3
        if FULL:
            sources["Phone footage, 5 times longer"] = folder / "phone.mp4", 15
    if FULL or not sources:
        render_sample(folder / "sample", 1, 233, frames=265, size=(1920, 1080), easy=True)
        sources["Rendered"] = folder / "sample" / "sample_000.mp4", 1
    for number, (name, (source, times)) in enumerate(sources.items()):
        video, out = repeated(source, folder / str(number) / "clip.mp4", times), folder / "dataset"
        building = *TEXTRBL, "build", video.parent, "--out", out
        ours = run(*building, before=lambda out=out: shutil.rmtree(out, ignore_errors=True), repeats=2)
        each, peer = ours.seconds / (frames := open_video(video).length), minterpolate_seconds(video)
        rows.append([name, frames, ours, f"{1000 * each:.1f}", f"{1000 * peer:.0f}", f"{peer / each:.0f}x"])
    header = ["Footage", "Frames", "textrbl", "ms a frame", "minterpolate's", "Speed"]
    show("The default build of 30 fps 1080p", header, rows)


def main():
    with scratch() as folder:
        speed(folder)
    if DATA.is_dir():
        quality()


if __name__ == "__main__":
    main()
