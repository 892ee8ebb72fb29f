import ast
import doctest
import graphlib
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, clip, own_labels, python, textrbl, write_json

from textrbl_ds.__main__ import COMMANDS

MAY_IMPORT = {
    "textrbl_ds": set(),
    "eval": set(),
    "builder": {"eval"},
    "leaderboard": {"eval"},
    "baselines": {"eval", "builder"},
}
NAMES = [command.name or command.callback.__name__ for command in COMMANDS]


def files_of(folder):
    found = (path for path in (ROOT / folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return [path for path in found if path.relative_to(ROOT / folder).parts[0] not in MAY_IMPORT]


def installed_name(path):
    return f"textrbl_ds/{path.relative_to(ROOT).as_posix()}".replace("textrbl_ds/textrbl_ds/", "textrbl_ds/")


SOURCES = [path for folder in MAY_IMPORT for path in files_of(folder) if path.suffix == ".py"]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_the_import_rules(folder):
    for path in (path for path in files_of(folder) if path.suffix == ".py" and path.name != "__main__.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), path
                for parts in (
                    f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".") for alias in node.names
                ):
                    assert parts[0] == "textrbl_ds" or parts[0] not in MAY_IMPORT, path
                    assert (
                        parts[0] != "textrbl_ds"
                        or parts[1] not in MAY_IMPORT
                        or parts[1] in {folder, *MAY_IMPORT[folder]}
                    ), path


def imports_of(path, modules):
    """The modules of ours that a file imports anywhere in it."""
    nodes = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom))
    named = ((node.module, f"{node.module}.{alias.name}") for node in nodes for alias in node.names)
    return {inner if inner in modules else outer for outer, inner in named} & modules.keys()


def test_no_modules_import_each_other_in_a_circle():
    modules = {installed_name(path)[:-3].replace("/", ".").removesuffix(".__init__"): path for path in SOURCES}
    graphlib.TopologicalSorter({name: imports_of(path, modules) - {name} for name, path in modules.items()}).prepare()


@pytest.mark.parametrize("package", ["", ".builder", ".eval", ".baselines", ".leaderboard", ".dataset", ".video"])
def test_every_export_resolves_and_is_documented(package):
    module = importlib.import_module(f"textrbl_ds{package}")
    assert module.__all__ and all(callable(getattr(module, name)) for name in module.__all__)
    assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []


def test_nothing_is_left_beside_the_code_and_no_threads_are_taken_from_the_user():
    clip()
    check = "assert 'OPENBLAS_NUM_THREADS' not in os.environ"
    Path("mine.py").write_text(f"import os\n{check}\ndetect = lambda rgb: [[40, 60, 80, 24]]")
    env = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    textrbl("predict", "--detector", "mine:detect", "--tracker", "kcf", "--input", "clips", "--out", "p.json", env=env)
    assert [path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.nb[ic]")] == []


def test_scoring_loads_nothing_heavy(dataset):
    write_json("preds.json", own_labels(dataset))
    code = (
        "import sys; from textrbl_ds.__main__ import application as a; a()(['eval', 'preds.json', '--dataset',"
        f" r'{dataset}'], standalone_mode=False)"
    )
    loaded = python(f"{code}; print(*sys.modules)").splitlines()[-1].split()
    assert "textrbl_ds.eval.metrics.tracking" in loaded
    assert not {"torch", "numba", "gradio", "datasets", "cv2", "onnxruntime", "pandas", "av"} & set(loaded)


def test_without_torch_the_shipped_detectors_run_and_training_says_how_to_get_it(dataset):
    video = min(dataset.with_name("clips").glob("*.mp4"))
    code = f"""
import sys; sys.modules["torch"] = sys.modules["safetensors"] = sys.modules["onnx"] = None
from textrbl_ds import InputError, baselines
for name in baselines.installed_detectors():
    print(name, len(baselines.predict(name, "still", input=r"{video}")["raw"]) > 0)
try: baselines.train("dbnet", dataset=r"{dataset}")
except InputError as error: print(error)"""
    assert re.fullmatch(r"dbnet True\njiang True\npsenet True\nstroke True\n.*pip install.*", python(code))


@pytest.mark.parametrize("path", [path for path in SOURCES if ">>>" in path.read_text()], ids=lambda path: path.name)
def test_docstring_examples(path):
    result = doctest.testmod(importlib.import_module(installed_name(path).removesuffix(".py").replace("/", ".")))
    assert result.attempted and not result.failed


def test_help_lists_every_command():
    listed = textrbl("--help").stdout
    assert [name for name in NAMES if not re.search(rf"\b{name}\b", listed)] == []
    assert json.loads(textrbl("convert", write_json("a.json", []), "b.json", "--json").stdout)["records"] == 0


def test_the_wheel_holds_every_file_and_nothing_at_the_top_level(tmp_path):
    for folder in MAY_IMPORT:
        shutil.copytree(
            ROOT / folder, tmp_path / "source" / folder, ignore=shutil.ignore_patterns("__pycache__", *MAY_IMPORT)
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "./source"], check=True
    )
    names = {name for name in zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist() if ".dist-info/" not in name}
    assert names == {installed_name(path) for folder in MAY_IMPORT for path in files_of(folder)}
