"""The tutorial, in an empty folder and in order, with its leaderboard as the separate process that a reader starts."""

import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from board_helpers import free_port, is_listening
from helpers import DATA, ROOT, needs_data, shell_environment, textrbl

BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / "tutorial.md").read_text("utf-8"), re.M | re.DOTALL)


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=needs_data)], ids=["rendered", "real"])
def test_bare_footage_becomes_a_board_with_two_entries(real, ppocr):
    if real:
        Path("clips").mkdir()
        shutil.copy(DATA / "unlabelled" / "highway_signs.mp4", "clips")
    port, servers = free_port(), []
    try:
        for language, code in BLOCKS:
            code = code.replace("7860", str(port))
            if code.startswith("textrbl leaderboard"):
                servers.append(subprocess.Popen(code.split(), env=shell_environment()))
                while not is_listening(port):
                    assert servers[0].poll() is None
                    time.sleep(0.1)
            elif not code.startswith("textrbl label "):
                program = [sys.executable, "-c"] if language == "python" else ["bash", "-ec"]
                done = subprocess.run([*program, code], env=shell_environment(), capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
    finally:
        for server in servers:
            server.kill()
            server.wait()
    ranked = json.loads(textrbl("entries", "--json").stdout)
    assert {row["entry"]["name"]: row["rank"] for row in ranked} == {"DBNet + planar": 1, "My model": 2}
