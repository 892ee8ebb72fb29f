import json
import re

import numpy as np
import pytest
from helpers import box, own_labels, textrbl, write_json

from textrbl_ds import InputError
from textrbl_ds.dataset.manifest import image_ids
from textrbl_ds.eval import evaluate


def respelled(records, change):
    return [{**record, "bbox": change(*record["bbox"])} for record in records]


MISTAKES = {
    "--frame-base 1": lambda records: [{**record, "frame": record["frame"] + 1} for record in records],
    "--box-format xyxy": lambda records: respelled(records, lambda x, y, w, h: [x, y, x + w, y + h]),
    "--box-format cxcywh": lambda records: respelled(records, lambda x, y, w, h: [x + w / 2, y + h / 2, w, h]),
    "--coordinates normalized": lambda records: respelled(
        records, lambda x, y, w, h: [x / 480, y / 270, w / 480, h / 270]
    ),
    "--coordinates lr4x": lambda records: respelled(records, lambda *numbers: [number / 4 for number in numbers]),
}


@pytest.mark.parametrize("flag", MISTAKES)
def test_a_wrong_convention_is_refused_with_the_flag_that_declares_it(flag, dataset):
    write_json("preds.json", MISTAKES[flag](own_labels(dataset)["raw"]))
    refusal = textrbl("eval", "preds.json", "--dataset", dataset, code=2)
    assert flag in refusal.stderr and "preds.json" in refusal.stderr and not refusal.stdout
    scored = json.loads(textrbl("eval", "preds.json", "--dataset", dataset, "--json", *flag.split()).stdout)
    assert scored["configs"]["raw"]["all"]["f"] == 1


FRAMES = {
    "--box-format yxhw": lambda x, y, w, h: [y, x, h, w],
    "--box-format yxyx": lambda x, y, w, h: [y, x, y + h, x + w],
    "--coordinates 1000x1000": lambda x, y, w, h: [x / 0.48, y / 0.27, w / 0.48, h / 0.27],
    "--box-format yxyx --coordinates 1000x1000": lambda x, y, w, h: [
        y / 0.27,
        x / 0.48,
        (y + h) / 0.27,
        (x + w) / 0.48,
    ],
    "--coordinates 640x640": lambda x, y, w, h: [x * 4 / 3, y * 64 / 27, w * 4 / 3, h * 64 / 27],
    "--box-format xyxy --coordinates 320x180": lambda x, y, w, h: [x / 1.5, y / 1.5, (x + w) / 1.5, (y + h) / 1.5],
    "--coordinates letterbox960": lambda x, y, w, h: [2 * x, 2 * y + 210, 2 * w, 2 * h],
}


@pytest.mark.parametrize("flags", FRAMES)
def test_other_frames_and_axes_are_recognised_in_a_real_models_boxes(flags, dataset):
    random = np.random.default_rng(0)
    rough = respelled(own_labels(dataset)["raw"], lambda *box: (box + random.normal(0, 0.04 * box[3], 4)).tolist())
    rough = rough[::2] + [{**r, "bbox": random.uniform(5, 200, 4).tolist(), "instance_id": None} for r in rough[::9]]
    with pytest.raises(InputError) as refusal:
        evaluate(respelled(rough, FRAMES[flags]), dataset)
    named = re.findall(r"pass --([\w-]+) (\w+)", str(refusal.value))
    assert " ".join(f"--{option} {value}" for option, value in named) == flags
    declared = {option.replace("-", "_"): value for option, value in named}
    scored = evaluate(respelled(rough, FRAMES[flags]), dataset, **declared)
    assert scored.configs["raw"].all.counts == evaluate(rough, dataset).configs["raw"].all.counts


def test_a_resized_frame_is_recognised_without_the_frames_size():
    truth = [box(0, (70 * n + 20, 50 * n + 10, 40, 20)) for n in range(4)]
    resized = respelled(truth, lambda x, y, w, h: [x / 2, y * 1.25, w / 2, h * 1.25])
    with pytest.raises(InputError, match=r"--coordinates scale0\.5x1\.25\."):
        evaluate(resized, truth=truth)
    assert evaluate(resized, truth=truth, coordinates="scale0.5x1.25").configs["raw"].all.f == 1
    with pytest.raises(InputError, match="gives no frame size"):
        evaluate(resized, truth=truth, coordinates="640x360")
    assert evaluate(resized[:1], truth=truth).configs["raw"].all.f == 0


def test_raw_pixels_for_low_resolution(dataset):
    raw = own_labels(dataset)["raw"]
    with pytest.raises(InputError, match="--coordinates raw"):
        evaluate({"lr4x": raw}, dataset)
    assert evaluate(raw, dataset, config="lr4x", coordinates="raw").configs["lr4x"].all.f == 1


def test_frames_from_one_are_seen_even_if_none_is_past_the_end(dataset):
    late = MISTAKES["--frame-base 1"]([record for record in own_labels(dataset)["raw"] if record["frame"] < 10])
    with pytest.raises(InputError, match="--frame-base 1"):
        evaluate(late, dataset)


def test_a_merely_bad_model_is_scored(dataset):
    good, random = own_labels(dataset)["raw"], np.random.default_rng(0)
    bad_models = [
        respelled(good, lambda *_: random.uniform([0, 0, 5, 5], [400, 220, 80, 50]).tolist()),
        respelled(good, lambda x, y, w, h: [x + 0.6 * w, y, w, h]),
        respelled(good, lambda *_: [0, 0, 480, 270]),
        [record for record in good if record["frame"] > 3],
        good[:1],
        respelled(good, lambda x, y, w, h: [x, y + h, w, h]),
        respelled(good, lambda x, y, w, h: [x - w / 2, y - h / 2, 2 * w, 2 * h]),
    ]
    assert all(evaluate(records, dataset).configs["raw"].all.f < 1 for records in bad_models)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (box(5, video_id="sample_00"), "no video 'sample_00'. Did you mean"),
        (box(99, video_id="sample_000"), "no frame 99"),
        ({"image_id": 5, "bbox": [1, 1, 9, 9]}, "image_id is not one of"),
    ],
)
def test_an_unknown_place_is_refused_by_record(record, cause, dataset):
    with pytest.raises(InputError, match=f"record 2: .*{cause}"):
        evaluate([own_labels(dataset)["raw"][0], record], dataset)


def test_other_splits_are_passed_over_unless_they_are_all(dataset):
    stray = box(5, video_id="sample_006")
    result = evaluate([*own_labels(dataset)["raw"], stray], dataset)
    assert result.configs["raw"].all.f == 1 and "1 predictions are for other splits" in result.notes[-1]
    with pytest.raises(InputError, match="--split train"):
        evaluate([stray], dataset)


def test_image_ids_stand_for_video_and_frame(dataset):
    records = [
        {"image_id": int(image_ids(r["video_id"], np.array([r["frame"]]))[0]), "bbox": r["bbox"]}
        for r in own_labels(dataset)["raw"]
        if "ignore" not in r
    ]
    assert evaluate(records, dataset).configs["raw"].all.f == 1
    assert image_ids("shop", np.array([0])).tolist() == [443094623310227]


def test_gaps_in_the_truth_must_be_explained():
    truth, predictions = [box(0), box(5)], [box(frame) for frame in range(6)]
    with pytest.raises(InputError, match="--frames labelled"):
        evaluate(predictions, truth=truth)
    assert [
        evaluate(predictions, truth=truth, frames=meaning).configs["raw"].all.fp for meaning in ("labelled", "all")
    ] == [0, 4]


def test_a_label_file_serves_every_config(sample):
    result = evaluate(own_labels(sample / "textrbl"), truth=sample / "textrbl" / "labels" / "test.parquet")
    assert [scores.all.f for scores in result.configs.values()] == [1, 1, 1]
