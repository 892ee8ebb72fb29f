"""The files of the field's datasets and labelling tools, each laid out as its source lays it out."""

import base64
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import box, write_json
from PIL import Image

from textrbl_ds import InputError, read_boxes
from textrbl_ds.eval import evaluate
from textrbl_ds.formats import read_labels

WORD = (100, 60, 80, 30)
QUAD = [100, 60, 180, 60, 180, 90, 100, 90]
# An arch of 14 points in WORD.
ARCH = [(100 + 80 * n // 6, 60 + (n - 3) ** 2) for n in range(7)]
ARCH += [(x, y + 21) for x, y in reversed(ARCH)]
CORNERS = {"x1": 100, "y1": 60, "x2": 180, "y2": 90}


def joined(*values):
    return ",".join(map(str, np.hstack([np.ravel(value) for value in values])))


def read(name, content, **options):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8") if isinstance(content, str) else write_json(path, content)
    return plain(read_boxes(path, **options))


def plain(boxes):
    return [{key: value for key, value in record.items() if key != "quad"} for record in boxes.to_records()]


def word(video="a", frame=0, **fields):
    return box(frame, WORD, video, **fields)


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        (joined(ARCH) + ",####Latin 9", {"text": "Latin 9"}),
        (joined(ARCH) + ",#######", {"ignore": True}),
        (joined(ARCH) + ',"A, B"', {"text": "A, B"}),
        (joined(ARCH) + ",1996", {"text": "1996"}),
        (joined(ARCH) + ",0.75,####OPEN", {"text": "OPEN", "score": 0.75}),
        (joined([100, 60, 180, 90], np.subtract(ARCH, (100, 60))), {}),
        (joined([100, 60, 180, 90], ARCH), {}),
        (joined(QUAD) + ",Korean,가, 나", {"text": "가, 나"}),
        (joined(QUAD) + ',1,"店"', {"text": "店", "ignore": True}),
        (joined(QUAD) + ",0.75,OPEN", {"text": "OPEN", "score": 0.75}),
    ],
)
def test_lines_of_points(line, fields):
    assert read("a.txt", line) == [word(**fields)]


def test_a_polygon_is_kept_as_its_tightest_quad():
    Path("a.txt").write_text("10,10,50,50,90,90,80,100,40,60,0,20,OPEN\n10,20,50,10,90,20,90,40,50,30,10,40,1,000")
    boxes = read_boxes("a.txt")
    assert boxes.quad[0].tolist() == [10, 10, 90, 90, 80, 100, 0, 20] and boxes.bbox[0].tolist() == [0, 10, 90, 90]


def test_total_text():
    text = (
        "x: [[100 140 180 180 140\n  100]], y: [[ 70 60 70 90 80 90]], ornt: [u'c'], transcriptions: [u\"Joe's\"]\n"
        "x: [[100 180 180 100]], y: [[60 60 90 90]], ornt: [u'h'], transcriptions: [u'caf\\xe9, 2']\n"
        "x: [[100 180 180 100]], y: [[60 60 90 90]], ornt: [u'#'], transcriptions: [u'#']\n"
        "x: [[100 180 180 100]], y: [[60 60 90 90]], ornt: [], transcriptions: []\n"
        "x: [[7]], y: [[9]], ornt: [u'#'], transcriptions: [u'#']\n"
    )
    assert read("poly_gt_a.txt", text) == [word(text="Joe's"), word(text="café, 2"), *[word(ignore=True)] * 2]
    assert "point: 1" in read_labels("poly_gt_a.txt").notes[0]


def test_ctw1500_xml():
    text = f'<box><label>OPEN</label><segs>{joined(ARCH)}</segs><pts x="1" y="2"/></box>'
    assert read("x.xml", f'<Annotations><image file="a.jpg">{text}</image></Annotations>') == [word(text="OPEN")]


def test_icdar_2003_tells_apart_the_images_of_one_name():
    image = (
        '<image><imageName>{}</imageName><resolution x="640" y="480"/><taggedRectangles>'
        '<taggedRectangle x="100.0" y="60.0" width="80.0" height="30.0" offset="0.0" rotation="{}"><tag>OPEN</tag>'
        "</taggedRectangle></taggedRectangles></image>"
    )
    images = [image.format(*pair) for pair in (("may/1.JPG", 0), ("june/1.JPG", 0), ("june/2.JPG", 3))]
    expected = [word(name, text="OPEN") for name in ("may_1", "june_1", "2")]
    assert read("words.xml", f"<tagset>{''.join(images)}</tagset>") == expected
    labels = read_labels("words.xml")
    assert labels.sizes["2"] == (640, 480) and "1 rectangle(s) have a rotation" in labels.notes[0]


def test_roadtext_in_both_layouts():
    labels = [
        {"id": 4, "category": "English_Legible", "attributes": {"English_Legible": [0, "Text"]}, "box2d": CORNERS},
        {"id": 5, "category": "Illegible", "attributes": {}, "box2d": CORNERS, "poly2d": None},
    ]
    frames = [
        {"name": f"0/7-{n + 1:07}.jpg", "videoName": "7", "index": n, "labels": labels if n else None} for n in (0, 1)
    ]
    expected = [word("7", 1, instance_id=4), word("7", 1, instance_id=5, ignore=True)]
    assert read("0_videos_results.json", frames) == read("b.json", {"frames": frames, "config": {}}) == expected
    assert read_labels("b.json").frames == {"7": [0, 1]} and read_labels("b.json").complete
    by_video = {"7": {"1": {"labels": None}, "2": {"labels": [labels[0] | {"ocr": "OPEN"}, labels[1] | {"ocr": None}]}}}
    assert read("roadtext.json", by_video) == [expected[0] | {"text": "OPEN"}, expected[1]]


def test_mmocr_datasets():
    instances = [{"polygon": QUAD, "ignore": False, "text": "OPEN"}, {"bbox": [100, 60, 180, 90], "ignore": True}]
    dataset = {"metainfo": {}, "data_list": [{"img_path": "imgs/a.jpg", "instances": instances}]}
    assert read("textspotting_test.json", dataset) == [word(text="OPEN"), word(ignore=True)]
    line = f'{{"file_name": "test/a.jpg", "annotations": [{{"iscrowd": 1, "segmentation": [{QUAD}]}}]}}'
    assert read("instances_test.txt", line) == [word(ignore=True)]


def test_voc():
    corners = "<bndbox><xmin>100</xmin><ymin>60</ymin><xmax>180</xmax><ymax>90</ymax></bndbox>"
    attribute = "<attributes><attribute><name>{}</name><value>{}</value></attribute></attributes>"
    objects = [
        corners + attribute.format("text", "OPEN"),
        f"<difficult>1</difficult><part><name>x</name>{corners.replace('60', '5')}</part>{corners}",
        "<robndbox><cx>140</cx><cy>75</cy><w>30</w><h>80</h><angle>1.57079632679</angle></robndbox>",
    ]
    text = "".join(f"<object><name>sign</name>{item}</object>" for item in objects)
    text = f"<annotation><filename>a.jpg</filename><size><width>0</width><height>0</height></size>{text}</annotation>"
    assert read("set/Annotations/x.xml", text) == [word(text="OPEN"), word(ignore=True), word()]
    read("set/Annotations/y.xml", text)
    assert read_boxes("set").videos == ("x", "y") and not read_labels("set").sizes


@pytest.mark.parametrize("image", ["set/images/val/a.png", "set/labels/val/a.JPG"])
@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("3 0.35 0.375 0.2 0.15", {}),
        ("3 0.35 0.375 0.2 0.15 0.5", {"score": 0.5}),
        ("3 0.35 0.375 0.2 0.15 7", {"instance_id": 7}),
        ("3 0.35 0.375 0.2 0.15 0.5 7", {"score": 0.5, "instance_id": 7}),
        ("0 0.25 0.3 0.45 0.3 0.45 0.45 0.25 0.45", {}),
        ("0 0.25 0.3 0.45 0.3 0.45 0.45 0.25 0.45 0.5 7", {"score": 0.5, "instance_id": 7}),
        ("0 0.25 0.3 0.35 0.32 0.45 0.3 0.45 0.45 0.25 0.45 0.5", {"score": 0.5}),
    ],
)
def test_yolo_takes_the_size_from_its_image_or_the_user(line, fields, image):
    with pytest.raises(InputError, match="--size WxH"):
        read("set/labels/val/a.txt", line)
    assert read("set/labels/val/a.txt", line, size=(400, 200)) == [word(**fields)]
    Path(image).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (400, 200)).save(image)
    Path("set/val.txt").write_text("./images/val/a.png\n")
    with zipfile.ZipFile("set.zip", "w") as archive:
        for file in Path("set").rglob("*.*"):
            archive.write(file)
    assert plain(read_boxes("set")) == plain(read_boxes("set.zip")) == [word(**fields)]


def test_coco_as_others_write_it():
    images = [{"id": "x-1", "file_name": "a.jpg"}]
    annotation = {"id": 1, "image_id": "x-1", "bbox": WORD, "iscrowd": "0"}
    assert read("truth.json", {"images": images, "annotations": [annotation]}) == [word()]
    assert evaluate(write_json("p.json", [annotation | {"score": 1}]), truth="truth.json").configs["raw"].all.f == 1
    annotations = {
        "1": annotation | {"utf8_string": "OPEN", "mask": QUAD},
        "2": annotation | {"legibility": "illegible"},
    }
    assert read("text.json", {"imgs": {"1": images[0]}, "anns": annotations}) == [word(text="OPEN"), word(ignore=True)]
    frames = {"images": [images[0] | {"video_id": 3, "frame_id": 1}], "videos": [{"id": 3, "file_name": "shop"}]}
    assert read("mot.json", frames | {"annotations": [annotation | {"track_id": 2}]}) == [word("shop", instance_id=2)]


def test_a_cvat_project_counts_frames_on_through_each_subset():
    task = (
        "<task><id>{0}</id><name>{1}</name><size>3</size><subset>{2}</subset><mode>interpolation</mode>"
        "<start_frame>2</start_frame><stop_frame>4</stop_frame><source>{1}.mp4</source></task>"
    )
    track = '<track id="{0}" task_id="{0}"><box frame="{1}" outside="0" xtl="100" ytl="60" xbr="180" ybr="90"/></track>'
    tasks = "".join(task.format(*row) for row in ((1, "a", "Test"), (2, "b", "Train"), (3, "c", "Train")))
    tracks = "".join(track.format(*row) for row in ((1, 3), (2, 3), (3, 8)))
    text = f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{tracks}</annotations>"
    assert read("annotations.xml", text) == [word(name, 3, instance_id=key) for key, name in enumerate("abc", 1)]


PLACE = {"x": 25, "y": 30, "width": 20, "height": 15, "rotation": 0}
EXTENT = {"original_width": 400, "original_height": 200}


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("/data/upload/12/0a1b2c3d-my%20sign.jpg", "my sign"),
        ("/data/local-files/?d=photos/20240131-a.jpg", "20240131-a"),
        ("s3://bucket/a.b/sign.png", "sign"),
        ("/tasks/1/presign/?fileuri=" + base64.urlsafe_b64encode(b"gs://bucket/sign.png").decode(), "sign"),
    ],
)
def test_label_studio_names(url, name):
    results = [{"id": "r", **EXTENT, "value": PLACE}, {"id": "k", **EXTENT, "value": {"x": 1, "y": 2, "width": 0.3}}]
    tasks = [
        {"id": 1, "data": {"note": "v1.2", "image": url}, "annotations": [{"result": results}]},
        {"id": 2, "data": {"image": "/data/upload/1/0a1b2c3d-later.jpg"}, "annotations": []},
    ]
    assert read("export.json", tasks) == [word(name)]
    points, unlabelled = read_labels("export.json").notes
    assert "point: 1" in points and "1 task(s) have no annotation" in unlabelled


def test_label_studios_json_min_never_guesses_whose_a_transcript_is():
    first, second = PLACE | EXTENT, PLACE | EXTENT | {"x": 50}
    row = {
        "ocr": "a.jpg",
        "id": 1,
        "annotator": 1,
        "annotation_id": 1,
        "bbox": [first, second],
        "label": [first, second],
    }
    assert [record["text"] for record in read("min.json", [row | {"transcription": ["A", "B"]}])] == ["A", "B"]
    with pytest.raises(InputError, match="Export as JSON"):
        read("min.json", [row | {"transcription": "A"}])
