import os

import numpy as np
import pytest
from helpers import clip, psnr, python, write_json

from textrbl_ds import geometry, load
from textrbl_ds.builder import build
from textrbl_ds.eval import evaluate

OLD_DATASETS = os.environ.get("TEXTRBL_OLD_DATASETS")  # a folder that holds datasets 3.6
LOAD = """
import sys, datasets
rows = datasets.load_dataset("textrbl", "blur")["test"]
streamed = next(iter(datasets.load_dataset("textrbl", "blur", split="test", streaming=True)))
assert streamed["objects"] == rows[0]["objects"] and streamed["image"].size == (320, 180)
assert datasets.load_dataset("textrbl").column_names["test"][0] == "image" and "textrbl_ds" not in sys.modules
print(datasets.__version__, len(rows), rows[0]["objects"]["bbox"])
"""


@pytest.mark.parametrize(
    "old",
    [False, pytest.param(True, marks=pytest.mark.skipif(not OLD_DATASETS, reason="TEXTRBL_OLD_DATASETS is not set"))],
)
def test_load_dataset_needs_no_code_of_ours_and_is_never_stale(old):
    env = os.environ | ({"PYTHONPATH": OLD_DATASETS} if old else {})
    clip()
    for x in (40.0, 41.0):
        write_json("clips/shop.json", [{"frame": 0, "bbox": [x, 60, 80, 24]}])
        build("clips")
        version, loaded = python(LOAD, env).split(" ", 1)
        assert loaded == f"12 [[{x}, 60.0, 80.0, 24.0]]" and (version.startswith("3.6") or not old)


def test_load_and_the_script_are_never_stale(tmp_path):
    from textrbl_ds.loading_script import TextRBL

    clip()
    for x in (40, 41):
        write_json("clips/shop.json", [{"frame": 0, "bbox": [x, 60, 80, 24]}])
        build("clips")
        script = TextRBL(config_name="lr4x", cache_dir=str(tmp_path / "cache"))
        script.download_and_prepare()
        rows = load("lr4x", "test")
        assert list(script.as_dataset(split="test")) == list(rows)
        assert rows[0]["objects"]["bbox"] == [[x / 4, 15, 20, 6]]


def test_rows_are_paired_and_their_boxes_score_one(dataset):
    configs = {config: load(config, "test", dataset) for config in ("raw", "blur", "lr4x")}
    assert len({tuple(zip(rows["image_id"], rows["frame"], rows["timestamp"])) for rows in configs.values()}) == 1
    assert [rows[0]["image"].size for rows in configs.values()] == [(480, 270), (480, 270), (120, 67)]
    assert psnr(configs["blur"][5]["image"], np.asarray(configs["raw"][5]["image"])) < 32
    predictions = {
        config: [
            {"image_id": key, "bbox": bbox}
            for key, objects in zip(rows["image_id"], rows["objects"])
            for bbox in objects["bbox"]
        ]
        for config, rows in configs.items()
    }
    assert [scores.all.f for scores in evaluate(predictions, dataset).configs.values()] == [1, 1, 1]
    assert set(load(dataset=dataset)) == {"train", "validation", "test"}


def test_the_torch_datasets(dataset):
    torch = pytest.importorskip("torch")
    from textrbl_ds.torch_data import PairedFrames, TextFrames, collate

    mix = TextFrames("mix", dataset=dataset)
    batch = next(iter(torch.utils.data.DataLoader(mix, batch_size=3, collate_fn=collate)))
    assert len(mix) == len(TextFrames("raw", dataset=dataset)) == 12
    assert batch["config"] == ["raw", "blur", "lr4x"] and batch["image"][2].shape == (3, 67, 120)
    assert batch["boxes"][2].numpy() == pytest.approx(TextFrames("raw", dataset=dataset)[2]["boxes"].numpy() / 4)
    pair = PairedFrames("lr4x", dataset=dataset)[-1]
    assert (pair["input"].shape, pair["target"].shape, pair["frame"]) == ((3, 67, 120), (3, 268, 480), 14)


def test_a_transform_and_aligned_crops_around_text(dataset):
    pytest.importorskip("torch")
    from textrbl_ds.torch_data import PairedFrames, TextFrames

    assert TextFrames(dataset=dataset, transform=lambda item: item["frame"])[1] == 4
    crops, whole, labels = (
        PairedFrames("lr4x", dataset=dataset, crop=96),
        PairedFrames("lr4x", dataset=dataset),
        TextFrames(dataset=dataset),
    )
    for index in range(len(crops)):
        x, y, width, height = crops[index]["window"]
        assert (crops[index]["target"] == whole[index]["target"][:, y : y + 96, x : x + 96]).all()
        assert (crops[index]["input"] == whole[index]["input"][:, y // 4 : y // 4 + 24, x // 4 : x // 4 + 24]).all()
        boxes = labels[index]["boxes"].numpy()
        held = geometry.intersection(boxes, np.array([x, y, width, height])) / np.minimum(boxes[:, 2:], 96).prod(1)
        assert held.max() > 0.8
    before = crops[0]["window"]
    crops.set_epoch(1)
    assert crops[0]["window"] != before


def test_shuffled_items_are_the_rows_of_load():
    pytest.importorskip("torch")
    from textrbl_ds.torch_data import TextFrames

    for name, frames in (("a", (2, 2, 5)), ("b", (1, 4))):
        clip(name, seed=len(frames))
        boxes = [{"frame": n, "bbox": [8 * k, 60, 80, 24], "text": f"{name}{k}"} for k, n in enumerate(frames)]
        write_json(f"clips/{name}.json", [box | {"keyframe": False} for box in boxes])
    build("clips", configs="lr4x", split="train")
    items, rows = TextFrames("lr4x"), load("lr4x", "train")
    for index in np.random.default_rng(0).permutation(len(rows)).tolist():
        item, row = items[index - len(rows)], rows[index]
        assert (item["video_id"], item["frame"], item["texts"]) == (
            row["video_id"],
            row["frame"],
            row["objects"]["text"],
        )
        assert item["boxes"].tolist() == row["objects"]["bbox"] and item["quads"].tolist() == row["objects"]["quad"]
        assert (item["image"].permute(1, 2, 0).numpy() == np.asarray(row["image"])).all()
