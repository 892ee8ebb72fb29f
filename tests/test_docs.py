"""The `sh` and `python` blocks of the README and docs, run after the demo as a reader would."""

import re
import shutil
import subprocess

import pytest
from helpers import ROOT, python, shell_environment

from textrbl_ds.baselines import demo

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


WITH_COMMANDS = [page for page in PAGES if blocks(page) and page.stem != "tutorial"]  # that has a test of its own


@pytest.fixture(scope="module")
def after_the_demo(tmp_path_factory):
    demo(folder := tmp_path_factory.mktemp("demo"), videos=2)
    return folder


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_the_commands_run(page, after_the_demo, request):
    if any(re.search("ppocr|spot|autolabel", code) for _, code in blocks(page)):
        request.getfixturevalue("ppocr")
    if page.stem in ("baselines", "reproduction"):
        pytest.importorskip("torch")
    shutil.copytree(after_the_demo, ".", dirs_exist_ok=True)
    for language, code in blocks(page):
        if language == "python":
            python(code)
        else:
            done = subprocess.run(["bash", "-ec", code], env=shell_environment(), capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
