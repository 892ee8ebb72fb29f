import io
import json
import shutil
import struct
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import clip, own_labels, python, textrbl, write_json

from textrbl_ds.builder import build
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate

LOAD_BACK = """
import datasets, textrbl_ds
datasets.config.USE_PARQUET_EXPORT = False
remote, local = datasets.load_dataset("me/signs", "blur"), datasets.load_dataset("textrbl", "blur")
print([list(remote[split]) == list(local[split]) for split in local], len(textrbl_ds.load("lr4x", "test", "me/signs")))
"""


@pytest.fixture(autouse=True)
def _own_copy(dataset):
    shutil.copytree(dataset, "textrbl")


def test_what_was_published_loads_back_whole(hub):
    write_json("textrbl/notes.txt", "not for the Hub")
    assert "Would upload" in textrbl("publish", "me/signs", "--dry-run", env=hub.env).stdout and hub.files == {}
    textrbl("publish", "me/signs", "--licence", "cc-by-4.0", env=hub.env)
    files = hub.files["me/signs"]
    assert set(files) == {"README.md", "manifest.json", *(file.path for file in Dataset().manifest.stored_files())}
    assert hub.private["me/signs"] and b"license: cc-by-4.0" in files["README.md"]
    assert python(LOAD_BACK, hub.env) == "[True, True, True] 72"
    assert "history holds labels" in textrbl("publish", "me/signs", "--hide-test-labels", env=hub.env, code=2).stderr


def test_hidden_labels_are_in_none_of_it(hub):
    textrbl("publish", "me/signs", "--hide-test-labels", "--public", env=hub.env)
    test_videos = {entry.video_id for entry in Dataset().videos("test")}
    for name, data in hub.files["me/signs"].items():
        for row in pq.read_table(io.BytesIO(data)).to_pylist() if name.endswith(".parquet") else []:
            assert row["video_id"] not in test_videos or not any([*row["objects"].values(), row["difficulty"]]), name
    published = json.loads(hub.files["me/signs"]["manifest.json"])["videos"]
    assert {video["difficulty"] for video in published if video["split"] == "test"} == {None}

    def traces(split):
        return sum(struct.pack("<4d", *bbox) in hub.received for bbox in Dataset().labels(split).bbox[:40])

    assert (traces("test"), traces("train") > 0) == (0, True)
    predictions = write_json("preds.json", own_labels("textrbl"))
    assert "are hidden" in textrbl("eval", predictions, "--dataset", "me/signs", env=hub.env, code=2).stderr
    assert evaluate(predictions, "textrbl-private-labels").configs["blur"].all.f == 1
    assert "would reveal" in textrbl("publish", "me/signs", "--public", env=hub.env, code=2).stderr
    assert "is public" in textrbl("publish", "me/signs", "--hide-test-labels", env=hub.env, code=2).stderr


def publish(hub, *options, code=0):
    return textrbl("publish", "me/signs", *options, env=hub.env, code=code).stderr


@pytest.mark.parametrize("names", [["README.md", "data/train-00000.parquet", "raw/test/a.parquet"], ["README.md"]])
def test_an_unrelated_dataset_is_left_alone(hub, names):
    hub.add("me/signs", theirs := dict.fromkeys(names, b"theirs"))
    assert "did not publish" in publish(hub, code=2) and hub.files["me/signs"] == theirs


def test_an_upload_that_was_cut_off_resumes_but_cannot_turn_hidden(hub):
    hub.files_left = 6
    assert "upload failed" in publish(hub, code=2)
    hub.files_left = None
    assert "history holds labels" in publish(hub, "--hide-test-labels", code=2)
    publish(hub)
    assert len(hub.files["me/signs"]) == 2 + len(Dataset().manifest.stored_files())


def test_a_video_that_left_and_came_back_as_a_test_is_refused(hub):
    shutil.rmtree("textrbl")
    clip("a", folder="first")
    clip("b", seed=1, folder="second")
    build("first", split="train")
    publish(hub)
    build("second", split="train", prune=True)
    publish(hub)
    assert not any("/a." in name for name in hub.files["me/signs"])
    clip("again", folder="third", options={"crf": "26"})
    build("third", split="test")
    assert "history holds labels of again's footage" in publish(hub, "--hide-test-labels", code=2)


@pytest.mark.parametrize("with_manifest", [True, False])
def test_a_history_that_no_manifest_records_is_read_from_the_commits(hub, with_manifest):
    names = ["labels/test.parquet", *["manifest.json"] * with_manifest]
    hub.add("me/signs", {name: Path("textrbl", name).read_bytes() for name in names})
    hub.add("me/signs", {})
    assert "history holds labels" in publish(hub, "--hide-test-labels", code=2)


def test_what_was_written_into_the_card_on_the_hub_stays(hub):
    publish(hub)
    hub.files["me/signs"]["README.md"] += b"\nFilmed in Oslo.\n"
    publish(hub, "--licence", "mit")
    assert hub.files["me/signs"]["README.md"].endswith(b"Filmed in Oslo.\n")
