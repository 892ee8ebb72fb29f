import contextlib
import json
import random
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, HOSTILE, box, needs_data, textrbl, write_json

from textrbl_ds import Boxes, InputError, convert, read_boxes, write_boxes
from textrbl_ds.formats import read_labels

TILTED = [10, 14, 48, 10, 50, 26, 12, 30]
TRACKS = Boxes.from_records(
    [
        box(0, instance_id=1, quad=TILTED, text=HOSTILE[0]),
        box(0, (61, 5, 9, 9), instance_id=7, text="居酒屋, 5"),
        box(1, instance_id=1, quad=TILTED, text=HOSTILE[2], keyframe=False, confidence=0.75),
        box(3, (60, 5, 9, 9), instance_id=7, ignore=True, keyframe=False, confidence=0),
    ]
)
WRITERS = {
    "coco": ("out.json", "video_id frame bbox quad text ignore instance_id keyframe confidence"),
    "cvat": ("v.xml", "video_id frame bbox quad text ignore instance_id keyframe confidence"),
    "icdar-video": ("v.xml", "video_id frame bbox quad text ignore instance_id"),
    "mot": ("v.txt", "video_id frame bbox ignore instance_id"),
    "paddleocr": ("Label.txt", "video_id frame bbox quad text ignore"),
    "icdar-image": ("out.zip", "video_id frame bbox text ignore"),
}


def fields(boxes, names):
    return [
        {name: record.get(name) for name in names.split()} for record in boxes[~boxes.outside].sorted().to_records()
    ]


@pytest.mark.parametrize("name", WRITERS)
def test_each_writer_round_trips(name):
    path, kept = WRITERS[name]
    write_boxes(TRACKS, path, name)
    assert fields(read_boxes(path), kept) == fields(TRACKS, kept)


@pytest.mark.parametrize("name", WRITERS)
def test_names_stay_inside_the_output(name, tmp_path):
    write_boxes(Boxes.from_records([box(video_id="../x"), box(video_id="y")]), out := Path("deep/er/out"), name)
    assert all(path.is_relative_to(tmp_path / out) for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize("name", [*WRITERS, "records"])
def test_damaged_files_give_a_result_or_an_input_error(name):
    path, chance, refused = Path(WRITERS.get(name, ["a.csv"])[0]), random.Random(name), 0
    write_boxes(TRACKS, path, name)
    whole = path.read_bytes()
    for _ in range(300):
        start = chance.randrange(len(whole))
        junk = chance.choice(
            [b"", b"-", b"1e999", b"null", b"[]", b"{}", b'"', b"\xff", b"nan", b",", b"9" * 30, b"\n", b"<"]
        )
        path.write_bytes(whole[:start] + junk + whole[start + chance.choice([0, 1, 2, 5, 999]) :])
        try:
            assert np.isfinite((boxes := read_boxes(path)).bbox[~boxes.outside]).all()
        except InputError as error:
            refused += path.stem in str(error)
    assert refused > 20


def test_an_icdar_transcript_keeps_its_commas():
    Path("gt_a.txt").write_bytes(b"\xef\xbb\xbf0,0,9,0,9,5,0,5,100,000\r\n")
    assert fields(read_boxes("gt_a.txt"), "video_id bbox text") == [
        {"video_id": "a", "bbox": [0, 0, 9, 5], "text": "100,000"}
    ]
    Path("gt_a.txt").rename("a.txt")
    assert read_boxes("a.txt").text.tolist() == ["100,000"]


def test_a_correction_in_cvat_becomes_a_keyframe_and_the_rest_stays():
    write_boxes(TRACKS, "v.xml", "cvat")
    text = re.sub(r'<track id="(\d)"', r'<track id="4\1"', Path("v.xml").read_text())
    Path("v.xml").write_text(text.replace('xtl="60" ytl="5"', 'xtl="58" ytl="5"'))
    expected = fields(TRACKS, "frame instance_id bbox keyframe ignore")
    expected[3] |= {"bbox": [58, 5, 11, 9], "keyframe": True, "ignore": None}
    assert fields(read_boxes("v.xml"), "frame instance_id bbox keyframe ignore") == expected


def test_a_zip_from_a_mac_and_an_image_with_no_text():
    with zipfile.ZipFile("gt.zip", "w") as archive:
        archive.writestr("gt/gt_a.txt", '38, 43, 920, 215, "say \\"hi\\""')
        archive.writestr("gt/gt_b.txt", "")
        archive.writestr("__MACOSX/gt/._gt_a.txt", b"\x00\xff")
    labels = read_labels("gt.zip")
    assert (labels.boxes.text.tolist(), dict(labels.frames)) == (['say "hi"'], {"a": [0], "b": [0]})


def test_convert_command_and_its_refusals():
    write_json("in.json", [box()])
    assert json.loads(textrbl("convert", "in.json", "out.csv", "--json").stdout)["records"] == 1
    assert "Did you mean 'coco'" in textrbl("convert", "in.json", "out.json", "--format", "cocco", code=2).stderr
    with pytest.raises(InputError, match="this is the input"):
        convert("in.json", "in.json")


REAL = {
    "Video_20_5_1_GT.json": (
        820,
        {"video_id": "Video_20_5_1", "frame": 1, "instance_id": 2001, "bbox": [595, 211, 57, 59], "ignore": True},
    ),
    "coco_detection.json": (49, {"video_id": "demo", "frame": 0, "bbox": [1294, 1097, 76, 133]}),
    "cvat_images_rotated.xml": (24, {"frame": 0, "bbox": [2475.01, 2023.68, 780.63, 90.95]}),
    "cvat_video_mixed.xml": (4, {"frame": 10, "bbox": [3, 4, 7, 1]}),
    "cvat_video_polylines.xml": (150, {"frame": 0, "bbox": [1378.77, 610.16, 173.94, 873.79]}),
    "icdar2013_gt_img_1.txt": (9, {"bbox": [38, 43, 882, 172], "text": "Tiredness"}),
    "icdar2015_gt_img_1.txt": (7, {"bbox": [377, 117, 88, 13], "text": "Genaxis Theatre"}),
    "label_studio_video.json": (10, {"video_id": "test_video", "frame": 0, "bbox": [100, 150, 50, 120]}),
    "labelme_rectangles.json": (2, {"video_id": "2011_000003", "bbox": [191, 107.369, 122, 222]}),
    "ppocrlabel_Label.txt": (55, {"video_id": "demo_ocr", "bbox": [1, 0, 345, 17]}),
    "xanylabeling_text.json": (1, {"bbox": [57, 20, 172, 15], "text": "だいビようボ。未来は元気だよ"}),
}


@needs_data
@pytest.mark.parametrize("name", REAL)
def test_real_files_read_the_same_with_a_bom_crlf_and_blank_lines(name):
    (count, first), boxes = REAL[name], read_boxes(DATA / "formats" / name)
    assert len(boxes) == count
    assert {key: boxes.to_records()[0][key] for key in first} == first | {
        "bbox": pytest.approx(first["bbox"], abs=1e-3)
    }
    text = (DATA / "formats" / name).read_text("utf-8-sig")
    Path(name).write_bytes(("\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n").encode())
    assert read_boxes(name).to_records() == boxes.to_records()


@needs_data
@pytest.mark.parametrize("name", REAL)
def test_fuzzed_real_files_raise_only_input_errors(name):
    whole, chance, read = (DATA / "formats" / name).read_bytes(), random.Random(name), 0
    tokens = [match.span() for match in re.finditer(rb'"[^"]*"|[\d.]+', whole)]
    for _ in range(60):
        start, stop = chance.choice(tokens)
        Path(name).write_bytes(
            whole[:start] + chance.choice([b'""', b"null", b"[]", b"{}", b"-1", b"0", b'"x"', b"1e99"]) + whole[stop:]
        )
        with contextlib.suppress(InputError):
            read += len(read_labels(name).boxes) >= 0
    assert read


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ('0,0,9,5," ""Tired"""', "Tired"),
        ('"0";"0";"9";"5";" ""Tired""";', "Tired"),
        ('"0","0","9","0","9","5","0","5","100,000"', "100,000"),
        ('0,0,9,0,9,5,0,5,"a ""b"""', 'a "b"'),
        ('0,0,9,0,9,5,0,5,"Tired"', "Tired"),
    ],
)
def test_an_icdar_file_that_a_spreadsheet_saved(line, text):
    Path("gt_a.txt").write_text(line)
    boxes = read_boxes("gt_a.txt")
    assert (boxes.bbox.tolist(), boxes.text.tolist()) == ([[0, 0, 9, 5]], [text])


def test_bovtext():
    points = [10, 20, 90, 20, 90, 50, 10, 50]
    frames = {
        "1": [{"points": points, "ID": "7", "transcription": "出口"}],
        "2": [],
        "3": [{"points": points, "ID": "7", "transcription": "###"}],
    }
    assert read_boxes(write_json("Cls1_Video_2.json", frames)).to_records() == [
        box(0, (10, 20, 80, 30), "Cls1_Video_2", instance_id=7, text="出口"),
        box(2, (10, 20, 80, 30), "Cls1_Video_2", instance_id=7, ignore=True),
    ]


def test_labelme():
    shapes = [
        {"label": "EXIT", "points": [[90, 50], [10, 20]], "shape_type": "rectangle"},
        {"label": "text", "description": "OPEN", "points": [[1, 2], [4, 1], [5, 3], [2, 4]], "shape_type": "polygon"},
        {"label": "nail", "points": [[5, 5]], "shape_type": "point"},
    ]
    assert read_boxes(write_json("a.json", {"shapes": shapes, "imagePath": "..\\images\\door.jpg"})).to_records() == [
        box(0, (10, 20, 80, 30), "door", text="EXIT"),
        box(0, (1, 1, 4, 3), "door", quad=[1, 2, 4, 1, 5, 3, 2, 4], text="OPEN"),
    ]


@pytest.mark.parametrize("cell", [r"\g<0>", r'"\g<0>"'])
def test_td500(cell):
    Path("IMG_1.gt").write_text(re.sub(r"\S+", cell, "0 0 100 60 80 20 1.5707963\r\n1 1 10 10 40 20 0.000000\r\n"))
    boxes = read_boxes("IMG_1.gt")
    assert boxes.bbox.round(2).tolist() == [[130, 30, 20, 80], [10, 10, 40, 20]] and boxes.ignore.tolist() == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("format", "name"), [("records", "a.csv"), ("records", "a.parquet"), ("coco", "a.json"), ("cvat", "v.xml")]
)
def test_origin_survives(format, name):
    write_boxes(Boxes.from_records([box(instance_id=1, origin="model"), box(instance_id=2)]), name, format)
    assert read_boxes(name).model_made.tolist() == [True, False]
