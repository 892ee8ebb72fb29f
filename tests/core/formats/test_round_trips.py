"""Random labels, written in every format that can be, come back by detection alone under the same names."""

import tempfile
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pytest
from helpers import HOSTILE
from hypothesis import given, settings
from hypothesis import strategies as st

from textrbl_ds import Boxes, geometry, read_boxes, write_boxes
from textrbl_ds.formats.detection import having

SIZE = (2000, 1000)
# Each format's outputs, and the fields that it holds besides the place and the box.
FORMATS = {
    "records": ("a.json a.jsonl a.csv a.parquet", "quad text ignore instance_id score"),
    "coco": ("a.json", "quad text ignore instance_id score"),
    "mmocr": ("a.json", "quad text ignore score"),
    "paddleocr": ("Label.txt", "quad text ignore score"),
    "cvat": ("out a.zip", "quad text ignore instance_id"),
    "icdar-video": ("out a.zip", "quad text ignore instance_id"),
    "icdar-image": ("out a.zip", "quad text ignore score"),
    "mot": ("out a.zip", "ignore instance_id score"),
    "yolo-obb": ("out a.zip", "quad score"),
}
ODD_NAMES = [
    *(
        "my clip",
        "café 2",
        "居酒屋",
        "a.b",
        "1",
        "007",
        "a%20b",
        "a~x41",
        "a:b*?",
        "a\\b",
        ".hidden",
        "..",
        "x.",
        "[a]",
    ),
    *("gt", "det", "gt_x", "res_x", "x_GT", "annotations", "labels", "test", "x.jpg", "x.mp4", "x.zip", "Total", "raw"),
    *("a.frame000012", "frame_000001", "__MACOSX", "rec_gt", "a\tb", *HOSTILE),
]
ODD_TEXTS = [
    *("100,000", "12,50", "1,2,3,4,5,6", "2015", "0.5", "1", "1e-05", "-1", "nan", "frame", "Latin,x", "Hello,", ","),
    *('"', '"a"', 'a "b"', '0,"a"', "a\\", "####x", "#", "a;b", "a\tb", " a ", "x: [", "[1]", *HOSTILE),
]
printable = st.text(st.characters(exclude_categories=("C", "Z")), min_size=1, max_size=6).map(
    lambda t: normalize("NFC", t)
)
names = st.sampled_from(ODD_NAMES) | printable
texts = st.sampled_from(ODD_TEXTS) | printable.filter(lambda text: text not in ("*", "###"))


@st.composite
def shapes(draw):
    """Whole numbers and clockwise, as every format can hold them. Many are at the frame's edge."""
    x, y = (draw(st.sampled_from([0, 1]) | st.integers(0, side // 2)) for side in SIZE)
    width, height = draw(st.integers(8, 400)), draw(st.integers(8, 100))
    lean = draw(st.integers(1, min(width, height) // 3)) * draw(st.booleans())
    return [x + lean, y, x + width, y + lean, x + width - lean, y + height, x, y + height - lean]


@st.composite
def labels(draw):
    kind, records = draw(st.sampled_from(["truth", "bare", "results"])), []
    for video in draw(st.lists(names, min_size=1, max_size=3, unique=True)):
        for frame in draw(st.sets(st.sampled_from([0, 0, 1, 2, 1200]), min_size=1)):
            for key in draw(st.sets(st.integers(0, 9), min_size=1, max_size=3)):
                record = {"video_id": video, "frame": frame, "instance_id": key, "quad": draw(shapes())}
                if kind == "results":
                    record["score"] = draw(st.integers(1, 100)) / 100
                elif kind == "truth":
                    record |= {"text": draw(texts)} if draw(st.integers(0, 3)) else {"ignore": True}
                records.append(record)
    return Boxes.from_records(records)


def described(boxes, fields):
    boxes = boxes[~boxes.outside]
    quads = boxes.outlines if "quad" in fields else geometry.quads_of(boxes.bbox)
    others = [name for name in fields if name != "quad"]
    return sorted(
        repr([record["video_id"], record["frame"], quad, *map(record.get, others)])
        for record, quad in zip(boxes.to_records(), (np.round(quads, 3) + 0.0).tolist())
    )


def test_every_writer_is_tried():
    assert FORMATS.keys() == having("write").keys()


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=50)
@given(boxes=labels(), data=st.data())
def test_random_labels_come_back_the_same(format, boxes, data):
    outputs, fields = map(str.split, FORMATS[format])
    with tempfile.TemporaryDirectory() as folder:
        write_boxes(boxes, path := Path(folder, data.draw(st.sampled_from(outputs))), format, SIZE)
        kept = boxes[~boxes.ignore] if format == "yolo-obb" else boxes
        assert described(read_boxes(path), fields) == described(kept, fields)
