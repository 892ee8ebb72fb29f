import csv
import json
import shutil
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from board_helpers import copy_labels, predictions, submission
from helpers import HOSTILE, box, own_labels, textrbl, write_json

from textrbl_ds import InputError
from textrbl_ds.builder import build
from textrbl_ds.eval import evaluate
from textrbl_ds.leaderboard import Board, entries, limits
from textrbl_ds.leaderboard.entry import Declared
from textrbl_ds.leaderboard.ranking import View


@pytest.fixture
def board(dataset):
    return Board(dataset, "store", daily_limit=3)


def test_an_entry_has_evals_numbers_without_the_pixels(dataset):
    copy_labels(dataset, "labels-only")
    file = submission(dataset, 10)
    receipt = Board("labels-only", "store").submit(file, "mine")
    assert receipt.f == {name: scores.all.f for name, scores in evaluate(file, dataset).configs.items()}
    assert receipt.mean_f == pytest.approx(sum(receipt.f.values()) / 3) and receipt.mean_f < 1


def test_a_missing_config_is_a_gap(board, dataset):
    board.submit(submission(dataset, 10), "whole")
    assert board.submit(write_json("blur.json", own_labels(dataset)["blur"]), "part", config="blur").f == {
        "raw": None,
        "blur": 1,
        "lr4x": None,
    }
    assert [(row.entry.name, row.rank) for row in board.rows()] == [("whole", 1), ("part", None)]
    assert [(row.entry.name, row.rank) for row in board.rows(View("blur"))] == [("part", 1), ("whole", 2)]


def test_the_same_file_is_one_entry_and_a_name_replaces_nothing(board, dataset):
    first = board.submit(submission(dataset), "mine")
    again = board.submit(submission(dataset), "stolen")
    assert (again.id, again.name, again.duplicate, again.key) == (first.id, "mine", True, None)
    assert board.submit(submission(dataset), "mine", config="blur", declared=Declared("xywh", 0)).duplicate
    assert board.submit(submission(dataset), "mine", key=first.key).key == first.key
    board.submit(submission(dataset, 12), "mine")
    assert [row.score == 1 for row in board.rows()] == [True, False]


def test_a_withdrawn_file_may_come_again_but_its_quota_is_spent(board, dataset):
    for turn in range(3):
        receipt = board.submit(submission(dataset), f"Try {turn}", who="a")
        assert not receipt.duplicate and [row.entry.name for row in board.rows()] == [f"Try {turn}"]
        for _ in range(2):
            board.withdraw(receipt.id, receipt.key, who="a")
    with pytest.raises(InputError, match="3 submissions for today"):
        board.submit(submission(dataset), "x", who="a")
    with pytest.raises(InputError, match="was withdrawn"):
        board.edit(receipt.id, receipt.key, name="x")


def test_withdrawing_is_no_way_round_the_host(board, dataset):
    receipt = board.submit(submission(dataset), "rude")
    entries("store", hide=[receipt.id])
    board.edit(receipt.id, receipt.key, name="still rude")
    board.withdraw(receipt.id, receipt.key)
    with pytest.raises(InputError, match="the host has hidden it"):
        board.submit(submission(dataset), "rude")
    assert not board.rows()


def test_a_file_named_after_its_video_is_scored_again_under_that_name(board, dataset):
    records = [
        {"frame": r["frame"], "bbox": r["bbox"]} for r in predictions(dataset)["raw"] if r["video_id"] == "sample_001"
    ]
    receipt = board.submit(write_json("sample_001.json", records), "one video")
    board.rescore(everything=True)
    assert board.rows()[0].configs == receipt.f and receipt.f["raw"] > 0


def test_zips_as_people_pack_them(board, dataset):
    given = predictions(dataset, 0.5)
    packings = {"whole": {"preds.json": given}, "apart": {f"run/{config}.json": part for config, part in given.items()}}
    for name, members in packings.items():
        with zipfile.ZipFile(f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("__MACOSX/._preds.json", b"\0\5")
            for member, content in members.items():
                archive.writestr(member, json.dumps(content))
        assert board.submit(f"{name}.zip", name).f == board.submit(submission(dataset, 10), "plain").f


def test_only_stored_entries_use_the_quota(board, dataset):
    with pytest.raises(InputError, match="no frame 99"):
        board.submit(write_json("bad.json", [box(99, video_id="sample_000")]), "x", who="a")
    for number in range(3):
        assert board.check(submission(dataset, number), who="a")["raw"] > 0
        board.submit(submission(dataset, number), "x", who="a")
    with pytest.raises(InputError, match="3 submissions for today"):
        board.submit(submission(dataset, 4), "x", who="a")
    assert board.submit(submission(dataset, 4), "x", who="b").rank


def test_the_limits(board):
    Path("huge.json").write_bytes(b"[" + b"{}," * (limits.MAX_RECORDS + 5) + b"{}]")
    pq.write_table(pa.table({"frame": pa.nulls(70_000_000, pa.int8())}), "packed.parquet")
    write_json("crowd.json", [box(5, video_id="sample_000")] * (limits.MAX_BOXES_A_FRAME + 1))
    for name, member in (("huge.zip", "huge.json"), ("packed.zip", "packed.parquet")):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(member)
    with zipfile.ZipFile("rare.zip", "w", zipfile.ZIP_LZMA) as archive:
        archive.write("crowd.json")
    Path("cut.zip").write_bytes(Path("huge.zip").read_bytes()[:-30])
    causes = {"huge.json": "records", "packed.parquet": "unpacks", "crowd.json": "5,000 boxes"}
    causes |= {"huge.zip": "records", "packed.zip": "unpacks", "rare.zip": "Deflate", "cut.zip": "not a readable zip"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            board.submit(name, "x")
    with pytest.raises(InputError, match="https://"):
        board.submit("crowd.json", "x", link="javascript:alert(1)")


def test_new_labels_rescore_every_entry_and_are_never_mixed(sample):
    shutil.copytree(sample, "copy")
    board = Board("copy/textrbl", "store")
    board.submit(submission(sample / "textrbl"), "perfect")
    (before,) = board.rows()
    keyframes = json.loads(Path("copy/clips/sample_001.json").read_text())
    write_json("copy/clips/sample_001.json", keyframes[1:])
    build("copy/clips", "copy/textrbl")
    assert board.rows()[0].score != before.score
    board.rescore()
    (after,) = board.rows()
    assert after.score < before.score == 1 and after.fingerprint == board.labels.truth.fingerprint != before.fingerprint


def test_a_host_lists_hides_renames_and_exports(board, dataset):
    kept, hidden, gone = (
        board.submit(submission(dataset, number), name) for number, name in enumerate(HOSTILE[::-1][:3])
    )
    board.withdraw(gone.id, gone.key)
    changes = "--hide", hidden.id, "--rename", kept.id, "=1+1"
    assert "hidden" in textrbl("entries", "--store", "store", *changes, "--export", "out").stdout
    assert [row.entry.id for row in board.rows()] == [kept.id]
    exported = [
        (row["rank"], row["name"], row["status"])
        for row in csv.DictReader(Path("out/entries.csv").read_text("utf-8-sig").splitlines())
    ]
    assert exported == [("1", "'=1+1", "scored"), ("", HOSTILE[2], "hidden"), ("", "'=1+1", "withdrawn")]
    assert Path(f"out/{hidden.id}.json").read_bytes() == Path("preds1.json").read_bytes()
    with pytest.raises(InputError, match="no entry 'typo'"):
        entries("store", unhide=[hidden.id], rename={"typo": "x"})
    assert len(board.rows()) == 1
    assert [row.rank for row in entries("store", unhide=[hidden.id])] == [1, 1, None]


def test_a_host_replaces_a_lost_key(board, dataset):
    receipt = board.submit(submission(dataset), "mine")
    key = json.loads(textrbl("entries", "--store", "store", "--new-key", receipt.id, "--json").stdout)["key"]
    with pytest.raises(InputError, match="not this entry's key"):
        board.withdraw(receipt.id, receipt.key)
    board.withdraw(receipt.id, f" {key.upper()} ")
    assert not board.rows()
