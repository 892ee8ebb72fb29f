"""The docs' server and cluster commands, each as the separate process that a user starts, on loopback."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from helpers import ROOT, clip, own_labels, write_json

from textrbl_ds.builder import build
from textrbl_ds.dataset import Dataset

ENV = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def documented(page, opening):
    """The command of a page that begins with `opening`."""
    return re.search(rf"(?:^|`|srun --nodes 4 )({opening}[^`#\n]*)", (ROOT / "docs" / page).read_text("utf-8"), re.M)[1]


def run(command):
    done = subprocess.run(command, shell=True, env=ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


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
    start(documented("hosting.md", "textrbl leaderboard --").replace("7860", str(port)))
    submit = documented("hosting.md", "textrbl submit preds").replace("7860", str(port))
    deadline = time.monotonic() + 60
    while subprocess.run(submit, shell=True, env=ENV).returncode:  # the port opens a moment before the queue
        assert time.monotonic() < deadline
    assert "My model" in run(documented("hosting.md", "textrbl entries"))


def test_the_labelling_page_is_served(start, port):
    clip()
    start(documented("labelling.md", "textrbl label").replace("CLIPS", f"clips --port {port}"))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b'"shop"' in opener.open(f"http://127.0.0.1:{port}/textrbl/clips", b"{}").read()
