"""Which format a file is taken for, and what is said when that is not clear."""

import json
import re
import zipfile
from pathlib import Path

import pytest
from helpers import DATA, box, needs_data, textrbl, write_json

from textrbl_ds import InputError, read_boxes, write_boxes
from textrbl_ds.formats import FORMATS, format_of, read_labels
from textrbl_ds.formats.detection import having

QUAD = "100,60,180,60,180,90,100,90"
HEXAGON = "10,20,50,10,90,20,90,40,50,30,10,40"


def saved(name, text):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_every_format_can_be_read():
    assert having("read").keys() | having("read_lines").keys() == FORMATS.keys()


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("v.txt", "1,1,100,60,80,30", "mot"),
        ("v.txt", "1,-1,100.5,60,80,30,67.5,-1,-1,-1", "mot"),
        ("v.txt", "1,1,88,99,61.08,218.56,1,4.4852,5.5016,0", "mot"),
        ("v.txt", "1 1 100 60 80 30 1 1 0.25", "mot"),
        ("v.csv", "1;1;100,5;60;80;30;1;1;0,25", "mot"),
        ("res_v.txt", "".join(f"{n},1,100,60,80,30,0.9,3,1\n" for n in range(1, 7)), "mot"),
        ("a.txt", "0,10,90,10,90,40,0,40", "icdar-image"),
        ("a.txt", "0,10,90,10,90,40,0,40,1", "icdar-image"),
        ("gt_a.txt", "1,1,100,60,80,90,1,20,EXIT", "icdar-image"),
        ("gt_a.txt", f"{QUAD},frame\n{QUAD},image", "icdar-image"),
        ("gt_a.txt", f"{QUAD},12,50\n{QUAD},2,4,JALAN BESAR", "icdar-image"),
        ("gt_a.txt", '38 43 920 215 "Tired"', "icdar-image"),
        ("gt_a.csv", f"{QUAD},EXIT", "icdar-image"),
        ("gt_a.txt", f"{QUAD},Arabic,مرحبا\n{QUAD},None,###", "mlt"),
        ("a.txt", f"{QUAD},EXIT\n{HEXAGON},OPEN", "polygons"),
        ("a.txt", HEXAGON, "polygons"),
        ("a.txt", "0 0.5 0.5 0.2 0.1", "yolo"),
        ("a.txt", "0 0.5 0.5 0.2 0.1 0.9 3", "yolo"),
        ("a.txt", "0 0.1 0.1 0.5 0.1 0.5 0.3 0.1 0.3", "yolo-obb"),
        ("a.txt", "frame,x,y,w,h\n0,1,2,3,4", "records"),
        ("a.json", json.dumps([box(name="x", labels=[])]), "records"),
    ],
)
def test_what_a_file_is_taken_for(name, text, format):
    assert format_of(saved(name, text)) == format


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("1,1,100,60,80,30,87,2,1\n2,1,101,60,80,30,88,2,1", ["mot", "icdar-image"]),
        (f"{QUAD},99,75", ["icdar-image", "polygons"]),
        ("0 0 100 60 80 20 0.5", ["td500", "mot-0"]),
        ("0 100 60 180 90", ["icdar-image"]),
        ("100 60 180 60 180 90 100 90 ship 0", ["icdar-image", "polygons"]),
    ],
)
def test_where_nothing_tells_the_flags_are_named_and_each_settles_it(text, flags):
    with pytest.raises(InputError, match="nothing in them says so") as refusal:
        read_boxes(saved("a.txt", text))
    assert list(dict.fromkeys(re.findall(r"--from ([\w-]+)", str(refusal.value)))) == flags
    assert all(len(read_boxes("a.txt", flag)) == text.count("\n") + 1 for flag in flags)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("gt_a.txt", f"{QUAD},A\n{QUAD},B\n100,60,180,60,180,90,100,C", "line 3: the file looks like icdar-image"),
        ("gt_a.txt", f"{QUAD},A\n\n{QUAD},B\n100,60,180,90,C", "line 4: the file looks like icdar-image"),
        ("v.txt", "1,1,100,60,80,30,1,1,1\n" * 2 + "3,1,100,60,80,30,1,1", "line 3: the file looks like mot"),
        ("v.txt", "1,1,100,60,80,30,1,-1,-1,-1,EXIT", "line 1: the file looks like mot"),
        ("gt_a.txt", f"{QUAD},Latin,A\n{QUAD},Latin,B\n{QUAD},12", "line 3: the file looks like mlt"),
        ("a.txt", f"{HEXAGON},A\n{HEXAGON},7,###", "line 2: the file looks like polygons"),
        ("a.txt", "0 0.5 0.5 0.2 0.1\n" * 2 + "0 50 50 20 10", "line 3: the file looks like yolo"),
        ("a.gt", "0 0 100 60 80 20 45", "line 1: the file looks like td500"),
        ("Label.txt", "a.jpg\t[]\nb.jpg", "line 2: the file looks like paddleocr"),
        ("a.txt", "x: [[1 2 3]], y: [[1 2]], ornt: [], transcriptions: []", "not a label file.*begins with 'x: "),
        ("a.txt", "word_1.png\tEXIT", "not a label file.*begins with 'word_1.png"),
        ("a.json", '{"responses": [], "id": 1}', "not a label file.*keys 'responses', 'id'"),
        ("a.xml", "<alto/>", "not a label file.*root <alto>"),
        ("a.csv", "", "no header row"),
        ("gt_a.txt", "492,151,1.551,151,1.551,170,492,170,A", "line 1: a number may be thousands"),
        (
            "v.txt",
            "1,1,982,60.5,80.2,30.5,1,1,1\n2,1,1.282,61.5,80.2,30.5,1,1,1",
            "line 2: a number may be thousands",
        ),
    ],
)
def test_a_file_that_fits_nothing_is_told_what_it_looks_like(name, text, said):
    with pytest.raises(InputError, match=f"{name}.*{said}.*--from "):
        read_boxes(saved(name, text))


def test_the_wrong_flag_is_refused():
    write_json("a.json", {"images": [], "annotations": []})
    assert "looks like coco. Pass --from coco" in textrbl("convert", "a.json", "b.json", "--from", "voc", code=2).stderr
    with pytest.raises(InputError, match=r"line 1: expected class cx cy"):
        read_boxes(saved("a.txt", QUAD), "yolo")
    with pytest.raises(InputError, match="Did you mean 'total-text'"):
        read_boxes("a.txt", "totaltext")


def test_a_folder_is_judged_as_one_and_its_bad_file_is_named():
    saved("gt/a.txt", f"{HEXAGON},A")
    saved("gt/b.txt", f"{QUAD},99,75,B")
    saved("gt/c.txt", "")
    saved("gt/classes.txt", "text\n")
    labels = read_labels("gt")
    assert (labels.boxes.text.tolist(), dict(labels.frames)) == (["A", "B"], {"a": [0], "b": [0], "c": [0]})
    saved("gt/b.txt", f"{QUAD},B\n{QUAD.replace('180', '1e9')},C")
    with pytest.raises(InputError, match=r"gt/b\.txt, record 2"):
        read_labels("gt")


def test_two_files_of_one_image_are_refused():
    with zipfile.ZipFile("gt.zip", "w") as archive:
        for split in ("train", "test"):
            archive.writestr(f"{split}/gt_a.txt", f"{QUAD},A")
    with pytest.raises(InputError, match="both hold labels of 'a'"):
        read_boxes("gt.zip")


def test_what_is_passed_over_is_counted():
    kinds = {"point": [[1, 2]], "circle": [[1, 2], [3, 4]], "rectangle": [[1, 2], [3, 4]]}
    shapes = [{"label": "a", "shape_type": kind, "points": kinds[kind]} for kind in ("point", *kinds)]
    done = textrbl("convert", write_json("a.json", {"shapes": shapes}), "b.json")
    assert "passed over 3 shapes that are not boxes or polygons (point: 2, circle: 1)" in done.stderr
    assert "Wrote 1 " in done.stdout


@pytest.mark.parametrize("separator", ",;\t")
def test_a_spreadsheets_padding_is_no_text(separator):
    text = f"{QUAD},100,000\n{QUAD},###,\n{QUAD},EXIT,\n{QUAD},,\n,,,,,,,,,\n".replace(",", separator)
    boxes = read_boxes(saved("gt_a.txt", text))
    assert boxes.text.tolist() == ["100,000", None, "EXIT", None]
    assert boxes.ignore.tolist() == [False, True, False, False]


def test_a_transcript_may_end_in_a_comma():
    boxes = read_boxes(saved("gt_a.txt", f"{QUAD},Hello,\n{QUAD},world\n{QUAD},###,\n{QUAD},,"))
    assert boxes.text.tolist() == ["Hello,", "world", None, ","] and boxes.ignore[2]


@pytest.mark.parametrize(
    ("last", "videos"),
    [
        ("Total,3,30,40,60,80", ["v"]),
        ("Grand Total,,30,,,", ["v"]),
        ("Σύνολο,3,30,40,60,80", ["v"]),
        ("Total,3,30,40,60,80\nAverage,1.5,15,20,30,40", ["v"]),
        ("Total,0,10,10,40,20", ["v", "Total"]),  # a petrol station
    ],
)
def test_a_totals_row_is_no_video(last, videos):
    labels = read_labels(saved("a.csv", f"video_id,frame,x,y,w,h\nv,1,10,20,30,40\nv,2,20,20,30,40\n{last}\n"))
    assert list(labels.boxes.videos) == videos
    assert list(labels.notes) == ["a.csv: passed over the totals after record 2."] * (len(videos) == 1)


@needs_data
@pytest.mark.parametrize("folder", ["icdar2015/gt", "icdar2003", "photos"])
def test_real_folders_agree_with_a_plain_count(folder):
    files = sorted((DATA / folder).glob("gt_*.txt"))
    texts = [line.split(",", 8)[8].strip() for file in files for line in file.read_text("utf-8-sig").splitlines()]
    boxes = read_boxes(DATA / folder)
    assert (len(boxes), boxes.ignore.sum()) == (len(texts), texts.count("###"))
    unquoted = (re.sub(r'^"(.*)"$', r"\1", text) for text in texts if text not in ("", "###"))
    assert sorted(filter(None, boxes.text)) == sorted(unquoted)


@pytest.mark.parametrize("other", ["60.125", "60.0", "1060"])
def test_three_decimals_are_a_fraction_where_other_numbers_show_it(other):
    assert read_boxes(saved("v.txt", f"1,1,1.282,{other},80,30,1,1,1")).bbox[0, 0] == 1.282


@pytest.mark.parametrize("format", ["paddleocr", "coco", "mmocr"])
def test_a_format_of_one_file_is_zipped_if_its_name_says_so(format):
    boxes = read_boxes(saved("gt_a.txt", f"{QUAD},EXIT"))
    write_boxes(boxes, "a.zip", format)
    assert zipfile.is_zipfile("a.zip") and read_boxes("a.zip").text.tolist() == ["EXIT"]
