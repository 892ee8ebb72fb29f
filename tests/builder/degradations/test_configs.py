import json
import sys
import types
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import clip, encode, own_labels, psnr, street, textrbl, with_word, write_json

from textrbl_ds import InputError, load, open_video
from textrbl_ds.builder import build, degrade, degrade_frames, stats, verify
from textrbl_ds.builder.degradations import DEGRADATIONS, config_named
from textrbl_ds.builder.degradations.base import StillDegradation
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate
from textrbl_ds.leaderboard import Board
from textrbl_ds.video.file import VideoFile

SCENE = with_word(street((900, 180)), (200, 60, 80, 24))
EVERY_KIND = "blur,blur20ms,mean3,lr2x,shake8px,defocus3px,noise5,crf35,blur+noise5+lr4x+crf30"


def pan(shifts):
    return [cv2.warpAffine(SCENE, np.array([[1, 0, -float(x)], [0, 1, 0]]), (320, 180)) for x in shifts]


def true_exposure(position, moment, seconds=0.06):
    """Of a pan that is at `position(time)`."""
    return np.mean(pan(position(moment + np.linspace(-0.5, 0.5, 61)[:-1] * seconds + seconds / 120)), axis=0)


def stored(config, out="textrbl"):
    dataset = Dataset(out)
    return [frame.rgb for frame in dataset.frames(dataset.manifest.videos[0], config)]


def labelled(path, **options):
    write_json("clips/shop.json", [{"frame": 0, "bbox": [200, 60, 80, 24]}])
    return build("clips", image_format="png", **options)


@pytest.mark.parametrize(("fps", "milliseconds"), [(25, 60), (30, 60), (60, 60), (30, 150)])
def test_blur_is_a_smear_and_not_ghosts(fps, milliseconds):
    def position(time):
        return 300 * time + 200 * time**2

    frames = pan(position(np.arange(9) / fps))
    blurred, truth = (
        list(degrade_frames(frames, f"blur{milliseconds}ms", fps))[4],
        true_exposure(position, 4 / fps, milliseconds / 1000),
    )
    inner = np.s_[:, 40:-40]
    assert psnr(blurred[inner], truth[inner]) > 43 and psnr(frames[4][inner], truth[inner]) < 28


def test_at_100_fps_it_is_equation_1():
    frames = pan(range(0, 36, 3))
    assert np.array_equal(list(degrade_frames(frames, "blur", 100)), list(degrade_frames(frames, "mean5")))
    nearly = np.array(list(degrade_frames(frames, "blur", 100.3)), int)
    assert 0 < abs(nearly - list(degrade_frames(frames, "mean5"))).max() <= 1


def test_uneven_frames_are_exposed_by_their_timestamps():
    times = [0, 30, 50, 100, 120, 170, 200]
    labelled(encode("clips/shop.mp4", pan(np.array(times) * 0.3), pixels="yuv444p", milliseconds=times))
    assert psnr(stored("blur")[3][:, 40:-40], true_exposure(lambda time: 300 * time, 0.1)[:, 40:-40]) > 40
    assert load("blur", "test")[3]["objects"]["smear"] == pytest.approx([18], abs=0.3)


def test_repeated_frames_are_smeared_like_the_rest():
    labelled(encode("clips/shop.mp4", pan(np.arange(18) // 2 * 16), pixels="yuv444p"))
    blurred, truth = stored("blur"), true_exposure(lambda time: 240 * time, 8 / 30)
    assert (blurred[8] == blurred[9]).all() and psnr(blurred[9][:, 40:-40], truth[:, 40:-40]) > 40
    assert [row["objects"]["smear"][0] for row in load("blur", "test")][6:12] == pytest.approx([14.4] * 6, abs=0.3)


@pytest.mark.parametrize("options", [{}, {"blur_n": 5}])
def test_no_window_crosses_a_cut(options):
    labelled(encode("clips/shop.mp4", pan([0] * 4) + [street(seed=5)] * 4), **options)
    assert min(psnr(blur, raw) for blur, raw in zip(stored("blur"), stored("raw"))) > 45
    assert Dataset().video("shop").cuts == (4,)


def test_a_trimmed_clip_has_the_blur_of_the_whole():
    labelled(encode("clips/shop.mp4", pan(np.arange(40) * 3)))
    whole = stored("blur")
    Path("clips/clips.csv").write_text("video_id,start,end\nshop,17,22\n")
    build("clips", force=True)
    assert np.array_equal(stored("blur"), whole[17:23])


def test_the_doses():
    dot = np.zeros((101, 101, 3), np.uint8)
    dot[49:52, 49:52] = 255
    for config, variance in (("shake24px", 24**2 / 12), ("defocus6px", 6**2 / 2)):
        spot = cv2.moments(degrade(dot, config, seed=3)[..., 0])
        assert (spot["m10"] / spot["m00"], spot["m01"] / spot["m00"]) == pytest.approx((50, 50), abs=0.1)
        assert (spot["mu20"] + spot["mu02"]) / spot["m00"] == pytest.approx(variance + 4 / 3, rel=0.06)
    levels = np.repeat([30, 128], 100)[:, None, None] * np.ones((200, 200, 3))
    noise = degrade(levels.astype(np.uint8), "noise8") - levels
    assert noise[100:].std() == pytest.approx(8, rel=0.03) and noise[:100].std() < 6 and abs(noise.mean()) < 0.1
    picture = street((321, 181))
    assert 20 < psnr(degrade(picture, "crf40"), picture) < psnr(degrade(picture, "crf15"), picture) - 4


def test_a_shake_is_smooth_in_time_and_follows_its_seed():
    frames = list(degrade_frames([SCENE] * 31, "shake20px", seed=1))
    assert psnr(frames[0], frames[1]) > psnr(frames[0], degrade(SCENE, "shake20px", seed=2)) + 6
    assert (frames[0] == degrade(SCENE, "shake20px", seed=1)).all() and (frames[0] != frames[30]).any()


@pytest.mark.parametrize("image_format", ["jpeg", "png"])
def test_every_config_comes_of_one_decoding_and_is_repeatable(monkeypatch, image_format):
    clip(size=(322, 182))
    passes, frames = [], VideoFile.frames
    monkeypatch.setattr(VideoFile, "frames", lambda self, *span: passes.append(span) or frames(self, *span))
    names = build("clips", configs=EVERY_KIND, image_format=image_format).configs
    assert len(passes) == 1 and verify().ok
    for name in reversed(names):
        build("clips", "again", configs=[name], image_format=image_format, workers=1)
    assert Dataset("again").video("shop").files == Dataset().video("shop").files
    assert all(20 < psnr(stored(name)[5], stored("raw")[5]) < 60 for name in names[1:] if "lr" not in name)
    assert set(stats().smear) == {"blur", "blur20ms", "mean3", "shake8px", names[-1]}
    assert (stats().smear["blur"].median, stats().smear["shake8px"].median) == (pytest.approx(3.6, abs=0.1), 8)
    assert "| `shake8px` | 8.0 | 8.0 | 8.0 | 0% |" in Path("textrbl/README.md").read_text()


def test_labels_without_ids_have_a_smear_too():
    clip()
    write_json(
        "clips/shop.json",
        [{"frame": n, "bbox": [40 + 2 * n, y, 80, 24], "keyframe": False} for n in range(12) for y in (60, 120)],
    )
    build("clips")
    assert [row["objects"]["smear"] for row in load("blur", "test")][:2] == [[1.8, 1.8], [3.6, 3.6]]


def test_build_says_when_blur_hardly_blurs():
    encode("clips/shop.mp4", pan([0] * 6))
    write_json("clips/shop.json", [{"frame": 0, "bbox": [200, 60, 80, 24]}])
    assert "hardly blurred" in (said := textrbl("build", "clips").stdout) and "--configs shake4px" in said
    assert "hardly" not in textrbl("build", "clips", "--configs", "shake4px").stdout


@pytest.mark.parametrize(
    "name", ["noise", "lr4", "lr1x", "lr2.5x", "shake8", "blurr", "crf99", "raw+lr4x", "blur+", "../x"]
)
def test_a_name_that_is_no_config(name):
    with pytest.raises(InputError):
        config_named(name)


class Dim(StillDegradation):
    unit, doses = "pc", (1, 99)

    def description(self):
        return f"{self.dose:g}% darker"

    def degraded(self, picture, setting):
        return [(channel * (1 - self.dose / 100)).astype(np.uint8) for channel in picture.channels()]


def test_a_new_degradation_is_one_class_and_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "dimming", types.SimpleNamespace(Dim=Dim))
    monkeypatch.setitem(DEGRADATIONS, "dim", "dimming:Dim")
    source = open_video(clip()).frame(0).rgb
    build("clips", configs="dim50pc+lr2x", image_format="png")
    row = load("dim50pc+lr2x", "test")[0]
    assert np.mean(row["image"]) == pytest.approx(source.mean() / 2, abs=1) and row["objects"]["bbox"] == [
        [20, 30, 40, 12]
    ]
    assert "50% darker; then antialiased" in Path("textrbl/README.md").read_text()
    predictions = write_json("preds.json", own_labels("textrbl"))
    assert list(json.loads(textrbl("eval", predictions, "--json").stdout)["configs"]) == ["raw", "dim50pc+lr2x"]
    assert evaluate(predictions).configs["dim50pc+lr2x"].all.f == 1
    assert Board().submit(predictions, "mine").f == {"raw": 1, "dim50pc+lr2x": 1}
