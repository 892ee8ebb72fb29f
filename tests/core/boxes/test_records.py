import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import HOSTILE, box, write_json

from textrbl_ds import Boxes, InputError, read_boxes, write_boxes
from textrbl_ds.formats import read_submission, records
from textrbl_ds.formats.parsing import json_stream
from textrbl_ds.formats.parsing.document import Document


def forbid_parsing_whole(monkeypatch):
    monkeypatch.setattr(Document, "json", property(lambda _: pytest.fail("the file was parsed whole")))


CLEAN = [{"video_id": "7", "frame": 12, "instance_id": 0, "bbox": [1.5, 2, 30, 4]}]
EVERYTHING = [
    box(0, instance_id="a", text='居酒屋, "x"\nnext', score=0.25, keyframe=True),
    box(1, (1, 1, 4, 3), instance_id=5, quad=[1, 2, 4, 1, 5, 3, 2, 4], confidence=0.0, ignore=True, keyframe=False),
    {"video_id": "v", "frame": 2, "instance_id": 5, "outside": True, "keyframe": True},
    *(box(3, video_id=text, text=text, keyframe=True) for text in [*HOSTILE, "'=1", "007"]),
]


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".csv", ".parquet"])
@pytest.mark.parametrize("written", [EVERYTHING, EVERYTHING[1:2], [{"image_id": 2**53 - 1, "bbox": [1, 2, 3, 4]}], []])
def test_every_field_survives_every_kind_of_file(suffix, written):
    write_boxes(Boxes.from_records(written), f"out{suffix}")
    assert read_boxes(f"out{suffix}").to_records() == written


def test_csv_holds_no_formula():
    write_boxes(Boxes.from_records([box(text="=1+1")]), "out.csv")
    assert ",'=1+1" in Path("out.csv").read_text()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("7.json", '[{"frame": "12", "instance_id": "0", "bbox": ["1.5", 2, 30, 4]}]'),
        (
            "a.json",
            '\ufeff[{"Video_ID": 7, "frame": 12.0, "instance_id": 0, "bbox": [1.5, 2, 30, 4], "category_id": 1}]\r\n',
        ),
        ("a.json", '{"video_id": 7.0, "frame": 12, "instance_id": 0, "x": 1.5, "y": 2, "w": 30, "h": 4, "text": NaN}'),
        (
            "a.csv",
            "\ufeffMy labels;;\r\n\r\nVideo_ID;Frame;Instance ID;X;Y;Width;Height\r\n7;12;0;1,5;2;30;4\r\n;;;;;;\r\n",
        ),
        ("a.csv", ',video_id, frame, instance_id, bbox\n0,7, 12.0, 0, "[1.5, 2, 30, 4]"'),
        ("a.tsv", "video_id\tframe\tinstance_id\tx1\ty1\tx2\ty2\r7\t12\t0\t1.5\t2\t31.5\t6\r"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(name, content):
    Path(name).write_bytes(content.encode())
    assert read_boxes(name).to_records() == CLEAN


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (box(bbox=(float("nan"), 1, 2, 3)), "NaN"),
        (box(bbox=(1, 1, -2, 3)), "negative size"),
        (box(bbox=(1, 1, 2)), "4 numbers"),
        (box(instance_id=1), "twice"),
        (box(1.5), "whole number"),
        (box(-1), "whole number"),
        (box(score=float("nan")), "finite"),
        (box(ignore="maybe"), "true or false"),
        ({"frame": 0}, "no box"),
        ({"bbox": [1, 2, 3, 4]}, "no frame"),
        ([1, 2, 3, 4], "not a record"),
    ],
)
def test_a_bad_record_is_refused_by_its_number(record, cause):
    with pytest.raises(InputError, match=f"bad.json, record 2: .*{cause}"):
        read_boxes(write_json("bad.json", [box(instance_id=1), record]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b'[{"frame": 0,\n', "line 2: this is not valid JSON"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.csv", "frame,x,y,w,h,text\n0,1,2,3,4,é".encode("latin-1"), "line 2: this is not UTF-8"),
        ("a.csv", b"frame;x;y;w;h\n1.000;1;2;3;4", "thousands or a fraction"),
        ("a.csv", b"frame;x;y;w;h\n1;1.282;2,5;3;4", "x is '1.282', which may be thousands"),
        ("a.csv", b"frame,x,y,w,h\n1,1,5,2,3,4", "more cells than the header"),
        ("a.parquet", b"PAR1", "not a readable Parquet"),
    ],
)
def test_a_bad_file_names_its_cause(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_boxes(name)


@pytest.mark.parametrize("text", ["plain", "}, {"])
@pytest.mark.parametrize("layout", ["list", "lines", "configs"])
def test_reading_in_pieces_changes_nothing(monkeypatch, text, layout):
    monkeypatch.setattr(json_stream, "PIECE_BYTES", 150)
    rows = [box(n, video_id=f"v{n // 9}", text=text, **({"score": 0.5} if n > 20 else {})) for n in range(40)]
    content = {
        "list": json.dumps(rows, indent=1),
        "lines": "\n".join(map(json.dumps, rows)),
        "configs": json.dumps({"blur": rows}),
    }
    (path := Path("a.jsonl" if layout == "lines" else "a.json")).write_text(content[layout])
    if "}" not in text or layout == "lines":  # a cut inside a string is noticed, and the file is then parsed whole
        forbid_parsing_whole(monkeypatch)
    (boxes,) = read_submission(path).values()
    assert boxes.to_records() == rows
    assert boxes.record.tolist() == list(range(1, 41))


@pytest.mark.parametrize("suffix", [".json", ".csv", ".parquet"])
def test_a_submission_keeps_its_configs(suffix):
    records.write_configs(
        {"raw": Boxes.from_records([box(1)]), "lr4x": Boxes.from_records([box(2)])}, Path(f"s{suffix}")
    )
    assert {name: boxes.to_records() for name, boxes in read_submission(f"s{suffix}").items()} == {
        "raw": [box(1)],
        "lr4x": [box(2)],
    }


def test_arrays_are_records_too():
    columns = {
        "video_id": np.array(["v"]),
        "frame": np.array([0], np.int32),
        "bbox": np.array([[10, 10, 40, 20]], np.float32),
    }
    assert Boxes.from_columns(columns).to_records() == [box()]


@pytest.mark.parametrize(
    "odd", [{"frame": "30"}, {"frame": 30.0}, {"instance_id": "a"}, {"Text": "x"}, {"score": None}, {"ignore": 1}]
)
def test_one_odd_record_in_a_large_file_reads_as_in_a_small_one(monkeypatch, odd):
    rows = [box(n, instance_id=n, score=0.5, quad=[10, 10, 50, 11, 50, 30, 10, 29], ignore=False) for n in range(40)]
    rows[30] |= odd
    whole = read_boxes(write_json("a.json", rows)).to_records()
    monkeypatch.setattr(json_stream, "PIECE_BYTES", 400)
    forbid_parsing_whole(monkeypatch)
    assert read_boxes("a.json").to_records() == whole


@pytest.mark.parametrize("odd", [{"frame": -1}, {"frame": 2**70}, {"bbox": [1, 2, 3]}, {"bbox": [1, 2, -3, 4]}])
def test_a_bad_record_in_a_large_file_is_named(monkeypatch, odd):
    monkeypatch.setattr(json_stream, "PIECE_BYTES", 150)
    with pytest.raises(InputError, match="record 31"):
        read_boxes(write_json("a.json", [box(n) | (odd if n == 30 else {}) for n in range(40)]))


@pytest.mark.parametrize(
    ("last", "is_plain"),
    [
        ('raw,v,9,1.5,2,3,4,,"cafe\u0301, ""x""\ny",yes', True),
        ("blur,w,9,1.5,2,3,4,0.5,'=1,", True),
        ("raw,v,9,1.5,2,3,4,0.5, padded,", False),
        (",,,,,,,,,", False),
        (",Total,10,50,100,150,200,,,", False),
        (",Σύνολο,10,50,100,150,200,,,", False),
        ("raw,v,9,1.280,2,3,4,,,", False),
        ("raw,v,9,1,2,3,4,,,perhaps", True),
    ],
)
def test_a_large_csv_reads_as_a_small_one(monkeypatch, last, is_plain):
    rows = "".join(f"raw,v,{n},10,20,30,40,0.5,a,\r\n" for n in range(5))
    Path("a.csv").write_bytes(f"Config,video_id,frame,x,y,w,h,score,text,ignore\r\n{rows}{last}".encode("utf-8-sig"))

    def outcome():
        try:
            return {config: boxes.to_records() for config, boxes in read_submission("a.csv").items()}
        except InputError as error:
            return str(error)

    small = outcome()
    monkeypatch.setattr(records, "LARGE_CSV_BYTES", 0)
    if is_plain:
        monkeypatch.delattr(records, "_any_csv")
    assert outcome() == small


def test_a_parquet_submission_may_lack_a_score_and_has_its_accents_composed():
    boxes = replace(Boxes.from_records([box(1, score=0.5), box(2)]), text=np.array(["e\u0301", None], dtype=object))
    records.write_configs({"raw": boxes}, Path("s.parquet"))
    assert read_submission("s.parquet")["raw"].to_records() == [box(1, score=0.5, text="\u00e9"), box(2)]
