"""Reading a built dataset's frames back, beside decoding the same JPEGs from memory.

python benchmarks/reading.py
"""

import numpy as np
import simplejpeg
from common import call, scratch, show

import textrbl_ds
from textrbl_ds.builder import build, render_sample
from textrbl_ds.dataset import Dataset
from textrbl_ds.torch_data import TextFrames


def ratios(folder, config):
    dataset = Dataset(folder)
    entries = dataset.manifest.videos
    images = [image for entry in entries for _, _, image in dataset.images(entry, config)]
    rows, items = textrbl_ds.load(config, "train", folder), TextFrames(config, "train", folder)
    shuffled = np.random.default_rng(0).permutation(len(items)).tolist()
    ways = (
        lambda: all(frame.rgb.size for entry in entries for frame in dataset.frames(entry, config)),
        lambda: all(row["image"].size for row in rows),
        lambda: all(items[index] for index in range(len(items))),
        lambda: all(items[index] for index in shuffled),
    )
    floor = call(lambda: all(simplejpeg.decode_jpeg(image).size for image in images))
    return [f"{1e3 * floor / len(images):.2f} ms", *(f"{call(way) / floor:.2f}" for way in ways)]


def main():
    rows = []
    with scratch() as folder:
        for width, height in ((960, 540), (1920, 1080)):
            render_sample(folder / f"{width}", 4, 212, frames=100, size=(width, height))
            built = build(folder / f"{width}", folder / f"built-{width}", split="train").out
            rows += [[f"{width} x {height}, {config}", *ratios(built, config)] for config in ("raw", "blur", "lr4x")]
    header = ["Frames", "Decoding", "Dataset.frames", "load()", "TextFrames", "TextFrames, shuffled"]
    show("Times the decoding alone", header, rows)


if __name__ == "__main__":
    main()
