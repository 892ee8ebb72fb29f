"""Small footage and label files, and running the command."""

import json
import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from textrbl_ds.builder.sample import lettering, scenery
from textrbl_ds.dataset import Dataset
from textrbl_ds.video.base import Video
from textrbl_ds.video.frames import Frame

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("TEXTRBL_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the third-party footage (TEXTRBL_DATA) is not here")
COMMAND = [sys.executable, "-m", "textrbl_ds"]
HOSTILE = ["<img src=x onerror=alert(1)>", "=1+1", "a_b & 5%", "../x"]


def textrbl(*arguments, code=0, env=None):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, env=env)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def shell_environment():
    """This process's, with its `textrbl` and `python` first on the PATH."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def python(code, env=None):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_json(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(value))
    return Path(path)


def box(frame=0, bbox=(10, 10, 40, 20), video_id="v", **fields):
    return {"video_id": video_id, "frame": frame, "bbox": list(bbox), **fields}


def street(size=(320, 180), seed=0):
    return cv2.GaussianBlur(scenery.backdrop(np.random.default_rng([seed, 9, 9]), size), (0, 0), 1)


def with_word(background, bbox, text="OPEN"):
    """The word fills `bbox` exactly, on a light board."""
    ink = lettering.ink(text, "sans-bold", 2 * max(8, round(bbox[3])))
    board, picture = np.dstack([240 - np.pad(ink, 6) * 0.9] * 3).astype(np.uint8), background.copy()
    x, y = bbox[2] / ink.shape[1], bbox[3] / ink.shape[0]
    matrix = np.array([[x, 0, bbox[0] - 6 * x], [0, y, bbox[1] - 6 * y], [0, 0, 1]])
    scenery.hang(picture, cv2.GaussianBlur(board, (0, 0), 0.8), matrix)
    return picture


class Pictures(Video):
    """A video in memory that counts the frames it gives."""

    def __init__(self, pictures):
        self.pictures, self.length, self.size, self.given = pictures, len(pictures), pictures[0].shape[1::-1], []
        self.path, self.fps, self.timestamps = Path(), 25, [index / 25 for index in range(self.length)]

    def frames(self, start=0, stop=None):
        for index in range(self.length)[start:stop]:
            self.given.append(index)
            yield Frame(self.pictures[index], index, index / 25)


def encode(
    path,
    pictures,
    codec="libx264",
    pixels="yuv420p",
    milliseconds=None,
    rotation=0,
    matrix=None,
    tag=None,
    options=None,
    **container,
):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=container) as file:
        quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = file.add_stream(codec, 30, {"crf": "10", **quiet, **(options or {})})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = pixels
        if tag:
            stream.codec_context.colorspace = tag
        if rotation:
            stream.set_display_rotation(rotation)
        if milliseconds:
            stream.codec_context.time_base = stream.time_base = Fraction(1, 1000)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24").reformat(format=pixels, dst_colorspace=matrix)
            if milliseconds:
                frame.pts, frame.time_base = milliseconds[number], Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return Path(path)


def clip(name="shop", frames=12, seed=0, folder="clips", size=(320, 180), **encoding):
    """A word that moves two pixels right a frame, with its keyframe beside it."""
    pictures = [with_word(street(size, seed), (40 + 2 * n, 60, 80, 24)) for n in range(frames)]
    write_json(f"{folder}/{name}.json", [{"frame": 0, "bbox": [40, 60, 80, 24], "text": "OPEN"}])
    return encode(f"{folder}/{name}.mp4", pictures, **encoding)


def own_labels(dataset, shift=0.0):
    """The test split's labels as a submission, moved right by `shift` of each box's width."""
    source, submission = Dataset(dataset), {}
    for config in source.configs:
        records = source.in_config(source.labels("test", quads=False), config).to_records()
        submission[config] = [
            {**r, "score": 1.0, "bbox": [r["bbox"][0] + shift * r["bbox"][2] * (r["frame"] % 4) / 3, *r["bbox"][1:]]}
            for r in records
            if "bbox" in r
        ]
    return submission


def psnr(a, b):
    return 10 * np.log10(255**2 / max(np.mean((np.asarray(a, float) - b) ** 2), 1e-9))
