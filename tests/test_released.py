"""What earlier releases stored opens whole. Each zip is a rendered sample that its release built and ranked."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, textrbl

import textrbl_ds
from textrbl_ds.builder import build, verify
from textrbl_ds.dataset import Dataset
from textrbl_ds.leaderboard import Board, entries


@pytest.fixture(autouse=True, params=sorted((ROOT / "tests" / "released").glob("*.zip")), ids=lambda path: path.stem)
def _unpacked(request, _in_a_folder_of_its_own):
    shutil.unpack_archive(request.param)


def scores(text):
    return json.loads(text, parse_float=lambda number: round(float(number), 9)) | {"version": None}


def test_a_dataset_loads_and_scores_as_it_did():
    assert verify().ok
    assert [row["image"].size for row in textrbl_ds.load("lr4x", "test")] == [(24, 16)] * 3
    assert scores(textrbl("eval", "preds.json", "--json").stdout) == scores(Path("scores.json").read_text())


def test_a_rebuild_changes_none_of_its_files():
    before = Dataset().manifest.stored_files()
    assert {video.work for video in build("clips", quality=60).videos} == {"unchanged"}
    assert Dataset().manifest.stored_files() == before and verify().ok


def test_a_store_keeps_its_entries_and_their_scores():
    (stored,) = entries()
    Board().rescore()
    (rescored,) = entries()
    assert (stored.entry.name, stored.rank, rescored.version) == ("Released", 1, textrbl_ds.__version__)
    assert (rescored.entry, rescored.configs) == (stored.entry, stored.configs)
