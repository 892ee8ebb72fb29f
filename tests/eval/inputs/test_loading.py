import os
import pickle
from pathlib import Path

import pytest
from helpers import box, own_labels, python, write_json

from textrbl_ds import Boxes, InputError, write_boxes
from textrbl_ds._util import parallel
from textrbl_ds.boxes import is_blank
from textrbl_ds.eval import evaluate, miou
from textrbl_ds.eval.inputs import loading
from textrbl_ds.formats import read_boxes
from textrbl_ds.formats.parsing import json_stream

NAMELESS = [{"frame": 0, "bbox": [10, 10, 40, 20]}]


@pytest.mark.parametrize("name", ["preds.json", "street.json"])
def test_predictions_for_another_video_are_refused_whatever_the_files_are_called(name):
    write_json("shop.json", [box(video_id="shop")])
    write_json(name, [box(video_id="street")])
    with pytest.raises(InputError, match="has no video 'street'"):
        evaluate(name, truth="shop.json")
    with pytest.raises(InputError, match="no video of"):
        miou("shop.json", labels=name)


def test_a_file_that_names_no_video_takes_the_other_sides_unless_its_footage_is_there():
    named, nameless = write_json("a.json", [box(video_id="street")]), write_json("clips/shop.json", NAMELESS)
    for predictions, truth in (named, nameless), (nameless, named), (write_json("b.json", NAMELESS), nameless):
        assert evaluate(predictions, truth=truth).configs["raw"].all.f == 1
    Path("clips/shop.mp4").touch()
    for predictions, truth in (named, nameless), (nameless, named):
        with pytest.raises(InputError, match="has no video"):
            evaluate(predictions, truth=truth)


def test_a_fingerprint_covers_all_that_scores_depend_on():
    square, slanted = [10, 10, 50, 10, 50, 30, 10, 30], [20, 10, 50, 10, 40, 30, 10, 30]
    other = box(0, (90, 0, 9, 9), text="b")
    truths = [
        [box(**fields), other] for fields in ({}, {"text": "a"}, {"text": "A"}, {"quad": square}, {"quad": slanted})
    ]
    truths.append([box(text="b"), {**other, "text": "a"}])
    fingerprints = [evaluate([], truth=truth).fingerprint for truth in truths]
    assert len(set(fingerprints)) == len(truths)
    assert [evaluate([], truth=truth[::-1]).fingerprint for truth in truths] == fingerprints


def test_equal_boxes_with_different_transcripts_score_the_same_in_any_order():
    twins = [box(text="open"), box(text="oven")]
    assert evaluate(twins, truth=twins[:1]) == evaluate(twins[::-1], truth=twins[:1])


def test_every_discarded_prediction_is_counted_in_a_note(dataset):
    ended = {"video_id": "v", "frame": 2, "instance_id": 1, "outside": True}
    predictions = [box(0), box(0, ignore=True), box(0, outside=True), box(1), box(3), box(4), ended]
    assert evaluate(predictions, truth=[box(0), box(5)], frames="labelled").notes == [
        "predictions: 2 predictions are marked ignore or outside, and were not scored.",
        "predictions: 3 predictions are on frames without labels, and were not scored.",
    ]
    good = own_labels(dataset)["raw"]
    result = evaluate([*good, {**good[0], "bbox": [900, 0, 9, 9], "instance_id": 999}], dataset)
    assert result.configs["raw"].all.fp == 1 and "lie outside their frame" in result.notes[-1]


def test_a_format_can_be_named_and_fractions_get_the_truths_sizes():
    images = [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}]
    write_json("truth.json", {"images": images, "annotations": [{"image_id": 1, "bbox": [80, 40, 40, 20]}]})
    Path("a.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    assert evaluate("a.txt", truth="truth.json", format="yolo", truth_format="coco").configs["raw"].all.f == 1
    with pytest.raises(InputError, match="Did you mean 'yolo'"):
        evaluate("a.txt", truth="truth.json", format="yollo")


def test_bare_keyframes_are_named_as_the_cause_of_a_low_miou():
    assert "`textrbl track`" in miou([box(5, instance_id=1)], labels=[box(0, instance_id=1)]).notes[0]


def test_a_file_read_in_pieces_is_the_file_read_whole(monkeypatch):
    extras = [
        {},
        {"text": "é", "score": 1},
        {"quad": [0, 0, 9.5, 0, 9, 5, 0, 5], "ignore": True},
        {"instance_id": 2**52},
    ]
    records = [box(n, (n / 7, 1, 2, 3), f"v{n // 90 % 3}", **extras[n % 4]) for n in range(600)]
    records[400:402] = [box("400"), {"frame": 401, "bbox": [1, 2, 3, 4]}]
    whole = read_boxes(write_json("a.json", records))
    monkeypatch.setattr(json_stream, "PIECE_BYTES", 2000)
    assert read_boxes("a.json").to_records() == whole.to_records()
    assert is_blank(pickle.loads(pickle.dumps(whole)).confidence)
    assert pickle.loads(pickle.dumps(whole)).to_records() == whole.to_records()


@pytest.mark.skipif(not hasattr(os, "memfd_create") or parallel.cores() == 1, reason="needs Linux and two cores")
def test_a_large_file_is_read_by_another_process_with_the_same_result_or_error():
    write_json("good.json", [box(), box(1)])
    write_json("bad.json", [box(), box(1, (0, 0, -1, 1))])
    code = """
import os
from textrbl_ds import Boxes, InputError, write_boxes
from textrbl_ds.eval import evaluate
from textrbl_ds.eval.inputs import loading
plain, read, here = evaluate("good.json", truth="good.json"), loading._read, []
loading.LARGE_BYTES, loading._read = 0, lambda *given: here.append(given[0]) or read(*given)
print(evaluate("good.json", truth="good.json") == plain, here)
for predictions, truth in ("bad.json", "good.json"), ("good.json", "bad.json"):
    try: evaluate(predictions, truth=truth)
    except InputError as error: print(str(error)[:18])
try: os.wait()
except ChildProcessError: print("no child")"""
    assert python(code).splitlines() == ["True []", "bad.json, record 2", "bad.json, record 2", "no child"]


def test_a_large_parquet_file_is_read_beside_the_truth(monkeypatch):
    write_boxes(Boxes.from_records([box(), box(1)]), "a.parquet")
    monkeypatch.setattr(loading, "LARGE_BYTES", 0)
    assert evaluate("a.parquet", truth=[box(), box(1), box(2)]).configs["raw"].all.counts == (2, 0, 1)


def test_a_truth_of_no_known_format_names_its_own_flag():
    Path("truth.txt").write_text("some notes\nabout signs\n")
    with pytest.raises(InputError, match=" --truth-from"):
        evaluate([], truth="truth.txt")
