"""Submissions, and leaderboards as the separate processes that hosts start."""

import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from helpers import COMMAND, own_labels, write_json

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@cache
def _predictions(dataset, shift):
    return json.dumps(own_labels(dataset, shift))


def predictions(dataset, shift=0.0):
    """`own_labels` of a dataset that does not change, as a copy to change."""
    return json.loads(_predictions(dataset, shift))


def submission(dataset, number=0):
    """A file of its own for each number. From about 7 on, each scores less."""
    return write_json(f"preds{number}.json", predictions(dataset, number / 20))


def copy_labels(dataset, to="textrbl"):
    return shutil.copytree(dataset, to, ignore=shutil.ignore_patterns("raw", "blur", "lr4x"))


def status(url, **options):
    try:
        return _OPENER.open(urllib.request.Request(url, **options)).status
    except urllib.error.HTTPError as error:
        return error.code


def listed(url):
    """The page's rows by ID."""
    return {row["id"]: row for row in json.load(_OPENER.open(f"{url}textrbl/board", b"{}"))["rows"]}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _running(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None
                time.sleep(0.05)
            process.url = f"http://127.0.0.1:{port}/"
            yield process
        finally:
            process.kill()


def running_board(*arguments):
    """`textrbl leaderboard`, as a process with a `url`."""
    port = free_port()
    return _running([*COMMAND, "leaderboard", "--port", str(port), *map(str, arguments)], port)


def running_space(hub, disk):
    """The folder `space`, started on an empty disk as the Hub starts it."""
    port = free_port()
    shutil.copytree("space", disk)
    own = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port), "HF_HOME": f"{Path(disk).absolute()}/hf"}
    return _running([sys.executable, "app.py"], port, cwd=disk, env=hub.env | own)
