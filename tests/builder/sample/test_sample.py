import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import own_labels, street, textrbl, with_word, write_json
from PIL import Image

from textrbl_ds import InputError, open_video, read_boxes
from textrbl_ds._util.arrays import groups
from textrbl_ds.builder import build, render_sample, stats
from textrbl_ds.builder.sample import lettering
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import miou

SMALL = {"frames": 6, "size": (160, 90)}


def test_a_seed_gives_the_same_clips_and_another_gives_others():
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        render_sample(folder, 1, seed, **SMALL)
    a, b, c = (Path(folder, "sample_000.mp4").read_bytes() for folder in "abc")
    assert a == b != c
    assert read_boxes("a/sample_000.json").frame.min() == 3


def test_the_default_is_a_test_at_100_fps_and_its_keyframes_lose_no_text():
    render_sample("clips", 10, seed=5, size=(480, 270))
    build("clips", configs="raw")
    dataset, exact = Dataset(), read_boxes("clips/reference")
    assert [len(dataset.videos(split)) for split in ("train", "validation", "test")] == [5, 1, 4]
    assert {video.fps for video in dataset.manifest.videos} == {100}
    spans = np.array(
        [
            (own.frame[rows].min(), own.frame[rows].max())
            for _, own in exact.by_video()
            for _, rows in groups(own.instance_id)
        ]
    )
    assert (spans[:, 0] > 3).sum() >= 3 and (spans[:, 1] < 59).sum() >= 3 and exact.ignore.any()
    assert miou("clips/reference").miou > 0.9


def test_easy_signs_stay_in_view_and_need_one_keyframe():
    textrbl("sample", "clips", "--easy", "--videos", 2, "--frames", 20, "--size", "320x180")
    keyframes, exact = read_boxes("clips/sample_001.json"), read_boxes("clips/reference/sample_001.json")
    assert set(keyframes.frame) == {3} and len(exact) == 17 * len(keyframes)
    with pytest.raises(InputError, match="--easy is for street"):
        render_sample("other", easy=True, captions=True)


def test_edited_keyframes_are_not_overwritten():
    render_sample("clips", 2, **SMALL)
    render_sample("clips", 1, **SMALL)
    assert not Path("clips/sample_001.mp4").exists()
    write_json("clips/sample_000.json", [])
    with pytest.raises(InputError, match="will not be overwritten"):
        render_sample("clips", 1, **SMALL)


def test_every_letter_of_the_phrases_is_in_every_font():
    letters = set(Path(lettering.__file__).with_name("phrases.txt").read_text("utf-8")) - set(" \n")
    for font in set(lettering.FONTS):
        missing = bytes(lettering._face(font, 20).getmask("\u0e01"))
        assert [letter for letter in letters if bytes(lettering._face(font, 20).getmask(letter)) == missing] == []


def test_a_filmed_photograph_keeps_its_text_under_its_truth():
    Path("photos").mkdir()
    Image.fromarray(picture := with_word(street(), (200, 120, 100, 30))).save("photos/door.png")
    Path("photos/gt_door.txt").write_text("200,120,300,120,300,150,200,150,OPEN\n")
    textrbl("sample", "clips", "--photos", "photos", "--frames", 20, "--size", "480x270")
    quad, frame = read_boxes("clips/reference/door.json").quad[-1], open_video("clips/door.mp4").frame(19)
    back = cv2.getPerspectiveTransform(
        quad.reshape(4, 2).astype(np.float32) - 0.5, np.float32([[0, 0], [100, 0], [100, 30], [0, 30]]) - 0.5
    )
    assert (
        np.corrcoef(cv2.warpPerspective(frame.rgb, back, (100, 30)).ravel(), picture[120:150, 200:300].ravel())[0, 1]
        > 0.97
    )


def test_stats_and_show(dataset):
    total = stats(dataset).total
    assert (total.videos, total.frames) == (8, 96) and all(total.difficulty.values())
    assert json.loads(textrbl("stats", "--dataset", dataset, "--json").stdout)["splits"]["test"]["videos"] == 6
    textrbl("show", "--dataset", dataset, "--predictions", write_json("p.json", own_labels(dataset, 0.3)), "--frame", 7)
    colours = {colour for _, colour in Image.open("show.png").getcolors(10**7)}
    assert {(40, 220, 100), (70, 170, 255)} <= colours
    textrbl("show", "sample_001", "--dataset", dataset, "--out", "clip.mp4")
    assert open_video("clip.mp4").length == 12
