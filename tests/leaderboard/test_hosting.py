"""Nothing that was acknowledged is lost: not to a crowd, a kill -9, an empty disk or the host's own changes."""

import ast
import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from itertools import count
from pathlib import Path
from threading import Barrier, Semaphore

import pytest
import yaml
from board_helpers import listed, predictions, running_board, running_space, submission
from helpers import ROOT, python, textrbl, write_json

from textrbl_ds import InputError
from textrbl_ds.leaderboard import About, edit, entries, submit, withdraw, write_space

CROWD = 20


class Submitter:
    """Submits, renames and withdraws by turns until the board is gone, and knows what it was told."""

    def __init__(self, number, url, dataset):
        self.number, self.url, self.records = number, url, predictions(dataset)["raw"][:50]
        self.acknowledged, self.receipts = {}, []  # a name by ID, or None once it is withdrawn
        self.unanswered = None  # the name that the last request asked for
        self.steps = self._steps()

    def _steps(self):
        for turn in count():
            self.unanswered = name = f"{self.number}-{turn}"
            file = write_json(f"{name}.json", [{**self.records[0], "text": name}, *self.records[1:]])
            self.receipts.append(receipt := submit(file, self.url, name))
            yield receipt.id, name
            self.unanswered = f"{name} edited"
            yield edit(receipt.id, receipt.key, self.url, name=self.unanswered) or receipt.id, self.unanswered
            if (self.number + turn) % 4:
                self.unanswered = None
                yield withdraw(receipt.id, receipt.key, self.url) or receipt.id, None

    def step(self):
        self.acknowledged.update([next(self.steps)])

    def check(self, rows):
        """Only the request that got no answer may have gone either way."""
        for entry_id, name in self.acknowledged.items():
            allowed = {name, self.unanswered} if entry_id == self.receipts[-1].id else {name}
            assert rows.get(entry_id, {}).get("name") in allowed


def crowd_until_killed(board, dataset):
    """All three kinds of request are under way together when the board is killed."""
    submitters = [Submitter(number, board.url, dataset) for number in range(CROWD)]
    ready, answers = Barrier(CROWD), Semaphore(0)

    def run(submitter):
        for _ in range(submitter.number % 3):
            submitter.step()
        ready.wait(300)
        with pytest.raises(InputError, match=r"no answer came|no leaderboard"):
            while True:
                submitter.step()
                answers.release()

    with ThreadPoolExecutor(CROWD) as pool:
        running = [pool.submit(run, submitter) for submitter in submitters]
        answered = all(answers.acquire(timeout=300) for _ in range(2 * CROWD + 5))
        board.kill()
    assert [each.result() for each in running] and answered
    return submitters


def assert_nothing_is_lost(submitters, url):
    while any(row["status"] == "waiting" for row in listed(url).values()):
        time.sleep(0.1)
    rows = listed(url)
    for submitter in submitters:
        submitter.check(rows)
    assert {row["status"] for row in rows.values()} == {"scored"}
    kept = next(receipt for submitter in submitters for receipt in submitter.receipts if receipt.id in rows)
    edit(kept.id, kept.key, url, description="The key still works")
    return kept


def test_a_crowd_and_a_kill_9_lose_nothing_that_was_acknowledged(dataset):
    with running_board("--dataset", dataset) as board:
        submitters = crowd_until_killed(board, dataset)
    Path("textrbl-leaderboard/files/.partial-0123456789ab.json").write_text("[{")
    with running_board("--dataset", dataset) as board:
        assert_nothing_is_lost(submitters, board.url)
    assert not list(Path("textrbl-leaderboard").rglob(".partial-*"))
    assert {row.status for row in entries(rescore=True, dataset=dataset)} == {"scored", "withdrawn"}


def test_nor_do_they_in_a_space_whose_changes_share_commits(dataset, hub):
    names = ("manifest.json", "labels/test.parquet", "labels/manual.parquet")
    hub.add("me/labels", {name: (dataset / name).read_bytes() for name in names})
    textrbl("space", "space", "--labels", "me/labels", "--entries", "me/entries")
    with running_space(hub, "first") as space:
        submitters = crowd_until_killed(space, dataset)
    with running_space(hub, "second") as space:
        kept = assert_nothing_is_lost(submitters, space.url)
        # The host hides an entry from another machine. The Space does not know, and takes an edit of it.
        textrbl("entries", "--mirror", "me/entries", "--hide", kept.id, env=hub.env)
        edit(kept.id, kept.key, space.url, name="Edited later")
        hub.down, before = True, listed(space.url)
        with pytest.raises(InputError, match="Nothing changed"):
            submit(submission(dataset), space.url, "unlucky")
        with pytest.raises(InputError, match="Nothing changed"):
            withdraw(kept.id, kept.key, space.url)
        assert listed(space.url) == before
    hub.down = False
    logs = [json.loads(data) for name, data in hub.files["me/entries"].items() if name.startswith("changes/")]
    assert hub.private["me/entries"] and len(hub.history["me/entries"]) == len(logs) < sum(map(len, logs))
    rows = json.loads(textrbl("entries", "--mirror", "me/entries", "--store", "new", "--json", env=hub.env).stdout)
    assert [(row["entry"]["name"], row["status"]) for row in rows if row["entry"]["id"] == kept.id] == [
        ("Edited later", "hidden")
    ]
    assert not any(kept.key.encode() in data for data in hub.files["me/entries"].values())


def test_a_mirror_of_the_last_release_is_read_and_what_a_store_did_without_it_is_added(hub):
    shutil.unpack_archive(ROOT / "tests" / "released" / "0.2.0.zip")
    old = {"id": "00ff", "name": "Old", "submitted": "2026-01-01", "suffix": ".json", "config": None, "hidden": False}
    hub.add(
        "me/entries",
        {"entries/00ff.json": json.dumps(old).encode(), "files/00ff.json": Path("preds.json").read_bytes()},
    )
    code = """
from textrbl_ds.leaderboard import Board, new_key
key = new_key("00ff", "hosts", mirror="me/entries")
Board(mirror="me/entries").edit("00ff", key, name="Old, edited")
Board().edit("00ff", key, name="Old, edited unmirrored")
Board(mirror="me/entries")
board = Board(store="empty", mirror="me/entries")
board.rescore()
print(sorted((row.entry.name, row.rank) for row in board.rows()))"""
    assert python(code, env=hub.env) == "[('Old, edited unmirrored', 1), ('Released', 1)]"


def test_a_space_pins_what_it_imports_for_the_python_that_wrote_it(dataset, monkeypatch):
    about = About('It\'s "ours": {1}', "me/signs", "One\nTwo \\ 街", "host@example.org")
    monkeypatch.setattr("textrbl_ds.leaderboard.hosting.space.sys", type("Later", (), {"version_info": (3, 13, 1)}))
    write_space("space", "me/labels", "me/entries", about)
    front = yaml.safe_load(Path("space/README.md").read_text("utf-8").split("---")[1])
    assert (front["python_version"], front["title"]) == ("3.13", about.title)
    call = next(
        node for node in ast.walk(ast.parse(Path("space/app.py").read_bytes())) if getattr(node, "arg", "") == "about"
    )
    assert eval(ast.unparse(call.value)) == about
    with pytest.raises(InputError, match="private"):
        write_space("other", "me/labels", "me/entries", About(dataset_link="me/labels"))

    code = f"""
import builtins, sys
sys.path.insert(0, "space")
wanted, plain = set(), builtins.__import__
def noting(name, globals=None, *rest, **named):
    if (globals or {{}}).get("__name__", "").startswith("textrbl_ds"):
        wanted.add(name.partition(".")[0])
    return plain(name, globals, *rest, **named)
builtins.__import__ = noting
from textrbl_ds.leaderboard import Board
from textrbl_ds.leaderboard.hosting import mirror
from textrbl_ds.leaderboard.web import texts
assert "space" in texts.__file__.split("/")
Board({str(dataset)!r}).submit("{submission(dataset, 10)}", "x")
print(*wanted)"""
    imported = set(python(code).split()) - {*sys.stdlib_module_names, "textrbl_ds"}
    pins = dict(line.split("==") for line in Path("space/requirements.txt").read_text().split())
    assert "numpy" in imported <= pins.keys() and pins == {name: metadata.version(name) for name in pins}
