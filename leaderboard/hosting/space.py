"""`write_space`: a folder that runs the leaderboard as a Hugging Face Space."""

import json
import shutil
import sys
from importlib import import_module, metadata
from pathlib import Path

from textrbl_ds._util.files import PathLike, creating_folder
from textrbl_ds.dataset import hub
from textrbl_ds.errors import InputError
from textrbl_ds.leaderboard.about import About

_README = """---
title: {title}
sdk: gradio
sdk_version: {gradio}
python_version: "{python}"
app_file: app.py
---

Add a secret named `HF_TOKEN` that can read `{labels}` and write `{entries}`. Both must stay private.
"""
_APP = """import os

from textrbl_ds.leaderboard import About, serve
from textrbl_ds.leaderboard.hosting.mirror import require_private

require_private("{labels}")
serve(
    "{labels}",
    mirror="{entries}",
    host=os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0"),
    behind_proxy=True,
    about={about!r},
).wait()
"""
_NEEDS = (
    "filelock",
    "huggingface_hub",
    "jinja2",
    "lap",
    "lazy_loader",
    "msgspec",
    "numpy",
    "pyarrow",
    "rapidfuzz",
    "typer",
)


def write_space(out: PathLike, labels: str, entries: str, about: About | None = None) -> Path:
    """Write a Space's folder. It gets a copy of this code, and this Python's version with the packages that it has.

    Args:
        out: A new or empty folder.
        labels: The private Hub dataset with the manifest and the test labels.
        entries: The private Hub dataset that is to keep the entries.
        about: The title, the public dataset's link, the rules and the contact.
    """
    hub.check_repository(labels)
    hub.check_repository(entries)
    about = about or About()
    if about.hub_id in {labels, entries}:
        raise InputError(f"{about.hub_id} is private. Give --dataset-link the dataset that has the frames.")
    others = shutil.ignore_patterns("__pycache__", "builder", "baselines", "eval", "leaderboard", "trackers", "kernels")
    values = {
        "labels": labels,
        "entries": entries,
        "about": about,
        "title": json.dumps(about.title, ensure_ascii=False),  # a JSON string is a YAML string
        "gradio": metadata.version("gradio"),
        "python": ".".join(map(str, sys.version_info[:2])),
    }
    with creating_folder(Path(out)) as folder:
        for package in ("textrbl_ds", "textrbl_ds.eval", "textrbl_ds.leaderboard"):
            shutil.copytree(import_module(package).__path__[0], folder.joinpath(*package.split(".")), ignore=others)
        (folder / "README.md").write_text(_README.format(**values), "utf-8")
        (folder / "app.py").write_text(_APP.format(**values), "utf-8")
        (folder / "requirements.txt").write_text("".join(f"{name}=={metadata.version(name)}\n" for name in _NEEDS))
    return Path(out)
