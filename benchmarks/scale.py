"""A build of the paper's size on small frames, and every dataset command on it and on three clips, beside its floor.

python benchmarks/scale.py
"""

import shutil
import sys

import simplejpeg
from common import TEXTRBL, call, run, scratch, show

import textrbl_ds
from textrbl_ds import builder, open_video
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import compare, miou
from textrbl_ds.torch_data import PairedFrames

_READ_ALL = "import pathlib, sys; [path.read_bytes() and 0 for path in pathlib.Path(sys.argv[1]).rglob('*.parquet')]"


def copies(folder, source, count):
    folder.mkdir()
    for number in range(count):
        for suffix in (".mp4", ".json"):
            data = source.with_suffix(suffix).read_bytes().replace(b'"video_id":"sample_000",', b"")
            # A free atom at the end makes each file its own footage.
            (folder / f"v{number:03}{suffix}").write_bytes(
                data + (b"\0\0\0\x0cfree" + number.to_bytes(4)) * (suffix == ".mp4")
            )
    return folder


def building(folder):
    builder.render_sample(folder / "seed", 1, 111, frames=277, size=(192, 108))
    source, rows = folder / "seed" / "sample_000.mp4", []
    for count in (3, 37, 369):
        command = [
            *TEXTRBL,
            "build",
            copies(folder / f"clips{count}", source, count),
            "--out",
            folder / f"built{count}",
        ]
        first, again = run(*command, repeats=1), run(*command)
        rows.append(
            [count, count * (open_video(source).length - 3), first, again, f"{again.seconds / first.seconds:.1%}"]
        )
    show("textrbl build, 192 x 108, with tracking", ["Videos", "Frames", "First", "Unchanged rerun", "Share"], rows)


def reading(folder):
    builder.render_sample(folder / "read", 2, 112, frames=100)
    builder.build(folder / "read", folder / "read-built", split="train")
    dataset = Dataset(folder / "read-built")
    images = [image for entry in dataset.manifest.videos for _, _, image in dataset.images(entry, "blur")]
    floor = call(lambda: all(simplejpeg.decode_jpeg(image).size for image in images))
    rows, pairs = textrbl_ds.load("blur", "train", dataset.folder), PairedFrames("blur", "train", dataset.folder)
    ways = {
        "Dataset.frames": lambda: all(
            frame.rgb.size for entry in dataset.manifest.videos for frame in dataset.frames(entry, "blur")
        ),
        "torch dataset, in order": lambda: all(pairs.image(*pairs.place(n), "blur").numel() for n in range(len(pairs))),
        "torch dataset, shuffled": lambda: all(
            pairs.image(*pairs.place(n * 53 % len(pairs)), "blur").numel() for n in range(len(pairs))
        ),
        "load(), which decodes with Pillow": lambda: all(row["image"].size for row in rows),
    }
    show(
        "Reading 960 x 540 frames back",
        ["Way", "Times decoding alone"],
        [[name, f"{call(way) / floor:.2f}"] for name, way in ways.items()],
    )


def commands(folder, count):
    built, out = folder / f"built{count}", folder / "out"
    labels = built / "labels" / "test.parquet"
    tracked = Dataset(built).labels("test")
    jobs = {
        "verify": (["verify"], None),
        "stats": (["stats"], lambda: builder.stats(built)),
        "show": (["show", "--out", out / "a.png"], lambda: builder.show(out / "a.png", built)),
        "export --split test": (["export", "--format", "coco", "--split", "test", "--out", out], None),
        "publish --dry-run": (["publish", "me/x", "--dry-run"], lambda: builder.publish("me/x", built, dry_run=True)),
        "miou": (["miou", labels], lambda: miou(tracked, built)),
        "compare": (["compare", labels, labels], lambda: compare(tracked, tracked, built)),
    }
    rows = []
    for name, (arguments, function) in jobs.items():
        # The copies are one footage in three splits, which verify rightly refuses.
        command = (
            [sys.executable, "-c", f"from textrbl_ds.builder import verify; verify(r'{built}')"]
            if name == "verify"
            else [*TEXTRBL, *arguments, "--dataset", built]
        )
        cost = run(*command, before=lambda: shutil.rmtree(out, ignore_errors=True), repeats=2)
        rows.append([name, cost, f"{call(function):.3f} s" if function else ""])
    source = built / "labels" / "train.parquet"
    rows.append(
        [
            "convert",
            run(*TEXTRBL, "convert", source, out / "a.json"),
            f"{call(lambda: textrbl_ds.convert(source, out / 'a.json')):.3f} s",
        ]
    )
    rows.append(["floor: import numpy, pyarrow", run(sys.executable, "-c", "import numpy, pyarrow"), ""])
    rows.append(["floor: read every file", run(sys.executable, "-c", _READ_ALL, built), ""])
    show(f"On {count} videos", ["Job", "Command", "Python call"], rows)


def main():
    with scratch() as folder:
        building(folder)
        reading(folder)
        commands(folder, 3)
        commands(folder, 369)


if __name__ == "__main__":
    main()
