"""Every benchmark, each in a process of its own. Keep the machine quiet.

python benchmarks/everything.py [--full]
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
    "reproduction",
    "captions",
    "formats",
    "commands",
    "reading",
    "pages",
    "leaderboard",
)

if __name__ == "__main__":
    scripts = {name: Path(__file__).with_name(f"{name}.py") for name in BENCHMARKS}
    failed = [name for name, script in scripts.items() if subprocess.call([sys.executable, script, *sys.argv[1:]])]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
