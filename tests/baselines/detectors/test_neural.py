import json
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, needs_data, street, textrbl

from textrbl_ds import InputError, geometry
from textrbl_ds.baselines import load_detector, reproduce, train
from textrbl_ds.baselines.detectors.heads import NEURAL_DETECTORS, module_of
from textrbl_ds.baselines.detectors.heads.shapes import Lines
from textrbl_ds.baselines.training.crops import Cropper
from textrbl_ds.baselines.training.examples import counts_on, find_examples

torch = pytest.importorskip("torch")
every_head = pytest.mark.parametrize("head", NEURAL_DETECTORS)
TINY = {"batch": 2, "crop": 64, "start": "random"}


@every_head
@pytest.mark.parametrize(("size", "degrees"), [((100, 20), 0), ((300, 15), 12), ((40, 40), -30), ((120, 24), 80)])
def test_a_perfect_map_decodes_to_its_label(head, size, degrees):
    quads = np.array(
        [geometry.rotated(np.array([20, 90 + n * (size[1] + 2), *size], float), degrees, (100, 100)) for n in range(2)]
    )
    quads += 70
    maps = module_of(head).targets(Lines.of(quads, (400, 420)), np.random.default_rng(0))
    logits = np.concatenate([20 * maps[:2] - 10, maps[2:]]) if head == "jiang" else 20 * maps - 10
    found = module_of(head).decode(logits).quads
    assert len(found) == 2
    for quad in quads:
        shared = geometry.quad_intersection(np.tile(quad, (2, 1)), found)
        assert (shared / (size[0] * size[1] + abs(geometry.signed_area(found)) - shared)).max() > 0.8


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.08)])
@pytest.mark.parametrize("by_batch", [True, False])
@pytest.mark.parametrize(
    ("size", "stride", "groups", "act"), [(3, 1, 1, torch.nn.ReLU), (5, 2, 6, torch.nn.Hardswish), (3, 1, 6, None)]
)
def test_the_cpu_layers_give_torchs_values_gradients_and_statistics(
    size, stride, groups, act, by_batch, dtype, tolerance
):
    from textrbl_ds.baselines.detectors.neural.backbones import Conv

    torch.manual_seed(0)
    layer, x = Conv(6, 6, size, stride, groups, act), (1 + 3 * torch.randn(2, 6, 9, 8)).requires_grad_()
    layer[1].train(by_batch)
    plain, results = torch.nn.Sequential(*deepcopy(layer)), []
    for module in (layer, plain):
        with torch.autocast("cpu", torch.bfloat16, enabled=module is layer and dtype == torch.bfloat16):
            out = module(x.to(dtype) if module is layer else x).float()
        gradients = torch.autograd.grad(
            (out * torch.arange(out.numel()).sin().view_as(out)).sum(), (x, *module.parameters())
        )
        results.append([out, *gradients, module[1].running_mean, module[1].running_var])
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).norm() <= tolerance * theirs.norm()


@every_head
def test_it_fits_one_batch(head, dataset):
    from textrbl_ds.baselines.detectors.neural.network import Network
    from textrbl_ds.baselines.training.fitting import Schedule, loss_of, make_batch

    torch.manual_seed(0)
    batch = make_batch(Cropper(find_examples(dataset, "raw"), 96, 0.5), [head], Schedule(batch=3, crop=96), 0)
    network, losses = Network([head]), []
    optimiser = torch.optim.Adam(network.parameters(), 5e-3)
    for _ in range(80):
        optimiser.zero_grad()
        losses.append(loss_of(network, batch, torch.device("cpu")))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0] / 4


def test_an_interrupted_run_resumes_to_the_same_weights(dataset, monkeypatch):
    from safetensors.torch import load_file

    def interrupt(stage, done, total):
        if done == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr("textrbl_ds.baselines.training.fitting.CHECKPOINT_EVERY", 4)
    whole, steps = train("dbnet", "mix", dataset, "whole.safetensors", steps=6, **TINY), []
    with pytest.raises(KeyboardInterrupt):
        train("dbnet", "mix", dataset, steps=6, progress=interrupt, **TINY)
    with pytest.raises(InputError, match="other data or options"):
        train("dbnet", "raw", dataset, steps=6, **TINY)
    resumed = train("dbnet", "mix", dataset, steps=6, progress=lambda stage, done, total: steps.append(done), **TINY)
    assert steps == [5, 6] and not Path("dbnet.checkpoint").exists()
    torch.testing.assert_close(load_file(resumed.weights), load_file(whole.weights))
    with pytest.raises(InputError, match="weights for dbnet, not psenet"):
        load_detector("psenet", resumed.weights)


def test_the_command_trains_resnet_and_predicts_with_it(dataset):
    options = ["--steps", 2, "--batch", 2, "--crop", 64, "--start", "random", "--backbone", "resnet18"]
    trained = json.loads(
        textrbl("train", "--detector", "jiang", "--data", "lr4x", "--dataset", dataset, *options, "--json").stdout
    )
    assert load_detector("jiang", trained["weights"])._network.backbone == "resnet18"


def test_mix_has_as_many_frames_as_each_config(dataset):
    mix, raw = (find_examples(dataset, data).train for data in ("mix", "raw"))
    assert len(mix) == len(raw) and {example.frame().size for example in mix} == {(480, 270), (120, 67)}


def test_reproduce_writes_its_tables_and_does_not_train_twice(dataset):
    options = {"tables": [2, 4, 6], "second": dataset, "second_level": "word", "steps": 1}
    made = reproduce(dataset, "tables", **options)
    assert [len(section.table.rows) for section in made.sections] == [1, 2, 6]
    assert "92.39" in Path("tables/tables.md").read_text()
    assert reproduce(dataset, "tables", progress=lambda *step: pytest.fail(step[0]), **options) == made


@needs_data
@every_head
@pytest.mark.parametrize(("folder", "level", "least"), [("photos", "line", 0.72), ("icdar2015", "word", 0.62)])
def test_the_shipped_weights_on_fifty_held_out_photographs(head, folder, level, least):
    held_out, detector = find_examples(DATA / folder, "raw", 6).held_out[:50], load_detector(head, level=level)
    assert len(held_out) == 50
    assert counts_on(held_out, [detector(example.frame()) for example in held_out]).f >= least


@pytest.mark.parametrize("backbone", ["mobilenet", "resnet18"])
def test_imagenet_weights_land_in_the_right_layers(dataset, backbone):
    """Each normalisation then meets about the variance that it was trained on; behind another kernel it would not."""
    from textrbl_ds.baselines.detectors.neural.network import Network

    try:
        trained = train(
            "dbnet", "raw", dataset, steps=1, **TINY | {"start": "imagenet", "backbone": backbone, "rate": 1e-8}
        )
    except InputError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip(str(error))
    network, errors = Network.load(trained.weights, ["dbnet"]).eval(), []

    def measure(norm, inputs):
        errors.append(float((inputs[0].var((0, 2, 3)) / norm.running_var.clamp(1e-12)).median().log().abs()))

    for module in network.stages.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.register_forward_pre_hook(measure)
    with torch.no_grad():
        network(torch.tensor(np.stack([street((224, 224), seed) for seed in range(4)])))
    assert len(errors) >= 20 and max(errors) < np.log(6)
