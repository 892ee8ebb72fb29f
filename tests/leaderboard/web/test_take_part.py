"""A stranger has only the page: these tests copy what it says, and run that."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from board_helpers import listed, running_board
from helpers import HOSTILE, python, textrbl
from playwright.sync_api import expect

from textrbl_ds.leaderboard import submit

ENV = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
# A perfect model, in the form that the page asks for: from an image to x, y, width and height in its own pixels.
ORACLE = """
def detect(image, known={}):
    if config not in known:
        known[config] = iter(load_dataset(DATASET, config, split="test", streaming=True).select_columns("objects"))
    objects = next(known[config])["objects"]
    return [{"bbox": numpy.array(bbox), "text": text} for bbox, text in zip(objects["bbox"], objects["text"])]


predictions = {}"""


def copied(page, block):
    page.click(f"[data-copy={block}]")
    return page.evaluate("navigator.clipboard.readText()")


def shell(command):
    return subprocess.run(command, shell=True, env=ENV, capture_output=True, text=True, check=True).stdout


def test_a_stranger_goes_from_the_hub_to_the_board_by_the_page_alone(dataset, hub, open_page):
    shutil.copytree(dataset, "hosts")
    textrbl("publish", "me/signs", "--dataset", "hosts", "--hide-test-labels", env=hub.env)
    Path("rules.txt").write_text(f"No test frames in training.\n{HOSTILE[0]}", "utf-8-sig")
    title = f"Signs {HOSTILE[0]} ${{1}} {{{{2}}}}"
    about = "--title", title, "--dataset-link", "me/signs", "--rules", "rules.txt", "--contact", "host@example.org"
    with running_board("--dataset", "hosts-private-labels", *about) as board:
        page = open_page(board.url, permissions=["clipboard-read"])
        expect(page.locator("h1")).to_have_text(title)
        expect(page.get_by_text("host@example.org")).to_have_attribute("href", "mailto:host@example.org")
        expect(page.get_by_text("Get the dataset")).to_have_attribute(
            "href", "https://huggingface.co/datasets/me/signs"
        )
        page.click("nav >> text=Take part")
        assert page.inner_text("#rules") == f"No test frames in training.\n{HOSTILE[0]}" and page.title() == title
        assert "private" not in page.inner_text("#guide") and not page.locator("img[src=x]").count()
        expect(page.locator("#configs code")).to_have_text(["raw", "blur", "lr4x"])
        expect(page.locator("#configs")).to_contain_text("an exposure of 60 ms")

        python(copied(page, "script"), env=hub.env)
        assert "Stored as My model" in shell(copied(page, "textrbl-command"))
        (row,) = listed(board.url).values()
        assert row["rank"] == 1 and None not in row["configs"].values()
        if shutil.which("curl"):
            assert json.loads(shell(copied(page, "command")))["id"] == row["id"]


def test_on_the_hosts_machine_the_script_with_a_perfect_model_scores_100(dataset, start, open_page):
    page = open_page(f"{start(dataset=dataset)}#tab=guide", permissions=["clipboard-read"])
    script = copied(page, "script").replace("predictions = {}", ORACLE)
    python(f"import numpy\nDATASET = {str(dataset)!r}\n{script}")
    page.click("text=Submit tab")
    page.set_input_files("input[type=file]", "preds.json")
    page.fill("#submission [name=name]", "Perfect")
    page.click("#submit")
    expect(page.locator("#outcome")).to_contain_text("mean F 100.00 (raw 100.00, blur 100.00, lr4x 100.00)")


def test_the_template_is_valid_and_cannot_be_read_as_corners(dataset, start, open_page):
    url = start(dataset=shutil.copytree(dataset, "secret-place"), behind_proxy=True)
    page = open_page(f"{url}#tab=guide")
    with page.expect_download() as download:
        page.click("#template")
    download.value.save_as("template.json")
    assert submit("template.json", url, check=True) == {"raw": 6, "blur": 6, "lr4x": 6}
    boxes = [record["bbox"] for records in json.loads(Path("template.json").read_text()).values() for record in records]
    assert all(0 < width < x and 0 < height < y for x, y, width, height in boxes)
    assert "secret-place" not in page.content()
