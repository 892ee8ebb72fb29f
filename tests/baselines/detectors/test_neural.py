import json
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, needs_data, street, textrbl

from textrbl_ds import InputError, geometry
from textrbl_ds.baselines import load_detector, reproduce, train
from textrbl_ds.baselines.detectors.heads import HEADS, head_named
from textrbl_ds.baselines.detectors.heads.shapes import Lines
from textrbl_ds.baselines.training.crops import Cropper
from textrbl_ds.baselines.training.examples import counts_on, find_examples

torch = pytest.importorskip("torch")
every_head = pytest.mark.parametrize("head", HEADS)
TINY = {"batch": 2, "crop": 64, "start": "random"}


@every_head
@pytest.mark.parametrize(("size", "degrees"), [((100, 20), 0), ((300, 15), 12), ((40, 40), -30), ((120, 24), 80)])
def test_a_perfect_map_decodes_to_its_label(head, size, degrees):
    quads = np.array(
        [geometry.rotated(np.array([20, 90 + n * (size[1] + 2), *size], float), degrees, (100, 100)) for n in range(2)]
    )
    quads += 70
    maps = head_named(head).targets(Lines.of(quads, (400, 420)), np.random.default_rng(0))
    logits = np.concatenate([20 * maps[:2] - 10, maps[2:]]) if head == "jiang" else 20 * maps - 10
    found = head_named(head).decode(logits).quads
    assert len(found) == 2
    for quad in quads:
        shared = geometry.quad_intersection(np.tile(quad, (2, 1)), found)
        assert (shared / (size[0] * size[1] + abs(geometry.signed_area(found)) - shared)).max() > 0.8


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (5, 2)])
def test_the_depthwise_gradients_are_torchs(size, stride):
    from textrbl_ds.baselines.detectors.neural.depthwise import Depthwise

    layer, x = (
        Depthwise(6, 6, size, stride, size // 2, groups=6, bias=False),
        torch.randn(2, 6, 9, 8, requires_grad=True),
    )
    ours, theirs = (
        torch.autograd.grad(layer.train(mode)(x).square().sum(), (x, layer.weight)) for mode in (True, False)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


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
    made = reproduce(dataset, "tables", tables=[2, 4, 6], second=dataset, steps=1)
    assert [len(section.table.rows) for section in made.sections] == [1, 2, 6]
    assert "92.39" in Path("tables/tables.md").read_text()
    assert (
        reproduce(
            dataset, "tables", tables=[2, 4, 6], second=dataset, steps=1, progress=lambda *step: pytest.fail(step[0])
        )
        == made
    )


@needs_data
@every_head
def test_the_shipped_weights_on_the_held_out_photographs(head):
    held_out, detector = find_examples(DATA / "photos", "raw", 6).held_out, load_detector(head)
    assert len(held_out) == 50
    assert counts_on(held_out, [detector(example.frame()) for example in held_out]).f >= 0.6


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
