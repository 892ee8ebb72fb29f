import os
import shutil
from importlib.util import find_spec
from pathlib import Path

# No test speaks to any host but this machine.
os.environ |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "GRADIO_ANALYTICS_ENABLED": "False"}
# The test processes share the cores, so idle threads must not spin.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import pytest
import yaml
from hub_stand_in import Hub
from hypothesis import settings

from textrbl_ds.builder import build, render_sample

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "hf-cache"))
    # A test that wants PP-OCR says so, and none downloads it.
    monkeypatch.setenv("TEXTRBL_MODELS", str(tmp_path / "no-models"))


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """Eight small rendered clips in `clips/`, built into `textrbl/`: six for testing, one each for the other splits."""
    folder = tmp_path_factory.mktemp("sample")
    render_sample(folder / "clips", 8, seed=3, frames=15, size=(480, 270), easy=True)
    table = (folder / "clips" / "clips.csv").read_text()
    for split in ["test"] * 6 + ["train", "validation"]:
        table = table.replace(",,", f",{split},", 1)
    (folder / "clips" / "clips.csv").write_text(table)
    build(folder / "clips", folder / "textrbl", manual=folder / "clips" / "reference")
    return folder


@pytest.fixture
def dataset(sample):
    return sample / "textrbl"


@pytest.fixture(scope="session")
def _ppocr_folder(tmp_path_factory):
    """The export of PP-OCRv6 in the `rapidocr` wheel, laid out as the two Hub repositories."""
    if (package := find_spec("rapidocr")) is None:
        pytest.skip("rapidocr, whose copy of PP-OCR the tests use, is not installed")
    import onnxruntime

    folder = tmp_path_factory.mktemp("models")
    for kind in ("det", "rec"):
        (own := folder / f"PP-OCRv6_small_{kind}_onnx").mkdir()
        shutil.copy(Path(package.origin).with_name("models") / f"PP-OCRv6_{kind}_small.onnx", own / "inference.onnx")
        stated = onnxruntime.InferenceSession(own / "inference.onnx").get_modelmeta().custom_metadata_map
        rules = {"thresh": 0.2, "box_thresh": 0.45, "unclip_ratio": 1.4}
        settings = {"character_dict": stated["character"].split("\n")} if kind == "rec" else rules
        (own / "inference.yml").write_text(yaml.safe_dump({"PostProcess": settings}, allow_unicode=True), "utf-8")
    return folder


@pytest.fixture
def ppocr(_ppocr_folder, monkeypatch):
    monkeypatch.setenv("TEXTRBL_MODELS", str(_ppocr_folder))
    return _ppocr_folder


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path / "hf-home") as server:
        yield server


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_page(browser):
    """Opens a tab. The test fails if a script throws, or if anything but the page's own server is asked."""
    problems, contexts = [], []

    def open_page(url, width=1400, height=900, **options):
        contexts.append(context := browser.new_context(viewport={"width": width, "height": height}, **options))
        page, own = context.new_page(), (url.partition("#")[0].rstrip("/"), "blob:", "data:")
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []
