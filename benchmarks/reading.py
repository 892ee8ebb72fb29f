"""Reading a built dataset's frames back, beside decoding the same JPEGs from memory.

python benchmarks/reading.py
"""

import time

import numpy as np
import simplejpeg
from common import scratch, show

import textrbl_ds
from textrbl_ds.builder import build, render_sample
from textrbl_ds.dataset import Dataset
from textrbl_ds.torch_data import TextFrames

SIZES = ((960, 540), (1920, 1080))
ROUNDS = 3


def cpu_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def ratios(folder, config):
    """Each way takes its turn in every round, and its fastest counts. Every round is a first epoch."""
    dataset = Dataset(folder)
    entries, rows = dataset.manifest.videos, textrbl_ds.load(config, "train", folder)
    images = [image.data for entry in entries for image in dataset.images(entry, config)]
    shuffled = np.random.default_rng(0).permutation(len(images)).tolist()
    first_epochs = [TextFrames(config, "train", folder) for _ in range(2 * ROUNDS)]
    ways = (
        lambda: all(simplejpeg.decode_jpeg(image).size for image in images),
        lambda: all(frame.rgb.size for entry in entries for frame in dataset.frames(entry, config)),
        lambda: all(row["image"].size for row in rows),
        lambda: all(map(first_epochs.pop().__getitem__, sorted(shuffled))),
        lambda: all(map(first_epochs.pop().__getitem__, shuffled)),
    )
    decoding, *others = np.min([[cpu_seconds(way) for way in ways] for _ in range(ROUNDS)], axis=0)
    return [f"{1e3 * decoding / len(images):.2f} ms", *(f"{seconds / decoding:.2f}" for seconds in others)]


def main():
    rows = []
    with scratch() as folder:
        for width, height in SIZES:
            render_sample(folder / f"{width}", 2, 212, frames=100, size=(width, height), easy=True)
            built = build(folder / f"{width}", folder / f"built-{width}", split="train").out
            rows += [[f"{width} x {height}, {config}", *ratios(built, config)] for config in ("raw", "blur", "lr4x")]
    header = ["Frames", "Decoding", "Dataset.frames", "load()", "TextFrames", "TextFrames, shuffled"]
    show("CPU time, in times the decoding alone", header, rows)


if __name__ == "__main__":
    main()
