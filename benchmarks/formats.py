"""How long each reader takes beside the plain library call that only parses its files.

    python benchmarks/formats.py [WORD ...] [--full]

The same random labels are written in every format: 100,000 boxes on 20,000 frames of 80 videos, or for formats of one
file an image, 5,000 images. Times are CPU seconds in this process, the least of runs that take turns.
Without words or `--full`, only the most used formats are timed.
"""

import ast
import csv
import json
import re
import sys
import time
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet as pq
from common import scratch, show
from PIL import Image

from textrbl_ds import Boxes, geometry, read_boxes, write_boxes

SIZE, FRAMES, BOXES = (1280, 720), 250, 5  # a frame's size, a video's frames and a frame's boxes
VIDEOS, IMAGE_VIDEOS = 80, 20
MOST_USED = ("records", "coco", "icdar-image", "icdar-video", "mot", "cvat", "paddleocr")
WORDS = np.array(["EXIT", "Genaxis Theatre", "62-03", "Carpark", "SALE", "2015", "the", "出口"], dtype=object)


def random_labels(videos):
    random, count = np.random.default_rng(20), videos * FRAMES * BOXES
    upright = np.hstack([random.uniform(20, 600, (count, 2)), random.uniform((40, 14), (300, 60), (count, 2))])
    quad = (geometry.quads_of(upright) + random.uniform(-3, 3, (count, 8))).round()
    row, ignore = np.arange(count), random.random(count) < 0.2
    return Boxes.of(
        [f"video_{number}" for number in range(videos)],
        row // BOXES % FRAMES,
        video=row // (BOXES * FRAMES),
        bbox=geometry.bounds(quad),
        quad=quad,
        instance_id=row % BOXES + 1,
        text=np.where(ignore, None, random.choice(WORDS, count)),
        ignore=ignore,
        keyframe=row // BOXES % FRAMES == 0,
    )


class Word:
    """One box, spelled as the formats need it."""

    def __init__(self, record):
        self.key, self.text, self.ignore = record["instance_id"], record.get("text", "###"), "ignore" in record
        self.quad = list(map(int, record["quad"]))
        self.points = list(zip(self.quad[::2], self.quad[1::2]))
        self.x, self.y, self.width, self.height = map(int, record["bbox"])
        self.corners = [self.x, self.y, self.x + self.width, self.y + self.height]
        self.shares = [value / SIZE[at % 2] for at, value in enumerate(record["bbox"])]

    @property
    def arch(self):
        """14 points, as CTW1500 has."""
        top = [(self.x + self.width * n // 6, self.y + (n - 3) ** 2 * self.height // 18) for n in range(7)]
        return top + [(x, y + self.height // 2) for x, y in reversed(top)]


def images_of(boxes):
    words = list(map(Word, boxes.to_records()))
    return {f"img_{at // BOXES}": words[at : at + BOXES] for at in range(0, len(words), BOXES)}


def joined(*values, by=","):
    return by.join(map(str, values))


def lines(line):
    return lambda _, words: "".join(f"{line(word)}\n" for word in words)


def total_text(word):
    xs, ys = (joined(*axis, by=" ") for axis in zip(*word.arch))
    return f"x: [[{xs}]], y: [[{ys}]], ornt: [u'c'], transcriptions: [u{word.text!r}]"


def ctw1500(word):
    return joined(*word.corners, *(value for x, y in word.arch for value in (x - word.x, y - word.y)))


def yolo(word):
    x, y, width, height = word.shares
    return f"0 {x + width / 2:.6f} {y + height / 2:.6f} {width:.6f} {height:.6f}"


def voc(name, words):
    item = (
        "<object><name>text</name><pose>Unspecified</pose><truncated>0</truncated><difficult>{}</difficult>"
        "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
    )
    size = "<size><width>{}</width><height>{}</height><depth>3</depth></size>".format(*SIZE)
    objects = "".join(item.format(int(word.ignore), *word.corners) for word in words)
    return f"<annotation><filename>{name}.jpg</filename>{size}{objects}</annotation>"


def labelme(name, words):
    common = {"group_id": None, "shape_type": "polygon", "flags": {}}
    drawn = [{"label": word.text, "points": np.array(word.points, float).tolist(), **common} for word in words]
    return json.dumps({"shapes": drawn, "imagePath": f"{name}.jpg", "imageWidth": 1280, "imageHeight": 720}, indent=2)


def paddle_3(name, words):
    points = [word.points for word in words]
    found = {"dt_polys": points, "rec_polys": points, "rec_boxes": [word.corners for word in words]}
    read = {"rec_texts": [word.text for word in words], "rec_scores": [0.9876543283462524] * len(words)}
    return json.dumps({"input_path": f"{name}.jpg", "page_index": None, **found, **read}, indent=4)


def doctr(_, words):
    def line(word):
        x, y, width, height = word.shares
        place = {"geometry": [[x, y], [x + width, y + height]], "objectness_score": 0.7123456789}
        turn = {"crop_orientation": {"value": 0, "confidence": None}}
        return {**place, "words": [{"value": word.text, "confidence": 0.98765432, **place, **turn}]}

    blocks = [{"lines": list(map(line, words)), "artefacts": []}]
    return json.dumps({"pages": [{"page_idx": 0, "dimensions": SIZE[::-1], "blocks": blocks}]})


def scalabel_labels(words):
    def label(word):
        box = dict(zip(("x1", "y1", "x2", "y2"), (value + 0.123456 for value in word.corners)))
        category = "Illegible" if word.ignore else "English_Legible"
        return {"id": word.key, "category": category, "attributes": {}, "manualShape": True, "box2d": box}

    return list(map(label, words))


def scalabel(images):
    return [
        {"name": f"{name}.jpg", "videoName": str(at // FRAMES), "index": at % FRAMES, "labels": scalabel_labels(words)}
        for at, (name, words) in enumerate(images.items())
    ]


def roadtext(images):
    videos = {}
    for frame in scalabel(images):
        videos.setdefault(frame["videoName"], {})[frame["index"] + 1] = {"labels": frame["labels"]}
    return videos


def label_studio(images):
    def results(word):
        place = dict(zip(("x", "y", "width", "height"), (100 * share for share in word.shares)), rotation=0)
        common = {"id": f"r{word.key}", "to_name": "image", "original_width": 1280, "original_height": 720}
        yield {**common, "from_name": "bbox", "type": "rectangle", "value": place}
        yield {**common, "from_name": "transcription", "type": "textarea", "value": {**place, "text": [word.text]}}

    return [
        {"id": at, "data": {"ocr": f"/data/upload/1/0a1b2c3d-{name}.jpg"}}
        | {"annotations": [{"result": [result for word in words for result in results(word)]}]}
        for at, (name, words) in enumerate(images.items())
    ]


def icdar_2003(images):
    item = '<taggedRectangle x="{0.x}" y="{0.y}" width="{0.width}" height="{0.height}" offset="0.0" rotation="0.0">'
    image = '<image><imageName>{}.jpg</imageName><resolution x="1280" y="720"/><taggedRectangles>{}'
    parts = (
        image.format(name, "".join(f"{item.format(word)}<tag>{word.text}</tag></taggedRectangle>" for word in words))
        for name, words in images.items()
    )
    return f"<tagset>{''.join(f'{part}</taggedRectangles></image>' for part in parts)}</tagset>"


def bovtext(images):
    return {
        at: [{"points": word.quad, "ID": str(word.key), "transcription": word.text} for word in words]
        for at, words in enumerate(images.values(), 1)
    }


def files(path):
    return sorted(path.glob("[!.]*")) if path.is_dir() else [path]


def csv_rows(path):
    for file in files(path):
        with file.open(newline="", encoding="utf-8") as text:
            list(csv.reader(text))


def zipped_rows(path):
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            list(csv.reader(archive.read(name).decode().splitlines()))


def with_images(path):
    for file in files(path):
        np.loadtxt(file)
        with Image.open(path.with_name("images") / f"{file.stem}.jpg") as image:
            assert image.size


def each(parse):
    return lambda path: [parse(file) and None for file in files(path)]


FLOORS = {
    "json.loads": each(lambda file: json.loads(file.read_bytes())),
    "json.loads a line": each(lambda f: [json.loads(row.split(b"\t")[-1]) for row in f.read_bytes().splitlines()]),
    "literal_eval": each(lambda file: list(map(ast.literal_eval, file.read_text().splitlines()))),
    "ElementTree": each(ElementTree.parse),
    "loadtxt": each(lambda file: np.loadtxt(file, delimiter=None if file.suffix == ".gt" else ",").size),
    "loadtxt, Image.open": with_images,
    "re.findall, int": each(lambda file: list(map(int, re.findall(rb"\d+", file.read_bytes())))),
    "csv.reader": csv_rows,
    "zipfile, csv.reader": zipped_rows,
    "read_table": lambda path: pq.read_table(path, use_threads=False),
}
# What textrbl writes: the format, the file or folder, and the floor.
WRITTEN = {
    "records, JSON": ("records", "a.json", "json.loads"),
    "records, CSV": ("records", "a.csv", "csv.reader"),
    "records, Parquet": ("records", "a.parquet", "read_table"),
    "coco": ("coco", "a.json", "json.loads"),
    "mmocr": ("mmocr", "a.json", "json.loads"),
    "paddleocr": ("paddleocr", "Label.txt", "json.loads a line"),
    "mot": ("mot", "labels", "loadtxt"),
    "icdar-video": ("icdar-video", "labels", "ElementTree"),
    "cvat": ("cvat", "labels", "ElementTree"),
    "icdar-image, folder": ("icdar-image", "labels", "csv.reader"),
    "icdar-image, zip": ("icdar-image", "a.zip", "zipfile, csv.reader"),
}
# One file for all images: its content, its name, and the floor.
WHOLE = {
    "scalabel": (lambda images: json.dumps(scalabel(images)), "a.json", "json.loads"),
    "roadtext": (lambda images: json.dumps(roadtext(images)), "a.json", "json.loads"),
    "bovtext": (lambda images: json.dumps(bovtext(images)), "a.json", "json.loads"),
    "label-studio": (lambda images: json.dumps(label_studio(images)), "a.json", "json.loads"),
    "icdar-2003": (icdar_2003, "words.xml", "ElementTree"),
}
# One file an image: its content, its ending, and the floor.
BY_IMAGE = {
    "mlt": (lines(lambda word: joined(*word.quad, "Latin", word.text)), ".txt", "csv.reader"),
    "polygons": (lines(lambda word: joined(*np.ravel(word.arch), word.text)), ".txt", "csv.reader"),
    "ctw1500": (lines(ctw1500), ".txt", "loadtxt"),
    "total-text": (lines(total_text), ".txt", "re.findall, int"),
    "td500": (lines(lambda w: joined(w.key, 0, w.x, w.y, w.width, w.height, 0.123456, by=" ")), ".gt", "loadtxt"),
    "yolo": (lines(yolo), ".txt", "loadtxt, Image.open"),
    "yolo-obb": (
        lines(lambda w: joined(0, *(np.array(w.quad) / 1280).round(6), by=" ")),
        ".txt",
        "loadtxt, Image.open",
    ),
    "voc": (voc, ".xml", "ElementTree"),
    "labelme": (labelme, ".json", "json.loads"),
    "paddleocr 3": (paddle_3, ".json", "json.loads"),
    "easyocr, JSON": (lambda _, words: json.dumps([(w.points, w.text, 0.98765) for w in words]), ".json", "json.loads"),
    "easyocr, printed": (lines(lambda word: (word.points, word.text, 0.98765)), ".txt", "literal_eval"),
    "doctr": (doctr, ".json", "json.loads"),
}


def prepare(name, folder):
    """Writes one format's files. Returns their path, their floor and the boxes in them."""
    if name in WRITTEN:
        format, file, floor = WRITTEN[name]
        boxes = random_labels(IMAGE_VIDEOS if format == "icdar-image" else VIDEOS)
        write_boxes(boxes, folder / file, format, SIZE)
        return folder / file, floor, len(boxes)
    images = images_of(random_labels(VIDEOS if name in WHOLE else IMAGE_VIDEOS))
    if name in WHOLE:
        content, file, floor = WHOLE[name]
        (folder / file).write_text(content(images), encoding="utf-8")
        return folder / file, floor, BOXES * len(images)
    content, ending, floor = BY_IMAGE[name]
    for inner in ("labels", "images"):
        (folder / inner).mkdir()
    Image.new("RGB", SIZE).save(folder / "blank.jpg")
    for stem, words in images.items():
        (folder / "labels" / f"{stem}{ending}").write_text(content(stem, words), encoding="utf-8")
        if "Image" in floor:
            (folder / "images" / f"{stem}.jpg").hardlink_to(folder / "blank.jpg")
    return folder / "labels", floor, BOXES * len(images)


def cpu_seconds(function, path: Path):
    start = time.process_time()
    function(path)
    return time.process_time() - start


def main(words=()):
    rows, words = [], words or (() if "--full" in sys.argv else MOST_USED)
    for name in (*WRITTEN, *WHOLE, *BY_IMAGE):
        if not words or any(word in name for word in words):
            with scratch() as folder:
                path, floor, count = prepare(name, folder)
                assert len(read_boxes(path)) == count
                runs = [(cpu_seconds(read_boxes, path), cpu_seconds(FLOORS[floor], path)) for _ in range(3)]
            ours, plain = np.min(runs, axis=0)
            rows.append([name, floor, f"{count:,}", f"{ours:.3f} s", f"{plain:.3f} s", f"{ours / plain:.1f}"])
    show("Reading label files", ["Format", "Plain call", "Boxes", "read_boxes", "Plain", "Ratio"], rows)


if __name__ == "__main__":
    main([word for word in sys.argv[1:] if word != "--full"])
