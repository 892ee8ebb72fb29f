"""What the benchmarks share: timing whole processes, scratch folders and printing."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from textrbl_ds import terminal

DATA = Path(os.environ.get("TEXTRBL_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
PPOCR = os.environ.get("PPOCR_ONNX")
TEXTRBL = [sys.executable, "-m", "textrbl_ds"]
# A child's peak memory starts at its parent's, so a small launcher stands between them.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(code)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def run(*command, before=lambda: None, repeats=3, cwd=None):
    """The fastest of a few runs of a whole process."""
    costs = []
    for _ in range(repeats):
        before()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True, cwd=cwd
        )
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr}")
        costs.append(Cost(*map(float, done.stdout.split())))
    return min(costs, key=lambda cost: cost.seconds)


def call(function, repeats=3):
    """The fastest of a few calls in this process, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="textrbl-benchmark-") as folder:
        yield Path(folder)


def show(title, header, rows):
    print(f"\n{title}\n{terminal.table([header, *rows])}", flush=True)
