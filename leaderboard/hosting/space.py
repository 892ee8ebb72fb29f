"""`write_space`: a folder that runs the leaderboard as a Hugging Face Space."""

import shutil
from importlib import import_module, metadata
from pathlib import Path

from textrbl_ds._util.files import PathLike, creating_folder
from textrbl_ds.dataset import hub

_README = """---
title: textrbl leaderboard
sdk: gradio
sdk_version: {gradio}
python_version: "3.11"
app_file: app.py
---

Add a secret named `HF_TOKEN` that can read `{labels}` and write `{entries}`. Both must stay private.
"""
_APP = """import os

from textrbl_ds.leaderboard import serve
from textrbl_ds.leaderboard.hosting.mirror import require_private

require_private("{labels}")
serve("{labels}", mirror="{entries}", host=os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0"), behind_proxy=True).wait()
"""
_NEEDS = ("huggingface_hub", "jinja2", "lap", "lazy_loader", "msgspec", "numpy", "pyarrow", "typer")


def write_space(out: PathLike, labels: str, entries: str) -> Path:
    """Write a Space's folder. The code is copied in, so the Space needs no install.

    Args:
        out: A new or empty folder.
        labels: The private Hub dataset with the manifest and the test labels.
        entries: The private Hub dataset that is to keep the entries.
    """
    hub.check_repository(labels)
    hub.check_repository(entries)
    others = shutil.ignore_patterns("__pycache__", "builder", "baselines", "eval", "leaderboard", "trackers", "kernels")
    names = {"labels": labels, "entries": entries}
    with creating_folder(Path(out)) as folder:
        for package in ("textrbl_ds", "textrbl_ds.eval", "textrbl_ds.leaderboard"):
            shutil.copytree(import_module(package).__path__[0], folder.joinpath(*package.split(".")), ignore=others)
        (folder / "README.md").write_text(_README.format(gradio=metadata.version("gradio"), **names))
        (folder / "app.py").write_text(_APP.format(**names))
        (folder / "requirements.txt").write_text("".join(f"{name}=={metadata.version(name)}\n" for name in _NEEDS))
    return Path(out)
