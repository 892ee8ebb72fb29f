import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import HOSTILE, box, own_labels, textrbl, write_json

from textrbl_ds import InputError
from textrbl_ds.builder import build
from textrbl_ds.eval import evaluate
from textrbl_ds.leaderboard import Board, entries, limits
from textrbl_ds.leaderboard.ranking import View


@pytest.fixture
def board(dataset):
    return Board(dataset, "store", daily_limit=3)


def submission(dataset, number=0):
    return write_json(f"preds{number}.json", own_labels(dataset, shift=number / 20))


def test_an_entry_has_evals_numbers_without_the_pixels(dataset):
    shutil.copytree(dataset, "labels-only", ignore=shutil.ignore_patterns("raw", "blur", "lr4x"))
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
    assert (again.id, again.name, again.duplicate) == (first.id, "mine", True)
    board.submit(submission(dataset, 12), "mine")
    assert [row.score == 1 for row in board.rows()] == [True, False]


def test_twenty_at_once_then_a_restart(board, dataset):
    files = [submission(dataset, number) for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        receipts = list(pool.map(board.submit, files, ["twin", "twin", *map(str, range(18))]))
    assert sorted(row.entry.id for row in Board(dataset, "store").rows()) == sorted(
        {receipt.id for receipt in receipts}
    )
    assert len(board.rows()) == 20


def test_kill_9_in_mid_write_loses_nothing_that_was_acknowledged(dataset):
    files = [str(submission(dataset, number)) for number in range(30)]
    code = (
        f"from textrbl_ds.leaderboard import Board\nb = Board(r'{dataset}', 'store')\nfor f in {files}:"
        " print(b.submit(f, f).id, flush=True)"
    )
    process = subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)
    acknowledged = [process.stdout.readline().strip() for _ in range(5)]
    while len(list(Path("store/files").iterdir())) <= 5:
        pass
    process.kill()
    acknowledged += process.communicate()[0].split()
    rows = entries("store", rescore=True, dataset=dataset)
    assert set(acknowledged) <= {row.entry.id for row in rows if row.rank} and len(rows) < 30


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
    for name, cause in (("huge.json", "records"), ("packed.parquet", "unpacks"), ("crowd.json", "5,000 boxes")):
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            board.submit(name, "x")
    with pytest.raises(InputError, match="https://"):
        board.submit("crowd.json", "x", link="javascript:alert(1)")


def test_new_labels_rescore_every_entry_and_are_never_mixed(sample):
    shutil.copytree(sample, "copy")
    board = Board("copy/textrbl", "store")
    board.submit(submission("copy/textrbl"), "perfect")
    (before,) = board.rows()
    keyframes = json.loads(Path("copy/clips/sample_001.json").read_text())
    write_json("copy/clips/sample_001.json", keyframes[1:])
    build("copy/clips", "copy/textrbl")
    assert board.rows()[0].score != before.score
    board.rescore()
    (after,) = board.rows()
    assert after.score < before.score == 1 and after.fingerprint == board.truth.fingerprint != before.fingerprint


def test_a_host_lists_hides_and_exports(board, dataset):
    kept, hidden = (board.submit(submission(dataset, number), name) for number, name in enumerate(HOSTILE[1::2]))
    assert "hidden" in textrbl("entries", "--store", "store", "--hide", hidden.id, "--export", "out").stdout
    assert [row.entry.id for row in board.rows()] == [kept.id]
    assert "1,'=1+1,100.0" in Path("out/entries.csv").read_text()
    assert Path(f"out/{hidden.id}.json").read_bytes() == Path("preds1.json").read_bytes()
    assert [row.rank for row in entries("store", unhide=[hidden.id])] == [1, 1]
