from hashlib import sha256
from pathlib import Path

import hub_stand_in
import numpy as np
import pytest
from helpers import python, street, textrbl, with_word
from PIL import Image

from textrbl_ds import InputError, geometry, read_boxes
from textrbl_ds.baselines import predict
from textrbl_ds.spotting import ppocr as models
from textrbl_ds.spotting.models import load_reader
from textrbl_ds.spotting.onnx_model import _providers
from textrbl_ds.spotting.reading import Reading

FETCH = """
from dataclasses import replace
from textrbl_ds import InputError
from textrbl_ds.spotting import ppocr
try:
    print(*(file.read_text() for file in ppocr.model_files(replace(ppocr.DETECTOR, sha256={digest!r}))))
except InputError as error:
    print(error)
"""


class _ModelRoutes(hub_stand_in._Handler):
    """A model's files are served as a dataset's are, at the pinned revision."""

    def do_GET(self):
        self.server.asked.append(self.path)
        self.path = f"/datasets{self.path}"
        super().do_GET()

    do_HEAD = do_GET


@pytest.fixture
def model_hub(hub):
    hub.RequestHandlerClass, hub.asked = _ModelRoutes, []
    hub.env = {name: value for name, value in hub.env.items() if name != "TEXTRBL_MODELS"}
    files = hub.files[models.DETECTOR.repository] = {"inference.onnx": b"weights", "inference.yml": b"settings"}
    hub.history[models.DETECTOR.repository] = {models.DETECTOR.revision: files}
    return hub


def test_the_pinned_revision_is_downloaded_once_and_a_damaged_copy_again(model_hub):
    fetch = FETCH.format(digest=sha256(b"weights").hexdigest())
    assert python(fetch, model_hub.env) == "weights settings"
    assert model_hub.asked and all(models.DETECTOR.revision in path for path in model_hub.asked if "resolve" in path)
    model_hub.asked.clear()
    assert python(fetch, model_hub.env) == "weights settings" and not model_hub.asked
    next(Path(model_hub.env["HF_HOME"]).rglob("inference.onnx")).write_text("damaged")
    assert python(fetch, model_hub.env) == "weights settings"


def test_other_weights_are_refused_and_without_the_hub_the_folder_is_named(model_hub):
    Image.fromarray(street()).save("a.png")
    model_hub.down = True
    assert "TEXTRBL_MODELS=DIR" in textrbl("spot", "a.png", env=model_hub.env, code=2).stderr
    model_hub.down = False
    said = textrbl("spot", "a.png", env=model_hub.env, code=2).stderr
    assert "Downloading" in said and f"does not have the SHA-256 {models.DETECTOR.sha256}" in said


def test_a_folder_that_lacks_a_file_or_mixes_two_models_is_named(ppocr, monkeypatch):
    monkeypatch.setenv("TEXTRBL_MODELS", "mine")
    with pytest.raises(InputError, match=r"mine.PP-OCRv6_small_rec_onnx.inference.onnx: there is no such file"):
        load_reader()
    (own := Path("mine", models.READER.name)).mkdir(parents=True)
    (own / "inference.onnx").symlink_to(ppocr / own.name / "inference.onnx")
    (own / "inference.yml").write_text("PostProcess:\n  character_dict: [0, ~, =]")
    with pytest.raises(InputError, match="it lists 3 characters, but the model beside it has 18,708"):
        load_reader()([street()[:48]])


def test_a_gpu_is_used_if_there_is_one():
    both = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    assert _providers("cuda:1", both)[0][1]["device_id"] == 1 and _providers(None, both)[0][0] == both[0]
    assert _providers("cpu", both) == _providers(None, both[1:]) == both[1:]


@pytest.mark.parametrize("turns", range(4))
def test_a_line_is_read_whichever_way_it_runs(ppocr, turns):
    Image.fromarray(np.rot90(with_word(street(), (60, 70, 200, 26), "Grand Hotel 42"), turns)).save("a.png")
    assert predict("ppocr", reader="ppocr", input="a.png", side=320)["raw"].text.tolist() == ["Grand Hotel 42"]


def test_words_get_their_own_boxes(ppocr):
    places = [(40, 70, 76, 26), (146, 70, 90, 26)]
    Image.fromarray(with_word(with_word(street(), places[0], "OPEN"), places[1], "DAILY")).save("a.png")
    line = [[36, 66, 204, 34]]
    predict(lambda rgb: line, reader="ppocr", level="word", input="a.png", out="words.json")
    words = read_boxes("words.json")
    assert words.text.tolist() == ["OPEN", "DAILY"] and (geometry.iou(words.bbox, np.array(places, float)) > 0.6).all()


def test_a_users_reader():
    crops = [street()[:48]]
    for returned, reading in (
        (" TAXI ", Reading("TAXI", 1)),
        (("TAXI", 0.5), Reading("TAXI", 0.5)),
        (None, Reading("", 0)),
    ):
        assert load_reader(lambda crop, returned=returned: returned)(crops) == [reading]
    with pytest.raises(InputError, match="A reader returns text, or text and a confidence from 0 to 1"):
        load_reader(lambda crop: ("TAXI", 97))(crops)
    with pytest.raises(InputError, match="Did you mean 'ppocr'"):
        load_reader("ppocrr")
