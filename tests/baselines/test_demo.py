import shutil
from pathlib import Path

import pytest
from helpers import clip, textrbl, write_json

from textrbl_ds.baselines import predict, reference_submissions
from textrbl_ds.baselines.references import BASELINES
from textrbl_ds.builder import build, render_sample
from textrbl_ds.dataset import Dataset
from textrbl_ds.eval import evaluate
from textrbl_ds.leaderboard import Board, serve


def test_the_demo_ends_with_scores_a_picture_and_next_steps():
    Path("eval.py").write_text("raise SystemExit('this is not textrbl')")
    said = textrbl("demo", "--videos", 1).stdout
    assert all(
        part in said
        for part in ("All frames F", "dbnet detector", "not the paper's", "demo.png", "textrbl eval preds.json")
    )
    assert said.split("Metric")[1].split("Protocol")[0] in textrbl("eval", "preds.json").stdout


def test_the_demo_replaces_nothing_of_the_users():
    write_json("preds.json", [])
    assert "will not be overwritten" in textrbl("demo", code=2).stderr
    Path("preds.json").unlink()
    clip()
    build("clips")
    assert "other footage" in textrbl("demo", code=2).stderr


def test_the_reference_submissions_can_be_made_again_and_are_on_the_board(dataset, monkeypatch):
    assert reference_submissions(Dataset(dataset)) == []
    render_sample("all")
    for name in ("sample_023", "sample_025", "sample_005"):
        Path("clips").mkdir(exist_ok=True)
        for file in (f"{name}.mp4", f"{name}.json", "clips.csv"):
            shutil.copy(Path("all", file), "clips")
    build("clips", split="test")
    shipped = {name: file for name, _, file in reference_submissions(Dataset())}
    monkeypatch.setattr("textrbl_ds.baselines.references.BASELINES", [*BASELINES, ("stroke", "a tracker added since")])
    serve(store="store", references=reference_submissions).close()
    assert sum(row.entry.reference for row in Board(store="store").rows()) == len(shipped) == 16
    for detector, tracker in (("stroke", "planar"), ("dbnet", "kcf"), ("psenet", "planar"), ("jiang", "samf")):
        again, before = (
            evaluate(predictions).configs
            for predictions in (predict(detector, tracker), shipped[f"{detector} + {tracker}"])
        )
        assert [scores.all.f for scores in again.values()] == pytest.approx(
            [scores.all.f for scores in before.values()], abs=0.005
        )
