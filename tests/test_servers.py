"""The docs' server and cluster commands, each as the separate process that a user starts, on loopback."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from board_helpers import free_port, is_listening
from helpers import ROOT, clip, own_labels, shell_environment, write_json

from textrbl_ds.builder import build
from textrbl_ds.dataset import Dataset

ENV = shell_environment()


def documented(page, opening):
    """The command of a page that begins with `opening`."""
    return re.search(rf"(?:^|`|srun --nodes 4 )({opening}[^`#\n]*)", (ROOT / "docs" / page).read_text("utf-8"), re.M)[1]


def run(command):
    done = subprocess.run(command, shell=True, env=ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def start(port):
    """Starts a command, and waits until the port is served."""
    processes = []

    def start(command):
        processes.append(subprocess.Popen(command, shell=True, env=ENV, start_new_session=True))
        while not is_listening(port):
            assert processes[-1].poll() is None
            time.sleep(0.1)

    yield start
    for process in processes:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_a_cluster_builds_the_same_dataset(start, port):
    pytest.importorskip("distributed")

    def here(opening):
        command = documented("building.md", opening).replace("HEAD", "127.0.0.1").replace("8786", str(port))
        return command.replace("/shared/", "")

    clip("a")
    clip("b", seed=1)
    start(here("dask scheduler") + " --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0")
    start("cd / && " + here("dask worker") + " --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0")
    run(here("textrbl build /shared"))
    build("clips", "local")
    assert Dataset().manifest == Dataset("local").manifest


def test_a_leaderboard_takes_a_submission(start, port, dataset):
    shutil.copytree(dataset, "textrbl")
    write_json("preds.json", own_labels(dataset))
    Path("rules.txt").write_text("No test frames in training.")

    def here(opening):
        return documented("hosting.md", opening).replace("7860", str(port))

    start(f"{here('textrbl leaderboard --dataset')} {here('--title')}")
    receipt = json.loads(run(f"{here('textrbl submit preds')} --json"))
    for command in ("textrbl edit ID", "textrbl withdraw ID"):
        run(here(command).replace("ID", receipt["id"]).replace("KEY", receipt["key"]))
    assert re.search("My better model +withdrawn", run(here("textrbl entries")))


def test_the_labelling_page_is_served(start, port):
    clip()
    start(documented("labelling.md", "textrbl label clips") + f" --port {port}")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b'"shop"' in opener.open(f"http://127.0.0.1:{port}/textrbl/clips", b"{}").read()
