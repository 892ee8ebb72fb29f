"""Finding words in place of lines, and training for either."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import street, textrbl
from PIL import Image

from textrbl_ds import InputError, geometry, read_boxes
from textrbl_ds.baselines import load_detector, predict, train
from textrbl_ds.baselines.detectors.heads import NEURAL_DETECTORS
from textrbl_ds.baselines.training.rendered_text import draw_text, font_files
from textrbl_ds.baselines.training.words import gaps_between, lines_of
from textrbl_ds.builder.sample import lettering

WORDS = np.array([[200.0, 190, 110, 30], [335, 190, 130, 30]])
TINY = {"data": "raw", "steps": 2, "batch": 2, "crop": 64}


def sign(folder, boxes):
    """A folder with one photograph of two words in a line, labelled with `boxes`."""
    Path(folder).mkdir()
    picture = street((768, 432)).copy()
    picture[170:240, 170:495] = 235
    for text, (x, y, width, height) in zip(("MAIN", "ROAD"), WORDS.astype(int)):
        ink = lettering.ink(text, "sans-bold", height)
        lettering.paint(picture, np.asarray(Image.fromarray(ink).resize((width, height))), np.full(3, 20), x, y)
    Image.fromarray(picture).save(f"{folder}/a.png")
    rows = (",".join(map(str, [*quad.astype(int), "TEXT"])) for quad in geometry.quads_of(np.array(boxes)))
    Path(folder, "gt_a.txt").write_text("\n".join(rows))
    return folder


def on_the_sign(boxes):
    return boxes.bbox[geometry.intersection(boxes.bbox, np.array([200.0, 190, 265, 30])) > 0]


@pytest.mark.parametrize("detector", NEURAL_DETECTORS)
def test_a_shipped_detector_finds_the_line_or_its_words_without_a_reader(detector):
    photo = Path(sign("photos", WORDS), "a.png")
    assert len(on_the_sign(predict(detector, input=photo)["raw"])) == 1
    textrbl("predict", "--detector", detector, "--level", "word", "--input", photo, "--out", "words.json")
    found = on_the_sign(read_boxes("words.json"))
    assert len(found) == 2 and (geometry.iou(found[np.argsort(found[:, 0])], WORDS) > 0.5).all()


def test_a_reader_does_not_split_what_is_a_word_already():
    found = predict("dbnet", level="word", reader=lambda crop: "A B", input=Path(sign("photos", WORDS), "a.png"))
    assert len(on_the_sign(found["raw"])) == 2 and set(found["raw"].text) == {"A B"}


def test_weights_without_a_word_head_need_a_reader_to_split_their_lines():
    pytest.importorskip("torch")
    weights = train("dbnet", dataset=sign("lines", [[200, 190, 265, 30]]), start="shipped", **TINY).weights
    with pytest.raises(InputError, match="Add --reader"):
        predict("dbnet", level="word", weights=weights, input="lines/a.png")
    found = predict("dbnet", level="word", weights=weights, reader=lambda crop: "MAIN ROAD", input="lines/a.png")
    assert {"MAIN", "ROAD"} <= set(found["raw"].text)
    with pytest.raises(InputError, match="word level"):
        load_detector("stroke", level="word")


def test_one_run_trains_both_levels_and_each_is_judged_on_its_own_labels():
    pytest.importorskip("torch")
    folders = ["--photos", sign("lines", [[196, 186, 273, 38]]), "--words", sign("words", WORDS + (-4, -4, 8, 8))]
    options = ["--data", "raw", "--steps", 2, "--batch", 2, "--crop", 64, "--start", "shipped", "--rendered", 0.5]
    trained = json.loads(textrbl("train", "--detector", "jiang", *folders, *options, "--json").stdout)
    assert list(trained["after"]["f"]) == ["jiang", "jiang-word"] and min(trained["after"]["f"].values()) > 0.6
    only_words = train("dbnet", dataset="words", level="word", start="shipped", **TINY)
    assert list(only_words.after.f) == ["dbnet-word"]


@pytest.mark.parametrize("degrees", [0, 30, -80])
def test_words_join_along_their_own_direction(degrees):
    boxes = [[0, 0, 60, 20], [70, 0, 40, 20], [125, 2, 50, 18], [0, 24, 60, 20], [260, 0, 60, 20]]
    quads = np.array([geometry.rotated(np.array(box, float), degrees, (0, 0)) for box in boxes])
    lines, ignored = lines_of(quads, np.array([False, True, False, False, False]))
    np.testing.assert_allclose(abs(geometry.signed_area(lines)), [175 * 20, 1200, 1200], rtol=0.01)
    assert ignored.tolist() == [True, False, False]
    assert [len(each) for each in lines_of(np.empty((0, 8)), np.empty(0, bool))] == [0, 0]


def test_the_gap_is_between_neighbours_in_a_line_and_not_between_lines():
    quads = geometry.quads_of(np.array([[10.0, 10, 40, 10], [53, 10, 40, 10], [10, 20, 40, 10]]))
    rows, columns = np.nonzero(gaps_between(quads, (40, 120)))
    assert (rows.min(), rows.max()) == (12, 17) and 45 < columns.min() <= 50 and 52 <= columns.max() < 58


@pytest.mark.parametrize("level", ["line", "word"])
def test_rendered_text_lies_under_its_quads(level):
    drawn = 0
    for seed in range(150):
        image = np.full((400, 400, 3), 128, np.uint8)
        for quad in draw_text(np.random.default_rng(seed), image, np.empty((0, 4)), level, font_files(None)):
            x, y, width, height = geometry.bounds(quad).astype(int)
            if min(x, y) >= 0 and max(x + width, y + height) < 400:
                drawn += 1
                assert np.ptp(image[y : y + height, x : x + width].mean(2)) > 5
    assert drawn > 30
    assert not len(draw_text(np.random.default_rng(0), image, np.array([[0.0, 0, 400, 400]]), level, font_files(None)))


def test_a_folder_of_fonts_is_checked_before_training():
    Path("fonts").mkdir()
    with pytest.raises(InputError, match=r"no \.ttf"):
        font_files(Path("fonts"))
    Path("fonts/broken.TTF").write_text("not a font")
    with pytest.raises(InputError, match=r"broken\.TTF: this font cannot be read"):
        font_files(Path("fonts"))
    with pytest.raises(InputError, match="--fonts is for rendered text"):
        train("dbnet", fonts="fonts")
