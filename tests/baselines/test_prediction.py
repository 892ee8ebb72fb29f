import json
from pathlib import Path

import numpy as np
import pytest
from helpers import Pictures, clip, encode, street, textrbl, with_word
from PIL import Image

from textrbl_ds import InputError, geometry, read_boxes
from textrbl_ds.baselines import predict
from textrbl_ds.builder import build
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate
from textrbl_ds.spotting import detect_and_track
from textrbl_ds.spotting.detection import Detections

WORD, LATE = (100, 70, 80, 24), (30, 120, 70, 24)


def knowing(places):
    """A detector that is told where the text is, and notes the frames that it is shown."""

    def detect(frame):
        detect.seen.append(frame.index)
        return Detections.of([(geometry.quads_of(np.array(place, float)), 0.9) for place in places(frame.index)])

    detect.seen = []
    return detect


def test_algorithm_1_detects_once_and_a_failed_track_stops_for_good():
    video = Pictures([with_word(street(), WORD)] * 5 + [street()] * 3 + [with_word(street(), WORD)] * 4)
    detector = knowing(lambda frame: [WORD])
    assert detect_and_track.detect_and_track("v", video.frames(), detector, "kcf").frame.tolist() == list(range(5))
    assert detector.seen == [0]
    assert len(detect_and_track.detect_and_track("v", video.frames(), detector, "kcf", detect_failure=False)) == 12


def test_redetection_keeps_ids_and_picks_up_new_text():
    one, both = with_word(street(), WORD), with_word(with_word(street(), WORD), LATE, "Taxi")
    video, detector = (
        Pictures([one] * 2 + [street()] + [both] * 6),
        knowing(lambda frame: [LATE, WORD] if frame else [WORD]),
    )
    boxes = detect_and_track.detect_and_track("v", video.frames(), detector, "planar", redetect=4)
    assert detector.seen == [0, 4, 8]
    assert [boxes.frame[boxes.instance_id == key].tolist() for key in (1, 2)] == [
        [0, 1, 4, 5, 6, 7, 8],
        [4, 5, 6, 7, 8],
    ]


def test_the_two_controls(dataset):
    tracked, still = (
        evaluate(predict("truth", tracker, dataset=dataset), dataset).configs["raw"] for tracker in ("planar", "still")
    )
    assert tracked.first.f == still.first.f == 1
    assert still.all.f < 0.9 and tracked.all.f > 0.99


def test_a_users_function_on_photographs():
    Path("photos").mkdir()
    for name in ("a", "b"):
        Image.fromarray(street()).save(f"photos/{name}.jpg")
    Path("mine.py").write_text("def find(rgb):\n    return [[1, 2, rgb.shape[1] / 2, 10, 0.5]]\n")
    textrbl("predict", "--detector", "mine:find", "--input", "photos", "--out", "preds.json")
    found = [
        (record["video_id"], record["frame"], record["bbox"], record["score"])
        for record in json.loads(Path("preds.json").read_text())
    ]
    assert found == [(name, 0, [1, 2, 160, 10], 0.5) for name in "ab"]
    with pytest.raises(InputError, match="returned for frame 0 is not a list"):
        predict(lambda rgb: [[1, 2, 3]], input="photos")
    assert (
        "Did you mean 'dbnet'"
        in textrbl("predict", "--detector", "dbnett", "--input", "photos", "--out", "p.json", code=2).stderr
    )


def test_an_onnx_model():
    onnx = pytest.importorskip("onnx")
    text = """<ir_version: 8, opset_import: ["": 13]>
    bright (float[1, 3, H, W] x) => (float[1, 1, H, W] y) { m = ReduceMean <axes = [1]> (x) y = Sigmoid(m) }"""
    onnx.save(onnx.parser.parse_model(text), "bright.onnx")
    picture = np.zeros((384, 768, 3), np.uint8)
    picture[100:106, 200:286] = 255
    Image.fromarray(picture).save("a.png")
    predict("onnx:bright.onnx", input="a.png", out="preds.csv")
    assert read_boxes("preds.csv").bbox.tolist() == [
        [196.7, 96.7, 91.6, 11.6]
    ]  # the outline, grown by 1.4 area / perimeter


@pytest.mark.parametrize(("tracker", "ids"), [(None, [7] * 12), ("planar", [1] * 12)])
def test_a_detectors_transcripts_and_ids_are_kept(tracker, ids):
    found = predict(lambda rgb: [{"bbox": [40, 60, 80, 24], "text": "OPEN", "instance_id": 7}], tracker, input=clip())[
        "raw"
    ]
    assert found.text.tolist() == ["OPEN"] * 12 and found.instance_id.tolist() == ids and found.model_made.all()


@pytest.mark.parametrize("tracker", [None, "planar"])
def test_boxes_outside_the_frame_are_kept_and_counted(tracker, caplog):
    found = predict(lambda rgb: [[40, 60, 80, 24], [900, 500, 80, 24], [5, 5, 0, 0]], tracker, input=clip())["raw"]
    assert sorted(found[found.frame == 0].bbox.tolist()) == [[5, 5, 0, 0], [40, 60, 80, 24], [900, 500, 80, 24]]
    assert ("1 of 14 boxes lie outside" if tracker else "12 of 36 boxes lie outside") in caplog.text


def test_a_plug_in_that_works_in_raw_pixels_is_found_out_by_eval(dataset):
    predicted = predict(lambda rgb: [[300, 150, 80, 24]], dataset=dataset, config="lr4x")
    with pytest.raises(InputError, match="--coordinates raw"):
        evaluate(predicted, dataset)


def test_predictions_for_footage_are_complete_labels():
    encode("clips/shop.mp4", [with_word(street(), WORD)] * 5 + [street()] * 2 + [with_word(street(), WORD)] * 5)
    found = predict(lambda rgb: [WORD], "kcf", input="clips/shop.mp4", out="clips/shop.json")["raw"]
    build("clips", configs="raw")
    labels = Dataset().labels(Dataset().manifest.splits[0])
    assert labels[labels.scored].frame.tolist() == found.frame.tolist() == list(range(5)) and labels.model_made.all()


def test_a_recogniser_alone_gets_every_true_box_once(dataset):
    crops, labels = [], Dataset(dataset).labels("test")

    def read(crop):
        crops.append(crop)
        return labels.text[0] if crop.shape[1] > 3 * crop.shape[0] else None

    predicted = predict("truth", reader=read, dataset=dataset, config="raw,lr4x")
    assert len(crops) == 2 * labels.scored.sum()
    for scores in evaluate(predicted, dataset).configs.values():
        assert (scores.f_by_iou["0.95"], scores.tracking.idf1, scores.reading.boxes) == (1, 1, labels.scored.sum())
    mute = predict("truth", reader=lambda crop: None, dataset=dataset, config="blur")
    assert evaluate(predicted | mute, dataset).configs["blur"].reading.accuracy == 0
