from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
from helpers import clip, textrbl, write_json

from textrbl_ds import read_boxes, write_boxes
from textrbl_ds.baselines import predict, reference_submissions
from textrbl_ds.baselines.references import BASELINES, KEYFRAMES
from textrbl_ds.builder import build
from textrbl_ds.builder.sample.footage import SIZE, busy_take
from textrbl_ds.dataset import Dataset
from textrbl_ds.defaults import SAMPLE_FRAMES
from textrbl_ds.eval import evaluate
from textrbl_ds.leaderboard import Board, serve
from textrbl_ds.video.writing import write_video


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
    Path("clips").mkdir()
    for name in read_boxes(KEYFRAMES).videos:
        number = int(name.removeprefix("sample_"))
        take = busy_take(number, SIZE, SAMPLE_FRAMES, name, np.random.default_rng([0, number]))
        # Not the sample's quality, so the pixels differ as they would with another build of the codec.
        write_video(Path(f"clips/{name}.mp4"), take.frames, take.fps, crf=20)
        write_boxes(take.labels, f"clips/{name}.json")
    Path("clips/clips.csv").write_text(
        "video_id,origin\n" + "".join(f"{v.stem},sample\n" for v in Path().glob("*/*.mp4"))
    )
    build("clips", split="test")
    shipped = {name: file for name, _, file in reference_submissions(Dataset())}
    monkeypatch.setattr("textrbl_ds.baselines.references.BASELINES", [*BASELINES, ("stroke", "a tracker added since")])
    serve(store="store", references=reference_submissions).close()
    assert sum(row.entry.reference for row in Board(store="store").rows()) == len(shipped) == 16
    for detector, tracker in (("stroke", "planar"), ("dbnet", "kcf"), ("psenet", "planar"), ("jiang", "samf")):
        again, before = (
            fmean(scores.all.f for scores in evaluate(predictions).configs.values())
            for predictions in (predict(detector, tracker), shipped[f"{detector} + {tracker}"])
        )
        assert again == pytest.approx(before, abs=0.04)  # one line of some sixty, found or not, is about a point
