import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import Pictures, street, textrbl
from PIL import Image, ImageDraw, ImageFont

from textrbl_ds import InputError, geometry
from textrbl_ds._util.progress import silent
from textrbl_ds.baselines import load_detector
from textrbl_ds.baselines.detectors.stroke import features, maps
from textrbl_ds.baselines.detectors.stroke.svm import SVM
from textrbl_ds.baselines.detectors.stroke.temporal import find_captions
from textrbl_ds.baselines.training.stroke import train_stroke
from textrbl_ds.builder.sample import lettering
from textrbl_ds.eval import evaluate
from textrbl_ds.video.frames import Frame


def captioned(text, height=14):
    picture, ink = street((352, 288)) // 3, lettering.ink(text, "sans-bold", height)
    lettering.paint(picture, ink, np.full(3, 255), 20, 200)
    return picture, np.array([20, 200, ink.shape[1], height], float)


def spans(boxes):
    each = (boxes.frame[boxes.instance_id == key] for key in np.unique(boxes.instance_id))
    return [(frames.min(), frames.max()) for frames in each]


def over_clutter(style, seed):
    """A caption in Pillow's own font, which training never sees, over strokes as dense as a shopping street's."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(288, 352)), (0, 0), 1.0)
    picture = Image.fromarray(np.clip(110 + 35 * noise / noise.std(), 0, 255).astype(np.uint8)).convert("RGB")
    draw, font, text = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(18), "Harbour closed until Friday"
    outline = 2 * (style == "outlined")
    left, top, right, bottom = draw.textbbox((50, 120), text, font, stroke_width=outline)
    if style == "boxed":
        draw.rectangle((left - 4, top - 3, right + 4, bottom + 3), (0, 0, 0, 150))
    if style == "shadowed":
        draw.text((52, 122), text, "black", font)
    draw.text((50, 120), text, "white", font, stroke_width=outline, stroke_fill="black")
    return Frame(np.array(picture)), np.array([left, top, right - left, bottom - top], float)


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
    assert spans(boxes) == [(7, 66), (67, 117)]
    assert len(skipped) == 13 and any(skipped)


@pytest.mark.parametrize("style", ["outlined", "shadowed", "boxed"])
@pytest.mark.parametrize("seed", range(3))
def test_a_caption_in_an_unseen_font_is_cut_out_of_clutter(style, seed):
    frame, place = over_clutter(style, seed)
    found = geometry.bounds(load_detector("stroke")(frame).quads)
    assert len(found) == 1 and geometry.iou(found[0], place) > 0.6


def test_it_is_the_search_among_strong_strokes_that_cuts_it_out():
    frame, place = over_clutter("shadowed", 0)
    levels = replace(load_detector("stroke"), strong_searches=()).scan(frame)
    assert geometry.iou(np.vstack([level.boxes for level in levels]), place).max(initial=0) < 0.5


@pytest.mark.parametrize("start", [1, 5, 9, 12])
def test_a_subtitle_of_just_over_a_second_is_found_wherever_the_searches_fall(start):
    blank, shown = street((352, 288)) // 3, captioned("Heavy rain is expected tonight")[0]
    video = Pictures([blank] * start + [shown] * 28 + [blank] * 15)
    assert spans(find_captions("v", video.frames(), load_detector("stroke"))) == [(start, start + 27)]


@pytest.mark.parametrize(("still", "count"), [(45, 0), (90, 1)])
@pytest.mark.parametrize("backwards", [False, True])
def test_text_that_drifts_is_a_caption_only_if_it_stands_for_long(still, count, backwards):
    shown = captioned("Heavy rain is expected tonight")[0]
    pictures = [shown] * still + [np.roll(shown, shift, 1) for shift in range(1, 20)]
    video = Pictures(pictures[::-1] if backwards else pictures)
    assert len(spans(find_captions("v", video.frames(), load_detector("stroke")))) == count


@pytest.mark.parametrize(("second_starts", "count"), [(0, 1), (40, 2)])
def test_words_far_apart_are_one_caption_if_they_come_and_go_together(second_starts, count):
    first, place = captioned("Heavy rain")
    both = first.copy()
    lettering.paint(both, lettering.ink("by tonight", "sans-bold", 14), np.full(3, 255), int(place[2]) + 70, 200)
    detector = load_detector("stroke")
    assert len(detector(Frame(both)).quads) == 2
    video = Pictures([first] * second_starts + [both] * 50)
    boxes = find_captions("v", video.frames(), detector)
    assert len(spans(boxes)) == count
    assert boxes.bbox[:, 0].min() < 22 and (boxes.bbox[:, 0] + boxes.bbox[:, 2]).max() > place[2] + 120


def test_a_model_of_the_papers_features_alone_still_runs():
    frame, place = over_clutter("outlined", 0)
    levels = list(replace(load_detector("stroke"), svm=SVM.constant(-1)).scan(frame))
    is_text = geometry.iou(np.vstack([level.boxes for level in levels]), place) > 0.6
    described = np.vstack([level.features for level in levels])[:, : features.PAPER_FEATURES]
    SVM.fit(described, is_text).save(Path("paper.npz"))
    assert geometry.iou(geometry.bounds(load_detector("stroke", "paper.npz")(frame).quads), place).max() > 0.6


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
