"""Every benchmark, each in a process of its own. It takes about 90 minutes on two cores; keep the machine quiet.

python benchmarks/everything.py
"""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = (
    "building",
    "blur",
    "trackers",
    "labels",
    "scoring",
    "detectors",
    "spotting",
    "captions",
    "formats",
    "commands",
    "reading",
    "pages",
    "leaderboard",
)

if __name__ == "__main__":
    failed = [name for name in BENCHMARKS if subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py")])]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
