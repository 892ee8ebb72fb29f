import io
import shutil
import struct

import pyarrow.parquet as pq
import pytest
from helpers import own_labels, python, textrbl, write_json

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
            assert row["video_id"] not in test_videos or not any(row["objects"].values()), name

    def traces(split):
        return sum(struct.pack("<4d", *bbox) in hub.received for bbox in Dataset().labels(split).bbox[:40])

    assert (traces("test"), traces("train") > 0) == (0, True)
    predictions = write_json("preds.json", own_labels("textrbl"))
    assert "are hidden" in textrbl("eval", predictions, "--dataset", "me/signs", env=hub.env, code=2).stderr
    assert evaluate(predictions, "textrbl-private-labels").configs["blur"].all.f == 1
    assert "would reveal" in textrbl("publish", "me/signs", "--public", env=hub.env, code=2).stderr
    assert "is public" in textrbl("publish", "me/signs", "--hide-test-labels", env=hub.env, code=2).stderr
