import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import clip, psnr, street, textrbl
from PIL import Image

from textrbl_ds import InputError
from textrbl_ds.baselines import predict
from textrbl_ds.baselines.restoration import text_sums
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate


def whole_frame(rgb):
    return [[rgb.shape[1] / 4, rgb.shape[0] / 2, rgb.shape[1] / 2, rgb.shape[0] / 4]]


@pytest.mark.parametrize("tracker", [None, "still"])
def test_boxes_come_back_from_the_restored_size(tracker):
    found = predict(
        whole_frame, tracker, restore=lambda rgb: Image.fromarray(rgb).resize((640, 720)), input=clip(frames=2)
    )
    assert found["raw"].bbox.tolist() == [[80, 90, 160, 45]] * 2 and not found.restoration


def test_a_reader_sees_the_restored_text_at_the_true_boxes(dataset):
    seen = {}
    for name, restore in {"plain": None, "large": lambda rgb: 255 - cv2.resize(rgb, None, fx=2, fy=2)}.items():
        crops = seen[name] = []
        predicted = predict("truth", reader=crops.append, restore=restore, dataset=dataset, split="train", config="raw")
        assert evaluate(predicted, dataset, split="train").configs["raw"].f_by_iou["0.95"] == 1
    assert psnr(seen["plain"][0], 255 - seen["large"][0]) > 22


def test_psnr_and_ssim_are_of_the_text_against_raw(dataset):
    source = Dataset(dataset)
    sharp = (frame.rgb for frame in source.frames(source.videos("train")[0], "raw"))
    # The detector finds nothing to track, and every frame is measured all the same.
    options = {"dataset": dataset, "split": "train", "config": "lr4x"}
    oracle = predict(lambda rgb: [], "still", restore=lambda rgb: next(sharp)[:268], **options).restoration["lr4x"]
    assert (oracle.psnr, oracle.ssim) == (None, pytest.approx(1)) and next(sharp, None) is None
    assert 10 < oracle.psnr_before < 30 and 0.2 < oracle.ssim_before < 0.9

    Path("mine.py").write_text("same = lambda rgb: rgb\n")
    command = "predict --detector truth --restore mine:same --split train --config raw,lr4x --out p.json --json"
    figures = json.loads(textrbl(*command.split(), "--dataset", dataset).stdout)["restoration"]
    assert figures["raw"]["psnr"] is None
    assert figures["lr4x"]["psnr"] == figures["lr4x"]["psnr_before"] == pytest.approx(oracle.psnr_before)


def test_only_text_pixels_count_and_each_once():
    raw = np.minimum(street(), 200)
    changed = raw + 5
    changed[:, 200:] = 0
    pixels, error, _ = text_sums(changed, raw, np.array([[10.0, 10, 40, 20], [30, 10, 40, 20], [-9, 170, 19, 50]]))
    assert (pixels, error / pixels) == (60 * 20 + 10 * 10, 25)


def test_ssim_is_scikit_images():
    """Recorded from `structural_similarity` on luma, with `gaussian_weights` and without the sample covariance."""
    y, x = np.mgrid[:40, :60]
    raw = np.dstack([x * y % 256, x * 4, y * 6]).astype(np.uint8)
    pixels, _, ssim = text_sums(np.roll(raw, 1, axis=1), raw, np.array([[5.0, 5, 50, 30]]))
    assert ssim / pixels == pytest.approx(0.6338632, abs=1e-6)


@pytest.mark.parametrize(
    ("restore", "cause"),
    [
        (lambda rgb: rgb / 255, "float64"),
        (lambda rgb: rgb.transpose(2, 0, 1), r"\(3, 180, 320\)"),
        (lambda rgb: None, "NoneType"),
        (lambda rgb, sizes=iter(range(90, 0, -1)): rgb[: next(sizes)], "one size"),  # noqa: B008
        ("nowhere:restore", "--restore nowhere:restore"),
    ],
)
def test_a_bad_restoration_is_named(restore, cause):
    with pytest.raises(InputError, match=cause):
        predict(whole_frame, restore=restore, input=clip(frames=2))
