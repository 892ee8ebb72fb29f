"""What other tools demand of the files that we write."""

import json
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from helpers import box, clip, textrbl, write_json

from textrbl_ds import Boxes, read_boxes, write_boxes
from textrbl_ds.builder import build, export
from textrbl_ds.eval import evaluate

ANTICLOCKWISE = [10.4, 30.6, 50.2, 28.5, 48, 9.7, 9, 12]


def is_clockwise(points):
    """By the Robust Reading scripts' rule: the sum over the sides of (x2 - x1)(y2 + y1) is not positive."""
    return sum((x2 - x1) * (y2 + y1) for (x1, y1), (x2, y2) in zip(points, [*points[1:], points[0]])) <= 0


@pytest.mark.parametrize(
    ("fields", "name", "ending"),
    [
        ({}, "gt_v.txt", ","),
        ({"text": "A, B"}, "gt_v.txt", ",A, B"),
        ({"score": 0.5}, "res_v.txt", ",0.500000"),
        ({"score": 0.5, "text": "A"}, "res_v.txt", ",A"),
        ({"score": -3.0}, "res_v.txt", ""),
    ],
)
def test_icdar_images(fields, name, ending, caplog):
    write_boxes(
        Boxes.from_records([{"video_id": "v", "frame": 0, "quad": ANTICLOCKWISE, **fields}]), "out", "icdar-image"
    )
    assert Path("out", name).read_text() == f"10,31,9,12,48,10,50,28{ending}\n"
    assert is_clockwise([(10, 31), (9, 12), (48, 10), (50, 28)])
    assert ("scores are left out" in caplog.text) == ("score" in fields and "0.5" not in ending)


@pytest.mark.parametrize(("fields", "name"), [({}, "Video_1_GT.xml"), ({"score": 0.5}, "res_Video_1.xml")])
def test_icdar_video(fields, name):
    ids = [{"instance_id": 7}, {"instance_id": "door"}, {}, {}, {"instance_id": -5}]
    records = [box(frame, video_id="Video_1", quad=ANTICLOCKWISE, **key, **fields) for frame in (0, 1) for key in ids]
    write_boxes(Boxes.from_records(records), "out.zip", "icdar-video")
    first, second = ElementTree.fromstring(zipfile.ZipFile("out.zip").read(name))
    for item in (*first, *second):
        assert re.fullmatch("[0-9]+", item.get("ID"))
        assert is_clockwise([(int(point.get("x")), int(point.get("y"))) for point in item])
    before, after = ({item.get("ID") for item in frame} for frame in (first, second))
    assert (len(before), len(after), len(before & after)) == (5, 5, 3) and "7" in before


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    for seed, name in enumerate(("my clip", "a:b?")):
        clip(name, frames=3, seed=seed, folder=folder / "clips")
    build(folder / "clips", folder / "textrbl", split="test", configs="raw")
    return folder / "textrbl"


@pytest.mark.parametrize(
    "format", ["mot", "icdar-image", "icdar-video", "paddleocr", "cvat", "coco", "mmocr", "yolo-obb"]
)
def test_an_export_scores_100_under_the_videos_own_names(named, format):
    made = export(format, "out", named)
    assert set(read_boxes(made.labels).videos) == {"my clip", "a:b?"}
    assert evaluate(made.labels, named).configs["raw"].all.f == 1
    assert any(path.name.startswith("my clip") for path in Path("out/images").iterdir())


def test_yolo_and_mmocr_exports_name_images_that_are_there(named):
    export("yolo-obb", "yolo", named)
    data = yaml.safe_load(Path("yolo/data.yaml").read_text())
    images = [Path("yolo", line) for line in Path("yolo", data["test"]).read_text().splitlines()]
    assert len(images) == 6 and data["names"] == {0: "text"} and not Path("yolo", data["train"]).read_text()
    for image in images:
        kind, *corners = Path("yolo/labels", f"{image.stem}.txt").read_text().split()
        assert image.is_file() and kind == "0" and len(corners) == 8 and all(0 <= float(at) <= 1 for at in corners)
    assert len(read_boxes("yolo")) == 6
    whole = json.loads(export("mmocr", "mmocr", named).labels.read_text())
    assert whole["metainfo"]["task_name"] == "textspotting"
    assert all(Path("mmocr", image["img_path"]).is_file() and image["width"] == 320 for image in whole["data_list"])
    assert whole["data_list"][0]["instances"][0]["bbox"] == [40, 60, 120, 84]


def test_converting_to_yolo_needs_a_size_and_says_what_it_leaves_out():
    command = (
        "convert",
        write_json("a.json", [box(bbox=(10, 10, 100, 20)), box(ignore=True)]),
        "out",
        "--format",
        "yolo-obb",
    )
    assert "--size WxH" in textrbl(*command, code=2).stderr
    assert "1 ignored boxes are left out" in textrbl(*command, "--size", "100x50").stderr
    assert Path("out/v.txt").read_text() == "0 0.1 0.2 1 0.2 1 0.6 0.1 0.6\n"
