import ast
import doctest
import importlib
import json
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from helpers import ROOT, own_labels, python, textrbl, write_json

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


def test_scoring_loads_nothing_heavy(dataset):
    write_json("preds.json", own_labels(dataset))
    code = (
        "import sys; from textrbl_ds.__main__ import application as a; a()(['eval', 'preds.json', '--dataset',"
        f" r'{dataset}'], standalone_mode=False)"
    )
    loaded = python(f"{code}; print(*sys.modules)").splitlines()[-1].split()
    assert "textrbl_ds.eval.tracking" in loaded
    assert not {"torch", "numba", "gradio", "datasets", "cv2", "pandas", "av"} & set(loaded)


def test_without_torch_the_neural_detectors_say_how_to_get_it(dataset):
    code = f"""
import sys; sys.modules["torch"] = None
from textrbl_ds import InputError, baselines
predicted = baselines.predict("stroke", "kcf", dataset=r"{dataset}", config="raw")
print(list(baselines.installed_detectors()), len(predicted))
try: baselines.predict("dbnet", dataset=r"{dataset}")
except InputError as error: print(error)"""
    assert re.fullmatch(r"\['stroke'\] 1\n.*pip install.*", python(code))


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
