"""What earlier releases stored opens whole. Each zip is a rendered sample that its release built and ranked."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest
from helpers import ROOT, clip, python, textrbl

import textrbl_ds
from textrbl_ds.builder import build, stats, track, verify
from textrbl_ds.builder.labelling.page import documents
from textrbl_ds.builder.sources.finding import find_clips
from textrbl_ds.dataset import Dataset
from textrbl_ds.leaderboard import Board, entries, new_key

RELEASES = ROOT / "tests" / "released"


@pytest.fixture(params=sorted(RELEASES.glob("*.zip")), ids=lambda path: path.stem)
def release(request):
    shutil.unpack_archive(request.param)


def figures(value, path=""):
    """Every figure of a result by its path. Notes, and how intervals are worked out, may change."""
    if path.endswith(("version", "notes", "_interval")) or value is None:
        return {}
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, part in parts for key, leaf in figures(part, f"{path}/{name}").items()}


def contents(names):
    """Every image and label of these videos."""
    dataset = Dataset()
    images = [list(dataset.images(dataset.video(name), config)) for name in names for config in dataset.configs]
    return images, [dataset.labels(dataset.video(name).split).of_videos([name]).to_records() for name in names]


def test_a_dataset_loads_and_scores_as_it_did(release):
    from textrbl_ds.loading_script import TextRBL

    low, first = Dataset().manifest.configs[2], Dataset().videos("test")[0]
    rows, script = textrbl_ds.load(low.name, "test"), TextRBL(low.name, cache_dir="cache")
    script.download_and_prepare()
    assert verify().ok and rows[0]["image"].size == low.size_of(first.size) and script.as_dataset("test")[0] == rows[0]
    stored = figures(json.loads(Path("scores.json").read_text()))
    now = figures(json.loads(textrbl("eval", "preds.json", "--json").stdout))
    assert {path: now.get(path) for path in stored} == pytest.approx(stored, abs=1e-9)


def test_a_plain_rebuild_changes_none_of_its_files(release):
    before = {path: path.read_bytes() for path in Path("textrbl").rglob("*.*") if ".textrbl" not in path.parts}
    assert {video.work for video in build("clips").videos} == {"unchanged"}
    assert {path: path.read_bytes() for path in before} == before and verify().ok


def test_adding_a_video_upgrades_the_rest_without_changing_an_image_or_label(release):
    old = Dataset().manifest
    names = [video.video_id for video in old.videos]
    before = contents(names)
    build(clip("new", folder="more"))
    assert contents(names) == before and verify().ok and Dataset().manifest.configs == old.configs
    assert {video.work for video in build("clips").videos} == {"unchanged"}
    code = (
        "import datasets; print(all(r['objects']['origin'] for r in datasets.load_dataset('textrbl', 'blur')['test']))"
    )
    assert python(code) == "True" and stats().smear["blur"].boxes


def test_a_store_keeps_its_entries_and_their_scores(release):
    (stored,) = entries()
    Board().rescore()
    (rescored,) = entries()
    assert (stored.entry.name, stored.rank, rescored.version) == ("Released", 1, textrbl_ds.__version__)
    assert (rescored.entry, rescored.configs) == (stored.entry, stored.configs)


@pytest.mark.parametrize("store", sorted(RELEASES.glob("stores/*.zip")), ids=lambda path: path.stem)
def test_a_store_with_every_kind_of_entry_opens_whole(store):
    """Each is on the dataset of 0.2.0, and has its release's own listing in `rows.json`."""

    def listing(rows):
        return {row["entry"]["id"]: (row["rank"], row["configs"]) for row in rows}

    shutil.unpack_archive(RELEASES / "0.2.0.zip")
    shutil.rmtree("textrbl-leaderboard")
    shutil.unpack_archive(store)
    stored = json.loads(Path("textrbl-leaderboard/rows.json").read_bytes())
    opened = msgspec.to_builtins(entries())
    (board := Board()).rescore()
    assert listing(stored) == listing(opened) == listing(msgspec.to_builtins(entries())) and len(stored) == 6
    assert all(was["entry"].items() <= now["entry"].items() for was, now in zip(stored, opened))

    (bare,) = (row.entry for row in board.rows() if row.entry.name == "Bare")
    file = shutil.copy(board.store.file_of(bare), "again.json")
    assert board.submit(file, "Again", config="blur").id == bare.id != board.submit(file, "As raw").id
    board.withdraw(bare.id, new_key(bare.id))
    assert bare.id not in [row.entry.id for row in Board().rows()]


def test_it_can_be_published_with_hidden_labels(release, hub):
    textrbl("publish", "me/signs", "--hide-test-labels", env=hub.env)
    assert "sound" in textrbl("verify", "--dataset", "me/signs", env=hub.env).stdout


def test_options_that_format_1_did_not_state_are_kept():
    shutil.unpack_archive(RELEASES / "0.2.0.zip")
    clip("new")
    build("clips")
    labelling = Dataset().video("new").labelling
    assert (labelling.tracker, labelling.detect_failure, Dataset().manifest.parameters.quality) == ("kcf", False, 60)


def test_a_suggestion_that_the_page_saved_with_a_score_is_a_models():
    shutil.unpack_archive(RELEASES / "0.2.0.zip")
    for boxes in (Dataset().labels("test").of_videos(["sample_001"]), track("clips/sample_001.mp4").boxes):
        assert boxes.model_made.tolist() == (boxes.instance_id == 1).tolist()
    assert 0 < stats().model_labelled < 0.25 and documents.status(find_clips(Path("clips"))[0][1]) == "approved"
