"""No edit is lost, and nothing is claimed that is not on the disk."""

import os
import random
import re
import subprocess
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest
from helpers import COMMAND
from playwright.sync_api import expect

from textrbl_ds import read_boxes

OPEN = {"frame": 3, "instance_id": 1, "bbox": [46, 60, 80, 24], "text": "OPEN"}


def texts(records):
    return [(record["instance_id"], record.get("text")) for record in records]


@contextmanager
def command_serving(port):
    """`textrbl label`, with no models to be had. It is killed at the end, as by a crash."""
    command = [*COMMAND, "label", "clips", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TEXTRBL_MODELS": "no"}) as run:
        try:
            yield re.search(r"http://\S+", run.stdout.readline())[0]
        finally:
            run.kill()


def test_edits_outlast_the_server_and_the_page(tab, site):
    name, port, warnings = site.film(), site.free_port(), []
    tab = type(tab)(tab.page.context.new_page(), site)
    tab.page.on("dialog", lambda dialog: (warnings.append(dialog.type), dialog.accept()))
    with command_serving(port) as url:
        tab.page.goto(url)
        tab.shows(name).drag((46, 60), (126, 84)).says("not read for you").type("ONE").press("Enter").settled()
    tab.draw((46, 110, 80, 24), "TWO").press("t", "a").says("Not approved").draw((200, 110, 80, 24), "THREE")
    tab.settled("Not saved")
    expect(tab("#unsaved")).to_contain_text("not saved yet")
    expect(tab.status).to_have_text("not saved")
    assert read_boxes(tab.file).text.tolist() == ["ONE"]

    tab.page.route("**/textrbl/save", lambda route: route.abort())
    with command_serving(port):
        tab.page.reload()
        tab.says("have been restored").page.unroute_all()
        assert texts(tab.saved()) == [(1, "ONE"), (2, "TWO"), (3, "THREE")] and warnings == ["beforeunload"]
        expect(tab("#unsaved")).to_be_hidden()
        expect(tab.status).to_have_text("needs review")
        assert tab.page.evaluate("Object.keys(localStorage).filter((key) => key.startsWith('textrbl'))") == []
    tab.page.close()


def test_an_edit_that_cannot_be_written_waits_while_other_clips_are_labelled(tab, site):
    first, second = site.film(frames=2), site.film(frames=2)
    tab.open(first).file.mkdir()
    tab.draw((40, 60, 80, 24), "KEPT").settled("Not saved").press("j")
    expect(tab("#stage canvas")).to_have_attribute("data-clip", second)
    expect(tab("#unsaved")).to_contain_text(f"edits to {first} are not saved")
    tab.file.rmdir()
    assert texts(tab.saved()) == [(1, "KEPT")]


def test_an_edit_never_goes_to_another_folder_on_the_same_port(tab, site):
    def from_another_folder(route):
        route.continue_(post_data=route.request.post_data_json | {"folder": "/other"})

    tab.film().page.route("**/textrbl/save", from_another_folder)
    tab.draw((46, 60, 80, 24), "KEPT").settled("Not saved")
    expect(tab("#unsaved")).to_contain_text("This page is of /other")
    assert not tab.file.exists()
    tab.page.unroute_all()
    assert texts(tab.saved()) == [(1, "KEPT")]


def test_a_save_whose_answer_is_lost_is_neither_doubled_nor_kept_after_undo(tab):
    tab.film().page.route("**/textrbl/save", lambda route: (route.fetch(), route.abort()))
    tab.draw((46, 60, 80, 24)).settled("Not saved")
    assert len(read_boxes(tab.file)) == 1
    tab.press("Control+z").draw((46, 110, 80, 24), "TWO").page.unroute_all(behavior="wait")
    assert [record.get("text") for record in tab.saved()] == ["TWO"]


def test_an_outdated_tab_types_text_and_approves_nothing_unseen(tab, another_tab):
    other = another_tab(tab.film(keyframes=[OPEN]).name)
    tab.draw((46, 110, 80, 24), "FIRST").settled()
    other.drag((200, 110), (280, 134)).says("Another tab").type("SALE AT A")
    assert texts(other.saved()) == [(1, "OPEN"), (2, "FIRST"), (3, "SALE AT A")]

    tab.press("a").says("another tab")
    expect(tab("#instances button")).to_have_count(3)
    expect(tab.status).to_have_text("needs review")

    tab.click((86, 72)).press("Enter").type("MINE").press("Enter").settled()
    other.click((86, 72)).press("Enter").type("T").says("changed the same label").type("AS")
    assert texts(other.saved())[0] == (1, "TAS")
    assert texts(other.press("Control+z").saved())[0] == (1, "MINE")
    assert not Path("clips/.textrbl-approved.json").exists()


class Hand:
    """Edits boxes in its own half of a grid at random, and knows what they should be."""

    def __init__(self, tab, top, choose):
        self.tab, self.top, self.choose = tab, top, choose
        self.history = [{}]  # by cell, its box's shift, transcript and flag

    def corner(self, cell):
        return 10 + 75 * (cell % 4), self.top + 40 * (cell // 4)

    def note(self, cell, value):
        self.history.append({key: box for key, box in (self.history[-1] | {cell: value}).items() if box})

    def act(self):
        cell, word, tab = self.choose.randrange(8), "".join(self.choose.choices("SALTJ", k=3)), self.tab
        x, y = self.corner(cell)
        if len(self.history) > 1 and self.choose.random() < 0.15:
            tab.press("Control+z")
            self.history.pop()
        elif cell not in self.history[-1]:
            tab.draw((x, y, 50, 20), word)
            self.note(cell, (0, None, False))
            self.note(cell, (0, word, False))
        else:
            shift, text, ignore = self.history[-1][cell]
            keys, value = self.choose.choice(
                [
                    (["Delete"], None),
                    (["i"], (shift, text, not ignore)),
                    (["Control+ArrowRight"], (shift + 1, text, ignore)),
                    (["Enter", *word, "Enter"], (shift, word, ignore)),
                ]
            )
            tab.click((x + 25, y + 10)).press(*keys)
            self.note(cell, value)

    def expected(self):
        boxes = [(self.corner(cell), *box) for cell, box in self.history[-1].items()]
        return {(x + shift, y, text, ignore) for (x, y), shift, text, ignore in boxes}

    def on_disk(self):
        records = read_boxes(self.tab.file).to_records() if self.tab.file.exists() else []
        found = [(*map(round, record["bbox"][:2]), record.get("text"), "ignore" in record) for record in records]
        assert len(set(found)) == len(found)
        return {box for box in found if self.top <= box[1] < self.top + 80}


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEXTRBL_PAGE_SEEDS", "1"))))
def test_the_disk_holds_all_that_was_called_saved(tab, another_tab, site, seed):
    choose, tabs = random.Random(seed), [tab.film(frames=5), another_tab(tab.name)]
    hands = [Hand(each, top, choose) for each, top in zip(tabs, (10, 100))]
    mishaps = {"request": lambda route: route.abort(), "answer": lambda route: (route.fetch(), route.abort())}
    claims = 0
    for mishap in ["none", *choose.sample(["none", "restart", "restart", *mishaps], 5)]:
        if mishap in mishaps:
            choose.choice(tabs).page.route("**/textrbl/save", mishaps[mishap], times=2)
        with site.stopped() if mishap == "restart" else nullcontext():
            for _ in range(7):
                choose.choice(hands).act()
                for hand in (hand for hand in hands if hand.tab("#saved").text_content().startswith("Saved")):
                    assert hand.on_disk() == hand.expected()
                    claims += 1
    for each in tabs:
        each.settled().page.unroute_all()
    assert [hand.on_disk() for hand in hands] == [hand.expected() for hand in hands]
    assert claims > 5 and all(hand.expected() for hand in hands)
