"""Every command and its Python call, on a small and a large input, beside a floor: the least that the job must do.

python benchmarks/commands.py [--full] [WORD ...]

The large input needs --full. With words, only the jobs whose names hold one of them are run.
"""

import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace

import numpy as np
from common import FULL, MODELS, TEXTRBL, once, race, scratch, show

from textrbl_ds import write_boxes
from textrbl_ds.builder import render_sample
from textrbl_ds.dataset import Dataset
from textrbl_ds.formats import records

# Clips, their frames and their size. The large footage is the paper's average clip, and the large dataset its count.
SIZES = {
    "small": {"clips": (1, 60, (960, 540)), "sources": (3, 60, (960, 540))},
    "large": {"clips": (4, 265, (1920, 1080)), "sources": (369, 277, (192, 108))},
}
FORMATS = {
    "records": "labels.json",
    "coco": "coco.json",
    "mot": "mot",
    "icdar-video": "icdar",
    "icdar-image": "icdar.zip",
    "cvat": "cvat",
    "paddleocr": "Label.txt",
}

# A Python call is timed the second time that it is made, when its modules are loaded.
_CALL = """
import os, shutil, time, textrbl_ds
from textrbl_ds import baselines, builder, eval, leaderboard
for _ in range(2):
    shutil.rmtree("out", ignore_errors=True)
    shutil.rmtree("bare", ignore_errors=True)
    if os.path.isdir("clips"):
        shutil.copytree("clips", "bare", ignore=shutil.ignore_patterns("*.json"))
    start = time.perf_counter()
    {}
print("\\nseconds:", time.perf_counter() - start)
"""
# A floor is a process of its own, on the same libraries and on every core where they allow it.
_FLOOR = """
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import os, numpy
def each(function, pattern):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(function, Path().glob(pattern)))
def frames(path):
    import av
    container = av.open(path)
    container.streams.video[0].thread_type = "AUTO"
    return container.decode(video=0)
"""
FLOORS = {
    "import NumPy": "",
    "decoding": "each(lambda path: sum(1 for _ in frames(path)), 'clips/*.mp4')",
    "transcoding": """
from textrbl_ds.video.writing import write_video
each(lambda path: write_video('out' / path, (f.to_ndarray(format='rgb24') for f in frames(path))), 'clips/*.mp4')""",
    "hashing": "import hashlib; each(lambda p: hashlib.file_digest(p.open('rb'), 'sha256'), 'textrbl/**/*.parquet')",
    "writing its frames": """
import pyarrow.parquet as pq
def write(path):
    ('out' / path).mkdir(parents=True)
    for number, image in enumerate(pq.ParquetFile(path).read(['image'])['image'].to_pylist()):
        ('out' / path / str(number)).write_bytes(image['bytes'])
each(write, 'textrbl/raw/test/*')""",
    "json.load": "import json; each(lambda path: json.loads(path.read_bytes()), '{}')",
    "ElementTree": "from xml.etree.ElementTree import parse; each(lambda path: parse(path) and 0, '{}/*')",
    "loadtxt": "each(lambda path: numpy.loadtxt(path, delimiter=','), '{}/*')",
    "unzipping": "import zipfile; archive = zipfile.ZipFile('{}'); [*map(archive.read, archive.namelist())]",
    "json.loads": "import json; [json.loads(line.partition('\\t')[2]) for line in open('{}', encoding='utf-8')]",
    "import torch": "import torch",
}
PARSERS = dict(zip(FORMATS, "json.load json.load loadtxt ElementTree unzipping ElementTree json.loads".split()))  # noqa: SIM905


@dataclass(frozen=True)
class Job:
    command: str
    call: str
    floor: str
    file: str = ""  # that the floor reads
    repeats: int = 2 if FULL else 1


def jobs(size):
    videos, frames, (width, height) = SIZES[size]["clips"]
    steps, demo = {"small": (5, 2), "large": (50, 30)}[size]
    listed = {
        "sample": Job(
            f"sample out --videos {videos} --frames {frames} --size {width}x{height} --seed 203",
            f"builder.render_sample('out', {videos}, 203, frames={frames}, size=({width}, {height}))",
            "transcoding",
            repeats=1,
        ),
        "demo": Job(f"demo --videos {demo}", f"baselines.demo('out', {demo})", "import NumPy", repeats=1),
        "track": Job("track clips --out out/t.json", "builder.track('clips', 'out/t.json')", "decoding"),
        "build": Job("build clips --out out", "builder.build('clips', 'out')", "decoding", repeats=1),
        "build, unchanged": Job("build sources", "builder.build('sources')", "import NumPy"),
        "verify": Job("verify", "builder.verify()", "hashing"),
        "stats": Job("stats", "builder.stats()", "import NumPy"),
        "show": Job("show --out out/a.png", "builder.show('out/a.png')", "import NumPy"),
        "export": Job(
            "export --format coco --split test --out out",
            "builder.export('coco', 'out', split='test')",
            "writing its frames",
        ),
        "export crops": Job(
            "export --format crops --split test --out out",
            "builder.export('crops', 'out', split='test')",
            "writing its frames",
        ),
        "eval cleval": Job(
            "eval a.json --protocol cleval", "eval.evaluate('a.json', protocol='cleval')", "json.load", "a.json"
        ),
        "eval --plot": Job(
            "eval a.json b.json --plot out/a.png",
            "eval.plot(eval.evaluate_methods(['a.json', 'b.json']), 'out/a.png')",
            "json.load",
            "[ab].json",
        ),
        "publish --dry-run": Job(
            "publish me/x --dry-run --hide-test-labels",
            "builder.publish('me/x', dry_run=True, hide_test_labels=True)",
            "hashing",
        ),
        "eval": Job("eval a.json", "eval.evaluate('a.json')", "json.load", "a.json"),
        "eval --report": Job(
            "eval a.json --report out/a.html", "eval.evaluate('a.json', report='out/a.html')", "json.load", "a.json"
        ),
        "miou": Job("miou sources/reference", "eval.miou('sources/reference')", "json.load", "sources/reference/*"),
        "compare": Job("compare a.json b.json", "eval.compare('a.json', 'b.json')", "json.load", "[ab].json"),
        "space": Job(
            "space out --labels me/a --entries me/b", "leaderboard.write_space('out', 'me/a', 'me/b')", "import NumPy"
        ),
    }
    for detector in ("stroke", "dbnet"):
        listed[f"predict {detector} + planar"] = Job(
            f"predict --detector {detector} --tracker planar --input clips --out out/p.json",
            f"baselines.predict('{detector}', 'planar', input='clips', out='out/p.json')",
            "decoding",
        )
    listed["predict dbnet, words"] = Job(
        "predict --detector dbnet --level word --tracker planar --input clips --out out/p.json",
        "baselines.predict('dbnet', 'planar', level='word', input='clips', out='out/p.json')",
        "decoding",
    )
    if MODELS:
        listed["spot"] = Job("spot clips --out out/p.json", "baselines.spot('clips', 'out/p.json')", "decoding")
        listed["autolabel"] = Job("autolabel bare", "builder.autolabel('bare')", "decoding")
    listed[f"train, {steps} steps"] = Job(
        f"train --detector dbnet --start shipped --steps {steps} --out out/w.safetensors",
        f"baselines.train('dbnet', out='out/w.safetensors', start='shipped', steps={steps})",
        "import torch",
        repeats=1,
    )
    listed["reproduce --tables 7"] = Job(
        "reproduce --tables 7 --steps 2 --out out",
        "baselines.reproduce(out='out', tables=[7], steps=2)",
        "import torch",
        repeats=1,
    )
    for name, file in FORMATS.items():
        for title, source, out, format in (
            ("to", "labels.parquet", file, name),
            ("from", file, "a.parquet", "records"),
        ):
            listed[f"convert {title} {name}"] = Job(
                f"convert {source} out/{out} --format {format}",
                f"textrbl_ds.convert('{source}', 'out/{out}', '{format}')",
                PARSERS[name],
                file,
            )
    return listed


def prepare(folder, size):
    for seed, (name, (videos, frames, view)) in enumerate(SIZES[size].items(), 201):
        render_sample(folder / name, videos, seed, frames=frames, size=view, easy=True)
    print(f"\nThe first build of the {size} dataset: {once(*TEXTRBL, 'build', 'sources', cwd=folder)}")
    dataset, random = Dataset(folder / "textrbl"), np.random.default_rng(204)
    labels = dataset.labels("test")
    labels = labels[~labels.outside]
    write_boxes(labels, folder / "labels.parquet")
    for name, file in FORMATS.items():
        write_boxes(labels, folder / file, name)
    for name in "ab":
        bbox = labels.bbox * random.normal(1, 0.01, labels.bbox.shape)
        guess = replace(labels, bbox=bbox.round(2), quad=labels.quad * np.nan, score=random.random(len(bbox)).round(4))
        configs = {config: dataset.in_config(guess, config) for config in dataset.configs}
        records.write_configs(configs, folder / f"{name}.json")


def reset(folder):
    """No result of an earlier run, and the clips without their labels in `bare`."""
    for name in ("out", "bare"):
        shutil.rmtree(folder / name, ignore_errors=True)
    shutil.copytree(folder / "clips", folder / "bare", ignore=shutil.ignore_patterns("*.json"))


def measure(folder, size, words=()):
    rows = []
    for name, job in jobs(size).items():
        if not words or any(word in name for word in words):
            command, call, floor = race(
                [*TEXTRBL, *shlex.split(job.command)],
                [sys.executable, "-c", _CALL.format(job.call)],
                [sys.executable, "-c", _FLOOR + FLOORS[job.floor].format(job.file)],
                before=lambda: reset(folder),
                repeats=job.repeats,
                cwd=tempfile.mkdtemp(dir=folder) if name == "demo" else folder,
            )
            rows.append([name, job.floor, command, call, floor, f"{command.seconds / floor.seconds:.1f}"])
    header = ["Job", "Floor", "Command", "Python call", "The floor's cost", "Command / floor"]
    show(f"The {size} input: {len(Dataset(folder / 'textrbl').labels('test')):,} test boxes", header, rows)


def main():
    for size in SIZES if FULL else ["small"]:
        with scratch() as folder:
            prepare(folder, size)
            measure(folder, size, [word for word in sys.argv[1:] if word != "--full"])


if __name__ == "__main__":
    main()
