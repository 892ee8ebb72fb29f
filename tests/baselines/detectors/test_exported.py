import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import python, street

from textrbl_ds import InputError
from textrbl_ds.baselines import load_detector
from textrbl_ds.baselines.detectors.exported import ExportedDetector
from textrbl_ds.baselines.detectors.heads import NEURAL_DETECTORS, detector_of, head_for, level_of
from textrbl_ds.baselines.detectors.shipped import SHIPPED, WEIGHTS
from textrbl_ds.baselines.training.examples import find_examples
from textrbl_ds.defaults import LEVELS
from textrbl_ds.spotting.onnx_model import OnnxModel

every_head = pytest.mark.parametrize("head", [head_for(name, level) for name in NEURAL_DETECTORS for level in LEVELS])
STALE = "Run: python -m textrbl_ds.baselines.detectors.neural.export"


def assert_same_logits(graph, weights, head):
    import torch

    from textrbl_ds.baselines.detectors.neural.network import Network

    model, network = OnnxModel(str(graph), "cpu"), Network.load(weights, [head]).eval()
    for size, count in (((320, 192), 2), ((32, 96), 1)):
        images = np.stack([street((320, 192), seed)[: size[1], : size[0]] for seed in range(count)])
        with torch.no_grad():
            np.testing.assert_allclose(model(images), network(torch.tensor(images))[head], atol=2e-3, err_msg=STALE)


@every_head
def test_a_shipped_graph_is_the_network_with_the_shipped_weights(head, dataset):
    pytest.importorskip("torch")
    frame = find_examples(dataset, "raw").validation[0].frame()
    assert_same_logits(WEIGHTS / f"{head}.onnx", SHIPPED, head)
    exported, torchs = (
        load_detector(detector_of(head), file, "cpu", level=level_of(head))(frame) for file in (None, SHIPPED)
    )
    assert len(exported.quads)
    np.testing.assert_allclose(exported.quads, torchs.quads, atol=0.5)
    np.testing.assert_allclose(exported.scores, torchs.scores, atol=0.01)


@every_head
def test_a_detector_is_under_8_mb_and_its_weights_are_stored_once(head):
    graph, weights = (file.stat().st_size for file in (WEIGHTS / f"{head}.onnx", SHIPPED))
    assert graph + weights < 8e6 and graph < weights / 10


def test_one_head_of_several_is_exported_again_and_runs_from_hard_links():
    pytest.importorskip("torch"), pytest.importorskip("onnx")
    from textrbl_ds.baselines.detectors.neural.export import export

    weights = Path(shutil.copy(WEIGHTS / "sharp.safetensors", "."))
    Path("installed").mkdir()
    for file in (export(weights, "jiang"), weights):
        os.link(file, "installed" / file)  # as uv and conda install
    assert_same_logits("installed/jiang.onnx", weights, "jiang")


def test_on_the_cpu_torch_is_not_even_imported():
    code = "import sys; from textrbl_ds import baselines; baselines.load_detector('dbnet', device='cpu')"
    assert python(f"{code}; print('torch' in sys.modules)") == "False"


def test_a_gpu_is_left_to_torch(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr("textrbl_ds.baselines.detectors.registry._has_cuda_driver", lambda: True)
    monkeypatch.setattr("textrbl_ds.baselines.detectors.neural.network.device_named", lambda name: torch.device("cpu"))
    for available, device, exported in ((False, None, True), (True, None, False), (True, "cpu", True)):
        monkeypatch.setattr(torch.cuda, "is_available", lambda available=available: available)
        assert isinstance(load_detector("dbnet", device=device), ExportedDetector) == exported
    assert not isinstance(load_detector("dbnet", device="cuda:1"), ExportedDetector)


def test_an_unknown_device_is_refused():
    with pytest.raises(InputError, match="--device"):
        load_detector("dbnet", device="abacus")
