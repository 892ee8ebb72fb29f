"""What OCR tools save is scored as it is."""

import json
import pprint
from pathlib import Path

import pytest
from helpers import box, write_json

from textrbl_ds import InputError, read_boxes
from textrbl_ds.eval import evaluate
from textrbl_ds.formats import read_labels

POINTS = [[100, 60], [180, 60], [180, 90], [100, 90]]
FLAT = [number for point in POINTS for number in point]
PADDLE_2, EASY = [POINTS, ("Joe's", 0.75)], (POINTS, "Joe's", 0.75)
PADDLE_3 = {"input_path": "in/a.jpg", "page_index": None, "dt_polys": [POINTS, POINTS]}
PADDLE_3 |= {"rec_polys": [POINTS], "rec_texts": ["Joe's"], "rec_scores": [0.75]}
EASY_OBJECT = {"boxes": POINTS, "text": "Joe's", "confident": 0.75}


def doctr_page(geometry):
    line = {"words": [{"value": "Joe's", "confidence": 0.75, "objectness_score": 0.5, "geometry": geometry}]}
    return {"page_idx": 0, "dimensions": [200, 400], "blocks": [{"lines": [line], "artefacts": []}]}


SAVED = {
    "paddle 2, ocr()": ("a.json", json.dumps([[PADDLE_2]])),
    "paddle 2, one page": ("a.json", json.dumps([PADDLE_2])),
    "paddle 2, --savefile": ("a.txt", pprint.pformat(PADDLE_2, width=30)),
    "paddle 3": ("a_res.json", json.dumps(PADDLE_3)),
    "paddle 3, wrapped": ("all.json", json.dumps([{"res": PADDLE_3}])),
    "paddle 3, of an array": ("a_res.json", json.dumps(PADDLE_3 | {"input_path": None})),
    "easyocr": ("a.json", json.dumps([EASY])),
    "easyocr, dict": ("a.json", json.dumps([EASY_OBJECT])),
    "easyocr, json": ("a.json", json.dumps([json.dumps(EASY_OBJECT)])),
    "easyocr, printed": ("a.txt", repr(EASY).replace("100", "np.int32(100)").replace("0.75", "np.float64(0.75)")),
    "easyocr, a printed list": ("a.jpg.txt", repr([EASY])),
    "doctr": ("a.json", json.dumps({"pages": [doctr_page([[0.25, 0.3], [0.45, 0.45]])]})),
    "doctr, turned": ("a.json", json.dumps(doctr_page([[x / 400, y / 200] for x, y in POINTS]))),
    "mmocr": ("a.json", json.dumps({"det_polygons": [FLAT], "det_scores": [0.75], "rec_texts": ["Joe's"]})),
}


@pytest.mark.parametrize("tool", SAVED)
def test_a_result_is_scored_as_it_is(tool):
    name, text = SAVED[tool]
    Path("out").mkdir()
    Path("out", name).write_text(text)
    write_json("out/b.json", [])
    assert read_boxes("out").to_records() == [box(0, (100, 60, 80, 30), "a", text="Joe's", score=0.75)]
    truth = [box(0, (100, 60, 80, 30), video, text="Joe's") for video in "ab"]
    scores = evaluate("out", truth=truth).configs["raw"]
    assert (scores.all.precision, scores.all.recall, scores.reading.accuracy) == (1, 0.5, 1)


def test_pages_are_frames_and_paddles_none_is_a_page_without_text():
    labels = read_labels(write_json("a.json", [None, [PADDLE_2, PADDLE_2]]))
    assert (labels.boxes.frame.tolist(), labels.frames) == ([1, 1], {"a": [0, 1]})
    assert read_labels(write_json("b.json", [None])).frames == {"b": [0]}


def test_paddles_detector_alone():
    result = {"input_path": "a.png", "page_index": None, "dt_polys": [POINTS], "dt_scores": [0.5]}
    assert read_boxes(write_json("res.json", result)).to_records() == [box(0, (100, 60, 80, 30), "a", score=0.5)]


def test_boxes_on_a_picture_that_paddle_unwarped_are_refused():
    prepared = {"doc_preprocessor_res": {"angle": 0, "model_settings": {"use_doc_unwarping": True}}}
    with pytest.raises(InputError, match="use_doc_unwarping=False"):
        read_labels(write_json("a.json", PADDLE_3 | prepared))


def test_printed_text_is_never_run():
    Path("a.txt").write_text(f"({POINTS}, open('made', 'w').name, 0.5)")
    with pytest.raises(InputError, match="not a label file"):
        read_boxes("a.txt")
    assert not Path("made").exists()


def test_an_end_to_end_video_result_takes_its_transcripts_from_the_text_file():
    points = "".join(f'<Point x="{x}" y="{y}"/>' for x, y in POINTS)
    Path("out").mkdir()
    Path("out/res_v.xml").write_text(f'<Frames><frame ID="1"><object ID="3">{points}</object></frame></Frames>')
    Path("out/res_v.txt").write_bytes(b'"3","OPEN"\r\n')
    assert read_boxes("out").to_records() == [box(0, (100, 60, 80, 30), instance_id=3, text="OPEN")]
