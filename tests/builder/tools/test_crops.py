import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import psnr, textrbl, write_json
from PIL import Image

from textrbl_ds import InputError, geometry
from textrbl_ds.builder import build, export
from textrbl_ds.dataset import Dataset


def index(folder):
    return [json.loads(line) for line in Path(folder, "labels.jsonl").read_text("utf-8").splitlines()]


def test_every_scored_box_is_cropped_in_every_config(dataset):
    said = textrbl("export", "--format", "crops", "--out", "out", "--split", "train", "--dataset", dataset).stdout
    rows, labels = index("out"), Dataset(dataset).labels("train")
    assert (
        sorted(row["text"] for row in rows) == sorted(labels.text[labels.scored]) and f"{3 * len(rows)} crops" in said
    )
    assert len(list(Path("out").rglob("*.png"))) == 3 * len(rows)
    raw, blur, low = (Image.open(Path("out", path)) for path in rows[0]["images"].values())
    assert raw.size == blur.size and low.height == pytest.approx(raw.height / 4, abs=1)
    assert list(rows[0]["smear"]) == ["blur"]
    assert (
        Path("out/lr4x-train.txt").read_text("utf-8").splitlines()[0]
        == f"{rows[0]['images']['lr4x']}\t{rows[0]['text']}"
    )


def test_a_turned_word_comes_out_upright_and_its_pair_shows_the_same():
    quad, picture = geometry.rotated(np.array([60.0, 80, 120, 40]), 30), np.zeros((200, 240, 3), np.uint8)
    left_half = geometry.rotated(np.array([55.0, 75, 65, 50]), 30, about=(120, 100))
    cv2.fillPoly(picture, [left_half.reshape(4, 2).round().astype(np.int32)], (255, 0, 0))
    labels = [
        {"frame": 0, "quad": quad.tolist(), "text": "-50%\tOFF"},
        {"frame": 0, "bbox": [0, 0, 30, 12]},
        {"frame": 0, "bbox": [0, 170, 30, 12], "ignore": True},
    ]
    write_json("photos/shop.json", labels)
    Image.fromarray(picture).save("photos/shop.png")
    build("photos", configs="raw,lr2x,noise5")
    assert export("crops", "out", config="raw,lr2x", height=32).boxes == 2
    (row,) = (row for row in index("out") if row["text"])
    raw, low = (np.asarray(Image.open(Path("out", path))) for path in row["images"].values())
    assert raw.shape == low.shape == (32, 96, 3) and psnr(raw, low) > 28
    assert raw[:, :44, 0].min() > 200 and raw[:, 52:].max() < 50 and raw[..., 2].max() < 60
    assert row["text"] == "-50%\tOFF"
    assert Path(f"out/raw-{row['split']}.txt").read_text() == f"{row['images']['raw']}\t-50% OFF\n"


@pytest.mark.parametrize(
    ("format", "options", "cause"),
    [
        ("crops", {"config": "raw,lr8x"}, "lr8x"),
        ("crops", {"height": 0}, "--height"),
        ("coco", {"height": 32}, "crops"),
    ],
)
def test_bad_options_leave_nothing(format, options, cause, dataset):
    with pytest.raises(InputError, match=cause):
        export(format, "out", dataset, **options)
    assert not Path("out").exists()
