"""What the benchmarks share: timing whole processes, scratch folders and printing."""

import compileall
import os
import subprocess
import sys
import tempfile
import timeit
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from textrbl_ds._util import terminal

DATA = Path(os.environ.get("TEXTRBL_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
MODELS = os.environ.get("TEXTRBL_MODELS")
PPOCR = MODELS and str(Path(MODELS, "PP-OCRv6_small_det_onnx", "inference.onnx"))
FULL = "--full" in sys.argv  # larger inputs and more tables
TEXTRBL = [sys.executable, "-m", "textrbl_ds"]
# A child's peak memory starts at its parent's, so a small launcher stands between them.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE)
seconds = time.perf_counter() - start
_, timed_itself, own = done.stdout.rpartition(b"\\nseconds: ")
print(float(own) if timed_itself else seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(done.returncode)
"""

# pip compiles what it installs, as it did for the peers; an editable install may be left without.
for package in ("", ".baselines", ".builder", ".eval", ".leaderboard"):
    compileall.compile_dir(import_module(f"textrbl_ds{package}").__path__[0], quiet=2)


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.{2 if self.seconds >= 0.1 else 3}f} s, {self.megabytes:.0f} MB"


def once(*command, cwd=None):
    """A whole process; or, if its last line is `seconds: N`, that part of it."""
    launched = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launched, capture_output=True, text=True, cwd=cwd)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def race(*commands, before=lambda: None, repeats=3, cwd=None):
    """The fastest run of each. They take turns, so that a slow minute of the machine falls on all."""
    costs = [[] for _ in commands]
    for _ in range(repeats):
        for command, own in zip(commands, costs):
            before()
            own.append(once(*command, cwd=cwd))
    return list(map(min, costs))


def run(*command, **options):
    return race(command, **options)[0]


def call(function, repeats=3):
    """The fastest of a few calls in this process, in seconds."""
    return min(timeit.repeat(function, number=1, repeat=repeats))


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="textrbl-benchmark-") as folder:
        yield Path(folder)


def show(title, header, rows):
    print(f"\n{title}\n{terminal.table([header, *rows])}", flush=True)
