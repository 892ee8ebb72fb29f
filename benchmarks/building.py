"""`textrbl build` of fully labelled 1080p clips with Eq. 1's Blur, beside ffmpeg's pass to three JPEG sets.

FFMPEG=/path/to/ffmpeg python benchmarks/building.py [--full]
"""

import os
import shutil
import subprocess
from itertools import cycle

import numpy as np
import simplejpeg
from common import DATA, FULL, TEXTRBL, call, race, scratch, show

from textrbl_ds import Boxes, open_video, write_boxes
from textrbl_ds._util.parallel import cores
from textrbl_ds.builder import render_sample
from textrbl_ds.builder.degradations.kernels import planes as kernels
from textrbl_ds.builder.pipeline.encoding import LOW_RESOLUTION_QUALITY
from textrbl_ds.dataset import Dataset
from textrbl_ds.video.writing import write_video

FFMPEG = os.environ.get("FFMPEG", "ffmpeg")
GRAPH = "split=3[a][b][c];[b]tmix=frames=7[b2];[c]scale=iw/4:ih/4:flags=bicubic[c2]"
OUTPUTS = ("[a]", "[b2]", "[c2]")
CHECKED = 12  # frames whose PSNR is measured


def ffmpeg_reading(video):
    return [FFMPEG, "-v", "error", "-y", "-i", video / "%04d.jpg" if video.is_dir() else video]


def ffmpeg_command(video, out):
    outputs = [part for n, name in enumerate(OUTPUTS) for part in ("-map", name, "-q:v", "2", f"{out}/{n}_%05d.jpg")]
    return [*ffmpeg_reading(video), "-filter_complex", GRAPH, "-fps_mode", "passthrough", *outputs]


def psnr(errors):
    return 10 * np.log10(255**2 / np.mean(errors))


def error(jpeg, planes):
    """The mean squared error in RGB between a JPEG and the planes that went into it, decoded the same way."""
    exact = simplejpeg.decode_jpeg(simplejpeg.encode_jpeg_yuv_planes(*planes, quality=100))
    return np.mean((simplejpeg.decode_jpeg(jpeg).astype(np.float32) - exact) ** 2)


def ffmpeg_psnr(video, out):
    size, figures = open_video(video).size, []
    for number, name in enumerate(OUTPUTS):
        width, height = size if number < 2 else (size[0] // 4, size[1] // 4)
        graph = GRAPH + "".join(f";{other}nullsink" for other in OUTPUTS if other != name)
        command = [*ffmpeg_reading(video), "-filter_complex", graph, "-map", name, "-frames:v", str(CHECKED)]
        raw = ["-fps_mode", "passthrough", "-pix_fmt", "yuvj420p", "-f", "rawvideo", "-"]
        frames = np.frombuffer(subprocess.check_output([*command, *raw]), np.uint8).reshape(CHECKED, -1)
        errors = []
        for index, frame in enumerate(frames):
            planes = (
                frame[: width * height].reshape(height, width),
                *frame[width * height :].reshape(2, height // 2, -1),
            )
            errors.append(error((out / f"{number}_{index + 1:05}.jpg").read_bytes(), planes))
        figures.append(psnr(errors))
    return figures


def our_psnr(video, out):
    dataset = Dataset(out)
    planes = [kernels.jpeg_planes(frame.planes()) for frame in open_video(video).frames(0, CHECKED + 3)]
    makers = (
        lambda k: planes[k],
        lambda k: kernels.blurred([planes[max(k + offset, 0)] for offset in range(-3, 4)], 5),
        lambda k: kernels.shrunk(planes[k], 4),
    )
    entry = dataset.video(video.stem)
    return [
        psnr([error(image, make(k)) for k, _, image in dataset.images(entry, config, range(CHECKED))])
        for config, make in zip(dataset.configs, makers)
    ]


def fully_label(video):
    frames = np.arange(open_video(video).length).repeat(4)
    columns = {"bbox": np.tile([100.0, 100, 150, 40], (len(frames), 1)), "instance_id": np.arange(len(frames)) % 4}
    write_boxes(Boxes.of([video.stem], frames, keyframe=frames == 0, **columns), video.with_suffix(".json"))


def repeated(source, video, times):
    video.parent.mkdir(exist_ok=True)
    subprocess.check_call(
        [FFMPEG, "-v", "error", "-stream_loop", str(times - 1), "-i", source, "-an", "-c", "copy", video]
    )
    fully_label(video)
    return video


def as_jpegs(source, frames):
    frames.mkdir(parents=True)
    subprocess.check_call([*ffmpeg_reading(source), "-q:v", "3", frames / "%04d.jpg"])
    fully_label(frames)
    return frames


def floor(video, dataset):
    """Seconds for decoding and for libjpeg alone, if they shared the cores perfectly."""
    footage, entry = open_video(video, threads=1), dataset.video(video.stem)
    some = entry.frames[:60]
    seconds = call(lambda: sum(1 for _ in footage.frames(0, len(some))), 1)
    planes = [kernels.jpeg_planes(frame.planes()) for frame in footage.frames(0, CHECKED + 6)]
    quality = dataset.manifest.parameters.quality
    images = [(kernels.blurred(planes[k : k + 7], 5), quality) for k in range(CHECKED)]
    images += [(kernels.shrunk(own, 4), LOW_RESOLUTION_QUALITY) for own in planes[:CHECKED]]
    if not video.is_dir():  # JPEG frames keep their bytes
        images += [(own, quality) for own in planes[:CHECKED]]
    encoding = call(lambda: [simplejpeg.encode_jpeg_yuv_planes(*own, quality=level) for own, level in images])
    return (seconds / len(some) + encoding / CHECKED) * footage.length / cores()


def measure(title, videos, folder, repeats):
    ours, *theirs = outs = [folder / "dataset", *(folder / f"jpegs-{video.stem}" for video in videos)]
    building, turns = [*TEXTRBL, "build", videos[0].parent, "--out", ours, "--blur-n", 5], cycle(outs)

    def empty_next_folder():
        shutil.rmtree(out := next(turns), ignore_errors=True)
        out.mkdir()

    built, *peers = race(building, *map(ffmpeg_command, videos, theirs), before=empty_next_folder, repeats=repeats)
    peer, least = sum(cost.seconds for cost in peers), floor(videos[-1], Dataset(ours)) * len(videos)
    qualities = (
        " / ".join(f"{db:.1f}" for db in figures)
        for figures in (our_psnr(videos[-1], ours), ffmpeg_psnr(videos[-1], theirs[-1]))
    )
    frames = sum(open_video(video).length for video in videos)
    return [title, frames, built, f"{peer:.2f} s", f"{peer / built.seconds:.2f}x", f"{peer / least:.2f}x", *qualities]


def main():
    with scratch() as folder:
        render_sample(folder / "sample", 1, 232, frames=265, size=(1920, 1080), easy=True)
        rendered = folder / "sample" / "sample_000.mp4"
        inputs = {
            "Rendered": [repeated(rendered, folder / "one" / "clip.mp4", 1)],
            "A folder of JPEG frames": [as_jpegs(rendered, folder / "frames" / "clip")],
        }
        if FULL:
            inputs["Rendered, 10 times longer"] = [repeated(rendered, folder / "long" / "clip.mp4", 10)]
            inputs["Rendered, 4 clips"] = [repeated(rendered, folder / "four" / f"{n}.mp4", 1) for n in range(4)]
        if DATA.is_dir():
            phone = open_video(DATA / "odd" / "phone_variable_rate.mp4")
            write_video(folder / "phone.mp4", (frame.rgb for frame in phone.frames()))
            inputs["Phone footage"] = [repeated(folder / "phone.mp4", folder / "phone" / "clip.mp4", 13)]
        rows = [measure(title, videos, folder, 3 if FULL else 2) for title, videos in inputs.items()]
        header = ["Clips", "Frames", "textrbl", "ffmpeg", "Speed", "The floor's", "PSNR raw / blur / LR", "ffmpeg's"]
        show(subprocess.check_output([FFMPEG, "-version"], text=True).split(" Copyright")[0], header, rows)


if __name__ == "__main__":
    main()
