"""A build adds and updates. It loses nothing that it was not told to remove."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import clip, encode, python, street, textrbl, with_word, write_json

from textrbl_ds import InputError, load
from textrbl_ds.builder import IncompleteBuildError, build, stats, verify
from textrbl_ds.builder.pipeline import encoding
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate
from textrbl_ds.eval.reporting.tables import provenance


def splits():
    return {entry.video_id: entry.split for entry in Dataset().manifest.videos}


def files(config):
    return [entry.files[config] for entry in Dataset().manifest.videos]


@pytest.fixture
def three():
    for seed, name in enumerate("abc"):
        clip(name, seed=seed)


@pytest.fixture
def encoded(monkeypatch):
    """The names of the configs that get encoded."""
    names, real = set(), encoding.encode

    def spy(pictures, wanted, configs, *rest):
        names.update(config.name for config in configs)
        return real(pictures, wanted, configs, *rest)

    monkeypatch.setattr(encoding, "encode", spy)
    return names


def test_building_one_video_keeps_the_others(three):
    build("clips")
    before = Dataset().manifest
    assert "Kept from earlier builds, until --prune removes them: b, c." in build("clips/a.mp4").notes
    assert Dataset().manifest == before


def test_pruned_footage_comes_back_to_its_split_under_any_name(three):
    build("clips")
    before = splits()
    trained = next(name for name in before if before[name] == "train")
    kept = next(name for name in before if before[name] == "validation")
    build(f"clips/{kept}.mp4", prune=True)
    assert splits() == {kept: "validation"} and verify().ok
    for ending in ("mp4", "json"):
        Path(f"clips/{trained}.{ending}").rename(f"clips/zebra.{ending}")
    build("clips")
    assert splits() == {"zebra" if name == trained else name: split for name, split in before.items()}


def test_two_folders_add_up_and_a_name_in_both_is_refused():
    clip("a", folder="first")
    clip("b", seed=1, folder="second")
    build("first", split="train")
    build("second", split="test")
    assert splits() == {"a": "train", "b": "test"}
    clip("a", seed=2, folder="third")
    with pytest.raises(IncompleteBuildError, match="another video of this name"):
        build("third")
    assert verify().ok


def test_a_plain_rebuild_keeps_the_recipe(three):
    build("clips", tracker="kcf", blur_n=3, scale=2, image_format="png", detect_failure=False)
    before = Dataset().manifest
    assert {video.work for video in build("clips").videos} == {"unchanged"} and Dataset().manifest == before
    clip("d", seed=3)
    build("clips")
    after = Dataset().manifest
    assert (after.parameters, after.configs) == (before.parameters, before.configs)
    assert after.videos[-1].labelling == before.videos[0].labelling and after.config_names == ("raw", "blur", "lr2x")


def test_an_option_for_one_video_leaves_the_labels_of_the_others(three):
    build("clips")
    build("clips/a.mp4", tracker="kcf")
    assert [video.tracker for video in build("clips").videos] == ["kcf", "planar", "planar"]
    assert {video.work for video in build("clips", force=True).videos} == {"built"}


def test_adding_or_changing_a_config_encodes_no_other(three, encoded):
    build("clips")
    before = files("raw"), files("lr4x")
    for options, name in (({"configs": "noise5"}, "noise5"), ({"scale": 2}, "lr2x"), ({"blur_n": 3}, "blur")):
        encoded.clear()
        build("clips/a.mp4", **options)
        assert encoded == {name} and (files("raw"), files("lr4x")) == before and verify().ok
    assert build("clips", configs="raw,noise5", prune=True).configs == ("raw", "noise5")
    assert not Path("textrbl/lr4x").exists() and verify().ok


def test_a_bad_label_file_and_a_changed_option_keep_the_video_and_its_labels(three):
    build("clips")
    before, labels = splits(), Dataset().labels(splits()["a"]).to_records()
    Path("clips/a.json").write_text("[{")
    with pytest.raises(IncompleteBuildError, match=r"a\.json"):
        build("clips", image_format="png", prune=True)
    dataset = Dataset()
    assert splits() == before and dataset.labels(before["a"]).to_records() == labels and verify().ok
    assert next(dataset.images(dataset.video("a"), "raw")).data.startswith(b"\x89PNG")


def test_a_change_that_needs_missing_footage_changes_nothing(three):
    build("clips")
    before = Dataset().manifest
    Path("clips/b.mp4").unlink()
    assert "b: its lr2x frames must be made" in textrbl("build", "clips", "--scale", 2, code=2).stderr
    assert Dataset().manifest == before


def test_an_emptied_label_file_drops_nothing(three):
    build("clips")
    write_json("clips/a.json", [])
    assert len(build("clips").videos) == 3


def test_a_second_manual_subset_adds_to_the_first(three):
    for name in "ab":
        build("clips", manual=write_json(f"manual/{name}.json", [{"frame": 5, "bbox": [50, 60, 80, 24]}]))
    assert Dataset().manual().videos == ("a", "b")


def test_a_folder_whose_name_is_a_glob_loads():
    clip()
    build("clips", "my data [v1]")
    assert len(load("blur", "test", "my data [v1]")) == 12
    code = "import datasets; print(len(datasets.load_dataset({!r}, 'blur')['test']))"
    assert python(code.format("my data [v1]")) == "12"
    shutil.move("my data [v1]", "plain")
    build("clips", "plain")
    assert python(code.format("plain")) == "12"


def test_who_made_the_labels_is_in_the_rows_the_card_the_stats_and_the_scores():
    words = [{"frame": 0, "bbox": [40, y, 80, 24]} for y in (30, 70, 110, 150)]
    picture = street()
    for word in words:
        picture = with_word(picture, word["bbox"])
    encode("clips/shop.mp4", [picture] * 3)
    write_json("clips/shop.json", [words[0] | {"origin": "Model"}, words[1] | {"score": 0.5}, *words[2:]])
    build("clips")
    sentence = "25.0% of the scored boxes are model-labelled."
    assert load("raw", "test")[2]["objects"]["origin"] == ["model", "person", "person", "person"]
    assert sentence in Path("textrbl/README.md").read_text() and sentence in textrbl("stats").stdout
    assert sentence in provenance(evaluate([], report="report.html")) and sentence in Path("report.html").read_text()
    assert (
        json.loads(textrbl("eval", write_json("p.json", []), "--json").stdout)["model_labelled"]
        == stats().model_labelled
    )
    write_json("clips/shop.json", [words[0] | {"origin": "robot"}])
    with pytest.raises(InputError, match="record 1: origin is 'robot'; it must be person or model"):
        build("clips")


def test_a_later_release_signs_a_dataset_only_if_it_changes_it(monkeypatch):
    clip()
    build("clips", configs="raw")
    first = Dataset().manifest.package_version
    monkeypatch.setattr("textrbl_ds.builder.pipeline.commit.__version__", "9.0")
    build("clips")
    assert Dataset().manifest.package_version == first
    build("clips", split="train")
    assert Dataset().manifest.package_version == "9.0"
