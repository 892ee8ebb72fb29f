from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import textrbl, with_word
from PIL import Image

from textrbl_ds import InputError
from textrbl_ds.baselines import load_detector, train
from textrbl_ds.baselines.detectors.shipped import SHIPPED
from textrbl_ds.baselines.training.examples import counts_on, find_examples
from textrbl_ds.defaults import FineTuning, Training

TINY = {"batch": 2, "crop": 64}


def photographs(count, text="OPEN"):
    """Of which every twelfth validates."""
    Path("photos").mkdir()
    wall = np.full((96, 320, 3), 150, np.uint8)
    for number in range(count):
        left, top = 30 + 5 * number, 30
        Image.fromarray(with_word(wall, (left, top, 80, 24))).save(f"photos/{number:02}.png")
        corners = left, top, left + 80, top, left + 80, top + 24, left, top + 24
        Path(f"photos/gt_{number:02}.txt").write_text(",".join(map(str, (*corners, text))))
    return "photos"


@pytest.fixture
def tensors():
    pytest.importorskip("torch")
    from safetensors.numpy import load_file

    return load_file


def notes_of(weights):
    from safetensors import safe_open

    with safe_open(weights, "np") as file:
        return file.metadata()


@pytest.mark.parametrize("count", [12, 2], ids=["validation", "training frames stand in"])
def test_a_run_that_ruins_the_network_writes_the_starting_weights(tensors, count):
    notes = []
    trained = train("dbnet", "raw", photographs(count), start="shipped", steps=4, rate=0.1, notify=notes.append, **TINY)
    assert [each.f["dbnet"] for each in trained.history] == [1, 0] and trained.after == trained.before
    written, shipped = tensors(trained.weights), tensors(SHIPPED)
    np.testing.assert_equal(written, {name: shipped[name] for name in written})
    assert trained.validation_f == {"dbnet": 1 if count == 12 else None}
    assert ("stand in" in notes[0]) == (count == 2)


def test_the_defaults_learn_and_the_score_is_that_of_the_file(tensors):
    trained = train("jiang", "raw", photographs(12), start="shipped", steps=10, batch=4, crop=128)
    assert trained.after.step == 10 and trained.after.loss < trained.before.loss
    examples, detector = find_examples("photos", "raw").validation, load_detector("jiang", trained.weights)
    scored = counts_on(examples, [detector(example.frame()) for example in examples])
    assert scored.f == trained.validation_f["jiang"] >= trained.before.f["jiang"] > 0


@pytest.mark.parametrize(
    ("start", "usual"), [("random", Training), ("sharp", FineTuning), ("dbnet", FineTuning), ("psenet", Training)]
)
def test_the_defaults_suit_the_starting_point(tensors, monkeypatch, start, usual):
    """A file of another head leaves this one to be learnt from nothing."""
    monkeypatch.setattr(FineTuning, "STEPS", 1), monkeypatch.setattr(Training, "STEPS", 2)
    if start in ("dbnet", "psenet"):
        from textrbl_ds.baselines.detectors.neural.network import Network

        Network.load(SHIPPED, [start]).save(start := Path("mine.safetensors"), {})
    trained = train("dbnet", "raw", photographs(1), start=start, **TINY)
    assert f"steps={usual.STEPS}, batch=2, crop=64, rate={usual.RATE}," in notes_of(trained.weights)["schedule"]
    assert (trained.before is None) == (usual is Training)


@pytest.mark.parametrize(("rate", "kept"), [(None, True), (1e-3, False)])
def test_a_gentle_fine_tuning_keeps_the_normalisation(tensors, monkeypatch, rate, kept):
    monkeypatch.setattr("textrbl_ds.baselines.training.neural.best_of", lambda history: history[-1])
    trained = train("dbnet", "raw", photographs(1), start="shipped", steps=2, rate=rate, **TINY)
    before, after = tensors(SHIPPED), tensors(trained.weights)
    changed = {name.rpartition(".")[2] for name in after if (before[name] != after[name]).any()}
    assert "weight" in changed and changed.isdisjoint({"running_mean", "running_var"}) == kept


def test_the_best_weights_outlive_an_interruption(tensors, monkeypatch):
    from textrbl_ds.baselines.training.history import Measurement

    def interrupt(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    def measure(self, network, step):
        network.save(Path(f"{step}.safetensors"), {})
        return Measurement(step, 1.0, {"dbnet": {0: 0.5, 2: 0.9, 4: 0.7}[step]})

    monkeypatch.setattr("textrbl_ds.baselines.training.fitting.CHECKPOINT_EVERY", 2)
    monkeypatch.setattr("textrbl_ds.baselines.training.neural.MIN_INTERVAL", 2)
    monkeypatch.setattr("textrbl_ds.baselines.training.validation.Validator.__call__", measure)
    options = {"dataset": photographs(12), "start": "shipped", "steps": 4, **TINY}
    with pytest.raises(KeyboardInterrupt):
        train("dbnet", progress=interrupt, **options)
    trained = train("dbnet", **options)
    assert [each.step for each in trained.history] == [0, 2, 4] and notes_of(trained.weights)["step"] == "2"
    np.testing.assert_equal(tensors(trained.weights), tensors("2.safetensors"))


def test_photographs_are_judged_degraded_as_they_are_learnt(tensors):
    from textrbl_ds.baselines.training.validation import Validator

    sharp = find_examples(photographs(12), "raw")
    raw, low, again = (
        Validator(replace(sharp, degrade=(config,)), None, None)._frame(0).rgb for config in ("raw", "blur", "blur")
    )
    assert (raw == sharp.validation[0].frame().rgb).all() and (low == again).all() and (low != raw).any()


def test_frames_without_text_are_refused(tensors):
    with pytest.raises(InputError, match="learn to find nothing"):
        train("dbnet", dataset=photographs(2, "###"), start="shipped")
    assert not Path("dbnet.safetensors").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": Training.STEPS, "rate": 0.1}, "no --steps, --rate:"),
        *(({name: 64}, f"no --{name}:") for name in ("batch", "crop")),
        ({"start": "shipped", "backbone": "mobilenet", "device": "cpu"}, "no --start, --backbone, --device:"),
        ({"level": "word", "words": ["."]}, "no --level, --words:"),
        ({"data": "mix"}, "--data needs --dataset"),
        ({"rendered": 0.5}, "--rendered needs --dataset"),
        ({"data": "blur", "dataset": "."}, "--data blur needs a built dataset"),
        ({"hold_out": 6}, "--hold-out is for a folder"),
    ],
)
def test_stroke_refuses_what_it_would_ignore(options, message):
    with pytest.raises(InputError, match=message):
        train("stroke", **options)


def test_the_command_shows_before_and_after(tensors):
    options = ["--detector", "dbnet", "--data", "raw", "--photos", photographs(12), "--start", "shipped"]
    options += ["--steps", 4, "--rate", 0.1, "--batch", 2, "--crop", 64]
    rows = [line.split() for line in textrbl("train", *options).stdout.splitlines()]
    assert [(row[0], row[-1]) for row in rows[2:5]] == [("Before", "100.00"), ("Last", "0.00"), ("Written", "100.00")]
    assert "starting weights" in " ".join(rows[-1])
    assert "takes no --steps:" in textrbl("train", "--detector", "stroke", "--steps", 5, code=2).stderr
