"""How near 30 fps Blur is to a true 60 ms exposure, and the whole build's speed beside ffmpeg's `minterpolate`.

FFMPEG=/path/to/ffmpeg python benchmarks/blur.py
"""

import shutil
from itertools import pairwise

import cv2
import numpy as np
from building import ffmpeg_reading, repeated
from common import DATA, TEXTRBL, once, run, scratch, show

from textrbl_ds import open_video
from textrbl_ds.builder import degrade_frames, render_sample
from textrbl_ds.builder.sample import camera, scenery
from textrbl_ds.builder.sources.finding import labelled_photographs
from textrbl_ds.video.frames import Frame, read_image
from textrbl_ds.video.shots import is_cut
from textrbl_ds.video.writing import write_video

FPS, EXPOSURE, KEPT = 30, 0.06, 5  # the middle of so many frames is measured
VIEW = (960, 540)
PACES = (1, 3, 8)  # the sample's camera moves about 1.5 pixels a frame
PEER_FRAMES = 12


def mean_of(frames, fps):
    """The exposure around the middle frame, with straight fades between frames."""
    moments = np.linspace(-EXPOSURE / 2, EXPOSURE / 2, 6001) * fps + len(frames) // 2
    weights = np.array([np.maximum(0, 1 - abs(moments - index)).mean() for index in range(len(frames))])
    return sum(np.float32(weight) * frame for weight, frame in zip(weights / weights.sum(), frames) if weight)


def errors(dense, step):
    """The squared error of the weighted mean and of Blur, from every `step`th of the `dense` frames."""
    truth, frames = mean_of(dense, FPS * step), dense[::step]
    ours = list(degrade_frames(frames, "blur", FPS))[KEPT // 2]
    return [np.mean((made - truth) ** 2) for made in (mean_of(frames, FPS).round(), ours)]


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


def stretches(video, count=10):
    """Evenly spaced runs of frames with no cut, for every fourth to be taken."""
    length = 4 * KEPT - 3
    for start in np.linspace(0, video.length - length, count).astype(int).tolist():
        frames = [frame.rgb for frame in video.frames(start, start + length)]
        if not any(is_cut(Frame(a), Frame(b)) for a, b in pairwise(frames)):
            yield frames


def quality():
    header = ["Footage", "Moments", "Weighted mean", "Blur", "Gain"]
    photographs = [each for each in labelled_photographs(DATA / "photos")[0][::20] if each.labels.scored.any()]
    rendered = [
        row(f"Filmed photographs, pace {pace}", [errors(filmed(p, n, pace), 16) for n, p in enumerate(photographs)])
        for pace in PACES
    ]
    real = [
        row(path.stem, [errors(frames, 4) for frames in stretches(open_video(path))])
        for path in sorted(DATA.glob("*/*.mp4"))
    ]
    mean = ["Mean of the real clips", "", "", "", f"{np.mean([float(each[-1]) for each in real]):+.1f}"]
    show("PSNR against a true 60 ms exposure, in dB", header, [*rendered, *real, mean])


def speed(folder):
    render_sample(folder / "sample", 1, 233, frames=265, size=(1920, 1080))
    sources = {"Rendered": (folder / "sample" / "sample_000.mp4", 1)}
    if DATA.is_dir():
        phone = open_video(DATA / "odd" / "phone_variable_rate.mp4")
        there_and_back = [*phone.frames(), *phone.frames_reversed(1, phone.length - 1)]
        write_video(folder / "phone.mp4", (frame.rgb for frame in there_and_back))
        sources |= {
            "Phone footage": (folder / "phone.mp4", 3),
            "Phone footage, 5 times longer": (folder / "phone.mp4", 15),
        }
    rows, graph = [], "minterpolate=fps=240,tmix=frames=15,framestep=8"
    for number, (name, (source, times)) in enumerate(sources.items()):
        video, out = repeated(source, folder / str(number) / "clip.mp4", times), folder / "dataset"
        ours = run(
            *TEXTRBL, "build", video.parent, "--out", out, before=lambda out=out: shutil.rmtree(out, True), repeats=2
        )
        peer = (
            once(*ffmpeg_reading(video), "-vf", graph, "-frames:v", PEER_FRAMES, "-f", "null", "-").seconds
            / PEER_FRAMES
        )
        each = ours.seconds / (frames := open_video(video).length)
        rows.append([name, frames, ours, f"{1000 * each:.1f}", f"{1000 * peer:.0f}", f"{peer / each:.0f}x"])
    show(
        "The default build of 30 fps 1080p",
        ["Footage", "Frames", "textrbl", "ms a frame", "minterpolate's", "Speed"],
        rows,
    )


def main():
    with scratch() as folder:
        speed(folder)
    if DATA.is_dir():
        quality()


if __name__ == "__main__":
    main()
