import json
from pathlib import Path

import numpy as np
import pytest
from helpers import Pictures, street, textrbl
from PIL import Image

from textrbl_ds import InputError, geometry
from textrbl_ds._util.progress import silent
from textrbl_ds.baselines import load_detector
from textrbl_ds.baselines.detectors.stroke import maps
from textrbl_ds.baselines.detectors.stroke.temporal import find_captions
from textrbl_ds.baselines.training.stroke import train_stroke
from textrbl_ds.builder.sample import lettering
from textrbl_ds.eval import evaluate
from textrbl_ds.video.frames import Frame


def captioned(text, height=14):
    picture, ink = street((352, 288)) // 3, lettering.ink(text, "sans-bold", height)
    lettering.paint(picture, ink, np.full(3, 255), 20, 200)
    return picture, np.array([20, 200, ink.shape[1], height], float)


@pytest.mark.parametrize("level", [0, 255])
def test_the_filter_answers_bright_and_dark_strokes_but_not_edges(level):
    grey = np.full((20, 40), 128, np.uint8)
    grey[:, 10], grey[:, 30:] = level, level
    response, direction = maps.stroke_map(grey)
    assert response[10, 10] > 190 and direction[10, 10] == maps.VERTICAL
    assert maps.stroke_map(grey.T).direction[10, 10] == maps.HORIZONTAL
    assert not response[:, 25:].any()


def test_the_threshold_is_eq_7():
    assert [maps.density_threshold(np.full((2, 2), mean, np.uint8)) for mean in (0, 10, 30, 50, 90)] == [
        20,
        23,
        30,
        37,
        40,
    ]


@pytest.mark.parametrize(("text", "height"), [("Heavy rain tonight", 13), ("今天我们学校比赛", 20), ("Weather", 48)])
@pytest.mark.parametrize("turned", [False, True])
def test_lines_of_any_size_and_columns_are_found_once(text, height, turned):
    picture, place = captioned(text, height)
    found = load_detector("stroke")(Frame(picture.transpose(1, 0, 2).copy() if turned else picture))
    assert (geometry.iou(geometry.bounds(found.quads), place[[1, 0, 3, 2]] if turned else place) > 0.5).sum() == 1


def test_the_temporal_stage_gives_exact_spans_and_drops_a_flash():
    blank, first, second = (
        street((352, 288)) // 3,
        captioned("Heavy rain is expected tonight")[0],
        captioned("The city council will meet again")[0],
    )
    video = Pictures([blank] * 7 + [first] * 60 + [second] * 51 + [blank] * 20 + [first] * 20 + [blank] * 5)
    detector, skipped = load_detector("stroke"), []
    boxes = find_captions(
        "v", video.frames(), lambda frame, known: skipped.append(len(known)) or detector(frame, known)
    )
    assert [
        (frames.min(), frames.max())
        for frames in (boxes.frame[boxes.instance_id == key] for key in set(boxes.instance_id))
    ] == [(7, 66), (67, 117)]
    assert len(skipped) == 13 and any(skipped)


def test_rendered_captions_through_the_commands():
    textrbl("sample", "clips", "--captions", "--videos", 3, "--seed", 21, "--frames", 100)
    options = ["--captions", "--input", "clips", "--out", "preds.json", "--stages", "stages.png", "--json"]
    assert len(json.loads(textrbl("predict", "--detector", "stroke", *options).stdout)["captions"]) >= 3
    assert evaluate("preds.json", truth="clips/reference", frames="all").configs["raw"].all.f > 0.8
    assert Image.open("stages.png").width > 1000


def test_training_gives_plain_arrays_that_find_text():
    assert train_stroke(None, Path("mine.npz"), 1.0, 0, silent, frames=40) > 0.4
    assert set(np.load("mine.npz", allow_pickle=False).files) == {"mean", "scale", "vectors", "weights", "bias"}
    np.savez("bad.npz", mean=np.array([{}]))
    with pytest.raises(InputError, match="not a model"):
        load_detector("stroke", "bad.npz")
